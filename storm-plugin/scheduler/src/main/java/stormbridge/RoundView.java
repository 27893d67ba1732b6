package stormbridge;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;

/** Nimbus's state at the start of a round, joined with what the shim remembers of the last. */
final class RoundView {
  final Cluster cluster;
  final Map<String, TopologyView> topologies = new TreeMap<>();
  final Map<String, SupervisorView> supervisors = new HashMap<>();

  /** What the last round left; null before the first. */
  final Memory last;

  /** What a round leaves for the next. */
  static final class Memory {
    final Map<String, TopologyView.Memory> topologies = new HashMap<>();
    final Map<String, SupervisorView> supervisors = new HashMap<>();
  }

  RoundView(Cluster cluster, Memory last, Set<String> cordonedHosts) {
    this.cluster = cluster;
    this.last = last;
    for (TopologyDetails details : cluster.getTopologies()) {
      String id = details.getId();
      topologies.put(
          id, new TopologyView(cluster, details, last == null ? null : last.topologies.get(id)));
    }
    Map<String, String> rackOfHost = new HashMap<>();
    cluster
        .getNetworkTopography()
        .forEach((rack, hosts) -> hosts.forEach(host -> rackOfHost.put(host, rack)));
    Set<String> greylisted = new HashSet<>(cluster.getGreyListedSupervisors());
    for (SupervisorDetails details : cluster.getSupervisors().values()) {
      String host = details.getHost();
      supervisors.put(
          details.getId(),
          new SupervisorView(
              details,
              rackOfHost.get(host),
              cluster.isBlacklistedHost(host),
              greylisted.contains(details.getId()),
              cordonedHosts.contains(host)));
    }
  }

  /** Whether the slot's supervisor is alive and lists the port. The host may be blacklisted. */
  boolean isOffered(WorkerSlot slot) {
    SupervisorDetails supervisor = cluster.getSupervisorById(slot.getNodeId());
    return supervisor != null && supervisor.getAllPorts().contains(slot.getPort());
  }

  Memory remember() {
    Memory memory = new Memory();
    topologies.forEach((id, topology) -> memory.topologies.put(id, topology.remember(cluster)));
    memory.supervisors.putAll(supervisors);
    return memory;
  }
}
