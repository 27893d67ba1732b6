# An IoT ETL chain, on two racks with a slow link between them.
cores: {near-1: 0.45, near-2: 0.45, far-1: 0.45, far-2: 0.45}
link_mbps: 20
app: sensor-etl
components:
  - {id: read, executors: 2}
  - {id: parse, executors: 4}
  - {id: range, executors: 2}
  - {id: bloom, executors: 2}
  - {id: interpolate, executors: 4}
  - {id: annotate, executors: 2}
  - {id: publish, executors: 2}
conf:
  topology.workers: 4
  topology.max.spout.pending: 1000
paced_tuples_per_s: 1000
ras_tunings:
  spread: # Requests that fill the cluster evenly.
    topology.worker.max.heap.size.mb: 4096
    topology.component.cpu.pcore.percent: 66
    topology.acker.executors: 4
  proximity: # The same, with neighbours placed together, and one acker.
    topology.worker.max.heap.size.mb: 4096
    topology.component.cpu.pcore.percent: 80
    topology.acker.executors: 1
    topology.ras.order.executors.by.proximity.needs: true
  one-worker: # Nothing is serialised.
    topology.worker.max.heap.size.mb: 4096
    topology.acker.executors: 1
