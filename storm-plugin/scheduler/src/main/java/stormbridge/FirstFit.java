package stormbridge;

import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.Config;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;
import org.apache.storm.scheduler.resource.RasNode;
import org.apache.storm.scheduler.resource.RasNodes;
import org.apache.storm.scheduler.resource.strategies.scheduling.ConstraintSolverConfig;

/**
 * The fallback under ras rules: new workers, within constraints and all that RAS's own accounting
 * asks. It tries them out on a copy of the cluster.
 */
final class FirstFit {
  private final TopologyDetails topology;
  private final FreeSlots slots;
  private final Fences fences;
  private final RasNodes nodes;
  private final Map<String, Set<String>> incompatible = new HashMap<>();
  private final Map<String, Integer> mostOnSupervisor = new HashMap<>();

  /** Counts executors by supervisor, then component. */
  private final Map<String, Map<String, Integer>> counts = new HashMap<>();

  private final Map<WorkerSlot, Set<ExecutorDetails>> workers = new LinkedHashMap<>();

  FirstFit(Cluster cluster, TopologyDetails topology, FreeSlots slots, Fences fences) {
    this.topology = topology;
    this.slots = slots;
    this.fences = fences;
    nodes = new RasNodes(new Cluster(cluster));
    if (topology.getConf().get(Config.TOPOLOGY_RAS_CONSTRAINTS) != null
        || topology.getConf().get("topology.spread.components") != null) {
      ConstraintSolverConfig constraints = new ConstraintSolverConfig(topology);
      incompatible.putAll(constraints.getIncompatibleComponentSets());
      mostOnSupervisor.putAll(constraints.getMaxNodeCoLocationCnts());
    }
    if (cluster.getAssignmentById(topology.getId()) != null) {
      cluster.getAssignmentById(topology.getId()).getExecutorToSlot().forEach(this::count);
    }
  }

  /** Places all of the executors, or none. */
  Map<WorkerSlot, Set<ExecutorDetails>> place(List<ExecutorDetails> executors) {
    executors.sort(
        Comparator.comparing(
                (ExecutorDetails e) ->
                    mostOnSupervisor.containsKey(topology.getComponentFromExecutor(e)))
            .thenComparing(topology::getTotalCpuReqTask)
            .thenComparing(topology::getTotalMemReqTask)
            .reversed());
    // A worker that has refused one executor of a component would refuse the next.
    Set<WorkerSlot> full = new HashSet<>();
    String lastComponent = null;
    for (ExecutorDetails executor : executors) {
      if (!topology.getComponentFromExecutor(executor).equals(lastComponent)) {
        lastComponent = topology.getComponentFromExecutor(executor);
        full.clear();
      }
      WorkerSlot slot = null;
      for (WorkerSlot open : workers.keySet()) {
        if (!full.contains(open) && admits(open, executor)) {
          slot = open;
          break;
        }
        full.add(open);
      }
      if (slot == null) {
        slot = slots.take(free -> fences.mayOpen(free.getNodeId()) && admits(free, executor));
        if (slot == null) {
          return Collections.emptyMap();
        }
        fences.opened(slot);
      }
      nodes.getNodeById(slot.getNodeId()).assignSingleExecutor(slot, executor, topology);
      workers.computeIfAbsent(slot, s -> new HashSet<>()).add(executor);
      count(executor, slot);
    }
    return workers;
  }

  private Map<String, Integer> countsOn(WorkerSlot slot) {
    return counts.computeIfAbsent(slot.getNodeId(), id -> new HashMap<>());
  }

  private void count(ExecutorDetails executor, WorkerSlot slot) {
    countsOn(slot).merge(topology.getComponentFromExecutor(executor), 1, Integer::sum);
  }

  private boolean admits(WorkerSlot slot, ExecutorDetails executor) {
    String component = topology.getComponentFromExecutor(executor);
    Set<String> shunned = incompatible.getOrDefault(component, Collections.emptySet());
    RasNode node = nodes.getNodeById(slot.getNodeId());
    return fences.suits(slot.getNodeId(), executor)
        && countsOn(slot).getOrDefault(component, 0)
            < mostOnSupervisor.getOrDefault(component, Integer.MAX_VALUE)
        && workers.getOrDefault(slot, Collections.emptySet()).stream()
            .noneMatch(other -> shunned.contains(topology.getComponentFromExecutor(other)))
        && node.wouldFit(slot, executor, topology);
  }
}
