package control

import (
	"cmp"
	"slices"
	"time"

	"stormbridge/cluster"
)

// Step is a stage of a move.
type Step string

// The steps, in order.
const (
	// Readying waits for the probes to count quickly, and for the moment that makes the pause shortest.
	Readying Step = "readying"
	Pausing  Step = "pausing"
	Draining Step = "draining"
	// Assigning waits for a round, and for the shim to apply the move in it.
	Assigning Step = "assigning"
	// Starting waits for the new workers, and for the others' routes to them.
	Starting Step = "starting"
	Resuming Step = "resuming"
)

// Steps lists them.
var Steps = []Step{Readying, Pausing, Draining, Assigning, Starting, Resuming}

// Why a move was not made, beside the reasons that hold a proposal.
const (
	FailedLeaseEnded  cluster.Code = "lease_ended"
	FailedInterrupted cluster.Code = "interrupted"
	FailedTimeout     cluster.Code = "timed_out"
	FailedNotStarted  cluster.Code = "workers_not_started"
)

// Moving is a move in progress.
type Moving struct {
	Move        *cluster.Move `json:"move"`
	AcceptsLoss bool          `json:"accepts_loss,omitzero"`
	Step        Step          `json:"step"`
	StepAt      time.Time     `json:"step_at"`
	// Pauses is false for a topology that was inactive, and is to stay so.
	Pauses   bool      `json:"pauses,omitzero"`
	PausedAt time.Time `json:"paused_at,omitzero"`
	// Probed is set if every worker's probe counts, and Tracked if the ackers follow every spout's tuples.
	Probed  bool     `json:"probed,omitzero"`
	Tracked bool     `json:"tracked,omitzero"`
	Drained Evidence `json:"drained,omitempty"`
	// OldJVMs are those that are to stop.
	OldJVMs []string `json:"old_jvms,omitempty"`
	// ReadyAt is when the new workers and all routes were first seen in place.
	ReadyAt time.Time `json:"ready_at,omitzero"`
	// IsMade is set once workers have restarted. Failure is set once it is only a matter of getting back.
	IsMade     bool           `json:"made,omitzero"`
	Failure    cluster.Reason `json:"failure,omitzero"`
	PaceBefore float64        `json:"tuples_per_s_before,omitzero"`
	// PlanID is that of the move that was asked for, once Move is the one that takes it back.
	PlanID string `json:"plan,omitempty"`
}

// Outcome is how a move ended. It has a reason if it failed.
type Outcome struct {
	PlanID    string    `json:"plan"`
	Topology  string    `json:"topology"`
	At        time.Time `json:"at"`
	Restarts  int       `json:"restarts"`
	PauseSecs float64   `json:"pause_secs"`
	Drained   Evidence  `json:"drained,omitempty"`
	cluster.Reason
}

// ID is that of the plan that was asked for.
func (m *Moving) ID() string { return cmp.Or(m.PlanID, m.Move.ID) }

// NeedsLease reports whether the topology may be paused by us. The lease must be stored before the state is.
func (m *Moving) NeedsLease() bool { return m != nil && m.Pauses }

const (
	// patience bounds each step that waits for Nimbus, beyond some rounds.
	patience = 30 * time.Second
	// startPatience ends before Nimbus gives the new workers up, so that they can still be taken back.
	startPatience = 100 * time.Second
	// reconnectTime covers Netty's longest wait between tries. A sender drops tuples until it is connected.
	reconnectTime = 3 * time.Second
)

func (t *Turn) enter(step Step) { t.Moving.Step, t.Moving.StepAt = step, t.Now }

