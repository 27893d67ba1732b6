package stormbridge;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.stream.JsonWriter;
import java.io.IOException;
import java.io.StringWriter;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.Config;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.SharedMemory;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.WorkerSlot;
import org.apache.storm.scheduler.resource.normalization.NormalizedResourceRequest;

/**
 * Writes a round in the snapshot format. Only the user's streams go out: the daemon knows Storm's
 * own.
 */
final class SnapshotWriter {
  private static final Gson GSON = new GsonBuilder().disableHtmlEscaping().create();
  private static final double MAX_QUANTITY = 1e12;
  private static final int MAX_PORT = 65535;

  private final RoundView round;
  private final JsonWriter json;
  private final StringWriter text = new StringWriter();

  SnapshotWriter(RoundView round) {
    this.round = round;
    json = new JsonWriter(text);
  }

  String whole(Rules rules, Map<String, Object> config) throws IOException {
    snapshot(rules, config, false);
    return text.toString();
  }

  /** Writes what differs from the last round, which the daemon holds under a name. */
  String changesSince(String base, Rules rules, Map<String, Object> config) throws IOException {
    json.beginObject().name("base").value(base);
    missing("gone_supervisors", round.last.supervisors.keySet(), round.supervisors.keySet());
    missing("gone_topologies", round.last.topologies.keySet(), round.topologies.keySet());
    json.name("changed");
    snapshot(rules, config, true);
    json.endObject();
    return text.toString();
  }

  private void missing(String name, Set<String> before, Set<String> now) throws IOException {
    json.name(name).beginArray();
    for (String id : before) {
      if (!now.contains(id)) {
        json.value(id);
      }
    }
    json.endArray();
  }

  private void snapshot(Rules rules, Map<String, Object> config, boolean changesOnly)
      throws IOException {
    json.beginObject()
        .name("format")
        .value(1)
        .name("rules")
        .value(rules == Rules.RAS ? "ras" : "default");
    json.name("first_round").value(round.last == null);
    object("config", config);
    json.name("supervisors").beginArray();
    for (SupervisorView supervisor : round.supervisors.values()) {
      if (!changesOnly
          || !supervisor.isAs(round.last.supervisors.get(supervisor.details.getId()))) {
        supervisor(supervisor);
      }
    }
    json.endArray().name("topologies").beginArray();
    Map<String, String> goneHosts = new HashMap<>();
    for (TopologyView topology : round.topologies.values()) {
      if (!changesOnly || !topology.isAsShown()) {
        topology(topology);
      }
      for (Set<WorkerSlot> slots :
          Arrays.asList(topology.running.keySet(), topology.former.keySet())) {
        for (WorkerSlot slot : slots) {
          if (!round.supervisors.containsKey(slot.getNodeId())) {
            goneHosts.put(slot.getNodeId(), topology.hostOf(round.cluster, slot.getNodeId()));
          }
        }
      }
    }
    json.endArray();
    object("gone_hosts", goneHosts);
    json.endObject();
  }

  private void supervisor(SupervisorView view) throws IOException {
    SupervisorDetails supervisor = view.details;
    json.beginObject()
        .name("id")
        .value(supervisor.getId())
        .name("host")
        .value(supervisor.getHost());
    json.name("rack").value(view.rack).name("ports").beginArray();
    for (int port : supervisor.getAllPorts()) {
      if (port > 0 && port <= MAX_PORT) {
        json.value(port);
      }
    }
    json.endArray();
    quantity("cpu", supervisor.getTotalCpu());
    quantity("memory_mb", supervisor.getTotalMemory());
    resources(supervisor.getTotalGenericResources());
    if (supervisor.getSchedulerMeta() instanceof Map) {
      object("meta", supervisor.getSchedulerMeta());
    }
    if (view.cordoned) {
      json.name("cordoned").value(true);
    }
    json.name("blacklisted")
        .value(view.blacklisted)
        .name("greylisted")
        .value(view.greylisted)
        .endObject();
  }

