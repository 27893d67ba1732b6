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
	// nearlyFullCPU is the use of a thread from which tuples queue for it.
	nearlyFullCPU = 70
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
	if total == 0 || excess < 4*noise || cluster.IsSystemID(c.ID) || c.Kind == cluster.Spout && p.backedUp || p.shuffledInto(t, c.ID) > mostShuffled*total {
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
			edge := p.edge(Edge{From: stream.From, To: stream.To, Stream: stream.Name})
			tuplesPerSec += edge.TuplesPerSec
		}
	}
	return tuplesPerSec
}

// blendShares takes a missing list for equal shares. Workers' windows do not line up, so one in which the load
// changed shows a skew that is not there, and only many windows together are believed.
func blendShares(before, now []float64, newShare float64) []float64 {
	if len(before) > 0 && len(now) > 0 && len(before) != len(now) {
		return now // A rebalance has changed the count of executors.
	}
	var blended []float64
	count := max(len(before), len(now))
	at := func(shares []float64, i int) float64 {
		if len(shares) == 0 {
			return 1 / float64(count)
		}
		return shares[i]
	}
	for i := range count {
		blended = append(blended, (1-newShare)*at(before, i)+newShare*at(now, i))
	}
	return blended
}

func (l Load) isSkewed(executors int) bool {
	return len(l.Shares) == executors && slices.Max(l.Shares)*float64(executors) > 1+leastSkew // With another count, the keys fall elsewhere.
}