func (t *Turn) advance() {
	m := t.Moving
	topology, status := t.Snapshot.Topology(m.Move.TopologyID), t.Statuses[m.Move.TopologyID]
	if topology != nil && (m.Step == Draining || m.Step == Assigning) && (t.Applied == m.Move.ID || m.Move.IsMade(topology.Workers)) {
		m.IsMade = true
		t.enter(Starting)
	}
	switch {
	case topology == nil || status == 0 || status == Killed:
		m.Failure = cluster.Because(FailedInterrupted, "the topology was killed")
		t.finish()
	case m.Pauses && !t.LeaseHeld:
		if !m.IsMade {
			m.Failure = cmp.Or(m.Failure, cluster.Because(FailedLeaseEnded, "the daemon was away, and the shim ended the pause"))
		}
		t.finish()
	case m.Step == Resuming:
		if t.Resumed || !m.Pauses {
			t.finish()
		}
	case status == Rebalancing || status == Active && m.Step != Readying && m.Step != Pausing:
		t.giveUp(cluster.Because(FailedInterrupted, "someone activated or rebalanced the topology meanwhile"))
	case m.Step == Starting:
		t.awaitWorkers(topology)
	case m.Step == Assigning:
		t.awaitRound(topology)
	case m.Move.Applied(topology.Workers) == nil || topology.UnplacedCount(topology.Workers) > 0:
		t.giveUp(cluster.Because(HeldStale, "the topology's workers changed meanwhile"))
	case t.pausedBy(m.Move) != nil || slices.ContainsFunc(m.Move.Stop, topology.IsPinned) || m.Move.Cause == cluster.CauseDrain && !t.drainOf(m.Move).Drain:
		t.giveUp(cluster.Because(FailedInterrupted, "an operator called it off"))
	case m.Step == Readying && t.since(m.StepAt) > t.ProbePeriod+3*t.RoundPeriod+startPatience:
		t.giveUp(cluster.Because(FailedTimeout, "the daemon was away for too long for the plan to be trusted"))
	case m.Step == Readying:
		t.ready(topology, status)
	case m.Step == Draining:
		t.awaitDrain(topology)
	case status == Inactive:
		t.enter(Draining)
	case t.since(m.StepAt) > patience:
		t.giveUp(cluster.Because(FailedTimeout, "Nimbus did not deactivate the topology; see the daemon's log"))
	}
}

func (t *Turn) giveUp(failure cluster.Reason) {
	t.Moving.Failure = cmp.Or(t.Moving.Failure, failure)
	t.enter(Resuming)
}

func (t *Turn) ready(topology *cluster.Topology, status Status) {
	m, counts := t.Moving, t.counts(topology, topology.Workers)
	switch waited := t.since(m.StepAt); {
	case counts != nil:
		m.Probed, m.Tracked = true, topology.HasAckers() && counts.isTracked()
	case t.ProbePeriod > 0 && waited < t.ProbePeriod+3*time.Second || t.Stats == nil && waited < t.ProbePeriod+patience:
		return
	case t.Stats == nil:
		t.giveUp(cluster.Because(FailedTimeout, "Nimbus's stats could not be read; see the daemon's log"))
		return
	default:
		m.Probed, m.Tracked = false, topology.HasAckers() && t.Stats.Tracked
	}
	switch {
	case m.Tracked || m.AcceptsLoss:
	case !m.Probed:
		t.giveUp(wouldLose(m.Move, "any tuples in flight, since nothing acks them and no probe counts them"))
		return
	case topology.Timed() != "":
		t.giveUp(wouldLose(m.Move, "what "+topology.Timed()+" hold in windows or emit on a timer, since its spouts' tuples are not tracked"))
		return
	}
	if m.PausedAt = t.Now; status == Inactive {
		t.enter(Draining)
	} else if m.Pauses = t.isWellTimed(); m.Pauses {
		t.enter(Pausing)
	} else {
		m.PausedAt = time.Time{}
	}
}

// isWellTimed reports whether a drain that began now would end just before a round.
func (t *Turn) isWellTimed() bool {
	const leastSlack, mostSlack = time.Second, 3 * time.Second
	drainTime := stillTime
	if !t.Moving.Probed {
		drainTime = blindDrainTime
	}
	if t.RoundPeriod <= mostSlack || t.since(t.Moving.StepAt) > t.ProbePeriod+patience+t.RoundPeriod {
		return true
	}
	slack := t.RoundPeriod - (t.since(t.RoundAt)+drainTime)%t.RoundPeriod
	return leastSlack <= slack && slack <= mostSlack
}

func (t *Turn) awaitRound(topology *cluster.Topology) {
	m := t.Moving
	switch hadRound := t.RoundAt.After(m.StepAt); {
	case t.Rejected == m.Move.ID:
		t.giveUp(cluster.Because(HeldStale, "the round refused it, since the cluster changed meanwhile"))
	case t.since(m.StepAt) > patience+3*t.RoundPeriod:
		t.giveUp(cluster.Because(FailedTimeout, "no round took it"))
	case hadRound && m.Failure.Code == "" && !t.isStillDrained(topology):
		t.enter(Draining)
	}
}

