package layout

// Merged joins new workers that share a machine and fit in one, which a search can leave behind as it evens out
// the machines. It returns nil if there are none, or if the count of workers is fixed.
func (l *Layout) Merged() *Layout {
	if l.FixedWorkers {
		return nil
	}
	merged := New(l.Problem, "")
	merged.Start, merged.Packed = l.Start, l.Packed
	// target and contents are by worker: of this layout, and of the merged one.
	target, contents, onMachine := make([]int, len(l.Workers)), make([]Contents, len(l.Workers)), map[int][]int{}
workers:
	for worker := len(l.Running.MachineOf); worker < len(l.Workers); worker++ {
		machine, own := l.MachineOf[worker], l.Workers[worker].Contents
		for _, other := range onMachine[machine] {
			if sum := contents[other].plus(own); l.Allows(sum) {
				target[worker], contents[other] = other, sum
				continue workers
			}
		}
		target[worker] = merged.AddWorker(machine)
		contents[target[worker]], onMachine[machine] = own, append(onMachine[machine], target[worker])
	}
	if len(merged.Workers) == len(l.Workers) {
		return nil
	}
	for executor, worker := range l.WorkerOf {
		if l.Workers[worker].New {
			merged.Put(executor, target[worker])
		} else if !l.IsRunning(executor) {
			merged.Put(executor, worker)
		}
	}
	return merged
}
