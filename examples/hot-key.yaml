# A what-if for `stormbridge simulate`: a running topology in which one key has most of the tuples. The figures are made up.
format: 1
supervisors:
  - {id: node-1, ports: [6700, 6701], cpu: 200}
  - {id: node-2, ports: [6700, 6701], cpu: 200}
topologies:
  - id: clicks
    config: {topology.workers: 2, topology.max.spout.pending: 1000}
    components:
      - {id: read, kind: spout, executors: 2, cpu_used: 4}
      - {id: parse, executors: 4, cpu_used: 15}
      - {id: count, executors: 4, cpu_used: [60, 5, 5, 5]}
      - {id: __acker, executors: 2}
    streams:
      - {from: read, to: parse, grouping: shuffle, tuples_per_s: 20000, bytes_per_tuple: 400}
      - {from: parse, to: count, grouping: fields, tuples_per_s: 20000, bytes_per_tuple: 80}
    workers:
      - {supervisor: node-1, port: 6700, executors: {read: [0], parse: [0, 1], count: [0, 1], __acker: [0]}}
      - {supervisor: node-2, port: 6700, executors: {read: [1], parse: [2, 3], count: [2, 3], __acker: [1]}}
