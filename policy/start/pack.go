package start

import (
	"cmp"
	"math"
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// Pack fills as few machines and racks as it can, within declared capacity. It returns nil if the topology
// does not fit. Slices go first; where they leave gaps that are too small, the largest executors do.
func Pack(p *layout.Problem) *layout.Layout {
	if l := finish(pack(p, false)); l != nil {
		return l
	}
	return finish(pack(p, true))
}

// PackOrTopUp is Pack for when there is no other room: it puts what is left into healthy workers.
func PackOrTopUp(p *layout.Problem) *layout.Layout {
	l, q := pack(p, true)
	topUp(l, q)
	return finish(l, q)
}

func pack(p *layout.Problem, largestFirst bool) (*layout.Layout, *queue) {
	l := layout.New(p, "packed slices")
	l.Packed = true
	q := newQueue(l)
	if largestFirst {
		l.Start = "largest executors first"
		q.largestFirst(l.Fleet)
	}
	machines, largest := byRoom(l, q)
	for triedWith := 0; len(machines) > 0 && q.leftCount > 0 && len(l.Workers) < l.MaxWorkers; {
		if q.leftCount != triedWith && largest.Holds(q.left.Request) {
			triedWith = q.leftCount
			// Ending on a machine that holds all that is left saves a cut.
			if index := fittestForAll(l, q, machines); index > 0 {
				machine := machines[index]
				copy(machines[1:], machines[:index])
				machines[0] = machine
			}
		}
		fill(l, q, machines[0], math.Inf(-1))
		machines = machines[1:]
	}
	return l, q
}

// byRoom orders the machines that can take any of the queue: rack by rack, those that hold the most of it
// first, and within a rack by fitness. It also returns the most that any of them has free of each resource.
func byRoom(l *layout.Layout, q *queue) (machines []int, largest simulator.Resources) {
	fleet := l.Fleet
	largest = fleet.NewLoad().Request
	holds, rackHolds, mostHeld := make([]float64, len(fleet.Machines)), make([]float64, fleet.Racks), simulator.Slack
	for machine := range fleet.Machines {
		free := fleet.Free(machine)
		if fleet.FreeSlots(machine) == 0 || !q.anyFits(free) {
			continue
		}
		machines, holds[machine] = append(machines, machine), 1
		for resource, amount := range free {
			largest[resource] = max(largest[resource], amount)
			if need := q.left.Request[resource]; need > 0 && resource <= simulator.MemoryMB {
				holds[machine] = min(holds[machine], max(0, amount)/need)
			}
		}
		rackHolds[fleet.Machines[machine].RackIndex] += holds[machine]
		mostHeld = max(mostHeld, holds[machine])
	}
	fitness, rackRank := holds, make([]float64, fleet.Racks)
	for _, machine := range machines {
		rack := fleet.Machines[machine].RackIndex
		fitness[machine] = layout.Fitness(fleet, machine, holds[machine]/mostHeld)
		// Any rack that holds the whole topology will do, so the fittest machine decides among those.
		if rackRank[rack] = max(rackRank[rack], 1+fitness[machine]); rackHolds[rack] < 1 {
			rackRank[rack] = rackHolds[rack]
		}
	}
	for _, machine := range l.MachineOf {
		rackRank[fleet.Machines[machine].RackIndex] = math.Inf(1) // A repair stays with the healthy workers.
	}
	slices.SortFunc(machines, func(a, b int) int {
		if rackA, rackB := fleet.Machines[a].RackIndex, fleet.Machines[b].RackIndex; rackA != rackB {
			return cmp.Or(cmp.Compare(rackRank[rackB], rackRank[rackA]), rackA-rackB)
		}
		return cmp.Or(cmp.Compare(fitness[b], fitness[a]), a-b)
	})
	return machines, largest
}

// fittestForAll finds among the machines the fittest that holds the whole queue, in the rack last used if there
// is one. It returns -1 if none does.
func fittestForAll(l *layout.Layout, q *queue, machines []int) int {
	best, bestFitness, load := -1, math.Inf(-1), q.share(1)
	for index, machine := range machines {
		m := &l.Fleet.Machines[machine]
		if !l.Fleet.Free(machine).Holds(load.Request) ||
			len(l.MachineOf) > 0 && m.RackIndex != l.Fleet.Machines[l.MachineOf[len(l.MachineOf)-1]].RackIndex {
			continue
		}
		// Among priced machines any room will do, and the cheapest wins; free ones are used evenly.
		fitness := layout.Fitness(l.Fleet, machine, 0) - 1
		if m.Price == 0 {
			fitness = layout.FitnessFor(l.Fleet, machine, load)
		}
		if fitness > bestFitness+simulator.Slack {
			best, bestFitness = index, fitness
		}
	}
	return best
}
