# A what-if for `stormbridge plan`: one new topology on three unequal machines. The figures are made up.
format: 1
rules: default
supervisors:
  - {id: large, ports: [6700, 6701, 6702, 6703], cpu: 800, memory_mb: 16384}
  - {id: medium, ports: [6700, 6701], cpu: 400, memory_mb: 8192}
  - {id: small, ports: [6700, 6701], cpu: 200, memory_mb: 4096}
topologies:
  - id: orders
    config: {topology.workers: 4}
    components:
      - {id: read, kind: spout, executors: 4}
      - {id: parse, executors: 8, cpu: 40}
      - {id: total, executors: 4, cpu: 20, on_heap_mb: 256}
      - {id: __acker, executors: 4}
    streams:
      - {from: read, to: parse, grouping: shuffle}
      - {from: parse, to: total, grouping: fields}
