name: an isolated topology takes the emptiest hosts, and only the workers there move
cluster:
  config: {isolation.scheduler.machines: {alone: 2}}
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2, 3, 4]}, {id: c, ports: [1, 2, 3, 4]}]
  topologies:
    - id: other
      config: {topology.workers: 3}
      components: [{id: x, executors: 6}]
      workers:
        - {supervisor: a, port: 1, executors: {x: [0, 1]}}
        - {supervisor: a, port: 2, executors: {x: [2, 3]}}
        - {supervisor: b, port: 1, executors: {x: [4, 5]}}
    - {id: alone-7-1700000000, name: alone, config: {topology.workers: 4}, components: [{id: x, executors: 8}]}
steps:
  - expect:
      alone-7-1700000000: {on: [b, b, c, c]}
      other: {on: [a, a, a], evicted_for: alone-7-1700000000, restarts: 1, causes: [evicted]}
  - add: {topologies: [{id: late, config: {topology.workers: 2}, components: [{id: x, executors: 4}]}]}
    expect: {late: {on: [a], warns: [few_workers]}}
  - add: {topologies: [{id: later, components: [{id: x, executors: 1}]}]}
    expect: {later: {unplaced: no_slots, refused: {isolation: 2, slots: 1}}}
  - {add: {supervisors: [{id: d, ports: [1, 2]}]}, lose_host: c, expect: {alone-7-1700000000: {on: [b, b, d, d]}}}
---
name: with too few hosts it alone waits
cluster:
  config: {isolation.scheduler.machines: {alone: 3}}
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1, 2]}]
  topologies:
    - {id: other, components: [{id: x, executors: 2}], workers: [{supervisor: a, port: 1, executors: {x: [0, 1]}}]}
    - {id: alone, config: {topology.workers: 3}, components: [{id: x, executors: 6}]}
steps:
  - expect: {alone: {unplaced: isolation, says: [3 hosts of its own, and 2 can be had]}, other: {}}
---
name: a topology that asks for hosts itself gets only empty ones, and keeps them
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3], cpu: 800}, {id: b, ports: [1, 2]}]
  topologies:
    - {id: other, components: &few [{id: x, executors: 2}], workers: [{supervisor: a, port: 1, executors: {x: [0, 1]}}]}
    - {id: alone, config: &own {topology.isolate.machines: 1}, components: *few}
steps:
  - expect: {alone: {on: [b]}}
  - add: {topologies: [{id: late, components: *few}, {id: too-late, config: *own, components: *few}]}
    expect: {late: {on: [a]}, too-late: {unplaced: isolation}}
