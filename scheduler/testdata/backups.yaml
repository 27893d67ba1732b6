name: a copy is in another rack, stays put, and is where its task restarts
cluster:
  supervisors:
    - {id: a, rack: one, ports: [1, 2], cpu: 3200}
    - {id: b, rack: one, ports: [1, 2], cpu: 1600}
    - {id: c, rack: two, ports: [1, 2]}
  topologies:
    - id: t
      components: [{id: read, kind: spout, executors: 1}, {id: count, executors: 2, state_mb: 200}]
      streams: [{from: read, to: count, grouping: fields}]
      workers: [{supervisor: a, port: 1, executors: {read: [0], count: [0, 1]}}]
steps:
  - expect: {t: {holders: {c: 2}, holder_causes: [new]}}
  - {add: {supervisors: [{id: d, rack: two, ports: [1, 2], cpu: 3200}]}, rounds: 3, expect: {t: {holders: {c: 2}}}}
  - {lose_host: a, expect: {t: {on: [c], holders: {b: 2}, holder_causes: [holder_is_host]}}}
  - {lose_host: b, expect: {t: {holders: {d: 2}, holder_causes: [holder_lost]}}}
  - {add: {supervisors: [{id: e, rack: three, ports: [1]}]}, expect: {t: {holders: {e: 2}, holder_causes: [holder_in_rack]}}}
---
name: with no slot at its copy a task restarts in that rack, and the copy does not move in the same step
cluster:
  supervisors:
    - {id: a, rack: one, ports: [1]}
    - {id: b, rack: one, ports: [1], cpu: 3200}
    - {id: c, rack: two, ports: []}
    - {id: d, rack: two, ports: [1]}
  topologies:
    - id: t
      components: [{id: count, executors: 1, state_mb: 200}]
      workers: [{supervisor: a, port: 1, executors: {count: [0]}}]
      backups: [{component: count, executor: 0, supervisor: c}]
steps:
  - {lose_host: a, expect: {t: {on: [d], holders: {c: 1}, backup_warns: [same_rack]}}}
  - expect: {t: {holders: {b: 1}, holder_causes: [holder_in_rack]}}
---
name: a task does not restart at a copy that would overload it
cluster:
  supervisors: [{id: a, ports: [1], measured: {cpu: 400}}, {id: b, ports: [1], measured: {cpu: 400}}, {id: tiny, ports: [1], measured: {cpu: 50}}]
  topologies:
    - id: t
      components: [{id: count, executors: 3, state_mb: 10, cpu_used: 60}]
      workers: [{supervisor: a, port: 1, executors: {count: [0, 1, 2]}}]
      backups: [{component: count, executor: 0, supervisor: tiny}, {component: count, executor: 1, supervisor: tiny}, {component: count, executor: 2, supervisor: tiny}]
steps:
  - {lose_host: a, expect: {t: {on: [b], holders: {tiny: 3}}}}
---
name: the slot at a copy is the last that a new topology gets
cluster:
  supervisors: [{id: a, ports: [1]}, {id: b, ports: [1], cpu: 100}, {id: holder, ports: [1], cpu: 3200}]
  topologies:
    - id: t
      components: [{id: count, executors: 1, state_mb: 10}]
      workers: [{supervisor: a, port: 1, executors: {count: [0]}}]
      backups: [{component: count, executor: 0, supervisor: holder}]
steps:
  - {add: {topologies: [{id: u, components: [{id: x, executors: 4}]}]}, expect: {u: {on: [b]}}}
  - {add: {topologies: [{id: v, components: [{id: x, executors: 4}]}]}, expect: {v: {on: [holder]}}}
---
name: holders need an agent and room, and copies of one task are apart
cluster:
  supervisors:
    - {id: a, ports: [1]}
    - {id: a-numa, host: a, ports: [2]}
    - {id: no-agent, ports: [1], backup_mb: 0}
    - {id: small, ports: [1], backup_mb: 150}
    - {id: roomy, ports: [1]}
  topologies:
    - id: t
      config: {topology.stormbridge.backup.copies: 2}
      components: [{id: count, executors: 2, state_mb: 100}]
      workers: [{supervisor: a, port: 1, executors: {count: [0, 1]}}]
steps:
  - expect: {t: {holders: {small: 1, roomy: 2}, holder_causes: [new], backup_warns: [no_holder]}}
  - {add: {supervisors: [{id: b, ports: [1]}]}, expect: {t: {holders: {small: 1, roomy: 2, b: 1}, holder_causes: [new]}}}
---
name: copies leave a host that is draining or has no more room
cluster:
  supervisors: [{id: a, ports: [1]}, {id: b, ports: [1], draining: true}, {id: c, ports: [1], backup_mb: 50}, {id: d, ports: [1]}]
  topologies:
    - id: t
      components: [{id: count, executors: 2, state_mb: 100}]
      workers: [{supervisor: a, port: 1, executors: {count: [0, 1]}}]
      backups: [{component: count, executor: 0, supervisor: b}, {component: count, executor: 1, supervisor: c}]
steps:
  - expect: {t: {holders: {d: 2}, holder_causes: [drain, holder_full]}}
---
name: a bound on the restore is met, or the reason is given
cluster:
  supervisors: [{id: a, ports: [1]}, {id: slow, ports: [1], meta: {link.mbps: "10"}}]
  topologies:
    - id: t
      config: {topology.stormbridge.backup.restore.secs: 30}
      components: [{id: count, executors: 1, state_mb: 500}]
      workers: [{supervisor: a, port: 1, executors: {count: [0]}}]
steps:
  - expect: {t: {holders: {slow: 1}, holder_causes: [new], backup_warns: [slow_restore], says: [past the 30 s]}}
  - {add: {supervisors: [{id: quick, ports: [1]}]}, expect: {t: {holders: {quick: 1}, holder_causes: [holder_slow]}}}
