# One heavy bolt, on machines of three sizes.
cores: {host-1: 0.9, host-2: 0.45, host-3: 0.225, host-4: 0.225}
app: chain
components:
  - {id: stage0, executors: 2, payload_bytes: 100}
  - {id: stage1, executors: 8, work: 30000}
  - {id: stage2, executors: 2}
conf:
  topology.workers: 4
  topology.max.spout.pending: 1000
paced_tuples_per_s: 2000
ras_tunings:
  spread: # Requests that fill the cluster evenly.
    topology.worker.max.heap.size.mb: 4096
    topology.component.cpu.pcore.percent: 100
    topology.acker.executors: 4
