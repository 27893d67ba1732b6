package control

import (
	"maps"
	"slices"
	"time"

	"stormbridge/cluster"
	"stormbridge/scheduler"
)

// Health follows hosts and workers from round to round. It is not stored, so a new daemon begins with a freeze. Its
// zero value is ready to use.
type Health struct {
	calm       Calm
	hosts      map[string]*host
	topologies map[string]*topology
	// leftAt is when each slot was left, for as long as it rests.
	leftAt map[cluster.Slot]time.Time
}

// Calm says how long things have been left alone. It is never changed.
type Calm struct {
	FrozenAt time.Time
	FrozenBy string
	// ChangedAt is when each topology's workers last did, by its id.
	ChangedAt map[string]time.Time
}

type topology struct {
	workers []cluster.Worker
	// startedAt is zero for a worker that was there at the first round.
	startedAt map[cluster.Slot]time.Time
	// awaited timed out in a mass failure.
	awaited []cluster.Worker
	blame
}

const (
	// youth is the age under which a worker's death says that it never really started.
	youth = 5 * time.Minute
	// restTime is well past the time for which routes can be stale.
	restTime = time.Minute
)

// Observe takes a round as the shim sent it, and gives what is worth logging.
func (h *Health) Observe(snapshot *cluster.Snapshot, now time.Time) (events []Event) {
	isFirst := h.hosts == nil || snapshot.FirstRound
	if isFirst {
		*h = Health{calm: Calm{FrozenAt: now, FrozenBy: "Nimbus or the daemon has only just taken over"}, hosts: map[string]*host{}, leftAt: map[cluster.Slot]time.Time{}}
	}
	vanished := h.observeHosts(snapshot, now, isFirst)
	deaths, lost := h.deaths(snapshot, now)
	all, affected := 0, map[string]bool{}
	for i := range snapshot.Topologies {
		all += snapshot.Topologies[i].ExecutorCount()
	}
	for _, d := range deaths {
		affected[d.host] = true
	}
	isMass := len(affected) > 1 && scheduler.IsMassFailure(lost, all) || len(vanished) > 1 && scheduler.IsMassFailure(len(vanished), len(vanished)+len(snapshot.Supervisors))
	h.observeWorkers(snapshot, now, isFirst, isMass)
	if isMass {
		h.calm.FrozenAt, h.calm.FrozenBy = now, "much of the cluster failed at once"
		return []Event{{Message: "moves frozen", IsWarning: true, Reason: cluster.Because(cluster.DeclinedFrozen,
			"%d of %d executors and %s were lost at once; repairs go on, and no host is blamed", lost, all, cluster.Plural(len(vanished), "host"))}}
	}
	return h.blame(snapshot, deaths, vanished, now)
}

// Calm is that of the last round.
func (h *Health) Calm() Calm { return h.calm }

func (h *Health) observeHosts(snapshot *cluster.Snapshot, now time.Time, isFirst bool) (vanished []string) {
	for i := range snapshot.Supervisors {
		name := snapshot.Supervisors[i].HostName()
		if h.hosts[name] == nil {
			h.hosts[name] = &host{isPresent: isFirst}
		}
		if known := h.hosts[name]; !known.isPresent {
			known.joinedAt = now
		}
		h.hosts[name].isPresent, h.hosts[name].seenAt = true, now
	}
	for name, known := range h.hosts {
		if known.isPresent && !known.seenAt.Equal(now) {
			known.isPresent, vanished = false, append(vanished, name)
		} else if now.Sub(known.seenAt) > 24*time.Hour {
			delete(h.hosts, name)
		}
	}
	slices.Sort(vanished)
	return vanished
}

// deaths lists the workers that Nimbus has just found dead, and counts the executors of those that had run for long.
func (h *Health) deaths(snapshot *cluster.Snapshot, now time.Time) (deaths []death, lost int) {
	var supervisors map[string]*cluster.Supervisor
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		for _, worker := range t.FormerWorkers {
			if supervisors == nil {
				supervisors = snapshot.SupervisorsByID()
			}
			d, supervisor := death{at: now, topologyID: t.ID, host: snapshot.GoneHosts.Of(worker.Supervisor)}, supervisors[worker.Supervisor]
			if supervisor != nil && slices.Contains(supervisor.Ports, worker.Port) {
				continue // A rebalance.
			}
			if known := h.topologies[t.ID]; supervisor != nil {
				startedAt, wasSeen := time.Time{}, false
				if known != nil {
					startedAt, wasSeen = known.startedAt[worker.Slot]
				}
				d.host, d.isYoung = supervisor.HostName(), known != nil && (!wasSeen || now.Sub(startedAt) < youth)
			}
			if deaths = append(deaths, d); !d.isYoung {
				lost += worker.Executors.Count()
			}
		}
	}
	return deaths, lost
}

