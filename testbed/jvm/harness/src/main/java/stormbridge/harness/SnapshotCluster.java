package stormbridge.harness;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.storm.Config;
import org.apache.storm.daemon.Acker;
import org.apache.storm.daemon.nimbus.Nimbus;
import org.apache.storm.generated.Bolt;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.ComponentObject;
import org.apache.storm.generated.GlobalStreamId;
import org.apache.storm.generated.Grouping;
import org.apache.storm.generated.NullStruct;
import org.apache.storm.generated.SharedMemory;
import org.apache.storm.generated.SpoutSpec;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.metric.StormMetricsRegistry;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.Topologies;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;
import org.apache.storm.scheduler.resource.normalization.ResourceMetrics;
import org.apache.storm.utils.Utils;

/** A snapshot file as Storm's own objects, all of them new, as Nimbus makes them for each round. */
final class SnapshotCluster {
  static final ObjectMapper JSON = new ObjectMapper();
  private static final Map<String, Object> DEFAULTS = Utils.readDefaultConfig();
  private static final ResourceMetrics METRICS = new ResourceMetrics(new StormMetricsRegistry());

  final Map<String, Object> conf = new HashMap<>(DEFAULTS);
  final Map<String, TopologyDetails> topologies = new LinkedHashMap<>();
  final Cluster cluster;

  /** Each component's executors in task order, by topology. */
  private final Map<String, Map<String, List<ExecutorDetails>>> executors = new HashMap<>();

  /** Leaves every executor without a slot. */
  SnapshotCluster(JsonNode snapshot) {
    conf.putAll(map(snapshot.path("config")));
    Map<String, SupervisorDetails> supervisors = new HashMap<>();
    Map<String, List<String>> racks = new HashMap<>();
    Set<String> blacklist = new HashSet<>();
    Set<String> greylist = new HashSet<>();
    for (JsonNode node : snapshot.path("supervisors")) {
      SupervisorDetails supervisor = supervisor(node);
      supervisors.put(supervisor.getId(), supervisor);
      List<String> hosts =
          racks.computeIfAbsent(
              node.path("rack").asText("/default-rack"), rack -> new ArrayList<>());
      if (!hosts.contains(supervisor.getHost())) {
        hosts.add(supervisor.getHost());
      }
      if (node.path("blacklisted").asBoolean()) {
        blacklist.add(supervisor.getHost());
      }
      if (node.path("greylisted").asBoolean()) {
        greylist.add(supervisor.getId());
      }
    }
    snapshot
        .path("topologies")
        .forEach(node -> topologies.put(node.path("id").asText(), topology(node)));
    cluster =
        new Cluster(
            new Nimbus.StandaloneINimbus(),
            METRICS,
            supervisors,
            Map.of(),
            new Topologies(topologies),
            conf);
    cluster.setNetworkTopography(racks);
    cluster.setBlacklistedHosts(blacklist);
    cluster.setGreyListedSupervisors(greylist);
  }

  static Map<String, Object> map(JsonNode node) {
    return node.isObject()
        ? JSON.convertValue(node, new TypeReference<HashMap<String, Object>>() {})
        : new HashMap<>();
  }

  private static SupervisorDetails supervisor(JsonNode node) {
    Map<String, Double> resources =
        new HashMap<>(
            Map.of(
                "cpu.pcore.percent",
                node.path("cpu").asDouble(),
                "memory.mb",
                node.path("memory_mb").asDouble()));
    node.path("resources")
        .properties()
        .forEach(resource -> resources.put(resource.getKey(), resource.getValue().asDouble()));
    List<Integer> ports = new ArrayList<>();
    node.path("ports").forEach(port -> ports.add(port.asInt()));
    String id = node.path("id").asText();
    return new SupervisorDetails(
        id, node.path("host").asText(id), map(node.path("meta")), ports, resources);
  }

  private TopologyDetails topology(JsonNode node) {
    String id = node.path("id").asText();
    Map<String, Object> topologyConf = new HashMap<>(conf);
    topologyConf.putAll(map(node.path("config")));
    topologyConf.put(Config.TOPOLOGY_NAME, node.path("name").asText(id));
    StormTopology graph = new StormTopology(new HashMap<>(), new HashMap<>(), new HashMap<>());
    Map<String, ComponentCommon> commons = new HashMap<>();
    Map<ExecutorDetails, String> componentOf = new HashMap<>();
    executors.put(id, new TreeMap<>());
    for (JsonNode component : node.path("components")) {
      String name = component.path("id").asText();
      List<ExecutorDetails> own = new ArrayList<>();
      while (own.size() < component.path("executors").asInt()) {
        own.add(new ExecutorDetails(componentOf.size() + 1, componentOf.size() + 1));
        componentOf.put(own.get(own.size() - 1), name);
      }
      executors.get(id).put(name, own);
      if (name.equals(Acker.ACKER_COMPONENT_ID)) { // Nimbus keeps it out of the graph.
        topologyConf.putAll(requests("topology.acker.", component));
      } else {
        commons.put(name, addComponent(graph, component));
      }
    }
    for (JsonNode stream : node.path("streams")) {
      String from = stream.path("from").asText();
      String to = stream.path("to").asText();
      if (!Utils.isSystemId(from) && !Utils.isSystemId(to)) {
        commons
            .get(to)
            .put_to_inputs(
                new GlobalStreamId(from, stream.path("name").asText()),
                grouping(stream.path("grouping").asText()));
      }
    }
    int workers = ((Number) topologyConf.get(Config.TOPOLOGY_WORKERS)).intValue();
    return new TopologyDetails(
        id,
        topologyConf,
        graph,
        workers,
        componentOf,
        node.path("launch_time_secs").asInt(),
        node.path("owner").asText("nobody"));
  }

