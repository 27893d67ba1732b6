package start

import (
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

const (
	// sameRackBonus tips the choice between machines of about equal fitness toward a rack already in use.
	sameRackBonus = 0.02
	// overdraftPenalty puts any machine that lacks the declared room behind all that have it.
	overdraftPenalty = 1e6
)

// suitability ranks machines for a further load.
func suitability(fleet *simulator.Fleet, load simulator.Load, racksUsed []bool) func(machine int) float64 {
	return func(machine int) float64 {
		fitness := layout.FitnessFor(fleet, machine, load)
		if racksUsed[fleet.Machines[machine].RackIndex] {
			fitness += sameRackBonus
		}
		if !fleet.Free(machine).Holds(load.Request) {
			fitness -= overdraftPenalty * (1 + layout.Overdraft(fleet, machine, load.Request))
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
	rank := suitability(l.Fleet, load, racksUsed)
	racksUsed[l.Fleet.Machines[layout.Fittest(machines, 1, rank)[0]].RackIndex] = true
	return layout.Fittest(machines, count, rank)
}
