package randommove

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// spareMachines is how many of the fittest unused machines a worker may move to.
const spareMachines = 16

// search is the state that both levels share.
type search struct {
	*layout.Layout
	rng     *rand.Rand
	traffic *simulator.Traffic
	// machines are those in reach. Traffic numbers only them, so that its size does not follow the cluster's.
	machines   []int
	placeOf    map[int]simulator.Place // by machine, with no worker
	places     []simulator.Place       // by worker
	members    [][]int                 // by worker
	neighbours [][]neighbour           // by component
	costs      machineCosts
}

// neighbour is a run of executors at the other end of a flow.
type neighbour struct {
	first, count int
	// cumulativeWeight lets heavy flows be drawn more often.
	cumulativeWeight float64
}

func newSearch(l *layout.Layout, rng *rand.Rand) *search {
	s := &search{Layout: l, rng: rng, placeOf: map[int]simulator.Place{}, members: make([][]int, len(l.Workers))}
	used := l.Machines()
	s.machines = append(slices.Clone(used), fittestSpares(l, used, spareMachines, true)...)
	racks := map[int]int{}
	for index, machine := range s.machines {
		rack := l.Fleet.Machines[machine].RackIndex
		if _, known := racks[rack]; !known {
			racks[rack] = len(racks)
		}
		s.placeOf[machine] = simulator.Place{simulator.MachineLevel: index, simulator.RackLevel: racks[rack]}
	}
	for worker, machine := range l.MachineOf {
		s.places = append(s.places, s.place(worker, machine))
	}
	weights := edgeWeights(l.Graph)
	s.traffic = simulator.NewTraffic(l.Graph, weights, [...]int{len(l.Workers), len(s.machines), len(racks)})
	for executor, worker := range l.WorkerOf {
		s.traffic.Add(executor, s.places[worker])
		s.members[worker] = append(s.members[worker], executor)
	}
	s.neighbours = neighbours(l.Graph, weights)
	s.costs = newMachineCosts(l, used)
	return s
}

func (s *search) place(worker, machine int) simulator.Place {
	place := s.placeOf[machine]
	place[simulator.WorkerLevel] = worker
	return place
}

func fittestSpares(l *layout.Layout, used []int, count int, withPriced bool) []int {
	unused := slices.DeleteFunc(l.Fleet.WithFreeSlots(), func(machine int) bool {
		_, isUsed := slices.BinarySearch(used, machine)
		return isUsed || !withPriced && l.Fleet.Machines[machine].Price > 0 && l.Fleet.HostWorkers(machine) == 0
	})
	return layout.Fittest(unused, count, func(machine int) float64 { return fitness(l.Fleet, machine) })
}

func neighbours(g *simulator.Graph, weights []simulator.FlowWeight) [][]neighbour {
	lists := make([][]neighbour, len(g.Components))
	add := func(component int, n neighbour) {
		if list := lists[component]; len(list) > 0 {
			n.cumulativeWeight += list[len(list)-1].cumulativeWeight
		}
		lists[component] = append(lists[component], n)
	}
	for i := range g.Flows {
		flow, weight := &g.Flows[i], weights[i].Crossing[simulator.WorkerLevel]
		add(flow.From, neighbour{g.Components[flow.To].FirstExecutor, g.Receivers(flow), weight})
		add(flow.To, neighbour{g.Components[flow.From].FirstExecutor, g.Components[flow.From].Executors, weight})
	}
	return lists
}

// neighbourWorker draws the worker of an executor upstream or downstream, or the executor's own if it has none.
func (s *search) neighbourWorker(executor int) int {
	list := s.neighbours[s.Graph.ComponentOf[executor]]
	if len(list) == 0 {
		return s.WorkerOf[executor]
	}
	target := s.rng.Float64() * list[len(list)-1].cumulativeWeight
	index, _ := slices.BinarySearchFunc(list, target, func(n neighbour, target float64) int { return cmp.Compare(n.cumulativeWeight, target) })
	return s.WorkerOf[list[index].first+s.rng.IntN(list[index].count)]
}

func (s *search) pick(choices []int) int { return choices[s.rng.IntN(len(choices))] }

func (s *search) newWorkers() []int {
	var workers []int
	for worker := range s.Workers {
		if s.Workers[worker].New {
			workers = append(workers, worker)
		}
	}
	return workers
}

func without(list []int, item int) []int {
	list[slices.Index(list, item)] = list[len(list)-1]
	return list[:len(list)-1]
}
