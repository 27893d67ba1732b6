package workload

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"

	"stormbridge/cluster"
)

// Varied makes a cluster and so many topologies for it, of up to so many executors. Whatever bears on a placement varies:
// the rules, the machines' size against the work, their speed, price and links, and the cost of a tuple against its transfer.
func Varied(rng *rand.Rand, topologies, mostExecutors int) *cluster.Snapshot {
	return varied(rng, topologies, mostExecutors, func(*cluster.Topology) bool { return true })
}

// Unseen is Varied with shapes of the test split alone.
func Unseen(rng *rand.Rand, topologies, mostExecutors int) *cluster.Snapshot {
	return OfSplit(rng, Test, topologies, mostExecutors)
}

// OfSplit is Varied with shapes of one split alone.
func OfSplit(rng *rand.Rand, split Split, topologies, mostExecutors int) *cluster.Snapshot {
	return varied(rng, topologies, mostExecutors, func(t *cluster.Topology) bool { return SplitOf(t) == split })
}

func varied(rng *rand.Rand, topologies, mostExecutors int, isWanted func(*cluster.Topology) bool) *cluster.Snapshot {
	snapshot := &cluster.Snapshot{Format: cluster.Format, Rules: pick(rng, cluster.RulesDefault, cluster.RulesDefault, cluster.RulesRAS)}
	snapshot.Config = cluster.Config{cluster.KeyHeapFollowsPacking: rng.IntN(6) > 0}
	var usesCPU, asksCPU, asksMB, bytesPerSec, workers float64
	for len(snapshot.Topologies) < topologies {
		t := variedTopology(rng, fmt.Sprint("topology-", len(snapshot.Topologies)), int(logUniform(rng, 8, float64(mostExecutors+1))))
		if !isWanted(&t) {
			continue
		}
		for _, c := range t.Components {
			asksCPU, asksMB = asksCPU+c.CPU*float64(c.Executors), asksMB+(c.OnHeapMB+c.OffHeapMB)*float64(c.Executors)
			for executor := range c.Executors {
				if usesCPU += 2; len(c.CPUUsed) > 0 {
					usesCPU += c.CPUUsed.At(executor)
				} else {
					usesCPU += c.CPU
				}
			}
		}
		for _, stream := range t.Streams {
			if stream.TuplesPerSec != nil {
				bytesPerSec += *stream.TuplesPerSec * *stream.BytesPerTuple
			}
		}
		workers += max(float64(snapshot.Settings(&t).Workers), float64(t.ExecutorCount())/4)
		snapshot.Topologies = append(snapshot.Topologies, t)
	}
	machines := int(logUniform(rng, 2, 3+workers))
	sizes, total, inequality := make([]float64, machines), 0.0, pick(rng, 1.0, 1, 2, 4, 6)
	for i := range sizes {
		sizes[i] = logUniform(rng, 1, inequality)
		total += sizes[i]
	}
	cpu, declaredCPU, memoryMB := usesCPU*logUniform(rng, 0.7, 6), asksCPU*logUniform(rng, 1.15, 6), asksMB*logUniform(rng, 1.15, 6)
	slots, racks := pick(rng, 1.0, 2, 4)*workers, pick(rng, 1, 1, 2, 3)
	isPriced, speedSpread, linkMbps := rng.IntN(4) == 0, pick(rng, 1.0, 1, 1.5), 0.0
	if rng.IntN(6) == 0 {
		linkMbps = 1 + bytesPerSec*8/1e6*logUniform(rng, 0.1, 1)
		snapshot.Config[cluster.KeyRackLinkMbps] = linkMbps
	}
	for i, size := range sizes {
		share := size / total
		s := cluster.Supervisor{
			ID: fmt.Sprint("supervisor-", i), Rack: fmt.Sprint("rack-", i%racks), CPU: math.Ceil(share * declaredCPU), MemoryMB: math.Ceil(share * memoryMB), Meta: map[string]string{},
			Measured: cluster.MeasuredMachine{CPU: max(20, share*cpu), Speed: logUniform(rng, 1/speedSpread, speedSpread)},
		}
		for port := range int(math.Ceil(share * slots)) {
			s.Ports = append(s.Ports, 6700+port)
		}
		if isPriced {
			s.Meta["price"] = fmt.Sprintf("%.4f", s.Measured.CPU/100*pick(rng, 0.03, 0.045, 0.06))
		}
		if linkMbps > 0 && racks == 1 {
			s.Meta["link.mbps"] = fmt.Sprintf("%.1f", linkMbps)
		}
		snapshot.Supervisors = append(snapshot.Supervisors, s)
	}
	return snapshot
}

func variedTopology(rng *rand.Rand, id string, executors int) cluster.Topology {
	if rng.IntN(5) == 0 {
		t := Topology(rng, id, Size{Components: 8, ExecutorsOfComponent: 2 + executors/4})
		for i := range t.Components {
			t.Components[i].Resources = nil
		}
		return t
	}
	t, lightness, asksAsUsed := Pipeline(rng, id, executors), pick(rng, 1, 1, logUniform(rng, 1, 30)), rng.IntN(2) == 0
	for _, stream := range t.Streams {
		*stream.TuplesPerSec *= lightness
	}
	scale(&t, pick(rng, 1, 1, logUniform(rng, 0.1, 1))/math.Sqrt(lightness))
	t.Config[cluster.KeyMaxHeapMB], t.Config[cluster.KeyDisableLoadAware] = pick(rng, 768.0, 2048, 8192), rng.IntN(6) == 0
	t.Config[cluster.KeyBoltSpins] = pick(rng, 1000.0, 1000, 0)
	if rng.IntN(4) == 0 {
		delete(t.Config, cluster.KeyMaxSpoutPending)
	}
	for i := 0; asksAsUsed && i < len(t.Components)-1; i++ {
		c := &t.Components[i]
		c.CPU, c.OnHeapMB = 5*math.Ceil(c.CPUUsed[0]*logUniform(rng, 1, 3)/5), pick(rng, 128.0, 256, 512)
	}
	if rng.IntN(8) == 0 {
		for i := range t.Components {
			t.Components[i].CPUUsed = nil
		}
		for i := range t.Streams {
			t.Streams[i].TuplesPerSec, t.Streams[i].BytesPerTuple = nil, nil
		}
	}
	return t
}

// Split says what a shape of graph is kept for, so that no model is judged on one that it learned from.
type Split int

// The splits. Eight shapes in ten are for training.
const (
	Test Split = iota
	Validation
	Training
)

// SplitOf goes by a generated topology's streams and groupings alone.
func SplitOf(t *cluster.Topology) Split {
	shape := fnv.New32a()
	for _, stream := range t.Streams {
		fmt.Fprintln(shape, stream.From, stream.To, stream.Grouping)
	}
	return min(Training, Split(shape.Sum32()>>8%10))
}
