package stormbridge;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.WorkerSlot;

/** Slots to free and to fill. */
final class Changes {
  /** A topology's executors in one slot. */
  static final class Worker {
    final TopologyView topology;
    final WorkerSlot slot;
    final Set<ExecutorDetails> executors;

    private Worker(TopologyView topology, WorkerSlot slot, Set<ExecutorDetails> executors) {
      this.topology = topology;
      this.slot = slot;
      this.executors = executors;
    }

    private void assignIn(Cluster cluster) {
      cluster.assign(slot, topology.id, executors);
    }
  }

  final List<Worker> assigned = new ArrayList<>();
  private final List<Worker> freed = new ArrayList<>();
  private final Map<String, Integer> assignedByTopology = new TreeMap<>();

  void free(TopologyView topology, WorkerSlot slot) {
    topology.isTouched = true;
    freed.add(new Worker(topology, slot, topology.running.get(slot)));
  }

  void assign(TopologyView topology, WorkerSlot slot, Set<ExecutorDetails> executors) {
    topology.isTouched = true;
    assigned.add(new Worker(topology, slot, executors));
    assignedByTopology.merge(topology.id, 1, Integer::sum);
  }

  void addAll(Changes other) {
    other.assigned.forEach(worker -> assign(worker.topology, worker.slot, worker.executors));
  }

  boolean isEmpty() {
    return assigned.isEmpty() && freed.isEmpty();
  }

  boolean touches(TopologyView topology) {
    return assignedByTopology.containsKey(topology.id)
        || freed.stream().anyMatch(worker -> worker.topology == topology);
  }

  /**
   * Applies all of them, or undoes what it did and throws. Storm has no rollback, and copying a
   * large Cluster to try on would take longer than the rest of the round.
   */
  void apply(Cluster cluster) {
    List<WorkerSlot> filled = new ArrayList<>();
    try {
      freed.forEach(worker -> cluster.freeSlot(worker.slot));
      for (Worker worker : assigned) {
        if (!cluster.isSlotOccupied(worker.slot)) {
          filled.add(worker.slot); // First, since assign can fail halfway.
        }
        worker.assignIn(cluster);
      }
    } catch (RuntimeException | Error e) {
      cluster.freeSlots(filled);
      for (Worker worker : freed) {
        if (!cluster.isSlotOccupied(worker.slot)) {
          worker.assignIn(cluster);
        }
      }
      throw e;
    }
  }

  @Override
  public String toString() {
    return "workers assigned " + Text.oneLine(assignedByTopology.toString());
  }
}
