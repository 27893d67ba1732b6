package stormbridge.worker;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.storm.daemon.Acker;
import org.apache.storm.generated.NodeInfo;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.task.WorkerTopologyContext;
import stormbridge.output.OutputBackup;

/** Writes the exact totals that show whether a paused topology is drained (control/drained.go). */
final class CountsWriter {
  private CountsWriter() {}

  /** Takes the context of any one of the worker's tasks. */
  static byte[] write(TopologyContext context, List<TaskCounts> tasks) {
    JsonObject counts = new JsonObject();
    counts.addProperty("topology", context.getStormId());
    counts.addProperty("port", context.getThisWorkerPort());
    counts.addProperty("started_ms", ManagementFactory.getRuntimeMXBean().getStartTime());
    counts.addProperty("component", context.getThisComponentId());
    counts.addProperty("task_index", context.getThisTaskIndex());
    long sent = 0;
    long executed = 0;
    long pending = 0;
    int tracked = 0;
    int untracked = 0;
    for (TaskCounts task : tasks) {
      executed += task.executed - task.executedChatter;
      long trees = task.sent(Acker.ACKER_INIT_STREAM_ID::equals);
      if (!task.componentId.equals(Acker.ACKER_COMPONENT_ID)) { // Spouts execute nothing.
        // What output backup replays is pending at its spout, so it need not be counted here.
        sent += task.sent(stream -> !stream.equals(OutputBackup.STREAM));
      }
      if (trees > 0) {
        tracked++;
        pending += Math.max(0, trees - task.completed);
      } else if (task.isSpout && task.sent(stream -> !stream.startsWith("__")) > 0) {
        untracked++;
      }
    }
    counts.addProperty("sent", sent);
    counts.addProperty("executed", executed);
    counts.addProperty("pending", pending);
    counts.addProperty("tracked_spouts", tracked);
    counts.addProperty("untracked_spouts", untracked);
    tasks.stream()
        .filter(task -> task.workerContext != null)
        .findAny()
        .ifPresent(task -> addRoutes(counts, task.workerContext));
    return counts.toString().getBytes(StandardCharsets.UTF_8);
  }

  private static void addRoutes(JsonObject counts, WorkerTopologyContext context) {
    Map<Integer, NodeInfo> byTask;
    try {
      byTask = context.getTaskToNodePort().get();
    } catch (LinkageError | NullPointerException e) {
      return; // This Storm does not show them, so the daemon waits for as long as they can take.
    }
    Set<String> slots = new TreeSet<>();
    byTask.values().forEach(s -> slots.add(s.get_node() + ":" + s.get_port().iterator().next()));
    JsonArray routes = new JsonArray();
    slots.forEach(routes::add);
    counts.add("routes", routes);
  }
}
