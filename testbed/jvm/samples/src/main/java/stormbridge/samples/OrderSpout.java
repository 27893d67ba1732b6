package stormbridge.samples;

import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** Emits made-up orders, tracked by the ackers, at a steady and light rate. */
final class OrderSpout extends BaseRichSpout {
  private static final long serialVersionUID = 1;
  private static final long NANOS_BETWEEN_ORDERS = 10_000_000;
  private static final int CUSTOMERS = 1000;

  private transient SpoutOutputCollector collector;
  private long sequence;
  private long lastNanos;

  @Override
  public void open(
      Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
    this.collector = collector;
    lastNanos = System.nanoTime();
  }

  @Override
  public void nextTuple() {
    if (System.nanoTime() - lastNanos >= NANOS_BETWEEN_ORDERS) {
      lastNanos = System.nanoTime();
      sequence++;
      collector.emit(
          new Values("customer-" + sequence % CUSTOMERS + "," + sequence % 97), sequence);
    }
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("line"));
  }
}
