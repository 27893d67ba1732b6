package stormbridge.apps;

import java.util.Map;
import org.apache.storm.StormSubmitter;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.utils.Utils;

/** Submits one of the benchmark's applications. All of its settings come from the command line. */
public final class Submit {
  private Submit() {}

  /** Takes the application and the topology's name. */
  public static void main(String[] args) throws Exception {
    Sizes sizes = new Sizes(Utils.readCommandLineOpts());
    StormTopology topology =
        switch (args[0]) {
          case "chain" -> Chain.build(sizes);
          case "audit" -> Audit.build(sizes);
          case "word-count" -> WordCount.build(sizes);
          case "ad-analytics" -> AdAnalytics.build(sizes);
          case "sensor-etl" -> SensorEtl.build(sizes);
          case "fraud-scoring" -> FraudScoring.build(sizes);
          case "page-views" -> PageViews.build(sizes);
          default -> throw new IllegalArgumentException("no application is named " + args[0]);
        };
    // Advice names Storm's components, which under Trident are not the scenario's.
    if (Utils.readCommandLineOpts().get("testbed.executors") instanceof Map<?, ?> counts) {
      counts.forEach(
          (id, count) ->
              topology
                  .get_bolts()
                  .get(id)
                  .get_common()
                  .set_parallelism_hint(((Number) count).intValue()));
    }
    boolean isWrapped = Boolean.TRUE.equals(Utils.readCommandLineOpts().get("testbed.wrapped"));
    StormSubmitter.submitTopology(args[1], Map.of(), isWrapped ? wrap(topology) : topology);
  }

  /** By reflection, since the samples are built without the worker jar. */
  private static StormTopology wrap(StormTopology topology) throws ReflectiveOperationException {
    return (StormTopology)
        Class.forName("stormbridge.output.OutputBackup")
            .getMethod("wrap", StormTopology.class)
            .invoke(null, topology);
  }
}
