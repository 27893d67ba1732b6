package stormbridge.probebench;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.storm.hooks.ITaskHook;
import org.apache.storm.hooks.info.BoltAckInfo;
import org.apache.storm.hooks.info.BoltExecuteInfo;
import org.apache.storm.hooks.info.EmitInfo;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.TupleImpl;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;

/**
 * Times all that Storm does for hooks as a bolt handles one tuple: an emit, the ack's emit, the ack
 * and the execute. The probe's thread runs meanwhile, and has tuples sized.
 */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
@Fork(3)
public class ProbeBenchmark {
  private static final double TARGET_NANOS = 20;
  private static final int TASKS = 256;

  @Param({"false", "true"})
  public boolean probed;

  private final List<List<Integer>> receivers = new ArrayList<>();
  private final List<Object> data = new Values(1L, "x".repeat(100));
  private final List<Object> ack = new Values(1L, 2L);
  private TopologyContext context;
  private Tuple input;
  private int next;

  /** JMH calls this by reflection. */
  public ProbeBenchmark() {}

  /** The token's file does not exist, so no report leaves the JVM. */
  @Setup
  public void setUp() throws ReflectiveOperationException {
    Map<Integer, String> components = new HashMap<>();
    for (int task = 1; task <= TASKS; task++) {
      components.put(task, "component-" + task / 32);
      receivers.add(new ArrayList<>(List.of(1 + task * 101 % TASKS)));
    }
    Map<String, Object> conf = Utils.readDefaultConfig();
    conf.put("stormbridge.probe.token.file", "/nonexistent");
    context =
        new TopologyContext(
            new TopologyBuilder().createTopology(),
            conf,
            components,
            Utils.reverseMap(components),
            null,
            null,
            "bench",
            null,
            null,
            1,
            6700,
            List.of(1, 40, 80),
            null,
            null,
            null,
            null,
            null,
            null);
    input = new TupleImpl(context, data, "component-1", 40, "default"); // A local one costs most.
    if (probed) {
      Class<?> probe = Class.forName("stormbridge.worker.Probe");
      context.addTaskHook((ITaskHook) probe.getConstructor().newInstance());
    }
  }

  /** The four places are those of Task, BoltOutputCollectorImpl and BoltExecutor. */
  @Benchmark
  public void tuple() {
    emit("default", data);
    emit("__ack_ack", ack);
    if (!context.getHooks().isEmpty()) {
      new BoltAckInfo(null, 1, -1L).applyOn(context);
    }
    if (!context.getHooks().isEmpty()) {
      new BoltExecuteInfo(input, 1, -1L).applyOn(context);
    }
  }

  private void emit(String stream, List<Object> values) {
    List<Integer> tasks = receivers.get(next++ & TASKS - 1);
    if (!context.getHooks().isEmpty()) {
      new EmitInfo(values, stream, 1, tasks).applyOn(context);
    }
  }

  /** Exits with 1 if the target is missed. */
  public static void main(String[] args) throws RunnerException {
    double addedNanos = 0;
    for (RunResult result : new Runner(new OptionsBuilder().build()).run()) {
      int sign = Boolean.parseBoolean(result.getParams().getParam("probed")) ? 1 : -1;
      addedNanos += sign * result.getPrimaryResult().getScore();
    }
    System.out.printf(
        "The probe adds %.1f ns to a tuple (target: %.0f)%n", addedNanos, TARGET_NANOS);
    System.exit(addedNanos < TARGET_NANOS ? 0 : 1);
  }
}
