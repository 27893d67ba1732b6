package control

import (
	"cmp"
	"slices"
	"time"

	"stormbridge/cluster"
	"stormbridge/scheduler"
)

// Why a proposal is not carried out.
const (
	HeldShadow   cluster.Code = "shadow"
	HeldPropose  cluster.Code = "awaits_apply"
	HeldPaused   cluster.Code = "paused"
	HeldBusy     cluster.Code = "busy"
	HeldCooldown cluster.Code = "cooldown"
	HeldSettling cluster.Code = "settling"
	HeldLoss     cluster.Code = "would_lose"
	HeldNoThrift cluster.Code = "no_thrift"
	HeldNoLease  cluster.Code = "no_lease"
	HeldStale    cluster.Code = "stale_plan"
)

// mostProposals keeps the state well within a ZooKeeper node.
const mostProposals = 100

// Offer takes the verdicts on a round, by topology id. A proposal stands while it holds and no other is clearly
// better, so that the id which an operator has read stays good.
func (t *Turn) Offer(reviewed scheduler.Workbench, snapshot *cluster.Snapshot, roundAt time.Time, verdicts map[string]cluster.Verdict) {
	var proposals []*cluster.Move
	for i := range snapshot.Topologies {
		id := snapshot.Topologies[i].ID
		if t.Moving != nil && t.Moving.Move.TopologyID == id || t.Records[snapshot.Topologies[i].DisplayName()].MovedAt.After(roundAt) {
			continue
		}
		proposal := verdicts[id].Proposal
		if standing := t.Proposal(id); standing != nil {
			if now, err := reviewed.Recheck(standing); err == nil && t.outlasts(now, proposal) {
				proposal = now
			}
		}
		if proposal != nil {
			proposals = append(proposals, proposal)
		}
	}
	slices.SortStableFunc(proposals, func(a, b *cluster.Move) int { return cmp.Or(urgency(b)-urgency(a), cmp.Compare(b.Gain(), a.Gain())) })
	proposals = proposals[:min(len(proposals), mostProposals)]
	for _, m := range proposals {
		if standing := t.Proposal(m.TopologyID); standing == nil || standing.ID != m.ID {
			t.proposed(Decided{Move: m, Snapshot: snapshot})
		}
	}
	t.Proposals = proposals
}

// outlasts takes a rival that may be nil.
func (t *Turn) outlasts(standing, rival *cluster.Move) bool {
	const clearlyBetter, undoCooldowns = 1.1, 6
	switch {
	case rival != nil && rival.Cause == cluster.CauseDrain:
		return standing.Cause == cluster.CauseDrain
	case standing.Cause == cluster.CauseUndo:
		return t.since(t.Records[standing.Topology].MovedAt) <= undoCooldowns*t.cooldown()
	}
	return rival == nil || rival.Gain() <= clearlyBetter*standing.Gain()
}

func urgency(m *cluster.Move) int {
	return slices.Index([]cluster.Code{cluster.CauseDegraded, cluster.CauseDrain, cluster.CauseUndo}, m.Cause)
}

func (t *Turn) proposed(decided Decided) {
	m := decided.Move
	t.Decided = append(t.Decided, decided)
	t.log(Event{Message: "move proposed", Topology: m.Topology, Move: m, Reason: cluster.Reason{Code: m.Cause, Text: m.Why}})
}

// Freeze says why no move starts by itself, or is empty.
func (t *Turn) Freeze() cluster.Reason {
	if left := settlingOf(t.Snapshot) - t.since(t.Calm.FrozenAt); left > 0 && t.Calm.FrozenAt.After(t.ThawedAt) {
		return cluster.Because(cluster.DeclinedFrozen, "%s, so moves are frozen for another %v; `stormbridge resume` lifts that", t.Calm.FrozenBy, left.Round(time.Second))
	}
	return cluster.Reason{}
}

// forbidden says why not even an operator can have a move made now, or is empty.
func (t *Turn) forbidden(m *cluster.Move, acceptsLoss bool) cluster.Reason {
	switch {
	case t.Snapshot.Mode() == cluster.Shadow:
		return cluster.Because(HeldShadow, "the cluster is in shadow mode, where the old scheduler decides")
	case t.pausedBy(m) != nil:
		return cluster.Because(HeldPaused, "moves were paused %v; `stormbridge resume` ends that", t.pausedBy(m))
	case m.Loses != "" && !acceptsLoss:
		return wouldLose(m, m.Loses)
	case t.Moving != nil:
		return cluster.Because(HeldBusy, "%s is moving, and one topology moves at a time", t.Moving.Move.Topology)
	case t.CannotPause != nil:
		return cluster.Because(HeldNoThrift, "the daemon cannot pause it: %v", t.CannotPause)
	case !t.ShimKeepsLeases:
		return cluster.Because(HeldNoLease, "the shim could not end a pause by itself: it is of an older release, or cannot read ZooKeeper or call Nimbus; see nimbus.log")
	case t.since(t.RoundAt) > 3*t.RoundPeriod+time.Second:
		return cluster.Because(HeldStale, "Nimbus has stopped calling this daemon")
	}
	return cluster.Reason{}
}

