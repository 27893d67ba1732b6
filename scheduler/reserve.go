package scheduler

import (
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/policy/start"
	"stormbridge/simulator"
)

// reserve books a first layout for all of the job's executors, or leaves its held workers.
func (r *round) reserve(j *job) bool {
	if j.settings.Isolation.Evicts && j.ownHosts == nil {
		return r.reserveByIsolating(j)
	}
	j.plan.Reason = cluster.Reason{}
	others := r.without(j)
	l := r.firstLayout(j, others, j.Workers)
	if l == nil && j.rebalanced && len(j.held) > 0 {
		// Left without slots, the topology would lose every worker. Keep those that are whole.
		if j.UnplacedCount(j.held) == 0 {
			j.plan.Reason, j.plan.Why = cluster.Reason{}, "no other placement fits"
			return false
		}
		l = r.firstLayout(j, others, j.held)
	}
	if l == nil && len(j.Workers) > 0 && j.plan.Code == "" && r.snapshot.Rules == cluster.RulesRAS && !j.sparesWorkers {
		l = r.firstLayout(j, others, nil) // A part of a topology does no work, so all of it may move if nothing else fits.
	}
	if l == nil {
		j.refusedBy = r.fleet
		return false
	}
	j.plan.Reason = cluster.Reason{}
	r.adopt(j, l)
	return true
}

func (r *round) adopt(j *job, l *layout.Layout) {
	j.layout, j.placement, j.overdrawn, r.fleet = l.On(nil), l.Placement, l.Overdraft() > simulator.Slack, l.Fleet
	j.footprint = simulator.NewFootprint(j.graph, l.Others, l.Placement)
	r.fleet.AddFootprints(1, j.footprint)
}

// firstLayout changes nothing but the job. A pin is worth neither a restart nor a wait.
func (r *round) firstLayout(j *job, others *simulator.Fleet, running []cluster.Worker) *layout.Layout {
	if needs := j.needs.WithPins(j.graph, j.Topology); needs != nil {
		pinned := *j
		pinned.needs, pinned.sparesWorkers = needs, true
		if l := r.firstByRules(&pinned, others, running); l != nil {
			pinned.needs, pinned.sparesWorkers = j.needs, j.sparesWorkers
			*j = pinned
			return l
		}
	}
	return r.firstByRules(j, others, running)
}

// firstByRules does without the job's rules where they cannot be kept and do not bind.
func (r *round) firstByRules(j *job, others *simulator.Fleet, running []cluster.Worker) *layout.Layout {
	first := r.firstUnderDefault
	if r.snapshot.Rules == cluster.RulesRAS {
		first = r.firstUnderRAS
	}
	if isolation := j.settings.Isolation; isolation.Hosts > 0 && !isolation.Evicts {
		j.ownHosts = r.chooseHosts(j, others)
	}
	l := first(j, r.problem(j, others, running))
	relaxed := *j
	if !j.settings.ConstraintsBind {
		relaxed.dropConstraints()
	}
	if !j.settings.Isolation.Binds {
		relaxed.ownHosts = nil
	}
	if l != nil || j.plan.Code != "" || relaxed.needs == j.needs && (relaxed.ownHosts == nil) == (j.ownHosts == nil) {
		return l
	}
	if l = first(&relaxed, r.problem(&relaxed, others, running)); l != nil {
		*j = relaxed
	}
	return l
}

func (j *job) dropConstraints() {
	if settings := j.settings; len(settings.Constraints) > 0 {
		settings.Constraints = nil
		j.needs = layout.NewNeeds(j.graph, &settings)
	}
}

func (r *round) firstUnderRAS(j *job, p *layout.Problem) *layout.Layout {
	if overHeapCap(p) >= 0 {
		return nil
	}
	// RAS would fill a worker to the cap although a literal -Xmx gives it less. Stay under that, room permitting.
	if j.settings.Heap.FixedMB > 0 && j.settings.Heap.FixedMB < p.MaxHeapMB {
		roomy := *p
		roomy.MaxHeapMB = max(j.settings.Heap.FixedMB, largestHeapMB(p))
		if l := r.pack(&roomy); l != nil {
			return l
		}
	}
	if l := r.pack(p); l != nil && j.savesSlots {
		return start.InFewerWorkers(l)
	} else if l != nil || r.waitsForPorts(j) || len(p.Reopenable) == 0 {
		return l
	}
	return start.PackOrTopUp(p)
}

// pack keeps narrow senders apart from the start in a topology that is too large to try both ways.
func (r *round) pack(p *layout.Problem) *layout.Layout {
	if len(p.Running.MachineOf) == 0 && p.Thrift == 0 && (!r.canRefine(p) || p.Others.MaxUnitPrice > 0) {
		if apart := start.SendersApart(p, start.LeastMachines(p)); apart != nil {
			if l := start.Pack(apart); l != nil {
				return l
			}
		}
	}
	return start.Pack(p)
}

func (r *round) firstUnderDefault(j *job, p *layout.Problem) *layout.Layout {
	running, freeSlots := len(p.Running.MachineOf), layout.New(p, "").OpenSlots()
	wanted := j.newWorkersWanted(p)
	if freeSlots < wanted && r.waitsForPorts(j) {
		return nil
	}
	// Every topology that waits gets one slot before any gets its fill.
	workers := min(wanted, freeSlots, max(1, freeSlots-j.waitingBehind))
	if j.shortOfSlots = workers < wanted; workers > 0 {
		p.MaxWorkers = min(p.MaxWorkers, running+max(workers, freeSlots-j.waitingBehind))
		if l := start.Even(p, workers); l != nil || r.waitsForPorts(j) {
			return l
		}
	}
	if len(p.Reopenable) == 0 || running > p.MaxWorkers {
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
	unplaced, _, _ := p.Unplaced()
	running := len(p.Running.MachineOf)
	wanted := max(0, min(unplaced, p.MaxWorkers-running))
	if running > 0 && j.mayPack() {
		// The topology may be packed, and then the replacements should be about as large as the others.
		placed := len(p.Running.WorkerOf) - unplaced
		wanted = min(wanted, max(len(j.FormerWorkers)+len(j.evicted), 1, (2*unplaced*running+placed)/(2*placed)))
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
