# Vouches for Storm's own components. A user's file overrides them.
classes:
  # Each topology has one, and the merged one can have no more.
  org.apache.storm.spout.CheckpointSpout: broadcast

  org.apache.storm.bolt.JoinBolt: pure
  org.apache.storm.testing.IdentityBolt: pure
  org.apache.storm.testing.TestWordCounter: pure
  org.apache.storm.testing.TestGlobalCount: pure
  org.apache.storm.starter.bolt.WordCountBolt: pure
  org.apache.storm.starter.bolt.SlidingWindowSumBolt: pure

  # These only read, though what they read may change meanwhile.
  org.apache.storm.jdbc.bolt.JdbcLookupBolt: pure
  org.apache.storm.redis.bolt.RedisLookupBolt: pure
  org.apache.storm.redis.bolt.RedisFilterBolt: pure

  # Two of these take turns at one feed, or each has a place of its own in it.
  org.apache.storm.kafka.spout.KafkaSpout: apart
  org.apache.storm.hdfs.spout.HdfsSpout: apart
  org.apache.storm.jms.spout.JmsSpout: apart
  org.apache.storm.drpc.DRPCSpout: apart

  # Two of these draw different random tuples.
  org.apache.storm.testing.TestWordSpout: apart
  org.apache.storm.starter.spout.RandomSentenceSpout: apart
  org.apache.storm.starter.spout.RandomIntegerSpout: apart

  # These write.
  org.apache.storm.hdfs.bolt.HdfsBolt: apart
  org.apache.storm.hdfs.bolt.SequenceFileBolt: apart
  org.apache.storm.hdfs.bolt.AvroGenericRecordBolt: apart
  org.apache.storm.jdbc.bolt.JdbcInsertBolt: apart
  org.apache.storm.redis.bolt.RedisStoreBolt: apart
  org.apache.storm.drpc.ReturnResults: apart
  org.apache.storm.flux.wrappers.bolts.LogInfoBolt: apart
  org.apache.storm.starter.bolt.PrinterBolt: apart
  # KafkaBolt and JmsBolt write too. They are left unknown, since the user's code in them can read a sender's id.
