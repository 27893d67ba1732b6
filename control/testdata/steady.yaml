# apache/storm #4435: follow the load, with few rebalances despite daily and weekly swings.
name: a week of steady load makes no move
cluster:
  config: {stormbridge.mode: auto}
  supervisors: [{id: a, ports: [1, 2], cpu: 400}, {id: b, ports: [1, 2], cpu: 300}, {id: c, ports: [1, 2], cpu: 200}]
  topologies:
    - id: t
      config: {topology.workers: 3}
      components: [{id: read, kind: spout, executors: 2, cpu_used: 15}, {id: parse, executors: 6, cpu_used: 45}, {id: total, executors: 3, cpu_used: 25}, {id: __acker, executors: 3}]
      streams: [{from: read, to: parse, tuples_per_s: 20000}, {from: parse, to: total, grouping: fields, tuples_per_s: 20000}]
steps:
  - {load: {noise: 0.1}, run: 168h, stride: 3h, logs_not: [proposed]}
---
name: a daily swing moves a bad placement once, and not back
cluster:
  config: {stormbridge.mode: auto}
  supervisors: [{id: a, ports: [1, 2, 3], cpu: 400}, {id: b, ports: [1, 2], cpu: 300}, {id: c, ports: [1, 2], cpu: 200}]
  topologies:
    - id: t
      config: {topology.workers: 3}
      components: [{id: read, kind: spout, executors: 2, cpu_used: 15}, {id: parse, executors: 6, cpu_used: 45}, {id: total, executors: 3, cpu_used: 25}, {id: __acker, executors: 3}]
      streams: [{from: read, to: parse, tuples_per_s: 20000}, {from: parse, to: total, grouping: fields, tuples_per_s: 20000}]
      workers:
        - {supervisor: c, port: 1, executors: {read: [0], parse: [0, 3], total: [0], __acker: [0]}}
        - {supervisor: c, port: 2, executors: {read: [1], parse: [1, 4], total: [1], __acker: [1]}}
        - {supervisor: a, port: 1, executors: {parse: [2, 5], total: [2], __acker: [2]}}
steps:
  - {load: {swing: 0.7, noise: 0.1}, run: 24h, stride: 1h, most_moves: 2, logs: [move done]}
  - {run: 24h, stride: 1h}
