# A chain whose parallelism matches neither itself nor the workers.
cores: {host-1: 0.45, host-2: 0.45, host-3: 0.45, host-4: 0.45}
app: chain
components:
  - {id: stage0, executors: 2, payload_bytes: 100}
  - {id: stage1, executors: 6}
  - {id: stage2, executors: 5}
  - {id: stage3, executors: 3}
  - {id: stage4, executors: 4}
conf:
  topology.workers: 8
  topology.max.spout.pending: 1000
paced_tuples_per_s: 2000
ras_tunings:
  spread: # Requests that fill the cluster evenly.
    topology.worker.max.heap.size.mb: 4096
    topology.component.cpu.pcore.percent: 57
    topology.acker.executors: 8
