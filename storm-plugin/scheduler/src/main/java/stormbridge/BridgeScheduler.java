package stormbridge;

import com.codahale.metrics.Meter;
import com.codahale.metrics.Timer;
import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.IScheduler;
import org.apache.storm.scheduler.Topologies;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The scheduler that Nimbus loads. It sends each round to the daemon, checks the reply, and applies
 * it whole or not at all. It has no policy beyond a fallback that moves nothing that runs.
 */
public final class BridgeScheduler implements IScheduler {
  private static final Logger LOG = LoggerFactory.getLogger(BridgeScheduler.class);

  private Settings settings;
  private DaemonClient daemon;
  private Reports reports;
  private Meter fallbackRounds;
  private Timer roundTime;

  /** What the last round left, by topology id; null before the first. */
  private Map<String, TopologyView.Memory> memory;

  /** Why the last round fell back, or null. */
  private String lastFailure;

  /** Nimbus calls this by reflection. */
  public BridgeScheduler() {}

  /** Throws, and so stops Nimbus, only if it cannot tell which rules the topologies expect. */
  @Override
  public void prepare(Map<String, Object> conf, StormMetricsRegistry metrics) {
    try {
      settings = new Settings(conf);
    } catch (IllegalArgumentException e) {
      LOG.error(e.getMessage()); // Nimbus's own report of a failed start may not reach its log.
      throw e;
    }
    daemon = new DaemonClient(settings);
    reports = new Reports(daemon);
    fallbackRounds = metrics.registerMeter("stormbridge:fallback-rounds");
    roundTime = metrics.registerTimer("stormbridge:round-time");
    LOG.info(
        "stormbridge replaces the {} scheduler; daemon at {}, deadline {} ms",
        settings.rules,
        settings.url,
        settings.deadlineMillis);
  }

  @Override
  public void schedule(Topologies topologies, Cluster cluster) {
    try {
      long startNanos = System.nanoTime();
      RoundView round = new RoundView(cluster, memory);
      try {
        schedule(round);
      } finally {
        memory = round.remember();
      }
      roundTime.update(System.nanoTime() - startNanos, TimeUnit.NANOSECONDS);
    } catch (Throwable t) { // Anything that escapes makes Nimbus exit.
      LOG.error("stormbridge could not finish this round", t);
    } finally {
      Thread.interrupted(); // A flag left set would end Nimbus's timer thread, and all scheduling.
    }
  }

  private void schedule(RoundView round) {
    Reply reply = null;
    try {
      reply = Reply.parse(daemon.post("/v1/rounds", SnapshotWriter.write(round, settings)));
      Changes changes = reply.check(round);
      changes.apply(round.cluster);
      accepted(round, reply, changes);
    } catch (Throwable t) {
      String failure = describe(t);
      if (reply != null && !failure.equals(lastFailure)) {
        reports.rejected(reply.planId, failure);
      }
      fallBack(round, failure);
      return;
    }
    reports.send(); // Only now is it sure that the daemon, and nothing else, would take them.
  }

  private void accepted(RoundView round, Reply reply, Changes changes) {
    if (lastFailure != null) {
      LOG.info("The stormbridge daemon answers again");
      lastFailure = null;
    }
    if (!changes.isEmpty()) {
      LOG.info("stormbridge plan {} applied: {}", reply.planId, changes);
      reports.applied(reply.planId);
    }
    for (TopologyView topology : round.topologies.values()) {
      if (changes.touches(topology)) {
        topology.placedBy = "plan " + reply.planId;
      }
      setStatus(round.cluster, topology, reply.status(topology));
    }
  }

  private void fallBack(RoundView round, String failure) {
    fallbackRounds.mark();
    if (!failure.equals(lastFailure)) {
      LOG.warn("No usable reply from the stormbridge daemon, so falling back: {}", failure);
      lastFailure = failure;
    }
    Changes changes = new Fallback(round, settings.rules).run();
    if (!changes.isEmpty()) {
      LOG.warn("stormbridge fallback applied: {}", changes);
      reports.fellBack(round, changes, failure);
    }
    for (TopologyView topology : round.topologies.values()) {
      if (changes.touches(topology)) {
        topology.placedBy = "the fallback";
      }
      int unplaced = round.cluster.getUnassignedExecutors(topology.details).size();
      String state = unplaced == 0 ? "Fully scheduled" : unplaced + " executors have no slot";
      setStatus(round.cluster, topology, state + "; stormbridge is in fallback: " + failure);
    }
  }

  /** Storm logs every call, so only a new text is set. */
  private static void setStatus(Cluster cluster, TopologyView topology, String text) {
    String status = topology.placedBy == null ? text : text + " [" + topology.placedBy + "]";
    status = Text.oneLine(status);
    if (!status.equals(cluster.getStatus(topology.id))) {
      cluster.setStatus(topology.id, status);
    }
  }

  private static String describe(Throwable failure) {
    boolean explained = failure instanceof IOException && failure.getMessage() != null;
    return Text.oneLine(explained ? failure.getMessage() : failure.toString());
  }

  @Override
  public Map<String, Object> config() {
    return Collections.emptyMap();
  }

  @Override
  public void cleanup() {
    if (daemon != null) {
      daemon.close();
    }
  }
}
