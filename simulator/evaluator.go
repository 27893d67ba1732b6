package simulator

import (
	"math/bits"
	"slices"
)

// Evaluator says what placements of one graph would do, beside the other topologies of a fleet. It allocates
// only when it is made, and is not safe for concurrent use.
type Evaluator struct {
	Estimate
	// EvenSenders has bolts emit their even shares, as once shuffle has spilled, and not in proportion to what they get.
	EvenSenders bool

	graph *Graph
	fleet *Fleet
	costs Costs

	executors  []executorState
	components []componentState
	workers    []workerState
	// machines and racks are those in use, numbered afresh for each placement so that nothing here grows with the
	// cluster but the two lookups.
	machines                    []machineState
	racks                       []rackState
	machineNumbers, rackNumbers []int32
	// scopes is by level, then place, for the flow at hand.
	scopes [wholeCluster + 1][]scopeState
	// zoneReceivers is their weight for that flow. It is nil unless traffic between zones has a price.
	zoneReceivers map[zoneScope]float64
	// pace is by executor: a spout's output against its key share.
	pace []float64
}

type executorState struct {
	place Place
	// inflow is in tuples a second. loadFactor is its own work against what an even shuffle would give it.
	inflow, loadFactor float64
	serialiseCPU       float64
	// utilisation is that of its thread.
	utilisation float64
}

type componentState struct {
	inflow float64
	// busiest is the utilisation that its mean tuple meets, and serviceMillis what one takes.
	busiest, serviceMillis float64
	// doneMillis is when a tuple's tree has passed it.
	doneMillis   float64
	isOverloaded bool
}

// peers is a set of workers. Past 64 workers, several share a bit.
type peers uint64

type workerState struct {
	Usage
	place          Place
	executors      int
	sent, received float64 // tuples a second, to and from other workers
	to, from       peers
}

type machineState struct {
	Usage
	index        int
	speed, cores float64
	// busiest is the utilisation of its busiest thread.
	busiest, utilisation float64
	// working and idling are what all topologies ask of its CPU, as shares of it.
	working, idling float64
}

type rackState struct {
	bytesPerSec
	index int
}

// NewEvaluator takes the most workers that a placement will have.
func NewEvaluator(g *Graph, others *Fleet, maxWorkers int) *Evaluator {
	e := &Evaluator{
		graph: g, fleet: others, costs: others.Costs,
		executors: make([]executorState, len(g.CPU)), components: make([]componentState, len(g.Components)),
		workers: make([]workerState, maxWorkers), machines: make([]machineState, 0, maxWorkers), racks: make([]rackState, 0, min(maxWorkers, others.Racks)),
		machineNumbers: make([]int32, len(others.Machines)), rackNumbers: make([]int32, others.Racks),
	}
	e.flowHops, e.pace = make([]hops, len(g.Flows)), slices.Repeat([]float64{1}, len(g.CPU))
	if others.ZonePricePerGB > 0 {
		e.zoneReceivers = map[zoneScope]float64{}
	}
	for level, size := range (Place{maxWorkers, maxWorkers, cap(e.racks), 1}) {
		e.scopes[level] = make([]scopeState, size)
	}
	return e
}

// Work counts the executors that one evaluation visits, which its time follows.
func Work(g *Graph) int {
	visits := 1 + 2*len(g.CPU)
	for i := range g.Flows {
		visits += g.Components[g.Flows[i].From].Executors + g.Receivers(&g.Flows[i])
	}
	return visits
}

// Evaluate takes a complete placement, in which a worker with no executors does not count. The estimate is good
// until the next call.
func (e *Evaluator) Evaluate(p Placement) *Estimate {
	e.place(p)
	for i := range e.graph.Flows {
		e.route(i)
	}
	e.addWork()
	e.findLimit()
	return &e.Estimate
}

