package stormbridge;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.WorkerSlot;

/** The slots that the fallback may fill. Blacklisted hosts have none. */
final class FreeSlots {
  private final Cluster cluster;
  private final Map<String, List<WorkerSlot>> bySupervisor = new TreeMap<>();
  private int count;

  /** Slots that were just left come last: a tuple meant for the old worker would kill a new one. */
  FreeSlots(Cluster cluster, Set<WorkerSlot> justLeft) {
    this.cluster = cluster;
    List<WorkerSlot> slots = new ArrayList<>(cluster.getAvailableSlots());
    slots.sort(
        Comparator.<WorkerSlot, Boolean>comparing(justLeft::contains)
            .thenComparingInt(WorkerSlot::getPort));
    slots.forEach(
        slot -> bySupervisor.computeIfAbsent(slot.getNodeId(), id -> new ArrayList<>()).add(slot));
    count = slots.size();
  }

  int count() {
    return count;
  }

  /**
   * Takes a suitable slot of the supervisor with the greatest share of its slots free; null if
   * there is none.
   */
  WorkerSlot take(Predicate<WorkerSlot> suitable) {
    List<WorkerSlot> best = null;
    double bestShare = 0;
    for (Map.Entry<String, List<WorkerSlot>> supervisor : bySupervisor.entrySet()) {
      double share =
          (double) supervisor.getValue().size()
              / cluster.getSupervisorById(supervisor.getKey()).getAllPorts().size();
      if (share > bestShare && suitable.test(supervisor.getValue().get(0))) {
        best = supervisor.getValue();
        bestShare = share;
      }
    }
    if (best == null) {
      return null;
    }
    count--;
    return best.remove(0);
  }
}