func (h *Health) observeWorkers(snapshot *cluster.Snapshot, now time.Time, isFirst, isMass bool) {
	topologies, changedAt := make(map[string]*topology, len(snapshot.Topologies)), make(map[string]time.Time, len(snapshot.Topologies))
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		known := h.topologies[t.ID]
		if known == nil {
			known = &topology{startedAt: map[cluster.Slot]time.Time{}}
		}
		topologies[t.ID], changedAt[t.ID] = known, h.calm.ChangedAt[t.ID]
		if h.follow(known, t.Workers, now, isFirst) && !isFirst {
			changedAt[t.ID] = now
		}
		if t.UnplacedCount(t.Workers) == 0 {
			known.awaited = nil
		}
		for _, worker := range t.FormerWorkers {
			if isMass && !worker.Regrouped {
				known.awaited = append(known.awaited, worker.Worker)
			}
		}
	}
	for id, gone := range h.topologies {
		if topologies[id] == nil {
			h.follow(gone, nil, now, false)
		}
	}
	h.topologies, h.calm.ChangedAt = topologies, changedAt
	maps.DeleteFunc(h.leftAt, func(_ cluster.Slot, at time.Time) bool { return now.Sub(at) > restTime })
}

// follow reports whether a topology's workers have changed.
func (h *Health) follow(known *topology, workers []cluster.Worker, now time.Time, isFirst bool) bool {
	if len(workers) == len(known.workers) && (len(workers) == 0 || &workers[0] == &known.workers[0]) {
		return false // Rounds share what has not changed.
	}
	stopped, started := cluster.Missing(known.workers, workers), cluster.Missing(workers, known.workers)
	for _, worker := range stopped {
		h.leftAt[worker.Slot] = now
		delete(known.startedAt, worker.Slot)
	}
	for _, worker := range started {
		if known.startedAt[worker.Slot] = now; isFirst {
			known.startedAt[worker.Slot] = time.Time{}
		}
	}
	known.workers = workers
	return len(stopped)+len(started) > 0
}

// Overlay writes what a round must know into a snapshot that is the caller's own.
func (h *Health) Overlay(snapshot *cluster.Snapshot, now time.Time) {
	for i := range snapshot.Supervisors {
		if known := h.hosts[snapshot.Supervisors[i].HostName()]; known != nil && known.quarantines > 0 {
			h.restrict(&snapshot.Supervisors[i], known, snapshot, now)
		}
	}
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		if known := h.topologies[t.ID]; known != nil {
			known.confine(t, snapshot, now)
			h.await(t, known, now.Sub(h.calm.FrozenAt) < youth)
		}
	}
}

// await adds the workers that a mass failure took and that are still without a slot, where no other has come since.
func (h *Health) await(t *cluster.Topology, known *topology, isRecent bool) {
	if len(known.awaited) == 0 || len(t.FormerWorkers) > 0 || !isRecent {
		return
	}
	components := t.ComponentsByID()
	for _, worker := range known.awaited {
		isTaken := slices.ContainsFunc(slices.Concat(t.Workers, workersOf(t.FormerWorkers)), func(w cluster.Worker) bool { return w.Executors.Overlaps(worker.Executors) })
		for id, numbers := range worker.Executors {
			isTaken = isTaken || components[id] == nil || len(numbers) > 0 && slices.Max(numbers) >= components[id].Executors
		}
		if !isTaken && !h.hasStartedSince(worker.Supervisor, h.calm.FrozenAt) {
			t.FormerWorkers = append(slices.Clip(t.FormerWorkers), cluster.FormerWorker{Worker: worker, Awaited: true})
		}
	}
}

func workersOf(formers []cluster.FormerWorker) (workers []cluster.Worker) {
	for _, former := range formers {
		workers = append(workers, former.Worker)
	}
	return workers
}

func (h *Health) hasStartedSince(supervisorID string, since time.Time) bool {
	return !h.firstStartSince(supervisorID, since).IsZero()
}

// firstStartSince is the start of the oldest worker that a supervisor has been given since a time, or zero.
func (h *Health) firstStartSince(supervisorID string, since time.Time) (first time.Time) {
	for _, known := range h.topologies {
		for slot, at := range known.startedAt {
			if slot.Supervisor == supervisorID && at.After(since) && (first.IsZero() || at.Before(first)) {
				first = at
			}
		}
	}
	return first
}

// OverlayForMoves writes what only a move must know.
func (h *Health) OverlayForMoves(snapshot *cluster.Snapshot, now time.Time) {
	resting, settling := map[string][]int{}, settlingOf(snapshot)
	for slot := range h.leftAt {
		resting[slot.Supervisor] = append(resting[slot.Supervisor], slot.Port)
	}
	for i := range snapshot.Supervisors {
		s := &snapshot.Supervisors[i]
		s.RestingPorts = resting[s.ID]
		slices.Sort(s.RestingPorts)
		s.Settling = h.hosts[s.HostName()] != nil && now.Sub(h.hosts[s.HostName()].joinedAt) < settling
	}
}
