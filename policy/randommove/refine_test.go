package randommove

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
	"stormbridge/simulator/workload"
)

func merit(p *layout.Problem, placement simulator.Placement) float64 {
	return simulator.NewEvaluator(p.Graph, p.Others, len(placement.MachineOf)).Evaluate(placement).Merit()
}

// bestMerit tries every way to put the executors in one worker on each machine.
func bestMerit(p *layout.Problem) float64 {
	placement := simulator.Placement{WorkerOf: make([]int, len(p.Graph.CPU)), MachineOf: []int{0, 1, 2}}
	evaluator, best := simulator.NewEvaluator(p.Graph, p.Others, 3), math.Inf(-1)
	for code := range int(math.Pow(3, float64(len(p.Graph.CPU)))) {
		for executor := range placement.WorkerOf {
			placement.WorkerOf[executor], code = code%3, code/3
		}
		best = max(best, evaluator.Evaluate(placement).Merit())
	}
	return best
}

func TestRefiningComesNearTheBestOfAllPlacements(t *testing.T) {
	const seeds = 20
	var shortfall, startShortfall float64
	for seed := range uint64(seeds) {
		rng := rand.New(rand.NewPCG(seed, 9))
		snapshot := &cluster.Snapshot{Topologies: []cluster.Topology{workload.Pipeline(rng, "t", 8)}}
		for i, cpu := range []float64{60, 100, 200} {
			snapshot.Supervisors = append(snapshot.Supervisors, cluster.Supervisor{ID: string(rune('a' + i)), Ports: []int{1}, CPU: cpu, MemoryMB: 4096, Measured: cluster.MeasuredMachine{CPU: cpu / 2}})
		}
		p := newProblem(snapshot)
		start := scattered(p, 2, rng)
		refined := Refine(start, rng, Bounds{Work: 600_000, MaxWorkers: 3})
		require.NotNil(t, refined, "seed %d", seed)
		best := bestMerit(p)
		shortfall, startShortfall = shortfall+(best-merit(p, refined.Placement))/seeds, startShortfall+(best-merit(p, start.Placement))/seeds
	}
	require.Greater(t, startShortfall, 0.3)
	require.Less(t, shortfall, 0.03)
}
