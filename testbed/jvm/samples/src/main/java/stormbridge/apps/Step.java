package stormbridge.apps;

import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;

/** A bolt that anchors and acks every tuple, and has one output stream or none. */
abstract class Step extends BaseBasicBolt {
  private static final long serialVersionUID = 1;

  private final Fields fields;

  Step(String... fields) {
    this.fields = new Fields(fields);
  }

  @Override
  public final void declareOutputFields(OutputFieldsDeclarer declarer) {
    if (fields.size() > 0) {
      declarer.declare(fields);
    }
  }
}
