name: a repair waits rather than pass the restart budget
cluster:
  config: {stormbridge.heap.follows.packing: false, stormbridge.restart.budget: 1}
  supervisors: [{id: a, ports: [1]}, {id: b, ports: [1]}, {id: c, ports: [1]}]
  topologies: [{id: t, config: {topology.workers: 3}, components: [{id: x, executors: 12}]}]
steps:
  - expect: {t: {sizes: [4, 4, 4]}}
  - {lose_host: c, rounds: 2, expect: {t: {unplaced: restart_budget, on: [a, b], says: [stormbridge.restart.budget]}}}
  - {add: {supervisors: [{id: d, ports: [1]}]}, expect: {t: {on: [a, b, d]}}}
---
name: a topology's own budget keeps it from eviction
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2]}]
  topologies: [{id: batch, config: {topology.stormbridge.restart.budget: 0}, components: [{id: x, executors: 1, cpu: 400}]}]
steps:
  - expect: {batch: {on: [a]}}
  - add: {topologies: [{id: urgent, config: {topology.priority: 0}, components: [{id: x, executors: 1, cpu: 400}]}]}
    expect: {batch: {on: [a]}, urgent: {unplaced: restart_budget}}
---
name: a rebalance keeps its placement while moves are paused
cluster:
  supervisors: [{id: a, ports: [1, 2]}]
  topologies: [{id: t, paused: true, config: {topology.workers: 2, topology.stormbridge.workers.exact: true}, components: [{id: x, executors: 8, cpu: 40}]}]
steps:
  - expect: {t: {on: [a, a]}}
  - {add: {supervisors: [{id: b, ports: [1]}]}, rebalance: {topology: t}, expect: {t: {on: [a, a], started: 0}}}
---
name: a rebalance keeps its placement if a better one would pass the budget
cluster:
  config: {stormbridge.restart.budget: 0}
  supervisors: [{id: a, ports: [1, 2]}]
  topologies: [{id: t, config: {topology.workers: 2, topology.stormbridge.workers.exact: true}, components: [{id: x, executors: 8, cpu: 40}]}]
steps:
  - expect: {t: {on: [a, a]}}
  - {add: {supervisors: [{id: b, ports: [1]}]}, rebalance: {topology: t}, expect: {t: {on: [a, a], started: 0}}}
