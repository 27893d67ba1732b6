package stormbridge;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.WorkerSlot;

/**
 * A round without the daemon. It moves nothing that runs and evicts nothing: it gives rebalanced
 * topologies their slots back, then places what has no slot. Storm's own schedulers cannot stand
 * in, since they would respread a packed topology or evict one.
 */
final class Fallback {
  private final RoundView round;
  private final Cluster cluster;
  private final Settings settings;
  private final Rules rules;
  private final Changes applied = new Changes();

  Fallback(RoundView round, Settings settings) {
    this.round = round;
    this.cluster = round.cluster;
    this.settings = settings;
    rules = settings.rules;
  }

  /** Applies its changes, each topology's whole or not at all, and returns them. */
  Changes run() {
    List<TopologyView> waiting = new ArrayList<>(round.topologies.values());
    waiting.removeIf(topology -> topology.unplaced.isEmpty());
    waiting.sort(
        Comparator.comparing((TopologyView topology) -> !topology.hasRun())
            .thenComparingInt(
                topology -> rules == Rules.RAS ? topology.details.getTopologyPriority() : 0)
            .thenComparingInt(topology -> topology.details.getLaunchTime()));
    // `rebalance -n` or `-e` asks for new even shares, which the old workers would stand in the way
    // of.
    List<TopologyView> resized = new ArrayList<>(waiting);
    resized.removeIf(
        topology -> rules == Rules.RAS || !topology.running.isEmpty() || !topology.isResized());
    for (TopologyView topology : waiting) {
      if (!resized.contains(topology)) {
        giveBack(topology);
      }
    }
    for (TopologyView topology : resized) {
      if (!place(topology, 0)) {
        giveBack(topology);
      }
    }
    waiting.removeIf(topology -> cluster.getUnassignedExecutors(topology.details).isEmpty());
    for (int i = 0; i < waiting.size(); i++) {
      place(waiting.get(i), waiting.size() - 1 - i);
    }
    return applied;
  }

  private void giveBack(TopologyView topology) {
    Changes changes = new Changes();
    topology
        .returnable(round)
        .forEach((slot, executors) -> changes.assign(topology, slot, executors));
    apply(changes);
  }

  private boolean place(TopologyView topology, int waitingBehind) {
    List<ExecutorDetails> executors =
        new ArrayList<>(cluster.getUnassignedExecutors(topology.details));
    executors.sort(TopologyView.TASK_ORDER);
    FreeSlots slots = new FreeSlots(cluster, topology.former.keySet());
    Fences fences = new Fences(round, topology, settings);
    Map<WorkerSlot, Set<ExecutorDetails>> workers =
        rules == Rules.RAS
            ? new FirstFit(cluster, topology.details, slots, fences).place(executors)
            : roundRobin(topology, executors, slots, fences, waitingBehind);
    Changes changes = new Changes();
    workers.forEach((slot, contents) -> changes.assign(topology, slot, contents));
    apply(changes);
    return !changes.isEmpty();
  }

  private Map<WorkerSlot, Set<ExecutorDetails>> roundRobin(
      TopologyView topology,
      List<ExecutorDetails> executors,
      FreeSlots slots,
      Fences fences,
      int waitingBehind) {
    int running = cluster.getUsedSlotsByTopologyId(topology.id).size();
    int wanted = topology.details.getNumWorkers() - running;
    if (running > 0) { // A repair replaces what was lost, however tightly the topology was packed.
      int placed = topology.details.getExecutors().size() - executors.size();
      wanted =
          Math.max(
              1, Math.min(wanted, (int) Math.ceil((double) executors.size() * running / placed)));
    }
    // Every topology that waits gets one slot before any gets its fill.
    int count =
        Math.min(
            Math.min(wanted, executors.size()),
            Math.min(slots.count(), Math.max(1, slots.count() - waitingBehind)));
    // Any executor may come to any worker, so each slot must suit them all.
    List<ExecutorDetails> kinds = new ArrayList<>(executors);
    Set<String> seen = new HashSet<>();
    kinds.removeIf(executor -> !seen.add(topology.details.getComponentFromExecutor(executor)));
    List<WorkerSlot> taken = new ArrayList<>();
    while (taken.size() < count) {
      WorkerSlot slot =
          slots.take(
              free ->
                  fences.mayOpen(free.getNodeId())
                      && kinds.stream().allMatch(kind -> fences.suits(free.getNodeId(), kind)));
      if (slot == null) {
        break;
      }
      fences.opened(slot);
      taken.add(slot);
    }
    Map<WorkerSlot, Set<ExecutorDetails>> workers = new HashMap<>();
    for (int i = 0; i < executors.size() && !taken.isEmpty(); i++) {
      workers
          .computeIfAbsent(taken.get(i % taken.size()), slot -> new HashSet<>())
          .add(executors.get(i));
    }
    return workers;
  }

  private void apply(Changes changes) {
    changes.apply(cluster);
    applied.addAll(changes);
  }
}
