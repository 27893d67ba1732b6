package layout

import (
	"slices"

	"stormbridge/simulator"
)

// Layout is a placement under construction. Its first workers are those of Problem.Running. A worker counts only
// while it holds an executor, and a finished layout has none that is empty.
type Layout struct {
	*Problem
	simulator.Placement
	// Fleet holds the other topologies and this one.
	Fleet   *simulator.Fleet
	Workers []Worker
	// InUse counts the workers that hold an executor.
	InUse int
	// Start describes how the layout was first made.
	Start string
	// Packed is set when the layout aims at few machines, and not at even load.
	Packed bool
	// FixedWorkers is set when it aims at the count of workers that it has.
	FixedWorkers bool

	// seatOf is, by executor, its place among its worker's members.
	seatOf []int
	// onMachine and onHost are kept only where a rule needs them.
	onMachine map[int]tally
	onHost    map[int]int
	last      journal
}

// Worker sums what a worker holds, with Storm's overhead.
type Worker struct {
	simulator.Load
	HeapMB  float64
	Members []int
	// New is false for a healthy worker. A search leaves those alone.
	New  bool
	held tally
}

// New lays out the healthy workers and nothing else.
func New(p *Problem, start string) *Layout {
	l := laidOut(p, p.Others.Clone(), p.Running)
	if l.Start = start; p.Apart != nil {
		l.Start += ", with narrow senders apart"
	}
	return l
}

func laidOut(p *Problem, fleet *simulator.Fleet, placement simulator.Placement) *Layout {
	l := &Layout{Problem: p, Fleet: fleet, seatOf: make([]int, len(placement.WorkerOf)), onMachine: map[int]tally{}, onHost: map[int]int{}}
	l.WorkerOf = slices.Repeat([]int{simulator.Unplaced}, len(placement.WorkerOf))
	for worker, machine := range placement.MachineOf {
		l.Workers[l.AddWorker(machine)].New = worker >= len(p.Running.MachineOf)
	}
	for executor, worker := range placement.WorkerOf {
		if worker != simulator.Unplaced {
			l.Put(executor, worker)
		}
	}
	return l
}

// Book puts a topology on a fleet, or takes it off for a sign of -1.
func Book(fleet *simulator.Fleet, g *simulator.Graph, needs *Needs, p simulator.Placement, sign int) {
	for _, machine := range p.MachineOf {
		fleet.Add(machine, simulator.EmptyWorker, sign)
	}
	inWorker, onMachine := map[int]tally{}, map[int]tally{}
	for executor, worker := range p.WorkerOf {
		if worker == simulator.Unplaced {
			continue
		}
		machine, component := p.MachineOf[worker], g.ComponentOf[executor]
		if fleet.Add(machine, g.Load(executor), sign); needs.hasOverhead {
			needs.overhead(g, component, inWorker[worker], onMachine[machine]).take(fleet.Free(machine), float64(sign))
			inWorker[worker], onMachine[machine] = inWorker[worker].plus(component, 1), onMachine[machine].plus(component, 1)
		}
	}
}

func (o overhead) take(free simulator.Resources, times float64) {
	free[simulator.CPU] -= times * o.cpu
	free[simulator.MemoryMB] -= times * (o.workerMB + o.machineMB)
}

// Copy gives the same layout of another problem, which has the same graph and healthy workers.
func (l *Layout) Copy(p *Problem) *Layout { return l.rearranged(p, l.Placement) }

// Rearranged lays the same problem out as a placement says, leaving out its empty workers.
func (l *Layout) Rearranged(placement simulator.Placement) *Layout {
	return l.rearranged(l.Problem, placement)
}

func (l *Layout) rearranged(p *Problem, placement simulator.Placement) *Layout {
	numbers := make([]int, len(placement.MachineOf))
	for _, worker := range placement.WorkerOf {
		numbers[worker] = 1
	}
	compact := simulator.Placement{WorkerOf: make([]int, len(placement.WorkerOf))}
	for worker, machine := range placement.MachineOf {
		if numbers[worker] > 0 {
			numbers[worker], compact.MachineOf = len(compact.MachineOf), append(compact.MachineOf, machine)
		}
	}
	for executor, worker := range placement.WorkerOf {
		compact.WorkerOf[executor] = numbers[worker]
	}
	next := laidOut(p, p.Others.Clone(), compact)
	next.Start, next.Packed, next.FixedWorkers = l.Start, l.Packed, l.FixedWorkers
	return next
}

