name: only what was lost is placed again
cluster:
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1, 2]}, {id: c, ports: [1, 2]}]
  topologies:
    - id: t
      config: {topology.workers: 3}
      components: [{id: read, kind: spout, executors: 3}, {id: work, executors: 9}, {id: __acker, executors: 3}]
      streams: [{from: read, to: work}]
steps:
  - expect: {t: {sizes: [5, 5, 5]}}
  - {kill_workers_on: a, expect: {t: {started: 1, causes: [worker_lost], on: [a, b, c], ports: [2, 1, 1]}}}
  - {stop_supervisor: c, expect: {t: {started: 0, warns: [supervisor_gone]}}}
  - {lose_host: c, expect: {t: {started: 1, causes: [supervisor_lost], sizes: [5, 5, 5]}}}
---
name: a blacklisted host keeps its workers and gets no more
cluster:
  supervisors: [{id: a, ports: [1, 2, 3]}, {id: b, ports: [1, 2]}, {id: c, ports: [1]}]
  topologies:
    - {id: t, config: {topology.workers: 3}, components: [{id: x, executors: 12}]}
steps:
  - expect: {t: {on: [a, b, c]}}
  - {blacklist: a, expect: {t: {started: 0}}}
  - {lose_host: c, expect: {t: {on: [a, b, b]}}}
  - {add: {topologies: [{id: late, components: [{id: x, executors: 1}]}]}, expect: {late: {unplaced: no_slots, says: [1 blacklisted]}}}
  - {kill_topology: t, expect: {late: {on: [b], causes: [new]}}}
---
name: with no other room, the fewest healthy workers take the load
cluster:
  supervisors: [{id: a, ports: [1]}, {id: b, ports: [1]}, {id: c, ports: [1]}, {id: d, ports: [1]}]
  topologies:
    - {id: t, config: {topology.workers: 4}, components: [{id: x, executors: 16}]}
steps:
  - expect: {t: {sizes: [4, 4, 4, 4]}}
  - {lose_host: d, expect: {t: {sizes: [8, 4, 4], restarts: 1, causes: [no_other_room], warns: [few_workers]}}}
---
name: or all of them evenly, where the heap would not follow
cluster:
  config: {stormbridge.heap.follows.packing: false}
  supervisors: [{id: a, ports: [1]}, {id: b, ports: [1]}, {id: c, ports: [1]}]
  topologies:
    - {id: t, config: {topology.workers: 3}, components: [{id: x, executors: 12}]}
steps:
  - expect: {t: {sizes: [4, 4, 4]}}
  - {lose_host: c, expect: {t: {sizes: [6, 6], restarts: 2, warns: [few_workers], says: [2 of 3 workers]}}}
---
name: under ras a repair that does not fit waits, and the rest runs on
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1, 2]}]
  topologies:
    - {id: t, components: [{id: x, executors: 8, cpu: 100}]}
steps:
  - expect: {t: {on: [a, b]}}
  - {lose_host: b, expect: {t: {unplaced: shortage, on: [a]}}}
  - {add: {supervisors: [{id: c, ports: [1]}]}, expect: {t: {started: 1, on: [a, c], causes: [repair]}}}
---
name: with too few slots every topology runs, degraded
cluster:
  config: {stormbridge.heap.follows.packing: false}
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1]}]
  topologies:
    - {id: first, config: {topology.workers: 4, topology.stormbridge.workers.exact: true}, components: [{id: x, executors: 8}]}
    - {id: second, config: {topology.workers: 4}, components: [{id: x, executors: 8}]}
steps:
  - expect: {first: {workers: 2, warns: [few_workers]}, second: {workers: 1, warns: [few_workers]}}
  - {add: {supervisors: [{id: c, ports: [1, 2, 3, 4]}]}, expect: {second: {started: 0, warns: [few_workers]}}}
---
name: a placement by another scheduler is taken over as it is
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1], cpu: 10}, {id: b, ports: [1]}]
  topologies:
    - id: t
      components: [{id: x, executors: 8}]
      workers: [{supervisor: a, port: 1, executors: {x: [0, 1, 2, 3, 4, 5, 6, 7]}}]
steps:
  - expect: {t: {started: 0, on: [a]}}
---
name: a topology moves whole only when what it lost fits nowhere else
cluster:
  rules: ras
  supervisors: [{id: large, ports: [1]}, {id: small, ports: [1], cpu: 100}]
  topologies:
    - id: t
      components: [{id: light, executors: 1, cpu: 100}, {id: heavy, executors: 1, cpu: 400}]
      workers: [{supervisor: large, port: 1, executors: {light: [0]}}]
steps:
  - expect: {t: {holds: {heavy: {large: 1}, light: {small: 1}}, restarts: 1, causes: [no_other_room]}}
