package stormbridge.harness;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.IScheduler;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.utils.ReflectionUtils;

/**
 * Gives a topology the workers listed in its testbed.workers, each a host and its executors. The
 * shim then has its round, with nothing left to place, so that the daemon measures them.
 */
public final class PinnedScheduler implements IScheduler {
  private final IScheduler shim = ReflectionUtils.newInstance("stormbridge.BridgeScheduler");

  /** Nimbus calls this by reflection. */
  public PinnedScheduler() {}

  @Override
  public void prepare(Map<String, Object> conf, StormMetricsRegistry metrics) {
    shim.prepare(conf, metrics);
  }

  @Override
  public void schedule(Topologies topologies, Cluster cluster) {
    for (TopologyDetails topology : topologies) {
      if (cluster.getUsedSlotsByTopologyId(topology.getId()).isEmpty()) {
        for (Object worker : (List<?>) topology.getConf().get("testbed.workers")) {
          assign(cluster, topology, (Map<?, ?>) worker);
        }
      }
    }
    shim.schedule(topologies, cluster);
  }

  private static void assign(Cluster cluster, TopologyDetails topology, Map<?, ?> worker) {
    List<ExecutorDetails> executors = new ArrayList<>();
    ((Map<?, ?>) worker.get("executors"))
        .forEach(
            (component, numbers) -> {
              List<ExecutorDetails> inTaskOrder =
                  topology.getExecutors().stream()
                      .filter(e -> topology.getComponentFromExecutor(e).equals(component))
                      .sorted(Comparator.comparingInt(ExecutorDetails::getStartTask))
                      .toList();
              for (Object number : (List<?>) numbers) {
                executors.add(inTaskOrder.get(((Number) number).intValue()));
              }
            });
    SupervisorDetails supervisor =
        cluster.getSupervisorsByHost((String) worker.get("supervisor")).get(0);
    cluster.assign(cluster.getAvailableSlots(supervisor).get(0), topology.getId(), executors);
  }

  @Override
  public Map<?, ?> config() {
    return Map.of();
  }
}
