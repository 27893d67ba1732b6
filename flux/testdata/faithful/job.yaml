# All that a rewrite could get wrong. The testbed holds its merge against Flux's own parser.
name: ${name}
includes:
  - file: defaults.yaml
  - {file: /overrides.yaml, resource: true, override: true}
config:
  kept: mine
  replaced: mine
  repeated: first
  repeated: last
  password: "${ENV-SECRET}"
  hosts: ${hosts}
  second.host: ${hosts[1]}
  topology.kryo.register: [com.example.Click, {com.example.User: com.example.UserSerializer}]

components:
  - &base
    id: scalars
    className: com.example.Scalars
    constructorArgs: [1, 1.0, "1", '1', 1e3, 010, 0o10, 0x1F, 1_000, 12:30, 2020-01-02, yes, "yes", Off, y, ~x, .inf, !!str 5, !!float 5, "", a:b, "né"]
  - <<: *base
    id: copy
    properties:
      - {name: other, ref: scalars}
      - name: text
        value: >
          folded

            and indented
      - name: script
        value: |
          open ${name}
          close ${size}
  - id: unused
    className: com.example.Unused
    factory: of
    factoryArgs: [{reflist: [scalars, copy]}, {ref: scalars, but: "no reference"}]

spouts:
  - id: read
    className: com.example.Read
    constructorArgs:
      - [${several}, "last"]
      - ref: copy
      - '${several}'
      - {a: {b: [], c: {}}, d: }
    parallelism: ${size}
    numTasks: 8
    cpuLoad: 50
    onHeapMemoryLoad: 256
    offHeapMemoryLoad: 64
bolts:
  - {id: 007, className: com.example.Split, configMethods: [{name: with, args: [{ref: shared}]}, {name: quiet}]}
  - {id: unfed, className: com.example.Unfed}
streams:
  - {from: read, to: 007, grouping: {type: SHUFFLE}}
  - {from: read, to: 007, grouping: {type: FIELDS, args: [user, 1]}}
  - {from: 007, to: 007, grouping: {type: CUSTOM, streamId: again, customClass: {className: com.example.Ring, constructorArgs: [{ref: scalars}]}}}
  - {from: 007, to: write, grouping: {type: GLOBAL}}
  - {from: __system, to: write, grouping: {type: ALL, streamId: __tick}}
workerHooks:
  - {id: hook, className: com.example.Hook, constructorArgs: [{ref: shared}]}
