package scheduler

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"sync"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/policy/randommove"
	"stormbridge/policy/start"
	"stormbridge/simulator"
)

// candidate is a complete layout, and what it would do.
type candidate struct {
	*layout.Layout
	search     randommove.Result
	prediction cluster.Prediction
	overdraft  float64
}

// improve searches from the reserved layout and from its rivals, and books the best by the simulator.
func (r *round) improve(j *job) {
	others := r.without(j)
	j.layout.Rebase(others)
	layouts := append([]*layout.Layout{j.layout}, r.rivals(j, j.layout)...)
	allowed := len(layouts)
	layouts = append(layouts, r.ifPackingWereOn(j, j.layout.Problem)...)

	candidates := r.search(j, layouts)
	maxWorkers := r.affordableWorkers(j)
	winner := best(slices.DeleteFunc(slices.Clone(candidates[:allowed]), func(c candidate) bool { return len(c.Workers) > maxWorkers }))
	if packed := best(append([]candidate{winner}, candidates[allowed:]...)); packed.Layout != winner.Layout {
		j.warnPackingOff(winner, packed)
	}
	j.plan.Why = fmt.Sprintf("randommove from %s, the best of %d by the simulator", winner.Start, allowed)
	if winner.search.Moves > 0 {
		j.plan.Why += fmt.Sprintf("; %s left a cut of %.2f", cluster.Plural(winner.search.Moves, "move"), winner.search.Cut)
	}
	if former := r.formerLayout(j, others); former != nil && !winner.beats(judge(former)) {
		winner.Layout, j.plan.Why = former, "no placement is predicted to be clearly better than the one it had"
	}
	// Fewer workers than even the scarce slots allowed are a choice, and no shortage.
	j.shortOfSlots = j.shortOfSlots && len(winner.Workers) >= len(j.layout.Workers)
	r.adopt(j, winner.Layout)
}

// rivals are other starts that are worth a search.
func (r *round) rivals(j *job, reserved *layout.Layout) []*layout.Layout {
	p := reserved.Problem
	newWorkers := len(reserved.Workers) - len(p.Running.MachineOf)
	if newWorkers == 0 {
		return nil
	}
	rivals := r.spreads(j, p, newWorkers)
	if reserved.Overdraft() > simulator.Slack && !j.settings.ExactWorkers {
		rivals = append(rivals, start.Pack(p))
	}
	mostWorkers := newWorkers
	for _, l := range rivals {
		if l != nil {
			mostWorkers = max(mostWorkers, len(l.Workers))
		}
	}
	if apart := start.SendersApart(p, mostWorkers); apart != nil && len(p.Running.MachineOf) == 0 {
		rivals = append(rivals, r.spreads(j, apart, newWorkers)...)
		if r.snapshot.Rules == cluster.RulesRAS {
			rivals = append(rivals, start.Pack(apart))
		} else {
			rivals = append(rivals, start.Even(apart, newWorkers))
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

// search improves layouts side by side. Each has a random stream of its own, so timing cannot change the result.
func (r *round) search(j *job, layouts []*layout.Layout) []candidate {
	name := fnv.New64a()
	name.Write([]byte(j.ID))
	candidates := make([]candidate, len(layouts))
	var searches sync.WaitGroup
	panics := make([]any, len(layouts))
	for i, l := range layouts {
		searches.Go(func() {
			defer func() { panics[i] = recover() }()
			result := randommove.Improve(l, rand.New(rand.NewPCG(r.options.Seed, name.Sum64()+uint64(i))))
			candidates[i] = judge(l)
			if merged := l.Merged(); merged != nil {
				if fewer := judge(merged); !candidates[i].beats(fewer) {
					candidates[i] = fewer
				}
			}
			candidates[i].search = result
		})
	}
	searches.Wait()
	// A fault must reach the caller, who can fail one round, and not end the process from here.
	if i := slices.IndexFunc(panics, func(value any) bool { return value != nil }); i >= 0 {
		panic(panics[i])
	}
	return candidates
}

func judge(l *layout.Layout) candidate {
	return candidate{Layout: l, prediction: simulator.Predict(l.Graph, l.Others, l.Placement), overdraft: l.Overdraft()}
}

func best(candidates []candidate) candidate {
	winner := candidates[0]
	for _, c := range candidates[1:] {
		if c.beats(winner) {
			winner = c
		}
	}
	return winner
}

// clearMargin is the least difference that the simulator is trusted to tell.
const clearMargin = 0.05

// beats compares in the order of the goals: nothing overloaded, then headroom, then latency, for which the share
// of tuples that leave their worker and machine stands, then price. A draw goes to the other.
func (c candidate) beats(other candidate) bool {
	mine, theirs := c.prediction, other.prediction
	for _, goal := range []struct{ gain, margin float64 }{
		{other.overdraft - c.overdraft, simulator.Slack},
		{float64(theirs.OverloadedExecutors - mine.OverloadedExecutors), 0},
		{mine.Headroom - theirs.Headroom, clearMargin * min(mine.Headroom, theirs.Headroom)},
		{theirs.AcrossWorkers + theirs.AcrossSupervisors - mine.AcrossWorkers - mine.AcrossSupervisors, clearMargin},
		{theirs.PricePerHour - mine.PricePerHour, clearMargin * min(mine.PricePerHour, theirs.PricePerHour)},
	} {
		if goal.gain > goal.margin || goal.gain < -goal.margin {
			return goal.gain > 0
		}
	}
	return false
}

// formerLayout is the placement that a rebalanced topology had, if it is still whole and answers the request.
func (r *round) formerLayout(j *job, others *simulator.Fleet) *layout.Layout {
	if !j.rebalanced || j.UnplacedCount(j.held) > 0 {
		return nil
	}
	l := layout.New(r.problem(j, others, j.held), "its former placement")
	if len(l.Reopenable) < len(l.Workers) || len(l.Workers) > l.MaxWorkers || l.HardCapacity && l.Overdraft() > simulator.Slack {
		return nil
	}
	if r.snapshot.Rules == cluster.RulesDefault && len(l.Workers) == len(j.layout.Workers) {
		return l // As many workers as a new placement would start with, however uneven.
	}
	if r.snapshot.Rules == cluster.RulesDefault && !j.mayPack() ||
		slices.ContainsFunc(l.Workers, func(w layout.Worker) bool { return !l.Allows(w.Contents) }) {
		return nil
	}
	return l
}
