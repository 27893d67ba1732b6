# Fraud scoring with key skew: one merchant takes 40% of the payments.
cores: {host-1: 0.45, host-2: 0.45, host-3: 0.45, host-4: 0.45}
app: fraud-scoring
components:
  - {id: read, executors: 2}
  - {id: parse, executors: 2}
  - {id: score, executors: 6}
  - {id: alert, executors: 1}
conf:
  topology.workers: 4
  topology.max.spout.pending: 1000
paced_tuples_per_s: 2000
ras_tunings:
  spread: # Requests that fill the cluster evenly.
    topology.worker.max.heap.size.mb: 4096
    topology.component.cpu.pcore.percent: 100
    topology.acker.executors: 4
  proximity: # The same, with neighbours placed together, and one acker.
    topology.worker.max.heap.size.mb: 4096
    topology.component.cpu.pcore.percent: 133
    topology.acker.executors: 1
    topology.ras.order.executors.by.proximity.needs: true
  one-worker: # Nothing is serialised.
    topology.worker.max.heap.size.mb: 4096
    topology.acker.executors: 1
