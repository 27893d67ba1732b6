package stormbridge.harness;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.DaemonConfig;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.IScheduler;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.resource.RasNode;
import org.apache.storm.scheduler.resource.RasNodes;
import org.apache.storm.scheduler.resource.User;
import org.apache.storm.scheduler.resource.strategies.priority.ISchedulingPriorityStrategy;
import org.apache.storm.scheduler.resource.strategies.scheduling.ConstraintSolverStrategy;
import org.apache.storm.utils.ReflectionUtils;

/**
 * Runs Storm's own schedulers and checks on snapshot files, with no cluster. Each line of standard
 * input is a request in JSON, and gets a line in reply.
 */
public final class Offline {
  private IScheduler scheduler;

  private Offline() {}

  /** Ends when its input does. */
  public static void main(String[] args) throws IOException {
    Offline offline = new Offline();
    BufferedReader in =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      Object reply = offline.answer(SnapshotCluster.JSON.readTree(line));
      System.out.println(SnapshotCluster.JSON.writeValueAsString(reply));
    }
    System.exit(0); // RAS leaves threads behind.
  }

  private Object answer(JsonNode request) {
    if (request.has("plan")) {
      return Map.of("faults", faults(request));
    }
    return request.has("order")
        ? order(new SnapshotCluster(request.path("snapshot")))
        : schedule(request);
  }

  /** A request that names no scheduler is a further round of the last. */
  private Map<String, Object> schedule(JsonNode request) {
    SnapshotCluster storm = new SnapshotCluster(request.path("snapshot"));
    request.path("snapshot").path("topologies").forEach(storm::assign);
    if (request.has("scheduler")) {
      if (scheduler != null) {
        scheduler.cleanup();
      }
      storm.conf.putAll(SnapshotCluster.map(request.path("conf")));
      scheduler = ReflectionUtils.newInstance(request.path("scheduler").asText());
      storm.conf.put("storm.zookeeper.servers", List.of()); // There is none to watch.
      scheduler.prepare(storm.conf, new StormMetricsRegistry());
    }
    if (storm.cluster.getSupervisors().size() > 100) {
      System.gc(); // Reading the file is no part of a round.
    }
    long startNanos = System.nanoTime();
    scheduler.schedule(storm.cluster.getTopologies(), storm.cluster);
    double millis = (System.nanoTime() - startNanos) / 1e6;
    return Map.of("millis", millis, "plan", storm.plan());
  }

  private List<String> order(SnapshotCluster storm) {
    Map<String, User> users = new HashMap<>();
    Map<?, ?> pools = scheduler.config();
    for (TopologyDetails topology : storm.topologies.values()) {
      Map<String, Double> pool = new HashMap<>();
      if (pools.get(topology.getTopologySubmitter()) instanceof Map<?, ?> guarantees) {
        guarantees.forEach((name, amount) -> pool.put((String) name, (Double) amount));
      }
      users.put(topology.getTopologySubmitter(), new User(topology.getTopologySubmitter(), pool));
    }
    ISchedulingPriorityStrategy strategy =
        ReflectionUtils.newInstance(
            (String) storm.conf.get(DaemonConfig.RESOURCE_AWARE_SCHEDULER_PRIORITY_STRATEGY));
    return strategy.getOrderedTopologies(storm.cluster, users).stream()
        .map(TopologyDetails::getId)
        .toList();
  }

  /**
   * Offers RAS's accounting each executor of a plan in turn, and its constraint solver each
   * topology.
   */
  private static List<String> faults(JsonNode request) {
    List<String> faults = new ArrayList<>();
    SnapshotCluster storm = new SnapshotCluster(request.path("snapshot"));
    storm.cluster.setBlacklistedHosts(Set.of()); // Workers that ran there may stay.
    RasNodes nodes = new RasNodes(storm.cluster);
    for (JsonNode plan : request.path("plan").path("topologies")) {
      TopologyDetails topology = storm.topologies.get(plan.path("id").asText());
      storm
          .workers(plan)
          .forEach(
              (slot, executors) ->
                  executors.forEach(
                      executor -> {
                        RasNode node = nodes.getNodeById(slot.getNodeId());
                        if (!node.wouldFit(slot, executor, topology)) {
                          faults.add(
                              topology.getId() + ": " + executor + " does not fit in " + slot);
                        }
                        node.assignSingleExecutor(slot, executor, topology);
                      }));
      if (!plan.path("workers").isEmpty() && !keepsConstraints(request.path("snapshot"), plan)) {
        faults.add(topology.getId() + ": validateSolution refuses it");
      }
    }
    return faults;
  }

  /**
   * Storm's check takes a topology to be alone, with no shared memory and no floor on a worker's
   * CPU.
   */
  private static boolean keepsConstraints(JsonNode snapshot, JsonNode plan) {
    ObjectNode plain = snapshot.deepCopy();
    plain.withObject("/config").remove(DaemonConfig.STORM_WORKER_MIN_CPU_PCORE_PERCENT);
    plain
        .findParents("shared_memory")
        .forEach(component -> ((ObjectNode) component).remove("shared_memory"));
    SnapshotCluster alone = new SnapshotCluster(plain);
    alone.assign(plan);
    return ConstraintSolverStrategy.validateSolution(
        alone.cluster, alone.topologies.get(plan.path("id").asText()));
  }
}
