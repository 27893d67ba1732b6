package start

import (
	"fmt"
	"math"
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// Spreads shares the topology among up to maxMachines machines, with workers sized so that all of them end up
// equally busy. It tries the most machines, the fewest that give each executor a core, and fewer still, since
// each adds transfers. Priced machines take part only if withPriced is set.
func Spreads(p *layout.Problem, maxMachines int, withPriced bool) []*layout.Layout {
	l := layout.New(p, "")
	q := newQueue(l)
	machines := slices.DeleteFunc(l.Open(), func(machine int) bool {
		return !withPriced && l.Fleet.Machines[machine].Price > 0 || !q.anyFits(l.Fleet.Free(machine))
	})
	wantedCPU := 0.0
	for executor, cpu := range p.Graph.CPU {
		if !p.IsRunning(executor) {
			wantedCPU += max(cpu, simulator.CoreCPU)
		}
	}
	_, heapMB, _ := p.Unplaced()
	most := min(maxMachines, len(machines), q.leftCount, max(1, int(min(heapMB/p.MinHeapMB, layout.NoLimit))))
	if most <= 0 {
		return nil
	}
	inOneRack := roomiestRack(l.Fleet, machines)
	machines = fittest(l, machines, most, q.share(most))
	enough := 0
	for ; enough < most && wantedCPU > 0; enough++ {
		wantedCPU -= l.Fleet.Machines[machines[enough]].CPUPoints - l.Fleet.BusyCPU(machines[enough])
	}
	var choices [][]int
	for _, count := range slices.Compact([]int{most, enough, (enough + 1) / 2, min(enough, 1)}) {
		choices = append(choices, machines[:count])
	}
	// The fittest machines may lie in several racks, and no few moves bring a whole topology across.
	if count := min(enough, len(inOneRack)); count > 1 && slices.ContainsFunc(machines[:count], func(machine int) bool {
		return l.Fleet.Machines[machine].RackIndex != l.Fleet.Machines[machines[0]].RackIndex
	}) {
		choices = append(choices, fittest(l, inOneRack, count, q.share(count)))
	}
	var layouts []*layout.Layout
	for _, choice := range choices {
		if spread := spreadOver(p, choice); spread != nil {
			layouts = append(layouts, spread)
		}
	}
	return layouts
}

// roomiestRack keeps the machines of the rack that has the most spare CPU.
func roomiestRack(fleet *simulator.Fleet, machines []int) []int {
	spare := make([]float64, fleet.Racks)
	for _, machine := range machines {
		spare[fleet.Machines[machine].RackIndex] += spareCPU(fleet, machine, 1)
	}
	rack := slices.Index(spare, slices.Max(spare))
	return slices.DeleteFunc(slices.Clone(machines), func(machine int) bool { return fleet.Machines[machine].RackIndex != rack })
}

func spreadOver(p *layout.Problem, fittestFirst []int) *layout.Layout {
	l := layout.New(p, fmt.Sprintf("slices in proportion to the spare CPU of %s", cluster.Plural(len(fittestFirst), "supervisor")))
	q := newQueue(l)
	// The fittest machine goes last, since it is the likeliest to have room for what the others could not take.
	var level, leaveCPU float64
	for index, machine := range slices.Backward(fittestFirst) {
		// Once the others have fallen short by half a machine's share, those that are left share it anew.
		if q.left.CPU-leaveCPU > spareCPU(l.Fleet, machine, level)/2 {
			level, leaveCPU = waterLevel(l.Fleet, fittestFirst[:index+1], q.left.CPU), q.left.CPU
		}
		if leaveCPU -= spareCPU(l.Fleet, machine, level); index == 0 {
			leaveCPU = math.Inf(-1)
		}
		fill(l, q, machine, func(executor int) bool { return q.left.CPU-l.Graph.CPU[executor]/2 >= leaveCPU })
	}
	return finish(l, q)
}

// spareCPU is what a new worker could run on the machine before it reaches a level of utilisation.
func spareCPU(fleet *simulator.Fleet, machine int, level float64) float64 {
	return max(0, level*fleet.Machines[machine].CPUPoints-fleet.BusyCPU(machine)-simulator.EmptyWorker.CPU)
}

// waterLevel is the utilisation at which the machines' spare CPU comes to the given amount.
func waterLevel(fleet *simulator.Fleet, machines []int, cpu float64) float64 {
	first := machines[0]
	low, high := 0.0, (cpu+fleet.BusyCPU(first)+simulator.EmptyWorker.CPU)/fleet.Machines[first].CPUPoints
	for range 40 {
		level, total := (low+high)/2, 0.0
		for _, machine := range machines {
			total += spareCPU(fleet, machine, level)
		}
		if total < cpu {
			low = level
		} else {
			high = level
		}
	}
	return high
}
