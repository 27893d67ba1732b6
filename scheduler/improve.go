package scheduler

import (
	"fmt"
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/policy/start"
	"stormbridge/simulator"
)

// improve replaces the reserved layout by the policy's, and books that.
func (r *round) improve(j *job) {
	others := r.without(j)
	place := r.partition
	if r.options.Policy == DRL {
		place = r.decode
	}
	winner := place(j, others)
	j.isImproved = true
	switch former := r.formerLayout(j, others); {
	case former == nil:
	case j.Paused:
		winner.Layout, j.plan.Why = former, "its moves are paused"
	case j.sparesWorkers:
		winner.Layout, j.plan.Why = former, "a better placement would pass the restart budget"
	case !winner.isWorthRestarts(judge(former)):
		winner.Layout, j.plan.Why = former, "no placement is predicted to be clearly better than the one it had"
	}
	// Fewer workers than even the scarce slots allowed are a choice, and no shortage.
	j.shortOfSlots = j.shortOfSlots && len(winner.Workers) >= len(j.layout.Workers)
	r.adopt(j, winner.Layout)
}

// partition searches from the reserved layout and from its rivals, and gives the best by the simulator. A topology that
// is too large to refine gets a long search by the cut instead, with others like it, at the end of the round.
func (r *round) partition(j *job, others *simulator.Fleet) candidate {
	reserved := r.confine(j, others, false)
	layouts, canRefine, isPacked := []*layout.Layout{reserved.Layout}, false, staysPacked(reserved)
	if !isPacked {
		layouts, canRefine = append(layouts, r.rivals(j, reserved)...), r.canRefine(reserved.Problem)
	} else {
		reserved = r.repack(j, reserved)
	}
	allowed := len(layouts)
	layouts = append(layouts, r.ifPackingWereOn(j, reserved.Problem)...)

	candidates := []candidate{reserved}
	if canRefine || len(layouts) > 1 {
		candidates = r.search(j, layouts)
	}
	maxWorkers, starts := r.affordableWorkers(j), allowed
	affordable := slices.DeleteFunc(slices.Clone(candidates[:allowed]), func(c candidate) bool { return len(c.Workers) > maxWorkers })
	if !canRefine && !isPacked {
		rivals := r.decodedRivals(j, reserved, maxWorkers)
		affordable, starts = append(affordable, rivals...), starts+len(rivals)
	}
	winner := best(affordable)
	if canRefine {
		winner = r.relieve(j, best(append(affordable, r.refine(j, affordable, maxWorkers)...)), maxWorkers)
	}
	if packed := best(append([]candidate{winner}, candidates[allowed:]...)); packed.beats(winner) {
		j.warnPackingOff(winner, packed)
	}
	j.wantsPolish, j.starts, j.overloads = !canRefine && !j.rebalanced, starts, winner.prediction.OverloadedExecutors > 0
	if !canRefine && j.rebalanced { // What it had is still to be compared.
		winner = r.polish(j, winner, polishDraws(1, len(winner.WorkerOf)), relieveWork(1, 0), nil)
	}
	j.sayWhy(winner)
	return winner
}

// staysPacked reports whether a layout is packed on priced machines alone, with no link in its way. Rivals and refining
// would spread it into room that others would then have to pay for.
func staysPacked(c candidate) bool {
	limit := c.prediction.Limit.Kind
	return c.Packed && (!c.isShort() || limit != cluster.LimitLink && limit != cluster.LimitRackLink) &&
		!slices.ContainsFunc(c.MachineOf, func(machine int) bool { return c.Fleet.Machines[machine].Price == 0 })
}

// repack gives a layout that stays packed more machines if it lacks CPU. For the least price it also keeps senders from
// receivers that they overload, since that leaves a search no room to do so.
func (r *round) repack(j *job, packed candidate) candidate {
	pack := start.Pack
	if packed.lacksMachines() {
		if loose := start.PackLoosely(packed.Problem); loose != nil && len(loose.Workers) <= r.affordableWorkers(j) {
			packed, pack = judge(loose), start.PackLoosely
		}
	}
	if !packed.ForPrice || packed.prediction.OverloadedExecutors == 0 || len(packed.Running.MachineOf) > 0 {
		return packed
	}
	if apart := start.SendersApart(packed.Problem, len(packed.Workers)); apart != nil {
		if l := pack(apart); l != nil && len(l.Workers) <= r.affordableWorkers(j) {
			if c := judge(l); c.prediction.OverloadedExecutors < packed.prediction.OverloadedExecutors {
				return c
			}
		}
	}
	return packed
}

func (j *job) sayWhy(winner candidate) {
	j.plan.Why = "randommove from " + winner.Start
	if j.starts > 1 {
		j.plan.Why += fmt.Sprintf(", the best of %d by the simulator", j.starts)
	}
	if winner.refined {
		j.plan.Why += "; then refined on the simulator"
	} else if winner.search.Moves > 0 {
		j.plan.Why += fmt.Sprintf("; %s left a cut of %.2f", cluster.Plural(winner.search.Moves, "move"), winner.search.Cut)
	}
	if starved := winner.prediction.StarvedExecutors; starved > 0 {
		j.plan.Why += fmt.Sprintf("; shuffle will leave %s idle, since nothing found that uses all is better", cluster.Plural(starved, "executor"))
	}
}

