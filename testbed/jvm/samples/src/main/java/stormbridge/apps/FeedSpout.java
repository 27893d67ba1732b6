package stormbridge.apps;

import java.util.List;
import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;

/** Emits a feed at the meter's pace, tracked by the ackers. */
final class FeedSpout extends BaseRichSpout {
  private static final long serialVersionUID = 1;

  private final Feed feed;
  private final Fields fields;
  private transient SpoutOutputCollector collector;
  private transient Meter meter;
  private transient List<List<Object>> pool;
  private int next;

  FeedSpout(Feed feed, String... fields) {
    this.feed = feed;
    this.fields = new Fields(fields);
  }

  @Override
  public void open(
      Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
    this.collector = collector;
    meter = new Meter(conf, context);
    pool = feed.pool(context.getThisTaskIndex());
  }

  @Override
  public void nextTuple() {
    if (meter.isDue()) {
      next = (next + 1) % pool.size();
      collector.emit(pool.get(next), meter.take());
    }
  }

  @Override
  public void ack(Object dueNanos) {
    meter.acked((Long) dueNanos);
  }

  @Override
  public void fail(Object dueNanos) {
    meter.failed();
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(fields);
  }
}
