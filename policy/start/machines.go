package start

import (
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

const (
	// sameRackBonus tips the choice between machines of about equal fitness toward a rack already in use.
	sameRackBonus = 0.02
	// standingPenalty puts a worse standing, or a further zone, behind any fitness.
	standingPenalty = 100
	// overdraftPenalty puts any machine that lacks the declared room behind all that have it.
	overdraftPenalty = 1e6
)

// suitability ranks machines for a further load.
func suitability(l *layout.Layout, load simulator.Load, racksUsed []bool) func(machine int) float64 {
	return func(machine int) float64 {
		fitness, standing, m := layout.FitnessFor(l.Fleet, machine, load), l.Standing(machine), &l.Fleet.Machines[machine]
		if racksUsed[m.RackIndex] {
			fitness += sameRackBonus
		}
		if l.Fleet.HostWorkers(machine) > 0 {
			standing &^= layout.Priced // It is paid for by now.
		}
		if len(l.MachineOf) > 0 && m.ZoneIndex != l.Fleet.Machines[l.MachineOf[0]].ZoneIndex {
			standing++
		}
		if fitness -= standingPenalty * float64(standing); !l.Fleet.Free(machine).Holds(load.Request) {
			fitness -= overdraftPenalty * (1 + layout.Overdraft(l.Fleet, machine, load.Request))
		}
		return fitness
	}
}

func racksOf(l *layout.Layout) []bool {
	used := make([]bool, l.Fleet.Racks)
	for _, machine := range l.MachineOf {
		used[l.Fleet.Machines[machine].RackIndex] = true
	}
	return used
}

// fittest picks machines for a load each, leaning to the layout's racks and to that of the very fittest.
func fittest(l *layout.Layout, machines []int, count int, load simulator.Load) []int {
	racksUsed := racksOf(l)
	rank := suitability(l, load, racksUsed)
	racksUsed[l.Fleet.Machines[layout.Fittest(machines, 1, rank)[0]].RackIndex] = true
	return layout.Fittest(machines, count, rank)
}
