package bridge

import (
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"stormbridge/cluster"
)

// protocol is the version of the exchange with the shim, which Reply.java checks.
const protocol = 1

// roundReply tells the shim what to change. A settled cluster gives statuses alone.
type roundReply struct {
	Protocol int    `json:"protocol"`
	PlanID   string `json:"plan"`
	// Base names the round, for the next to say only what has changed.
	Base       string                   `json:"base"`
	Topologies map[string]topologyReply `json:"topologies"`
	// Cordoned lists hosts, for the fallback. It is left out until the orders are loaded.
	Cordoned []string `json:"cordoned,omitzero"`
}

type topologyReply struct {
	Status     string `json:"status"`
	Incomplete bool   `json:"incomplete,omitzero"`
	EvictedFor string `json:"evicted_for,omitempty"`
	// Moved is set if workers that Nimbus takes for healthy are replaced: by a move, or on a dead host.
	Moved  bool             `json:"moved,omitzero"`
	Free   []cluster.Slot   `json:"free,omitempty"`
	Assign []cluster.Worker `json:"assign,omitempty"`
}

// shown is a round as the shim sent it, with no measurements.
type shown struct {
	base        string
	snapshot    *cluster.Snapshot
	badSettings []error
}

func decodeRound(body []byte) (shown, error) {
	snapshot, err := cluster.DecodeSnapshot(body)
	if err != nil {
		return shown{}, statusError{http.StatusBadRequest, err}
	}
	snapshot.Sort()
	return shown{rand.Text(), snapshot, snapshot.DropBadSettings()}, nil
}

func (d *Daemon) answerRound(r *http.Request, body []byte) (any, error) {
	round, err := decodeRound(body)
	if err != nil {
		return nil, err
	}
	return d.answer(r, round)
}

// answerChanges takes a round as its difference from the last, which on a large cluster is a thousandth of the whole.
func (d *Daemon) answerChanges(r *http.Request, body []byte) (any, error) {
	var changes struct {
		Base            string         `json:"base"`
		GoneSupervisors []string       `json:"gone_supervisors"`
		GoneTopologies  []string       `json:"gone_topologies"`
		Changed         jsontext.Value `json:"changed"`
	}
	if err := json.Unmarshal(body, &changes); err != nil {
		return nil, statusError{http.StatusBadRequest, err}
	}
	d.mu.Lock()
	last := d.shown
	d.mu.Unlock()
	if last.snapshot == nil || last.base != changes.Base {
		return nil, errUnknownBase
	}
	round, err := decodeRound(changes.Changed)
	if err != nil {
		return nil, err
	}
	if round.snapshot, err = last.snapshot.With(round.snapshot, changes.GoneSupervisors, changes.GoneTopologies); err != nil {
		return nil, statusError{http.StatusBadRequest, err}
	}
	return d.answer(r, round)
}

var errUnknownBase = statusError{http.StatusConflict, errors.New("base: the daemon does not hold that round; send a whole one")}

func (d *Daemon) answer(r *http.Request, round shown) (any, error) {
	startedAt := time.Now()
	d.answering.Add(1)
	defer d.answering.Add(-1)
	d.metrics.noteFallbacks(r)
	d.noteShimVersion(r)
	d.mu.Lock()
	findings := d.health.Observe(round.snapshot, startedAt)
	d.mu.Unlock()
	d.assignments.events(findings)
	snapshot := round.snapshot.ForMeasurements()
	d.backing.abandon(snapshot)
	d.addMeasurements(snapshot)
	d.overlay(snapshot)
	plan, prepared, err := d.planner.plan(snapshot)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	if d.lastRound == nil {
		d.log.WithField("rules", snapshot.Rules).WithField("supervisors", len(snapshot.Supervisors)).
			WithField("topologies", len(snapshot.Topologies)).Info("first round from Nimbus")
	}
	d.shown, d.lastRound, d.lastRoundAt = round, snapshot, startedAt
	d.see(snapshot, plan, startedAt, r.Header.Get("Stormbridge-Leases") == "kept")
	d.mu.Unlock()
	d.setView(snapshot, true)
	d.measurements.publish()
	if plan.ID == "" {
		d.wakePreparer() // What it has prepared is from the measurements before.
	}
	plan, movedID := d.withDueMove(snapshot, plan)
	d.backing.offer(decision{snapshot: snapshot, plan: plan})
	d.assignments.round(decision{snapshot, plan, prepared, movedID != ""}, round.badSettings, d.decisions.keepRound)
	reply := newRoundReply(round.base, snapshot, plan, movedID)
	if state := d.steering.state.Load(); state != nil {
		reply.Cordoned = slices.AppendSeq([]string{}, maps.Keys(state.Cordons))
	}
	d.metrics.rounds.Observe(time.Since(startedAt).Seconds())
	return reply, nil
}

func newRoundReply(base string, snapshot *cluster.Snapshot, plan *cluster.Plan, movedID string) roundReply {
	reply := roundReply{Protocol: protocol, PlanID: plan.ID, Base: base, Topologies: map[string]topologyReply{}}
	hosts := snapshot.Hosts()
	for i := range plan.Topologies {
		t, p := &snapshot.Topologies[i], &plan.Topologies[i]
		entry := topologyReply{Status: status(t, p, hosts), Incomplete: p.Code != "", Moved: t.ID == movedID}
		if len(p.Evictions) > 0 {
			entry.EvictedFor = p.Evictions[0].For
		}
		if entry.EvictedFor != "" || entry.Moved || t.UnplacedCount(t.Workers) > 0 {
			for _, worker := range cluster.Missing(t.Workers, p.Workers) {
				entry.Free = append(entry.Free, worker.Slot)
			}
			entry.Assign = cluster.Missing(p.Workers, t.Workers)
		}
		for _, worker := range t.FormerWorkers {
			if worker.Abandoned && len(entry.Assign) > 0 {
				entry.Free, entry.Moved = append(entry.Free, worker.Slot), true
			}
		}
		reply.Topologies[t.ID] = entry
	}
	return reply
}

// status is the text for Storm's UI. It begins as RAS's does, since tools look for "Fully scheduled".
func status(t *cluster.Topology, p *cluster.TopologyPlan, hosts cluster.Hosts) string {
	text := "Fully scheduled by stormbridge: " + p.Summary(t, hosts)
	if p.Code != "" {
		text = "stormbridge: " + p.Summary(t, hosts)
	}
	for _, warning := range p.Warnings {
		// These two are known only in the round that places the topology, so they would flicker.
		if warning.Code != cluster.WarnPackingOff && warning.Code != cluster.WarnOverCapacity {
			text += ". Warning (" + string(warning.Code) + "): " + warning.Text
		}
	}
	return text
}
