package backup

import (
	"slices"

	"stormbridge/policy/neural"
)

// encoded has a row for each free copy in their order, one for the graph, and one for each host.
type encoded struct{ copies, graph, holders, keys *neural.Matrix }

// encode runs the two views. Every executor of a component may send to every one of the next, so a neighbourhood's mean goes
// through the components, in time that grows with the copies and not with their pairs.
func (c *Case) encode(t *neural.Tape, all totals) encoded {
	p := c.Start.BackupProblem
	var features []float32
	inGroup, onHost := make([]float32, len(p.Groups)), make([]float32, len(p.Holders))
	for _, number := range c.Free {
		features = c.appendCopy(features, number, all)
		inGroup[p.Copies[number].Group]++
		onHost[p.Copies[number].Host]++
	}
	var toGroup, toHost, upstream, downstream []neural.Edge
	groupOf := make([]neural.Edge, len(c.Free))
	for row, number := range c.Free {
		group, host := p.Copies[number].Group, p.Copies[number].Host
		toGroup, toHost = append(toGroup, neural.Edge{From: row, To: group, Weight: 1}), append(toHost, neural.Edge{From: row, To: host, Weight: 1 / onHost[host]})
		groupOf[row] = neural.Edge{From: group, To: row, Weight: 1}
	}
	for group := range p.Groups {
		for _, feeder := range p.Groups[group].Upstream {
			upstream, downstream = append(upstream, neural.Edge{From: feeder, To: group}), append(downstream, neural.Edge{From: group, To: feeder})
		}
	}
	input := t.Input(copyFeatures, features)
	run := func(v view, edges []neural.Edge) *neural.Matrix {
		neighbours := make([]float32, len(p.Groups))
		for _, edge := range edges {
			neighbours[edge.To] += inGroup[edge.From]
		}
		for i, edge := range edges {
			edges[i].Weight = 1 / max(1, neighbours[edge.To])
		}
		own := t.Dense(v.embed, neural.Rectified, []*neural.Matrix{input})
		for round := range rounds {
			sums := t.Pool(t.Dense(v.neighbours[round], neural.Rectified, []*neural.Matrix{own}), len(p.Groups), toGroup)
			means := t.Pool(t.Pool(sums, len(p.Groups), edges), len(c.Free), groupOf)
			own = t.Dense(v.combine[round], neural.Rectified, []*neural.Matrix{own, means})
		}
		return own
	}
	var e encoded
	e.copies = t.Dense(net.join, neural.Rectified, []*neural.Matrix{run(net.upstream, upstream), run(net.downstream, downstream)})
	e.graph = t.Max(t.Dense(net.graph, neural.Rectified, []*neural.Matrix{e.copies}))
	// To back up at a task is to back up on its host, so a host stands for the tasks that it runs.
	features = slices.Grow(features[:0], len(p.Holders)*holderFeatures)
	for holder := range p.Holders {
		features = c.appendHolder(features, holder)
	}
	e.holders = t.Dense(net.holder, neural.Rectified, []*neural.Matrix{t.Pool(e.copies, len(p.Holders), toHost), t.Input(holderFeatures, features)})
	e.keys = t.Dense(net.key, neural.Linear, []*neural.Matrix{e.holders})
	return e
}
