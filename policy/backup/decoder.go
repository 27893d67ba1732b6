package backup

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"stormbridge/policy/neural"
	"stormbridge/simulator"
)

var tapes = sync.Pool{New: func() any { return new(neural.Tape) }}

// Choices is an allocation, as the number of the option that was taken at each step.
type Choices []byte

// episode is one pass of the decoder.
type episode struct {
	*simulator.Allocation
	// pick is given the network's odds.
	pick    func(step int, odds neural.Choice) int
	taken   Choices
	odds    []neural.Choice
	options []option
}

// decode runs episodes side by side. With a gradient it keeps what Backward needs, and else only the step at hand.
func (m *Model) decode(c *Case, episodes []*episode, tape *neural.Tape, gradient []float32) {
	tape.Reset(m.Weights, gradient)
	steps := tape
	if gradient == nil {
		steps, _ = tapes.Get().(*neural.Tape)
		defer tapes.Put(steps)
	}
	all, count := c.total(), len(episodes)
	left, e := all, c.encode(tape, all)
	hidden, cell := tape.Input(width, make([]float32, count*width)), tape.Input(width, make([]float32, count*width))
	var upstream *neural.Matrix
	var features, carried []float32
	var last []neural.Edge
	for step, number := range c.Free {
		if step == 0 || c.Start.Copies[number].Group != c.Start.Copies[c.Free[step-1]].Group {
			upstream = tape.Pool(e.holders, count, c.upstreamChoices(episodes, step))
		}
		if gradient == nil {
			carried = append(append(carried[:0], hidden.Values...), cell.Values...)
			steps.Reset(m.Weights, nil)
			hidden, cell = steps.Input(width, carried[:count*width]), steps.Input(width, carried[count*width:])
		}
		features = features[:0]
		for range count {
			features = c.appendStep(features, step, left, all)
		}
		own, graph, progress := steps.Pool(e.copies, count, toAll(step, count)), steps.Pool(e.graph, count, toAll(0, count)), steps.Input(stepFeatures, features)
		hidden, cell = steps.LSTM(steps.Dense(net.gates, neural.Linear, []*neural.Matrix{own, upstream, steps.Pool(e.holders, count, last), hidden, progress}), cell)
		queries := steps.Dense(net.query, neural.Linear, []*neural.Matrix{hidden, own, graph, progress})
		left.weight, left.changeMB = max(0, left.weight-c.totalOf(number).weight), max(0, left.changeMB-c.totalOf(number).changeMB)
		last, features = c.choose(steps, episodes, step, queries, e.keys, left, features[:0])
	}
}

func toAll(from, rows int) []neural.Edge {
	edges := make([]neural.Edge, rows)
	for row := range edges {
		edges[row] = neural.Edge{From: from, To: row, Weight: 1}
	}
	return edges
}

// upstreamChoices gives each episode the mean of the holders that it has chosen for the groups that feed a step's.
func (c *Case) upstreamChoices(episodes []*episode, step int) (edges []neural.Edge) {
	p := c.Start.BackupProblem
	for row, e := range episodes {
		counts, total := map[int]float32{}, float32(0)
		for _, group := range p.GroupOf(c.Free[step]).Upstream {
			first, _ := slices.BinarySearchFunc(p.Copies, group, func(c simulator.Copy, group int) int { return c.Group - group })
			for number := first; number < len(p.Copies) && p.Copies[number].Group == group; number++ {
				if holder := e.HolderOf[number]; holder != simulator.Unplaced {
					counts[holder]++
					total++
				}
			}
		}
		for _, holder := range slices.Sorted(maps.Keys(counts)) {
			edges = append(edges, neural.Edge{From: holder, To: row, Weight: counts[holder] / total})
		}
	}
	return edges
}

// choose attends over each episode's options, and gives the edges from the holders that were taken.
func (c *Case) choose(t *neural.Tape, episodes []*episode, step int, queries, keys *neural.Matrix, left totals, features []float32) (taken []neural.Edge, _ []float32) {
	number := c.Free[step]
	var rows, holders []int
	for row, e := range episodes {
		e.options = c.options(e.Allocation, number, 0, e.options)
		for _, o := range e.options {
			features, rows, holders = c.appendOption(features, e.Allocation, number, o, e.options[0], left), append(rows, row), append(holders, o.holder)
		}
	}
	var scores *neural.Matrix
	if len(rows) > 0 {
		attention := t.Dense(net.option, neural.Rectified, []*neural.Matrix{t.Input(optionFeatures, features)}, neural.Picked{From: queries, Rows: rows}, neural.Picked{From: keys, Rows: holders})
		scores = t.Dense(net.score, neural.Linear, []*neural.Matrix{t.Dense(net.mlp, neural.Rectified, []*neural.Matrix{attention})})
	}
	first := 0
	for row, e := range episodes {
		var odds neural.Choice
		index := 0
		if len(e.options) > 0 {
			odds = t.Choice(scores, first, first+len(e.options))
			index = e.pick(step, odds)
			e.Put(number, e.options[index].holder)
			first, taken = first+len(e.options), append(taken, neural.Edge{From: e.options[index].holder, To: row, Weight: 1})
		}
		e.taken, e.odds = append(e.taken, byte(index)), append(e.odds, odds)
	}
	return taken, features
}

// Decodes is how often a case is usually decoded: as often as some 20 ms allow.
func (c *Case) Decodes() int {
	const decisions, most = 1600, 32
	return max(1, min(most, decisions/max(1, len(c.Free), len(c.Start.Copies)/50)))
}

// Allocate gives the best of so many decodes. The first takes the likeliest choices, and the others are samples.
func (m *Model) Allocate(c *Case, rng *rand.Rand, decodes int) *simulator.Allocation {
	if len(c.Free) == 0 || len(c.open) == 0 {
		return c.Start.Clone()
	}
	tape, _ := tapes.Get().(*neural.Tape)
	defer tapes.Put(tape)
	episodes := make([]*episode, decodes)
	for i := range episodes {
		episodes[i] = &episode{Allocation: c.Start.Clone(), pick: sampler(rng)}
	}
	episodes[0].pick = func(_ int, odds neural.Choice) int { return odds.Likeliest() }
	m.decode(c, episodes, tape, nil)
	best := episodes[0]
	for _, e := range episodes {
		if e.Overhead.Less(best.Overhead) {
			best = e
		}
	}
	return best.Allocation
}

func sampler(rng *rand.Rand) func(int, neural.Choice) int {
	return func(_ int, odds neural.Choice) int { return odds.Draw(rng.Float32()) }
}
