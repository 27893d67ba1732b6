// Package insight words a cluster for operators: its status, its proposals, and why things are as they are. The CLI,
// the HTTP API, the web page and the metrics all show these same values. It is pure.
package insight

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"stormbridge/cluster"
	"stormbridge/control"
	"stormbridge/scheduler"
)

// View is a cluster at one moment.
type View struct {
	// Snapshot is the cluster after Plan, which is its last round.
	Snapshot   *cluster.Snapshot
	Plan       *cluster.Plan
	Simulation *cluster.Simulation
	// Verdicts are by topology id, and Whys say how each was last placed.
	Verdicts map[string]cluster.Verdict
	Whys     map[string]string
	Backups  map[string]cluster.BackupPlan
	// Turn is nil for a file, and where the daemon cannot store orders.
	Turn   *control.Turn
	Faults map[string]string
}

// OfPlan is the view of a file, after its plan.
func OfPlan(snapshot *cluster.Snapshot, plan *cluster.Plan) *View {
	v := &View{Snapshot: snapshot.After(plan), Plan: plan, Verdicts: map[string]cluster.Verdict{}, Whys: map[string]string{}, Backups: map[string]cluster.BackupPlan{}}
	v.Simulation = scheduler.SimulateBriefly(v.Snapshot)
	for _, p := range plan.Topologies {
		v.Verdicts[p.ID], v.Whys[p.ID], v.Backups[p.ID] = p.Verdict, p.Why, p.BackupPlan
	}
	return v
}

// Status is the whole cluster in brief.
type Status struct {
	Mode  cluster.Mode  `json:"mode"`
	Rules cluster.Rules `json:"rules"`
	// NeedsAttention is set if executors have no slot or no holder, a drain is stalled, or the daemon has a fault.
	NeedsAttention bool              `json:"needs_attention"`
	Faults         map[string]string `json:"faults,omitempty"`
	Frozen         cluster.Reason    `json:"frozen,omitzero"`
	Paused         *control.Note     `json:"paused,omitzero"`
	Moving         *Progress         `json:"moving,omitzero"`
	LastMove       *control.Outcome  `json:"last_move,omitzero"`
	HostCount      int               `json:"host_count"`
	WorkerCount    int               `json:"worker_count"`
	// PricePerHour is that of the priced hosts that run any worker.
	PricePerHour float64    `json:"price_per_hour"`
	Topologies   []Topology `json:"topologies"`
	// Hosts lists only those that are closed or under suspicion.
	Hosts []Host `json:"hosts"`
}

// Progress is how far a move has come. It has a step or an outcome.
type Progress struct {
	PlanID   string           `json:"plan"`
	Topology string           `json:"topology"`
	Cause    cluster.Code     `json:"cause,omitempty"`
	Step     control.Step     `json:"step,omitempty"`
	StepAt   time.Time        `json:"step_at,omitzero"`
	Outcome  *control.Outcome `json:"outcome,omitzero"`
}

// Topology is the state of one.
type Topology struct {
	Name    string       `json:"name"`
	ID      string       `json:"id"`
	Mode    cluster.Mode `json:"mode"`
	Summary string       `json:"summary"`
	// NotPlaced is set while UnplacedExecutors is not 0, and Simulated while it is.
	NotPlaced         cluster.Reason      `json:"not_placed,omitzero"`
	UnplacedExecutors int                 `json:"unplaced_executors"`
	Simulated         *cluster.Prediction `json:"simulated,omitzero"`
	Basis             cluster.Reason      `json:"basis"`
	// NotMoved says why there is no Proposal, or why that does not start by itself.
	cluster.Verdict
	Warnings []cluster.Reason    `json:"warnings,omitempty"`
	Pins     map[string][]string `json:"pins,omitempty"`
	Paused   *control.Note       `json:"paused,omitzero"`
	// Copies says where its state is backed up, if it has any.
	Copies         string              `json:"copies,omitempty"`
	BackupCost     *cluster.BackupCost `json:"simulated_backups,omitzero"`
	BackupWarnings []cluster.Reason    `json:"backup_warnings,omitempty"`
}

// Host is the state of one, over all of its supervisors. CPU is simulated, in points.
type Host struct {
	Name         string        `json:"name"`
	Rack         string        `json:"rack,omitempty"`
	State        string        `json:"state" enum:"open,cordoned,draining,drained,quarantined,blacklisted,gone"`
	Order        *control.Note `json:"order,omitzero"`
	Workers      int           `json:"workers"`
	Slots        int           `json:"slots"`
	CPU          float64       `json:"cpu"`
	UsableCPU    float64       `json:"usable_cpu"`
	PricePerHour float64       `json:"price_per_hour"`
	// Stalled has, by topology, why a drain does not go on.
	Stalled map[string]cluster.Reason `json:"stalled,omitempty"`
}

// Status sums the view up.
func (v *View) Status() *Status {
	s := &Status{Mode: v.Snapshot.Mode(), Rules: v.Snapshot.Rules, Faults: v.Faults, NeedsAttention: len(v.Faults) > 0, Topologies: v.Topologies(), Hosts: []Host{}}
	if v.Turn != nil {
		if s.Frozen, s.Paused = v.Turn.Freeze(), v.Turn.Paused; v.Turn.Moving != nil {
			s.Moving = ProgressOf(v.Turn.State, v.Turn.Moving.ID())
		}
		if count := len(v.Turn.Outcomes); count > 0 {
			s.LastMove = &v.Turn.Outcomes[count-1]
		}
	}
	for _, t := range s.Topologies {
		s.NeedsAttention = s.NeedsAttention || t.UnplacedExecutors > 0 || slices.ContainsFunc(t.BackupWarnings, func(r cluster.Reason) bool {
			return r.Code == cluster.WarnCopiesLost || r.Code == cluster.WarnNoHolder
		})
	}
	for _, host := range v.Hosts() {
		if s.HostCount, s.WorkerCount = s.HostCount+1, s.WorkerCount+host.Workers; host.Workers > 0 {
			s.PricePerHour += host.PricePerHour
		}
		if host.State != "open" {
			s.Hosts, s.NeedsAttention = append(s.Hosts, host), s.NeedsAttention || len(host.Stalled) > 0
		}
	}
	return s
}

