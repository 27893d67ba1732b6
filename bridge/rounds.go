package bridge

import (
	"crypto/rand"
	"errors"
	"net/http"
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
}

type topologyReply struct {
	Status     string           `json:"status"`
	Incomplete bool             `json:"incomplete,omitzero"`
	EvictedFor string           `json:"evicted_for,omitempty"`
	Free       []cluster.Slot   `json:"free,omitempty"`
	Assign     []cluster.Worker `json:"assign,omitempty"`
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

func (d *Daemon) answerRound(body []byte) (any, error) {
	round, err := decodeRound(body)
	if err != nil {
		return nil, err
	}
	return d.answer(round)
}

// answerChanges takes a round as its difference from the last, which on a large cluster is a thousandth of the whole.
func (d *Daemon) answerChanges(body []byte) (any, error) {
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
	return d.answer(round)
}

var errUnknownBase = statusError{http.StatusConflict, errors.New("base: the daemon does not hold that round; send a whole one")}

func (d *Daemon) answer(round shown) (any, error) {
	snapshot := round.snapshot.ForMeasurements()
	d.addMeasurements(snapshot)
	plan, prepared, err := d.planner.plan(snapshot)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	if d.lastRound == nil {
		d.log.WithField("rules", snapshot.Rules).WithField("supervisors", len(snapshot.Supervisors)).
			WithField("topologies", len(snapshot.Topologies)).Info("first round from Nimbus")
	}
	d.shown, d.lastRound, d.lastRoundAt = round, snapshot, time.Now()
	d.mu.Unlock()
	d.setView(snapshot, true)
	d.measurements.publish()
	if plan.ID == "" {
		d.wakePreparer() // What it has prepared is from the measurements before.
	}
	d.assignments.round(decision{snapshot: snapshot, plan: plan, prepared: prepared}, round.badSettings)
	return newRoundReply(round.base, snapshot, plan), nil
}

func newRoundReply(base string, snapshot *cluster.Snapshot, plan *cluster.Plan) roundReply {
	reply := roundReply{Protocol: protocol, PlanID: plan.ID, Base: base, Topologies: map[string]topologyReply{}}
	hosts := snapshot.Hosts()
	for i := range plan.Topologies {
		t, p := &snapshot.Topologies[i], &plan.Topologies[i]
		entry := topologyReply{Status: status(t, p, hosts), Incomplete: p.Code != ""}
		if len(p.Evictions) > 0 {
			entry.EvictedFor = p.Evictions[0].For
		}
		if entry.EvictedFor != "" || t.UnplacedCount(t.Workers) > 0 {
			entry.Free, entry.Assign = difference(t.Workers, p.Workers)
		}
		reply.Topologies[t.ID] = entry
	}
	return reply
}

// difference is what turns the workers that Nimbus shows into the planned ones.
func difference(shown, planned []cluster.Worker) (free []cluster.Slot, assign []cluster.Worker) {
	changing := map[cluster.Slot]cluster.Executors{}
	for _, worker := range shown {
		changing[worker.Slot] = worker.Executors
	}
	for _, worker := range planned {
		if worker.Executors.Equal(changing[worker.Slot]) {
			delete(changing, worker.Slot)
		} else {
			assign = append(assign, worker)
		}
	}
	for _, worker := range shown {
		if changing[worker.Slot] != nil {
			free = append(free, worker.Slot)
		}
	}
	return free, assign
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
