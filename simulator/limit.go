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
	LatencyMillis       float64
	// TransferCPU is what the threads that send and receive use.
	TransferCPU float64

	// usage sums the topology's workers.
	usage Usage
	limit cluster.LimitKind
	// limitAt is the executor, or the fleet's machine or rack.
	limitAt int
	// utilisation is the limit's.
	utilisation float64
	flowHops    []hops
}

// The weights of Merit.
const strainWeight, thriftWeight = 0.25, 0.2

// Merit is the logarithm of the headroom, tempered by the strain and by the CPU that a tuple costs. Headroom that is
// bought with far more CPU is taken from whatever else runs, or will.
func (e *Estimate) Merit() float64 {
	cpuAtLimit := e.usage.WorkCPU + e.usage.IdleCPU*min(1, e.utilisation)
	return -(1-strainWeight)*math.Log(e.utilisation) - strainWeight*math.Log(e.Strain) - thriftWeight*math.Log(cpuAtLimit)
}

func (e *Estimate) strain(kind cluster.LimitKind, at int, utilisation float64) {
	squared := utilisation * utilisation
	if e.Strain += squared * squared; utilisation > e.utilisation {
		e.limit, e.limitAt, e.utilisation = kind, at, utilisation
	}
}

// findLimit holds each thread, machine and link against its capacity.
func (e *Evaluator) findLimit() {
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
	var queueing, throttled, work float64
	for i := range e.machines {
		own := &e.machines[i]
		machine, all := &e.fleet.Machines[own.index], e.fleet.usage[own.index]
		all.add(own.Usage, 1)
		utilisation := all.WorkCPU / e.costs.usefulCPU(machine.CPUPoints, all.IdleCPU, all.WorkCPU, own.peak)
		if e.strain(cluster.LimitCPU, own.index, utilisation); machine.linkBytesPerSec > 0 {
			e.strain(cluster.LimitLink, own.index, max(all.in, all.out)/machine.linkBytesPerSec)
		}
		work += own.WorkCPU
		queueing += own.WorkCPU * waitFactor(utilisation)
		throttled += own.WorkCPU * max(0, 1-machine.CPUPoints/machine.CoreSpeed/CoreCPU)
	}
	for i := 0; e.fleet.rackLinkBytesPerSec > 0 && len(e.racks) > 1 && i < len(e.racks); i++ {
		all := e.fleet.rackBytes[e.racks[i].index]
		all.add(e.racks[i].bytesPerSec, 1)
		e.strain(cluster.LimitRackLink, e.racks[i].index, max(all.in, all.out)/e.fleet.rackLinkBytesPerSec)
	}
	work = max(work, Slack)
	e.limitByPending(e.treeMillis(false, 1, throttled/work))
	e.Headroom, e.Strain = min(cluster.MaxHeadroom, 1/e.utilisation), math.Sqrt(math.Sqrt(e.Strain))
	e.LatencyMillis = e.treeMillis(true, queueing/work, throttled/work*min(1, e.utilisation))
}

// usefulCPU is the most work that a machine does. While it has room, idling takes what it likes. Once it is full,
// idling and work compete as the kernel's scheduler shares it out.
func (c *Costs) usefulCPU(capacity, idleCPU, work, peak float64) float64 {
	rival := c.RivalCPU
	if c.X3 != 0 && peak > 0 {
		rival *= math.Pow(work/peak/400, c.X3)
	}
	return max(capacity-idleCPU, capacity*rival/(rival+idleCPU))
}
