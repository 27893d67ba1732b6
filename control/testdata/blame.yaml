# apache/storm #5865: half-alive nodes keep receiving work.
name: a host that flaps is quarantined, and then gets one worker on trial
cluster:
  supervisors: [{id: a, ports: &ports [1, 2, 3, 4, 5, 6]}, {id: b, ports: *ports}, {id: c, ports: *ports}]
  topologies: [{id: t, config: &exact {topology.workers: 3, topology.stormbridge.workers.exact: true}, components: &nine [{id: x, executors: 9}]}]
steps:
  - {run: 10m}
  - {lose_host: c, return_host: c, run: 1m, repeat: 3, logs: ["c: host quarantined", "5m0s"], states: {c: quarantined}}
  - {add: {topologies: [{id: u, config: *exact, components: *nine}]}, expect: {u: {hosts: 2}}}
  - {run: 5m, states: {}}
  - {lose_host: c, return_host: c, logs: ["c: host quarantined", "10m0s"]}
  - {run: 11m, states: {}}
  - {add: {topologies: [{id: v, config: *exact, components: *nine}]}, states: {c: quarantined}, expect: {v: {on: [a, b, c]}}}
  - {run: 6m, logs: ["c: host cleared"], states: {}}
---
# apache/storm #7378
name: a host whose workers never start is quarantined
cluster:
  supervisors: [{id: a, ports: [1, 2, 3], cpu: 100}, {id: b, ports: [1, 2, 3], cpu: 100}, {id: c, ports: [1, 2, 3, 4, 5, 6], cpu: 1600}]
  topologies: [{id: t, components: [{id: x, executors: 4}], workers: [{supervisor: a, port: 1, executors: {x: [0, 1, 2, 3]}}]}]
steps:
  - {faults: {bad_host: [c]}, add: {topologies: [{id: u, components: [{id: x, executors: 4}]}]}, expect: {u: {on: [c]}}}
  - {run: 8m, stride: 10s, logs: ["c: host quarantined"], states: {c: quarantined}, expect: {u: {on: [b]}}}
---
# apache/storm #7274: a crashing topology gets healthy nodes blacklisted.
name: a bad jar is blamed on its topology, which stops touring
cluster:
  supervisors: [{id: a, ports: &ports [1, 2, 3]}, {id: b, ports: *ports}, {id: c, ports: *ports}, {id: d, ports: *ports}, {id: e, ports: *ports}]
  topologies: [{id: fine, config: {topology.workers: 5, topology.stormbridge.workers.exact: true}, components: [{id: x, executors: 10}]}]
steps:
  - {run: 10m}
  - faults: {bad_jar: [bad]}
    add: {topologies: [{id: bad, config: {topology.workers: 5, topology.stormbridge.workers.exact: true}, components: [{id: x, executors: 10}]}]}
    run: 3m
    stride: 10s
    logs_not: [frozen]
    expect: {bad: {unplaced: crashing}}
  - {add: {supervisors: [{id: f, ports: *ports}, {id: g, ports: *ports}]}, run: 33m, stride: 10s, logs_not: [quarantined], states: {}, expect: {bad: {on: [a, b, c, d, e], not_moved: crashing}}}
---
# apache/storm #7766, #8419: a failover, or lost heartbeats, reshuffle healthy workers.
name: a mass failure freezes moves, blames no host, and gives the old slots back
cluster:
  rules: ras
  config: {stormbridge.mode: auto}
  supervisors: [{id: a, ports: [1]}, {id: b, ports: [1]}, {id: c, ports: [1]}, {id: d, ports: [1]}, {id: e, ports: [1]}]
  topologies:
    - {id: t, components: &six [{id: x, executors: 6}], workers: [{supervisor: e, port: 1, executors: &all {x: [0, 1, 2, 3, 4, 5]}}]}
    - {id: u, components: *six, workers: [{supervisor: d, port: 1, executors: *all}]}
    - {id: v, components: *six, workers: [{supervisor: c, port: 1, executors: *all}]}
    - {id: w, components: *six, workers: [{supervisor: b, port: 1, executors: *all}]}
    - {id: x, components: *six, workers: [{supervisor: a, port: 1, executors: *all}]}
steps:
  - {run: 10m}
  - {time_out_on: [a, c, e], logs: ["18 of 30 executors", "no host is blamed"], states: {}, expect: {t: {on: [e]}, v: {on: [c]}, x: {on: [a]}}}
  - {order: drain a, add: {supervisors: [{id: f, ports: [1]}]}, run: 3m, expect: {x: {not_moved: frozen}}}
  - {new_leader: true, run: 4m, expect: {x: {not_moved: frozen}}}
  - {run: 3m, moves: [drain]}