// On gives the layout on a fleet where the other topologies have since moved. With nil, it only lets go of its
// fleets, whose size is the cluster's.
func (l *Layout) On(others *simulator.Fleet) *Layout {
	moved, problem := *l, *l.Problem
	moved.Problem, moved.Fleet, problem.Others = &problem, nil, others
	if others != nil {
		moved.Fleet = others.Clone()
		Book(moved.Fleet, l.Graph, l.Needs, l.Placement, 1)
	}
	return &moved
}

// AddWorker gives the number of a further empty worker on a machine.
func (l *Layout) AddWorker(machine int) int {
	l.Workers, l.MachineOf = append(l.Workers, Worker{Load: l.Fleet.NewLoad(), New: true}), append(l.MachineOf, machine)
	return len(l.Workers) - 1
}

// Spare gives an empty worker on a machine: the last worker, if that is empty.
func (l *Layout) Spare(machine int) int {
	last := len(l.Workers) - 1
	if last < 0 || len(l.Workers[last].Members) > 0 {
		return l.AddWorker(machine)
	}
	l.MachineOf[last] = machine
	return last
}

// Trim drops the empty workers at the end.
func (l *Layout) Trim() {
	for last := len(l.Workers) - 1; last >= 0 && len(l.Workers[last].Members) == 0; last-- {
		l.Workers, l.MachineOf = l.Workers[:last], l.MachineOf[:last]
	}
}

// Put moves an executor into a worker, or out of any for Unplaced. It asks no rule.
func (l *Layout) Put(executor, worker int) {
	component := l.Graph.ComponentOf[executor]
	if old := l.WorkerOf[executor]; old != simulator.Unplaced {
		members := l.Workers[old].Members
		seat, last := l.seatOf[executor], members[len(members)-1]
		members[seat], l.seatOf[last], l.Workers[old].Members = last, seat, members[:len(members)-1]
		l.count(old, component, -1)
		l.book(executor, old, -1)
	}
	if l.WorkerOf[executor] = worker; worker != simulator.Unplaced {
		l.book(executor, worker, 1)
		l.count(worker, component, 1)
		w := &l.Workers[worker]
		l.seatOf[executor], w.Members = len(w.Members), append(w.Members, executor)
	}
}

func (l *Layout) count(worker, component, step int) {
	l.Workers[worker].held = l.Workers[worker].held.plus(component, step)
	if machine := l.MachineOf[worker]; l.Needs.byMachine {
		l.onMachine[machine] = l.onMachine[machine].plus(component, step)
	}
}

// book adds or takes the load of an executor that is not among the worker's members.
func (l *Layout) book(executor, worker, sign int) {
	w, machine, load := &l.Workers[worker], l.MachineOf[worker], l.Graph.Load(executor)
	if len(w.Members) == 0 {
		load.CPU, load.Workers = load.CPU+simulator.EmptyWorker.CPU, 1
		if l.InUse += sign; l.MaxWorkersPerHost > 0 {
			l.onHost[l.Fleet.Machines[machine].HostIndex] += sign
		}
	}
	w.Add(load, sign)
	w.HeapMB += float64(sign) * l.Graph.Component(executor).OnHeapMB
	if l.Fleet.Add(machine, load, sign); l.Needs.hasOverhead {
		o := l.overhead(worker, l.Graph.ComponentOf[executor])
		o.take(l.Fleet.Free(machine), float64(sign))
		w.HeapMB += float64(sign) * o.heapMB
		o.machineMB = 0
		o.take(w.Request, float64(-sign))
	}
}

func (l *Layout) overhead(worker, component int) overhead {
	if !l.Needs.hasOverhead {
		return overhead{}
	}
	return l.Needs.overhead(l.Graph, component, l.Workers[worker].held, l.onMachine[l.MachineOf[worker]])
}

// Count is the number of a component's executors in a worker.
func (l *Layout) Count(worker, component int) int { return l.Workers[worker].held.count(component) }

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