func wouldLose(m *cluster.Move, what string) cluster.Reason {
	return cluster.Because(HeldLoss, "the move would lose %s; to go ahead, add --accept-loss %s", what, m.Topology)
}

func (t *Turn) pausedBy(m *cluster.Move) *Note { return cmp.Or(t.Paused, t.Orders[m.Topology].Paused) }

// drainOf is the order that a move serves.
func (t *Turn) drainOf(m *cluster.Move) (drain Cordon) {
	for _, worker := range m.Stop {
		if cordon := t.Cordons[m.Hosts.Of(worker.Supervisor)]; cordon.Drain && m.Cause == cluster.CauseDrain {
			return cordon
		}
	}
	return drain
}

// Hold says why a proposal does not start by itself, or is empty.
func (t *Turn) Hold(m *cluster.Move) cluster.Reason {
	topology, record := t.Snapshot.Topology(m.TopologyID), t.Records[m.Topology]
	if topology == nil {
		return cluster.Because(HeldStale, "the topology is gone")
	}
	isOptional := m.Cause != cluster.CauseDrain && m.Cause != cluster.CauseUndo
	if isOptional && t.Snapshot.Settings(topology).Mode == cluster.Propose {
		return cluster.Because(HeldPropose, "its mode is propose, so it waits for `stormbridge apply %s`", m.ID)
	}
	if reason := cmp.Or(t.forbidden(m, slices.Contains(t.drainOf(m).AcceptsLoss, m.Topology)), t.Freeze()); reason.Code != "" {
		return reason
	}
	if left := backedOff(t.cooldown(), record.Failures-1) - t.since(record.TriedAt); record.Failures > 0 && left > 0 {
		return cluster.Because(record.Failure.Code, "%s; the next try is in %v", record.Failure.Text, left.Round(time.Second))
	}
	if left := backedOff(t.cooldown(), 2*len(record.Harmful)) - t.since(record.MovedAt); isOptional && (left > 0 || record.Trial != nil) {
		return cluster.Because(HeldCooldown, "it has moved lately, and rests for another %v", max(0, left).Round(time.Second))
	}
	if left := settlingOf(t.Snapshot) - t.since(t.Calm.ChangedAt[m.TopologyID]); isOptional && left > 0 {
		return cluster.Because(HeldSettling, "its workers have changed lately, and it settles for another %v", left.Round(time.Second))
	}
	return cluster.Reason{}
}

func backedOff(first time.Duration, doublings int) time.Duration {
	const mostDoublings = 7
	return first << min(mostDoublings, max(0, doublings))
}

func (t *Turn) startDueMove() {
	for _, m := range t.Proposals {
		if t.Hold(m).Code != "" {
			continue
		}
		drain := t.drainOf(m)
		if t.start(m, slices.Contains(drain.AcceptsLoss, m.Topology), Note{By: drain.By, Why: drain.Why}) != nil {
			t.withdraw(m)
		}
		return
	}
}

func (t *Turn) withdraw(m *cluster.Move) {
	t.Proposals = slices.DeleteFunc(slices.Clone(t.Proposals), func(other *cluster.Move) bool { return other.TopologyID == m.TopologyID })
}

// Apply starts a proposal on an operator's word, which overrides the mode, the cool-down and a freeze.
func (t *Turn) Apply(planID string, acceptsLoss []string, note Note) error {
	if t.Moving != nil && t.Moving.Move.ID == planID {
		return nil
	}
	index := slices.IndexFunc(t.Proposals, func(m *cluster.Move) bool { return m.ID == planID })
	if index < 0 {
		return RefusedError{cluster.Because(HeldStale, "plan %s is not proposed now: the cluster has changed, or the id is wrong; `stormbridge plan` shows what is", planID)}
	}
	m := t.Proposals[index]
	if i := slices.IndexFunc(acceptsLoss, func(name string) bool { return name != m.Topology }); i >= 0 {
		return RefusedError{cluster.Because(HeldLoss, "plan %s moves %s, and the loss that is accepted is that of %s", planID, m.Topology, acceptsLoss[i])}
	}
	if reason := t.forbidden(m, len(acceptsLoss) > 0); reason.Code != "" {
		return RefusedError{reason}
	}
	return t.start(m, len(acceptsLoss) > 0, note)
}

func (t *Turn) start(m *cluster.Move, acceptsLoss bool, note Note) error {
	now, err := t.bench().Recheck(m)
	if err != nil {
		return RefusedError{cluster.Because(HeldStale, "plan %s is stale: %v; `stormbridge plan` shows what is proposed now", m.ID, err)}
	}
	t.withdraw(m)
	t.Moving = &Moving{Move: now, AcceptsLoss: acceptsLoss, PaceBefore: t.Paces[m.TopologyID].TuplesPerSec}
	t.enter(Readying)
	t.log(Event{Message: "move started", Topology: m.Topology, Move: now, By: cmp.Or(note.By, "stormbridge"), Reason: cluster.Reason{Code: m.Cause, Text: cmp.Or(note.Why, m.Why)}})
	return nil
}
