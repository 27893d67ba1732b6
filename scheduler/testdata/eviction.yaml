# More was evicted than needed, and the rules looped (STORM-2792, STORM-3489).
name: an urgent arrival takes the smallest eviction that works, and then nothing changes
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3, 4]}]
  topologies:
    - {id: small, launch_time_secs: 1, components: [{id: x, executors: 1, cpu: 100}]}
    - {id: large, launch_time_secs: 2, components: [{id: x, executors: 1, cpu: 250}]}
    - {id: tiny, launch_time_secs: 3, components: [{id: x, executors: 1, cpu: 50}]}
steps:
  - expect: {small: {workers: 1}, large: {workers: 1}, tiny: {workers: 1}}
  - add: {topologies: [{id: huge, launch_time_secs: 4, config: {topology.priority: 0}, components: [{id: x, executors: 5, cpu: 100}]}]}
    expect: {huge: {unplaced: shortage}, small: {}, large: {}, tiny: {}}
  - add: {topologies: [{id: urgent, launch_time_secs: 5, config: {topology.priority: 1}, components: [{id: x, executors: 1, cpu: 50}]}]}
    expect: {urgent: {workers: 1}, tiny: {evicted_for: urgent, restarts: 1, unplaced: shortage, says: ["its priority is 1, against 29"]}, small: {}, large: {}}
  - {rounds: 100, expect: {urgent: {started: 0}, tiny: {unplaced: shortage}, small: {started: 0}, large: {started: 0}}}
  - {kill_topology: urgent, expect: {tiny: {workers: 1}}}
---
name: the lowest priority goes first, however large
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3]}]
  topologies:
    - {id: middling, config: {topology.priority: 10}, components: [{id: x, executors: 1, cpu: 100}]}
    - {id: batch, components: [{id: x, executors: 1, cpu: 300}]}
steps:
  - expect: {batch: {workers: 1}}
  - add: {topologies: [{id: urgent, config: {topology.priority: 0}, components: [{id: x, executors: 1, cpu: 100}]}]}
    expect: {urgent: {workers: 1}, middling: {}, batch: {evicted_for: urgent, restarts: 1, unplaced: shortage}}
---
name: an evicted topology moves to room that the urgent one could not use
cluster:
  rules: ras
  supervisors: [{id: large, ports: [1, 2]}, {id: small, ports: [1], cpu: 100}]
  topologies:
    - {id: batch, components: [{id: x, executors: 1, cpu: 100}], workers: [{supervisor: large, port: 1, executors: {x: [0]}}]}
    - {id: urgent, config: {topology.priority: 0}, components: [{id: x, executors: 1, cpu: 400}]}
steps:
  - expect: {urgent: {on: [large], ports: [2]}, batch: {on: [small], evicted_for: urgent, restarts: 1, causes: [evicted]}}
---
name: an equal evicts nothing, and an elder's repair evicts the younger
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1]}, {id: b, ports: [1]}]
  topologies:
    - {id: old, launch_time_secs: 1, components: &one [{id: x, executors: 1}], workers: [{supervisor: a, port: 1, executors: {x: [0]}}]}
    - {id: a-twin, launch_time_secs: 2, components: *one}
    - {id: young, launch_time_secs: 2, components: *one, workers: [{supervisor: b, port: 1, executors: {x: [0]}}]}
steps:
  - expect: {a-twin: {unplaced: no_slots}, young: {}}
  - {lose_host: a, expect: {old: {on: [b]}, young: {evicted_for: old, restarts: 1, unplaced: no_slots}}}
---
name: a guarantee outweighs priority, and only what is beyond one is evicted
cluster:
  rules: ras
  config: {resource.aware.scheduler.user.pools: {ann: {cpu: 200, memory: 2000}, bob: {cpu: 200, memory: 2000}}}
  supervisors: [{id: a, ports: [1, 2, 3, 4]}]
  topologies:
    - {id: bob-1, owner: bob, config: {topology.priority: 0}, components: &half [{id: x, executors: 1, cpu: 200}]}
    - {id: bob-2, owner: bob, config: {topology.priority: 1}, components: *half}
steps:
  - expect: {bob-1: {workers: 1}, bob-2: {workers: 1}}
  - add: {topologies: [{id: ann-1, owner: ann, components: *half}]}
    expect: {ann-1: {workers: 1}, bob-1: {}, bob-2: {evicted_for: ann-1, restarts: 1, unplaced: shortage, says: [guarantee]}}
  - add: {topologies: [{id: guest, owner: cy, config: {topology.priority: 0}, components: *half}]}
    expect: {guest: {unplaced: shortage}, ann-1: {}, bob-1: {}}
---
name: under the FIFO strategy the youngest beyond a guarantee goes first
cluster:
  rules: ras
  config: {resource.aware.scheduler.priority.strategy: org.apache.storm.scheduler.resource.strategies.priority.FIFOSchedulingPriorityStrategy}
  supervisors: [{id: a, ports: [1]}]
  topologies:
    - {id: old, launch_time_secs: 1, components: &one [{id: x, executors: 1}], workers: [{supervisor: a, port: 1, executors: {x: [0]}}]}
    - {id: young, launch_time_secs: 2, components: *one}
steps:
  - expect: {young: {workers: 1}, old: {evicted_for: young, restarts: 1, unplaced: no_slots}}
---
name: default rules evict nothing
cluster:
  supervisors: [{id: a, ports: [1]}]
  topologies:
    - {id: batch, components: &one [{id: x, executors: 1}], workers: [{supervisor: a, port: 1, executors: {x: [0]}}]}
    - {id: urgent, config: {topology.priority: 0}, components: *one}
steps:
  - expect: {urgent: {unplaced: no_slots}, batch: {}}