// Due is the move that a round is to make now, or nil.
func (t *Turn) Due() *cluster.Move {
	m := t.Moving
	if m == nil || m.Step != Assigning || m.Pauses && !t.LeaseHeld || t.Statuses[m.Move.TopologyID] != Inactive {
		return nil
	}
	if topology := t.Snapshot.Topology(m.Move.TopologyID); topology == nil || m.Failure.Code == "" && !t.isStillDrained(topology) {
		return nil
	}
	return m.Move
}

func (t *Turn) awaitWorkers(topology *cluster.Topology) {
	m, workers := t.Moving, topology.Workers
	if applied := m.Move.Applied(workers); applied != nil && t.RoundAt.After(m.StepAt) {
		t.enter(Assigning) // The leader was lost before it had stored the assignment.
		return
	} else if applied != nil {
		workers = applied
	}
	counts := t.counts(topology, workers)
	isUp := m.Probed && counts != nil && !t.hearsOldJVM() || !m.Probed && t.Stats != nil &&
		!slices.ContainsFunc(m.Move.Start, func(w cluster.Worker) bool { return !t.Stats.Reporting[m.Move.Hosts.Address(w.Slot)] })
	switch {
	case !isUp || topology.UnplacedCount(workers) > 0:
		if m.ReadyAt = (time.Time{}); t.since(m.StepAt) > startPatience {
			t.takeBack()
		}
	case t.since(m.StepAt) < t.RouteDelay && (!m.Probed || !counts.routeAround(m.Move, workers)):
	case m.ReadyAt.IsZero():
		m.ReadyAt = t.Now
	case t.since(m.ReadyAt) >= reconnectTime:
		if m.Drained.isShown() && counts != nil && counts.stillFor(m.StepAt) >= stillTime {
			t.record(m.Move.Topology, func(r *Record) { r.Balance = counts.balance() })
		}
		t.enter(Resuming)
	}
}

// takeBack returns to the old workers within the same pause, once.
func (t *Turn) takeBack() {
	m := t.Moving
	failure := cluster.Because(FailedNotStarted, "the workers on %s were not all up within %v", m.Move.Hosts.Addresses(m.Move.Start), startPatience)
	undo, err := t.bench().Undo(m.Move)
	if err != nil || m.Failure.Code != "" {
		t.giveUp(failure)
		return
	}
	failure.Text += ", so the move was taken back"
	t.proposed(Decided{undo, t.Snapshot, m.Move})
	m.PlanID, m.Move, m.Failure, m.OldJVMs = m.Move.ID, undo, failure, nil
	t.enter(Assigning)
}

const keptOutcomes = 20

func (t *Turn) finish() {
	m := t.Moving
	outcome := Outcome{PlanID: m.ID(), Topology: m.Move.Topology, At: t.Now, Reason: m.Failure}
	if m.IsMade {
		outcome.Restarts, outcome.Drained = m.Move.Restarts(), m.Drained
	}
	event := Event{Message: "move done", Topology: m.Move.Topology, Move: m.Move, Reason: cluster.Reason{Code: m.Move.Cause, Text: m.Drained.String()}}
	if m.Pauses {
		event.Pause = t.since(m.PausedAt).Round(100 * time.Millisecond)
		outcome.PauseSecs = event.Pause.Seconds()
	}
	if m.Failure.Code != "" {
		event.Message, event.IsWarning, event.Reason = "move given up", true, m.Failure
	}
	t.log(event)
	t.record(m.Move.Topology, func(r *Record) {
		if r.TriedAt, r.Failure, r.Failures = t.Now, m.Failure, r.Failures+1; m.Failure.Code == "" {
			r.Failures = 0
		}
		if m.IsMade {
			r.MovedAt, r.Trial = t.Now, nil
		}
		if m.Failure.Code == "" && m.Move.Cause != cluster.CauseDrain && m.Move.Cause != cluster.CauseUndo {
			r.Trial = &Trial{m.Move, m.PaceBefore}
		}
	})
	t.Moving, t.Outcomes = nil, append(t.Outcomes[max(0, len(t.Outcomes)+1-keptOutcomes):], outcome)
}
