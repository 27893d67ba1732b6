package stormbridge;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonParseException;
import com.google.gson.Strictness;
import com.google.gson.annotations.SerializedName;
import java.io.IOException;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.WorkerSlot;

/** The daemon's answer to a round. Nimbus checks nothing that a scheduler does, so this does. */
final class Reply {
  private static final int PROTOCOL = 1;
  private static final Gson GSON = new GsonBuilder().setStrictness(Strictness.STRICT).create();

  private int protocol;

  @SerializedName("plan")
  String planId = "";

  /**
   * The name under which the daemon holds this round, so that the next need only say what changed;
   * or null.
   */
  String base;

  /** The hosts that take no new worker; null while the daemon does not know them. */
  Set<String> cordoned;

  private Map<String, ForTopology> topologies = Collections.emptyMap();

  private static final class ForTopology {
    String status = "";

    /** Set when the daemon knows that it leaves executors without a slot. */
    boolean incomplete;

    /** The topology for which some of its workers must stop, or null. */
    @SerializedName("evicted_for")
    String evictedFor;

    /** Set if workers that Nimbus takes for healthy are replaced: by a move, or on a dead host. */
    boolean moved;

    List<Worker> free = Collections.emptyList();
    List<Worker> assign = Collections.emptyList();
  }

  private static final class Worker {
    String supervisor = "";
    int port;
    Map<String, List<Integer>> executors = Collections.emptyMap();

    WorkerSlot slot() {
      return new WorkerSlot(supervisor, port);
    }
  }

  static Reply parse(String text) throws IOException {
    Reply reply;
    try {
      reply = GSON.fromJson(text, Reply.class);
    } catch (JsonParseException e) {
      throw new IOException("the reply is not the daemon's JSON", e);
    }
    if (reply == null || reply.protocol != PROTOCOL) {
      throw new IOException(
          "the reply is not in protocol " + PROTOCOL + "; use a jar and a daemon of one release");
    }
    reply.planId = Text.oneLine(String.valueOf(reply.planId));
    return reply;
  }

  String status(TopologyView topology) {
    return topologies.get(topology.id).status;
  }

  /** Turns the reply into changes that Storm will take, or throws before anything is touched. */
  Changes check(RoundView round, boolean mayEvict) throws IOException {
    if (!topologies.keySet().equals(round.topologies.keySet())) {
      throw new IOException("reply rejected: it does not list this round's topologies");
    }
    Changes changes = new Changes();
    Set<WorkerSlot> freed = new HashSet<>();
    for (TopologyView topology : round.topologies.values()) {
      ForTopology entry = topologies.get(topology.id);
      require(entry != null && entry.status != null, topology, "it has no status");
      if (entry.evictedFor != null) {
        require(
            mayEvict, topology, "these rules evict nothing, or the user pools could not be read");
        require(
            isForOneThatWaited(entry, round),
            topology,
            "it is evicted for no topology that waits and is then placed");
      }
      for (Worker worker : entry.free) {
        WorkerSlot slot = worker.slot();
        require(
            !topology.unplaced.isEmpty() || entry.evictedFor != null || entry.moved,
            topology,
            "it runs whole, so nothing may be moved");
        require(
            topology.running.containsKey(slot) && freed.add(slot),
            topology,
            slot + " is not its to free");
        changes.free(topology, slot);
      }
    }
    Set<WorkerSlot> assigned = new HashSet<>();
    for (TopologyView topology : round.topologies.values()) {
      ForTopology entry = topologies.get(topology.id);
      Set<ExecutorDetails> waiting = new HashSet<>(topology.unplaced);
      entry.free.forEach(worker -> waiting.addAll(topology.running.get(worker.slot())));
      Map<WorkerSlot, Set<ExecutorDetails>> returnable = topology.returnable(round);
      for (Worker worker : entry.assign) {
        WorkerSlot slot = worker.slot();
        Set<ExecutorDetails> executors = take(waiting, worker, topology);
        require(round.isOffered(slot), topology, slot + " is not a slot on offer");
        require(
            assigned.add(slot) && (freed.contains(slot) || !round.cluster.isSlotOccupied(slot)),
            topology,
            slot + " is occupied");
        String host = round.cluster.getSupervisorById(slot.getNodeId()).getHost();
        require(
            !round.cluster.isBlacklistedHost(host) || executors.equals(returnable.get(slot)),
            topology,
            host + " is blacklisted");
        changes.assign(topology, slot, executors);
      }
      boolean isEvicted = entry.evictedFor != null;
      require(
          waiting.isEmpty() || entry.incomplete && (entry.free.isEmpty() || isEvicted),
          topology,
          waiting.size() + " executors would have no slot");
      require(
          returnable.isEmpty() || !entry.assign.isEmpty() || isEvicted,
          topology,
          "its workers would all be stopped");
    }
    return changes;
  }

  /** One that is evicted may evict another in turn, so this follows the chain. */
  private boolean isForOneThatWaited(ForTopology entry, RoundView round) {
    for (int links = 0; links < topologies.size() && entry.evictedFor != null; links++) {
      TopologyView next = round.topologies.get(entry.evictedFor);
      entry = topologies.get(entry.evictedFor);
      if (entry == null || entry.incomplete || entry.assign.isEmpty()) {
        return false;
      }
      if (!next.unplaced.isEmpty()) {
        return true;
      }
    }
    return false;
  }

  private static Set<ExecutorDetails> take(
      Set<ExecutorDetails> waiting, Worker worker, TopologyView topology) throws IOException {
    Set<ExecutorDetails> taken = new HashSet<>();
    for (Map.Entry<String, List<Integer>> component : worker.executors.entrySet()) {
      List<ExecutorDetails> executors =
          topology.components.getOrDefault(component.getKey(), Collections.emptyList());
      for (int number : component.getValue()) {
        if (number < 0 || number >= executors.size() || !waiting.remove(executors.get(number))) {
          throw rejection(
              topology, component.getKey() + "[" + number + "] does not exist or is placed twice");
        }
        taken.add(executors.get(number));
      }
    }
    require(!taken.isEmpty(), topology, "a worker has no executors");
    return taken;
  }

  private static void require(boolean condition, TopologyView topology, String otherwise)
      throws IOException {
    if (!condition) {
      throw rejection(topology, otherwise);
    }
  }

  private static IOException rejection(TopologyView topology, String cause) {
    return new IOException("reply rejected for " + topology.id + ": " + cause);
  }
}
