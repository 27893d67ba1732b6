package cluster

import (
	"errors"
	"fmt"
	"slices"
)

// Plan is the whole placement after a round, with what changed and why.
type Plan struct {
	Format int `json:"format"`
	// ID is a digest of the snapshot and the seed. It is empty when the round had nothing to place.
	ID         string         `json:"id,omitempty"`
	Topologies []TopologyPlan `json:"topologies"`
}

// PlanID names the plan that a snapshot and a seed give. Equal inputs give equal plans, so it also keys them.
func PlanID(snapshot *Snapshot, seed uint64) string { return digest(seed, snapshot) }

// TopologyPlan is one topology after the round.
type TopologyPlan struct {
	ID      string   `json:"id"`
	Workers []Worker `json:"workers"`
	// Reason is set when executors are left without a slot.
	Reason
	// Refused counts the supervisors that would not take one more of its executors, by the first rule that each refused by.
	Refused   map[Rule]int `json:"refused,omitempty"`
	Evictions []Eviction   `json:"evictions,omitempty"`
	Changes   []Change     `json:"changes,omitempty"`
	Warnings  []Reason     `json:"warnings,omitempty"`
	// Why says how the placement was chosen, when there are changes.
	Why string `json:"why,omitempty"`
	// Basis says which figures that, and the predictions, rest on.
	Basis *Reason `json:"basis,omitzero"`
	// Before predicts the placement that a rebalance replaced, and After this one.
	Before *Prediction `json:"simulated_before,omitzero"`
	After  *Prediction `json:"simulated,omitzero"`
	// Verdict is there if the topology ran whole, and the plan was reviewed.
	Verdict
	BackupPlan
}

// With gives a checked copy of a plan that has no changes, with a move in it and that move's id.
func (p *Plan) With(snapshot *Snapshot, m *Move) (*Plan, error) {
	moved := &Plan{Format: p.Format, ID: m.ID, Topologies: slices.Clone(p.Topologies)}
	index := slices.IndexFunc(moved.Topologies, func(t TopologyPlan) bool { return t.ID == m.TopologyID })
	if index < 0 || m.Applied(moved.Topologies[index].Workers) == nil {
		return nil, errors.New("the topology's workers have changed")
	}
	moved.Topologies[index].Make(m)
	return moved, Check(snapshot, moved)
}

// Make puts a move into the plan of a topology that has no other change.
func (p *TopologyPlan) Make(m *Move) {
	p.Workers, p.Changes, p.Why, p.Before, p.After = m.Applied(p.Workers), m.Changes(), m.Why, &m.Before, &m.After
}

// Restarts counts the healthy workers that the changes stop.
func (p *TopologyPlan) Restarts() int {
	total := 0
	for _, change := range p.Changes {
		total += len(change.Stops)
	}
	for _, eviction := range p.Evictions {
		total += len(eviction.Stops)
	}
	return total
}

// Eviction stops healthy workers, so that another topology can run.
type Eviction struct {
	// For is that topology's id.
	For   string `json:"for"`
	Why   string `json:"why"`
	Stops []Slot `json:"stops"`
}

// Rule names what keeps an executor from a place: one of these, or a resource.
type Rule string

// The rules.
const (
	RuleBlacklist   Rule = "blacklist"
	RuleCordon      Rule = "cordon"
	RuleIsolation   Rule = "isolation"
	RuleTags        Rule = "tags"
	RuleSpread      Rule = "spread"
	RuleHostWorkers Rule = "workers_per_host"
	RuleSlots       Rule = "slots"
	RuleWorkers     Rule = "workers"
	RuleHeap        Rule = "heap"
	RuleCompany     Rule = "company"
)

// Change is a worker that the round starts.
type Change struct {
	Cause Code   `json:"cause"`
	To    Worker `json:"to"`
	// From lists the slots where its executors last ran, if known.
	From []Slot `json:"from,omitempty"`
	// Stops lists the healthy workers that end for it. Each is charged to one change.
	Stops []Slot `json:"stops,omitempty"`
}

// Code is a reason in a form that programs can match. The log, the CLI and Storm's UI all show the same one.
type Code string

// Why a worker is started or stopped.
const (
	CauseNew            Code = "new"
	CauseRepair         Code = "repair" // What was lost is not known.
	CauseWorkerLost     Code = "worker_lost"
	CauseSupervisorLost Code = "supervisor_lost"
	CauseNoOtherRoom    Code = "no_other_room"
	CauseRebalance      Code = "rebalance"
	CauseEvicted        Code = "evicted"
	CauseKilled         Code = "killed"
	CauseFallback       Code = "fallback"
	CauseRejected       Code = "rejected"
)

// Why executors are left without a slot.
const (
	UnplacedHeapCap     Code = "heap_cap"
	UnplacedTooLarge    Code = "executor_too_large"
	UnplacedNoSlots     Code = "no_slots"
	UnplacedShortage    Code = "shortage"
	UnplacedFragmented  Code = "fragmented"
	UnplacedTags        Code = "tags"
	UnplacedConstraint  Code = "constraint"
	UnplacedHostLimit   Code = "host_limit"
	UnplacedIsolation   Code = "isolation"
	UnplacedPortsHidden Code = "port_hidden"
	UnplacedBudget      Code = "restart_budget"
	UnplacedCrashing    Code = "crashing"
	UnplacedInSnapshot  Code = "not_in_snapshot"
)

// What an operator should know about a topology that runs.
const (
	WarnFewWorkers       Code = "few_workers"
	WarnOverCapacity     Code = "over_capacity"
	WarnFixedHeap        Code = "fixed_heap"
	WarnPackingOff       Code = "packing_off"
	WarnFewAckers        Code = "few_ackers"
	WarnIgnoredRule      Code = "ignored_rule"
	WarnBrokenRule       Code = "broken_rule"
	WarnUnknownComponent Code = "unknown_component"
	WarnSupervisorGone   Code = "supervisor_gone"
	WarnBadSetting       Code = "bad_setting"
	WarnPinLeft          Code = "pin_left"
	WarnKeySkew          Code = "key_skew"
	WarnHeapTight        Code = "heap_tight"
)

// Reason is a code and a sentence that says what to do about it.
type Reason struct {
	Code Code   `json:"reason_code,omitempty"`
	Text string `json:"reason,omitempty"`
}

// Because makes a Reason.
func Because(code Code, format string, args ...any) Reason {
	return Reason{Code: code, Text: fmt.Sprintf(format, args...)}
}
