# alibaba/jstorm #338: how to retire a node gently.
name: a drain goes one worker at a time, stalls with a reason, and survives restarts
cluster:
  supervisors: [{id: a, ports: [1, 2, 3]}, {id: b, ports: [1, 2, 3]}]
  topologies:
    - id: t
      config: {topology.workers: 2}
      components: [{id: x, executors: 8}, {id: __acker, executors: 2}]
      workers: [{supervisor: b, port: 1, executors: {x: [0, 1, 2, 3], __acker: [0]}}, {supervisor: b, port: 2, executors: {x: [4, 5, 6, 7], __acker: [1]}}]
    - {id: u, components: [{id: x, executors: 2}], workers: [{supervisor: b, port: 3, executors: {x: [0, 1]}}]}
    - {id: v, components: [{id: x, executors: 2}], workers: [{supervisor: a, port: 1, executors: {x: [0, 1]}}]}
steps:
  - {order: drain b, states: {b: stalled}, expect: {t: {not_moved: frozen}}}
  - {order: resume, run: 5m, moves: [drain, drain], restarts: [1, 1], states: {b: stalled}, expect: {t: {on: [a, b], not_moved: no_room}}}
  - {new_daemon: true, new_leader: true, add: {topologies: [{id: w, components: [{id: x, executors: 1}]}]}, expect: {w: {unplaced: no_slots}}}
  - {add: {supervisors: [{id: c, ports: [1, 2]}]}, run: 8m, moves: [drain], states: {b: drained}, expect: {t: {on: [a, c]}, w: {on: [c]}}}
  - {order: uncordon b, states: {}}
---
name: each kind of topology moves without loss, or is refused with the reason
cluster:
  supervisors: [{id: a, ports: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}, {id: b, ports: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}]
  topologies:
    - {id: acked-no-probe, components: &acked [{id: x, executors: 1}, {id: __acker, executors: 1}], workers: [{supervisor: b, port: 1, executors: &both {x: [0], __acker: [0]}}]}
    - {id: acked-stuck, components: *acked, workers: [{supervisor: b, port: 2, executors: *both}]}
    - {id: unacked-no-probe, components: &bare [{id: x, executors: 1}], workers: [{supervisor: b, port: 3, executors: {x: [0]}}]}
    - {id: unacked-stuck, components: *bare, workers: [{supervisor: b, port: 4, executors: {x: [0]}}]}
    - {id: no-message-ids, components: *acked, workers: [{supervisor: b, port: 5, executors: *both}]}
    - {id: unacked-window, components: [{id: x, executors: 1, config: {topology.bolts.window.length.count: 10}}], workers: [{supervisor: b, port: 6, executors: {x: [0]}}]}
    - id: state-in-memory
      components: &stateful [{id: x, executors: 1}, {id: $checkpointspout, kind: spout, executors: 1}, {id: __acker, executors: 1}]
      workers: [{supervisor: b, port: 7, executors: &all {x: [0], $checkpointspout: [0], __acker: [0]}}]
    - {id: state-in-redis, config: {topology.state.provider: org.apache.storm.redis.state.RedisKeyValueStateProvider}, components: *stateful, workers: [{supervisor: b, port: 8, executors: *all}]}
    - {id: inactive, components: *bare, workers: [{supervisor: b, port: 9, executors: {x: [0]}}]}
steps:
  - order: resume
    deactivate: inactive
    faults: {no_probe: [acked-no-probe, unacked-no-probe, no-message-ids], stuck: [acked-stuck, unacked-stuck], untracked: [no-message-ids]}
    expect: {inactive: {inactive: true}}
  - order: drain b
    run: 8m
    stride: 10s
    moves: [drain, drain, drain, drain]
    logs: ["acked-stuck: move done (drain): it could not be shown to be drained, so tuples in flight time out", "differ by 7", "no probe counts them"]
    states: {b: stalled}
    expect:
      acked-no-probe: {on: [a]}
      acked-stuck: {on: [a]}
      state-in-redis: {on: [a]}
      inactive: {on: [a], inactive: true}
      unacked-no-probe: &refused {on: [b], not_moved: would_lose}
      unacked-stuck: *refused
      no-message-ids: *refused
      unacked-window: *refused
      state-in-memory: *refused
  - order: drain b accepting unacked-no-probe unacked-stuck no-message-ids unacked-window state-in-memory
    run: 8m
    stride: 10s
    moves: [drain, drain, drain, drain, drain]
    states: {b: drained}
    expect: {inactive: {inactive: true}}
