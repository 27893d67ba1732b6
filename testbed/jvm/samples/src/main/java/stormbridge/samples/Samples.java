package stormbridge.samples;

import org.apache.storm.generated.StormTopology;
import org.apache.storm.topology.SharedOffHeapWithinNode;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;

/** The sample topologies, by name. */
final class Samples {
  private Samples() {}

  static StormTopology named(String sample) {
    return switch (sample) {
      case "orders" -> orders(3, 3, 3).createTopology();
      case "tiny" -> orders(1, 1, 1).createTopology();
      case "hundred" -> hundred();
      case "groupings" -> groupings();
      default ->
          throw new IllegalArgumentException(
              "the samples are orders, tiny, hundred and groupings, not " + sample);
    };
  }

  /** The parser has tasks to spare, so that a rebalance can give it more executors. */
  private static TopologyBuilder orders(int readers, int parsers, int totals) {
    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("read", new OrderSpout(), readers);
    builder
        .setBolt("parse", new ParseBolt(), parsers)
        .setNumTasks(4 * parsers)
        .shuffleGrouping("read");
    builder
        .setBolt("total", new TotalBolt(), totals)
        .fieldsGrouping("parse", new Fields("customer"));
    return builder;
  }

  /** With 8 ackers, this has 100 executors. */
  private static StormTopology hundred() {
    TopologyBuilder builder = orders(10, 32, 24);
    builder.setBolt("audit", new TotalBolt(), 20).localOrShuffleGrouping("parse");
    builder.setBolt("report", new TotalBolt(), 6).fieldsGrouping("parse", new Fields("cents"));
    return builder.createTopology();
  }

  /** Has every grouping and every way to ask for resources, to test what reads a graph. */
  private static StormTopology groupings() {
    TopologyBuilder builder = orders(1, 1, 1);
    builder
        .setBolt("All", new TotalBolt())
        .allGrouping("parse")
        .setCPULoad(15)
        .setMemoryLoad(96, 16);
    builder
        .setBolt("global", new TotalBolt(), 2)
        .setNumTasks(3)
        .globalGrouping("parse")
        .addResource("licences", 1);
    builder
        .setBolt("none", new TotalBolt())
        .noneGrouping("parse")
        .addConfiguration("db.password", "component-secret");
    builder
        .setBolt("direct", new TotalBolt())
        .directGrouping("parse", "routed")
        .addSharedMemory(new SharedOffHeapWithinNode(8, "cache"));
    builder
        .setBolt("local", new TotalBolt())
        .localOrShuffleGrouping("parse")
        .addConfiguration("topology.stormbridge.tags", "ssd");
    builder.setBolt("custom", new TotalBolt()).partialKeyGrouping("parse", new Fields("customer"));
    return builder.createTopology();
  }
}
