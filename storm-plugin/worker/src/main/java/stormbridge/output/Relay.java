package stormbridge.output;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.storm.Config;
import org.apache.storm.spout.CheckpointSpout;
import org.apache.storm.task.IOutputCollector;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.tuple.MessageId;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.TupleImpl;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;
import stormbridge.common.Numbers;

/**
 * Stands between one bolt and Storm, in both directions. Answers reach it through the same queue as
 * tuples, so it cannot block to push back. It puts tuples off instead, and with them the marks that
 * would open their senders' windows.
 */
final class Relay implements IOutputCollector {
  private static final long EXPIRY_PERIOD_MILLIS = 1000;

  private final TopologyContext context;
  private final OutputCollector storm;
  private final Set<String> spouts;
  private final Outbox outbox;
  private final Answers answers;
  private final Map<Integer, Inbox> inboxes = new HashMap<>();

  /** Each gives a tuple for the bolt, or answers a mark and gives null. */
  private final Queue<Supplier<Tuple>> deferred = new ArrayDeque<>();

  private final long startNanos = System.nanoTime();

  /** By then the spout has given the tuple up. */
  private final long timeoutMillis;

  private long expiredMillis;
  private boolean isWaking;

  Relay(Map<String, Object> conf, TopologyContext context, OutputCollector storm) {
    this.context = context;
    this.storm = storm;
    spouts = context.getRawTopology().get_spouts().keySet();
    answers = new Answers(this::tell);
    outbox =
        new Outbox(
            Limits.of(conf, context, Integer.MAX_VALUE),
            Messages.firstTicket(),
            (task, ticket, message) -> tell(task, message));
    timeoutMillis =
        Boolean.FALSE.equals(conf.get(Config.TOPOLOGY_ENABLE_MESSAGE_TIMEOUTS))
            ? Long.MAX_VALUE
            : 2000L * Numbers.read(conf, Config.TOPOLOGY_MESSAGE_TIMEOUT_SECS, 30);
  }

  private void tell(int task, List<Object> message) {
    storm.emitDirect(task, OutputBackup.STREAM, message);
  }

