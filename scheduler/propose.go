package scheduler

import (
	"cmp"
	"math"
	"slices"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

const (
	// wholeRestartToll is the merit that restarting every worker of a topology costs. So a move of all must be about
	// 28% better than one of hardly any.
	wholeRestartToll = 0.25
	// ampleHeadroom is that from which a topology's workers are only evened out over machines, and never regrouped.
	ampleHeadroom = 4
)

// Propose finds the move that gains a topology most for the fewest restarts, with all others staying as they are.
func (w Workbench) Propose(topologyID string) cluster.Verdict {
	j := w.job(topologyID)
	return w.propose(j, j.settings.MoveBudget())
}

// ProposeAll adds a verdict on each of the chosen topologies, by its id.
func (w Workbench) ProposeAll(verdicts map[string]cluster.Verdict, isChosen func(*cluster.Topology) bool) {
	jobs := slices.DeleteFunc(slices.Clone(w.jobs), func(j *job) bool { return !isChosen(j.Topology) })
	found := make([]cluster.Verdict, len(jobs))
	parallel.Do(len(jobs), func(i int) { found[i] = w.Propose(jobs[i].ID) })
	for i, j := range jobs {
		verdicts[j.ID] = found[i]
	}
}

// IsOnDrainingHost reports whether any of a topology's workers is.
func (w Workbench) IsOnDrainingHost(t *cluster.Topology) bool {
	return slices.ContainsFunc(t.Workers, w.isDraining)
}

// proposer looks for one topology's move.
type proposer struct {
	Workbench
	*job
	budget int
	others *simulator.Fleet
	// now is its placement, and ordered its workers in that, with those that must stay as they are first.
	now     candidate
	ordered []cluster.Worker
}

// option is a move that might be proposed.
type option struct {
	*cluster.Move
	// goal is where it leads: the move itself, unless it is the first step of several.
	goal  candidate
	score float64
}

func decline(code cluster.Code, format string, args ...any) cluster.Verdict {
	return cluster.Verdict{NotMoved: cluster.Because(code, format, args...)}
}

func (w Workbench) propose(j *job, budget int) cluster.Verdict {
	if len(j.Workers) == 0 || j.UnplacedCount(j.Workers) > 0 {
		return decline(cluster.DeclinedNotWhole, "some of its executors have no slot")
	}
	p := newProposer(w, j, budget)
	if w.IsOnDrainingHost(j.Topology) {
		return p.drain()
	}
	if !slices.ContainsFunc(j.Workers, func(worker cluster.Worker) bool { return !j.IsPinned(worker) }) {
		return decline(cluster.DeclinedPinned, "each of its workers holds a pinned component")
	}
	if len(j.ConfinedTo) > 0 {
		return decline(cluster.UnplacedCrashing, "its workers have been dying soon after they start")
	}
	if restored := p.restore(); restored != nil {
		return p.choose([]option{*restored})
	}
	basis := j.graph.Basis
	if basis.Code != cluster.BasisMeasured && basis.Code != cluster.BasisUnmeasured {
		return decline(basis.Code, "a move would rest on %s", basis.Text)
	}
	verdict := p.choose(p.search())
	if verdict.NotMoved.Code == cluster.DeclinedNoGain && basis.Code == cluster.BasisUnmeasured {
		return decline(basis.Code, "nothing is measured yet, and its workers are spread evenly enough")
	}
	return verdict
}

func newProposer(w Workbench, j *job, budget int) *proposer {
	p := &proposer{Workbench: w, job: j, budget: budget, others: w.without(j)}
	confined := *j
	if j.settings.Isolation.Hosts > 0 {
		confined.ownHosts = w.chooseHosts(j, p.others)
	}
	// A worker that changes starts anew, which a closed machine does not allow.
	var movable []cluster.Worker
	for _, worker := range j.Workers {
		if j.IsPinned(worker) || !p.others.Machines[p.others.IndexOf(worker.Supervisor)].Assignable {
			p.ordered = append(p.ordered, worker)
		} else {
			movable = append(movable, worker)
		}
	}
	problem := w.problem(&confined, p.others, p.ordered)
	p.ordered = append(p.ordered, movable...)
	p.now = judge(layout.New(problem, "where it runs").Rearranged(simulator.NewPlacement(j.graph, p.others, p.ordered)))
	used := p.now.Machines()
	for machine := range problem.Standings {
		_, isUsed := slices.BinarySearch(used, machine)
		if m := &p.others.Machines[machine]; !isUsed && (m.Settling || problem.Standings[machine] >= layout.Unfavoured ||
			m.Price > 0 && p.others.HostWorkers(machine) == 0 && !p.now.isShort()) {
			problem.Standings[machine] = layout.Closed
		}
	}
	return p
}

// search gives the moves that it finds, from the fewest restarts to the most.
func (p *proposer) search() (options []option) {
	isNeedy := p.graph.IsMeasured() && (p.now.prediction.Headroom < ampleHeadroom || p.now.prediction.OverloadedExecutors > 0)
	options = p.relocations(!isNeedy)
	if isNeedy {
		options = append(options, p.regroupings()...)
	}
	if priced := p.cheapestToVacate(); p.graph.IsMeasured() && len(priced) > 0 {
		options = append(options, p.replacing(priced, "its workers on a priced host are placed elsewhere")...)
	}
	if isNeedy || p.graph.IsMeasured() && p.now.prediction.PricePerHour > 0 {
		options = append(options, p.replacing(p.ordered[len(p.now.Running.MachineOf):], "it is placed afresh")...)
	}
	return options
}

// option words a layout as a move. Workers of the same shape on the same supervisor keep running.
func (p *proposer) option(l *layout.Layout, why string) option {
	workers := make([]cluster.Worker, len(l.MachineOf))
	for index, executors := range l.Executors(p.graph) {
		workers[index] = cluster.Worker{Slot: cluster.Slot{Supervisor: p.others.Machines[l.MachineOf[index]].ID}, Executors: executors}
	}
	p.renumberToKeepHeld(workers)
	p.givePorts(workers)
	o := option{Move: cluster.NewMove(p.Topology, workers, p.hostOf), goal: judge(l)}
	o.Why, o.Before, o.After = why, p.now.prediction, o.goal.prediction
	o.score = math.Log(o.After.Headroom) - wholeRestartToll*float64(o.Restarts())/float64(len(p.Workers))
	return o
}

func (p *proposer) givePorts(workers []cluster.Worker) {
	taken, justLeft := map[cluster.Slot]bool{}, map[cluster.Slot]bool{}
	for _, other := range p.jobs {
		for _, worker := range other.held {
			taken[worker.Slot], justLeft[worker.Slot] = other != p.job, true
		}
	}
	for _, worker := range workers {
		taken[worker.Slot] = true
	}
	for i := range workers {
		if worker := &workers[i]; worker.Port == 0 && p.supervisors[worker.Supervisor] != nil {
			worker.Slot = freeSlot(p.supervisors[worker.Supervisor], taken, justLeft)
			taken[worker.Slot] = true
		}
	}
}

// relieves reports whether a prediction is better than another by a share of its headroom, or by an overload.
func relieves(before, after cluster.Prediction, gain float64) bool {
	fewer := before.OverloadedExecutors - after.OverloadedExecutors
	return fewer >= 0 && after.Headroom >= (1+gain)*before.Headroom || fewer > 0 && after.Headroom >= before.Headroom
}

// cause says what an option is good for, or is empty.
func (p *proposer) cause(o option) cluster.Code {
	before, after, minGain := p.now.prediction, o.goal.prediction, p.snapshot.MinGain()
	switch {
	case o.Cause != "":
		return o.Cause
	case o.goal.overdraft > p.now.overdraft+simulator.Slack:
		return ""
	case relieves(before, after, max(minGain, simulator.Slack)) && p.now.saving(o.goal) == 0:
		return cluster.CauseGain
	case p.graph.IsMeasured() && before.PricePerHour-after.PricePerHour > max(simulator.Slack, minGain*before.PricePerHour) &&
		after.Headroom >= o.goal.EnoughHeadroom && after.OverloadedExecutors <= before.OverloadedExecutors:
		return cluster.CausePrice
	}
	return ""
}

// choose proposes the best option that is worth its restarts and allowed, or says what stood in the way of the best.
func (p *proposer) choose(options []option) cluster.Verdict {
	verdict, bestGain := decline(cluster.DeclinedNoGain, "no placement that was found is predicted to be better"), 1+clearMargin
	options = slices.DeleteFunc(options, func(o option) bool { return o.Restarts() == 0 })
	for _, o := range options {
		if o.Cause = p.cause(o); o.Cause == "" && o.Gain() > bestGain && o.Gain() < 1+p.snapshot.MinGain() {
			bestGain = o.Gain()
			verdict = decline(cluster.DeclinedSmallGain, "the best move that was found would gain %.0f%% for %s, and %s asks for %.0f%%",
				100*(bestGain-1), cluster.Plural(o.Restarts(), "restart"), cluster.KeyMinGain, 100*p.snapshot.MinGain())
		}
	}
	options = slices.DeleteFunc(options, func(o option) bool { return o.Cause == "" })
	worth := func(o option) float64 { // In the order of the goals, price comes last.
		if o.Cause == cluster.CausePrice {
			return -math.MaxInt16 - o.After.PricePerHour - float64(o.Restarts())*simulator.Slack
		}
		return o.score - float64(o.goal.prediction.OverloadedExecutors)
	}
	slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(worth(b), worth(a)) })
	var obstacles []cluster.Verdict
	for _, o := range options {
		if obstacle := p.obstacle(o); obstacle.NotMoved.Code != "" {
			obstacles = append(obstacles, obstacle)
		} else {
			return cluster.Verdict{Proposal: o.Move}
		}
	}
	return append(obstacles, verdict)[0]
}

func (p *proposer) obstacle(o option) cluster.Verdict {
	// Undoing a move stops the workers that it started, so those must be within the budget too.
	restarts := o.Restarts()
	if o.Cause == cluster.CauseGain || o.Cause == cluster.CausePrice {
		restarts = max(restarts, len(o.Start))
	}
	switch {
	case restarts > p.budget:
		return decline(cluster.DeclinedBudget, "a move would %s, and the restart budget is %d", o.Summary(), p.budget)
	case o.Cause != cluster.CauseDrain && slices.Contains(p.Harmful, o.Shape):
		return decline(cluster.DeclinedHarmful, "the best placement that was found has been tried, and did harm")
	}
	for _, worker := range o.Start {
		if s := p.supervisors[worker.Supervisor]; s != nil && o.Cause != cluster.CauseDrain && (s.Settling || s.Quarantined) {
			return decline(cluster.DeclinedNoRoom, "a move would go to %s, which has only just joined or is under suspicion", s.HostName())
		}
	}
	if err := p.allows(p.job, o.Move); err != nil {
		return decline(cluster.DeclinedNoRoom, "the best move that was found is not allowed: %v", err)
	}
	return cluster.Verdict{}
}