func (e *Evaluator) place(p Placement) {
	for _, machine := range e.machines {
		e.machineNumbers[machine.index] = 0
	}
	for _, rack := range e.racks {
		e.rackNumbers[rack.index] = 0
	}
	e.Estimate = Estimate{flowHops: e.flowHops}
	e.workers, e.machines, e.racks = e.workers[:len(p.MachineOf)], e.machines[:0], e.racks[:0]
	clear(e.workers)
	clear(e.components)
	for executor, number := range p.WorkerOf {
		worker := &e.workers[number]
		if worker.executors++; worker.executors == 1 {
			worker.place = e.number(number, p.MachineOf[number])
		}
		e.executors[executor] = executorState{place: worker.place, loadFactor: e.pace[executor]}
	}
}

// number gives a worker its place. The lookups count from 1.
func (e *Evaluator) number(worker, machine int) Place {
	rack := e.fleet.Machines[machine].RackIndex
	if e.machineNumbers[machine] == 0 {
		m := &e.fleet.Machines[machine]
		e.machines = append(e.machines, machineState{index: machine, speed: m.CoreSpeed, cores: m.CPUPoints / m.CoreSpeed / CoreCPU})
		e.machineNumbers[machine] = int32(len(e.machines))
	}
	if e.rackNumbers[rack] == 0 {
		e.racks = append(e.racks, rackState{index: rack})
		e.rackNumbers[rack] = int32(len(e.racks))
	}
	return Place{worker, int(e.machineNumbers[machine] - 1), int(e.rackNumbers[rack] - 1)}
}

// starvedLoad is the share of an even load under which an executor counts as starved.
const starvedLoad = 0.05

// spinSecs is how long a bolt spins after a tuple, with Storm's stock wait strategy.
const spinSecs = 0.08

// addWork sums the executors into their workers.
func (e *Evaluator) addWork() {
	g, spinCPU := e.graph, 0.0
	sleepCPU := e.costs.SleepCPU / g.settings.BoltSleepMillis
	if g.settings.BoltsSpin {
		spinCPU = max(0, e.costs.SpinCPU-sleepCPU)
	}
	for index := range g.Components {
		c, sums := &g.Components[index], &e.components[index]
		waiting, total := 0.0, 0.0
		if c.IsMeasured {
			waiting = c.Waiting
		}
		for i := c.FirstExecutor; i < c.FirstExecutor+c.Executors; i++ {
			executor := &e.executors[i]
			worker, machine := &e.workers[executor.place[WorkerLevel]], &e.machines[executor.place[MachineLevel]]
			ownCPU := g.CPU[i] * executor.loadFactor
			// An executor that is known to use more than a core has threads of its own.
			threadCPU := max(CoreCPU, g.CPU[i])
			executor.utilisation = ((ownCPU+executor.serialiseCPU)/machine.speed + waiting*executor.loadFactor) / threadCPU
			if g.CPU[i] <= CoreCPU && ownCPU > CoreCPU+Slack {
				e.OverloadedExecutors++
				e.OverloadCPU, sums.isOverloaded = e.OverloadCPU+ownCPU-CoreCPU, true
			} else if executor.loadFactor < starvedLoad {
				e.StarvedExecutors++
			}
			idleCPU := sleepCPU + spinCPU*min(1, executor.inflow*spinSecs)
			worker.IdleCPU += idleCPU
			worker.WorkCPU += (ownCPU + executor.serialiseCPU) * (1 - idleCPU/threadCPU) // It idles only while it does not work.
			machine.busiest = max(machine.busiest, executor.utilisation)
			sums.busiest += executor.utilisation * executor.utilisation
			total += executor.utilisation
		}
		if sums.busiest /= max(total, Slack); sums.inflow > 0 {
			sums.serviceMillis = 1000 * total / sums.inflow
		}
	}
}

// connections counts a worker's peers.
func (e *Evaluator) connections(worker int, set peers) float64 {
	if len(e.workers) <= 64 {
		return float64(bits.OnesCount64(uint64(set &^ (1 << worker))))
	}
	return float64(bits.OnesCount64(uint64(set))) * float64(len(e.workers)) / 64
}
