// Package layout is what the policies share: the problem of placing one topology, a placement under
// construction, and the fitness of a machine.
package layout

import (
	"math"
	"slices"

	"stormbridge/simulator"
)

// NoLimit stands for a count that nothing bounds.
const NoLimit = math.MaxInt32

// Limits bound a topology's workers.
type Limits struct {
	MaxWorkers, MaxExecutorsPerWorker int
	// The sum of a worker's on-heap requests becomes its -Xmx, so too little is as harmful as too much.
	MinHeapMB, MaxHeapMB  float64
	OneComponentPerWorker bool
	// HardCapacity forbids overdrawing a machine's declared resources, which is otherwise only avoided.
	HardCapacity bool
}

// Problem is one topology to place. A policy does not change it.
type Problem struct {
	Graph *simulator.Graph
	// Others holds every topology but this one.
	Others *simulator.Fleet
	// Running holds the healthy workers, whose executors stay where they are.
	Running simulator.Placement
	// Reopenable lists those whose slots could be assigned again, as a last resort.
	Reopenable []int
	Limits
	// Apart, if set, is by component. It is a hint for starts, not a limit.
	Apart []Apart
}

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
func (p *Problem) Unplaced() (all Contents) {
	for executor, component := range p.Graph.ComponentOf {
		if !p.IsRunning(executor) {
			all.Add(p.Graph, component)
		}
	}
	return all
}

// Layout is a placement under construction. Its first workers are those of Problem.Running.
type Layout struct {
	*Problem
	simulator.Placement
	// Fleet holds the other topologies and this one.
	Fleet   *simulator.Fleet
	Workers []Worker
	// Start describes how the layout was first made.
	Start string
	// Packed is set when the layout aims at few machines, and not at even load.
	Packed bool
	// FixedWorkers is set when it aims at the count of workers that it has.
	FixedWorkers bool
}

// Worker sums what a worker holds.
type Worker struct {
	simulator.Load
	Contents
	// New is false for a healthy worker. A search leaves those alone.
	New bool
}

// Contents is what a worker's limits are held against.
type Contents struct {
	HeapMB    float64
	Executors int
	// Component is that of the last executor added.
	Component int
	Mixed     bool
}

// Add counts in an executor of a component.
func (c *Contents) Add(g *simulator.Graph, component int) {
	*c = c.plus(Contents{HeapMB: g.Components[component].OnHeapMB, Executors: 1, Component: component})
}

func (c Contents) plus(other Contents) Contents {
	mixed := c.Mixed || other.Mixed || c.Executors > 0 && c.Component != other.Component
	return Contents{c.HeapMB + other.HeapMB, c.Executors + other.Executors, other.Component, mixed}
}

// Admits reports whether a worker stays within the limits with one more executor of a component.
func (p *Problem) Admits(worker Contents, component int) bool {
	worker.Add(p.Graph, component)
	return p.Allows(worker)
}

// Allows reports whether a worker is within the upper limits.
func (l Limits) Allows(worker Contents) bool {
	return worker.HeapMB <= l.MaxHeapMB+simulator.Slack && worker.Executors <= l.MaxExecutorsPerWorker &&
		(!l.OneComponentPerWorker || !worker.Mixed)
}

// New lays out the healthy workers and nothing else.
func New(p *Problem, start string) *Layout {
	l := &Layout{Problem: p, Fleet: p.Others.Clone(), Start: start}
	if p.Apart != nil {
		l.Start += ", with narrow senders apart"
	}
	l.WorkerOf = slices.Repeat([]int{simulator.Unplaced}, len(p.Running.WorkerOf))
	for _, machine := range p.Running.MachineOf {
		l.Workers[l.AddWorker(machine)].New = false
	}
	for executor, worker := range p.Running.WorkerOf {
		if worker != simulator.Unplaced {
			l.Put(executor, worker)
		}
	}
	return l
}

// Rearranged lays the same problem out as a placement says, leaving out its empty workers.
func (l *Layout) Rearranged(p simulator.Placement) *Layout {
	next := New(l.Problem, "")
	next.Start, next.Packed = l.Start, l.Packed
	numbers := slices.Repeat([]int{simulator.Unplaced}, len(p.MachineOf))
	for worker := range l.Running.MachineOf {
		numbers[worker] = worker
	}
	for executor, worker := range p.WorkerOf {
		if numbers[worker] == simulator.Unplaced {
			numbers[worker] = next.AddWorker(p.MachineOf[worker])
		}
		if !l.IsRunning(executor) {
			next.Put(executor, numbers[worker])
		}
	}
	return next
}

// Rebase carries the layout over to a fleet on which the other topologies have since moved. With nil, it only
// lets go of its fleets, whose size is the cluster's, until the next Rebase.
func (l *Layout) Rebase(others *simulator.Fleet) {
	problem := *l.Problem
	problem.Others = others
	if l.Problem, l.Fleet = &problem, nil; others != nil {
		l.Fleet = others.Clone()
		l.Fleet.AddPlacement(l.Graph, l.Placement, 1)
	}
}

// AddWorker opens an empty worker on a machine and returns its number.
func (l *Layout) AddWorker(machine int) int {
	worker := Worker{Load: l.Fleet.NewLoad(), New: true}
	worker.Load.Add(simulator.EmptyWorker, 1)
	l.Workers, l.MachineOf = append(l.Workers, worker), append(l.MachineOf, machine)
	l.Fleet.Add(machine, simulator.EmptyWorker, 1)
	return len(l.Workers) - 1
}

// Put moves an executor into a worker, from the one that it is in, if any.
func (l *Layout) Put(executor, worker int) {
	load := l.Graph.Load(executor)
	if old := l.WorkerOf[executor]; old != simulator.Unplaced {
		l.Workers[old].Load.Add(load, -1)
		l.Workers[old].HeapMB -= l.Graph.Component(executor).OnHeapMB
		l.Workers[old].Executors--
		l.Fleet.Add(l.MachineOf[old], load, -1)
	}
	l.WorkerOf[executor] = worker
	l.Workers[worker].Load.Add(load, 1)
	l.Workers[worker].Contents.Add(l.Graph, l.Graph.ComponentOf[executor])
	l.Fleet.Add(l.MachineOf[worker], load, 1)
}

// MoveWorker moves a whole worker to another machine.
func (l *Layout) MoveWorker(worker, machine int) {
	l.Fleet.Add(l.MachineOf[worker], l.Workers[worker].Load, -1)
	l.MachineOf[worker] = machine
	l.Fleet.Add(machine, l.Workers[worker].Load, 1)
}

// Machines lists the machines that hold the layout's workers, in order.
func (l *Layout) Machines() []int { return slices.Compact(slices.Sorted(slices.Values(l.MachineOf))) }

// Overdraft sums, over its machines and their resources, the share of capacity that the layout overdraws.
func (l *Layout) Overdraft() float64 {
	total := 0.0
	for _, machine := range l.Machines() {
		total += Overdraft(l.Fleet, machine, nil) - Overdraft(l.Others, machine, nil)
	}
	return total
}

// Overdraft sums the shares of a machine's declared resources that it would be short of with a further request.
func Overdraft(fleet *simulator.Fleet, machine int, request simulator.Resources) float64 {
	total := 0.0
	for resource, free := range fleet.Free(machine) {
		if request != nil {
			free -= request[resource]
		}
		if free < -simulator.Slack {
			total -= free / max(1, fleet.Machines[machine].Capacity[resource])
		}
	}
	return total
}
