package start

import (
	"math"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// sameRackBonus tips the choice between machines of about equal fitness toward a rack already in use.
const sameRackBonus = 0.02

// Even makes this many new workers with equal counts of executors, as Storm's default scheduler does, and puts
// each on the fittest machine. It cannot fail: there must be as many free slots and unplaced executors.
func Even(p *layout.Problem, workers int) *layout.Layout {
	l := layout.New(p, "even workers")
	l.FixedWorkers = true
	racksUsed := make([]bool, l.Fleet.Racks)
	for _, machine := range l.MachineOf {
		racksUsed[l.Fleet.Machines[machine].RackIndex] = true
	}
	for _, executors := range evenSlices(newQueue(l), workers) {
		load := l.Fleet.NewLoad()
		load.Add(simulator.EmptyWorker, 1)
		for _, executor := range executors {
			load.Add(l.Graph.Load(executor), 1)
		}
		machine := fittestWithSlot(l.Fleet, load, racksUsed)
		racksUsed[l.Fleet.Machines[machine].RackIndex] = true
		worker := l.AddWorker(machine)
		for _, executor := range executors {
			l.Put(executor, worker)
		}
	}
	return l
}

// evenSlices deals out ackers and other system executors in turn, then fills each worker with a slice.
func evenSlices(q *queue, workers int) [][]int {
	slices, total, dealt := make([][]int, workers), q.leftCount, 0
	for component := range q.executors {
		if cluster.IsSystemID(q.graph.Components[component].ID) {
			for _, executor := range q.executors[component] {
				slices[dealt%workers] = append(slices[dealt%workers], executor)
				q.take(executor)
				dealt++
			}
		}
	}
	largest := (total + workers - 1) / workers
	for worker := range slices {
		slice, later := &slices[worker], workers-1-worker
		size := (total + later) / (later + 1)
		q.takeWhile(func(executor int) bool {
			if len(*slice) < size {
				*slice = append(*slice, executor)
				return true
			}
			return false
		})
		// Keeping components apart may leave it short, but not with a lone executor, or more than the rest can make up.
		for len(*slice) < min(size, max(2, total-later*largest)) {
			executor, _ := q.next(nil)
			q.take(executor)
			*slice = append(*slice, executor)
		}
		total -= len(*slice)
	}
	return slices
}

// fittestWithSlot prefers any machine that has the declared room to all that lack it.
func fittestWithSlot(fleet *simulator.Fleet, load simulator.Load, racksUsed []bool) int {
	best, bestOverdraft, bestFitness := 0, math.Inf(1), 0.0
	for machine := range fleet.Machines {
		if fleet.FreeSlots(machine) == 0 {
			continue
		}
		overdraft := 0.0
		if !fleet.Free(machine).Holds(load.Request) {
			overdraft = layout.Overdraft(fleet, machine, load.Request)
		}
		fitness := layout.FitnessFor(fleet, machine, load)
		if racksUsed[fleet.Machines[machine].RackIndex] {
			fitness += sameRackBonus
		}
		if overdraft < bestOverdraft || overdraft == bestOverdraft && fitness > bestFitness+simulator.Slack {
			best, bestOverdraft, bestFitness = machine, overdraft, fitness
		}
	}
	return best
}
