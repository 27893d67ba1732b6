name: favoured hosts go first, then others, then unfavoured ones, and the grey list last
cluster:
  rules: ras
  supervisors:
    - {id: grey, ports: [1], cpu: 800, greylisted: true}
    - {id: shunned, ports: [1], cpu: 600}
    - {id: plain, ports: [1]}
    - {id: both, ports: [1], cpu: 100}
  topologies:
    - id: t1
      config: &prefers {topology.scheduler.favored.nodes: [both, grey], topology.scheduler.unfavored.nodes: [both, shunned]}
      components: &few [{id: x, executors: 4}]
steps:
  - expect: {t1: {on: [both]}}
  - {add: {topologies: [{id: t2, config: *prefers, components: *few}]}, expect: {t2: {on: [plain]}}}
  - {add: {topologies: [{id: t3, config: *prefers, components: *few}]}, expect: {t3: {on: [shunned]}}}
  - {add: {topologies: [{id: t4, config: *prefers, components: *few}]}, expect: {t4: {on: [grey]}}}
---
# GPUs idle behind ordinary work (STORM-2728).
name: ordinary work keeps off a machine with something rare
cluster:
  rules: ras
  supervisors: [{id: gpu, ports: [1, 2], cpu: 500, resources: {gpu.count: 1}}, {id: plain, ports: [1, 2]}]
  topologies: [{id: ordinary, components: [{id: x, executors: 4, cpu: 100}]}]
steps:
  - expect: {ordinary: {on: [plain]}}
  - add: {topologies: [{id: learning, components: [{id: x, executors: 1, cpu: 500, resources: {gpu.count: 1}}]}]}
    expect: {learning: {on: [gpu]}}
---
name: a tagged bolt runs only where its tags are, and waits when that host dies
cluster:
  supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1, 2]}, {id: gpu, ports: [1, 2], meta: {tags: "ssd, gpu"}}]
  topologies:
    - id: t
      config: {topology.workers: 3}
      components:
        - {id: read, kind: spout, executors: 3}
        - {id: infer, executors: 2, config: {topology.stormbridge.tags: gpu}}
        - {id: __acker, executors: 3}
      streams: [{from: read, to: infer, grouping: fields}]
steps:
  - expect: {t: {holds: {infer: {gpu: 2}}}}
  - {lose_host: gpu, expect: {t: {unplaced: tags, refused: {tags: 2}, says: [needs the tags gpu for infer]}}}
---
name: and so under ras, where a topology's tags add to a component's
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1]}, {id: gpu, ports: [1], meta: {tags: gpu}}, {id: both, ports: [1], meta: {tags: "ssd,gpu"}}, {id: ssd, ports: [1], meta: {tags: ssd}}]
  topologies:
    - id: t
      config: {topology.stormbridge.tags: [ssd]}
      components: [{id: read, kind: spout, executors: 3, cpu: 100}, {id: infer, executors: 3, cpu: 100, config: {topology.stormbridge.tags: gpu}}]
steps:
  - expect: {t: {on: [both, ssd], holds: {infer: {both: 3}}}}
---
name: a limit of workers for each host leaves a topology in fewer
cluster:
  supervisors: [{id: a, ports: [1, 2, 3]}, {id: b, ports: [1, 2, 3]}]
  topologies:
    - id: t
      config: {topology.workers: 4, topology.stormbridge.workers.exact: true, topology.stormbridge.max.workers.per.host: 1}
      components: [{id: x, executors: 8}]
steps:
  - expect: {t: {on: [a, b], warns: [few_workers]}}
