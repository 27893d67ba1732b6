# "Not enough resources" hides the cause (apache/storm #7450).
name: a heap cap below one executor
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2]}]
  topologies:
    - {id: t, config: {topology.worker.max.heap.size.mb: 100}, components: [{id: x, executors: 1}]}
    - {id: fine, components: [{id: x, executors: 1}]}
steps:
  - expect:
      t: {unplaced: heap_cap, says: [topology.worker.max.heap.size.mb is 100, 128 MB, more supervisors will not help]}
      fine: {workers: 1}
---
name: each other cause has its own reason
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1, 2]}, {id: c, ports: [1], blacklisted: true}]
  topologies:
    - {id: large, components: [{id: x, executors: 1, cpu: 500}]}
    - {id: gpu, components: [{id: x, executors: 1, resources: {gpu.count: 1}}]}
    - {id: many, components: [{id: x, executors: 9, cpu: 100}]}
    - {id: wide, components: [{id: x, executors: 5, on_heap_mb: 768}]}
    - {id: lumpy, components: [{id: x, executors: 3, cpu: 250}]}
steps:
  - expect:
      large: {unplaced: executor_too_large, says: [500 cpu]}
      gpu: {unplaced: executor_too_large, says: [1 gpu.count]}
      many: {unplaced: shortage, says: [900 cpu with 800 free, 1 blacklisted]}
      wide: {unplaced: no_slots, says: [at least 5 workers, 4 slots are free]}
      lumpy: {unplaced: fragmented}
---
name: no supervisor at all
cluster:
  supervisors: []
  topologies: [{id: t, components: [{id: x, executors: 1}]}]
steps:
  - expect: {t: {unplaced: no_slots, says: [no supervisor]}}
  - {add: {supervisors: [{id: a, ports: [1]}]}, expect: {t: {workers: 1}}}
---
name: a rule that is not enforced is named
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1]}]
  topologies:
    - id: t
      config: {topology.scheduler.strategy: com.example.Mine}
      components: [{id: x, executors: 1}, {id: y, executors: 1}]
steps:
  - expect: {t: {warns: [ignored_rule], says: ["does not enforce the strategy com.example.Mine}"]}}