// ProgressOf finds a move that is in progress or has lately ended, or gives nil.
func ProgressOf(state *control.State, planID string) *Progress {
	if m := state.Moving; m != nil && m.ID() == planID {
		return &Progress{PlanID: planID, Topology: m.Move.Topology, Cause: m.Move.Cause, Step: m.Step, StepAt: m.StepAt}
	}
	for _, outcome := range slices.Backward(state.Outcomes) {
		if outcome.PlanID == planID {
			return &Progress{PlanID: planID, Topology: outcome.Topology, Outcome: &outcome}
		}
	}
	return nil
}

// Topologies are in the snapshot's order.
func (v *View) Topologies() []Topology {
	all, hosts := make([]Topology, len(v.Snapshot.Topologies)), v.Snapshot.Hosts()
	for i := range all {
		t, p, simulated := &v.Snapshot.Topologies[i], &v.Plan.Topologies[i], &v.Simulation.Topologies[i]
		all[i] = Topology{
			Name: t.DisplayName(), ID: t.ID, Mode: v.Snapshot.Settings(t).Mode, Summary: p.Summary(t, hosts), NotPlaced: p.Reason,
			UnplacedExecutors: t.UnplacedCount(t.Workers), Basis: simulated.Basis, Verdict: v.verdict(t), Warnings: p.Warnings,
			Copies: cluster.DescribeBackups(v.Backups[t.ID].Backups, hosts), BackupCost: v.Backups[t.ID].BackupCost, BackupWarnings: v.Backups[t.ID].BackupWarnings,
		}
		if simulated.Code == "" {
			all[i].Simulated = &simulated.Prediction
		}
		if v.Turn != nil {
			all[i].Pins, all[i].Paused = v.Turn.Orders[t.DisplayName()].Pins, v.Turn.Orders[t.DisplayName()].Paused
		}
	}
	return all
}

// Moving and Unreviewed stand for a verdict that there is none of.
const (
	Moving     cluster.Code = "moving"
	Unreviewed cluster.Code = "unreviewed"
)

func (v *View) verdict(t *cluster.Topology) cluster.Verdict {
	verdict := v.Verdicts[t.ID]
	if v.Turn != nil {
		if m := v.Turn.Moving; m != nil && m.Move.TopologyID == t.ID {
			return cluster.Verdict{NotMoved: cluster.Because(Moving, "plan %s is being carried out, and is at the step %s", m.ID(), m.Step)}
		}
		if verdict.Proposal = v.Turn.Proposal(t.ID); verdict.Proposal != nil {
			verdict.NotMoved = v.Turn.Hold(verdict.Proposal)
		}
	}
	if verdict.Proposal == nil && verdict.NotMoved.Code == "" {
		verdict.NotMoved = cluster.Because(Unreviewed, "it has not been reviewed as it runs now")
	}
	return verdict
}

// Hosts are in the order of their names, with those that are gone and still have workers or orders.
func (v *View) Hosts() []Host {
	byName, names := map[string]*Host{}, v.Snapshot.Hosts()
	host := func(name string) *Host {
		if byName[name] == nil {
			byName[name] = &Host{Name: name, State: "gone"}
		}
		return byName[name]
	}
	for i := range v.Snapshot.Supervisors {
		s, simulated := &v.Snapshot.Supervisors[i], &v.Simulation.Supervisors[i]
		h := host(s.HostName())
		h.Rack, h.State, h.PricePerHour = s.Rack, stateOf(s), s.PricePerHour()
		h.Slots, h.CPU, h.UsableCPU = h.Slots+len(s.Ports), h.CPU+simulated.CPU, h.UsableCPU+simulated.UsableCPU
	}
	for name, cordon := range cmp.Or(v.Turn, &control.Turn{State: &control.State{}}).Cordons {
		host(name).Order = &cordon.Note
	}
	for i := range v.Snapshot.Topologies {
		t := &v.Snapshot.Topologies[i]
		for _, worker := range t.Workers {
			h := host(names.Of(worker.Supervisor))
			if h.Workers++; h.State == "drained" {
				h.State = "draining"
			}
			if h.State == "draining" {
				h.noteStall(t.DisplayName(), v.verdict(t).NotMoved)
			}
		}
	}
	hosts := make([]Host, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		hosts = append(hosts, *byName[name])
	}
	return hosts
}

func (h *Host) noteStall(topology string, reason cluster.Reason) {
	if slices.Contains([]cluster.Code{"", Moving, Unreviewed, control.HeldBusy, cluster.DeclinedNoGain}, reason.Code) {
		return
	}
	if h.Stalled == nil {
		h.Stalled = map[string]cluster.Reason{}
	}
	h.Stalled[topology] = reason
}

// stateOf takes a host to be drained until a worker is found on it.
func stateOf(s *cluster.Supervisor) string {
	switch {
	case s.Draining:
		return "drained"
	case s.Cordoned:
		return "cordoned"
	case s.Blacklisted:
		return "blacklisted"
	case s.Quarantined:
		return "quarantined"
	}
	return "open"
}
