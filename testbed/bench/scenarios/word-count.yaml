# Word count: ten small tuples for each input, grouped by word.
cores: {host-1: 0.45, host-2: 0.45, host-3: 0.45, host-4: 0.45}
app: word-count
components:
  - {id: read, executors: 2}
  - {id: split, executors: 4}
  - {id: count, executors: 4}
conf:
  topology.workers: 4
  topology.max.spout.pending: 1000
paced_tuples_per_s: 500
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
