package scheduler_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/scheduler"
)

// nimbus carries a snapshot from round to round as Nimbus and the shim do, so that a test can tell a story.
type nimbus struct {
	*cluster.Snapshot
	// hidden are the ports of dead workers, which come back after one round.
	hidden  []cluster.Slot
	placers scheduler.Placers
}

func encode(t testing.TB, value any) string {
	var text bytes.Buffer
	require.NoError(t, cluster.WriteJSON(&text, value))
	return text.String()
}

// round plans, holds the plan to what every round must keep, and applies it.
func (n *nimbus) round(t testing.TB) *cluster.Plan {
	t.Helper()
	require.NoError(t, n.Validate())
	before, options := encode(t, n.Snapshot), scheduler.Options{Seed: scheduler.DefaultSeed, Placers: n.placers}
	if options.Policy == scheduler.DRL {
		options.Effort = 0.03 // A few decodes try the masks as well as many.
	}
	plan, err := scheduler.CheckedRound(n.Snapshot, options)
	require.NoError(t, err, before)
	require.NoError(t, cluster.Check(n.Snapshot, plan))
	require.Equal(t, before, encode(t, n.Snapshot), "a round must not change its snapshot")
	require.Equal(t, encode(t, plan), encode(t, scheduler.Round(n.Snapshot, options)), "the same input must give the same plan")
	plan, err = scheduler.BackUp(n.Snapshot, plan, scheduler.Allocators{}, options.Seed)
	require.NoError(t, err, before)

	for i := range n.Topologies {
		n.Topologies[i].Stalled = n.Topologies[i].HasRun() && len(plan.Topologies[i].Workers) == 0
		n.Topologies[i].Workers, n.Topologies[i].FormerWorkers = slices.Clone(plan.Topologies[i].Workers), nil
		n.Topologies[i].Backups = plan.Topologies[i].Backups
	}
	for _, slot := range n.hidden {
		if supervisor := n.SupervisorsByID()[slot.Supervisor]; supervisor != nil {
			supervisor.Ports = append(supervisor.Ports, slot.Port)
		}
	}
	n.hidden, n.FirstRound = nil, false
	return plan
}

func changeCount(plan *cluster.Plan) int {
	count := 0
	for _, topology := range plan.Topologies {
		count += len(topology.Changes) + len(topology.Evictions) + len(topology.BackupChanges)
	}
	return count
}

func (n *nimbus) topology(id string) *cluster.Topology {
	return &n.Topologies[slices.IndexFunc(n.Topologies, func(t cluster.Topology) bool { return t.ID == id })]
}

func (n *nimbus) killWorkers(isDead func(cluster.Slot) bool) {
	for i := range n.Topologies {
		t := &n.Topologies[i]
		t.Workers = slices.DeleteFunc(t.Workers, func(worker cluster.Worker) bool {
			if !isDead(worker.Slot) {
				return false
			}
			t.FormerWorkers = append(t.FormerWorkers, cluster.FormerWorker{Worker: worker})
			if supervisor := n.SupervisorsByID()[worker.Supervisor]; supervisor != nil {
				supervisor.Ports = slices.DeleteFunc(supervisor.Ports, func(port int) bool { return port == worker.Port })
				n.hidden = append(n.hidden, worker.Slot)
			}
			return true
		})
	}
}

// stopSupervisor ends the supervisor's process alone. Its workers run on.
func (n *nimbus) stopSupervisor(id string) {
	n.Supervisors = slices.DeleteFunc(n.Supervisors, func(s cluster.Supervisor) bool { return s.ID == id })
}

func (n *nimbus) loseHost(id string) {
	n.stopSupervisor(id)
	n.killWorkers(func(slot cluster.Slot) bool { return slot.Supervisor == id })
}

func (n *nimbus) killTopology(id string) {
	n.Topologies = slices.DeleteFunc(n.Topologies, func(t cluster.Topology) bool { return t.ID == id })
}

// rebalance is `storm rebalance`, with -n unless workers is 0, and -e.
func (n *nimbus) rebalance(id string, workers int, executors map[string]int) {
	t := n.topology(id)
	t.Rebalance()
	if workers > 0 {
		t.Config[cluster.KeyWorkers] = float64(workers)
	}
	for componentID, count := range executors {
		component := t.ComponentsByID()[componentID]
		component.Executors, component.Tasks, component.CPUUsed = count, 0, nil
		for i := range t.FormerWorkers {
			if worker := &t.FormerWorkers[i]; len(worker.Executors[componentID]) > 0 {
				worker.Regrouped = true
				delete(worker.Executors, componentID)
			}
		}
	}
}
