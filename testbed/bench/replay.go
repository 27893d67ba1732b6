package bench

import (
	"maps"
	"slices"

	"stormbridge/cluster"
)

// Replay poses a run to the simulator: a profiled snapshot of its scenario, perhaps from another run, with this
// one's placement, quotas and wait strategy. The input is scaled by a factor.
func Replay(profiled *cluster.Snapshot, workers [][]cluster.Worker, cores map[string]float64, noSpin bool, factor float64) *cluster.Snapshot {
	snapshot := *profiled
	snapshot.Supervisors, snapshot.Topologies = slices.Clone(profiled.Supervisors), slices.Clone(profiled.Topologies)
	for i := range snapshot.Supervisors {
		snapshot.Supervisors[i].Measured.CPU = 100 * cores[snapshot.Supervisors[i].ID]
	}
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		t.Workers, t.Config = workers[i], maps.Clone(t.Config)
		if delete(t.Config, cluster.KeyBoltSpins); noSpin {
			t.Config[cluster.KeyBoltSpins] = 0.0
		}
		t.Components, t.Streams = slices.Clone(t.Components), slices.Clone(t.Streams)
		for j := range t.Components {
			replayComponent(&t.Components[j], t.Workers, factor)
		}
		for j, stream := range t.Streams {
			if stream.TuplesPerSec != nil {
				t.Streams[j].TuplesPerSec = new(*stream.TuplesPerSec * factor)
			}
		}
	}
	return &snapshot
}

// replayComponent also gives it the count of executors that the run had, since each scheduler picks its own for ackers.
func replayComponent(c *cluster.Component, workers []cluster.Worker, factor float64) {
	executors := 0
	for _, worker := range workers {
		executors += len(worker.Executors[c.ID])
	}
	if executors != c.Executors && len(c.CPUUsed) > 0 {
		c.CPUUsed = cluster.PerExecutor{c.CPUUsed.Total() / float64(len(c.CPUUsed)) * float64(c.Executors) / float64(executors)}
		c.Executors, c.Tasks = executors, executors
	}
	c.CPUUsed = c.CPUUsed.Scaled(factor)
	c.Waiting *= factor
}
