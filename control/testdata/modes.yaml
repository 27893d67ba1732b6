name: propose waits for apply, and a verb makes it auto
cluster:
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2]}]
  topologies:
    - id: t
      config: {topology.workers: 2, topology.stormbridge.workers.exact: true}
      components: [{id: x, executors: 8, cpu: 20}, {id: __acker, executors: 2}]
      workers: [{supervisor: a, port: 1, executors: {x: [0, 1, 2, 3], __acker: [0]}}, {supervisor: a, port: 2, executors: {x: [4, 5, 6, 7], __acker: [1]}}]
steps:
  - {run: 20m, logs: [move proposed], expect: {t: {not_moved: awaits_apply}}}
  - {order: pause, run: 1m}
  - {order: apply t, refused: paused}
  - {order: mode t auto, run: 2m, expect: {t: {not_moved: paused}}}
  - {order: resume, run: 2m, moves: [gain], logs: ["every tuple that was sent had been executed"], expect: {t: {on: [a, b]}}}
  - {order: apply t, refused: stale_plan}
---
name: apply overrides a freeze, and a plan that a cordon has overtaken is stale
cluster:
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2]}]
  topologies:
    - id: t
      config: {topology.workers: 2, topology.stormbridge.workers.exact: true}
      components: [{id: x, executors: 8, cpu: 20}]
      workers: [{supervisor: a, port: 1, executors: {x: [0, 1, 2, 3]}}, {supervisor: a, port: 2, executors: {x: [4, 5, 6, 7]}}]
steps:
  - {logs: [move proposed]}
  - {order: cordon b, run: 1ns, stride: 1ns}
  - {order: apply t, refused: stale_plan}
  - {order: uncordon b}
  - {order: apply t, run: 1m, moves: [gain], expect: {t: {on: [a, b]}}}
---
name: shadow says what it would gain, and moves nothing
cluster:
  config: {stormbridge.mode: shadow}
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2]}]
  topologies:
    - id: t
      config: {topology.workers: 2, topology.stormbridge.workers.exact: true, topology.stormbridge.mode: auto}
      components: [{id: x, executors: 8, cpu: 20}]
      workers: [{supervisor: a, port: 1, executors: {x: [0, 1, 2, 3]}}, {supervisor: a, port: 2, executors: {x: [4, 5, 6, 7]}}]
steps:
  - {run: 20m, logs: [move proposed], expect: {t: {not_moved: shadow}}}
  - {order: apply t, refused: shadow}
---
# nathanmarz/storm PR 224: the default scheduler frees the slots that a custom pass pinned.
name: a pin holds against moves and drains, and a repair returns to it
cluster:
  config: {stormbridge.mode: auto}
  supervisors: [{id: a, ports: [1, 2, 3, 4]}, {id: b, ports: [1, 2, 3]}]
  topologies:
    - id: t
      config: {topology.workers: 2, topology.stormbridge.workers.exact: true}
      components: [{id: read, kind: spout, executors: 1}, {id: x, executors: 7, cpu: 20}]
      workers: [{supervisor: a, port: 1, executors: {read: [0], x: [0, 1, 2]}}, {supervisor: a, port: 2, executors: {x: [3, 4, 5, 6]}}]
steps:
  - {order: pin t, expect: {t: {not_moved: pinned}}}
  - {order: unpin t, expect: {t: {not_moved: frozen}}}
  - {order: pin t read, run: 30m, moves: [gain], expect: {t: {slots: ["a:1", "b:1"]}}}
  - {add: {supervisors: [{id: c, ports: [1, 2], cpu: 4000}]}, time_out_on: [a], expect: {t: {slots: ["a:2", "b:1"]}}}
  - {order: pause t}
  - {order: drain a, states: {a: stalled}, expect: {t: {not_moved: pinned}}}
  - {lose_host: a, expect: {t: {on: [b, c]}}}
