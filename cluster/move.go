package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Why healthy workers move.
const (
	CauseGain     Code = "gain"
	CausePrice    Code = "price"
	CauseDegraded Code = "degraded"
	CauseDrain    Code = "drain"
	CauseUndo     Code = "undo"
)

// Why no move is proposed. A topology's Basis can be the reason too.
const (
	DeclinedNotWhole  Code = "not_whole"
	DeclinedPinned    Code = "pinned"
	DeclinedNoGain    Code = "no_gain"
	DeclinedSmallGain Code = "gain_too_small"
	DeclinedBudget    Code = "restart_budget"
	DeclinedHarmful   Code = "did_harm"
	DeclinedNoRoom    Code = "no_room"
	DeclinedFrozen    Code = "frozen"
)

// Verdict is what is to be done about a topology that runs: a move, or the reason for none.
type Verdict struct {
	Proposal *Move  `json:"proposal,omitzero"`
	NotMoved Reason `json:"not_moved,omitzero"`
}

// Move replaces some healthy workers of one topology.
type Move struct {
	// ID is a digest of the change, so the same move has the same id whenever it is found.
	ID         string   `json:"id"`
	TopologyID string   `json:"topology_id"`
	Topology   string   `json:"topology"`
	Cause      Code     `json:"cause"`
	Why        string   `json:"why"`
	Stop       []Worker `json:"stop"`
	Start      []Worker `json:"start"`
	// Hosts covers the supervisors of those workers.
	Hosts  Hosts      `json:"hosts"`
	Before Prediction `json:"simulated_before"`
	After  Prediction `json:"simulated"`
	// Shape names the placement that it leaves.
	Shape string `json:"shape"`
	// IsStep is set if the restart budget has cut it from a larger move, whose gain it shares.
	IsStep bool `json:"step,omitzero"`
	// Loses words what it is known to lose, however well it is drained, and AtRisk what cannot be seen from outside.
	Loses  string `json:"loses,omitempty"`
	AtRisk string `json:"at_risk,omitempty"`
}

// NewMove is the change from a topology's workers to others.
func NewMove(t *Topology, workers []Worker, hosts func(supervisorID string) string) *Move {
	m := &Move{TopologyID: t.ID, Topology: t.DisplayName(), Hosts: Hosts{}, Shape: Shape(workers, hosts)}
	m.Stop, m.Start = Missing(t.Workers, workers), Missing(workers, t.Workers)
	for _, worker := range slices.Concat(m.Stop, m.Start) {
		m.Hosts[worker.Supervisor] = hosts(worker.Supervisor)
	}
	m.ID = digest([]any{t.ID, m.Stop, m.Start})
	m.Loses, m.AtRisk = t.exposure(m.Stop)
	return m
}

// Missing lists, by slot, the workers that the others lack or hold with other executors.
func Missing(workers, others []Worker) (missing []Worker) {
	held := make(map[Slot]Executors, len(others))
	for _, worker := range others {
		held[worker.Slot] = worker.Executors
	}
	for _, worker := range workers {
		if !worker.Executors.Equal(held[worker.Slot]) {
			missing = append(missing, worker)
		}
	}
	SortWorkers(missing)
	return missing
}

func digest(values ...any) string {
	hash := sha256.New()
	for _, value := range values {
		_ = WriteJSON(hash, value) // A valid model always encodes, and a hash takes every write.
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}

// Shape names a placement by what each worker of each host holds, whatever its ports and its executors' numbers.
func Shape(workers []Worker, hosts func(supervisorID string) string) string {
	var parts []string
	for _, worker := range workers {
		part := []string{hosts(worker.Supervisor)}
		for _, id := range slices.Sorted(maps.Keys(worker.Executors)) {
			part = append(part, fmt.Sprintf("%q%d", id, len(worker.Executors[id])))
		}
		parts = append(parts, strings.Join(part, " "))
	}
	return digest(sorted(parts))
}

// Restarts counts the healthy workers that it stops.
func (m *Move) Restarts() int { return len(m.Stop) }

// Gain is the simulated headroom after it, against that before.
func (m *Move) Gain() float64 { return m.After.Headroom / m.Before.Headroom }

// Applied gives the workers after the move, or nil if those that it stops are not among them.
func (m *Move) Applied(workers []Worker) []Worker {
	if len(Missing(m.Stop, workers)) > 0 {
		return nil
	}
	after := append(Missing(workers, m.Stop), m.Start...)
	SortWorkers(after)
	return after
}

// IsMade reports whether the workers that it starts are among these.
func (m *Move) IsMade(workers []Worker) bool { return len(Missing(m.Start, workers)) == 0 }

// Changes gives it as a round's changes.
func (m *Move) Changes() []Change {
	changes, isCharged := make([]Change, len(m.Start)), map[Slot]bool{}
	for i, started := range m.Start {
		changes[i] = Change{Cause: m.Cause, To: started}
		for _, stopped := range m.Stop {
			if !started.Executors.Overlaps(stopped.Executors) {
				continue
			}
			if changes[i].From = append(changes[i].From, stopped.Slot); !isCharged[stopped.Slot] {
				changes[i].Stops, isCharged[stopped.Slot] = append(changes[i].Stops, stopped.Slot), true
			}
		}
	}
	return changes
}

// Summary is the move in one line.
func (m *Move) Summary() string {
	text := fmt.Sprintf("stop %s and start %d: headroom %s, tuples leaving their worker %s", Plural(len(m.Stop), "worker"), len(m.Start),
		Trend(&m.Before, &m.After, ShowHeadroom), Trend(&m.Before, &m.After, ShowAcrossWorkers))
	if m.Before.PricePerHour+m.After.PricePerHour > 0 {
		text += ", price " + Trend(&m.Before, &m.After, ShowPrice) + " an hour"
	}
	return text
}

// Addresses gives workers' slots as host:port, with commas between.
func (h Hosts) Addresses(workers []Worker) string {
	addresses := make([]string, len(workers))
	for i, worker := range workers {
		addresses[i] = h.Address(worker.Slot)
	}
	return strings.Join(addresses, ",")
}