  private static Map<String, Object> requests(String prefix, JsonNode component) {
    return Map.of(
        prefix + "cpu.pcore.percent", component.path("cpu").asDouble(),
        prefix + "resources.onheap.memory.mb", component.path("on_heap_mb").asDouble(),
        prefix + "resources.offheap.memory.mb", component.path("off_heap_mb").asDouble());
  }

  private static ComponentCommon addComponent(StormTopology graph, JsonNode component) {
    String name = component.path("id").asText();
    Map<String, Object> componentConf = map(component.path("config"));
    componentConf.putAll(requests("topology.component.", component));
    componentConf.put(Config.TOPOLOGY_COMPONENT_RESOURCES_MAP, map(component.path("resources")));
    ComponentCommon common = new ComponentCommon(new HashMap<>(), new HashMap<>());
    common.set_parallelism_hint(component.path("executors").asInt());
    common.set_json_conf(JSON.valueToTree(componentConf).toString());
    ComponentObject code = ComponentObject.serialized_java(new byte[0]);
    if (component.path("kind").asText().equals("spout")) {
      graph.put_to_spouts(name, new SpoutSpec(code, common));
    } else {
      graph.put_to_bolts(name, new Bolt(code, common));
    }
    Set<String> regions = new HashSet<>();
    for (JsonNode node : component.path("shared_memory")) {
      SharedMemory region = new SharedMemory(node.path("name").asText());
      region.set_on_heap(node.path("on_heap_mb").asDouble());
      region.set_off_heap_worker(node.path("off_heap_worker_mb").asDouble());
      region.set_off_heap_node(node.path("off_heap_node_mb").asDouble());
      regions.add(region.get_name());
      graph.put_to_shared_memory(region.get_name(), region);
      graph.put_to_component_to_shared_memory(name, regions);
    }
    return common;
  }

  private static Grouping grouping(String name) {
    return switch (name) {
      case "shuffle" -> Grouping.shuffle(new NullStruct());
      case "local_or_shuffle" -> Grouping.local_or_shuffle(new NullStruct());
      case "fields" -> Grouping.fields(List.of("key"));
      case "global" -> Grouping.fields(List.of());
      case "all" -> Grouping.all(new NullStruct());
      case "none" -> Grouping.none(new NullStruct());
      case "direct" -> Grouping.direct(new NullStruct());
      default -> Grouping.custom_serialized(new byte[0]);
    };
  }

  /** Reads the workers of one topology of a snapshot or a plan. */
  Map<WorkerSlot, List<ExecutorDetails>> workers(JsonNode topology) {
    Map<WorkerSlot, List<ExecutorDetails>> workers = new LinkedHashMap<>();
    for (JsonNode worker : topology.path("workers")) {
      List<ExecutorDetails> members = new ArrayList<>();
      for (Map.Entry<String, JsonNode> component : worker.path("executors").properties()) {
        component
            .getValue()
            .forEach(
                number ->
                    members.add(
                        executors
                            .get(topology.path("id").asText())
                            .get(component.getKey())
                            .get(number.asInt())));
      }
      workers.put(
          new WorkerSlot(worker.path("supervisor").asText(), worker.path("port").asInt()), members);
    }
    return workers;
  }

  void assign(JsonNode topology) {
    workers(topology)
        .forEach((slot, members) -> cluster.assign(slot, topology.path("id").asText(), members));
  }

  /** Gives the assignments as a plan file has them. */
  Map<String, Object> plan() {
    List<Object> plans = new ArrayList<>();
    topologies.forEach(
        (id, details) -> {
          Map<WorkerSlot, Map<String, List<Integer>>> numbers = new HashMap<>();
          Map<ExecutorDetails, WorkerSlot> slots =
              cluster.getAssignmentById(id) == null
                  ? Map.of()
                  : cluster.getAssignmentById(id).getExecutorToSlot();
          slots.forEach(
              (executor, slot) -> {
                String component = details.getComponentFromExecutor(executor);
                int number =
                    executor.getStartTask()
                        - executors.get(id).get(component).get(0).getStartTask();
                numbers
                    .computeIfAbsent(slot, s -> new HashMap<>())
                    .computeIfAbsent(component, c -> new ArrayList<>())
                    .add(number);
              });
          List<Object> workers = new ArrayList<>();
          numbers.forEach(
              (slot, members) ->
                  workers.add(
                      Map.of(
                          "supervisor",
                          slot.getNodeId(),
                          "port",
                          slot.getPort(),
                          "executors",
                          members)));
          plans.add(
              Map.of("id", id, "workers", workers, "why", String.valueOf(cluster.getStatus(id))));
        });
    return Map.of("topologies", plans);
  }
}
