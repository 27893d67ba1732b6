package stormbridge.output;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.storm.Config;
import org.apache.storm.generated.Bolt;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.task.TopologyContext;
import stormbridge.common.Numbers;

/** What bounds one sender, from its conf and its place in the graph. */
final class Limits {
  /** The tuples that it may keep before it takes no more input. */
  final int kept;

  /** By receiving task: the tuples that may be on their way to it. */
  final Map<Integer, Integer> windows;

  Limits(int kept, Map<Integer, Integer> windows) {
    this.kept = kept;
    this.windows = windows;
  }

  /**
   * The windows of all senders together leave a receiver's queue far from full. Were two
   * neighbours' both full, the tuples one way and the answers the other would wait for each other.
   */
  static Limits of(Map<String, Object> conf, TopologyContext context, int mostPending) {
    int queue = Numbers.read(conf, Config.TOPOLOGY_EXECUTOR_RECEIVE_BUFFER_SIZE, 32768);
    Map<Integer, Integer> windows = new HashMap<>();
    context
        .getThisTargets()
        .values()
        .forEach(
            targets -> {
              for (String receiver : targets.keySet()) {
                int senders = 0;
                for (String sender :
                    context.getSources(receiver).keySet().stream()
                        .map(GlobalStreamId::get_componentId)
                        .collect(Collectors.toSet())) {
                  senders += context.getComponentTasks(sender).size();
                }
                int window = Math.max(32, queue / 4 / senders);
                context.getComponentTasks(receiver).forEach(task -> windows.put(task, window));
              }
            });
    int kept = Numbers.read(conf, "topology.stormbridge.backup.output.tuples", 100_000);
    return new Limits(Math.min(kept, mostPending), windows);
  }

  /**
   * Lists the task of a direct tuple, unless it does not take the stream, when Storm drops that.
   */
  static List<Integer> takers(TopologyContext context, int task, String stream) {
    Bolt receiver = context.getRawTopology().get_bolts().get(context.getComponentId(task));
    GlobalStreamId id = new GlobalStreamId(context.getThisComponentId(), stream);
    return receiver != null && receiver.get_common().get_inputs().containsKey(id)
        ? Collections.singletonList(task)
        : Collections.emptyList();
  }
}
