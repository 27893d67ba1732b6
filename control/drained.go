package control

import (
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"stormbridge/cluster"
)

// Evidence is the ground on which a paused topology is taken to be ready to move.
type Evidence string

// The grounds, from the best.
const (
	ByCounts     Evidence = "counts"
	ByAcks       Evidence = "acks"
	ByReplay     Evidence = "replay"
	ByAcceptance Evidence = "accepted_loss"
)

func (e Evidence) isShown() bool { return e == ByCounts || e == ByAcks }

func (e Evidence) String() string {
	return map[Evidence]string{
		ByCounts:     "it was drained: every tuple that was sent had been executed",
		ByAcks:       "it was drained: every spout's tuples had been acked or failed",
		ByReplay:     "it could not be shown to be drained, so tuples in flight time out, for its spouts to replay",
		ByAcceptance: "it could not be shown to be drained, and the loss was accepted",
	}[e]
}

// Counts are a probe's exact totals since its JVM started.
type Counts struct {
	TopologyID    string `json:"topology"`
	Port          int    `json:"port"`
	StartedMillis int64  `json:"started_ms"`
	// ComponentID and TaskIndex name one of its tasks, which with the port names the worker.
	ComponentID string `json:"component"`
	TaskIndex   int    `json:"task_index"`
	// Sent and Executed count the tuples from any task to a bolt, and Pending those of its spouts that await an ack.
	Sent     int64 `json:"sent"`
	Executed int64 `json:"executed"`
	Pending  int64 `json:"pending"`
	// These count the spout tasks that have emitted, with and without message ids.
	TrackedSpouts   int `json:"tracked_spouts"`
	UntrackedSpouts int `json:"untracked_spouts"`
	// Routes lists the slots that it sends to. It is nil where the probe cannot see them.
	Routes []string `json:"routes,omitzero"`
}

// JVM names the process. Many may start in the same millisecond, on the same port of their hosts.
func (c Counts) JVM() string {
	return fmt.Sprint(c.StartedMillis, " ", c.Port, " ", c.TaskIndex, " ", c.ComponentID)
}

// Heard is a JVM's last counts, and the stretch over which it has reported them unchanged.
type Heard struct {
	Counts
	FirstAt, LastAt time.Time
}

// Hear gives the same JVM's with one more report in it.
func (h Heard) Hear(counts Counts, now time.Time) Heard {
	if h.LastAt.IsZero() || counts.Sent != h.Sent || counts.Executed != h.Executed || counts.Pending != h.Pending {
		h.FirstAt = now
	}
	h.Counts, h.LastAt = counts, now
	return h
}

// Balance is what some JVMs had sent beyond what they had executed, when nothing was in flight. It is not 0 after a
// move, since the counts of the workers that stopped are gone.
type Balance struct {
	JVMs   uint64 `json:"jvms,string"`
	Excess int64  `json:"excess"`
}

const (
	// silence is how long a probe that counts quickly may be unheard.
	silence = 2 * time.Second
	// stillTime is how long all counts must stand together. It is well above the time that a report takes to arrive,
	// so they are those of one moment.
	stillTime = 800 * time.Millisecond
	// stuckTime is how long they may stand without agreeing, and drainPatience how long they may go on changing.
	stuckTime, drainPatience = 4 * time.Second, time.Minute
	// blindDrainTime is what a topology with no probe gets.
	blindDrainTime = 8 * time.Second
)

// tally has what each of some workers last said, in their order.
type tally []Heard

// counts is nil unless every worker is heard.
func (t *Turn) counts(topology *cluster.Topology, workers []cluster.Worker) (all tally) {
	byPort, components := map[int][]Heard{}, topology.ComponentsByID()
	for _, h := range t.Heard {
		if t.since(h.LastAt) < silence && (t.Moving.Step != Starting || !t.isOld(h)) {
			byPort[h.Port] = append(byPort[h.Port], h)
		}
	}
	for _, worker := range workers {
		index := slices.IndexFunc(byPort[worker.Port], func(h Heard) bool {
			c := components[h.ComponentID]
			return c != nil && c.Executors > 0 && slices.Contains(worker.Executors[c.ID], c.ExecutorOf(h.TaskIndex))
		})
		if index < 0 {
			return nil
		}
		all = append(all, byPort[worker.Port][index])
	}
	return all
}

func (t *Turn) isOld(h Heard) bool { return slices.Contains(t.Moving.OldJVMs, h.JVM()) }

