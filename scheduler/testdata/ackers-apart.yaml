# RAS places ackers last, so they clump (apache/storm #7432).
name: one acker for each worker, and metrics consumers apart
cluster:
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1, 2]}, {id: c, ports: [1, 2]}, {id: d, ports: [1, 2]}]
  topologies:
    - id: t
      config: {topology.workers: 4}
      components:
        - {id: read, kind: spout, executors: 4}
        - {id: work, executors: 10}
        - {id: __acker, executors: 4}
        - {id: __metrics_log, executors: 2}
      streams: [{from: read, to: work}]
steps:
  - expect: {t: {per_worker: {__acker: [1, 1, 1, 1], __metrics_log: [1, 1, 0, 0]}}}
---
name: the same under ras, with all four workers on one machine
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3, 4]}]
  topologies:
    - id: t
      components:
        - {id: read, kind: spout, executors: 1}
        - {id: work, executors: 17}
        - {id: __acker, executors: 4}
        - {id: __metrics_log, executors: 2}
      streams: [{from: read, to: work, grouping: fields}]
steps:
  - expect: {t: {per_worker: {__acker: [1, 1, 1, 1], __metrics_log: [1, 1, 0, 0]}}}
