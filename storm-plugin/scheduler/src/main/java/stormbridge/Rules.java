package stormbridge;

import java.util.Locale;
import java.util.Map;
import org.apache.storm.DaemonConfig;
import org.apache.storm.scheduler.DefaultScheduler;
import org.apache.storm.scheduler.IScheduler;
import org.apache.storm.scheduler.IsolationScheduler;
import org.apache.storm.scheduler.resource.ResourceAwareScheduler;

/** The scheduler that stormbridge replaces, and so the rules that topologies were written for. */
enum Rules {
  DEFAULT,
  RAS,
  /** The default rules, with hosts of their own for some topologies. */
  ISOLATION;

  /** Makes that scheduler itself. Storm's isolation scheduler cannot start with none to isolate. */
  IScheduler newScheduler(Map<String, Object> conf) {
    Object isolated = conf.get(DaemonConfig.ISOLATION_SCHEDULER_MACHINES);
    boolean isolates =
        this == ISOLATION && isolated instanceof Map && !((Map<?, ?>) isolated).isEmpty();
    return this == RAS
        ? new ResourceAwareScheduler()
        : isolates ? new IsolationScheduler() : new DefaultScheduler();
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
