name: shared heap counts once in each worker
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3]}]
  topologies:
    - {id: t, components: [{id: x, executors: 4, shared_memory: [{name: cache, on_heap_mb: 500}]}]}
    - {id: over, components: [{id: x, executors: 1, shared_memory: [{name: cache, on_heap_mb: 700}]}]}
steps:
  - expect: {t: {sizes: [2, 2], heap_mb: [756, 756]}, over: {unplaced: heap_cap, says: [828 MB]}}
---
name: memory that a supervisor shares counts once for each topology
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3, 4], memory_mb: 3700}]
  topologies:
    - id: t
      config: {topology.ras.one.executor.per.worker: true}
      components: &sharing [{id: x, executors: 2, shared_memory: [{name: index, off_heap_node_mb: 2000}, {name: pool, off_heap_worker_mb: 100}]}]
    - {id: second, components: *sharing}
steps:
  - expect: {t: {workers: 2}, second: {unplaced: fragmented, refused: {memory_mb: 1}}}
---
name: each worker books at least the floor on CPU
cluster:
  rules: ras
  config: {storm.worker.min.cpu.pcore.percent: 150}
  supervisors: [{id: a, ports: [1, 2, 3]}]
  topologies:
    - {id: t1, components: &six [{id: x, executors: 6}]}
    - {id: t2, components: *six}
    - {id: t3, components: *six}
steps:
  - expect: {t1: {workers: 1}, t2: {workers: 1}, t3: {unplaced: fragmented, refused: {cpu: 1}}}
---
name: the supervisors of one host share its price and its limit of workers, and are filled together
cluster:
  rules: ras
  supervisors:
    - {id: a-numa-0, host: a, ports: [1], cpu: 200, meta: &priced {price: "1"}}
    - {id: b-numa-0, host: b, ports: [1], cpu: 200, meta: *priced}
    - {id: a-numa-1, host: a, ports: [2], cpu: 200, meta: *priced}
    - {id: b-numa-1, host: b, ports: [2], cpu: 200, meta: *priced}
  topologies: [{id: t, components: &two [{id: x, executors: 2, cpu: 150}]}]
steps:
  - expect: {t: {on: [a-numa-0, a-numa-1]}}
  - add: {topologies: [{id: limited, config: {topology.stormbridge.max.workers.per.host: 1}, components: *two}]}
    expect: {limited: {unplaced: host_limit, refused: {cpu: 3, workers_per_host: 1}}}
  - {kill_topology: t, expect: {limited: {workers: 2}}}
---
# Ackers were left out of the sum that releases a blacklisted host (apache/storm #7832).
name: ackers count, and a blockage by the blacklist is stated
cluster:
  rules: ras
  supervisors: [{id: good, ports: [1, 2], memory_mb: 1024}, {id: bad-1, ports: [1], blacklisted: true}, {id: bad-2, ports: [1], blacklisted: true}]
  topologies: [{id: t, components: [{id: x, executors: 8}, {id: __acker, executors: 2}]}]
steps:
  - expect: {t: {unplaced: shortage, refused: {blacklist: 2, memory_mb: 1}, says: [1280 memory_mb with 1024 free, with the 2 blacklisted supervisors back]}}
---
name: a tight fit that no greedy order finds
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1], cpu: 100}, {id: b, ports: [1], cpu: 100}]
  topologies:
    - {id: t, components: [{id: large, executors: 2, cpu: 40}, {id: small, executors: 4, cpu: 30}]}
steps:
  - expect: {t: {holds: {large: {a: 1, b: 1}}}}
