// Package randommove is the resource-cost, topology-aware random-move partitioner. It improves a layout at
// Storm's two levels: executors among workers, and workers among machines. docs/partitioner.md has its formulas.
package randommove

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

const (
	// imbalance is ε of C1: no move takes a block further than this above the mean load.
	imbalance = 0.2
	// restlessShare gives θ of C2: the search has settled when no more than this share of the vertices drew a gain.
	restlessShare = 0.005
	// A few vertices can draw nothing by chance, so C2 must hold over this many draws in a row, and two sweeps.
	settledDraws = 200
	// maxSweeps bounds the work by count, so that a seed gives the same plan on any machine.
	maxSweeps = 30
	// minGain keeps rounding from counting as a gain.
	minGain = 1e-9
	// maxTrafficCells bounds memory, to 256 MB. Past it, which takes thousands of components, the start stands.
	maxTrafficCells = 32 << 20
)

// Result says what a search did.
type Result struct {
	Moves int
	// Cut sums the blocks' fitness: the weight of the edges that leave them, and of skew.
	Cut float64
}

// Improve moves the new workers of a complete layout, and their executors, for as long as that gains.
func Improve(l *layout.Layout, rng *rand.Rand) Result {
	if len(l.Workers) < 2 || simulator.TrafficCells(l.Graph, 2*len(l.Workers)) > maxTrafficCells {
		return Result{}
	}
	s := newSearch(l, rng)
	executors, workers := newExecutorLevel(s), newWorkerLevel(s)
	result := Result{Moves: s.settle(executors)}
	if moves := s.settle(workers); moves > 0 {
		result.Moves += moves + s.settle(executors)
	}
	result.Cut = s.traffic.Cost()
	return result
}

// move takes a vertex to a block. If that has no room, a partner there takes the vertex's place.
type move struct {
	vertex, from, to int
	partner          int
	// turn is its place in the roulette's order.
	turn float64
}

const noPartner = -1

// level is vertices in blocks: executors in workers, or workers on machines.
type level interface {
	vertices() []int
	blockOf(vertex int) int
	// draw picks a move toward one of the vertex's neighbours.
	draw(vertex int) (m move, found bool)
	// gain is f: the cost that the move would save. It is 0 if the move would break C1 or a limit.
	gain(m move) float64
	// machineOf is the machine of a block.
	machineOf(block int) int
	apply(m move)
}

// settle is the method's loop, and returns the number of moves made. The published form makes one move for
// each sweep of draws, which is quadratic. This one spins the wheel until every positive draw has had its turn.
func (s *search) settle(l level) (moves int) {
	vertices := l.vertices()
	var wheel []move
	for sweep, quietSweeps := 0, 0; sweep < maxSweeps && (quietSweeps < 2 || quietSweeps*len(vertices) < settledDraws); sweep++ {
		wheel = wheel[:0]
		for _, vertex := range vertices {
			if m, found := l.draw(vertex); found {
				if gain := l.gain(m); gain > minGain {
					// Sorting by exponential draws over g × f is a roulette wheel without replacement.
					m.turn = s.rng.ExpFloat64() / (fitness(s.Fleet, l.machineOf(m.to)) * gain)
					wheel = append(wheel, m)
				}
			}
		}
		slices.SortFunc(wheel, func(a, b move) int { return cmp.Or(cmp.Compare(a.turn, b.turn), a.vertex-b.vertex) })
		for _, m := range wheel {
			if l.blockOf(m.vertex) == m.from && (m.partner == noPartner || l.blockOf(m.partner) == m.to) && l.gain(m) > minGain {
				l.apply(m)
				moves++
			}
		}
		if quietSweeps++; float64(len(wheel)) > restlessShare*float64(len(vertices)) {
			quietSweeps = 0
		}
	}
	return moves
}

// fitness is g, kept above zero so that a full machine still has a place on the wheel.
func fitness(fleet *simulator.Fleet, machine int) float64 {
	return max(0.01, layout.FitnessFor(fleet, machine, simulator.Load{}))
}
