package stormbridge.output;

import com.google.gson.GsonBuilder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import org.apache.storm.Config;
import org.apache.storm.generated.Bolt;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.NullStruct;
import org.apache.storm.generated.SpoutSpec;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.generated.StreamInfo;
import org.apache.storm.grouping.CustomStreamGrouping;
import org.apache.storm.spout.ISpout;
import org.apache.storm.task.IBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.utils.Utils;

/**
 * Has every sender of a topology keep what it emits until the receiver has made it safe, and replay
 * it as soon as a lost receiver is back. docs/backup.md has what that guarantees.
 */
public final class OutputBackup {
  /** Carries all but first deliveries, both ways along each edge, and from a bolt to itself. */
  public static final String STREAM = "$backup";

  private OutputBackup() {}

  /** Gives the topology to submit. Call it last, on what createTopology gave. */
  public static StormTopology wrap(StormTopology built) {
    StormTopology topology = built.deepCopy();
    topology.get_spouts().forEach(OutputBackup::wrapSpout);
    topology.get_bolts().forEach(OutputBackup::wrapBolt);
    built
        .get_bolts()
        .forEach(
            (id, bolt) -> {
              subscribe(topology, id, id);
              for (GlobalStreamId input : bolt.get_common().get_inputs().keySet()) {
                String sender = input.get_componentId();
                if (built.get_bolts().containsKey(sender)) {
                  subscribe(topology, sender, id);
                }
                if (!Utils.isSystemId(sender)) {
                  subscribe(topology, id, sender);
                }
              }
            });
    return topology;
  }

  private static void wrapSpout(String id, SpoutSpec spec) {
    if (id.startsWith("$mastercoord")) {
      throw new IllegalArgumentException("Trident replays whole batches, so it cannot be wrapped");
    }
    // Storm would count the trees that a loss has broken until they time out, so the wrapper
    // counts.
    ComponentCommon common = spec.get_common();
    Map<String, Object> conf = new HashMap<>(Utils.parseJson(common.get_json_conf()));
    Object ownLimit = conf.put(Config.TOPOLOGY_MAX_SPOUT_PENDING, 0);
    common.set_json_conf(new GsonBuilder().serializeNulls().create().toJson(conf));
    ISpout spout = unpack(id, spec.get_spout_object(), common, ISpout.class);
    spec.set_spout_object(pack(new BackedUpSpout(spout, (Number) ownLimit)));
  }

  private static void wrapBolt(String id, Bolt spec) {
    ComponentCommon common = spec.get_common();
    spec.set_bolt_object(
        pack(new BackedUpBolt(unpack(id, spec.get_bolt_object(), common, IBolt.class))));
    for (Grouping grouping : common.get_inputs().values()) {
      if (grouping.is_set_custom_object()) {
        throw new IllegalArgumentException(id + " has a grouping that is not a Java object");
      } else if (grouping.is_set_custom_serialized()) {
        CustomStreamGrouping custom =
            Utils.javaDeserialize(grouping.get_custom_serialized(), CustomStreamGrouping.class);
        grouping.set_custom_serialized(Utils.javaSerialize(new TicketlessGrouping(custom)));
      }
    }
  }

  private static <T> T unpack(
      String id, ComponentObject object, ComponentCommon common, Class<T> type) {
    if (common.get_streams().containsKey(STREAM)) {
      throw new IllegalArgumentException("the topology has been wrapped already");
    } else if (!object.is_set_serialized_java()) {
      throw new IllegalArgumentException(id + " is not a Java object, so it cannot be wrapped");
    }
    common.put_to_streams(
        STREAM, new StreamInfo(new ArrayList<>(Collections.singleton("message")), true));
    return Utils.javaDeserialize(object.get_serialized_java(), type);
  }

  private static ComponentObject pack(Object component) {
    return ComponentObject.serialized_java(Utils.javaSerialize(component));
  }

  private static void subscribe(StormTopology topology, String receiver, String sender) {
    topology
        .get_bolts()
        .get(receiver)
        .get_common()
        .put_to_inputs(new GlobalStreamId(sender, STREAM), Grouping.direct(new NullStruct()));
  }

  /**
   * Takes the stream out of the graph that users' code sees, where a window would wait for its
   * watermark. Storm routes by a copy that it has made by now.
   */
  static void hideStream(TopologyContext context) {
    StormTopology topology = context.getRawTopology();
    synchronized (topology) {
      for (String id : context.getComponentIds()) {
        ComponentCommon common = context.getComponentCommon(id);
        if (common.get_streams().containsKey(STREAM)) {
          Map<GlobalStreamId, Grouping> inputs = new HashMap<>(common.get_inputs());
          inputs.keySet().removeIf(input -> input.get_streamId().equals(STREAM));
          Map<String, StreamInfo> streams = new HashMap<>(common.get_streams());
          streams.remove(STREAM);
          common.set_inputs(inputs);
          common.set_streams(streams);
        }
      }
    }
  }
}
