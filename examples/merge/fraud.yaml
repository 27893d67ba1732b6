# A made-up job. clicks.yaml starts with the same three steps.
name: fraud
config:
  topology.workers: 2

components:
  - id: builder
    className: org.apache.storm.kafka.spout.KafkaSpoutConfig$Builder
    constructorArgs: ["kafka:9092", [events]]
    configMethods:
      - {name: setProp, args: [group.id, fraud]}
  - id: feed
    className: org.apache.storm.kafka.spout.KafkaSpoutConfig
    constructorArgs: [{ref: builder}]

spouts:
  - {id: read, className: org.apache.storm.kafka.spout.KafkaSpout, constructorArgs: [{ref: feed}], parallelism: 2}

bolts:
  - {id: parse, className: com.example.Parse, parallelism: 4}
  - {id: locate, className: com.example.Locate, constructorArgs: [cities.db], parallelism: 4}
  - {id: score, className: com.example.Score, parallelism: 2}
  - {id: store, className: com.example.Store, constructorArgs: [fraud]}

streams:
  - {from: read, to: parse, grouping: {type: SHUFFLE}}
  - {from: parse, to: locate, grouping: {type: SHUFFLE}}
  - {from: locate, to: score, grouping: {type: FIELDS, args: [user]}}
  - {from: score, to: store, grouping: {type: SHUFFLE}}
