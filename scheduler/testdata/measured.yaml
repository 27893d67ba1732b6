# Executors are evenly placed, but one machine does the work (pystorm/streamparse #307).
name: one key has 80%, so the rest of the work leaves its machine, and the skew is reported
cluster:
  supervisors: [{id: a, ports: [1], cpu: 150}, {id: b, ports: [1], cpu: 150}]
  topologies:
    - id: t
      config: {topology.workers: 2}
      components:
        - {id: read, kind: spout, executors: 2, cpu_used: 1, cpu: 5}
        - {id: count, executors: 4, cpu_used: [80, 8, 6, 6], cpu: 5}
        - {id: store, executors: 4, cpu_used: 15, cpu: 5}
      streams: [{from: read, to: count, grouping: fields, tuples_per_s: 1000}, {from: count, to: store, grouping: fields, tuples_per_s: 1000}]
      workers:
        - {supervisor: a, port: 1, executors: {read: [0], count: [0, 1], store: [0, 1]}}
        - {supervisor: b, port: 1, executors: {read: [1], count: [2, 3], store: [2, 3]}}
steps:
  - expect: {t: {started: 0, warns: [key_skew], says: ["count[0] does 80% of the work of its 4 executors"]}}
  - rebalance: {topology: t}
    expect: {t: {restarts: 2, warns: [key_skew], basis: measured, least_headroom: 1.2}}
---
# Load-aware shuffle keeps snapping back to an overloaded local consumer (apache/storm #7384).
name: one hot spout feeds all of its 8 heavy bolts, though that sends every tuple out of its worker
cluster:
  supervisors: [{id: a, ports: &two [1, 2]}, {id: b, ports: *two}, {id: c, ports: *two}, {id: d, ports: *two}]
  topologies:
    - id: t
      config: {topology.workers: 4}
      components: [{id: read, kind: spout, executors: 1, cpu_used: 30}, {id: heavy, executors: 8, cpu_used: 70}]
      streams: [{from: read, to: heavy, tuples_per_s: 20000}]
steps:
  - expect: {t: {overloaded: 0, least_headroom: 1.4}}
---
name: a light chain goes in one worker, whatever it may have
cluster:
  supervisors: &four [{id: a, ports: [1]}, {id: b, ports: [1]}, {id: c, ports: [1]}, {id: d, ports: [1]}]
  topologies:
    - id: t
      config: {topology.workers: 4}
      components: [{id: read, kind: spout, executors: 1, cpu_used: 5}, {id: a, executors: 2, cpu_used: 3}, {id: b, executors: 3, cpu_used: 2}, {id: __acker, executors: 2}]
      streams: [{from: read, to: a, tuples_per_s: 100000}, {from: a, to: b, grouping: fields, tuples_per_s: 100000}]
steps:
  - expect: {t: {workers: 1}}
---
name: what a machine really has counts, and one with no probe yet is taken to be like the rest
cluster:
  supervisors:
    - {id: fast, ports: [1], measured: {cpu: 100, speed: 3}}
    - {id: plain, ports: [1], measured: {cpu: 100, speed: 1}}
    - {id: slow, ports: [1], measured: {cpu: 100, speed: 1}}
    - {id: unknown, ports: [1]}
  topologies: [{id: t, components: [{id: x, executors: 4, cpu_used: 20}]}]
steps:
  - expect: {t: {on: [fast]}}
---
name: a topology keeps away from a machine that another has filled, whatever that one declares
cluster:
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2, 3, 4]}]
  topologies:
    - id: hog
      components: [{id: x, executors: 4, cpu: 1, cpu_used: 90}]
      workers: [{supervisor: a, port: 1, executors: {x: [0, 1, 2, 3]}}]
    - id: sleeper
      config: {topology.workers: 2}
      components: [{id: x, executors: 8, cpu: 30, cpu_used: 1}]
      workers: [{supervisor: b, port: 1, executors: {x: [0, 1, 2, 3]}}, {supervisor: b, port: 2, executors: {x: [4, 5, 6, 7]}}]
    - {id: new, components: [{id: x, executors: 4, cpu_used: 40}]}
steps:
  - expect: {new: {on: [b]}}
---
name: large tuples stay off a slow link between racks
cluster:
  config: {stormbridge.rack.link.mbps: 10}
  supervisors: [{id: a1, rack: a, ports: [1], cpu: 200}, {id: a2, rack: a, ports: [1], cpu: 200}, {id: b1, rack: b, ports: [1], cpu: 300}]
  topologies:
    - id: t
      config: {topology.workers: 3}
      components: [{id: read, kind: spout, executors: 2, cpu_used: 10}, {id: work, executors: 8, cpu_used: 40}]
      streams: [{from: read, to: work, grouping: fields, tuples_per_s: 5000, bytes_per_tuple: 2000}]
steps:
  - expect: {t: {on: [a1, a2]}}
---
name: measurements that cannot be used give way to declared figures, and the plan says so
cluster:
  supervisors: [{id: a, ports: [1, 2, 3, 4, 5]}]
  topologies:
    - {id: missing, components: &plain [{id: x, executors: 1}, {id: y, executors: 1}]}
    - {id: stale, components: *plain, measured: {stale_days: 9}}
    - {id: zero, components: [{id: x, executors: 1, cpu_used: 0}, {id: y, executors: 1}], streams: [{from: x, to: y, tuples_per_s: 0}]}
    - {id: absurd, components: [{id: x, executors: 1, cpu_used: 1e9}]}
    - {id: partly, components: *plain, streams: [{from: x, to: y, tuples_per_s: 10}], measured: {heap_used: 0.95}}
steps:
  - expect:
      missing: {basis: unmeasured, says: [nothing is measured yet]}
      stale: {basis: stale, says: [9 days old]}
      zero: {basis: idle, says: [every measurement is zero]}
      absurd: {basis: absurd, says: [1e+09 CPU points in one executor of x], least_headroom: 1}
      partly: {basis: measured, says: [declared figures for CPU, 95% of a worker's heap], warns: [heap_tight]}
---
name: an overloaded topology does not give up machines for latency
cluster:
  supervisors:
    - {id: a, ports: [1], measured: &small {cpu: 45}}
    - {id: b, ports: [1], measured: *small}
  topologies:
    - id: t
      config: {topology.workers: 2, topology.max.spout.pending: 1000}
      components:
        - {id: read, kind: spout, executors: 2, cpu_used: 5}
        - {id: parse, executors: 4, cpu_used: 6}
        - {id: join, executors: 4, cpu_used: 6}
        - {id: publish, executors: 4, cpu_used: 6}
        - {id: __acker, executors: 4, cpu_used: 8}
      streams:
        - {from: read, to: parse, tuples_per_s: 60000}
        - {from: parse, to: join, grouping: fields, tuples_per_s: 60000}
        - {from: join, to: publish, tuples_per_s: 60000}
steps:
  - expect: {t: {on: [a, b], least_headroom: 0.3}}