// relieve gives a narrow sender a worker of its own, under the floor on heap, where nothing else avoids an overload.
// A topology with no ackers may have nothing else to put beside it.
func (r *round) relieve(j *job, winner candidate, maxWorkers int) candidate {
	if winner.prediction.Headroom >= 1 || len(j.Workers) > 0 ||
		!slices.ContainsFunc(j.Components, func(c cluster.Component) bool { return c.OnHeapMB < minHeapMB }) {
		return winner
	}
	lone := *winner.Problem
	lone.MinHeapMB = 1
	apart := start.SendersApart(&lone, min(maxWorkers, lone.MaxWorkers))
	if apart == nil {
		return winner
	}
	for _, c := range r.search(j, r.spreads(j, apart, len(j.layout.Workers))) {
		if c.prediction.Headroom >= 1 && len(c.Workers) <= maxWorkers && c.beats(winner) {
			winner = c
		}
	}
	return winner
}

// rivals are other starts that are worth a search.
func (r *round) rivals(j *job, reserved candidate) []*layout.Layout {
	p := reserved.Problem
	newWorkers := len(reserved.Workers) - len(p.Running.MachineOf)
	if newWorkers == 0 || !p.Uses(layout.Slices) {
		return nil
	}
	rivals := r.spreads(j, p, newWorkers)
	if reserved.overdraft > simulator.Slack && !j.settings.ExactWorkers {
		rivals = append(rivals, start.Pack(p))
	}
	if reserved.lacksMachines() && p.Others.MaxUnitPrice > 0 {
		if r.snapshot.Rules == cluster.RulesDefault {
			rivals = append(rivals, start.Even(p, newWorkers))
		} else {
			rivals = append(rivals, start.PackLoosely(p))
		}
	}
	rivals = slices.DeleteFunc(rivals, func(l *layout.Layout) bool { return l == nil })
	if p.Apart != nil {
		return rivals
	}
	mostWorkers := newWorkers
	for _, l := range rivals {
		mostWorkers = max(mostWorkers, len(l.Workers))
	}
	if apart := start.SendersApart(p, mostWorkers); apart != nil && len(p.Running.MachineOf) == 0 {
		rivals = append(rivals, r.spreads(j, apart, newWorkers)...)
		if r.snapshot.Rules == cluster.RulesDefault {
			rivals = append(rivals, start.Even(apart, newWorkers))
		} else if r.canRefine(p) {
			rivals = append(rivals, start.Pack(apart))
		}
	}
	return slices.DeleteFunc(rivals, func(l *layout.Layout) bool { return l == nil })
}

func (r *round) spreads(j *job, p *layout.Problem, newWorkers int) []*layout.Layout {
	switch {
	case r.snapshot.Rules == cluster.RulesDefault && !j.mayPack():
		return nil
	case r.snapshot.Rules == cluster.RulesRAS && len(p.Running.MachineOf) == 0:
		// Machines with no price are paid for, so use them, though that may take more workers.
		return start.Spreads(p, r.affordableWorkers(j), false)
	}
	return start.Spreads(p, newWorkers, r.snapshot.Rules == cluster.RulesDefault)
}

// affordableWorkers bounds the rivals under ras, where nothing else would. A topology takes more slots than it
// needs only up to its share of the cluster's CPU or memory, or slots would run out for one that RAS could place.
func (r *round) affordableWorkers(j *job) int {
	if r.snapshot.Rules != cluster.RulesRAS {
		return layout.NoLimit
	}
	request := r.fleet.NewLoad().Request
	for _, component := range j.graph.Components {
		request.Add(component.Request, float64(component.Executors))
	}
	request[simulator.CPU] = max(request[simulator.CPU], j.graph.TotalCPU)
	return max(len(j.layout.Workers), int(min(1, r.fleet.Capacity.DominantShare(request[:simulator.MemoryMB+1]))*float64(r.fleet.Slots)))
}

// ifPackingWereOn gives the starts that only stormbridge.heap.follows.packing stands in the way of, so that the
// log can say what that costs.
func (r *round) ifPackingWereOn(j *job, p *layout.Problem) []*layout.Layout {
	if r.snapshot.Rules == cluster.RulesRAS || j.settings.Heap.Follows || j.settings.Heap.FixedMB > 0 || j.settings.ExactWorkers ||
		len(p.Running.MachineOf) > 0 {
		return nil
	}
	packing := *p
	packing.Limits = j.defaultLimits(true)
	return start.Spreads(&packing, packing.MaxWorkers, true)
}

// formerLayout is the placement that a rebalanced topology had, if it is still whole and answers the request.
func (r *round) formerLayout(j *job, others *simulator.Fleet) *layout.Layout {
	if !j.rebalanced || j.UnplacedCount(j.held) > 0 {
		return nil
	}
	open := *j
	open.sparesWorkers = false // So that Reopenable shows which slots are still offered.
	l := layout.New(r.problem(&open, others, j.held), "its former placement")
	if len(l.Reopenable) < len(l.Workers) || len(l.Workers) > l.MaxWorkers {
		return nil
	}
	if r.snapshot.Rules == cluster.RulesDefault && len(l.Workers) == len(j.layout.Workers) {
		l.MaxExecutorsPerWorker, l.MaxHeapMB = layout.NoLimit, noHeapLimit // As many workers as a new placement would start with, however uneven.
	} else if r.snapshot.Rules == cluster.RulesDefault && !j.mayPack() {
		return nil
	}
	if !l.KeepsRules() {
		return nil
	}
	return l
}
