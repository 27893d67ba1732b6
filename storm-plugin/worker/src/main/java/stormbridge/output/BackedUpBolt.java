package stormbridge.output;

import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.storm.ICredentialsListener;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.Tuple;

/** Puts a Relay around a bolt. */
final class BackedUpBolt implements IBolt, ICredentialsListener {
  private static final long serialVersionUID = 1;
  private static final int WAKE_MILLIS = 10;
  private static final ScheduledExecutorService ALARM =
      Executors.newSingleThreadScheduledExecutor(
          task -> {
            Thread thread = new Thread(task, "stormbridge-output-alarm");
            thread.setDaemon(true);
            return thread;
          });

  private final IBolt inner;

  /** Both are null in local mode. */
  private transient Relay relay;

  private transient Future<?> alarm;

  BackedUpBolt(IBolt inner) {
    this.inner = inner;
  }

  @Override
  public void prepare(Map<String, Object> conf, TopologyContext context, OutputCollector storm) {
    OutputBackup.hideStream(context);
    if (context.doSanityCheck()) {
      inner.prepare(conf, context, storm);
      return;
    }
    relay = new Relay(conf, context, storm);
    inner.prepare(conf, context, new OutputCollector(relay));
    alarm = ALARM.scheduleWithFixedDelay(relay::wake, 0, WAKE_MILLIS, TimeUnit.MILLISECONDS);
  }

  /** The bolt runs outside the relay's lock, since its own threads may emit while it waits. */
  @Override
  public void execute(Tuple tuple) {
    Tuple urgent = relay == null ? tuple : relay.receive(tuple);
    if (urgent != null) {
      inner.execute(urgent);
    }
    for (Tuple next; relay != null && (next = relay.next()) != null; ) {
      inner.execute(next);
    }
  }

  @Override
  public void cleanup() {
    if (alarm != null) {
      alarm.cancel(false);
    }
    inner.cleanup();
  }

  @Override
  public void setCredentials(Map<String, String> credentials) {
    if (inner instanceof ICredentialsListener) {
      ((ICredentialsListener) inner).setCredentials(credentials);
    }
  }
}
