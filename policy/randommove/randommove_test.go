package randommove

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/policy/start"
	"stormbridge/simulator"
	"stormbridge/simulator/workload"
)

func newProblem(snapshot *cluster.Snapshot) *layout.Problem {
	fleet := simulator.NewFleet(snapshot)
	graph := simulator.NewGraph(&snapshot.Topologies[0], snapshot.Settings(&snapshot.Topologies[0]), fleet)
	return &layout.Problem{
		Graph: graph, Others: fleet, Running: simulator.NewPlacement(graph, fleet, nil),
		Limits: layout.Limits{MaxWorkers: layout.NoLimit, MaxExecutorsPerWorker: layout.NoLimit, MaxHeapMB: 1e9},
	}
}

// scattered is a start with no sense in it, so that the search has work to do.
func scattered(p *layout.Problem, workers int, rng *rand.Rand) *layout.Layout {
	l := layout.New(p, "scattered")
	for len(l.Workers) < workers {
		if machine := rng.IntN(len(l.Fleet.Machines)); l.Fleet.FreeSlots(machine) > 0 {
			l.AddWorker(machine)
		}
	}
	for turn, executor := range rng.Perm(len(l.WorkerOf)) {
		l.Put(executor, turn%workers)
	}
	return l
}

// fullCost recomputes, from the layout alone, all that the search minimises.
func fullCost(l *executorLevel) float64 {
	cost := newSearch(l.Layout, nil).traffic.Cost()
	counts := map[[2]int]float64{}
	for executor, worker := range l.WorkerOf {
		counts[[2]int{l.Graph.ComponentOf[executor], worker}]++
	}
	for key, count := range counts {
		size := l.bounds[key[1]].relativeSize
		if cluster.IsSystemID(l.Graph.Components[key[0]].ID) {
			size = 1
		}
		cost += l.crowding[key[0]] * count * count / size
	}
	fleet := l.Others.Clone()
	fleet.AddPlacement(l.Graph, l.Placement, 1)
	for index, machine := range fleet.Machines {
		cost += l.costs.balanceScale*fleet.BusyCPU(index)*fleet.BusyCPU(index)/machine.CPU + overdraftWeight*layout.Overdraft(fleet, index, nil)
		if fleet.Workers(index) > 0 {
			cost += l.costs.priceScale * machine.Price
		}
	}
	return cost
}

func TestGainIsTheChangeInFullCostAtBothLevels(t *testing.T) {
	var checked [2]int
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 4))
		p := newProblem(workload.Snapshot(seed, cluster.RulesDefault, workload.Size{Supervisors: 5, Topologies: 1, Components: 6, ExecutorsOfComponent: 8}))
		s := newSearch(scattered(p, min(5, len(p.Graph.CPU)), rng), rng)
		executors := newExecutorLevel(s)
		for index, l := range []level{executors, newWorkerLevel(s)} {
			for _, vertex := range l.vertices() {
				m, found := l.draw(vertex)
				if !found || l.gain(m) == 0 {
					continue
				}
				gain, before := l.gain(m), fullCost(executors)
				l.apply(m)
				require.InDelta(t, before-fullCost(executors), gain, 1e-7, "seed %d, level %d, %+v", seed, index, m)
				checked[index]++
			}
		}
	}
	require.Greater(t, min(checked[0], checked[1]), 50)
}

func TestSearchOnlyGainsAndKeepsC1(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 5))
		p := newProblem(workload.Snapshot(seed, cluster.RulesDefault, workload.Size{Supervisors: 4, Topologies: 1, Components: 6, ExecutorsOfComponent: 12}))
		l := scattered(p, min(4, len(p.Graph.CPU)), rng)
		judge := newExecutorLevel(newSearch(l, nil))
		before, meanCPU := fullCost(judge), 0.0
		var startCPU []float64
		for _, worker := range l.Workers {
			startCPU, meanCPU = append(startCPU, worker.CPU), meanCPU+worker.CPU/float64(len(l.Workers))
		}
		if result := Improve(l, rng); result.Moves > 0 {
			require.Less(t, fullCost(judge), before, "seed %d", seed)
			require.InDelta(t, newSearch(l, nil).traffic.Cost(), result.Cut, 1e-9)
		}
		for i, worker := range l.Workers {
			require.LessOrEqual(t, worker.CPU, (1+imbalance)*max(meanCPU, startCPU[i])+1e-9, "seed %d", seed)
		}
	}
}

// TestNearTheOptimumOnTinyCases tries every way to fill the same workers within the same bounds.
func TestNearTheOptimumOnTinyCases(t *testing.T) {
	const workers = 2
	var cases, optimal int
	for seed := range uint64(150) {
		p := newProblem(workload.Snapshot(seed, cluster.RulesDefault, workload.Size{Supervisors: 2, Topologies: 1, Components: 4, ExecutorsOfComponent: 3}))
		if executors := len(p.Graph.CPU); executors < 4 || executors > 8 {
			continue
		}
		l := start.Even(p, workers)
		s := newSearch(l, rand.New(rand.NewPCG(seed, 6)))
		executors := newExecutorLevel(s)
		s.settle(executors)
		found, least := fullCost(executors), math.Inf(1)
		for choice := range 1 << len(l.WorkerOf) {
			for executor := range l.WorkerOf {
				l.Put(executor, choice>>executor&1)
			}
			if executors.allows(0, 0, 0, 0) && executors.allows(1, 0, 0, 0) {
				least = min(least, fullCost(executors))
			}
		}
		if cases++; found <= least*1.02 {
			optimal++
		}
	}
	t.Logf("%d of %d are within 2%% of the optimum", optimal, cases)
	require.Greater(t, cases, 50)
	require.Greater(t, float64(optimal), 0.8*float64(cases))
}

func TestIndependentChainsAreUntangled(t *testing.T) {
	topology := cluster.Topology{ID: "chains"}
	for _, chain := range []string{"a", "b", "c"} {
		for _, stage := range []string{"1", "2", "3"} {
			topology.Components = append(topology.Components, cluster.Component{ID: chain + stage, Kind: cluster.Bolt, Executors: 2, CPUUsed: []float64{10}})
		}
		topology.Streams = append(topology.Streams,
			cluster.Stream{From: chain + "1", To: chain + "2", Grouping: cluster.Fields}, cluster.Stream{From: chain + "2", To: chain + "3", Grouping: cluster.Fields})
	}
	snapshot := &cluster.Snapshot{Topologies: []cluster.Topology{topology}}
	for _, id := range []string{"x", "y", "z"} {
		snapshot.Supervisors = append(snapshot.Supervisors, cluster.Supervisor{ID: id, Ports: []int{1}, CPU: 400, MemoryMB: 4096})
	}
	untangled := 0
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 7))
		l := scattered(newProblem(snapshot), 3, rng)
		if Improve(l, rng); simulator.Predict(l.Graph, l.Others, l.Placement).AcrossWorkers == 0 {
			untangled++
		}
	}
	t.Logf("%d of 20 end with no cut", untangled)
	require.Greater(t, untangled, 10)
}
