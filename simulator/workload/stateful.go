package workload

import (
	"math"
	"math/rand/v2"

	"stormbridge/cluster"
)

// AddState gives about half of each topology's bolts state, of 1 MB to 1 GB an executor, and some clusters disks that can fill.
func AddState(rng *rand.Rand, snapshot *cluster.Snapshot) {
	totalMB := 0.0
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		t.Config[cluster.KeyCheckpointMillis], t.Config[cluster.KeyCopies] = pick(rng, 1000.0, 1000, 200, 5000), pick(rng, 1.0, 1, 1, 1, 2)
		for j := range t.Components {
			if c := &t.Components[j]; c.Kind == cluster.Bolt && !cluster.IsSystemID(c.ID) && (rng.IntN(2) == 0 || !t.HasState()) {
				giveState(rng, c)
				totalMB += *c.StateMB * float64(c.Executors) * float64(1+snapshot.Settings(t).Copies)
			}
		}
	}
	hasLimits := rng.IntN(3) == 0
	for i := 0; hasLimits && i < len(snapshot.Supervisors); i++ {
		snapshot.Supervisors[i].BackupMB = new(math.Ceil(totalMB / float64(len(snapshot.Supervisors)) * logUniform(rng, 2, 12)))
	}
}

func giveState(rng *rand.Rand, c *cluster.Component) {
	c.StateMB = new(math.Ceil(logUniform(rng, 1, 1000)))
	c.StateChangeMB = new(min(*c.StateMB, logUniform(rng, 0.01, 4)))
}

// AddStateTo gives such state to the components of placed topologies, until so many executors have it.
func AddStateTo(rng *rand.Rand, snapshot *cluster.Snapshot, executors int) {
	for _, t := range snapshot.Topologies {
		for j := 0; j < len(t.Components) && executors > 0 && len(t.Workers) > 0; j++ {
			if c := &t.Components[j]; !cluster.IsSystemID(c.ID) {
				giveState(rng, c)
				executors -= c.Executors
			}
		}
	}
}
