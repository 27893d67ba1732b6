// Package control keeps a running cluster well placed, safely: it holds the operators' orders, decides when a proposal
// may be carried out, takes a move through its steps, and judges it afterwards. It is pure. A Turn takes the state and
// what has been observed, with the time. The caller stores the new state, and only then does what that asks for.
package control

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"stormbridge/cluster"
)

// Format is the version of a stored State.
const Format = 1

// State is all that must outlive a daemon.
type State struct {
	Format int `json:"format"`
	// Owner is the daemon that last had a round. No other acts.
	Owner Owner `json:"owner,omitzero"`
	// Cordons are by host.
	Cordons map[string]Cordon `json:"cordons,omitempty"`
	Paused  *Note             `json:"paused,omitzero"`
	// ThawedAt lifts any freeze that began before it.
	ThawedAt time.Time `json:"thawed_at,omitzero"`
	// Orders and Records are by topology name, so that they outlive a redeploy.
	Orders    map[string]Orders `json:"orders,omitempty"`
	Records   map[string]Record `json:"records,omitempty"`
	Proposals []*cluster.Move   `json:"proposals,omitempty"`
	// Moving is the one move in progress, and Outcomes are those of the last few.
	Moving   *Moving   `json:"moving,omitzero"`
	Outcomes []Outcome `json:"outcomes,omitempty"`
}

// Owner names one run of a daemon.
type Owner struct {
	ID   string `json:"id"`
	Host string `json:"host"`
}

// Note says who gave an order, and why.
type Note struct {
	By  string    `json:"by,omitempty"`
	Why string    `json:"why,omitempty"`
	At  time.Time `json:"at,omitzero"`
}

func (n Note) String() string {
	text := "by " + n.By + " at " + n.At.UTC().Format(time.RFC3339)
	if n.Why != "" {
		text += ": " + n.Why
	}
	return text
}

// Cordon closes a host to new workers.
type Cordon struct {
	Note
	Drain bool `json:"drain,omitzero"`
	// AcceptsLoss names the topologies that may lose tuples or state for the drain.
	AcceptsLoss []string `json:"accepts_loss,omitempty"`
}

// Orders are those on one topology.
type Orders struct {
	Mode   cluster.Mode `json:"mode,omitempty"`
	Paused *Note        `json:"paused,omitzero"`
	// Pins has hosts by component.
	Pins map[string][]string `json:"pins,omitempty"`
}

// Record is what a topology's moves have left to remember.
type Record struct {
	// TriedAt is when the last ended, however it did, and MovedAt when one last restarted its workers.
	TriedAt time.Time `json:"tried_at,omitzero"`
	MovedAt time.Time `json:"moved_at,omitzero"`
	// Failure is that of the last, if it was not made. Failures counts those in a row.
	Failure  cluster.Reason `json:"failure,omitzero"`
	Failures int            `json:"failures,omitzero"`
	Trial    *Trial         `json:"trial,omitzero"`
	// Harmful lists the shapes of the last few placements that did it harm.
	Harmful []string `json:"harmful,omitempty"`
	Balance Balance  `json:"balance,omitzero"`
}

// Decode reads a stored state. No bytes give an empty one.
func Decode(stored []byte) (*State, error) {
	state := &State{Format: Format}
	if len(stored) > 0 {
		var header struct {
			Format int `json:"format"`
		}
		if json.Unmarshal(stored, &header) == nil && header.Format != Format {
			return nil, fmt.Errorf("has format %d, and this stormbridge reads %d; upgrade it", header.Format, Format)
		}
		if err := json.Unmarshal(stored, state); err != nil || slices.Contains(state.Proposals, nil) {
			return nil, fmt.Errorf("is damaged (%w); delete it to start with no orders", err)
		}
	}
	state.Cordons, state.Orders, state.Records = made(state.Cordons), made(state.Orders), made(state.Records)
	return state, nil
}

func made[T any](m map[string]T) map[string]T {
	if m == nil {
		return map[string]T{}
	}
	return m
}

// Encode gives equal bytes for equal states.
func (s *State) Encode() []byte {
	var stored bytes.Buffer
	_ = cluster.WriteJSON(&stored, s) // It has no value that JSON lacks.
	return stored.Bytes()
}

// Overlay writes the orders into a snapshot that is the caller's own, as ForMeasurements gives.
func (s *State) Overlay(snapshot *cluster.Snapshot) {
	for i := range snapshot.Supervisors {
		supervisor := &snapshot.Supervisors[i]
		cordon, isCordoned := s.Cordons[supervisor.HostName()]
		supervisor.Cordoned, supervisor.Draining = isCordoned, cordon.Drain
	}
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		orders := s.Orders[t.DisplayName()]
		t.Paused = s.Paused != nil || orders.Paused != nil
		if t.Harmful = s.Records[t.DisplayName()].Harmful; orders.Mode != "" {
			t.Config = made(maps.Clone(t.Config))
			t.Config[cluster.KeyMode] = string(orders.Mode)
		}
		for j := range t.Components {
			t.Components[j].PinnedTo = orders.Pins[t.Components[j].ID]
		}
	}
}

// Proposal finds the one of a topology, or gives nil.
func (s *State) Proposal(topologyID string) *cluster.Move {
	if i := slices.IndexFunc(s.Proposals, func(m *cluster.Move) bool { return m.TopologyID == topologyID }); i >= 0 {
		return s.Proposals[i]
	}
	return nil
}
