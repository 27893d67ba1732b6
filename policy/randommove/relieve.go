package randommove

import (
	"math/rand/v2"
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// Relieve moves the executors that shuffle overloads, and their senders, with a whole simulation for each move. The cut
// sees each of shuffle's scopes by itself, and so misses a receiver that two of them overload together. The work is
// counted in the units of simulator.Work. It gives the layout itself if it finds no relief.
func Relieve(l *layout.Layout, rng *rand.Rand, effort Effort, work int) *layout.Layout {
	if !canSearch(l) {
		return l
	}
	s := newSearch(l, rng, effort)
	evaluator := simulator.NewEvaluator(s.Graph, s.Others, len(s.Workers))
	// A core too many outweighs the whole cut, and so does the last bit of one, nearly.
	overload := func() float64 {
		estimate := evaluator.Evaluate(s.Placement)
		return 2*estimate.OverloadCPU/simulator.CoreCPU + 0.2*float64(min(1, estimate.OverloadedExecutors))
	}
	first := overload()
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
			now, simulations = overload(), simulations-1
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

// suspects lists the movable components at either end of a shuffle that overloads.
func (s *search) suspects(evaluator *simulator.Evaluator) (components []int) {
	for _, flow := range s.Graph.Flows {
		if flow.Routing.IsLocal() && evaluator.IsOverloaded(flow.To) {
			components = append(components, flow.From, flow.To)
		}
	}
	return slices.DeleteFunc(components, func(component int) bool { return len(s.vertices.byComponent[component]) == 0 })
}
