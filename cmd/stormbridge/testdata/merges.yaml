# Each case runs `stormbridge merge a.yaml b.yaml -o merged.yaml`, with its `args`, in a folder of its `files`. Unless a case
# says otherwise, both jobs are read -> parse -> write, and Read and Parse are vouched for. `a` and `b` start a job's file;
# `parse_a`, `parse_b`, `read_a` and `read_b` add keys to those operators.
- name: equal steps are shared, and the sinks stay apart
  prints: [Operators 6->4, "a.write, b.write (sink)", "vouch `Write: idempotent`", share acks and back-pressure]
- name: sinks are shared once they are vouched for
  vouch: "classes: {Read: broadcast, Parse: pure, Write: idempotent}"
  prints: [Operators 6->3]
- name: a pure sink is still a sink
  vouch: "classes: {Read: broadcast, Parse: pure, Write: pure}"
  prints: [Operators 6->4]
- name: with no vouch file nothing is shared, and one is drafted
  vouch: none
  prints: [Operators 6->6, drafted merged.vouch.yaml, "vouch `Read: broadcast`"]
  leaves: {merged.vouch.yaml: "Parse: unknown"}
- name: one operator can be kept apart
  vouch: "classes: {Read: broadcast, Parse: pure, b.parse: apart}"
  prints: [Operators 6->5]

- name: spellings of one value are equal
  parse_a: "constructorArgs: [yes, 0x10, 1_000, 1.50, text, 10.0.0.1]"
  parse_b: "constructorArgs: [true, 020, 1000, 1.5, \"text\", '10.0.0.1']"
  prints: [Operators 6->4]
  writes: ["- yes", "- 0x10"]
- name: 1 is not 1.0
  parse_a: "constructorArgs: [1]"
  parse_b: "constructorArgs: [1.0]"
  prints: [Operators 6->5, they differ in constructorArgs]
- name: on is not "on"
  parse_a: "properties: [{name: mode, value: on}]"
  parse_b: "properties: [{name: mode, value: \"on\"}]"
  prints: [they differ in the property mode]
- name: the order of calls counts
  parse_a: "configMethods: [{name: trim}, {name: pad}]"
  parse_b: "configMethods: [{name: pad}, {name: trim}]"
  prints: [the order of their properties or calls]
- name: references are compared by what they build
  a: "components: [{id: x, className: Table, constructorArgs: [cities]}]"
  b: "components: [{id: x, className: Other}, {id: y, className: Table, constructorArgs: [cities]}]"
  parse_a: "constructorArgs: [{ref: x}]"
  parse_b: "constructorArgs: [{ref: y}]"
  prints: [Operators 6->4]
  writes: ['ref: "a.x"']
  never: [b.y]
- name: equal ids can build different things
  a: "components: [{id: x, className: Table, constructorArgs: [cities]}]"
  b: "components: [{id: x, className: Table, constructorArgs: [towns]}]"
  parse_a: "constructorArgs: [{ref: x}]"
  parse_b: "constructorArgs: [{ref: x}]"
  prints: [Operators 6->5]
  writes: ['ref: "a.x"', 'ref: "b.x"']
- name: a shared bolt gets the most that any job gave it
  parse_a: "parallelism: 2, onHeapMemoryLoad: 512"
  parse_b: "parallelism: 5"
  writes: ["parallelism: 5", "onHeapMemoryLoad: 512"]
- name: spouts of different sizes emit different tuples
  read_b: "parallelism: 2"
  prints: [Operators 6->6, they differ in their tasks]
- name: a bolt that names its sender keeps that name
  parse_a: "constructorArgs: [read]"
  parse_b: "constructorArgs: [read]"
  writes: ['id: "read"']

- name: one consumer group splits its feed, whatever is vouched
  read_a: "constructorArgs: [{group.id: both}]"
  read_b: "constructorArgs: [{group.id: both}]"
  prints: [Operators 6->6, splits_feed]
- name: of two consumer groups, the user chooses one
  vouch: "classes: {Read: grouped, Parse: pure}"
  read_a: "configMethods: [{name: setProp, args: [group.id, first]}]"
  read_b: "configMethods: [{name: setProp, args: [group.id, second]}]"
  refuses: ["`a.read: keep` under offsets"]
- name: the other group's offsets are orphaned
  vouch: "{classes: {Read: grouped, Parse: pure}, offsets: {b.read: keep}}"
  read_a: "configMethods: [{name: setProp, args: [group.id, first]}]"
  read_b: "configMethods: [{name: setProp, args: [group.id, second]}]"
  prints: ["the offsets of a.read: it goes on from those of b.read"]
  writes: [second]
  never: [first]

- name: settings that differ are refused by name, and not by value
  a: "config: {db.password: hunter2, only.here: 1}"
  b: "config: {db.password: hunter3}"
  refuses: [the setting db.password differs between a and b, the setting only.here is set in a and not in b]
  never: [hunter]
