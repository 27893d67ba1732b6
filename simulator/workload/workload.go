// Package workload makes synthetic clusters and topologies from a seed, for tests and benchmarks.
package workload

import (
	"fmt"
	"math/rand/v2"

	"stormbridge/cluster"
)

// Size bounds a generated snapshot. Supervisors and Topologies are exact; the others are upper bounds.
type Size struct {
	Supervisors, Topologies          int
	Components, ExecutorsOfComponent int
}

// Snapshot makes a cluster of unequal machines, with topologies that are yet to be placed.
func Snapshot(seed uint64, rules cluster.Rules, size Size) *cluster.Snapshot {
	rng := rand.New(rand.NewPCG(seed, 0))
	snapshot := &cluster.Snapshot{Format: cluster.Format, Rules: rules}
	snapshot.Config = cluster.Config{cluster.KeyHeapFollowsPacking: rng.IntN(2) == 0}
	priced, racks := rng.IntN(2) == 0, 1+rng.IntN(2)+size.Supervisors/40
	for i := range size.Supervisors {
		snapshot.Supervisors = append(snapshot.Supervisors, supervisor(rng, i, racks, priced))
	}
	for i := range size.Topologies {
		snapshot.Topologies = append(snapshot.Topologies, Topology(rng, fmt.Sprint("topology-", i), size))
	}
	return snapshot
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func supervisor(rng *rand.Rand, index, racks int, priced bool) cluster.Supervisor {
	cores := pick(rng, 2, 4, 4, 8, 16)
	s := cluster.Supervisor{
		ID: fmt.Sprint("supervisor-", index), Rack: fmt.Sprint("rack-", index%racks),
		CPU: float64(100 * cores), MemoryMB: float64(cores) * pick(rng, 1024.0, 2048, 4096),
	}
	for port := range 1 + rng.IntN(cores) + cores/2 {
		s.Ports = append(s.Ports, 6700+port)
	}
	if rng.IntN(4) == 0 {
		s.Resources = map[string]float64{"gpu.count": float64(cores)}
	}
	if priced {
		s.Meta = map[string]string{"price": fmt.Sprintf("%.3f", float64(cores)*pick(rng, 0.03, 0.05, 0.06))}
	}
	return s
}

// Topology makes a graph with every grouping, and now and then a cycle, a self-edge or an unconnected bolt.
func Topology(rng *rand.Rand, id string, size Size) cluster.Topology {
	t := cluster.Topology{ID: id, Config: cluster.Config{
		cluster.KeyWorkers:               float64(1 + rng.IntN(size.ExecutorsOfComponent)),
		cluster.KeyMaxHeapMB:             pick(rng, 768.0, 2048, 8192),
		cluster.KeyDisableLoadAware:      rng.IntN(4) == 0,
		cluster.KeyOneComponentPerWorker: rng.IntN(10) == 0,
	}}
	measured := rng.IntN(2) == 0
	connect := func(from, to string) {
		stream := cluster.Stream{From: from, To: to, Name: fmt.Sprint("stream-", len(t.Streams)), Grouping: pick(rng, cluster.Groupings...)}
		if rng.IntN(2) == 0 {
			stream.Grouping = pick(rng, cluster.Shuffle, cluster.Fields)
		}
		if measured {
			stream.TuplesPerSec, stream.BytesPerTuple = new(float64(rng.IntN(50_000))), new(float64(50+rng.IntN(1000)))
		}
		t.Streams = append(t.Streams, stream)
	}
	for i := range 1 + rng.IntN(size.Components) {
		c := component(rng, fmt.Sprint("c", i), size, measured)
		t.Components = append(t.Components, c)
		switch roll := rng.IntN(12); {
		case i == 0 || roll == 0:
			t.Components[i].Kind = cluster.Spout
		case roll == 1:
		default:
			connect(t.Components[max(0, i-1-rng.IntN(2))].ID, c.ID)
			if roll <= 3 {
				connect(t.Components[rng.IntN(i+1)].ID, t.Components[1+rng.IntN(i)].ID)
			}
		}
	}
	if rng.IntN(4) > 0 {
		t.Components = append(t.Components, cluster.Component{
			ID: cluster.AckerID, Kind: cluster.Bolt, Executors: 1 + rng.IntN(size.ExecutorsOfComponent),
			CPU: cluster.DefaultExecutorCPU, OnHeapMB: cluster.DefaultExecutorOnHeapMB,
		})
	}
	return t
}

func component(rng *rand.Rand, id string, size Size, measured bool) cluster.Component {
	c := cluster.Component{
		ID: id, Kind: cluster.Bolt, Executors: 1 + rng.IntN(size.ExecutorsOfComponent),
		CPU: pick(rng, 10.0, 10, 10, 25, 50, 100), OnHeapMB: pick(rng, 64.0, 128, 128, 256, 512), OffHeapMB: pick(rng, 0.0, 0, 0, 128),
	}
	if rng.IntN(40) == 0 {
		c.Resources = map[string]float64{"gpu.count": 1}
	}
	if measured {
		for range pick(rng, 1, 1, c.Executors) {
			c.CPUUsed = append(c.CPUUsed, c.CPU*rng.Float64())
		}
	}
	return c
}
