# A made-up job. fraud.yaml starts with the same three steps.
name: clicks
config:
  topology.workers: 2

components:
  - id: builder
    className: org.apache.storm.kafka.spout.KafkaSpoutConfig$Builder
    constructorArgs: ["kafka:9092", [events]]
    configMethods:
      - {name: setProp, args: [group.id, clicks]}
  - id: feed
    className: org.apache.storm.kafka.spout.KafkaSpoutConfig
    constructorArgs: [{ref: builder}]

spouts:
  - {id: read, className: org.apache.storm.kafka.spout.KafkaSpout, constructorArgs: [{ref: feed}], parallelism: 2}

bolts:
  - {id: parse, className: com.example.Parse, parallelism: 4}
  - {id: locate, className: com.example.Locate, constructorArgs: [cities.db], parallelism: 4}
  - {id: count, className: com.example.Count}
  - {id: store, className: com.example.Store, constructorArgs: [clicks]}

streams:
  - {from: read, to: parse, grouping: {type: SHUFFLE}}
  - {from: parse, to: locate, grouping: {type: SHUFFLE}}
  - {from: locate, to: count, grouping: {type: FIELDS, args: [user]}}
  - {from: count, to: store, grouping: {type: SHUFFLE}}
