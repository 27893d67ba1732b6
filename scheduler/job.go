package scheduler

import (
	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// minHeapMB is the least heap that packing leaves a worker, unless its even share is less. A lone default
// executor would get 128 MB, of which Storm's own queues and buffers take much.
const minHeapMB = 256

// job is one topology's way through a round.
type job struct {
	*cluster.Topology
	settings cluster.Settings
	graph    *simulator.Graph
	// rebalanced is set when the topology has no assignment, yet Nimbus still offers the slots that it had.
	rebalanced bool
	// held are the workers whose JVMs run: the healthy ones, or those that a rebalance left whole.
	held []cluster.Worker
	// placement is what the round's fleet holds for the job, and layout its source if that is not held.
	placement simulator.Placement
	footprint simulator.Footprint
	layout    *layout.Layout
	// waitingBehind counts the topologies that still need a slot after this one.
	waitingBehind           int
	shortOfSlots, overdrawn bool
	plan                    cluster.TopologyPlan
}

func (j *job) mayFitInOtherOrder() bool {
	return j.plan.Code == cluster.UnplacedShortage || j.plan.Code == cluster.UnplacedFragmented || j.plan.Code == cluster.UnplacedNoSlots
}

// unplacedRequest sums the declared requests of the executors that no held worker runs.
func (j *job) unplacedRequest(fleet *simulator.Fleet) simulator.Resources {
	total := fleet.NewLoad().Request
	for executor, worker := range simulator.NewPlacement(j.graph, fleet, j.held).WorkerOf {
		if worker == simulator.Unplaced {
			total.Add(j.graph.Component(executor).Request, 1)
		}
	}
	return total
}

// mayPack reports whether default rules let a worker hold more than its even share.
func (j *job) mayPack() bool { return j.settings.Heap.Follows && !j.settings.ExactWorkers }

func divideUp(total, parts int) int { return (total + parts - 1) / parts }

// problem poses the job with some of its workers left running.
func (r *round) problem(j *job, others *simulator.Fleet, running []cluster.Worker) *layout.Problem {
	p := &layout.Problem{Graph: j.graph, Others: others, Running: simulator.NewPlacement(j.graph, others, running)}
	for index, worker := range running {
		if r.isOffered(worker.Slot) && !r.supervisors[worker.Supervisor].Blacklisted {
			p.Reopenable = append(p.Reopenable, index)
		}
	}
	if r.snapshot.Rules == cluster.RulesRAS {
		p.Limits = j.rasLimits()
	} else {
		p.Limits = j.defaultLimits(j.mayPack())
	}
	return p
}

func (j *job) rasLimits() layout.Limits {
	limits := layout.Limits{
		MaxWorkers: layout.NoLimit, MaxExecutorsPerWorker: layout.NoLimit, HardCapacity: true,
		MinHeapMB: minHeapMB, MaxHeapMB: j.settings.MaxHeapMB, OneComponentPerWorker: j.settings.OneComponentPerWorker,
	}
	if j.settings.OneExecutorPerWorker {
		limits.MaxExecutorsPerWorker = 1
	}
	return limits
}

func (j *job) defaultLimits(mayPack bool) layout.Limits {
	limits := layout.Limits{
		MaxWorkers: j.MaxWorkers(j.settings), MaxExecutorsPerWorker: layout.NoLimit,
		MinHeapMB: minHeapMB, MaxHeapMB: j.settings.PackedHeapMB,
	}
	if !mayPack {
		limits.MaxExecutorsPerWorker, limits.MaxHeapMB = divideUp(len(j.graph.CPU), limits.MaxWorkers), noHeapLimit
	}
	return limits
}

const noHeapLimit = 1e30

// largestHeapMB is the most heap that one executor asks for.
func (j *job) largestHeapMB() (heapMB float64) {
	for _, component := range j.graph.Components {
		heapMB = max(heapMB, component.OnHeapMB)
	}
	return heapMB
}
