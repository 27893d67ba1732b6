package workload

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"stormbridge/cluster"
)

// Pipeline makes a topology as people build them, with measurements that agree with each other: a source, stages
// that filter, split, branch and aggregate, costs over two orders of magnitude, parallelism that follows the costs
// only roughly, and now and then a hot key. It has exactly so many executors, at least 8, with the ackers.
func Pipeline(rng *rand.Rand, id string, executors int) cluster.Topology {
	workers := max(2, executors/pick(rng, 4, 6, 10))
	t := cluster.Topology{ID: id, Config: cluster.Config{cluster.KeyWorkers: float64(workers), cluster.KeyMaxSpoutPending: pick(rng, 500.0, 2000, 10_000)}}
	stages := 3 + rng.IntN(min(6, executors/4))
	emitted, cpu, wanted := make([]float64, stages), make([]float64, stages), make([]float64, stages)
	for i := range stages {
		c := cluster.Component{ID: fmt.Sprint("stage-", i), Kind: cluster.Spout, Executors: 1, CPU: cluster.DefaultExecutorCPU, OnHeapMB: cluster.DefaultExecutorOnHeapMB}
		tuplesPerSec := 1000.0
		if emitted[i] = tuplesPerSec; i > 0 {
			from := max(0, i-pick(rng, 1, 1, 1, 2))
			c.Kind, tuplesPerSec = cluster.Bolt, emitted[from]
			emitted[i] = tuplesPerSec * pick(rng, 1, 1, 1, 0.5, 0.2, 4)
			t.Streams = append(t.Streams, cluster.Stream{
				From: t.Components[from].ID, To: c.ID, Name: "default", Grouping: pick(rng, cluster.Shuffle, cluster.Shuffle, cluster.LocalOrShuffle, cluster.Fields, cluster.Fields),
				TuplesPerSec: new(tuplesPerSec), BytesPerTuple: new(logUniform(rng, 50, 2000)),
			})
		}
		cpu[i] = tuplesPerSec * logUniform(rng, 1, 100) / 1e4 // from microseconds for each tuple
		wanted[i] = math.Sqrt(cpu[i]) * logUniform(rng, 0.5, 2)
		t.Components = append(t.Components, c)
	}
	for range executors - stages - workers {
		neediest := 0
		for i := range stages {
			if wanted[i]/float64(t.Components[i].Executors) > wanted[neediest]/float64(t.Components[neediest].Executors) {
				neediest = i
			}
		}
		t.Components[neediest].Executors++
	}
	busiest := 0.0
	for i := range stages {
		c := &t.Components[i]
		c.CPUUsed = cluster.PerExecutor{cpu[i] / float64(c.Executors)}
		if i > 0 && t.Streams[i-1].Grouping == cluster.Fields && rng.IntN(3) == 0 {
			c.CPUUsed = slices.Repeat(c.CPUUsed, c.Executors)
			c.CPUUsed[rng.IntN(c.Executors)] *= logUniform(rng, 1.5, 4)
		}
		busiest = max(busiest, slices.Max(c.CPUUsed))
	}
	scale(&t, logUniform(rng, 15, 70)/busiest)
	t.Components = append(t.Components, cluster.Component{
		ID: cluster.AckerID, Kind: cluster.Bolt, Executors: workers, CPU: cluster.DefaultExecutorCPU, OnHeapMB: cluster.DefaultExecutorOnHeapMB,
	})
	return t
}

func logUniform(rng *rand.Rand, least, most float64) float64 {
	return least * math.Pow(most/least, rng.Float64())
}

func scale(t *cluster.Topology, factor float64) {
	for _, stream := range t.Streams {
		*stream.TuplesPerSec *= factor
	}
	for _, c := range t.Components {
		for i := range c.CPUUsed {
			c.CPUUsed[i] *= factor
		}
	}
}
