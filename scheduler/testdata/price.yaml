name: a priced machine is opened only when the measured load needs it
cluster:
  supervisors: [{id: own, ports: [1, 2, 3, 4]}, {id: rented, ports: [1, 2, 3, 4], meta: {price: "0.5"}}]
  topologies: [{id: light, config: {topology.workers: 2}, components: [{id: x, executors: 8, cpu_used: 10}]}]
steps:
  - expect: {light: {holds: {x: {own: 8}}}}
  - kill_topology: light
    add: {topologies: [{id: heavy, config: {topology.workers: 2}, components: [{id: x, executors: 8, cpu_used: 60}]}]}
    expect: {heavy: {on: [own, rented], least_headroom: 1.25}}
---
name: and so under ras, although the requests fit on one
cluster:
  rules: ras
  supervisors: [{id: a, ports: [1, 2], meta: &priced {price: "0.5"}}, {id: b, ports: [1, 2], meta: *priced}]
  topologies: [{id: light, components: [{id: x, executors: 6, cpu_used: 10}]}]
steps:
  - expect: {light: {on: [a]}}
  - kill_topology: light
    add: {topologies: [{id: heavy, components: [{id: x, executors: 6, cpu_used: 70}]}]}
    expect: {heavy: {on: [a, b], least_headroom: 1.1}}
---
name: for the least price, gaps in other racks are filled before a machine is opened
cluster:
  rules: ras
  config: {stormbridge.goal: price}
  supervisors:
    - {id: a, rack: r1, ports: [1, 2], meta: &priced {price: "1"}}
    - {id: b, rack: r2, ports: [1, 2], meta: *priced}
    - {id: c, rack: r1, ports: [1, 2], meta: *priced}
  topologies:
    - id: old
      components: [{id: x, executors: 2, cpu: 200}]
      workers: [{supervisor: a, port: 1, executors: {x: [0]}}, {supervisor: b, port: 1, executors: {x: [1]}}]
    - {id: thrifty, components: &four [{id: x, executors: 4, cpu: 100}]}
steps:
  - expect: {thrifty: {on: [a, b]}}
  - kill_topology: thrifty
    add: {topologies: [{id: quick, config: {topology.stormbridge.goal: performance}, components: *four}]}
    expect: {quick: {on: [c]}}
---
name: a topology stays in one zone where crossing has a price
cluster:
  config: {stormbridge.zone.price.per.gb: 0.02}
  supervisors:
    - {id: a1, ports: [1], meta: {zone: a}}
    - {id: b1, ports: [1], meta: {zone: b}}
    - {id: a2, ports: [1], meta: {zone: a}}
    - {id: b2, ports: [1], meta: {zone: b}}
  topologies:
    - id: t
      config: {topology.workers: 2}
      components: [{id: read, kind: spout, executors: 2, cpu_used: 20}, {id: work, executors: 8, cpu_used: 40}]
      streams: [{from: read, to: work, grouping: fields, tuples_per_s: 5000, bytes_per_tuple: 2000}]
steps:
  - expect: {t: {on: [a1, a2]}}
