package stormbridge.apps;

import java.nio.LongBuffer;
import java.nio.file.Path;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Deterministic operators for Flux jobs, whose output testbed/jobs.go compares across a merge. */
public final class Jobs {
  private Jobs() {}

  private static LongBuffer map(Map<String, Object> conf, String name, int longs) {
    return Meter.map(Path.of((String) conf.get("testbed.meter.dir"), name), longs);
  }

  /** Emits one sequence for each seed, at the meter's pace, as far as the file `limit` says. */
  public static final class Numbers extends BaseRichSpout {
    private static final long serialVersionUID = 1;
    private final long seed;
    private transient SpoutOutputCollector collector;
    private transient Meter meter;
    private transient LongBuffer limit;
    private long next;

    public Numbers(int seed) {
      this.seed = seed;
    }

    @Override
    public void open(
        Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
      this.collector = collector;
      meter = new Meter(conf, context);
      limit = map(conf, "limit", 1);
    }

    @Override
    public void nextTuple() {
      if (next < limit.get(0) && meter.isDue()) {
        collector.emit(new Values(Chain.work((seed << 40) + ++next, 2)), meter.take());
      }
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields("number"));
    }
  }

  /** Hashes each number with a salt, for so many rounds. */
  public static final class Mix extends Step {
    private static final long serialVersionUID = 1;
    private final int salt;
    private final int rounds;

    public Mix(int salt, int rounds) {
      super("number");
      this.salt = salt;
      this.rounds = rounds;
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      collector.emit(new Values(Chain.work(input.getLong(0) + salt, rounds)));
    }
  }

  /** Keeps the count and the sum of a job's hashes, which no order changes. */
  public static final class Sink extends Step {
    private static final long serialVersionUID = 1;
    private final String job;
    private transient LongBuffer output;

    public Sink(String job) {
      this.job = job;
    }

    @Override
    public void prepare(Map<String, Object> conf, TopologyContext context) {
      output = map(conf, conf.get(Config.TOPOLOGY_NAME) + "-" + job + ".output", 2);
    }

    @Override
    public void execute(Tuple input, BasicOutputCollector collector) {
      output.put(1, output.get(1) + input.getLong(0));
      output.put(0, output.get(0) + 1);
    }
  }
}
