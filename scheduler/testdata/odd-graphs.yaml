# A cyclic topology breaks RAS's graph walk (apache/storm #5516). The checker holds each executor to one slot.
name: a loop, a self-edge, an unconnected bolt and ackers
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2, 3]}, {id: b, ports: [1, 2, 3]}]
  topologies:
    - id: t
      config: {topology.acker.executors: 2}
      components:
        - {id: read, kind: spout, executors: 2}
        - {id: ping, executors: 3}
        - {id: pong, executors: 3}
        - {id: alone, executors: 2}
        - {id: __acker, executors: 2}
      streams:
        - {from: read, to: ping}
        - {from: ping, to: pong, grouping: fields}
        - {from: pong, to: ping, grouping: local_or_shuffle}
        - {from: pong, to: pong, grouping: all}
        - {from: ping, to: ping}
    - id: no-spout
      components: [{id: ping, executors: 1}, {id: pong, executors: 1}, {id: __acker, executors: 0}]
      streams: [{from: ping, to: pong, grouping: global}, {from: pong, to: ping, grouping: direct}, {from: pong, to: __acker}]
    - {id: empty, components: []}
steps:
  - expect: {t: {causes: [new]}, no-spout: {sizes: [2]}, empty: {workers: 0}}
