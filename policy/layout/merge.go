package layout

import (
	"slices"

	"stormbridge/simulator"
)

// Merged joins new workers that share a machine and fit in one, which a search can leave behind as it evens out
// the machines. It returns nil if there are none, or if the count of workers is fixed.
func (l *Layout) Merged() *Layout {
	if l.FixedWorkers {
		return nil
	}
	// target is by worker: itself, or the one that it joins.
	target, contents, onMachine := make([]int, len(l.Workers)), make([]Contents, len(l.Workers)), map[int][]int{}
	joined := false
	for worker, machine := range l.MachineOf {
		target[worker], contents[worker] = worker, l.Workers[worker].Contents
		if !l.Workers[worker].New {
			continue
		}
		if index := slices.IndexFunc(onMachine[machine], func(other int) bool { return l.Allows(contents[other].plus(contents[worker])) }); index >= 0 {
			other := onMachine[machine][index]
			target[worker], contents[other], joined = other, contents[other].plus(contents[worker]), true
		} else {
			onMachine[machine] = append(onMachine[machine], worker)
		}
	}
	if !joined {
		return nil
	}
	merged := simulator.Placement{MachineOf: l.MachineOf}
	for _, worker := range l.WorkerOf {
		merged.WorkerOf = append(merged.WorkerOf, target[worker])
	}
	return l.Rearranged(merged)
}