  private long nowMillis() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos);
  }

  /** Has timed work done on the executor's thread, whose batches would else be overtaken. */
  void wake() {
    synchronized (this) {
      if (isWaking || answers.isEmpty() && !outbox.isDue(nowMillis())) {
        return;
      }
      isWaking = true;
      tell(context.getThisTaskId(), new Values(Messages.WAKE));
    }
    storm.flush();
  }

  /** Gives a tuple that may not be put off: Storm's own, and a checkpoint, which frees buffers. */
  synchronized Tuple receive(Tuple carrier) {
    List<Object> message = carrier.getValues();
    if (Utils.isSystemId(carrier.getSourceComponent())) {
      return carrier;
    }
    int sender = carrier.getSourceTask();
    Inbox inbox = inboxes.computeIfAbsent(sender, task -> new Inbox());
    if (!carrier.getSourceStreamId().equals(OutputBackup.STREAM)) {
      long ticket = (Long) message.get(message.size() - 1);
      Input input = inbox.deliver(ticket, answerTo(carrier, ticket));
      List<Object> values = message.subList(0, message.size() - 1);
      return accept(inbox, carrier, carrier.getSourceStreamId(), values, input);
    }
    switch ((Integer) message.get(0)) {
      case Messages.REPLAY:
        Input input = inbox.replay(carrier.getLong(1), answerTo(carrier, carrier.getLong(1)));
        List<Object> values = message.subList(3, message.size());
        return input == null ? null : accept(inbox, carrier, carrier.getString(2), values, input);
      case Messages.MARK:
        answerMark(inbox, carrier);
        break;
      case Messages.ANSWERS:
        Answers.read(
            carrier.getBinary(1), (ticket, verdict) -> outbox.answer(ticket, sender, verdict));
        break;
      default:
        tick();
    }
    return null;
  }

  private Tuple accept(
      Inbox inbox, Tuple carrier, String stream, List<Object> values, Input input) {
    Tuple tuple =
        new TupleImpl(
            carrier.getContext(),
            new ArrayList<>(values),
            carrier.getSourceComponent(),
            carrier.getSourceTask(),
            stream,
            input == null ? MessageId.makeUnanchored() : input);
    if (CheckpointSpout.isCheckpoint(tuple) || deferred.isEmpty() && !outbox.isFull()) {
      return tuple;
    }
    inbox.deferred++;
    deferred.add(
        () -> {
          inbox.deferred--;
          return tuple;
        });
    return null;
  }

  /** Gives the next tuple that was put off, if there is room for what the bolt may emit. */
  synchronized Tuple next() {
    Tuple tuple = null;
    while (tuple == null && !deferred.isEmpty() && !outbox.isFull()) {
      tuple = deferred.remove().get();
    }
    return tuple;
  }

  private void answerMark(Inbox inbox, Tuple carrier) {
    Verdict verdict =
        inbox.mark(carrier.getLong(1), carrier.getLong(2), carrier.getLong(3), carrier.getLong(4));
    Supplier<Tuple> answer =
        () -> {
          answerTo(carrier, carrier.getLong(1)).accept(verdict);
          answers.flush(carrier.getSourceTask());
          return null;
        };
    if (verdict == Verdict.SAFE && inbox.deferred > 0) {
      deferred.add(answer);
    } else {
      answer.get();
    }
  }

  /** Storm is told in any case: that reaches a spout, and keeps the bolt's statistics. */
  private Consumer<Verdict> answerTo(Tuple carrier, long ticket) {
    return verdict -> {
      tellStorm(carrier, verdict);
      if (!spouts.contains(carrier.getSourceComponent())) {
        answers.add(carrier.getSourceTask(), ticket, verdict);
      }
    };
  }

  private void tellStorm(Tuple tuple, Verdict verdict) {
    if (verdict == Verdict.SAFE) {
      storm.ack(tuple);
    } else if (verdict == Verdict.FAILED) {
      storm.fail(tuple);
    } else {
      storm.resetTimeout(tuple);
    }
  }

  private void tick() {
    long nowMillis = nowMillis();
    isWaking = false;
    outbox.tick(nowMillis);
    if (nowMillis - expiredMillis > EXPIRY_PERIOD_MILLIS) {
      expiredMillis = nowMillis;
      outbox.expire(timeoutMillis);
    }
    answers.flush();
  }

  @Override
  public List<Integer> emit(String stream, Collection<Tuple> anchors, List<Object> values) {
    return send(null, stream, anchors, values);
  }

  @Override
  public void emitDirect(int task, String stream, Collection<Tuple> anchors, List<Object> values) {
    send(task, stream, anchors, values);
  }

  private synchronized List<Integer> send(
      Integer task, String stream, Collection<Tuple> anchors, List<Object> values) {
    List<Input> parents = new ArrayList<>(1);
    if (anchors != null) {
      for (Tuple anchor : anchors) {
        if (anchor.getMessageId() instanceof Input) {
          parents.add((Input) anchor.getMessageId());
        }
      }
    }
    List<Object> delivery =
        Messages.delivery(values, parents.isEmpty() ? Messages.UNTRACKED : outbox.nextTicket());
    List<Integer> tasks;
    if (task == null) {
      tasks = storm.emit(stream, delivery);
    } else {
      storm.emitDirect(task, stream, delivery);
      tasks = Limits.takers(context, task, stream);
    }
    Consumer<Verdict> origin = null;
    if (!parents.isEmpty() && !tasks.isEmpty()) {
      parents.forEach(Input::anchor);
      origin = verdict -> parents.forEach(parent -> parent.accept(verdict));
    }
    outbox.sent(stream, delivery, tasks, origin);
    return tasks;
  }

  @Override
  public void ack(Tuple tuple) {
    judge(tuple, Verdict.SAFE);
  }

  @Override
  public void fail(Tuple tuple) {
    judge(tuple, Verdict.FAILED);
  }

  @Override
  public void resetTimeout(Tuple tuple) {
    judge(tuple, Verdict.SLOW);
  }

  private synchronized void judge(Tuple tuple, Verdict verdict) {
    if (!(tuple.getMessageId() instanceof Input)) {
      tellStorm(tuple, verdict);
    } else if (verdict == Verdict.SAFE) {
      ((Input) tuple.getMessageId()).ack();
    } else {
      ((Input) tuple.getMessageId()).accept(verdict);
    }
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
