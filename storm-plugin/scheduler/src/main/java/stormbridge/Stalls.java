package stormbridge;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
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

  /** Gives null if there is none. The shim's memory would not do, since another may have led. */
  interface Stored {
    Assignment assignmentOf(String topologyId) throws Exception;
  }

  private final Stored stored;
  private final LongSupplier clockNanos;
  private final long timeoutNanos;
  private final long longestGapNanos;
  private long lastRoundNanos;
  private long graceBeganNanos;
  private boolean isInGrace;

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
    if (isInGrace) { // An ordinary round always follows, so a Nimbus that is always late still
      // repairs.
      isInGrace = lastRoundNanos - graceBeganNanos < timeoutNanos;
    } else {
      isInGrace = round.last != null && gapNanos > longestGapNanos; // The first waits by itself.
      graceBeganNanos = lastRoundNanos;
    }
    Changes changes = new Changes();
    try {
      for (TopologyView topology : round.topologies.values()) {
        if (isInGrace && !topology.unplaced.isEmpty()) {
          giveBack(round, topology, changes);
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

  /** Nimbus hides a dead worker's port. One that it offers is that of a rebalance. */
  private void giveBack(RoundView round, TopologyView topology, Changes changes) throws Exception {
    Assignment assignment = stored.assignmentOf(topology.id);
    if (assignment == null || !assignment.is_set_executor_node_port()) {
      return;
    }
    Map<WorkerSlot, Set<ExecutorDetails>> workers = new HashMap<>();
    assignment
        .get_executor_node_port()
        .forEach(
            (tasks, slot) ->
                workers
                    .computeIfAbsent(
                        new WorkerSlot(slot.get_node(), slot.get_port_iterator().next()),
                        s -> new HashSet<>())
                    .add(new ExecutorDetails(tasks.get(0).intValue(), tasks.get(1).intValue())));
    workers.forEach(
        (slot, executors) -> {
          if (!round.isOffered(slot)
              && !round.cluster.isSlotOccupied(slot)
              && topology.unplaced.containsAll(executors)) {
            changes.assign(topology, slot, executors);
          }
        });
  }
}