- name: the vouch file can settle a setting
  vouch: "settings: {topology.max.spout.pending: b}"
  a: "config: {topology.max.spout.pending: 10}"
  b: "config: {topology.max.spout.pending: 20}"
  writes: ["topology.max.spout.pending: 20"]
- name: acked and unacked jobs do not mix
  a: "config: {topology.acker.executors: 0}"
  refuses: [topology.acker.executors is 0 in a and not in b]
- name: registered classes are joined
  a: "config: {topology.kryo.register: [Click, User]}"
  b: "config: {topology.kryo.register: [User, Order]}"
  writes: ["- Click\n    - Order\n    - User\n"]
- name: checkpointed state is said to be orphaned
  a: "config: {topology.state.provider: Redis}"
  b: "config: {topology.state.provider: Redis}"
  prints: ["the checkpointed state of any stateful bolt of a, b"]

- name: a placeholder is compared by its value, and written as it was
  files: {secrets.properties: "password = hunter2"}
  args: [--filter, secrets.properties]
  parse_a: "constructorArgs: [hunter2]"
  parse_b: "constructorArgs: [\"${password}\"\n]"
  prints: [Operators 6->4]
  writes: ['"${password}"']
  never: [hunter2]
- name: so is a variable
  args: [--env-filter]
  parse_a: "constructorArgs: [${ENV-SECRET}\n]"
  parse_b: "constructorArgs: [${ENV-SECRET}\n]"
  writes: ["[${ENV-SECRET}]"]
  never: [hunter2]
- name: a placeholder needs a filter
  a: "config:\n  topic: ${topic}"
  refuses: ["a.yaml: line 2: ${topic} needs --filter"]
- name: a placeholder cannot have two values
  files: {a.properties: topic=clicks, b.properties: topic=orders}
  args: [--filter, a.yaml=a.properties, --filter, b.yaml=b.properties]
  read_a: "constructorArgs: [${topic}\n]"
  read_b: "constructorArgs: [${topic}\n]"
  refuses: ["${topic} differs between a.yaml and b.yaml"]
- name: two placeholders on a line are a mistake in Flux
  files: {p.properties: "host=db\nport=1"}
  args: [--filter, p.properties]
  a: "config:\n  url: \"${host}:${port}\""
  refuses: ["a.yaml: line 2: Flux fills only a line's last placeholder"]

- name: a missing include
  a: "includes:\n- file: gone.yaml"
  refuses: ["a.yaml: line 2: cannot include gone.yaml"]
- name: an include loop
  files: {inner.yaml: "\nincludes: [{file: a.yaml}]"}
  a: "includes: [{file: inner.yaml}]"
  refuses: ["inner.yaml: line 2: the includes make a loop"]
- name: an include's includes are ignored
  files: {inner.yaml: "includes: [{file: deep.yaml}]", deep.yaml: "config: {deep: 1}"}
  a: "includes: [{file: inner.yaml}]"
  prints: [its own includes and workerHooks are ignored]
  never: ["deep:"]
- name: an unknown reference
  a: "components:\n- {id: x, className: X, constructorArgs: [{ref: nothing}]}"
  refuses: ['a.yaml: line 2: no component has the id "nothing"']
- name: a reference to a later component
  a: "components:\n- {id: x, className: X, constructorArgs: [{ref: y}]}\n- {id: y, className: Y}"
  refuses: ["a.yaml: line 2: the component y comes later"]
- name: a duplicate id
  b: "components:\n- {id: x, className: X}\n- {id: x, className: Y}"
  refuses: ["b.yaml: line 3: the id x is on line 2 too"]
- name: a misspelt key
  parse_a: "paralelism: 2"
  refuses: ['Flux has no key "paralelism" here']
- name: a topologySource goes the Java way
  a: "topologySource: {className: Build}"
  refuses: ["a.yaml: line 1: a topologySource builds its graph in Java"]
- name: aliases cannot blow a file up
  a: "config: {a: &a [1,1,1,1,1,1,1,1,1,1], b: &b [*a,*a,*a,*a,*a,*a,*a,*a,*a,*a], c: &c [*b,*b,*b,*b,*b,*b,*b,*b,*b,*b], d: &d [*c,*c,*c,*c,*c,*c,*c,*c,*c,*c], e: &e [*d,*d,*d,*d,*d,*d,*d,*d,*d,*d], f: &f [*e,*e,*e,*e,*e,*e,*e,*e,*e,*e], g: [*f,*f,*f,*f,*f,*f,*f,*f,*f,*f]}"
  refuses: [past the limit]
- name: two jobs of one name
  b: "name: a"
  refuses: [two jobs are named a]
- name: a job is never overwritten
  args: [-o, ./b.yaml]
  refuses: [would overwrite b.yaml]
- name: nor is an include
  files: {common.yaml: "config: {}"}
  a: "includes: [{file: common.yaml}]"
  args: [--draw, common.yaml]
  refuses: [would overwrite common.yaml]
- name: a name stays text in the drawing
  a: "name: <b>"
  args: [--draw, merged.html]
  leaves: {merged.html: "<h3>&lt;b&gt;</h3>"}
