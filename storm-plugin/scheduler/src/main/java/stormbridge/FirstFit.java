package stormbridge;

import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.storm.Config;
import org.apache.storm.scheduler.Cluster;
import org.apache.storm.scheduler.ExecutorDetails;
import org.apache.storm.scheduler.TopologyDetails;
import org.apache.storm.scheduler.WorkerSlot;
import org.apache.storm.scheduler.resource.normalization.NormalizedResourceOffer;
import org.apache.storm.scheduler.resource.normalization.NormalizedResourceRequest;

/** The fallback under ras rules: new workers, within declared capacity and the heap cap. */
final class FirstFit {
  private final Cluster cluster;
  private final TopologyDetails topology;
  private final FreeSlots slots;
  private final boolean oneExecutor;
  private final boolean oneComponent;
  private final Map<String, NormalizedResourceOffer> room = new HashMap<>();
  private final Map<WorkerSlot, Set<ExecutorDetails>> workers = new LinkedHashMap<>();
  private final Map<WorkerSlot, Double> heapMb = new HashMap<>();

  FirstFit(Cluster cluster, TopologyDetails topology, FreeSlots slots) {
    this.cluster = cluster;
    this.topology = topology;
    this.slots = slots;
    oneExecutor =
        Boolean.TRUE.equals(topology.getConf().get(Config.TOPOLOGY_RAS_ONE_EXECUTOR_PER_WORKER));
    oneComponent =
        Boolean.TRUE.equals(topology.getConf().get(Config.TOPOLOGY_RAS_ONE_COMPONENT_PER_WORKER));
  }

  /** Places all of the executors, or none. */
  Map<WorkerSlot, Set<ExecutorDetails>> place(List<ExecutorDetails> executors) {
    executors.sort(
        Comparator.comparing(topology::getTotalCpuReqTask)
            .thenComparing(topology::getTotalMemReqTask)
            .reversed());
    for (ExecutorDetails executor : executors) {
      NormalizedResourceRequest request = topology.getTotalResources(executor);
      WorkerSlot slot =
          workers.keySet().stream()
              .filter(open -> admits(open, executor))
              .findFirst()
              .orElseGet(
                  () ->
                      slots.take(
                          supervisor -> room(supervisor).couldHoldIgnoringSharedMemory(request)));
      if (slot == null || request.getOnHeapMemoryMb() > topology.getTopologyWorkerMaxHeapSize()) {
        return Collections.emptyMap();
      }
      workers.computeIfAbsent(slot, s -> new HashSet<>()).add(executor);
      heapMb.merge(slot, request.getOnHeapMemoryMb(), Double::sum);
      room(slot.getNodeId()).remove(request, cluster.getResourceMetrics());
    }
    return workers;
  }

  private boolean admits(WorkerSlot slot, ExecutorDetails executor) {
    NormalizedResourceRequest request = topology.getTotalResources(executor);
    Map<ExecutorDetails, String> components = topology.getExecutorToComponent();
    return !oneExecutor
        && heapMb.get(slot) + request.getOnHeapMemoryMb() <= topology.getTopologyWorkerMaxHeapSize()
        && (!oneComponent
            || components.get(executor).equals(components.get(workers.get(slot).iterator().next())))
        && room(slot.getNodeId()).couldHoldIgnoringSharedMemory(request);
  }

  private NormalizedResourceOffer room(String supervisorId) {
    return room.computeIfAbsent(
        supervisorId,
        id -> {
          NormalizedResourceOffer offer =
              new NormalizedResourceOffer(cluster.getSupervisorById(id).getTotalResources());
          offer.remove(cluster.getAllScheduledResourcesForNode(id), cluster.getResourceMetrics());
          return offer;
        });
  }
}
