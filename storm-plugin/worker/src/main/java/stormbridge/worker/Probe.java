package stormbridge.worker;

import java.util.Map;
import org.apache.storm.hooks.BaseTaskHook;
import org.apache.storm.hooks.info.BoltExecuteInfo;
import org.apache.storm.hooks.info.EmitInfo;
import org.apache.storm.hooks.info.SpoutAckInfo;
import org.apache.storm.hooks.info.SpoutFailInfo;
import org.apache.storm.task.TopologyContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The task hook to name in topology.auto.task.hooks. On a tuple's path it only counts; a thread of
 * its own does the rest. Storm ends the worker for anything that a hook throws, so nothing escapes.
 */
public final class Probe extends BaseTaskHook {
  private static final Logger LOG = LoggerFactory.getLogger(Probe.class);

  /** Null while the probe is off. */
  private TaskCounts counts;

  private Reporter reporter;

  /** Storm calls this by reflection, once for each task. */
  public Probe() {}

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context) {
    try {
      if (context.getThisTaskId() >= 0) { // A worker's __system task is not scheduled.
        reporter = Reporter.of(conf, context);
        counts = reporter.join(context);
      }
    } catch (Throwable t) {
      turnOff(t);
    }
  }

  @Override
  public void emit(EmitInfo info) {
    try {
      if (counts != null) {
        counts.emitted(info.stream, info.values, info.outTasks);
      }
    } catch (Throwable t) {
      turnOff(t);
    }
  }

  @Override
  public void boltExecute(BoltExecuteInfo info) {
    try {
      if (counts != null) {
        counts.executed(info.tuple);
      }
    } catch (Throwable t) {
      turnOff(t);
    }
  }

  @Override
  public void spoutAck(SpoutAckInfo info) {
    completed();
  }

  @Override
  public void spoutFail(SpoutFailInfo info) {
    completed();
  }

  private void completed() {
    TaskCounts own = counts;
    if (own != null) {
      own.completed++;
    }
  }

  @Override
  public void cleanup() {
    if (reporter != null) {
      reporter.stop();
    }
  }

  /** The whole worker stops reporting, since counts with a task missing would be wrong. */
  private void turnOff(Throwable cause) {
    counts = null;
    cleanup();
    LOG.warn("The stormbridge probe is off in this worker", cause);
  }
}
