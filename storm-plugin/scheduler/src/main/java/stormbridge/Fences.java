package stormbridge;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.Config;
import org.apache.storm.DaemonConfig;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.WorkerSlot;

/**
 * The hosts that the fallback must keep one topology off: by cordons, tags, its limit of workers,
 * and isolation.
 */
final class Fences {
  private static final String TAGS = "topology.stormbridge.tags";

  private final RoundView round;
  private final TopologyView topology;
  private final Map<String, Set<String>> tagsByComponent = new HashMap<>();
  private final Map<String, Integer> ownWorkers = new HashMap<>();
  private final Set<String> closedHosts = new HashSet<>();
  private final int mostWorkersOnHost;
  private final int mostHosts;

  Fences(RoundView round, TopologyView topology, Settings settings) {
    this.round = round;
    this.topology = topology;
    mostWorkersOnHost =
        count(topology.details.getConf().get("topology.stormbridge.max.workers.per.host"));
    mostHosts = isolatedHosts(topology, settings);
    for (TopologyView other : round.topologies.values()) {
      if (other != topology && (mostHosts > 0 || isolatedHosts(other, settings) > 0)) {
        round
            .cluster
            .getUsedSlotsByTopologyId(other.id)
            .forEach(slot -> closedHosts.add(hostOf(slot.getNodeId())));
      }
    }
    round.cluster.getUsedSlotsByTopologyId(topology.id).forEach(this::opened);
    closedHosts.removeAll(ownWorkers.keySet());
  }

  private static int isolatedHosts(TopologyView topology, Settings settings) {
    Object byName = settings.clusterConfig.get(DaemonConfig.ISOLATION_SCHEDULER_MACHINES);
    int hosts =
        byName instanceof Map ? count(((Map<?, ?>) byName).get(topology.details.getName())) : 0;
    return hosts > 0
        ? hosts
        : count(topology.details.getConf().get(Config.TOPOLOGY_ISOLATED_MACHINES));
  }

  /** Gives 0 for what is no count, as the daemon does, which also reports it. */
  private static int count(Object value) {
    String text = String.valueOf(value).trim();
    return text.matches("[0-9]{1,9}(\\.0*)?") ? (int) Double.parseDouble(text) : 0;
  }

  private static List<String> names(Object value) {
    List<String> names = new ArrayList<>();
    if (value instanceof Collection) {
      ((Collection<?>) value).forEach(name -> names.add(String.valueOf(name)));
    } else if (value != null) {
      Collections.addAll(names, value.toString().split(","));
    }
    names.replaceAll(String::trim);
    names.removeIf(String::isEmpty);
    return names;
  }

  private String hostOf(String supervisorId) {
    SupervisorDetails supervisor = round.cluster.getSupervisorById(supervisorId);
    return supervisor == null ? supervisorId : supervisor.getHost();
  }

  /** Whether the supervisor may take a further worker. */
  boolean mayOpen(String supervisorId) {
    String host = hostOf(supervisorId);
    int workers = ownWorkers.getOrDefault(host, 0);
    return !closedHosts.contains(host)
        && !round.supervisors.get(supervisorId).cordoned
        && (mostWorkersOnHost == 0 || workers < mostWorkersOnHost)
        && (mostHosts == 0 || workers > 0 || ownWorkers.size() < mostHosts);
  }

  void opened(WorkerSlot slot) {
    ownWorkers.merge(hostOf(slot.getNodeId()), 1, Integer::sum);
  }

  /** Whether the supervisor has the tags that the executor asks for. */
  boolean suits(String supervisorId, ExecutorDetails executor) {
    Set<String> wanted =
        tagsByComponent.computeIfAbsent(
            topology.details.getComponentFromExecutor(executor), this::tagsOf);
    Object meta = round.cluster.getSupervisorById(supervisorId).getSchedulerMeta();
    return wanted.isEmpty()
        || meta instanceof Map && names(((Map<?, ?>) meta).get("tags")).containsAll(wanted);
  }

  private Set<String> tagsOf(String component) {
    Set<String> tags = new HashSet<>(names(topology.details.getConf().get(TAGS)));
    tags.addAll(names(topology.confOf(component).get(TAGS)));
    return tags;
  }
}
