package stormbridge;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;
import org.apache.storm.DaemonConfig;
import org.apache.storm.generated.Assignment;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.WorkerSlot;
import org.apache.storm.utils.ObjectReader;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A Nimbus that has stood still, or leads for a second time, has old heartbeats, and finds every
 * worker dead. So after a gap between rounds, workers get one timeout in which to be heard again.
 */
final class Stalls {
  private static final Logger LOG = LoggerFactory.getLogger(Stalls.class);

  /** So that a Nimbus that is always late still repairs. */
  private static final int MOST_GRACES_IN_A_ROW = 3;

  /** Reads ZooKeeper, and gives null if that has none. */
  interface Stored {
    Assignment assignmentOf(String topologyId) throws Exception;
  }

  private final Stored stored;
  private final LongSupplier clockNanos;
  private final long timeoutNanos;
  private final long longestGapNanos;
  private long lastRoundNanos;
  private long graceBeganNanos;
  private int gracesInARow;

  Stalls(Map<String, Object> conf, Stored stored, LongSupplier clockNanos) {
    this.stored = stored;
    this.clockNanos = clockNanos;
    timeoutNanos = nanos(conf.get(DaemonConfig.NIMBUS_TASK_TIMEOUT_SECS), 30);
    // Half allows for the age that heartbeats had when the gap began.
    longestGapNanos = nanos(conf.get(DaemonConfig.NIMBUS_MONITOR_FREQ_SECS), 10) + timeoutNanos / 2;
  }

  private static long nanos(Object secs, int fallback) {
    return TimeUnit.SECONDS.toNanos(ObjectReader.getInt(secs, fallback));
  }

  /** Gives such workers their slots back, and reports whether there were any. */
  boolean hold(RoundView round) {
    long gapNanos = clockNanos.getAsLong() - lastRoundNanos;
    lastRoundNanos += gapNanos;
    // A leader's first round waits for heartbeats by itself.
    if (round.last != null && gapNanos > longestGapNanos && gracesInARow < MOST_GRACES_IN_A_ROW) {
      gracesInARow++;
      graceBeganNanos = lastRoundNanos;
    } else if (lastRoundNanos - graceBeganNanos >= timeoutNanos) {
      gracesInARow = 0;
    }
    Changes changes = new Changes();
    Set<WorkerSlot> given = new HashSet<>();
    try {
      for (TopologyView topology : round.topologies.values()) {
        if (gracesInARow > 0 && !topology.unplaced.isEmpty()) {
          giveBack(round, topology, changes, given);
        }
      }
      changes.apply(round.cluster);
    } catch (Exception e) {
      LOG.warn("stormbridge cannot read the assignments, so it takes Nimbus's word", e);
      return false;
    }
    if (!changes.isEmpty()) {
      LOG.warn(
          "Nimbus has been away, so workers that it finds dead keep their slots for now: {}",
          changes);
    }
    return !changes.isEmpty();
  }

  /**
   * Nimbus hides the ports of the assignment that it holds. That is ZooKeeper's if it leads again,
   * and the shim's last if it has lost the lead unawares. A port on offer is that of a rebalance.
   */
  private void giveBack(
      RoundView round, TopologyView topology, Changes changes, Set<WorkerSlot> given)
      throws Exception {
    Set<ExecutorDetails> unplaced = new HashSet<>(topology.unplaced);
    BiConsumer<WorkerSlot, Set<ExecutorDetails>> giveBack =
        (slot, executors) -> {
          if (!round.isOffered(slot)
              && !round.cluster.isSlotOccupied(slot)
              && unplaced.containsAll(executors)
              && given.add(slot)) {
            unplaced.removeAll(executors);
            changes.assign(topology, slot, executors);
          }
        };
    workersOf(stored.assignmentOf(topology.id)).forEach(giveBack);
    topology.former.forEach(giveBack);
  }

  private static Map<WorkerSlot, Set<ExecutorDetails>> workersOf(Assignment assignment) {
    Map<WorkerSlot, Set<ExecutorDetails>> workers = new HashMap<>();
    if (assignment != null && assignment.is_set_executor_node_port()) {
      assignment
          .get_executor_node_port()
          .forEach(
              (tasks, slot) ->
                  workers
                      .computeIfAbsent(
                          new WorkerSlot(slot.get_node(), slot.get_port_iterator().next()),
                          s -> new HashSet<>())
                      .add(new ExecutorDetails(tasks.get(0).intValue(), tasks.get(1).intValue())));
    }
    return workers;
  }
}
