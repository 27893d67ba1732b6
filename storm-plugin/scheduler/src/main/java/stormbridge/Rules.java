package stormbridge;

import java.util.Locale;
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

  /** Makes that scheduler itself. */
  IScheduler newScheduler() {
    return this == RAS
        ? new ResourceAwareScheduler()
        : this == ISOLATION ? new IsolationScheduler() : new DefaultScheduler();
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
