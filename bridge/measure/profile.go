// Package measure turns running totals, Nimbus's and the probes', into profiles: what a topology costs whatever
// its placement. It has no clock and does no I/O.
package measure

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

// Profile is a topology's load over one window, or the blend of many that Learn makes.
type Profile struct {
	Source     cluster.Source `json:"source"`
	TopologyID string         `json:"topology_id"`
	// AtSecs is when the topology last did any work, and PeakAtSecs when it last did this much.
	AtSecs     int64           `json:"at_secs"`
	PeakAtSecs int64           `json:"peak_at_secs"`
	Components map[string]Load `json:"components"`
	Edges      []Edge          `json:"edges"`
	HeapUsed   float64         `json:"heap_used,omitzero"`
	// ContendedAtSecs is when its threads last had to wait for a core, which busy time cannot be told from.
	ContendedAtSecs int64 `json:"contended_at_secs,omitzero"`

	// backedUp is set on a window in which back-pressure may have held the spouts.
	backedUp bool
}

// Load sums a component's executors, in points.
type Load struct {
	// CPU is that of its own code, on a core of speed 1. It is 0 if unknown.
	CPU float64 `json:"cpu"`
	// Busy is its time in execute, by the wall clock.
	Busy float64 `json:"busy,omitzero"`
	// Shares is what each executor gets, where the data decides that.
	Shares []float64 `json:"shares,omitempty"`
}

// Edge is a stream into one component.
type Edge struct {
	From          string  `json:"from"`
	To            string  `json:"to"`
	Stream        string  `json:"stream"`
	TuplesPerSec  float64 `json:"tuples_per_s"`
	BytesPerTuple float64 `json:"bytes_per_tuple,omitzero"`
}

func (e Edge) compare(other Edge) int {
	return cmp.Or(cmp.Compare(e.From, other.From), cmp.Compare(e.To, other.To), cmp.Compare(e.Stream, other.Stream))
}

// edge has a rate of 0 if the profile lacks it.
func (p *Profile) edge(like Edge) Edge {
	if index, found := slices.BinarySearchFunc(p.Edges, like, Edge.compare); found {
		return p.Edges[index]
	}
	return Edge{From: like.From, To: like.To, Stream: like.Stream}
}

// rate is the sum over the user's streams, which stands for the size of the load.
func (p *Profile) rate() float64 {
	total := 0.0
	for _, edge := range p.Edges {
		if !cluster.IsSystemID(edge.Stream) {
			total += edge.TuplesPerSec
		}
	}
	return total
}

const (
	secsInADay = 24 * 60 * 60
	// newWeight is what one window counts for against all before it.
	newWeight = 0.3
	// A window under quietShare of the peak teaches nothing: what it costs to idle drowns its work.
	quietShare = 0.4
	nearPeak   = 0.9
	// probePatienceSecs is how long Nimbus's stats yield to a probe that has gone silent.
	probePatienceSecs = secsInADay
)

// Learn gives the profile with one more window in it; p may be nil. Its costs follow the latest busy windows, and
// its rates are those of the last day's peak, which is what a placement must carry.
func (p *Profile) Learn(window *Profile) *Profile {
	if window.rate() == 0 {
		return p
	}
	if p == nil || !sameComponents(p, window) {
		return window
	}
	toPeak := p.rate() / window.rate()
	if p.Source == cluster.SourceProbe && window.Source == cluster.SourceThrift && window.AtSecs-p.AtSecs < probePatienceSecs {
		return p.withBusyTime(window, toPeak)
	}
	if window.AtSecs-p.PeakAtSecs > secsInADay {
		return window
	}
	weight := newWeight
	if p.TopologyID != window.TopologyID || p.Source != window.Source || toPeak < quietShare {
		weight = 1 // The code may have changed, or the old figures are from a far lighter load.
	} else if toPeak > 1/quietShare {
		weight = 0
	}
	growth := max(1, 1+weight*(1/toPeak-1))
	next := blend(p, window, (1-weight)*growth, weight*toPeak*growth)
	if toPeak > 1/nearPeak {
		next.PeakAtSecs = p.PeakAtSecs
	}
	return next
}

func sameComponents(a, b *Profile) bool {
	return maps.EqualFunc(a.Components, b.Components, func(Load, Load) bool { return true })
}

// withBusyTime takes the one thing that Nimbus's stats show and the probe does not.
func (p *Profile) withBusyTime(window *Profile, toPeak float64) *Profile {
	if window.AtSecs-p.ContendedAtSecs <= nimbusclient.RecentWindowSecs || p.TopologyID != window.TopologyID || toPeak > 1/quietShare {
		return p
	}
	next := *p
	next.Components = map[string]Load{}
	for id, load := range p.Components {
		load.Busy += newWeight * (window.Components[id].Busy*toPeak - load.Busy)
		next.Components[id] = load
	}
	return &next
}

// blend adds up multiples of two profiles' rates and loads.
func blend(old, window *Profile, oldTimes, newTimes float64) *Profile {
	next := *window
	next.ContendedAtSecs = max(old.ContendedAtSecs, window.ContendedAtSecs)
	next.Components, next.Edges = map[string]Load{}, nil
	newShare := newTimes * window.rate() / (oldTimes*old.rate() + newTimes*window.rate())
	for id, now := range window.Components {
		before := old.Components[id]
		load := Load{CPU: oldTimes*before.CPU + newTimes*now.CPU, Busy: oldTimes*before.Busy + newTimes*now.Busy, Shares: blendShares(before.Shares, now.Shares, newShare)}
		if window.Source == cluster.SourceProbe && old.Source == cluster.SourceProbe {
			load.Busy = before.Busy * (oldTimes + newTimes*window.rate()/old.rate())
		}
		next.Components[id] = load
	}
	all := slices.SortedFunc(slices.Values(slices.Concat(old.Edges, window.Edges)), Edge.compare)
	for _, edge := range slices.CompactFunc(all, func(a, b Edge) bool { return a.compare(b) == 0 }) {
		before := old.edge(edge)
		now := window.edge(edge)
		edge.TuplesPerSec = oldTimes*before.TuplesPerSec + newTimes*now.TuplesPerSec
		edge.BytesPerTuple = (1-newShare)*cmp.Or(before.BytesPerTuple, now.BytesPerTuple) + newShare*cmp.Or(now.BytesPerTuple, before.BytesPerTuple)
		if edge.TuplesPerSec > 0 {
			next.Edges = append(next.Edges, edge)
		}
	}
	return &next
}

// round keeps three digits, which is more than a measurement holds.
func round(figure float64) float64 {
	if figure = cluster.ClampQuantity(figure); figure < 1e-6 {
		return 0
	}
	scale := math.Pow(10, max(0, 2-math.Floor(math.Log10(figure))))
	return math.Round(figure*scale) / scale
}
