# A Trident job that parses a log and sums by page. Pending counts batches, of at most 2,000 lines a spout.
cores: {host-1: 0.45, host-2: 0.45, host-3: 0.45, host-4: 0.45}
app: page-views
components:
  - {id: read, executors: 2}
  - {id: parse, executors: 4}
  - {id: total, executors: 4}
conf:
  topology.workers: 4
  topology.max.spout.pending: 5
  topology.trident.batch.emit.interval.millis: 20
paced_tuples_per_s: 2000
ras_tunings:
  spread: # Requests that fill the cluster evenly.
    topology.worker.max.heap.size.mb: 4096
    topology.component.cpu.pcore.percent: 100
    topology.acker.executors: 4
  proximity: # The same, with neighbours placed together, and one acker.
    topology.worker.max.heap.size.mb: 4096
    topology.component.cpu.pcore.percent: 100
    topology.acker.executors: 1
    topology.ras.order.executors.by.proximity.needs: true
  one-worker: # Nothing is serialised.
    topology.worker.max.heap.size.mb: 4096
    topology.acker.executors: 1
