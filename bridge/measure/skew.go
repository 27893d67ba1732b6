package measure

import (
	"math"
	"slices"

	"stormbridge/cluster"
)

const (
	// leastSkew is how far above the mean the busiest executor must be, for a component to count as unequal.
	leastSkew = 0.15
	// mostShuffled is the share of its input that may follow the placement, and so say nothing of the data.
	mostShuffled = 0.1
)

// setShares records how a component's tuples fall on its executors, where that is clear and would be so in any
// placement. Samples is how many of them Storm or the probe really counted.
func (p *Profile) setShares(t *cluster.Topology, c *cluster.Component, tuples []float64, samples float64) {
	total := 0.0
	for _, count := range tuples {
		total += count
	}
	excess, noise := slices.Max(tuples)*float64(len(tuples))/total-1, math.Sqrt(float64(len(tuples))/samples)
	// Spouts that back-pressure holds go at the pace of whatever is near them.
	if total == 0 || excess < max(leastSkew, 4*noise) || c.Kind == cluster.Spout && p.Contended || p.shuffledInto(t, c.ID) > mostShuffled*total {
		return
	}
	load := p.Components[c.ID]
	for _, count := range tuples {
		load.Shares = append(load.Shares, count/total)
	}
	p.Components[c.ID] = load
}

func (p *Profile) shuffledInto(t *cluster.Topology, componentID string) (tuplesPerSec float64) {
	for _, stream := range t.Streams {
		if stream.To == componentID && stream.Grouping.PrefersNear() {
			edge, _ := p.edge(Edge{From: stream.From, To: stream.To, Stream: stream.Name})
			tuplesPerSec += edge.TuplesPerSec
		}
	}
	return tuplesPerSec
}
