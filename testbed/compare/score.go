// Package compare holds stormbridge's plans against Storm's schedulers, graph partitioners and the exact optimum, on
// snapshots and with no cluster.
package compare

import (
	"fmt"
	"slices"

	"stormbridge/cluster"
	"stormbridge/scheduler"
)

// Score is the quality of a plan. Traffic and overload leave out the topologies that it does not place.
type Score struct {
	Unplaced, Overloaded int
	// MBPerSec crosses workers, hosts and racks.
	MBPerSec     [3]float64
	PricePerHour float64
}

// Traffic words the three figures.
func (s Score) Traffic() string {
	return fmt.Sprintf("%.0f / %.0f / %.0f", s.MBPerSec[0], s.MBPerSec[1], s.MBPerSec[2])
}

// Applied is the snapshot with a plan's workers.
func Applied(snapshot *cluster.Snapshot, plan *cluster.Plan) *cluster.Snapshot {
	applied := *snapshot
	applied.Topologies = slices.Clone(snapshot.Topologies)
	for i := range applied.Topologies {
		applied.Topologies[i].Workers = plan.Topologies[i].Workers
	}
	return &applied
}

// ScoreOf counts traffic as if every receiver took an even share, so that starving a bolt earns nothing. Overload is by
// where Storm really sends.
func ScoreOf(snapshot *cluster.Snapshot, plan *cluster.Plan) (score Score) {
	applied, supervisors, paid := Applied(snapshot, plan), snapshot.SupervisorsByID(), map[string]bool{}
	for i, simulated := range scheduler.Simulate(applied).Topologies {
		t := &applied.Topologies[i]
		for _, worker := range t.Workers {
			if s := supervisors[worker.Supervisor]; s != nil && !paid[s.HostName()] {
				paid[s.HostName()], score.PricePerHour = true, score.PricePerHour+s.PricePerHour()
			}
		}
		if t.UnplacedCount(t.Workers) > 0 {
			score.Unplaced++
			continue
		}
		score.Overloaded += simulated.OverloadedExecutors
		loadAware, levels := snapshot.Settings(t).LoadAware, placesOf(t, supervisors)
		for _, stream := range t.Streams {
			if stream.TuplesPerSec == nil || stream.BytesPerTuple == nil {
				continue
			}
			for level := range levels {
				score.MBPerSec[level] += *stream.TuplesPerSec * *stream.BytesPerTuple / 1e6 * max(0, 1-staying(stream, loadAware, levels[level], levels[0]))
			}
		}
	}
	return score
}

// places says where a topology's executors are, at one level.
type places struct {
	// shares is by component, then place. first is the place of each component's first executor.
	shares map[string]map[string]float64
	first  map[string]string
}

func placesOf(t *cluster.Topology, supervisors map[string]*cluster.Supervisor) (levels [3]places) {
	components := t.ComponentsByID()
	for level := range levels {
		p := places{map[string]map[string]float64{}, map[string]string{}}
		for id := range components {
			p.shares[id] = map[string]float64{}
		}
		for _, worker := range t.Workers {
			names := [...]string{worker.String(), worker.Supervisor, ""}
			if s := supervisors[worker.Supervisor]; s != nil {
				names[1], names[2] = s.HostName(), s.Rack
			}
			for id, numbers := range worker.Executors {
				if p.shares[id][names[level]] += float64(len(numbers)) / float64(components[id].Executors); slices.Contains(numbers, 0) {
					p.first[id] = names[level]
				}
			}
		}
		levels[level] = p
	}
	return levels
}

// staying is the share of a stream that does not leave its sender's place.
func staying(stream cluster.Stream, loadAware bool, at, workers places) float64 {
	overlap := func(p places, of func(sent, taken float64) float64) (sum float64) {
		for place, sent := range p.shares[stream.From] {
			sum += of(sent, p.shares[stream.To][place])
		}
		return sum
	}
	near, even := func(sent, taken float64) float64 { return min(sent, taken) }, func(sent, taken float64) float64 { return sent * taken }
	switch {
	case stream.Grouping == cluster.Global:
		return at.shares[stream.From][at.first[stream.To]]
	case stream.Grouping.PrefersNear() && loadAware:
		return overlap(at, near)
	case stream.Grouping == cluster.LocalOrShuffle:
		return max(overlap(workers, near), overlap(at, even))
	}
	return overlap(at, even)
}
