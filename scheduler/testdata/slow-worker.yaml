# Nimbus hides the slot of a worker that is slow to start, so plans never settle (apache/storm #4910).
name: on a full cluster its port comes and goes, and its neighbours stay
cluster:
  supervisors: [{id: a, ports: [1]}, {id: b, ports: [1]}, {id: c, ports: [1]}]
  topologies:
    - {id: t, config: {topology.workers: 3}, components: [{id: x, executors: 12}]}
steps:
  - expect: {t: {sizes: [4, 4, 4]}}
  - {kill_workers_on: c, expect: {t: {unplaced: port_hidden, started: 0, on: [a, b]}}}
  - expect: {t: {started: 1, on: [a, b, c]}}
  - {kill_workers_on: c, expect: {t: {unplaced: port_hidden, started: 0, on: [a, b]}}}
  - expect: {t: {started: 1, sizes: [4, 4, 4]}}
---
name: under ras too, though its neighbours have heap to spare
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1]}, {id: b, ports: [1]}, {id: c, ports: [1]}]
  topologies:
    - id: t
      components: [{id: x, executors: 12}]
      workers:
        - {supervisor: a, port: 1, executors: {x: [0, 1, 2, 3]}}
        - {supervisor: b, port: 1, executors: {x: [4, 5, 6, 7]}}
        - {supervisor: c, port: 1, executors: {x: [8, 9, 10, 11]}}
steps:
  - {kill_workers_on: c, expect: {t: {unplaced: port_hidden, started: 0}}}
  - expect: {t: {started: 1, sizes: [4, 4, 4]}}
---
name: a topology's only worker gets its port back before a new topology does
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1]}]
  topologies: [{id: t, components: [{id: x, executors: 2}]}]
steps:
  - expect: {t: {workers: 1}}
  - {kill_workers_on: a, expect: {t: {unplaced: port_hidden}}}
  - add: {topologies: [{id: new, components: [{id: x, executors: 1}]}]}
    expect: {t: {causes: [repair]}, new: {unplaced: no_slots}}
---
name: two hidden ports do not crowd two workers into the one free slot
cluster:
  config: {stormbridge.heap.follows.packing: false}
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1, 2]}]
  topologies:
    - id: t
      config: {topology.workers: 3}
      components: [{id: x, executors: 6}]
      workers:
        - {supervisor: a, port: 1, executors: {x: [0, 1]}}
        - {supervisor: a, port: 2, executors: {x: [2, 3]}}
        - {supervisor: b, port: 1, executors: {x: [4, 5]}}
steps:
  - {kill_workers_on: a, expect: {t: {unplaced: port_hidden, started: 0}}}
  - expect: {t: {started: 2, sizes: [2, 2, 2]}}
---
name: a new leader, which cannot know of hidden ports, waits one round before it restarts anything
cluster:
  first_round: true
  supervisors: [{id: a, ports: [1]}, {id: b, ports: []}]
  topologies:
    - id: t
      config: {topology.workers: 2}
      components: [{id: x, executors: 4}]
      workers: [{supervisor: a, port: 1, executors: {x: [0, 1]}}]
steps:
  - expect: {t: {unplaced: port_hidden, started: 0}}
  - expect: {t: {restarts: 1, causes: [no_other_room], warns: [few_workers]}}
