package workload

import (
	"fmt"
	"math"
	"math/rand/v2"

	"stormbridge/cluster"
)

// Site makes a large cluster under ras rules: racks of a few generations of machine, and measured pipelines of very
// unequal size that together ask for a share of its CPU or memory.
func Site(seed uint64, supervisors int, fullness float64, isPriced bool) *cluster.Snapshot {
	rng := rand.New(rand.NewPCG(seed, 3))
	snapshot := &cluster.Snapshot{Format: cluster.Format, Rules: cluster.RulesRAS}
	var cores, memoryForCoreMB, priceForCore, cpu, memoryMB float64
	for i := range supervisors {
		const inRack, inGeneration = 40, 20
		if i%inGeneration == 0 {
			cores, memoryForCoreMB, priceForCore = pick(rng, 8.0, 16, 24, 32), pick(rng, 2048.0, 4096), pick(rng, 0.03, 0.045, 0.06)
		}
		s := cluster.Supervisor{ID: fmt.Sprintf("supervisor-%05d", i), Rack: fmt.Sprint("rack-", i/inRack), CPU: 100 * cores, MemoryMB: cores * memoryForCoreMB}
		for port := range int(cores) {
			s.Ports = append(s.Ports, 6700+port)
		}
		if isPriced {
			s.Meta = map[string]string{"price": fmt.Sprintf("%.3f", cores*priceForCore)}
		}
		snapshot.Supervisors, cpu, memoryMB = append(snapshot.Supervisors, s), cpu+fullness*s.CPU, memoryMB+fullness*s.MemoryMB
	}
	for misses := 0; misses < 10; {
		t := Pipeline(rng, fmt.Sprintf("topology-%04d", len(snapshot.Topologies)), int(logUniform(rng, 10, float64(min(3000, 6*supervisors)))))
		t.Config[cluster.KeyMaxHeapMB], t.Config[cluster.KeyDisableLoadAware] = pick(rng, 4096.0, 8192, 16384), rng.IntN(4) == 0
		delete(t.Config, cluster.KeyMaxSpoutPending)
		var asksCPU, asksMB float64
		for i := range t.Components {
			if c := &t.Components[i]; len(c.CPUUsed) > 0 { // People ask for more than is used, in round figures.
				c.CPU, c.OnHeapMB = 25*math.Ceil(c.CPUUsed[0]*logUniform(rng, 1, 4)/25), pick(rng, 256.0, 512, 1024, 2048, 4096)
			}
			c := &t.Components[i]
			asksCPU, asksMB = asksCPU+c.CPU*float64(c.Executors), asksMB+c.OnHeapMB*float64(c.Executors)
		}
		if asksCPU > cpu || asksMB > memoryMB {
			misses++
			continue
		}
		snapshot.Topologies, cpu, memoryMB = append(snapshot.Topologies, t), cpu-asksCPU, memoryMB-asksMB
	}
	return snapshot
}
