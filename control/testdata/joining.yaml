# apache/storm #8590: a supervisor that is back from maintenance stays empty.
name: a host that returns gets its share, in budgeted steps
cluster:
  config: {stormbridge.mode: auto, stormbridge.restart.budget: 1}
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2, 3, 4]}, {id: c, ports: [1, 2, 3, 4]}]
  topologies:
    - id: t
      config: {topology.workers: 6, topology.stormbridge.workers.exact: true}
      components: [{id: read, kind: spout, executors: 6}, {id: work, executors: 18}, {id: __acker, executors: 6}]
      streams: [{from: read, to: work}]
steps:
  - {run: 10m, expect: {t: {on: [a, a, b, b, c, c]}}}
  - {lose_host: c, run: 10m, expect: {t: {on: [a, a, a, b, b, b]}}}
  - {return_host: c, run: 4m, logs_not: [proposed]}
  - {run: 4m, moves: [gain], restarts: [1], expect: {t: {not_moved: cooldown}}}
  - {run: 12m, moves: [gain], restarts: [1], expect: {t: {on: [a, a, b, b, c, c]}}}
  - {run: 1h, stride: 10m}
---
# apache/storm #4429: a rebalance is as costly as a resubmit.
name: a host that joins gets work for two restarts of eight
cluster:
  config: {stormbridge.mode: auto}
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2, 3, 4]}, {id: c, ports: [1, 2, 3, 4]}]
  topologies:
    - id: t
      config: {topology.workers: 8, topology.stormbridge.workers.exact: true}
      components: [{id: read, kind: spout, executors: 8, cpu_used: 10}, {id: work, executors: 16, cpu_used: 40}, {id: __acker, executors: 8}]
      streams: [{from: read, to: work, tuples_per_s: 8000}]
      workers:
        - {supervisor: a, port: 1, executors: {read: [0], work: [0, 1], __acker: [0]}}
        - {supervisor: b, port: 1, executors: {read: [1], work: [2, 3], __acker: [1]}}
        - {supervisor: c, port: 1, executors: {read: [2], work: [4, 5], __acker: [2]}}
        - {supervisor: a, port: 2, executors: {read: [3], work: [6, 7], __acker: [3]}}
        - {supervisor: b, port: 2, executors: {read: [4], work: [8, 9], __acker: [4]}}
        - {supervisor: c, port: 2, executors: {read: [5], work: [10, 11], __acker: [5]}}
        - {supervisor: a, port: 3, executors: {read: [6], work: [12, 13], __acker: [6]}}
        - {supervisor: b, port: 3, executors: {read: [7], work: [14, 15], __acker: [7]}}
steps:
  - {run: 6m, stride: 2m}
  - {add: {supervisors: [{id: d, ports: [1, 2, 3, 4]}]}, run: 15m, stride: 2m, moves: [gain], restarts: [2], logs: ["move checked (kept)"], expect: {t: {on: [a, a, b, b, c, c, d, d]}}}
---
# mesos/storm #158: too few replacement slots leave one worker with double load.
name: a degraded topology is restored when a slot appears
cluster:
  config: {stormbridge.mode: auto}
  supervisors: [{id: a, ports: [1, 2, 3, 4, 5, 6, 7, 8]}, {id: b, ports: [1, 2]}]
  topologies: [{id: t, config: {topology.workers: 10, topology.stormbridge.workers.exact: true}, components: [{id: x, executors: 50}]}]
steps:
  - {add: {supervisors: [{id: c, ports: [1]}]}, lose_host: b, run: 10m, expect: {t: {sizes: [10, 5, 5, 5, 5, 5, 5, 5, 5]}}}
  - {add: {supervisors: [{id: d, ports: [1]}]}, run: 8m, most_moves: 1, expect: {t: {sizes: [5, 5, 5, 5, 5, 5, 5, 5, 5, 5]}}}
