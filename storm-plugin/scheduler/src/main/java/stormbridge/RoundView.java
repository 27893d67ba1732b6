package stormbridge;

import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.SupervisorDetails;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;

/** Nimbus's state at the start of a round, joined with what the shim remembers of the last. */
final class RoundView {
  final Cluster cluster;
  final boolean isFirst;
  final Map<String, TopologyView> topologies = new TreeMap<>();

  RoundView(Cluster cluster, Map<String, TopologyView.Memory> memory) {
    this.cluster = cluster;
    isFirst = memory == null;
    for (TopologyDetails details : cluster.getTopologies()) {
      topologies.put(
          details.getId(),
          new TopologyView(cluster, details, isFirst ? null : memory.get(details.getId())));
    }
  }

  /** Whether the slot's supervisor is alive and lists the port. The host may be blacklisted. */
  boolean isOffered(WorkerSlot slot) {
    SupervisorDetails supervisor = cluster.getSupervisorById(slot.getNodeId());
    return supervisor != null && supervisor.getAllPorts().contains(slot.getPort());
  }

  Map<String, TopologyView.Memory> remember() {
    Map<String, TopologyView.Memory> memory = new HashMap<>();
    topologies.forEach((id, topology) -> memory.put(id, topology.remember(cluster)));
    return memory;
  }
}
