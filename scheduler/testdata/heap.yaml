# A worker's heap is unrelated to what the scheduler packed (apache/storm #4931).
name: a literal -Xmx keeps every worker at its even share
cluster:
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2, 3, 4]}, {id: c, ports: [1, 2, 3, 4]}]
  topologies:
    - id: t
      config: {topology.workers: 10, topology.worker.childopts: "-Xmx2g -Dx=y -Xmx512m"}
      components: [{id: read, kind: spout, executors: 10}, {id: work, executors: 20}]
      streams: [{from: read, to: work, grouping: fields}]
steps:
  - expect: {t: {workers: 10, heap_mb: [384, 384]}}
  - rebalance: {topology: t, workers: 2}
    expect: {t: {sizes: [15, 15], restarts: 10, warns: [fixed_heap], says: [1920 MB, gives it 512, raise topology.workers to 8]}}
---
name: without it the same topology is packed, one worker for each machine
cluster:
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2, 3, 4]}, {id: c, ports: [1, 2, 3, 4]}]
  topologies:
    - id: t
      config: {topology.workers: 10}
      components: [{id: read, kind: spout, executors: 10}, {id: work, executors: 20}]
      streams: [{from: read, to: work, grouping: fields}]
steps:
  - expect: {t: {on: [a, b, c], heap_mb: [1024, 1536]}}
---
name: until the heap is known to follow, the log says what that costs
cluster:
  config: {stormbridge.heap.follows.packing: false}
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2, 3, 4]}, {id: c, ports: [1, 2, 3, 4]}]
  topologies:
    - id: t
      config: {topology.workers: 10}
      components: [{id: read, kind: spout, executors: 10}, {id: work, executors: 20}]
      streams: [{from: read, to: work, grouping: fields}]
steps:
  - expect: {t: {workers: 10, warns: [packing_off], says: [packing into 3 workers, stormbridge.heap.follows.packing]}}
---
name: packing stops at its cap
cluster:
  config: {stormbridge.worker.max.heap.mb: 1024}
  supervisors: [{id: a, ports: [1, 2, 3, 4, 5, 6, 7, 8]}]
  topologies:
    - id: t
      config: {topology.workers: 8}
      components: [{id: read, kind: spout, executors: 8}, {id: work, executors: 16}]
      streams: [{from: read, to: work, grouping: fields}]
steps:
  - expect: {t: {sizes: [8, 8, 8]}}
---
name: under ras a literal -Xmx lowers the cap
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2, 3, 4]}, {id: c, ports: [1, 2, 3, 4]}]
  topologies:
    - id: t
      config: {topology.worker.max.heap.size.mb: 4096, topology.worker.childopts: -Xmx512m}
      components: [{id: x, executors: 30}]
steps:
  - expect: {t: {heap_mb: [256, 512]}}
---
name: no worker is left with the 128 MB of one executor
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3, 4, 5, 6], cpu: 300, meta: &priced {price: "1"}}, {id: b, ports: [1], cpu: 100, meta: *priced}]
  topologies:
    - {id: t, components: [{id: x, executors: 31}]}
steps:
  - expect: {t: {heap_mb: [256, 768]}}
