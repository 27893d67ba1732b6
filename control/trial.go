package control

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"stormbridge/cluster"
)

// Trial is a move that is yet to be judged.
type Trial struct {
	Move       *cluster.Move `json:"move"`
	PaceBefore float64       `json:"tuples_per_s_before"`
}

// What came of a trial, unless it did harm.
const (
	TrialKept      cluster.Code = "kept"
	TrialUnchecked cluster.Code = "unchecked"
)

const (
	// A move did harm if the topology is backed up at harmfulShare of its former throughput, or runs at stalledShare.
	// Less throughput with room to spare only means less input.
	harmfulShare, stalledShare = 0.8, 0.1
	keptHarmful                = 8
	// trialPatience is the longest that a window of Nimbus's stats takes, twice over.
	trialPatience = 20 * time.Minute
)

func (t *Turn) judgeTrials() {
	for _, name := range slices.Sorted(maps.Keys(t.Records)) {
		if record := t.Records[name]; record.Trial != nil && t.Freeze().Code == "" {
			t.judge(record.Trial, record.MovedAt)
		}
	}
}

func (t *Turn) judge(trial *Trial, movedAt time.Time) {
	m, warmAt := trial.Move, movedAt.Add(settlingOf(t.Snapshot))
	topology, pace := t.Snapshot.Topology(m.TopologyID), t.Paces[m.TopologyID]
	event := Event{Message: "move checked", Topology: m.Topology, Move: m}
	switch {
	case t.Now.Before(warmAt) || t.RoundAt.Before(movedAt):
		return
	case topology == nil || !m.IsMade(topology.Workers) || topology.UnplacedCount(topology.Workers) > 0:
		event.Reason = cluster.Because(TrialUnchecked, "its workers changed before the move could be judged")
	case trial.PaceBefore == 0 || t.Statuses[m.TopologyID] != Active || pace.At.Before(warmAt) && t.since(warmAt) > trialPatience:
		event.Reason = cluster.Because(TrialUnchecked, "its throughput was not measured both before and after")
	case pace.At.Before(warmAt):
		return
	default:
		share := pace.TuplesPerSec / trial.PaceBefore
		event.Reason = cluster.Because(TrialKept, "its throughput is %.2fx what it was, and its headroom is now simulated at %s, where %s was predicted",
			share, cluster.ShowHeadroom(new(t.bench().Predict(m.TopologyID, topology.Workers))), cluster.ShowHeadroom(&m.After))
		if share < stalledShare || share < harmfulShare && pace.BackedUp {
			event.IsWarning, event.Reason.Code = true, cluster.DeclinedHarmful
		}
	}
	t.record(m.Topology, func(r *Record) {
		if r.Trial = nil; event.IsWarning {
			r.Harmful = append(r.Harmful[max(0, len(r.Harmful)+1-keptHarmful):], m.Shape)
		}
	})
	if !event.IsWarning {
		t.log(event)
		return
	}
	undo, err := t.bench().Undo(m)
	if err != nil {
		event.Reason.Text += fmt.Sprintf("; it cannot be undone: %v", err)
	}
	if t.log(event); err == nil {
		t.withdraw(undo)
		t.Proposals = slices.Insert(t.Proposals, 0, undo)
		t.proposed(Decided{undo, t.Snapshot, m})
	}
}
