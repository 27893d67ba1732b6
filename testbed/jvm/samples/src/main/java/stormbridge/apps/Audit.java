package stormbridge.apps;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.topology.base.BaseStatefulBolt;
import org.apache.storm.topology.base.BaseWindowedBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.windowing.TupleWindow;

/**
 * A chain whose spouts number their tuples, and whose last stage ticks each number off. A stage is
 * plain, or by its "kind" a window, stateful, or one of Tallies. With ackers, the spouts replay as
 * Kafka's would.
 */
final class Audit {
  static final String[] FIELDS = {"spout", "number", "payload"};

  private Audit() {}

  static StormTopology build(Sizes sizes) {
    String previous = null;
    for (Object entry : sizes.components) {
      Map<?, ?> stage = (Map<?, ?>) entry;
      String id = (String) stage.get("id");
      int executors = sizes.executors(id);
      if (previous == null) {
        sizes.builder.setSpout(id, new Source(Sizes.number(stage, "payload_bytes")), executors);
      } else {
        boolean isLast = entry == sizes.components.get(sizes.components.size() - 1);
        BoltDeclarer bolt =
            switch ("" + stage.get("kind")) {
              case "window" ->
                  sizes.builder.setBolt(
                      id,
                      new Window().withTumblingWindow(BaseWindowedBolt.Duration.seconds(2)),
                      executors);
              case "stateful" -> sizes.builder.setBolt(id, new Counter(), executors);
              case "tally" -> sizes.builder.setBolt(id, new Tallies.Plain(), executors);
              case "window-tally" ->
                  sizes.builder.setBolt(
                      id,
                      new Tallies.Windowed()
                          .withTumblingWindow(BaseWindowedBolt.Count.of(20))
                          .withPersistence(),
                      executors);
              default -> sizes.bolt(id, new Stage(Sizes.number(stage, "work"), isLast));
            };
        if ("fields".equals(stage.get("grouping"))) {
          bolt.fieldsGrouping(previous, new Fields("number"));
        } else if ("blocks".equals(stage.get("grouping"))) {
          bolt.customGrouping(previous, new Tallies.ByBlock());
        } else {
          bolt.shuffleGrouping(previous);
        }
      }
      previous = id;
    }
    return sizes.builder.createTopology();
  }

  private static final class Source extends BaseRichSpout {
    private static final long serialVersionUID = 1;
    private final String payload;
    private transient SpoutOutputCollector collector;
    private transient Ledger ledger;
    private transient Queue<Integer> failed;
    private int spout;
    private boolean isAcked;
    private long dueNanos;

    Source(int payloadBytes) {
      payload = "x".repeat(payloadBytes);
    }

    @Override
    public void open(
        Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
      this.collector = collector;
      spout = context.getThisTaskIndex();
      ledger = new Ledger(conf, spout);
      isAcked = !context.getComponentTasks("__acker").isEmpty();
      failed = new ArrayDeque<>();
      for (int number = 0; isAcked && number < ledger.bytes.getLong(Ledger.EMITTED); number++) {
        if (!ledger.isAcked(number)) {
          failed.add(number);
        }
      }
      dueNanos = System.nanoTime();
    }

    @Override
    public void nextTuple() {
      long nowMillis = System.currentTimeMillis();
      long askedMillis = ledger.bytes.getLong(Ledger.ASKED_MILLIS);
      if (askedMillis > 0
          && nowMillis - askedMillis > ledger.bytes.getLong(Ledger.LONGEST_PAUSE_MILLIS)) {
        ledger.bytes.putLong(Ledger.LONGEST_PAUSE_MILLIS, nowMillis - askedMillis);
      }
      ledger.bytes.putLong(Ledger.ASKED_MILLIS, nowMillis);
      long pace = ledger.bytes.getLong(Ledger.PACE);
      int next = (int) ledger.bytes.getLong(Ledger.EMITTED);
      if (!failed.isEmpty()) {
        ledger.add(Ledger.REPLAYED, 1);
        emit(failed.remove());
      } else if (next < Ledger.MOST_NUMBERS
          && (pace < 0 || pace > 0 && System.nanoTime() >= dueNanos)) {
        if (pace > 0) { // It makes up for a tenth of a second at most.
          dueNanos = Math.max(dueNanos, System.nanoTime() - 100_000_000) + 1_000_000_000 / pace;
        }
        ledger.add(Ledger.EMITTED, 1);
        emit(next);
      }
    }

    private void emit(int number) {
      collector.emit(new Values(spout, number, payload), isAcked ? number : null);
    }

    @Override
    public void ack(Object number) {
      ledger.markAcked((Integer) number);
    }

    @Override
    public void fail(Object number) {
      failed.add((Integer) number);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields(FIELDS));
    }
  }

  private static final class Stage extends Step {
    private static final long serialVersionUID = 1;
    private final int rounds;
    private final boolean isLast;
    private transient Map<String, Object> conf;
    private transient Map<Integer, Ledger> ledgers;
    private long digest;

    Stage(int rounds, boolean isLast) {
      super(FIELDS);
      this.rounds = rounds;
      this.isLast = isLast;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context) {
      this.conf = conf;
      ledgers = new HashMap<>();
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      digest = Chain.work(digest + input.getInteger(1), rounds);
      if (isLast) {
        ledgers
            .computeIfAbsent(input.getInteger(0), spout -> new Ledger(conf, spout))
            .markSeen(input.getInteger(1));
      } else {
        collector.emit(input.getValues());
      }
    }
  }

  /** Holds each tuple until its window ends. */
  private static final class Window extends BaseWindowedBolt {
    private static final long serialVersionUID = 1;
    private transient OutputCollector collector;

    @Override
    public void prepare(
        Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
      this.collector = collector;
    }

    @Override
    public void execute(TupleWindow window) {
      window.get().forEach(tuple -> collector.emit("default", tuple, tuple.getValues()));
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields(FIELDS));
    }
  }

  private static final class Counter extends BaseStatefulBolt<KeyValueState<Integer, Long>> {
    private static final long serialVersionUID = 1;
    private transient OutputCollector collector;
    private transient KeyValueState<Integer, Long> counts;

    @Override
    public void prepare(
        Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
      this.collector = collector;
    }

    @Override
    public void initState(KeyValueState<Integer, Long> state) {
      counts = state;
    }

    @Override
    public void execute(Tuple input) {
      counts.put(input.getInteger(0), counts.get(input.getInteger(0), 0L) + 1);
      collector.emit(input, input.getValues());
      collector.ack(input);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields(FIELDS));
    }
  }
}
