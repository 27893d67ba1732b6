# The scheduler picks several workers, but the acker count stays 1 (apache/storm #6520).
name: forty executors and no topology.workers
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3, 4], meta: &priced {price: "1"}}, {id: b, ports: [1, 2, 3, 4], meta: *priced}]
  topologies:
    - id: t
      components: [{id: read, kind: spout, executors: 9}, {id: work, executors: 30}, {id: __acker, executors: 1}]
      streams: [{from: read, to: work}]
steps:
  - expect: {t: {workers: 7, heap_mb: [256, 768], warns: [few_ackers], says: [7 workers share 1]}}
