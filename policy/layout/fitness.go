package layout

import (
	"slices"
	"sort"

	"stormbridge/simulator"
)

// η and γ of a machine's fitness. Price comes after performance: a priced machine that is idle wins over one
// that is paid for only when it has about a quarter more room.
const (
	availabilityWeight = 0.8
	priceWeight        = 1 - availabilityWeight
)

// Fitness is g = η × availability + γ × cheapness, from 0 to 1 while the machine has room.
func Fitness(fleet *simulator.Fleet, machine int, availability float64) float64 {
	cheapness := 1.0
	if m := &fleet.Machines[machine]; m.Price > 0 && fleet.HostWorkers(machine) == 0 {
		cheapness -= m.UnitPrice() / fleet.MaxUnitPrice
	}
	return availabilityWeight*availability + priceWeight*cheapness
}

// FitnessFor is a machine's fitness, by the room that it would have left with a further load.
func FitnessFor(fleet *simulator.Fleet, machine int, load simulator.Load) float64 {
	return Fitness(fleet, machine, 1-Utilisation(fleet, machine, load))
}

// Utilisation is how full a machine would be with a further load: halfway between the mean and the greatest of
// its shares of CPU, memory and slots. Slots count because many sites size them, and declare nothing else.
func Utilisation(fleet *simulator.Fleet, machine int, load simulator.Load) float64 {
	m := &fleet.Machines[machine]
	memoryMB := m.MemoryMB - fleet.Free(machine)[simulator.MemoryMB]
	if load.Request != nil {
		memoryMB += load.Request[simulator.MemoryMB]
	}
	cpu := (fleet.BusyCPU(machine) + load.CPU) / m.CPUPoints
	memory := memoryMB / max(1, m.MemoryMB)
	slots := float64(fleet.Workers(machine)+load.Workers) / float64(max(1, m.Slots))
	return (max(cpu, memory, slots) + (cpu+memory+slots)/3) / 2
}

// Fittest picks up to count of the machines, the fittest first and ties in their order. It is for a few of many,
// where it beats a sort.
func Fittest(machines []int, count int, fitness func(machine int) float64) []int {
	var best []int
	var scores []float64
	for _, machine := range machines {
		score := fitness(machine)
		if len(best) == count && (count == 0 || score <= scores[count-1]) {
			continue
		}
		index := sort.Search(len(scores), func(i int) bool { return scores[i] < score })
		best, scores = slices.Insert(best, index, machine), slices.Insert(scores, index, score)
		best, scores = best[:min(count, len(best))], scores[:min(count, len(scores))]
	}
	return best
}
