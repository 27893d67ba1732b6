name: pairs that may not share a worker, in the older form
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3]}]
  topologies:
    - id: t
      config: {topology.ras.constraints: [[read, work], [work, write], [write, read]]}
      components: [{id: read, kind: spout, executors: 2}, {id: work, executors: 2}, {id: write, executors: 2}]
      streams: [{from: read, to: work}, {from: work, to: write}]
steps:
  - expect: {t: {workers: 3, apart: [read, work, write]}}
---
name: a limit for each supervisor holds through a repair, and is named when it cannot
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1, 2]}, {id: c, ports: [1, 2], meta: {price: "1"}}]
  topologies:
    - id: t
      config: {topology.ras.constraints: {work: {maxNodeCoLocationCnt: 2, incompatibleComponents: read}}}
      components: [{id: read, kind: spout, executors: 2}, {id: work, executors: 4}]
      streams: [{from: read, to: work}]
steps:
  - expect: {t: {holds: {work: {a: 2, b: 2}}, apart: [read, work]}}
  - {lose_host: a, expect: {t: {holds: {work: {b: 2, c: 2}}, apart: [read, work]}}}
  - {lose_host: b, expect: {t: {unplaced: constraint, says: [2 supervisors to spread the 4 executors of work, with 1 more supervisor like c]}}}
---
name: spreading is a limit of one, unless the component has its own
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1]}, {id: b, ports: [1]}]
  topologies:
    - id: t
      config: {topology.spread.components: [x, y], topology.ras.constraints: {y: {maxNodeCoLocationCnt: "2"}}}
      components: [{id: x, executors: 2}, {id: y, executors: 4}]
steps:
  - expect: {t: {holds: {x: {a: 1, b: 1}, y: {a: 2, b: 2}}}}
---
name: a component that is incompatible with itself has one executor in each worker
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3]}]
  topologies: [{id: t, config: {topology.ras.constraints: [[x, x]]}, components: [{id: x, executors: 3}]}]
steps:
  - expect: {t: {sizes: [1, 1, 1]}}
---
name: a constraint that cannot be met holds up no other topology, and one with an unknown name is passed over
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2]}]
  topologies:
    - id: stuck
      config: {topology.priority: 0, topology.ras.constraints: [[x, y], [y, z], [z, x]]}
      components: [{id: x, executors: 1}, {id: y, executors: 1}, {id: z, executors: 1}]
    - {id: slip, config: {topology.ras.constraints: [[parse, raed]]}, components: [{id: read, executors: 1}, {id: parse, executors: 1}]}
steps:
  - expect:
      stuck: {unplaced: constraint, says: [x in no worker with y]}
      slip: {workers: 1, warns: [unknown_component], says: [name raed, did you mean "read"]}
---
name: a topology that RAS ran without its constraints is still repaired
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1, 2]}]
  topologies:
    - id: t
      config:
        topology.spread.components: [x]
        topology.scheduler.strategy: org.apache.storm.scheduler.resource.strategies.scheduling.DefaultResourceAwareStrategy
      components: [{id: x, executors: 4}]
      workers: [{supervisor: a, port: 1, executors: {x: [0, 1]}}, {supervisor: b, port: 1, executors: {x: [2, 3]}}]
steps:
  - expect: {t: {warns: [broken_rule], says: ["a has 2 executors of x, and may have 1"]}}
  - {lose_host: b, expect: {t: {on: [a, a], warns: [broken_rule]}}}
---
name: under default rules constraints are kept if they can be
cluster:
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1, 2]}]
  topologies:
    - {id: can, config: {topology.workers: 2, topology.ras.constraints: [[x, y]]}, components: &two [{id: x, executors: 2}, {id: y, executors: 2}]}
    - {id: cannot, config: {topology.workers: 1, topology.ras.constraints: [[x, y]]}, components: *two}
steps:
  - expect: {can: {apart: [x, y]}, cannot: {workers: 1, warns: [broken_rule]}}
---
name: one executor for each worker wins over one component, and ackers count
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2, 3, 4]}]
  topologies:
    - id: each
      config: {topology.ras.one.executor.per.worker: true, topology.ras.one.component.per.worker: true}
      components: &three [{id: x, executors: 2}, {id: y, executors: 1}, {id: __acker, executors: 2}]
    - {id: kinds, config: {topology.ras.one.component.per.worker: true}, components: *three}
steps:
  - expect: {each: {sizes: [1, 1, 1, 1, 1]}, kinds: {workers: 3, apart: [x, y, __acker]}}
