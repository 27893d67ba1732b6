package scheduler

import (
	"cmp"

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
	needs    *layout.Needs
	// rank is its place in the order of service, which decides evictions under ras rules.
	rank int
	// rebalanced is set when the topology has no assignment, yet Nimbus still offers the slots that it had.
	rebalanced bool
	// held are the workers whose JVMs run: the healthy ones, or those that a rebalance left whole.
	held []cluster.Worker
	// placement is what the round's fleet holds for the job, and layout its source if that is not held.
	placement simulator.Placement
	footprint simulator.Footprint
	layout    *layout.Layout
	// evicted are the workers that it has had to give up in this round.
	evicted []cluster.Worker
	// givenBack are workers that return to their slots with no search.
	givenBack []cluster.Change
	// sparesWorkers is set if it may stop no healthy worker, its own or another's.
	sparesWorkers bool
	// ownHosts are those that it may use, by number, if it is isolated.
	ownHosts map[int]bool
	// later is what the topologies that are packed after it ask for, and thrift how strictly it leaves them room.
	later  simulator.Resources
	thrift float64
	// savesSlots is set while it is to use as few workers as it can.
	savesSlots bool
	// refusedBy is the fleet that last had no room for it.
	refusedBy *simulator.Fleet
	// starts counts those that its layout was chosen among.
	starts int
	// isImproved is set once its layout is chosen, and wantsPolish if the long search is still to come.
	isImproved, wantsPolish bool
	// overloads is set if that layout gives an executor more than a core can do.
	overloads bool
	// waitingBehind counts the topologies that still need a slot after this one.
	waitingBehind           int
	shortOfSlots, overdrawn bool
	plan                    cluster.TopologyPlan
}

// isWaiting reports whether some of its executors have neither a worker nor a place in this round's plan.
func (j *job) isWaiting() bool {
	return j.layout == nil && j.UnplacedCount(j.held) > 0 && !j.isHeldBack()
}

// isHeldBack never holds for a rebalance, which would then lose every worker.
func (j *job) isHeldBack() bool { return j.Crashing && !j.rebalanced }

// request sums the declared requests of the executors that no healthy worker runs.
func (r *round) request(j *job) simulator.Resources {
	_, _, request := (&layout.Problem{Graph: j.graph, Running: simulator.NewPlacement(j.graph, r.fleet, j.Workers)}).Unplaced()
	return request
}

// mayPack reports whether default rules let a worker hold more than its even share.
func (j *job) mayPack() bool { return j.settings.Heap.Follows && !j.settings.ExactWorkers }

func divideUp(total, parts int) int { return (total + parts - 1) / parts }

// problem poses the job with some of its workers left running.
func (r *round) problem(j *job, others *simulator.Fleet, running []cluster.Worker) *layout.Problem {
	p := &layout.Problem{
		Graph: j.graph, Needs: j.needs, Others: others, Running: simulator.NewPlacement(j.graph, others, running), Standings: r.standings(j, others),
		ForPrice: j.settings.ForPrice, EnoughHeadroom: enoughHeadroom, Without: r.options.Without, LeaveUsable: j.later, Thrift: j.thrift,
	}
	if p.ForPrice {
		p.EnoughHeadroom = 1
	}
	for index, worker := range running {
		if !j.sparesWorkers && r.isOffered(worker.Slot) && others.Machines[p.Running.MachineOf[index]].Assignable {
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

// enoughHeadroom is that beyond which no further machine is worth its price: it leaves the busiest thing 80% busy.
const enoughHeadroom = 1.25

func (j *job) rasLimits() layout.Limits {
	limits := layout.Limits{
		MaxWorkers: layout.NoLimit, MaxExecutorsPerWorker: layout.NoLimit, HardCapacity: true, MaxWorkersPerHost: j.settings.MaxWorkersPerHost,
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
		MinHeapMB: minHeapMB, MaxHeapMB: j.settings.PackedHeapMB, MaxWorkersPerHost: j.settings.MaxWorkersPerHost,
	}
	if j.settings.Isolation.Evicts { // Storm's isolation scheduler spreads the workers evenly.
		limits.MaxWorkersPerHost = min(cmp.Or(limits.MaxWorkersPerHost, layout.NoLimit), divideUp(limits.MaxWorkers, j.settings.Isolation.Hosts))
	}
	if !mayPack {
		limits.MaxExecutorsPerWorker, limits.MaxHeapMB = divideUp(len(j.graph.CPU), limits.MaxWorkers), noHeapLimit
	}
	return limits
}

const noHeapLimit = 1e30

// largestHeapMB is the most heap that one executor needs.
func largestHeapMB(p *layout.Problem) (heapMB float64) {
	for component := range p.Graph.Components {
		heapMB = max(heapMB, p.LoneHeapMB(component))
	}
	return heapMB
}
