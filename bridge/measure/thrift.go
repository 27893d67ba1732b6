package measure

import (
	"slices"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
	"stormbridge/simulator"
)

// enoughSamples closes a window early. Storm counts one tuple in twenty, so a slow topology needs a long one.
const enoughSamples = 1000

// ThriftWindow is one topology's open window on Nimbus's stats. Its zero value is ready to use.
type ThriftWindow struct{ opening *nimbusclient.Stats }

// Add gives the profile of the window if these stats close it, and else nil.
func (w *ThriftWindow) Add(snapshot *cluster.Snapshot, t *cluster.Topology, stats *nimbusclient.Stats, nowSecs int64) *Profile {
	if !isWhole(t, stats) {
		w.opening = nil
		return nil
	}
	if w.opening == nil || !slices.EqualFunc(w.opening.Executors, stats.Executors, continues) {
		w.opening = stats
		return nil
	}
	stretches, samples := make([]stretch, len(stats.Executors)), 0.0
	for i, now := range stats.Executors {
		before := w.opening.Executors[i]
		// Workers write their stats at their own times, so each executor is timed by its own uptime.
		if now.UptimeSecs == before.UptimeSecs {
			return nil
		}
		stretches[i] = stretch{now, since(before.AllTime, now.AllTime), float64(now.UptimeSecs - before.UptimeSecs)}
		samples += stretches[i].samples()
	}
	if samples < enoughSamples && stretches[0].secs < nimbusclient.RecentWindowSecs {
		return nil
	}
	w.opening = stats
	return thriftProfile(snapshot, t, stretches, nowSecs)
}

// FillRecent writes the last ten minutes into the topology, from one reading, if every executor has reported.
func FillRecent(snapshot *cluster.Snapshot, t *cluster.Topology, stats *nimbusclient.Stats) {
	if !isWhole(t, stats) {
		return
	}
	var stretches []stretch
	for _, executor := range stats.Executors {
		stretches = append(stretches, stretch{executor, executor.Recent, float64(min(executor.UptimeSecs, nimbusclient.RecentWindowSecs))})
	}
	thriftProfile(snapshot, t, stretches, 0).Fill(t, 0)
}

// isWhole is false while any executor is down: the others' counts then describe a topology that is stalled.
func isWhole(t *cluster.Topology, stats *nimbusclient.Stats) bool {
	reported := map[string]int{}
	for _, executor := range stats.Executors {
		if executor.UptimeSecs > 0 {
			reported[executor.ComponentID]++
		}
	}
	return len(stats.Executors) > 0 && len(stats.Executors) == t.ExecutorCount() &&
		!slices.ContainsFunc(t.Components, func(c cluster.Component) bool { return reported[c.ID] != c.Executors })
}

// continues is false after a restart, when the counts start again. A worker that has restarted and outlived its
// former uptime has a count that fell, or else one that is off by no more than it had.
func continues(before, now nimbusclient.ExecutorStats) bool {
	for source, count := range before.AllTime.Executed {
		if now.AllTime.Executed[source] < count {
			return false
		}
	}
	return before.FirstTask == now.FirstTask && before.Host == now.Host && before.Port == now.Port &&
		before.UptimeSecs <= now.UptimeSecs && before.AllTime.Emitted <= now.AllTime.Emitted
}

func since(before, now nimbusclient.Counts) nimbusclient.Counts {
	counts := nimbusclient.Counts{Executed: map[nimbusclient.Source]int64{}, Emitted: now.Emitted - before.Emitted, BusyMillis: max(0, now.BusyMillis-before.BusyMillis)}
	for source, count := range now.Executed {
		counts.Executed[source] = count - before.Executed[source]
	}
	return counts
}

// stretch is what one executor did in some seconds.
type stretch struct {
	nimbusclient.ExecutorStats
	nimbusclient.Counts
	secs float64
}

// tuples is a bolt's input, or a spout's output.
func (s *stretch) tuples() (total float64) {
	if len(s.Executed) == 0 {
		return float64(s.Emitted)
	}
	for _, count := range s.Executed {
		total += float64(count)
	}
	return total
}

func (s *stretch) samples() float64 { return s.tuples() / max(1, s.TuplesPerSample) }

func (s *stretch) busy() float64 { return min(1, s.BusyMillis/1000/s.secs) * simulator.CoreCPU }

func thriftProfile(snapshot *cluster.Snapshot, t *cluster.Topology, stretches []stretch, nowSecs int64) *Profile {
	p := &Profile{Source: cluster.SourceThrift, TopologyID: t.ID, AtSecs: nowSecs, PeakAtSecs: nowSecs, Components: map[string]Load{}}
	components, edges := t.ComponentsByID(), edgeSums{}
	cpuOfBusy := cpuOfBusyTime(snapshot, stretches)
	rates, samples := map[string][]float64{}, map[string]float64{}
	for _, s := range stretches {
		for source, count := range s.Executed {
			if components[source.ComponentID] != nil {
				edges.add(Edge{From: source.ComponentID, To: s.ComponentID, Stream: source.Stream}, float64(count)/s.secs, 0)
			}
		}
		rate, load := s.tuples()/s.secs, p.Components[s.ComponentID]
		if components[s.ComponentID].Kind == cluster.Bolt { // Storm does not time spouts.
			load.Busy += s.busy()
			load.CPU += s.busy()*cpuOfBusy[s.Host] + simulator.Calibrated.TupleCPU(rate)
		}
		p.Components[s.ComponentID], rates[s.ComponentID] = load, append(rates[s.ComponentID], rate)
		samples[s.ComponentID] += s.samples()
		p.backedUp = p.backedUp || s.busy() > nearlyFullCPU
	}
	p.Edges = edges.edges()
	for id, ofExecutors := range rates {
		p.setShares(t, components[id], ofExecutors, samples[id])
	}
	return p
}

// cpuOfBusyTime is, by host, the most CPU that a point of busy time can have been: bolts that wait for a database
// are busy on more cores than their machine has.
func cpuOfBusyTime(snapshot *cluster.Snapshot, stretches []stretch) map[string]float64 {
	busy, capacity, speed := map[string]float64{}, map[string]float64{}, map[string]float64{}
	for i := range stretches {
		busy[stretches[i].Host] += stretches[i].busy()
	}
	for i := range snapshot.Supervisors {
		s := &snapshot.Supervisors[i]
		capacity[s.HostName()] += s.UsableCPU()
		speed[s.HostName()] = s.Speed()
	}
	for host, points := range busy {
		if busy[host] = 1; capacity[host] > 0 {
			busy[host] = speed[host] * min(1, capacity[host]/points)
		}
	}
	return busy
}
