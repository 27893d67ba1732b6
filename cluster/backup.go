package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// MaxCopies is the most holders that a topology may ask for, for each task.
const MaxCopies = 4

// Backup says that a supervisor's host holds a copy of an executor's state.
type Backup struct {
	Component  string `json:"component"`
	Executor   int    `json:"executor"`
	Supervisor string `json:"supervisor"`
}

// BackupPlan is where a topology's copies are after a round. It is empty unless the topology has state.
type BackupPlan struct {
	Backups        []Backup       `json:"backups,omitempty"`
	BackupChanges  []BackupChange `json:"backup_changes,omitempty"`
	BackupWarnings []Reason       `json:"backup_warnings,omitempty"`
	// BackupWhy says how the changes were chosen.
	BackupWhy  string      `json:"backup_why,omitempty"`
	BackupCost *BackupCost `json:"simulated_backups,omitzero"`
}

// BackupChange is the executors whose copies a holder is given for one cause.
type BackupChange struct {
	Cause      Code      `json:"cause"`
	Supervisor string    `json:"supervisor"`
	Executors  Executors `json:"executors"`
}

// BackupCost is what the overhead model predicts.
type BackupCost struct {
	// CommitMillis is the longest that an executor waits in a checkpoint.
	CommitMillis float64 `json:"commit_ms"`
	// RestoreSecs is the longest that one takes after its host is lost, from its new worker's start to its first commit.
	RestoreSecs float64 `json:"restore_secs"`
}

func (c BackupCost) String() string {
	return fmt.Sprintf("a checkpoint waits up to %.0f ms, and a restore takes up to %.1f s", c.CommitMillis, c.RestoreSecs)
}

// Why an executor gets a holder, beside CauseNew and CauseDrain.
const (
	CauseHolderLost Code = "holder_lost"
	CauseHolderHost Code = "holder_is_host"
	CauseHolderFull Code = "holder_full"
	CauseHolderRack Code = "holder_in_rack"
	CauseHolderSlow Code = "holder_slow"
)

// What keeps copies from being as they should.
const (
	WarnNoHolder    Code = "no_holder"
	WarnSameRack    Code = "same_rack"
	WarnSlowRestore Code = "slow_restore"
	WarnCopiesLost  Code = "copies_lost"
)

// HasState reports whether any of its components is backed up.
func (t *Topology) HasState() bool {
	return slices.ContainsFunc(t.Components, func(c Component) bool { return c.StateMB != nil })
}

// HoldsCopies is false for a supervisor whose host has no agent.
func (s *Supervisor) HoldsCopies() bool { return s.BackupMB == nil || *s.BackupMB > 0 }

// TakesCopies is false too for one that takes no new worker, since a task could not restart there.
func (s *Supervisor) TakesCopies() bool { return s.HoldsCopies() && !s.Blacklisted && !s.IsCordoned() }

// ByHolder groups copies by the name of their host.
func ByHolder(backups []Backup, hosts Hosts) map[string]Executors {
	held := map[string]Executors{}
	for _, b := range backups {
		host := hosts.Of(b.Supervisor)
		if held[host] == nil {
			held[host] = Executors{}
		}
		held[host][b.Component] = append(held[host][b.Component], b.Executor)
	}
	return held
}

// DescribeBackups words them, holder by holder.
func DescribeBackups(backups []Backup, hosts Hosts) string {
	const mostNamed = 8
	held := ByHolder(backups, hosts)
	var parts []string
	for _, host := range slices.Sorted(maps.Keys(held))[:min(len(held), mostNamed)] {
		parts = append(parts, fmt.Sprint(held[host], " on ", host))
	}
	if len(held) > mostNamed {
		parts = append(parts, fmt.Sprintf("the rest on %d more hosts", len(held)-mostNamed))
	}
	return strings.Join(parts, "; ")
}

func (b Backup) validate(components map[string]*Component) error {
	if b.Supervisor == "" {
		return errors.New("supervisor: is required")
	}
	if err := validateComponentID("component", b.Component, components); err != nil {
		return err
	}
	if c := components[b.Component]; c.StateMB == nil {
		return fmt.Errorf("component: %q has no state_mb, so there is nothing to back up", c.ID)
	} else if b.Executor < 0 || b.Executor >= c.Executors {
		return fmt.Errorf("executor: %q has %d executors, counted from 0, so there is no number %d", c.ID, c.Executors, b.Executor)
	}
	return nil
}
