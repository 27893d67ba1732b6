package stormbridge;

import com.codahale.metrics.Meter;
import com.codahale.metrics.Timer;
import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.apache.storm.DaemonConfig;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.IScheduler;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.resource.ResourceAwareScheduler;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The scheduler that Nimbus loads. It sends each round to the daemon, checks the reply, and applies
 * it whole or not at all. It has no policy beyond a fallback that moves nothing that runs.
 *
 * <p>It takes nothing from its superclass, which Nimbus looks for before it shows resources in the
 * UI.
 */
public final class BridgeScheduler extends ResourceAwareScheduler {
  private static final Logger LOG = LoggerFactory.getLogger(BridgeScheduler.class);
  private static final String VERSION =
      Objects.toString(BridgeScheduler.class.getPackage().getImplementationVersion(), "unknown");

  private Settings settings;
  private DaemonClient daemon;
  private Reports reports;
  private Leases leases;
  private Stalls stalls;
  private BackupKeys backupKeys;
  private Meter fallbackRounds;
  private Timer roundTime;

  /** Null unless the rules are RAS's. */
  private UserPools pools;

  /** The scheduler that decides in shadow mode, and else null. */
  private IScheduler incumbent;

  /** The hosts that the daemon last said are cordoned. */
  private Set<String> cordoned = Collections.emptySet();

  /** What the last round left; null before the first. */
  private RoundView.Memory memory;

  /** The daemon's name for the last round, or null if it may not hold that. */
  private String base;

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
    if (settings.isShadow) {
      incumbent = settings.rules.newScheduler(conf);
      incumbent.prepare(conf, metrics);
    }
    leases = new Leases(conf);
    stalls = new Stalls(conf, leases::storedAssignment, System::nanoTime);
    backupKeys = new BackupKeys(conf);
    daemon = new DaemonClient(settings, this::headers);
    reports = new Reports(daemon);
    if (settings.rules == Rules.RAS) {
      pools = new UserPools(conf, metrics);
      submitAsUnderRas(conf);
    }
    fallbackRounds = metrics.registerMeter("stormbridge:fallback-rounds");
    roundTime = metrics.registerTimer("stormbridge:round-time");
    LOG.info(
        "stormbridge {} the {} scheduler; daemon at {}, deadline {} ms, version {}",
        settings.isShadow ? "shadows" : "replaces",
        settings.rules,
        settings.url,
        settings.deadlineMillis,
        VERSION);
  }

  /**
   * At each submit, Nimbus looks for RAS's name in this very map, and only then gives a topology an
   * acker for each worker that it is likely to have (ServerUtils#isRas).
   */
  private static void submitAsUnderRas(Map<String, Object> conf) {
    try {
      conf.put(DaemonConfig.STORM_SCHEDULER, ResourceAwareScheduler.class.getName());
    } catch (UnsupportedOperationException e) {
      LOG.warn(
          "This Nimbus's conf cannot be changed, so new topologies must set topology.acker.executors");
    }
  }

  @Override
  public void schedule(Topologies topologies, Cluster cluster) {
    try {
      long startNanos = System.nanoTime();
      if (incumbent != null) {
        incumbent.schedule(topologies, cluster);
      }
      RoundView round = new RoundView(cluster, memory, cordoned);
      if (incumbent == null && stalls.hold(round)) {
        round = new RoundView(cluster, memory, cordoned);
      }
      try {
        if (incumbent != null) {
          show(round);
        } else {
          schedule(round);
        }
      } finally {
        memory = round.remember();
      }
      backupKeys.offer(cluster.getTopologies());
      roundTime.update(System.nanoTime() - startNanos, TimeUnit.NANOSECONDS);
    } catch (Throwable t) { // Anything that escapes makes Nimbus exit.
      base = null;
      LOG.error("stormbridge could not finish this round", t);
    } finally {
      Thread.interrupted(); // A flag left set would end Nimbus's timer thread, and all scheduling.
    }
  }

  private Map<String, String> headers() {
    Map<String, String> headers = new TreeMap<>();
    headers.put("Stormbridge-Version", VERSION);
    headers.put("Stormbridge-Leases", leases.areKept() ? "kept" : "not kept");
    headers.put("Stormbridge-Fallback-Rounds", Long.toString(fallbackRounds.getCount()));
    return headers;
  }

  /** Tells the daemon what the old scheduler has done. Nimbus waits for none of it. */
  private void show(RoundView round) throws IOException {
    String text = new SnapshotWriter(round).whole(settings.rules, config(round));
    daemon.inBackground(
        () -> {
          try {
            daemon.post("/v1/rounds", text);
          } catch (IOException e) {
            LOG.debug("The stormbridge daemon did not take a round", e);
          }
        });
  }

  private void schedule(RoundView round) {
    Reply reply = null;
    try {
      reply = Reply.parse(ask(round));
      Changes changes =
          reply.check(round, settings.rules == Rules.ISOLATION || pools != null && pools.isKnown());
      changes.apply(round.cluster);
      base = reply.base;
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

  private Map<String, Object> config(RoundView round) {
    Map<String, Object> config = new TreeMap<>(settings.clusterConfig);
    if (pools != null) {
      config.put(DaemonConfig.RESOURCE_AWARE_SCHEDULER_USER_POOLS, pools.get());
      pools.refresh(round.cluster, daemon);
    }
    return config;
  }

  private String ask(RoundView round) throws IOException {
    Map<String, Object> config = config(round);
    String lastBase = base;
    base = null;
    long startNanos = System.nanoTime();
    if (lastBase != null) {
      try {
        return daemon.post(
            "/v1/changes",
            new SnapshotWriter(round).changesSince(lastBase, settings.rules, config),
            startNanos);
      } catch (DaemonClient.UnknownBaseException e) {
        LOG.debug("The stormbridge daemon needs the whole round", e);
      }
    }
    return daemon.post(
        "/v1/rounds", new SnapshotWriter(round).whole(settings.rules, config), startNanos);
  }

  private void accepted(RoundView round, Reply reply, Changes changes) {
    if (reply.cordoned != null) {
      cordoned = reply.cordoned;
    }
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
    Changes changes = new Fallback(round, settings).run();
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
  public Map<String, Map<String, Double>> config() {
    return pools == null ? Collections.emptyMap() : pools.get();
  }

  @Override
  public void cleanup() {
    if (daemon != null) {
      daemon.close();
      leases.close();
      backupKeys.close();
    }
    if (incumbent != null) {
      incumbent.cleanup();
    }
    if (pools != null) {
      pools.close();
    }
  }
}
