package randommove

import (
	"math"
	"math/rand/v2"
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// search is a copy of a layout, with what it takes to draw moves on it and to price them.
type search struct {
	*layout.Layout
	dice
	cut   *cut
	costs machineCosts
	// machines are those in reach, and reachOf numbers them, so that no size here follows the cluster's.
	machines []int
	reachOf  map[int]int
	// siteOf is the machine in reach of each worker, and residents the new workers of each that hold an executor.
	siteOf    []int
	residents [][]int
	// spares are empty workers. There are none unless the count of workers may change.
	spares  []int
	resizes bool
	bounds  []workerBounds // by worker
	// demandCPU is by executor, and spareCPU by machine in reach: what it can still take. Only a packed layout of a
	// measured topology is held to them, since nothing else balances it.
	demandCPU, spareCPU []float64
	workerDemandCPU     []float64

	crowding   []float64 // by row
	workerCost float64
	vertices   vertices
	move       move
}

// workerBounds are C1, and the floor on heap. They never exclude the worker as it started.
type workerBounds struct {
	maxCPU, minHeapMB, maxHeapMB float64
	// relativeSize is its load at the start, against the mean.
	relativeSize float64
}

func newSearch(from *layout.Layout, rng *rand.Rand, effort Effort) *search {
	s := &search{Layout: from.Loosened(), dice: newDice(rng), reachOf: map[int]int{}}
	used := s.Machines()
	s.machines = slices.Concat(used, effort.Spares)
	var machines []*simulator.Machine
	for index, machine := range s.machines {
		s.reachOf[machine], machines = index, append(machines, &s.Fleet.Machines[machine])
	}
	s.costs = newMachineCosts(s.Layout, used)
	s.addWorkers(from, effort.MaxWorkers)
	weights := edgeWeights(s.Graph)
	s.cut = newCut(s.Graph, weights, machines, len(s.Workers))
	s.crowding = make([]float64, s.cut.rows)
	for i := range s.Graph.Components {
		s.crowding[i] = crowdingWeight(s.Graph, &s.Graph.Components[i], s.InUse)
	}
	var steps []step
	for worker := range s.InUse {
		steps = steps[:0]
		for _, executor := range s.Workers[worker].Members {
			steps = s.cut.addStep(steps, executor, 1)
		}
		s.cut.add(steps, site{worker, s.siteOf[worker]})
	}
	s.addDemand()
	s.vertices = newVertices(s.Layout, weights)
	s.move.net.Request, s.move.back = s.Fleet.NewLoad().Request, s.Fleet.NewLoad().Request
	return s
}

// workerWeight is the cost of workers whose JVMs would use as much CPU as the topology's own code.
const workerWeight = 0.3

func (s *search) addWorkers(from *layout.Layout, maxWorkers int) {
	var meanCPU, meanHeapMB float64
	for i := range s.Workers {
		meanCPU += s.Workers[i].CPU / float64(s.InUse)
		meanHeapMB += s.Workers[i].HeapMB / float64(s.InUse)
	}
	if s.resizes = s.Packed && maxWorkers > 0; s.resizes {
		s.workerCost = workerWeight * simulator.EmptyWorker.CPU / (s.Graph.TotalCPU + float64(len(s.WorkerOf))*s.Graph.IdleCPU(&s.Fleet.Costs))
		for len(s.Workers) < min(maxWorkers, 2*s.InUse) {
			s.spares = append(s.spares, s.AddWorker(s.MachineOf[0]))
		}
	}
	s.residents = make([][]int, len(s.machines))
	for worker := range s.Workers {
		w, at := &s.Workers[worker], s.reachOf[s.MachineOf[worker]]
		bounds := workerBounds{maxCPU: math.Inf(1), minHeapMB: from.MinHeapMB, maxHeapMB: s.MaxHeapMB, relativeSize: 1}
		if len(w.Members) > 0 {
			bounds.minHeapMB, bounds.relativeSize = min(w.HeapMB, from.MinHeapMB), w.CPU/meanCPU
			if w.New {
				s.residents[at] = append(s.residents[at], worker)
			}
		}
		if !s.Packed {
			bounds.maxCPU = (1 + imbalance) * max(w.CPU, meanCPU)
			bounds.maxHeapMB = max(w.HeapMB, min(from.MaxHeapMB, (1+imbalance)*max(w.HeapMB, meanHeapMB)))
		}
		s.siteOf, s.bounds = append(s.siteOf, at), append(s.bounds, bounds)
	}
}

func (s *search) addDemand() {
	s.demandCPU, s.spareCPU = make([]float64, len(s.WorkerOf)), make([]float64, len(s.machines))
	if s.workerDemandCPU = make([]float64, len(s.Workers)); !s.Packed || !s.Graph.IsMeasured() {
		return
	}
	for index, machine := range s.machines {
		s.spareCPU[index] = s.SpareCPU(machine)
	}
	for executor, worker := range s.WorkerOf {
		s.demandCPU[executor] = s.DemandCPU(executor)
		s.workerDemandCPU[worker] += s.demandCPU[executor]
		s.spareCPU[s.siteOf[worker]] -= s.demandCPU[executor]
	}
	// The busiest machine sets the headroom, so the others may become as busy.
	short := 0.0
	for index, machine := range s.machines {
		short = max(short, -s.spareCPU[index]/s.Fleet.Machines[machine].CPUPoints)
	}
	for index, machine := range s.machines {
		s.spareCPU[index] += short * s.Fleet.Machines[machine].CPUPoints
	}
}

// FittestSpares picks machines that a layout could use and does not.
func FittestSpares(l *layout.Layout, count int) []int {
	used := l.Machines()
	unused := slices.DeleteFunc(l.Open(), func(machine int) bool {
		_, isUsed := slices.BinarySearch(used, machine)
		return isUsed
	})
	return layout.Fittest(unused, count, func(machine int) float64 { return fitness(l.Fleet, machine) })
}

// fitness is g, kept above zero so that a full machine still has a place on the wheel.
func fitness(fleet *simulator.Fleet, machine int) float64 {
	return max(0.01, layout.FitnessFor(fleet, machine, simulator.Load{}))
}
