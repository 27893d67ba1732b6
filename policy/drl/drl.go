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

// Decodes is how often the case is usually placed: as often as about 6 ms of one core allow, within bounds.
func (c *Case) Decodes() int {
	const decisions, least, most = 1600, 4, 128
	executors, _, _ := c.Start.Unplaced()
	return max(least, min(most, decisions/max(1, executors)))
}

// Place decodes so many times, first by the likeliest choices and then by samples. It gives the complete layouts, the
// best by the simulator first. There are none if every one came to a dead end.
func (m *Model) Place(c *Case, rng *rand.Rand, decodes int) []*layout.Layout {
	if !c.CanPlace() {
		return nil
	}
	d := decoder{Model: m, instance: newInstance(c, m.Without), rng: rng, places: true}
	d.tapes = [3]*neural.Tape{{}, {}, {}}
	d.decode(decodes, nil)
	episodes := slices.DeleteFunc(d.episodes, func(e *episode) bool { return math.IsInf(e.score, -1) })
	slices.SortStableFunc(episodes, func(a, b *episode) int { return cmp.Compare(b.score, a.score) })
	layouts := make([]*layout.Layout, len(episodes))
	for i, e := range episodes {
		layouts[i] = e.Layout
	}
	return layouts
}

// Score is that of the best of so many decodes, or -Inf if none is complete. It is about the logarithm of the headroom.
func (m *Model) Score(c *Case, rng *rand.Rand, decodes int) float64 {
	if layouts := m.Place(c, rng, decodes); len(layouts) > 0 {
		return c.Score(layouts[0])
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
