package stormbridge.apps;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/**
 * Scores payments against each merchant's history with a forest of decision trees. The trees are
 * random, and one merchant takes 40% of the payments.
 */
final class FraudScoring {
  private static final int MERCHANTS = 5000;
  private static final double LARGEST_MERCHANT_SHARE = 0.4;

  private FraudScoring() {}

  static StormTopology build(Sizes sizes) {
    sizes.spout("read", FraudScoring::payment, "csv");
    sizes.bolt("parse", new Parse()).shuffleGrouping("read");
    sizes.bolt("score", new Score()).fieldsGrouping("parse", new Fields("merchant"));
    sizes.bolt("alert", new Alert()).globalGrouping("score");
    return sizes.builder.createTopology();
  }

  private static List<Object> payment(SplittableRandom random) {
    int merchant = random.nextDouble() < LARGEST_MERCHANT_SHARE ? 0 : random.nextInt(MERCHANTS);
    return List.of(
        String.join(
            ",",
            "merchant-" + merchant,
            "card-" + random.nextInt(1_000_000),
            Integer.toString(100 + Feed.zipf(random, 500_000)),
            Integer.toString(random.nextInt(86_400)),
            Integer.toString(Feed.zipf(random, 200))));
  }

  private static final class Parse extends Step {
    private static final long serialVersionUID = 1;

    Parse() {
      super("merchant", "card", "cents", "second", "country");
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      String[] columns = input.getString(0).split(",");
      Values values = new Values(columns[0], columns[1]);
      for (int i = 2; i < columns.length; i++) {
        values.add(Integer.valueOf(columns[i]));
      }
      collector.emit(values);
    }
  }

  private static final class Score extends Step {
    private static final long serialVersionUID = 1;
    private static final int TREES = 200;
    private static final int DEPTH = 8;
    private static final int NODES = 2 << DEPTH;
    private static final int FEATURES = 5;
    private static final double ALERT_ABOVE = 0.53;

    private final HashMap<String, double[]> meanCentsByMerchant = new HashMap<>();
    private transient int[] featureOfNode;

    /** A branch's threshold, or a leaf's vote. */
    private transient double[] valueOfNode;

    Score() {
      super("merchant", "card", "score");
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context) {
      SplittableRandom random = new SplittableRandom(1);
      featureOfNode = random.ints(TREES * NODES, 0, FEATURES).toArray();
      valueOfNode = random.doubles(TREES * NODES).toArray();
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      int cents = input.getInteger(2);
      double[] mean = meanCentsByMerchant.computeIfAbsent(input.getString(0), m -> new double[1]);
      mean[0] += (cents - mean[0]) / 20;
      double[] features = {
        Math.log(cents) / 14,
        cents / (cents + mean[0]),
        input.getInteger(3) / 86_400.0,
        input.getInteger(4) / 200.0,
        (input.getString(1).hashCode() & 1023) / 1024.0
      };
      double score = 0;
      for (int root = 0; root < TREES * NODES; root += NODES) {
        int node = 1;
        for (int level = 0; level < DEPTH; level++) {
          boolean above = features[featureOfNode[root + node]] > valueOfNode[root + node];
          node = 2 * node + (above ? 1 : 0);
        }
        score += valueOfNode[root + node] / TREES;
      }
      if (score > ALERT_ABOVE) {
        collector.emit(new Values(input.getString(0), input.getString(1), score));
      }
    }
  }

  private static final class Alert extends Step {
    private static final long serialVersionUID = 1;

    private final HashMap<String, Double> worstByMerchant = new HashMap<>();

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      worstByMerchant.merge(input.getString(0), input.getDouble(2), Math::max);
    }
  }
}
