package stormbridge;

import java.util.Collections;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.resource.ResourceAwareScheduler;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What each user is guaranteed. RAS itself reads that, from its loader, file or conf, so that every
 * source works as it did.
 */
final class UserPools {
  private static final Logger LOG = LoggerFactory.getLogger(UserPools.class);

  private final ResourceAwareScheduler ras = new ResourceAwareScheduler();
  private final AtomicBoolean isReading = new AtomicBoolean();
  private volatile Map<String, Map<String, Double>> pools = Collections.emptyMap();
  private volatile boolean isKnown;
  private volatile String lastFailure;

  UserPools(Map<String, Object> conf, StormMetricsRegistry metrics) {
    read(() -> ras.prepare(conf, metrics));
  }

  Map<String, Map<String, Double>> get() {
    return pools;
  }

  /** Without the guarantees, an eviction could take what a user was promised. */
  boolean isKnown() {
    return isKnown;
  }

  /**
   * RAS looks again in a round, here one of nothing. A loader may be slow, so none waits for it.
   */
  void refresh(Cluster cluster, DaemonClient background) {
    Cluster empty =
        new Cluster(
            cluster.getINimbus(),
            cluster.getResourceMetrics(),
            Collections.emptyMap(),
            Collections.emptyMap(),
            new Topologies(),
            Collections.emptyMap());
    background.inBackground(() -> read(() -> ras.schedule(empty.getTopologies(), empty)));
  }

  private void read(Runnable load) {
    if (!isReading.compareAndSet(false, true)) {
      return;
    }
    try {
      load.run();
      pools = ras.config();
      isKnown = true;
      lastFailure = null;
    } catch (RuntimeException | LinkageError e) {
      if (!e.toString().equals(lastFailure)) {
        LOG.error(
            "stormbridge cannot read the user pools, and evicts by the last that it read, if any",
            e);
      }
      lastFailure = e.toString();
    } finally {
      isReading.set(false);
    }
  }

  void close() {
    if (isKnown) {
      ras.cleanup();
    }
  }
}
