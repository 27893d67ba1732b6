classes:
  org.apache.storm.kafka.spout.KafkaSpout: grouped
  com.example.Parse: pure
  com.example.Locate: pure
offsets:
  clicks.read: keep
