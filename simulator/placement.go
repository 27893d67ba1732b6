package simulator

import (
	"slices"

	"stormbridge/cluster"
)

// Unplaced stands for the worker of an executor that has none.
const Unplaced = -1

// Placement puts a graph's executors in workers, and the workers on a fleet's machines.
type Placement struct {
	WorkerOf  []int
	MachineOf []int
}

// NewPlacement numbers workers, in their order.
func NewPlacement(g *Graph, f *Fleet, workers []cluster.Worker) Placement {
	p := Placement{WorkerOf: slices.Repeat([]int{Unplaced}, len(g.CPU))}
	for index, worker := range workers {
		p.MachineOf = append(p.MachineOf, f.indexOf[worker.Supervisor])
		for componentID, numbers := range worker.Executors {
			for _, number := range numbers {
				p.WorkerOf[g.Executor(componentID, number)] = index
			}
		}
	}
	return p
}

// Complete reports whether every executor has a worker.
func (p Placement) Complete() bool { return !slices.Contains(p.WorkerOf, Unplaced) }

// Executors lists each worker's executors as a file does.
func (p Placement) Executors(g *Graph) []cluster.Executors {
	lists := make([]cluster.Executors, len(p.MachineOf))
	for worker := range lists {
		lists[worker] = cluster.Executors{}
	}
	for executor, worker := range p.WorkerOf {
		if component := g.Component(executor); worker != Unplaced {
			lists[worker][component.ID] = append(lists[worker][component.ID], executor-component.FirstExecutor)
		}
	}
	return lists
}

// Level is a boundary that a tuple can cross. These are also the scopes of Storm's shuffle.
type Level int

// The levels, from the inside out.
const (
	WorkerLevel Level = iota
	MachineLevel
	RackLevel
	wholeCluster

	// Boundaries is the number of levels that a tuple can leave.
	Boundaries = wholeCluster
)

// Place is where an executor is, at each level. The last is always 0.
type Place [wholeCluster + 1]int
