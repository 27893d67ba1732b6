package stormbridge;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.storm.daemon.nimbus.Nimbus;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.SchedulerAssignment;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.resource.normalization.ResourceMetrics;
import org.apache.storm.testing.TestWordCounter;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.utils.Utils;

/** Drives the shim as Nimbus does, with Storm's own Cluster, built anew for each round. */
final class TestCluster implements AutoCloseable {
  static final int BOLT_TASKS = 12;

  final Map<String, Object> conf = Utils.readDefaultConfig();
  final Map<String, SupervisorDetails> supervisors = new HashMap<>();
  final Set<String> blacklist = new HashSet<>();
  final StormMetricsRegistry metrics = new StormMetricsRegistry();
  Cluster cluster;

  private final Map<String, TopologyDetails> topologies = new HashMap<>();
  private final ResourceMetrics resourceMetrics = new ResourceMetrics(metrics);
  private final BridgeScheduler shim = new BridgeScheduler();
  private Map<String, SchedulerAssignment> assignments = new HashMap<>();

  /** Has supervisors a, b and c, with ports 1 to 4. */
  TestCluster(Map<String, Object> settings) {
    conf.put("storm.zookeeper.servers", List.of()); // The live tests have one, for the leases.
    conf.putAll(settings);
    shim.prepare(conf, metrics);
    for (String id : List.of("a", "b", "c")) {
      supervisors.put(
          id,
          new SupervisorDetails(
              id,
              "host-" + id,
              Map.of("price", "0.5"),
              List.of(1, 2, 3, 4),
              Map.of("cpu.pcore.percent", 400.0, "memory.mb", 4096.0)));
    }
  }

  /** Submits a spout with 2 executors and a bolt, or rebalances them if the id is known. */
  void submit(String id, int workers, int boltExecutors, Map<String, Object> settings) {
    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("spout", new TestWordSpout(), 2);
    builder
        .setBolt("bolt", new TestWordCounter(), boltExecutors)
        .globalGrouping("spout")
        .addConfigurations(settings);
    Map<ExecutorDetails, String> executors = new HashMap<>();
    int size = BOLT_TASKS / boltExecutors;
    for (int task = 1; task <= BOLT_TASKS; task += size) {
      executors.put(new ExecutorDetails(task, task + size - 1), "bolt");
    }
    for (int task = BOLT_TASKS + 1; task <= BOLT_TASKS + 2; task++) {
      executors.put(new ExecutorDetails(task, task), "spout");
    }
    Map<String, Object> topologyConf = new HashMap<>(conf);
    topologyConf.putAll(settings);
    topologyConf.put("topology.name", id);
    topologies.put(
        id,
        new TopologyDetails(
            id, topologyConf, builder.createTopology(), workers, executors, "owner"));
    assignments.remove(id);
  }

  void loseHost(String supervisorId) {
    supervisors.remove(supervisorId);
    cluster.freeSlots(
        cluster.getUsedSlots().stream()
            .filter(slot -> slot.getNodeId().equals(supervisorId))
            .toList());
    assignments = cluster.getAssignments();
  }

  void round() {
    Cluster next =
        new Cluster(
            new Nimbus.StandaloneINimbus(),
            resourceMetrics,
            supervisors,
            assignments,
            new Topologies(topologies),
            conf);
    next.setBlacklistedHosts(blacklist);
    cluster = next;
    shim.schedule(cluster.getTopologies(), cluster);
    assignments = cluster.getAssignments();
  }

  /** Maps each slot to the first tasks of its executors. */
  Map<String, Set<Integer>> workers(String id) {
    Map<String, Set<Integer>> workers = new TreeMap<>();
    if (assignments.containsKey(id)) {
      assignments
          .get(id)
          .getExecutorToSlot()
          .forEach(
              (executor, slot) ->
                  workers
                      .computeIfAbsent(slot.getId(), s -> new TreeSet<>())
                      .add(executor.getStartTask()));
    }
    return workers;
  }

  List<Integer> sizes(String id) {
    return workers(id).values().stream().map(Set::size).sorted().toList();
  }

  int unplaced(String id) {
    return cluster.getUnassignedExecutors(topologies.get(id)).size();
  }

  long fallbackRounds() {
    return metrics.getMeter("stormbridge:fallback-rounds").getCount();
  }

  @Override
  public void close() {
    shim.cleanup();
  }
}
