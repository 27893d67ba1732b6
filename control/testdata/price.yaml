# apache/storm #7794: RAS crams a few nodes of a fleet that is already paid for.
name: a fleet that is paid for is spread over
cluster:
  rules: ras
  config: {stormbridge.mode: auto}
  supervisors: [{id: a, ports: &ports [1, 2, 3, 4]}, {id: b, ports: *ports}, {id: c, ports: *ports}, {id: d, ports: *ports}, {id: e, ports: *ports}, {id: f, ports: *ports}]
  topologies:
    - id: t
      components: [{id: read, kind: spout, executors: 6, cpu_used: 5}, {id: work, executors: 24, cpu: 20, cpu_used: 20}]
      streams: [{from: read, to: work, tuples_per_s: 3000}]
      workers:
        - {supervisor: a, port: 1, executors: {read: [0], work: [0, 1, 2, 3]}}
        - {supervisor: a, port: 2, executors: {read: [1], work: [4, 5, 6, 7]}}
        - {supervisor: a, port: 3, executors: {read: [2], work: [8, 9, 10, 11]}}
        - {supervisor: b, port: 1, executors: {read: [3], work: [12, 13, 14, 15]}}
        - {supervisor: b, port: 2, executors: {read: [4], work: [16, 17, 18, 19]}}
        - {supervisor: b, port: 3, executors: {read: [5], work: [20, 21, 22, 23]}}
steps:
  - {run: 4m, stride: 2m, expect: {t: {not_moved: frozen}}}
  - {run: 30m, stride: 5m, moves: [gain], restarts: [4], expect: {t: {hosts: 6}}}
---
name: the same hosts with a price are packed
cluster:
  rules: ras
  config: {stormbridge.mode: auto}
  supervisors:
    - {id: a, ports: &ports [1, 2, 3, 4], meta: &meta {price: "1"}}
    - {id: b, ports: *ports, meta: *meta}
    - {id: c, ports: *ports, meta: *meta}
    - {id: d, ports: *ports, meta: *meta}
    - {id: e, ports: *ports, meta: *meta}
    - {id: f, ports: *ports, meta: *meta}
  topologies:
    - id: t
      components: [{id: read, kind: spout, executors: 6, cpu_used: 5}, {id: work, executors: 24, cpu: 20, cpu_used: 15}]
      streams: [{from: read, to: work, tuples_per_s: 3000}]
      workers:
        - {supervisor: a, port: 1, executors: {read: [0], work: [0, 1, 2, 3]}}
        - {supervisor: b, port: 1, executors: {read: [1], work: [4, 5, 6, 7]}}
        - {supervisor: c, port: 1, executors: {read: [2], work: [8, 9, 10, 11]}}
        - {supervisor: d, port: 1, executors: {read: [3], work: [12, 13, 14, 15]}}
        - {supervisor: e, port: 1, executors: {read: [4], work: [16, 17, 18, 19]}}
        - {supervisor: f, port: 1, executors: {read: [5], work: [20, 21, 22, 23]}}
steps:
  - {run: 1h, stride: 5m, moves: [price], expect: {t: {hosts: 2}}}
