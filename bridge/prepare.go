package bridge

import (
	"context"
	"slices"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

// prepareUntilDone plans ahead whenever ZooKeeper changes. Nimbus calls the shim only every ten seconds, and
// finds a lost supervisor's workers dead later still, so there is time.
func (d *Daemon) prepareUntilDone(ctx context.Context) {
	var graphs nimbusclient.GraphCache
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.changed:
		}
		d.mu.Lock()
		state, lastRound := d.state, d.lastRound
		d.mu.Unlock()
		if state != nil && lastRound != nil && showsWork(state) {
			if err := d.prepare(ctx, &graphs, state, lastRound); ctx.Err() == nil {
				d.setFault(thrift, err)
			}
		}
	}
}

// showsWork reports whether a topology has no assignment, or has a worker on a supervisor that is gone.
func showsWork(state *nimbusclient.State) bool {
	for id := range state.Topologies {
		assignment := state.Assignments[id]
		if len(assignment.Slots) == 0 {
			return true
		}
		for supervisorID := range assignment.Hosts {
			if _, alive := state.Supervisors[supervisorID]; !alive {
				return true
			}
		}
	}
	return false
}

func (d *Daemon) prepare(ctx context.Context, graphs *nimbusclient.GraphCache, state *nimbusclient.State, lastRound *cluster.Snapshot) error {
	nimbus, err := nimbusclient.DialLeader(ctx, d.conf, state)
	if err != nil {
		return err
	}
	defer nimbus.Close()
	snapshot, err := graphs.Snapshot(ctx, nimbus, state)
	if err != nil {
		return err
	}
	expectNextRound(snapshot, state, lastRound)
	// The watches fire one at a time, so a state in between may be invalid. The next one will do.
	if snapshot.DropBadSettings(); snapshot.Validate() == nil {
		d.addMeasurements(snapshot)
		d.overlay(snapshot)
		d.planner.prepare(snapshot)
	}
	return nil
}

// expectNextRound turns ZooKeeper's view into what the shim will send: with what only the shim knows, and with
// the workers of lost supervisors found dead.
func expectNextRound(snapshot *cluster.Snapshot, state *nimbusclient.State, lastRound *cluster.Snapshot) {
	snapshot.Rules, snapshot.Config = lastRound.Rules, cluster.NimbusConfig(lastRound.Config)
	known := lastRound.SupervisorsByID()
	for i := range snapshot.Supervisors {
		if supervisor := &snapshot.Supervisors[i]; known[supervisor.ID] != nil {
			last := known[supervisor.ID]
			supervisor.Rack, supervisor.Blacklisted, supervisor.Greylisted = last.Rack, last.Blacklisted, last.Greylisted
		}
	}
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		t.Workers = slices.DeleteFunc(t.Workers, func(worker cluster.Worker) bool {
			_, alive := state.Supervisors[worker.Supervisor]
			if !alive {
				t.FormerWorkers = append(t.FormerWorkers, cluster.FormerWorker{Worker: worker})
			}
			return !alive
		})
	}
}
