package stormbridge.apps;

import java.util.List;
import java.util.Map;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** A synthetic chain. The scenario gives each stage its grouping, work and copies of a tuple. */
final class Chain {
  private Chain() {}

  static StormTopology build(Sizes sizes) {
    String previous = null;
    for (Object entry : sizes.components) {
      Map<?, ?> stage = (Map<?, ?>) entry;
      String id = (String) stage.get("id");
      if (previous == null) {
        String payload = "x".repeat(Sizes.number(stage, "payload_bytes"));
        sizes.spout(id, random -> List.of(random.nextLong(), payload), "key", "payload");
      } else {
        boolean isLast = entry == sizes.components.get(sizes.components.size() - 1);
        int copies = isLast ? 0 : Math.max(1, Sizes.number(stage, "copies"));
        BoltDeclarer bolt = sizes.bolt(id, new Stage(Sizes.number(stage, "work"), copies));
        if ("fields".equals(stage.get("grouping"))) {
          bolt.fieldsGrouping(previous, new Fields("key"));
        } else {
          bolt.shuffleGrouping(previous);
        }
      }
      previous = id;
    }
    return sizes.builder.createTopology();
  }

  /** Work is rounds of a hash, so it takes CPU and not time. */
  static long work(long seed, int rounds) {
    long hash = seed;
    for (int i = 0; i <= rounds; i++) {
      hash = (hash ^ hash >>> 29) * 0x9E3779B97F4A7C15L;
    }
    return hash;
  }

  private static final class Stage extends Step {
    private static final long serialVersionUID = 1;

    private final int rounds;
    private final int copies;
    private long digest;

    Stage(int rounds, int copies) {
      super("key", "payload");
      this.rounds = rounds;
      this.copies = copies;
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      digest = work(digest + input.getLong(0), rounds);
      for (int i = 0; i < copies; i++) {
        collector.emit(new Values(digest + i, input.getString(1)));
      }
    }
  }
}
