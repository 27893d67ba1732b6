package measure

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"stormbridge/cluster"
	"stormbridge/simulator"
)

// ErrNotAssigned refuses a report. It is what a new worker hears until a round has shown it, and all that bounds
// what a probe can make the daemon remember.
var ErrNotAssigned = errors.New("no such worker is assigned")

// Probes holds the last word of each worker. Its zero value is ready to use.
type Probes struct {
	workers map[cluster.Slot]*probed
}

type probed struct {
	last      *Report
	executors cluster.Executors
	// window is nil while the worker is cold. It is fresh until it has gone into a profile.
	window *workerWindow
	fresh  bool
	// wasWarm is set once its JVM has closed a window.
	wasWarm bool
}

// Add takes a report on a worker of the snapshot into what is known. A topology's profile moves on once each of
// its workers has closed a window.
func (p *Probes) Add(known *Knowledge, snapshot *cluster.Snapshot, r *Report, nowSecs int64) error {
	if err := r.validate(); err != nil {
		return err
	}
	slices.SortFunc(r.Executors, func(a, b ExecutorReport) int {
		return cmp.Or(cmp.Compare(a.ComponentID, b.ComponentID), cmp.Compare(a.TaskIndex, b.TaskIndex))
	})
	t, worker := assignedWorker(snapshot, r)
	index := slices.IndexFunc(snapshot.Supervisors, func(s cluster.Supervisor) bool { return s.ID == worker.Supervisor })
	if index < 0 {
		return ErrNotAssigned
	}
	host, before, now := snapshot.Supervisors[index].HostName(), p.workers[worker.Slot], &probed{last: r, executors: worker.Executors}
	if before != nil && before.last.TopologyID == t.ID {
		now.fresh = isWarmStretch(before.last, r, before.wasWarm)
		now.wasWarm = now.fresh || before.wasWarm && before.last.StartedMillis == r.StartedMillis
	}
	r.HeapFollows = r.HeapFollows && hasItsHeap(snapshot, t, worker, r)
	machine := known.Machines[host].learn(r, now.fresh, nowSecs)
	if now.fresh {
		now.window = newWorkerWindow(before.last, r, machine)
	}
	if p.workers == nil {
		p.workers = map[cluster.Slot]*probed{}
	}
	p.workers[worker.Slot], known.Machines[host] = now, machine
	isLate := func(w cluster.Worker) bool {
		probe := p.workers[w.Slot]
		return probe == nil || !probe.fresh || probe.last.TopologyID != t.ID || !probe.executors.Equal(w.Executors)
	}
	if t.UnplacedCount(t.Workers) == 0 && !slices.ContainsFunc(t.Workers, isLate) {
		window := p.profile(t, nowSecs)
		if known.Learn(t, window); !window.backedUp {
			p.refineCosts(known, t, newReplay(known, snapshot, t, window))
		} else if !slices.ContainsFunc(t.Workers, func(w cluster.Worker) bool { return p.workers[w.Slot].window.resized }) {
			boundCosts(known, newReplay(known, snapshot, t, window))
		}
	}
	return nil
}

// Forget drops the workers that the snapshot no longer has.
func (p *Probes) Forget(snapshot *cluster.Snapshot) {
	owners := map[cluster.Slot]string{}
	for i := range snapshot.Topologies {
		for _, worker := range snapshot.Topologies[i].Workers {
			owners[worker.Slot] = snapshot.Topologies[i].ID
		}
	}
	maps.DeleteFunc(p.workers, func(slot cluster.Slot, w *probed) bool { return owners[slot] != w.last.TopologyID })
}

// assignedWorker finds the one with the report's port and its very executors. Storm does not tell a hook its supervisor.
func assignedWorker(snapshot *cluster.Snapshot, r *Report) (*cluster.Topology, cluster.Worker) {
	index := slices.IndexFunc(snapshot.Topologies, func(t cluster.Topology) bool { return t.ID == r.TopologyID })
	if index < 0 {
		return nil, cluster.Worker{}
	}
	t, executors := &snapshot.Topologies[index], cluster.Executors{}
	components := t.ComponentsByID()
	for _, thread := range r.Executors {
		c := components[thread.ComponentID]
		if c == nil || c.Executors == 0 {
			return nil, cluster.Worker{}
		}
		executors[c.ID] = append(executors[c.ID], c.ExecutorOf(thread.TaskIndex))
	}
	if index = slices.IndexFunc(t.Workers, func(w cluster.Worker) bool { return w.Port == r.Port && w.Executors.Equal(executors) }); index < 0 {
		return nil, cluster.Worker{}
	}
	return t, t.Workers[index]
}

// hasItsHeap is false for a worker with less heap than its executors ask for and no -Xmx of the topology's to explain
// it. One can also hide in the supervisor's environment.
func hasItsHeap(snapshot *cluster.Snapshot, t *cluster.Topology, worker cluster.Worker, r *Report) bool {
	const usableShare = 0.8 // Some collectors keep part of it to themselves.
	_, askedMB := worker.Executors.Request(t.ComponentsByID())
	return snapshot.Settings(t).Heap.FixedMB > 0 || r.HeapMaxBytes/(1<<20) >= usableShare*askedMB
}

func (p *Probes) profile(t *cluster.Topology, nowSecs int64) *Profile {
	profile := &Profile{Source: cluster.SourceProbe, TopologyID: t.ID, AtSecs: nowSecs, PeakAtSecs: nowSecs, Components: map[string]Load{}}
	components, edges, rates := t.ComponentsByID(), edgeSums{}, map[string][]float64{}
	secs := 0.0
	for _, worker := range t.Workers {
		probe := p.workers[worker.Slot]
		probe.fresh, secs = false, probe.window.secs
		profile.HeapUsed = max(profile.HeapUsed, probe.window.heapUsed)
		if probe.window.contended {
			profile.ContendedAtSecs, profile.backedUp = nowSecs, true
		}
		overhead := probe.window.overhead()
		for _, executor := range probe.window.executors {
			id := executor.componentID
			if rates[id] == nil {
				rates[id] = make([]float64, components[id].Executors)
			}
			rates[id][components[id].ExecutorOf(executor.taskIndex)] = executor.tuplesPerSec
			profile.Components[id] = Load{CPU: profile.Components[id].CPU + executor.ownCPU*overhead}
			profile.backedUp = profile.backedUp || executor.ownCPU > nearlyFullCPU
			for _, sent := range executor.sent {
				if components[sent.To] != nil {
					edges.add(Edge{From: id, To: sent.To, Stream: sent.Stream}, sent.TuplesPerSec, sent.BytesPerTuple)
				}
			}
		}
	}
	profile.Edges = edges.edges()
	for id, ofExecutors := range rates {
		total := 0.0
		for _, rate := range ofExecutors {
			total += rate
		}
		// What was taken out of the CPU was estimated, so a light component can come out below what Storm itself needs.
		profile.Components[id] = Load{CPU: max(profile.Components[id].CPU, simulator.Calibrated.TupleCPU(total))}
		profile.setShares(t, components[id], ofExecutors, total*secs)
	}
	return profile
}

// overhead spreads over the executors' own CPU what the collector and the user's threads spent for them.
func (w *workerWindow) overhead() float64 {
	own := 0.0
	for _, executor := range w.executors {
		own += executor.ownCPU
	}
	if own < simulator.Calibrated.WorkerCPU {
		return 1
	}
	return 1 + max(0, w.otherCPU-simulator.Calibrated.WorkerCPU)/own
}