// hearsOldJVM holds while a worker that was to stop still runs. Its spouts would wake with the others.
func (t *Turn) hearsOldJVM() bool {
	return slices.ContainsFunc(t.Heard, func(h Heard) bool { return t.isOld(h) && t.since(h.LastAt) < silence })
}

func (all tally) isTracked() bool {
	return slices.ContainsFunc(all, func(h Heard) bool { return h.TrackedSpouts > 0 }) &&
		!slices.ContainsFunc(all, func(h Heard) bool { return h.UntrackedSpouts > 0 })
}

// stillFor is the stretch since some time in which no count changed.
func (all tally) stillFor(since time.Time) time.Duration {
	until := all[0].LastAt
	for _, h := range all {
		if h.FirstAt.After(since) {
			since = h.FirstAt
		}
		if h.LastAt.Before(until) {
			until = h.LastAt
		}
	}
	return until.Sub(since)
}

func (all tally) balance() (b Balance) {
	for _, h := range all {
		name := fnv.New64a()
		_, _ = fmt.Fprint(name, h.JVM())
		b.JVMs, b.Excess = b.JVMs+name.Sum64(), b.Excess+h.Sent-h.Executed
	}
	return b
}

// routeAround reports whether none of the workers that ran on still sends to one that the move stopped. That cannot be
// seen if a new worker has the same slot.
func (all tally) routeAround(m *cluster.Move, workers []cluster.Worker) bool {
	isStarted := func(slot cluster.Slot) bool {
		return slices.ContainsFunc(m.Start, func(w cluster.Worker) bool { return w.Slot == slot })
	}
	for i, h := range all {
		if !isStarted(workers[i].Slot) && slices.ContainsFunc(m.Stop, func(stopped cluster.Worker) bool {
			return h.Routes == nil || isStarted(stopped.Slot) || slices.Contains(h.Routes, stopped.String())
		}) {
			return false
		}
	}
	return true
}

// shown is the evidence that the counts give, if any.
func (t *Turn) shown(all tally) Evidence {
	m := t.Moving
	if all == nil || all.stillFor(m.PausedAt) < stillTime || slices.ContainsFunc(all, func(h Heard) bool { return h.Pending > 0 }) {
		return ""
	}
	switch balance, known := all.balance(), t.Records[m.Move.Topology].Balance; {
	case balance == known || balance.JVMs != known.JVMs && balance.Excess == 0:
		return ByCounts
	case m.Tracked:
		return ByAcks
	}
	return ""
}

func (t *Turn) isStillDrained(topology *cluster.Topology) bool {
	return !t.Moving.Drained.isShown() || t.shown(t.counts(topology, topology.Workers)) != ""
}

func (t *Turn) awaitDrain(topology *cluster.Topology) {
	m, counts := t.Moving, t.counts(topology, topology.Workers)
	isWorthWaiting := t.since(m.PausedAt) < blindDrainTime
	if m.Probed {
		isWorthWaiting = t.since(m.PausedAt) < drainPatience && (counts == nil || counts.stillFor(m.PausedAt) < stuckTime)
	}
	switch m.Drained = t.shown(counts); {
	case m.Drained != "":
	case isWorthWaiting:
		return
	case m.Tracked:
		m.Drained = ByReplay
	case m.AcceptsLoss:
		m.Drained = ByAcceptance
	default:
		t.giveUp(wouldLose(m.Move, "tuples that nothing acks, since "+t.undrained(counts)))
		return
	}
	m.OldJVMs = nil
	for _, h := range t.counts(topology, m.Move.Stop) {
		m.OldJVMs = append(m.OldJVMs, h.JVM())
	}
	t.enter(Assigning)
}

func (t *Turn) undrained(counts tally) string {
	switch known := t.Records[t.Moving.Move.Topology].Balance; {
	case counts == nil:
		return "a probe fell silent"
	case counts.stillFor(t.Moving.PausedAt) < stuckTime:
		return fmt.Sprintf("its bolts were still at work after %v", drainPatience)
	case counts.balance().JVMs == known.JVMs:
		return fmt.Sprintf("%d that were sent were not executed, as when back-pressure holds them in a paused spout", counts.balance().Excess-known.Excess)
	}
	return fmt.Sprintf("the counts of sent and executed differ by %d, as when back-pressure holds tuples in a paused spout, or a worker has restarted", counts.balance().Excess)
}
