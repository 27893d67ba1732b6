package stormbridge.samples;

import org.apache.storm.Config;
import org.apache.storm.StormSubmitter;
import org.apache.storm.generated.ClusterSummary;
import org.apache.storm.utils.NimbusClient;
import org.apache.storm.utils.Utils;

/** Submits a sample. Settings given with `storm jar -c` override those here. */
public final class Submit {
  private Submit() {}

  /** Takes the sample, the topology's name, and how many supervisors to wait for. */
  public static void main(String[] args) throws Exception {
    String name = args[1];
    try (NimbusClient nimbus = NimbusClient.Builder.withConf(Utils.readStormConfig()).build()) {
      ClusterSummary cluster = nimbus.getClient().getClusterInfo();
      while (cluster.get_supervisors_size() < Integer.parseInt(args[2])) {
        Thread.sleep(500);
        cluster = nimbus.getClient().getClusterInfo();
      }
      if (cluster.get_topologies().stream()
          .anyMatch(topology -> topology.get_name().equals(name))) {
        System.out.println(name + " already runs");
        return;
      }
    }
    Config conf = new Config();
    conf.setNumWorkers(3);
    conf.setMaxSpoutPending(200);
    // Idle executors sleep instead of spinning, so that a small machine can run several workers.
    conf.put(Config.TOPOLOGY_BOLT_WAIT_PROGRESSIVE_LEVEL2_COUNT, 0);
    conf.put(Config.TOPOLOGY_BOLT_WAIT_PROGRESSIVE_LEVEL3_SLEEP_MILLIS, 5);
    conf.put(Config.TOPOLOGY_SPOUT_WAIT_PROGRESSIVE_LEVEL3_SLEEP_MILLIS, 5);
    StormSubmitter.submitTopology(name, conf, Samples.named(args[0]));
  }
}
