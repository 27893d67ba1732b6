package stormbridge.apps;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.trident.TridentTopology;
import org.apache.storm.trident.operation.BaseFunction;
import org.apache.storm.trident.operation.TridentCollector;
import org.apache.storm.trident.operation.builtin.Sum;
import org.apache.storm.trident.spout.IBatchSpout;
import org.apache.storm.trident.testing.MemoryMapState;
import org.apache.storm.trident.tuple.TridentTuple;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** A Trident job that parses a web server's log and keeps the bytes served for each page. */
final class PageViews {
  private static final int PAGES = 5000;
  private static final int MOST_LINES_IN_A_BATCH = 2000;

  private PageViews() {}

  static StormTopology build(Sizes sizes) {
    TridentTopology topology = new TridentTopology();
    topology
        .newStream("read", new LogSpout())
        .parallelismHint(sizes.executors("read"))
        .shuffle()
        .name("parse")
        .each(new Fields("line"), new Parse(), new Fields("page", "bytes"))
        .parallelismHint(sizes.executors("parse"))
        .groupBy(new Fields("page"))
        .name("total")
        .persistentAggregate(
            new MemoryMapState.Factory(), new Fields("bytes"), new Sum(), new Fields("total"))
        .parallelismHint(sizes.executors("total"));
    return topology.build();
  }

  private static List<Object> line(SplittableRandom random) {
    return List.of(
        "192.0.2.%d - - [01/Jan/2027:10:%02d:00 +0000] \"GET /pages/%d?ref=%x HTTP/1.1\" %d %d"
            .formatted(
                random.nextInt(256),
                random.nextInt(60),
                Feed.zipf(random, PAGES),
                random.nextLong(),
                random.nextInt(20) == 0 ? 404 : 200,
                random.nextInt(100_000)));
  }

  private static final class LogSpout implements IBatchSpout {
    private static final long serialVersionUID = 1;

    private final HashMap<Long, long[]> dueNanosByBatch = new HashMap<>();
    private transient Meter meter;
    private transient List<List<Object>> pool;
    private int next;

    @Override
    public void open(Map<String, Object> conf, TopologyContext context) {
      Feed feed = PageViews::line;
      meter = new Meter(conf, context);
      pool = feed.pool(context.getThisTaskIndex());
    }

    @Override
    public void emitBatch(long batchId, TridentCollector collector) {
      LongStream.Builder dueNanos = LongStream.builder();
      for (int i = 0; i < MOST_LINES_IN_A_BATCH && meter.isDue(); i++) {
        dueNanos.add(meter.take());
        next = (next + 1) % pool.size();
        collector.emit(pool.get(next));
      }
      long[] replayed = dueNanosByBatch.put(batchId, dueNanos.build().toArray());
      for (int i = 0; replayed != null && i < replayed.length; i++) {
        meter.failed();
      }
    }

    @Override
    public void ack(long batchId) {
      long[] dueNanos = dueNanosByBatch.remove(batchId);
      for (int i = 0; dueNanos != null && i < dueNanos.length; i++) {
        meter.acked(dueNanos[i]);
      }
    }

    @Override
    public void close() {}

    @Override
    public Map<String, Object> getComponentConfiguration() {
      return null;
    }

    @Override
    public Fields getOutputFields() {
      return new Fields("line");
    }
  }

  private static final class Parse extends BaseFunction {
    private static final long serialVersionUID = 1;
    private static final Pattern SERVED = Pattern.compile("\"GET ([^? ]+)\\S* \\S+\" 200 (\\d+)$");

    @Override
    public void execute(TridentTuple input, TridentCollector collector) {
      Matcher served = SERVED.matcher(input.getString(0));
      if (served.find()) {
        collector.emit(new Values(served.group(1), Long.valueOf(served.group(2))));
      }
    }
  }
}
