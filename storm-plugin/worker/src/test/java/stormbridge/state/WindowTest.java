package stormbridge.state;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.storm.Config;
import org.apache.storm.state.KeyValueState;
import org.apache.storm.state.StateFactory;
import org.apache.storm.task.OutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.testing.TestWordSpout;
import org.apache.storm.topology.PersistentWindowedBoltExecutor;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseStatefulWindowedBolt;
import org.apache.storm.topology.base.BaseWindowedBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.TupleImpl;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.Utils;
import org.apache.storm.windowing.TupleWindow;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Storm's own persistent window, called as its StatefulBoltExecutor does. */
class WindowTest {
  private final TaskStateTest.Log log = new TaskStateTest.Log();
  private TopologyContext context;
  private PersistentWindowedBoltExecutor<KeyValueState<Integer, Boolean>> window;
  private KeyValueState<Integer, Boolean> seen;

  private final class Seeing extends BaseStatefulWindowedBolt<KeyValueState<Integer, Boolean>> {
    private static final long serialVersionUID = 1;

    @Override
    public void initState(KeyValueState<Integer, Boolean> state) {}

    @Override
    public void execute(TupleWindow tuples) {
      tuples.getIter().forEachRemaining(tuple -> seen.put(tuple.getInteger(0), true));
    }
  }

  @SuppressWarnings("unchecked")
  private void start() {
    Seeing bolt = new Seeing();
    bolt.withTumblingWindow(BaseWindowedBolt.Count.of(4)).withPersistence();
    Map<String, Object> conf = Utils.readDefaultConfig();
    conf.putAll(bolt.getComponentConfiguration());
    conf.put(Config.TOPOLOGY_STATE_PROVIDER, BackupStateProvider.class.getName());
    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("read", new TestWordSpout());
    context =
        new TopologyContext(
            builder.createTopology(),
            conf,
            Map.of(1, "read", 2, "window"),
            Map.of("read", List.of(1), "window", List.of(2)),
            Map.of("read", Map.of("default", new Fields("word"))),
            null,
            "t",
            null,
            null,
            2,
            6700,
            List.of(2),
            null,
            null,
            new HashMap<>(),
            null,
            null,
            null);
    context.setTaskData(TaskState.class.getName(), new TaskState(log));
    seen = (KeyValueState<Integer, Boolean>) StateFactory.getState("window-2", conf, context);
    window = new PersistentWindowedBoltExecutor<>(bolt);
    window.prepare(
        conf,
        context,
        new OutputCollector(null) {
          @Override
          public void ack(Tuple tuple) {}
        });
  }

  private void prepareAfter(int... numbers) {
    for (int number : numbers) {
      window.execute(new TupleImpl(context, new Values(number), "read", 1, "default"));
    }
    window.prePrepare(0);
    seen.prepareCommit(0);
  }

  private void commit() {
    window.preCommit(0);
    seen.commit(0);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anAckedTupleThatWaitedInItOutlivesADeathAfterAPrepare(boolean recoversByCommit) {
    start();
    window.initState(seen);
    prepareAfter(1, 2);
    commit();
    prepareAfter(3, 4, 5);

    start();
    if (recoversByCommit) {
      commit();
    } else {
      window.preRollback();
      seen.rollback();
    }
    window.initState(seen);
    prepareAfter(3, 4, 5, 6, 7, 8, 9);
    Set<Integer> numbers = new TreeSet<>();
    seen.forEach(entry -> numbers.add(entry.getKey()));
    assertEquals(Set.of(1, 2, 3, 4, 5, 6, 7, 8), numbers);
  }
}
