package stormbridge.samples;

import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Splits an order into its customer and amount. */
final class ParseBolt extends BaseBasicBolt {
  private static final long serialVersionUID = 1;

  @Override
  public void execute(Tuple order, BasicOutputCollector collector) {
    String[] parts = order.getString(0).split(",");
    collector.emit(new Values(parts[0], Long.valueOf(parts[1])));
  }

  @Override
  public void declareOutputFields(OutputFieldsDeclarer declarer) {
    declarer.declare(new Fields("customer", "cents"));
    declarer.declareStream("routed", true, new Fields("customer", "cents"));
  }
}
