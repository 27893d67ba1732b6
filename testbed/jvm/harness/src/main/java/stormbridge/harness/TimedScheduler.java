package stormbridge.harness;

import java.util.Map;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.IScheduler;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.utils.ReflectionUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Times the scheduler named in timed.scheduler inside Nimbus, the same way for ours and Storm's.
 */
public final class TimedScheduler implements IScheduler {
  private static final Logger LOG = LoggerFactory.getLogger(TimedScheduler.class);

  private IScheduler timed;

  /** Nimbus calls this by reflection. */
  public TimedScheduler() {}

  @Override
  public void prepare(Map<String, Object> conf, StormMetricsRegistry metrics) {
    timed = ReflectionUtils.newInstance((String) conf.get("timed.scheduler"));
    timed.prepare(conf, metrics);
  }

  @Override
  public void schedule(Topologies topologies, Cluster cluster) {
    int before = unplaced(cluster);
    long startNanos = System.nanoTime();
    timed.schedule(topologies, cluster);
    long micros = (System.nanoTime() - startNanos) / 1000;
    LOG.info("timed round: placed={} micros={}", before - unplaced(cluster), micros);
  }

  private static int unplaced(Cluster cluster) {
    int executors = 0;
    for (TopologyDetails topology : cluster.getTopologies()) {
      executors += cluster.getUnassignedExecutors(topology).size();
    }
    return executors;
  }

  @Override
  public Map<?, ?> config() {
    return timed.config();
  }

  @Override
  public void cleanup() {
    timed.cleanup();
  }
}
