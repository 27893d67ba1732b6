// Package drl is the deep-RL placer: GraphSAGE over a topology and over the machines, and an LSTM that gives each executor
// a slot by attention. docs/placer.md describes it. It searches nothing: every layout is the network's own.
package drl

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/policy/neural"
)

// Case is one topology to place.
type Case struct {
	// Start is a complete layout, which shows that there is room. The network places the executors of its new workers
	// afresh, within its limits, and sees nothing of where they were.
	Start *layout.Layout
	// Machines is the shortlist, in the order in which they are offered.
	Machines []int
	// LeastWorkers and MostWorkers count the healthy ones too.
	LeastWorkers, MostWorkers int
}

// maxCells bounds the shares that an episode keeps, which takes thousands of components.
const maxCells = 32 << 20

// CanPlace is false if the case has no new worker, or is too large.
func (c *Case) CanPlace() bool {
	l := c.Start
	return len(l.Workers) > len(l.Running.MachineOf) && len(l.Graph.Components)*(len(l.WorkerOf)+len(c.Machines)) <= maxCells
}

// Decodes is how often the case is usually placed: as often as about 10 ms of one core allow, within bounds.
func (c *Case) Decodes() int {
	// Each decode also lays out the healthy workers, on a copy of the fleet.
	const decisions, least, most, machinesForDecision = 1600, 4, 128, 200
	return max(least, min(most, decisions/max(len(c.Start.WorkerOf), len(c.Start.Fleet.Machines)/machinesForDecision)))
}

// Decoding is the decodes numbered from First, in steps of Stride, up to End. Number 0 takes the likeliest choices, and the
// others are samples.
type Decoding struct{ First, Stride, End int }

// Placed is a complete layout. Its score is about the logarithm of its headroom.
type Placed struct {
	*layout.Layout
	Score float64
}

// BestFirst is their order.
func BestFirst(a, b Placed) int { return cmp.Compare(b.Score, a.Score) }

// Place gives the decodes that came to no dead end, the best first.
func (m *Model) Place(c *Case, rng *rand.Rand, decoding Decoding) (all []Placed) {
	if !c.CanPlace() || decoding.First >= decoding.End {
		return nil
	}
	d := decoder{Model: m, instance: newInstance(c, m.Without), rng: rng, places: true, decoding: decoding}
	for i := range d.tapes {
		d.tapes[i], _ = tapes.Get().(*neural.Tape)
		defer tapes.Put(d.tapes[i])
	}
	d.decode((decoding.End-decoding.First+decoding.Stride-1)/decoding.Stride, nil)
	for _, e := range d.episodes {
		if !math.IsInf(e.score, -1) {
			all = append(all, Placed{e.Layout, e.score})
		}
	}
	slices.SortStableFunc(all, BestFirst)
	return all
}

// Score is that of the best of so many decodes, or -Inf if none is complete.
func (m *Model) Score(c *Case, rng *rand.Rand, decodes int) float64 {
	if placed := m.Place(c, rng, Decoding{0, 1, decodes}); len(placed) > 0 {
		return c.Score(placed[0].Layout)
	}
	return math.Inf(-1)
}

// BestOfRandom is a control: it draws among the same options with equal odds, for as long as goOn says so. It gives nil if
// no draw was complete.
func BestOfRandom(c *Case, rng *rand.Rand, goOn func() bool) (best *layout.Layout) {
	in, bestScore := newInstance(c, 0), math.Inf(-1)
	for ok := true; ok; ok = goOn() {
		e := newEpisode(in)
		for step := 0; step < len(in.order) && len(e.offer(step)) > 0; step++ {
			e.take(step, e.options[rng.IntN(len(e.options))])
		}
		if e.finish(); e.score > bestScore {
			best, bestScore = e.Layout, e.score
		}
	}
	return best
}
