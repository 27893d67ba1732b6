package stormbridge.apps;

import java.util.List;
import java.util.Map;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.task.WorkerTopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseStatefulBolt;
import org.apache.storm.topology.base.BaseStatefulWindowedBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.windowing.TupleWindow;

/** The bolts that keep a Tally. */
final class Tallies {
  private Tallies() {}

  static final class Plain extends BaseStatefulBolt<KeyValueState<Long, long[]>> {
    private static final long serialVersionUID = 1;
    private transient OutputCollector collector;
    private transient Tally tally;

    @Override
    public void prepare(
        Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
      this.collector = collector;
      tally = new Tally(conf, context);
    }

    @Override
    public void initState(KeyValueState<Long, long[]> state) {
      tally.open(state);
    }

    @Override
    public void execute(Tuple input) {
      tally.count(input);
      collector.emit(input, input.getValues());
      collector.ack(input);
    }

    @Override
    public void prePrepare(long txid) {
      tally.addBallast();
      tally.crashIfAsked("prepare");
    }

    @Override
    public void preCommit(long txid) {
      tally.crashIfAsked("commit");
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields(Audit.FIELDS));
    }
  }

  /** A tuple is acked while it still waits in the window, so that must be restored too. */
  static final class Windowed extends BaseStatefulWindowedBolt<KeyValueState<Long, long[]>> {
    private static final long serialVersionUID = 1;
    private transient Tally tally;

    @Override
    public void prepare(
        Map<String, Object> conf, TopologyContext context, OutputCollector collector) {
      tally = new Tally(conf, context);
    }

    @Override
    public void initState(KeyValueState<Long, long[]> state) {
      tally.open(state);
    }

    @Override
    public void execute(TupleWindow window) {
      window.getIter().forEachRemaining(tally::count);
    }
  }

  static final class ByBlock implements CustomStreamGrouping {
    private static final long serialVersionUID = 1;
    private transient List<Integer> tasks;

    @Override
    public void prepare(WorkerTopologyContext context, GlobalStreamId stream, List<Integer> tasks) {
      this.tasks = tasks.stream().sorted().toList();
    }

    @Override
    public List<Integer> chooseTasks(int taskId, List<Object> values) {
      if (values.size() != Audit.FIELDS.length) {
        throw new IllegalArgumentException("a grouping is shown " + values);
      }
      long block = Tally.block((Integer) values.get(0), (Integer) values.get(1));
      return List.of(tasks.get((int) (block % tasks.size())));
    }
  }
}
