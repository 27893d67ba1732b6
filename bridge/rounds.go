package bridge

import (
	"net/http"
	"time"

	"stormbridge/cluster"
)

// protocol is the version of the exchange with the shim, which Reply.java checks.
const protocol = 1

// roundReply tells the shim what to change. A settled cluster gives statuses alone.
type roundReply struct {
	Protocol   int                      `json:"protocol"`
	PlanID     string                   `json:"plan"`
	Topologies map[string]topologyReply `json:"topologies"`
}

type topologyReply struct {
	Status     string           `json:"status"`
	Incomplete bool             `json:"incomplete,omitzero"`
	Free       []cluster.Slot   `json:"free,omitempty"`
	Assign     []cluster.Worker `json:"assign,omitempty"`
}

func (d *Daemon) answerRound(body []byte) (any, error) {
	snapshot, err := cluster.DecodeSnapshot(body)
	if err != nil {
		return nil, statusError{http.StatusBadRequest, err}
	}
	snapshot.Sort()
	badSettings := snapshot.DropBadSettings()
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
	d.lastRound, d.lastRoundAt = snapshot, time.Now()
	d.mu.Unlock()
	d.setView(snapshot, true)
	d.measurements.publish()
	if plan.ID == "" {
		d.wakePreparer() // What it has prepared is from the measurements before.
	}
	d.assignments.round(decision{snapshot: snapshot, plan: plan, prepared: prepared}, badSettings)
	return newRoundReply(snapshot, plan), nil
}

func newRoundReply(snapshot *cluster.Snapshot, plan *cluster.Plan) roundReply {
	reply := roundReply{Protocol: protocol, PlanID: plan.ID, Topologies: map[string]topologyReply{}}
	hosts := snapshot.Hosts()
	for i := range plan.Topologies {
		t, p := &snapshot.Topologies[i], &plan.Topologies[i]
		entry := topologyReply{Status: status(t, p, hosts), Incomplete: p.Code != ""}
		if t.UnplacedCount(t.Workers) > 0 {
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
