// Package layout is what the policies share: the problem of placing one topology, its rules, a placement under
// construction, and the fitness of a machine.
package layout

import (
	"math"

	"stormbridge/simulator"
)

// NoLimit stands for a count that nothing bounds.
const NoLimit = math.MaxInt32

// Limits bound a topology's workers.
type Limits struct {
	MaxWorkers, MaxExecutorsPerWorker int
	// MaxWorkersPerHost is 0 for no limit.
	MaxWorkersPerHost int
	// The sum of a worker's on-heap requests becomes its -Xmx, so too little is as harmful as too much.
	MinHeapMB, MaxHeapMB  float64
	OneComponentPerWorker bool
	// HardCapacity forbids overdrawing a machine's declared resources, which is otherwise only avoided.
	HardCapacity bool
}

// Problem is one topology to place. A policy does not change it.
type Problem struct {
	Graph *simulator.Graph
	Needs *Needs
	// Others holds every topology but this one.
	Others *simulator.Fleet
	// Running holds the healthy workers, whose executors stay where they are.
	Running simulator.Placement
	// Reopenable lists those whose slots could be assigned again, as a last resort.
	Reopenable []int
	Limits
	// Standings, if set, is by machine.
	Standings []Standing
	// ForPrice is set if the goal is the least price. EnoughHeadroom is that beyond which none is worth paying for.
	ForPrice       bool
	EnoughHeadroom float64
	// Without lists what the policies are to do without.
	Without Additions

	// The rest are hints for starts.

	// Apart, if set, is by component.
	Apart []Apart
	// LeaveUsable is a load, of topologies that come later, for which a machine's room should stay in proportion:
	// with memory left on it, so much CPU too, and the other way round. Thrift is how strictly, from 0 to 1.
	LeaveUsable simulator.Resources
	Thrift      float64
}

// Standing is how unwilling a topology is to use a machine. They add up, and a lower one is used first.
type Standing int8

// The standings.
const (
	Favoured Standing = -4
	Ordinary Standing = 0
	// Special machines have something that others lack, and that the topology does not ask for.
	Special    Standing = 1
	Priced     Standing = 2
	Unfavoured Standing = 4
	Greylisted Standing = 8
	// Closed machines take no new worker.
	Closed Standing = 32
)

// Standing is that of one machine.
func (p *Problem) Standing(machine int) Standing {
	if p.Standings == nil {
		return Ordinary
	}
	return p.Standings[machine]
}

// Additions is a set of the things that the partitioner adds to its published form.
type Additions uint

// The additions, which docs/partitioner.md describes.
const (
	Slices Additions = 1 << iota
	Swaps
	Groups
	Annealing
	Refining
	PackingAcross
	AllAdditions = 1<<iota - 1
)

// Uses reports whether an addition is in force.
func (p *Problem) Uses(addition Additions) bool { return p.Without&addition == 0 }

// Apart lists the components that should not share a place with one.
type Apart struct {
	Components []int
	// IsSender is set if it sends to any of them.
	IsSender bool
}

// IsRunning reports whether the executor is in a healthy worker.
func (p *Problem) IsRunning(executor int) bool {
	return p.Running.WorkerOf[executor] != simulator.Unplaced
}

// Unplaced sums the executors that are in no healthy worker.
func (p *Problem) Unplaced() (executors int, heapMB float64, request simulator.Resources) {
	request = make(simulator.Resources, len(p.Graph.Components[0].Request))
	for i := range p.Graph.Components {
		c, count := &p.Graph.Components[i], 0
		for _, worker := range p.Running.WorkerOf[c.FirstExecutor:][:c.Executors] {
			if worker == simulator.Unplaced {
				count++
			}
		}
		executors, heapMB = executors+count, heapMB+float64(count)*c.OnHeapMB
		request.Add(c.Request, float64(count))
	}
	return executors, heapMB, request
}
