package stormbridge.samples;

import java.util.HashMap;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Tuple;

/** Sums each customer's orders. */
final class TotalBolt extends BaseBasicBolt {
  private static final long serialVersionUID = 1;

  private final HashMap<String, Long> centsByCustomer = new HashMap<>();

  @Override
  public void execute(Tuple order, BasicOutputCollector collector) {
    centsByCustomer.merge(order.getString(0), order.getLong(1), Long::sum);
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {}
}
