package stormbridge.output;

import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.storm.Config;
import org.apache.storm.ICredentialsListener;
import org.apache.storm.daemon.Acker;
import org.apache.storm.spout.ISpout;
import org.apache.storm.spout.ISpoutOutputCollector;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;

/** Only ackers can send to a spout, so each of its messages is a tree of one hop. */
final class BackedUpSpout implements ISpout, ICredentialsListener {
  private static final long serialVersionUID = 1;
  private final ISpout inner;

  /** The spout's own topology.max.spout.pending, or null. */
  private final Number ownLimit;

  /** Null in local mode. */
  private transient Outbox outbox;

  private transient long startNanos;

  private static final class Receipt {
    final long ticket;
    final int task;

    Receipt(long ticket, int task) {
      this.ticket = ticket;
      this.task = task;
    }
  }

  BackedUpSpout(ISpout inner, Number ownLimit) {
    this.inner = inner;
    this.ownLimit = ownLimit;
  }

  @Override
  public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector storm) {
    OutputBackup.hideStream(context);
    if (context.doSanityCheck()) {
      inner.open(conf, context, storm);
      return;
    }
    if (context.getComponentTasks(Acker.ACKER_COMPONENT_ID).isEmpty()) {
      throw new IllegalStateException("OutputBackup needs topology.acker.executors above 0");
    }
    Number limit =
        ownLimit != null
            ? ownLimit
            : (Number) context.getConf().get(Config.TOPOLOGY_MAX_SPOUT_PENDING);
    int mostPending = limit == null || limit.intValue() <= 0 ? Integer.MAX_VALUE : limit.intValue();
    startNanos = System.nanoTime();
    outbox =
        new Outbox(
            Limits.of(conf, context, mostPending),
            Messages.firstTicket(),
            (task, ticket, message) ->
                storm.emitDirect(task, OutputBackup.STREAM, message, new Receipt(ticket, task)));
    inner.open(conf, context, new SpoutOutputCollector(new Collector(context, storm)));
  }

  private final class Collector implements ISpoutOutputCollector {
    private final TopologyContext context;
    private final SpoutOutputCollector storm;

    Collector(TopologyContext context, SpoutOutputCollector storm) {
      this.context = context;
      this.storm = storm;
    }

    @Override
    public List<Integer> emit(String stream, List<Object> values, Object messageId) {
      return send(null, stream, values, messageId);
    }

    @Override
    public void emitDirect(int task, String stream, List<Object> values, Object messageId) {
      send(task, stream, values, messageId);
    }

    private List<Integer> send(Integer task, String stream, List<Object> values, Object messageId) {
      long ticket = messageId == null ? Messages.UNTRACKED : outbox.nextTicket();
      Receipt receipt = messageId == null ? null : new Receipt(ticket, Outbox.ALL);
      List<Object> delivery = Messages.delivery(values, ticket);
      List<Integer> tasks;
      if (task == null) {
        tasks = storm.emit(stream, delivery, receipt);
      } else {
        storm.emitDirect(task, stream, delivery, receipt);
        tasks = Limits.takers(context, task, stream);
      }
      outbox.sent(
          stream, delivery, tasks, messageId == null ? null : verdict -> tell(messageId, verdict));
      return tasks;
    }

    @Override
    public long getPendingCount() {
      return outbox.size();
    }

    @Override
    public void flush() {
      storm.flush();
    }

    @Override
    public void reportError(Throwable error) {
      storm.reportError(error);
    }
  }

  private void tell(Object messageId, Verdict verdict) {
    if (verdict == Verdict.SAFE) {
      inner.ack(messageId);
    } else {
      inner.fail(messageId);
    }
  }

  @Override
  public void nextTuple() {
    if (outbox != null) {
      outbox.tick(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos));
    }
    if (outbox == null || !outbox.isFull()) {
      inner.nextTuple();
    }
  }

  @Override
  public void ack(Object messageId) {
    answer(messageId, Verdict.SAFE);
  }

  @Override
  public void fail(Object messageId) {
    answer(messageId, Verdict.FAILED);
  }

  private void answer(Object messageId, Verdict verdict) {
    if (outbox == null) {
      tell(messageId, verdict);
    } else {
      outbox.answer(((Receipt) messageId).ticket, ((Receipt) messageId).task, verdict);
    }
  }

  @Override
  public void activate() {
    inner.activate();
  }

  @Override
  public void deactivate() {
    inner.deactivate();
  }

  @Override
  public void close() {
    inner.close();
  }

  @Override
  public void setCredentials(Map<String, String> credentials) {
    if (inner instanceof ICredentialsListener) {
      ((ICredentialsListener) inner).setCredentials(credentials);
    }
  }
}
