package stormbridge.harness;

import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.storm.generated.KillOptions;
import org.apache.storm.generated.RebalanceOptions;
import org.apache.storm.generated.TopologySummary;
import org.apache.storm.utils.NimbusClient;
import org.apache.storm.utils.Utils;

/**
 * The calls behind `storm kill`, `storm rebalance` and the UI, whose own classes are not in
 * storm-server.
 */
public final class Admin {
  private Admin() {}

  /**
   * Takes `kill NAME`, `resources NAME FILE`, or `rebalance NAME [-w SECS] [-n WORKERS] [-e
   * COMPONENT=EXECUTORS]...`. A rebalance returns once Nimbus has run its round.
   */
  public static void main(String[] args) throws Exception {
    try (NimbusClient nimbus = NimbusClient.Builder.withConf(Utils.readStormConfig()).build()) {
      if (args[0].equals("kill")) {
        KillOptions options = new KillOptions();
        options.set_wait_secs(0);
        nimbus.getClient().killTopologyWithOpts(args[1], options);
        return;
      }
      if (args[0].equals("resources")) {
        TopologySummary shown = nimbus.getClient().getTopologySummaryByName(args[1]);
        Files.writeString(
            Path.of(args[2]),
            "requested %.0f CPU and %.0f MB, assigned %.0f CPU and %.0f MB"
                .formatted(
                    shown.get_requested_cpu(),
                    shown.get_requested_memonheap(),
                    shown.get_assigned_cpu(),
                    shown.get_assigned_memonheap()));
        return;
      }
      RebalanceOptions options = new RebalanceOptions();
      options.set_wait_secs(0);
      for (int i = 2; i < args.length; i += 2) {
        if (args[i].equals("-n")) {
          options.set_num_workers(Integer.parseInt(args[i + 1]));
        } else if (args[i].equals("-w")) {
          options.set_wait_secs(Integer.parseInt(args[i + 1]));
        } else {
          String[] count = args[i + 1].split("=");
          options.put_to_num_executors(count[0], Integer.parseInt(count[1]));
        }
      }
      nimbus.getClient().rebalance(args[1], options);
      while (nimbus
          .getClient()
          .getTopologySummaryByName(args[1])
          .get_status()
          .equals("REBALANCING")) {
        Thread.sleep(100);
      }
    }
  }
}
