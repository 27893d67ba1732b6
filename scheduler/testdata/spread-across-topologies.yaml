# Each topology is spread, yet together they pile onto one host (apache/storm #3974).
name: three workers level a cluster with 4, 2, 2 and 1 slots used
cluster:
  supervisors:
    - {id: a, ports: [1, 2, 3, 4]}
    - {id: b, ports: [1, 2, 3, 4]}
    - {id: c, ports: [1, 2, 3, 4]}
    - {id: d, ports: [1, 2, 3, 4]}
  topologies:
    - id: old
      config: {topology.workers: 9}
      components: [{id: x, executors: 18}]
      workers:
        - {supervisor: a, port: 1, executors: {x: [0, 1]}}
        - {supervisor: a, port: 2, executors: {x: [2, 3]}}
        - {supervisor: a, port: 3, executors: {x: [4, 5]}}
        - {supervisor: a, port: 4, executors: {x: [6, 7]}}
        - {supervisor: b, port: 1, executors: {x: [8, 9]}}
        - {supervisor: b, port: 2, executors: {x: [10, 11]}}
        - {supervisor: c, port: 1, executors: {x: [12, 13]}}
        - {supervisor: c, port: 2, executors: {x: [14, 15]}}
        - {supervisor: d, port: 1, executors: {x: [16, 17]}}
    - id: new
      config: {topology.workers: 3}
      components: [{id: read, kind: spout, executors: 3}, {id: work, executors: 6}, {id: __acker, executors: 3}]
      streams: [{from: read, to: work}]
steps:
  - slots_used: [4, 3, 3, 2]
    expect: {new: {on: [b, c, d], causes: [new]}, old: {started: 0}}
  - add: {topologies: [{id: one-more, components: [{id: x, executors: 2}]}]}
    slots_used: [4, 3, 3, 3]
    expect: {one-more: {on: [d]}}
---
name: supervisors with more slots take more workers
cluster:
  supervisors:
    - {id: eight, ports: [1, 2, 3, 4, 5, 6, 7, 8]}
    - {id: four, ports: [1, 2, 3, 4]}
    - {id: two, ports: [1, 2]}
  topologies:
    - {id: t1, components: &two [{id: x, executors: 2}]}
    - {id: t2, components: *two}
    - {id: t3, components: *two}
    - {id: t4, components: *two}
steps:
  - expect: {t1: {workers: 1}}
  - add:
      topologies:
        - id: new
          config: {topology.workers: 3, topology.stormbridge.workers.exact: true}
          components: [{id: x, executors: 6}]
    slots_used: [4, 2, 1]
    expect: {new: {workers: 3}}
---
name: topologies that arrive together get a machine each
cluster:
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1, 2]}, {id: c, ports: [1, 2]}]
  topologies:
    - {id: t1, components: &eight [{id: x, executors: 8}]}
    - {id: t2, components: *eight}
    - {id: t3, components: *eight}
steps:
  - slots_used: [1, 1, 1]
    expect: {t1: {workers: 1}}
---
name: under ras, small topologies that spread must not use up the slots of later ones
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1]}, {id: b, ports: [1]}, {id: c, ports: [1]}]
  topologies: [{id: t1, components: &six [{id: x, executors: 6, cpu: 40}]}]
steps:
  - expect: {t1: {workers: 1}}
  - {add: {topologies: [{id: t2, components: *six}]}, expect: {t2: {workers: 1}}}
  - {add: {topologies: [{id: t3, components: *six}]}, expect: {t3: {workers: 1}}}
---
name: with slots to spare, they do spread
cluster:
  rules: ras
  supervisors: [{id: a, ports: &many [1, 2, 3, 4, 5, 6]}, {id: b, ports: *many}, {id: c, ports: *many}]
  topologies: [{id: t, components: [{id: x, executors: 6, cpu: 40}]}]
steps:
  - expect: {t: {on: [a, b, c]}}
