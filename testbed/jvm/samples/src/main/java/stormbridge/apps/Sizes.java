package stormbridge.apps;

import java.util.List;
import java.util.Map;
import org.apache.storm.topology.BoltDeclarer;
import org.apache.storm.topology.TopologyBuilder;

/** Builds a topology with the components' sizes that a scenario gives in testbed.components. */
final class Sizes {
  final TopologyBuilder builder = new TopologyBuilder();
  final List<?> components;

  Sizes(Map<String, Object> conf) {
    components = (List<?>) conf.get("testbed.components");
  }

  static int number(Map<?, ?> component, String key) {
    return component.get(key) instanceof Number number ? number.intValue() : 0;
  }

  int executors(String id) {
    for (Object entry : components) {
      if (entry instanceof Map<?, ?> component && id.equals(component.get("id"))) {
        return number(component, "executors");
      }
    }
    throw new IllegalArgumentException("the scenario does not size the component " + id);
  }

  void spout(String id, Feed feed, String... fields) {
    builder.setSpout(id, new FeedSpout(feed, fields), executors(id));
  }

  BoltDeclarer bolt(String id, Step step) {
    return builder.setBolt(id, step, executors(id));
  }
}
