package simulator

import (
	"math"

	"stormbridge/cluster"
)

// Estimate is what a search needs to know of a placement.
type Estimate struct {
	Headroom float64
	// Strain is the 4-norm of the utilisation of all that could saturate. Unlike the headroom, it shows any relief.
	Strain              float64
	OverloadedExecutors int
	// OverloadCPU is how far those pass a core, in all.
	OverloadCPU      float64
	StarvedExecutors int
	LatencyMillis    float64
	// TransferCPU is what the threads that send and receive use.
	TransferCPU float64

	// usage sums the topology's workers.
	usage Usage
	limit cluster.LimitKind
	// limitAt is the executor, or the fleet's machine or rack.
	limitAt int
	// utilisation is the limit's.
	utilisation     float64
	starvedShare    float64
	flowHops        []hops
	zoneBytesPerSec float64
}

// The weights of Merit.
const strainWeight, latencyWeight, thriftWeight, starvedWeight = 0.25, 0.1, 0.2, 0.25

// Merit is the logarithm of the headroom, tempered by the strain, the latency and the CPU that a tuple costs. Headroom
// that is bought with far more CPU is taken from whatever else runs, or will. A starved executor saves its spinning, but
// is parallelism that the user asked for and does not get, so that too must earn its place. Latency counts
// for less the more of the input is held back, since those tuples wait longest of all.
func (e *Estimate) Merit() float64 {
	cpuAtLimit := e.usage.WorkCPU + e.usage.IdleCPU*min(1, e.utilisation)
	return -(1-strainWeight)*math.Log(e.utilisation) - strainWeight*math.Log(e.Strain) - latencyWeight*min(1, e.Headroom)*math.Log1p(e.LatencyMillis) -
		thriftWeight*math.Log(cpuAtLimit) - starvedWeight*e.starvedShare
}

func (e *Estimate) strain(kind cluster.LimitKind, at int, utilisation float64) {
	squared := utilisation * utilisation
	if e.Strain += squared * squared; utilisation > e.utilisation {
		e.limit, e.limitAt, e.utilisation = kind, at, utilisation
	}
}

// findLimit holds each thread, machine and link against its capacity.
func (e *Evaluator) findLimit() {
	e.starvedShare = float64(e.StarvedExecutors) / float64(len(e.executors))
	for i := range e.executors {
		e.strain(cluster.LimitExecutor, i, e.executors[i].utilisation)
	}
	for i := range e.workers {
		if worker := &e.workers[i]; worker.executors > 0 {
			flushCPU := e.costs.FlushCPU(worker.sent, e.connections(i, worker.to)) + e.costs.FlushCPU(worker.received, e.connections(i, worker.from))
			worker.IdleCPU += e.costs.WorkerCPU + flushCPU
			e.TransferCPU += flushCPU
			e.machines[worker.place[MachineLevel]].add(worker.Usage, 1)
			e.usage.add(worker.Usage, 1)
		}
	}
	windowPerMilli := e.graph.WindowPerMilli(e.pace)
	awaitingAcks := e.pendingUtilisation(windowPerMilli, 0)
	for i := range e.machines {
		own := &e.machines[i]
		machine, all := &e.fleet.Machines[own.index], e.fleet.usage[own.index]
		own.leastIdleCPU = own.IdleCPU * (own.busiest*e.costs.AwakeFactor + awaitingAcks*e.costs.AwakeForAcks)
		all.add(own.Usage, 1)
		own.utilisation, own.working, own.idling = e.costs.utilisation(&all, machine.CPUPoints), all.WorkCPU/machine.CPUPoints, all.IdleCPU/machine.CPUPoints
		if e.strain(cluster.LimitCPU, own.index, own.utilisation); machine.linkBytesPerSec > 0 {
			e.strain(cluster.LimitLink, own.index, max(all.in, all.out)/machine.linkBytesPerSec)
		}
	}
	for i := 0; e.fleet.rackLinkBytesPerSec > 0 && len(e.racks) > 1 && i < len(e.racks); i++ {
		all := e.fleet.rackBytes[e.racks[i].index]
		all.add(e.racks[i].bytesPerSec, 1)
		e.strain(cluster.LimitRackLink, e.racks[i].index, max(all.in, all.out)/e.fleet.rackLinkBytesPerSec)
	}
	// Short of being the limit, a window still starves whatever is for some of the time.
	pending := e.pendingUtilisation(windowPerMilli, e.excessDemand(1/e.utilisation))
	both := math.Hypot(pending, e.utilisation)
	e.strain(cluster.LimitPending, 0, pending)
	e.utilisation, e.Headroom, e.Strain = both, min(cluster.MaxHeadroom, 1/both), math.Sqrt(math.Sqrt(e.Strain))
	e.LatencyMillis = e.treeMillis(true, e.slowdown(), e.excessDemand(min(1, e.Headroom)))
}

// utilisation is the input against the most that a machine sustains. While it has room, idling takes what it likes.
// Once it is full, its threads run for only part of the time, and idle for no more of it.
func (c *Costs) utilisation(u *Usage, capacity float64) float64 {
	capacity = max(capacity-c.MachineCPU, capacity/2)
	squeezed := (u.WorkCPU + u.leastIdleCPU + u.IdleCPU*u.WorkCPU/c.AwakeCPU) / capacity
	if capacity <= u.IdleCPU {
		return squeezed
	}
	return min(squeezed, u.WorkCPU/(capacity-u.IdleCPU))
}
