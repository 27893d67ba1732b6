# Four small chains at once.
cores: {host-1: 0.45, host-2: 0.45, host-3: 0.45, host-4: 0.45}
copies: 4
app: chain
components:
  - {id: stage0, executors: 1, payload_bytes: 100}
  - {id: stage1, executors: 3}
  - {id: stage2, executors: 2}
  - {id: stage3, executors: 2}
conf:
  topology.workers: 2
  topology.max.spout.pending: 1000
paced_tuples_per_s: 500
ras_tunings:
  spread: # Requests that fill the cluster evenly.
    topology.worker.max.heap.size.mb: 4096
    topology.component.cpu.pcore.percent: 44
    topology.acker.executors: 1
