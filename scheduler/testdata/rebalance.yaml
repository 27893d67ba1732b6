# A rebalance must take effect in its own round (mesos/storm #226). The shim's tests cover a daemon that is down.
name: more workers and executors are placed at once, on ports that were not just left
cluster:
  config: {stormbridge.heap.follows.packing: false}
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2, 3, 4]}, {id: c, ports: [1, 2, 3, 4]}]
  topologies:
    - id: t
      config: {topology.workers: 3, topology.stormbridge.workers.exact: true}
      components: [{id: read, kind: spout, executors: 6}, {id: bolt, executors: 3, tasks: 12}]
      streams: [{from: read, to: bolt}]
steps:
  - expect: {t: {ports: [1, 1, 1]}}
  - rebalance: {topology: t, workers: 6, executors: {bolt: 12}}
    expect: {t: {per_worker: {bolt: [2, 2, 2, 2, 2, 2]}, ports: [2, 3, 2, 3, 2, 3], restarts: 3, causes: [rebalance]}}
  - rebalance: {topology: t, workers: 2}
    expect: {t: {sizes: [9, 9], restarts: 6}}
---
name: with nothing to gain no worker restarts, and a new machine gets work
cluster:
  config: {stormbridge.heap.follows.packing: false}
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1, 2]}]
  topologies:
    - id: t
      config: {topology.workers: 4, topology.stormbridge.workers.exact: true}
      components: [{id: read, kind: spout, executors: 4}, {id: bolt, executors: 12}]
      streams: [{from: read, to: bolt}]
steps:
  - expect: {t: {on: [a, a, b, b]}}
  - {rebalance: {topology: t}, expect: {t: {started: 0, workers: 4}}}
  - {add: {supervisors: [{id: c, ports: [1, 2]}, {id: d, ports: [1, 2]}]}, expect: {t: {started: 0}}}
  - {rebalance: {topology: t}, expect: {t: {on: [a, b, c, d], started: 2, restarts: 2}}}
---
name: a topology that is submitted in the same round cannot take its slots
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2]}]
  topologies:
    - {id: t, config: {topology.priority: 29}, components: [{id: x, executors: 12}]}
steps:
  - expect: {t: {workers: 2}}
  - rebalance: {topology: t}
    add: {topologies: [{id: new, components: [{id: x, executors: 1}]}]}
    expect: {t: {started: 0, workers: 2}, new: {unplaced: no_slots}}
---
name: when the request does not fit, the workers that are whole keep running
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2]}]
  topologies:
    - id: t
      components: [{id: keep, executors: 2}, {id: grow, executors: 2, cpu: 100}]
      workers:
        - {supervisor: a, port: 1, executors: {keep: [0, 1]}}
        - {supervisor: a, port: 2, executors: {grow: [0, 1]}}
steps:
  - rebalance: {topology: t, executors: {grow: 5}}
    expect: {t: {unplaced: shortage, ports: [1], says: [500 cpu with 380 free]}}
---
name: with every host blacklisted, it keeps what it has
cluster:
  supervisors: [{id: a, ports: [1, 2]}]
  topologies: [{id: t, config: {topology.workers: 1}, components: [{id: x, executors: 2}]}]
steps:
  - expect: {t: {workers: 1}}
  - {blacklist: a, rebalance: {topology: t}, expect: {t: {workers: 1, started: 0}}}
---
name: before switching off, -n at a packed topology's own count restarts nothing
cluster:
  supervisors: [{id: large, ports: [1, 2, 3, 4], cpu: 800}, {id: small, ports: [1, 2, 3, 4], cpu: 400}]
  topologies:
    - id: t
      config: {topology.workers: 8}
      components: [{id: read, kind: spout, executors: 6}, {id: work, executors: 12}]
      streams: [{from: read, to: work, grouping: fields}]
steps:
  - expect: {t: {sizes: [12, 6]}}
  - {rebalance: {topology: t, workers: 2}, expect: {t: {sizes: [12, 6], started: 0}}}
