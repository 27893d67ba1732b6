name: where all matches, each machine gets one slice of the chain
cluster:
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1, 2]}, {id: c, ports: [1, 2]}]
  topologies:
    - id: t
      config: {topology.workers: 3}
      components: [{id: s1, kind: spout, executors: 3}, {id: s2, executors: 3}, {id: s3, executors: 3}, {id: s4, executors: 3}]
      streams: [{from: s1, to: s2}, {from: s2, to: s3, grouping: fields}, {from: s3, to: s4}]
steps:
  - expect: {t: {on: [a, b, c], per_worker: {s1: [1, 1, 1], s2: [1, 1, 1], s3: [1, 1, 1], s4: [1, 1, 1]}}}
---
name: unequal machines get work in proportion
cluster:
  supervisors: [{id: large, ports: [1], cpu: 600}, {id: small, ports: [1], cpu: 200}]
  topologies:
    - id: t
      config: {topology.workers: 2}
      components: [{id: read, kind: spout, executors: 4}, {id: heavy, executors: 8, cpu: 60}]
      streams: [{from: read, to: heavy}]
steps:
  - expect: {t: {holds: {read: {large: 3, small: 1}, heavy: {large: 6, small: 2}}}}
---
name: a hot spout is not put beside a few of its receivers
cluster:
  config: {stormbridge.heap.follows.packing: false}
  supervisors: [{id: a, ports: [1]}, {id: b, ports: [1]}, {id: c, ports: [1]}]
  topologies:
    - id: t
      config: {topology.workers: 3, topology.stormbridge.workers.exact: true}
      components:
        - {id: read, kind: spout, executors: 1, cpu_used: 50}
        - {id: other, executors: 2, cpu_used: 50}
        - {id: heavy, executors: 6, cpu_used: 50}
      streams: [{from: read, to: heavy, tuples_per_s: 10000}]
steps:
  - expect: {t: {per_worker: {heavy: [3, 3, 0]}, overloaded: 0}}
---
name: nor is an unmeasured one, when workers may be packed
cluster:
  supervisors: [{id: a, ports: [1]}, {id: b, ports: [1]}, {id: c, ports: [1]}, {id: d, ports: [1]}]
  topologies:
    - id: t
      config: {topology.workers: 4}
      components: [{id: read, kind: spout, executors: 1}, {id: heavy, executors: 9, cpu: 50}, {id: __acker, executors: 4}]
      streams: [{from: read, to: heavy}]
steps:
  - expect: {t: {per_worker: {heavy: [3, 3, 3, 0], __acker: [1, 1, 1, 1]}}}
---
name: two workers on one machine that fit in one are one
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2], cpu: 400}, {id: b, ports: [1, 2], cpu: 300}, {id: c, ports: [1, 2], cpu: 200}]
  topologies:
    - id: t
      config: {topology.worker.max.heap.size.mb: 640}
      components: [{id: read, kind: spout, executors: 3}, {id: parse, executors: 3}, {id: total, executors: 3}, {id: __acker, executors: 3}]
      streams: [{from: read, to: parse}, {from: parse, to: total, grouping: fields}]
steps:
  - expect: {t: {on: [a, b, c], sizes: [5, 4, 3]}}
---
name: the cheaper of two priced machines is opened, and then shared
cluster:
  rules: ras
  supervisors: [{id: dear, ports: [1, 2], meta: {price: "0.9"}}, {id: cheap, ports: [1, 2], meta: {price: "0.3"}}]
  topologies:
    - {id: t1, components: &few [{id: x, executors: 4}]}
    - {id: t2, components: *few}
steps:
  - expect: {t1: {on: [cheap]}, t2: {on: [cheap]}}
---
name: a topology that one rack can hold stays in it
cluster:
  rules: ras
  supervisors:
    - {id: a1, rack: a, ports: [1]}
    - {id: b1, rack: b, ports: [1]}
    - {id: b2, rack: b, ports: [1]}
  topologies:
    - id: t
      components: [{id: read, kind: spout, executors: 2, cpu: 100}, {id: work, executors: 2, cpu: 100, off_heap_mb: 3000}]
      streams: [{from: read, to: work, grouping: fields}]
steps:
  - expect: {t: {on: [b1, b2]}}
---
name: generic resources are hard under ras
cluster:
  rules: ras
  supervisors: [{id: plain, ports: [1, 2], cpu: 800}, {id: gpu, ports: [1, 2], resources: {gpu.count: 2}}]
  topologies:
    - id: t
      components: [{id: read, kind: spout, executors: 6}, {id: infer, executors: 2, resources: {gpu.count: 1}}]
      streams: [{from: read, to: infer, grouping: fields}]
steps:
  - expect: {t: {holds: {infer: {gpu: 2}}}}
---
name: and a strong preference under default rules
cluster:
  supervisors: [{id: plain, ports: [1, 2], cpu: 800}, {id: gpu, ports: [1, 2], resources: {gpu.count: 2}}]
  topologies:
    - id: t
      config: {topology.workers: 2}
      components: [{id: read, kind: spout, executors: 6}, {id: infer, executors: 2, resources: {gpu.count: 1}}]
      streams: [{from: read, to: infer, grouping: fields}]
steps:
  - expect: {t: {holds: {infer: {gpu: 2}}}}
  - add: {topologies: [{id: huge, components: [{id: x, executors: 40}]}]}
    expect: {huge: {workers: 1, warns: [over_capacity]}}
---
name: new topologies are reordered when that places more of them
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3]}, {id: b, ports: [1, 2, 3]}]
  topologies:
    - {id: small-1, components: &small [{id: x, executors: 1, cpu: 100}]}
    - {id: small-2, components: *small}
    - {id: whole-machine, components: [{id: x, executors: 1, cpu: 400}]}
steps:
  - expect: {small-1: {workers: 1}, small-2: {workers: 1}, whole-machine: {workers: 1}}
---
name: priority decides who gets the last room
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2]}]
  topologies:
    - {id: batch, components: &most [{id: x, executors: 3, cpu: 100}]}
    - {id: urgent, config: {topology.priority: 0}, components: *most}
steps:
  - expect: {urgent: {workers: 1}, batch: {unplaced: shortage}}
