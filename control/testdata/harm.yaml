name: a move that did harm is undone and remembered
cluster:
  config: {stormbridge.mode: auto}
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2]}]
  topologies:
    - id: t
      config: {topology.workers: 2, topology.stormbridge.workers.exact: true}
      components: [{id: x, executors: 8, cpu: 20}]
      workers: [{supervisor: a, port: 1, executors: {x: [0, 1, 2, 3]}}, {supervisor: a, port: 2, executors: {x: [4, 5, 6, 7]}}]
steps:
  - {faults: {harmed: [t]}, run: 20m, moves: [gain, undo], logs: ["(did_harm): its throughput is 0.50x"], expect: {t: {slots: ["a:1", "a:2"]}}}
  - {new_daemon: true, run: 24h, stride: 1h, expect: {t: {not_moved: did_harm}}}
---
name: less input is no harm
cluster:
  config: {stormbridge.mode: auto}
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2]}]
  topologies:
    - id: t
      config: {topology.workers: 2, topology.stormbridge.workers.exact: true}
      components: [{id: x, executors: 8, cpu: 20}]
      workers: [{supervisor: a, port: 1, executors: {x: [0, 1, 2, 3]}}, {supervisor: a, port: 2, executors: {x: [4, 5, 6, 7]}}]
steps:
  - {faults: {quiet: [t]}, run: 20m, moves: [gain], logs: ["(kept)"]}
---
name: a move whose workers do not start is taken back within its pause
cluster:
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2]}]
  topologies:
    - id: t
      config: {topology.workers: 2, topology.stormbridge.workers.exact: true}
      components: [{id: x, executors: 8, cpu: 20}]
      workers: [{supervisor: a, port: 1, executors: {x: [0, 1, 2, 3]}}, {supervisor: a, port: 2, executors: {x: [4, 5, 6, 7]}}]
steps:
  - {faults: {bad_host: [b]}}
  - {order: apply t, run: 4m, moves: [gain, undo], logs: [workers_not_started], expect: {t: {slots: ["a:1", "a:2"]}}}
