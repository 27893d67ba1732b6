package randommove

import (
	"math/rand/v2"
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// Relieve moves the executors that shuffle overloads, and their senders, with a whole simulation for each move. The cut
// sees each of shuffle's scopes by itself, and so misses a receiver that two of them overload together. An overload
// counts if it comes with senders that emit evenly, too: one that is hidden by starving its senders returns when the
// shuffle before them spills. The work is counted in the units of simulator.Work. It gives the layout itself if it
// finds no relief.
func Relieve(l *layout.Layout, rng *rand.Rand, effort Effort, work int) *layout.Layout {
	evaluator := simulator.NewEvaluator(l.Graph, l.Others, max(len(l.Workers), effort.MaxWorkers))
	first := overload(evaluator, l)
	if first == 0 || !canSearch(l) {
		return l
	}
	s := newSearch(l, rng, effort)
	if s.vertices.lottery = s.suspects(evaluator); len(s.vertices.lottery) == 0 {
		return l
	}
	const mostForEachVertex, drawsForEachSimulation = 100, 10
	current, simulations := first, min(work/simulator.Work(s.Graph), mostForEachVertex*len(s.vertices.all))
	for draws := drawsForEachSimulation * simulations; draws > 0 && simulations > 0 && current > 0; draws-- {
		gain, allowed := s.drawAny()
		if !allowed {
			continue
		}
		now := current
		if gain > -current && s.try() {
			effort.GiveWay()
			now, simulations = overload(evaluator, s.Layout), simulations-1
			s.Undo()
		}
		if now > current-minGain || gain+current-now < 0 {
			s.drop()
		} else if s.keep() {
			current = now
		}
	}
	if current == first {
		return l
	}
	return l.Rearranged(s.Placement)
}

// overload is its cost, with the senders emitting as routed and evenly.
func overload(evaluator *simulator.Evaluator, l *layout.Layout) (cost float64) {
	for _, evaluator.EvenSenders = range []bool{false, true} {
		// A core too many outweighs the whole cut, and so does the last bit of one, nearly.
		estimate := evaluator.Evaluate(l.Placement)
		cost += 2*estimate.OverloadCPU/simulator.CoreCPU + 0.2*float64(min(1, estimate.OverloadedExecutors))
	}
	return cost
}

// suspects lists the movable components at either end of a shuffle that overloads.
func (s *search) suspects(evaluator *simulator.Evaluator) (components []int) {
	for _, evaluator.EvenSenders = range []bool{false, true} {
		evaluator.Evaluate(s.Placement)
		for _, flow := range s.Graph.Flows {
			if flow.Routing.IsLocal() && evaluator.IsOverloaded(flow.To) {
				components = append(components, flow.From, flow.To)
			}
		}
	}
	return slices.DeleteFunc(components, func(component int) bool { return len(s.vertices.byComponent[component]) == 0 })
}
