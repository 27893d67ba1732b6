package stormbridge;

import com.google.gson.Gson;
import com.google.gson.JsonParseException;
import com.google.gson.reflect.TypeToken;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.storm.generated.ComponentCommon;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.SchedulerAssignment;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;

/** One topology at the start of a round. */
final class TopologyView {
  static final Comparator<ExecutorDetails> TASK_ORDER =
      Comparator.comparingInt(ExecutorDetails::getStartTask);

  private static final Gson GSON = new Gson();
  private static final TypeToken<Map<String, Object>> CONF =
      new TypeToken<Map<String, Object>>() {};

  final String id;
  final TopologyDetails details;

  /** Each component's executors in task order. The daemon names one by its index here. */
  final Map<String, List<ExecutorDetails>> components;

  final Map<WorkerSlot, Set<ExecutorDetails>> running;
  final Set<ExecutorDetails> unplaced;

  /**
   * The workers of the last round that Nimbus no longer shows: dead, or wiped by a rebalance.
   * Nimbus does not say which, and after a rebalance some of their executors may no longer exist.
   */
  final Map<WorkerSlot, Set<ExecutorDetails>> former = new HashMap<>();

  /** Which plan last changed the topology, for its status; null if none has. */
  String placedBy;

  /** Set once this round may have changed its assignment. */
  boolean isTouched;

  private final Memory last;

  /**
   * Set if it runs whole, as the last round left it. Most do, and then nothing is worked out anew.
   */
  private final boolean isAsLeft;

  /** What a round leaves for the next. */
  static final class Memory {
    private Map<ExecutorDetails, WorkerSlot> slots;
    private Map<WorkerSlot, Set<ExecutorDetails>> workers;
    private Map<String, List<ExecutorDetails>> components;
    private final Map<String, String> hosts = new HashMap<>();
    private int requestedWorkers;
    private Set<ExecutorDetails> executors;
    private String placedBy;
    private boolean hasRun;

    /** Set if that round's snapshot already showed it so. */
    private boolean wasShown;
  }

  TopologyView(Cluster cluster, TopologyDetails details, Memory last) {
    this.details = details;
    this.last = last;
    id = details.getId();
    placedBy = last == null ? null : last.placedBy;
    Map<ExecutorDetails, WorkerSlot> slots = slots(cluster);
    isAsLeft =
        last != null
            && last.requestedWorkers == details.getNumWorkers()
            && slots.size() == details.getExecutors().size()
            && slots.equals(last.slots);
    if (isAsLeft) {
      components = last.components;
      running = last.workers;
      unplaced = Collections.emptySet();
      return;
    }
    components = new TreeMap<>();
    details
        .getExecutorToComponent()
        .forEach(
            (executor, component) ->
                components.computeIfAbsent(component, c -> new ArrayList<>()).add(executor));
    components.values().forEach(executors -> executors.sort(TASK_ORDER));
    running = workers(slots);
    unplaced = new HashSet<>(cluster.getUnassignedExecutors(details));
    if (last != null && !unplaced.isEmpty()) {
      former.putAll(last.workers);
      former.keySet().removeAll(running.keySet());
    }
  }

  /** Whether the last round's snapshot still holds for it. */
  boolean isAsShown() {
    return isAsLeft && last.wasShown;
  }

  private Map<ExecutorDetails, WorkerSlot> slots(Cluster cluster) {
    SchedulerAssignment assignment = cluster.getAssignmentById(id);
    return assignment == null ? Collections.emptyMap() : assignment.getExecutorToSlot();
  }

  /** A system component, such as the acker, is not in the user's graph, and gives null. */
  ComponentCommon commonOf(String component) {
    StormTopology graph = details.getTopology();
    if (graph.get_spouts().containsKey(component)) {
      return graph.get_spouts().get(component).get_common();
    }
    return graph.get_bolts().containsKey(component)
        ? graph.get_bolts().get(component).get_common()
        : null;
  }

  Map<String, Object> confOf(String component) {
    ComponentCommon common = commonOf(component);
    try {
      Map<String, Object> conf =
          common == null ? null : GSON.fromJson(common.get_json_conf(), CONF);
      return conf == null ? Collections.emptyMap() : conf;
    } catch (JsonParseException e) {
      return Collections.emptyMap(); // As Storm does. The message could quote a password.
    }
  }

  private static Map<WorkerSlot, Set<ExecutorDetails>> workers(
      Map<ExecutorDetails, WorkerSlot> slots) {
    Map<WorkerSlot, Set<ExecutorDetails>> workers = new HashMap<>();
    slots.forEach(
        (executor, slot) -> workers.computeIfAbsent(slot, s -> new HashSet<>()).add(executor));
    return workers;
  }

  /** Numbers executors as the daemon does, leaving out those that no longer exist. */
  Map<String, List<Integer>> numbered(Collection<ExecutorDetails> executors) {
    Map<String, List<Integer>> numbers = new TreeMap<>();
    for (ExecutorDetails executor : executors) {
      String component = details.getExecutorToComponent().get(executor);
      if (component != null) {
        int number = Collections.binarySearch(components.get(component), executor, TASK_ORDER);
        numbers.computeIfAbsent(component, c -> new ArrayList<>()).add(number);
      }
    }
    return numbers;
  }

  /**
   * The former workers that a rebalance left whole. Their JVMs still run, and need only their slots
   * back.
   */
  Map<WorkerSlot, Set<ExecutorDetails>> returnable(RoundView round) {
    Map<WorkerSlot, Set<ExecutorDetails>> whole = new HashMap<>(former);
    whole
        .entrySet()
        .removeIf(
            worker ->
                !running.isEmpty()
                    || !round.isOffered(worker.getKey())
                    || round.cluster.isSlotOccupied(worker.getKey())
                    || !unplaced.containsAll(worker.getValue()));
    return whole;
  }

  boolean hasRun() {
    return !running.isEmpty() || last != null && last.hasRun;
  }

  /** Whether a rebalance has just changed the count of workers or the executors. */
  boolean isResized() {
    return last != null
        && (last.requestedWorkers != details.getNumWorkers()
            || !last.executors.equals(details.getExecutors()));
  }

  /** The host of a supervisor that holds or held one of its workers; null if it was never seen. */
  String hostOf(Cluster cluster, String supervisorId) {
    SupervisorDetails supervisor = cluster.getSupervisorById(supervisorId);
    if (supervisor != null) {
      return supervisor.getHost();
    }
    return last == null ? null : last.hosts.get(supervisorId);
  }

  Memory remember(Cluster cluster) {
    if (isAsLeft && !isTouched) {
      last.wasShown = true;
      return last;
    }
    Memory memory = new Memory();
    memory.slots = new HashMap<>(slots(cluster)); // The assignment's own map is live.
    memory.workers = workers(memory.slots);
    memory.components = components;
    memory.wasShown = unplaced.isEmpty() && !isTouched;
    for (WorkerSlot slot : memory.workers.keySet()) {
      memory.hosts.put(slot.getNodeId(), hostOf(cluster, slot.getNodeId()));
    }
    memory.requestedWorkers = details.getNumWorkers();
    memory.executors = details.getExecutors();
    memory.placedBy = placedBy;
    memory.hasRun = hasRun() || !memory.workers.isEmpty();
    return memory;
  }
}