  private void topology(TopologyView topology) throws IOException {
    json.beginObject().name("id").value(topology.id).name("name").value(topology.details.getName());
    json.name("owner").value(topology.details.getTopologySubmitter());
    json.name("launch_time_secs").value(topology.details.getLaunchTime());
    Map<String, Object> config = SchedulingKeys.ofTopology(topology.details.getConf());
    config.put(
        Config.TOPOLOGY_WORKERS,
        topology.details.getNumWorkers()); // `rebalance -n` leaves the conf alone.
    object("config", config);

    Map<String, ComponentCommon> userComponents = new HashMap<>();
    json.name("components").beginArray();
    for (String id : topology.components.keySet()) {
      component(topology, id);
      userComponents.computeIfAbsent(id, topology::commonOf);
    }
    json.endArray().name("streams").beginArray();
    for (Map.Entry<String, ComponentCommon> receiver : userComponents.entrySet()) {
      for (Map.Entry<GlobalStreamId, Grouping> input :
          receiver.getValue().get_inputs().entrySet()) {
        if (userComponents.containsKey(input.getKey().get_componentId())) {
          json.beginObject()
              .name("from")
              .value(input.getKey().get_componentId())
              .name("to")
              .value(receiver.getKey());
          json.name("name")
              .value(input.getKey().get_streamId())
              .name("grouping")
              .value(grouping(input.getValue()))
              .endObject();
        }
      }
    }
    json.endArray();
    workers(topology);
    json.name("stalled")
        .value(topology.hasRun() && topology.running.isEmpty() && topology.former.isEmpty());
    json.endObject();
  }

  private void component(TopologyView topology, String id) throws IOException {
    List<ExecutorDetails> executors = topology.components.get(id);
    ExecutorDetails first = executors.get(0);
    json.beginObject().name("id").value(id).name("executors").value(executors.size());
    json.name("kind")
        .value(topology.details.getTopology().get_spouts().containsKey(id) ? "spout" : "bolt");
    json.name("tasks")
        .value(executors.get(executors.size() - 1).getEndTask() - first.getStartTask() + 1);
    NormalizedResourceRequest request = topology.details.getTotalResources(first);
    quantity("cpu", request.getTotalCpu());
    quantity("on_heap_mb", request.getOnHeapMemoryMb());
    quantity("off_heap_mb", request.getOffHeapMemoryMb());
    Map<String, Double> generic = request.toNormalizedMap();
    NormalizedResourceRequest.removeNonGenericResources(generic);
    resources(generic);
    json.name("shared_memory").beginArray();
    for (SharedMemory region :
        topology.details.getSharedMemoryRequests(Collections.singleton(first))) {
      json.beginObject().name("name").value(region.get_name());
      quantity("on_heap_mb", region.get_on_heap());
      quantity("off_heap_worker_mb", region.get_off_heap_worker());
      quantity("off_heap_node_mb", region.get_off_heap_node());
      json.endObject();
    }
    json.endArray();
    object("config", SchedulingKeys.ofTopology(topology.confOf(id)));
    json.endObject();
  }

  private static String grouping(Grouping grouping) {
    switch (grouping.getSetField()) {
      case FIELDS:
        return grouping.get_fields().isEmpty() ? "global" : "fields";
      case CUSTOM_OBJECT:
      case CUSTOM_SERIALIZED:
        return "custom";
      default:
        return grouping.getSetField().getFieldName();
    }
  }

  private void workers(TopologyView topology) throws IOException {
    json.name("workers").beginArray();
    for (Map.Entry<WorkerSlot, Set<ExecutorDetails>> worker : topology.running.entrySet()) {
      beginWorker(topology, worker.getKey(), worker.getValue()).endObject();
    }
    json.endArray().name("former_workers").beginArray();
    for (Map.Entry<WorkerSlot, Set<ExecutorDetails>> worker : topology.former.entrySet()) {
      Set<ExecutorDetails> waiting = new HashSet<>(worker.getValue());
      boolean regrouped = waiting.retainAll(topology.unplaced);
      beginWorker(topology, worker.getKey(), waiting)
          .name("regrouped")
          .value(regrouped)
          .endObject();
    }
    json.endArray();
  }

  private JsonWriter beginWorker(
      TopologyView topology, WorkerSlot slot, Collection<ExecutorDetails> executors)
      throws IOException {
    json.beginObject()
        .name("supervisor")
        .value(slot.getNodeId())
        .name("port")
        .value(slot.getPort());
    json.name("executors").beginObject();
    for (Map.Entry<String, List<Integer>> component : topology.numbered(executors).entrySet()) {
      json.name(component.getKey()).beginArray();
      for (int number : component.getValue()) {
        json.value(number);
      }
      json.endArray();
    }
    json.endObject();
    return json;
  }

  /** Storm lists every resource that it has ever heard of, most of them at zero. */
  private void resources(Map<String, Double> amounts) throws IOException {
    json.name("resources").beginObject();
    for (Map.Entry<String, Double> amount : amounts.entrySet()) {
      if (amount.getValue() > 0) {
        quantity(amount.getKey(), amount.getValue());
      }
    }
    json.endObject();
  }

  /**
   * Storm lets a negative request through. One topology's slip must not spoil the round for all.
   */
  private void quantity(String name, double amount) throws IOException {
    json.name(name).value(amount > 0 ? Math.min(amount, MAX_QUANTITY) : 0);
  }

  private void object(String name, Object map) throws IOException {
    GSON.toJson(map, Map.class, json.name(name));
  }
}
