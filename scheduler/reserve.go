package scheduler

import (
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/policy/start"
	"stormbridge/simulator"
)

// reserve books a first layout for all of the job's executors, or leaves its held workers and gives the reason.
func (r *round) reserve(j *job) bool {
	others := r.without(j)
	l := r.firstLayout(j, r.problem(j, others, j.Workers))
	if l == nil && j.rebalanced && len(j.held) > 0 {
		// Left without slots, the topology would lose every worker. Keep those that are whole.
		if j.UnplacedCount(j.held) == 0 {
			j.plan.Reason, j.plan.Why = cluster.Reason{}, "no other placement fits"
			return false
		}
		l = r.firstLayout(j, r.problem(j, others, j.held))
	}
	if l == nil {
		return false
	}
	j.plan.Reason = cluster.Reason{}
	r.adopt(j, l)
	return true
}

func (r *round) adopt(j *job, l *layout.Layout) {
	j.layout, j.placement, j.overdrawn, r.fleet = l, l.Placement, l.Overdraft() > simulator.Slack, l.Fleet
	j.footprint = simulator.NewFootprint(j.graph, l.Others, l.Placement)
	r.fleet.AddFootprints(1, j.footprint)
	l.Rebase(nil)
}

func (r *round) firstLayout(j *job, p *layout.Problem) *layout.Layout {
	if r.snapshot.Rules == cluster.RulesRAS {
		return r.firstUnderRAS(j, p)
	}
	return r.firstUnderDefault(j, p)
}

func (r *round) firstUnderRAS(j *job, p *layout.Problem) *layout.Layout {
	if j.plan.Reason = j.whyOverHeapCap(p); j.plan.Code != "" {
		return nil
	}
	// RAS would fill a worker to the cap although a literal -Xmx gives it less. Stay under that, room permitting.
	if j.settings.Heap.FixedMB > 0 && j.settings.Heap.FixedMB < p.MaxHeapMB {
		roomy := *p
		roomy.MaxHeapMB = max(j.settings.Heap.FixedMB, j.largestHeapMB())
		if l := start.Pack(&roomy); l != nil {
			return l
		}
	}
	if l := start.Pack(p); l != nil {
		return l
	}
	if r.waitsForPorts(j) {
		return nil
	}
	if len(p.Reopenable) > 0 {
		if l := start.PackOrTopUp(p); l != nil {
			return l
		}
	}
	j.plan.Reason = r.whyNoRoom(j, p)
	return nil
}

func (r *round) firstUnderDefault(j *job, p *layout.Problem) *layout.Layout {
	running, freeSlots := len(p.Running.MachineOf), layout.New(p, "").Fleet.TotalFreeSlots()
	wanted := j.newWorkersWanted(p)
	if freeSlots < wanted && r.waitsForPorts(j) {
		return nil
	}
	// Every topology that waits gets one slot before any gets its fill.
	workers := min(wanted, freeSlots, max(1, freeSlots-j.waitingBehind))
	if j.shortOfSlots = workers < wanted; workers > 0 {
		p.MaxWorkers = min(p.MaxWorkers, running+max(workers, freeSlots-j.waitingBehind))
		return start.Even(p, workers)
	}
	if len(p.Reopenable) == 0 || running > p.MaxWorkers {
		j.plan.Reason = r.whyNoSlots()
		return nil
	}
	if j.mayPack() {
		if l := start.TopUp(p); l != nil {
			return l
		}
	}
	// Storm's default scheduler would share them evenly among the workers that are left, so that is safe.
	shared := len(j.graph.CPU)
	for index, executors := range p.Running.Executors(j.graph) {
		if !slices.Contains(p.Reopenable, index) {
			shared -= executors.Count()
		}
	}
	p.MaxExecutorsPerWorker, p.MaxHeapMB = divideUp(shared, len(p.Reopenable)), noHeapLimit
	return start.TopUp(p)
}

// newWorkersWanted is how many even workers the unplaced executors should get, given slots enough.
func (j *job) newWorkersWanted(p *layout.Problem) int {
	unplaced, running := p.Unplaced().Executors, len(p.Running.MachineOf)
	wanted := max(0, min(unplaced, p.MaxWorkers-running))
	if running > 0 && j.mayPack() {
		// The topology may be packed, and then the replacements should be about as large as the others.
		placed := len(p.Running.WorkerOf) - unplaced
		wanted = min(wanted, max(len(j.FormerWorkers), 1, (2*unplaced*running+placed)/(2*placed)))
	}
	return wanted
}

// waitsForPorts holds a repair back for one round, rather than crowd workers or restart healthy ones, when the
// shortage may pass by itself: Nimbus hides the port of a dead worker for the round in which it notices.
func (r *round) waitsForPorts(j *job) bool {
	hidden := r.snapshot.FirstRound && len(j.Workers) > 0
	for _, worker := range j.FormerWorkers {
		supervisor := r.supervisors[worker.Supervisor]
		hidden = hidden || !j.rebalanced && supervisor != nil && !supervisor.Blacklisted && !r.isOffered(worker.Slot)
	}
	if hidden {
		j.plan.Reason = cluster.Because(cluster.UnplacedPortsHidden,
			"there is too little room without the ports of dead workers, which Nimbus hides for one round; waiting for them")
	}
	return hidden
}
