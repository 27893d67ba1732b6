package stormbridge.worker;

import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.function.Predicate;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.tuple.Tuple;
import stormbridge.output.OutputBackup;

/**
 * What one task has executed and sent. Its executor's thread writes with no lock or fence, and the
 * reporter reads what has reached it: a count that is late is in the next report.
 */
final class TaskCounts {
  final int taskId;
  final String componentId;
  boolean isSpout;
  long executed;

  /** Ticks and metrics that no task sent, and output backup's messages. No pause stops those. */
  long executedChatter;

  /** The trees of a spout that were acked or failed. */
  long completed;

  /** Shows the worker's routes. Storm gives it only with tuples from afar, and with ticks. */
  WorkerTopologyContext workerContext;

  /** Replaced whole when the task first uses a stream. */
  volatile Outlet[] outlets = {};

  /** The two that were last looked up. */
  private Outlet latest = new Outlet(null, 0);

  private Outlet other = latest;

  private final Routes routes;
  private final Sizer sizer;

  /** An output stream. */
  static final class Outlet {
    final String stream;

    /** Tuples by {@link Routes#of}. */
    final long[] sent;

    boolean wantsSize;
    long sizedTuples;
    long sizedBytes;

    Outlet(String stream, int routes) {
      this.stream = stream;
      sent = new long[routes];
    }
  }

  TaskCounts(int taskId, String componentId, Routes routes, Sizer sizer) {
    this.taskId = taskId;
    this.componentId = componentId;
    this.routes = routes;
    this.sizer = sizer;
  }

  void executed(Tuple tuple) {
    executed++;
    if (tuple.getSourceTask() < 0 || OutputBackup.STREAM.equals(tuple.getSourceStreamId())) {
      executedChatter++;
    }
    if (workerContext == null && tuple.getContext().getClass() == WorkerTopologyContext.class) {
      workerContext = (WorkerTopologyContext) tuple.getContext();
    }
  }

  /** Sums the tuples of some streams. */
  long sent(Predicate<String> streams) {
    return Arrays.stream(outlets)
        .filter(outlet -> streams.test(outlet.stream))
        .mapToLong(outlet -> Arrays.stream(outlet.sent).sum())
        .sum();
  }

  /** This is kept small, so that the JIT inlines it and Storm's EmitInfo is never allocated. */
  void emitted(String stream, List<Object> values, Collection<Integer> receivers) {
    // Streams are nearly always named by a constant, and most tasks have one beside their acks.
    Outlet outlet =
        latest.stream == stream ? latest : other.stream == stream ? other : find(stream);
    List<Integer> tasks = (List<Integer>) receivers; // Storm's are lists, so no iterator is made.
    if (tasks.size() == 1 && !outlet.wantsSize) {
      count(outlet, tasks.get(0));
    } else {
      countAndSize(outlet, values, tasks);
    }
  }

  private void count(Outlet outlet, Integer task) {
    if (task != null) { // It is null for a direct emit that nothing subscribes to.
      outlet.sent[routes.of(task)]++;
    }
  }

  private void countAndSize(Outlet outlet, List<Object> values, List<Integer> tasks) {
    for (int i = 0; i < tasks.size(); i++) {
      count(outlet, tasks.get(i));
    }
    if (outlet.wantsSize && !tasks.isEmpty()) {
      outlet.wantsSize = false;
      sizer.sample(values, outlet);
    }
  }

  private Outlet find(String stream) {
    Outlet found = outlet(stream);
    other = latest;
    latest = found;
    return found;
  }

  private Outlet outlet(String stream) {
    Outlet[] known = outlets;
    for (Outlet outlet : known) {
      if (outlet.stream.equals(stream)) {
        return outlet;
      }
    }
    Outlet[] more = Arrays.copyOf(known, known.length + 1);
    more[known.length] = new Outlet(stream, routes.count());
    outlets = more;
    return more[known.length];
  }
}
