package randommove

import (
	"fmt"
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
	settings := snapshot.Settings(&snapshot.Topologies[0])
	graph := simulator.NewGraph(&snapshot.Topologies[0], settings, fleet)
	return &layout.Problem{
		Graph: graph, Needs: layout.NewNeeds(graph, &settings), Others: fleet, Running: simulator.NewPlacement(graph, fleet, nil),
		Limits: layout.Limits{MaxWorkers: layout.NoLimit, MaxExecutorsPerWorker: layout.NoLimit, MaxHeapMB: 1e9},
	}
}

// scattered is a start with no sense in it, so that the search has work to do.
func scattered(p *layout.Problem, workers int, rng *rand.Rand) *layout.Layout {
	l := layout.New(p, "scattered")
	for turn, executor := range rng.Perm(len(l.WorkerOf)) {
		if open := l.Open(); turn < workers {
			l.AddWorker(open[rng.IntN(len(open))])
		}
		l.Put(executor, turn%workers)
	}
	return l
}

// naiveCut follows every pair of executors, and every place.
func naiveCut(s *search) (cost float64) {
	g := s.Graph
	placeOf := func(executor int, b boundary) int {
		m := &s.Fleet.Machines[s.MachineOf[s.WorkerOf[executor]]]
		return []int{s.WorkerOf[executor], s.MachineOf[s.WorkerOf[executor]], m.HostIndex, m.RackIndex, m.ZoneIndex}[b]
	}
	for i, weight := range edgeWeights(g) {
		flow := &g.Flows[i]
		from, to := &g.Components[flow.From], &g.Components[flow.To]
		for b := range boundaries {
			sent, share := map[int]float64{}, map[int]float64{}
			for sender := range from.Executors {
				sent[placeOf(from.FirstExecutor+sender, b)] += 1 / float64(from.Executors)
			}
			for receiver := range g.Receivers(flow) {
				share[placeOf(to.FirstExecutor+receiver, b)] += 1 / float64(g.Receivers(flow))
			}
			cost += weight.crossing[b]
			for place := range sent {
				if flow.Routing == simulator.Nearest || flow.Routing == simulator.WorkerOrAll && b == acrossWorkers {
					cost -= weight.crossing[b] * min(sent[place], share[place])
				} else {
					cost -= weight.crossing[b] * sent[place] * share[place]
				}
			}
		}
	}
	return cost
}

// fullCost recomputes, from the layout alone, all that the search minimises.
func fullCost(s *search) float64 {
	var machines []*simulator.Machine
	for _, machine := range s.machines {
		machines = append(machines, &s.Fleet.Machines[machine])
	}
	afresh := newCut(s.Graph, edgeWeights(s.Graph), machines, len(s.Workers))
	counts := map[[2]int]float64{}
	for executor, worker := range s.WorkerOf {
		afresh.add(afresh.addStep(nil, executor, 1), site{worker, s.reachOf[s.MachineOf[worker]]})
		counts[[2]int{s.Graph.ComponentOf[executor], worker}]++
	}
	cost := afresh.cost + s.workerCost*float64(s.InUse)
	for key, count := range counts {
		size := s.bounds[key[1]].relativeSize
		if cluster.IsSystemID(s.Graph.Components[key[0]].ID) {
			size = 1
		}
		cost += s.crowding[key[0]] * count * count / size
	}
	fleet := s.Rearranged(s.Placement).Fleet
	for index, machine := range fleet.Machines {
		if !s.Packed { // A packed layout's JVMs come and go.
			cost += s.costs.balanceScale * fleet.BusyCPU(index) * fleet.BusyCPU(index) / machine.CPU
		}
		if cost += overdraftWeight * layout.Overdraft(fleet, index, nil); fleet.Workers(index) > 0 {
			cost += s.costs.priceScale * machine.Price
		}
	}
	return cost
}

func randomSearch(seed uint64) *search {
	rng := rand.New(rand.NewPCG(seed, 4))
	p := newProblem(workload.Snapshot(seed, cluster.RulesDefault, workload.Size{Supervisors: 5, Topologies: 1, Components: 6, ExecutorsOfComponent: 8}))
	l := scattered(p, min(5, len(p.Graph.CPU)), rng)
	l.Packed = seed%2 == 0
	return newSearch(l, rng, Effort{MaxWorkers: 8, Spares: FittestSpares(l, 2)})
}

func TestTheCutIsWhatEveryPlaceLetsOut(t *testing.T) {
	for seed := range uint64(100) {
		s := randomSearch(seed)
		for _, level := range s.cut.levels {
			for _, flows := range level.locals {
				for i := range flows {
					flows[i].skewWeight = skewWeight{mostLoad: math.Inf(1)}
				}
			}
		}
		first := s.cut.cost - naiveCut(s)
		s.anneal(Effort{Draws: 200})
		require.InDelta(t, first, s.cut.cost-naiveCut(s), 1e-9, "seed %d", seed)
	}
}

func TestGainIsTheChangeInFullCostForEveryKindOfMove(t *testing.T) {
	checked := map[string]int{}
	for seed := range uint64(60) {
		s := randomSearch(seed)
		for range 100 {
			before, workers := fullCost(s), s.InUse
			if gain, allowed := s.drawAny(); allowed && s.keep() {
				require.InDelta(t, before-fullCost(s), gain, 1e-7, "seed %d, %+v", seed, s.move)
				checked[fmt.Sprint(s.move.isOfWorkers(), min(2, len(s.move.going)), min(1, len(s.move.coming)))]++
				checked[fmt.Sprint("workers ", s.InUse-workers)]++
			}
		}
	}
	require.Len(t, checked, 2*2*2+3, checked)
}

func TestSearchOnlyGainsAndKeepsC1(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 5))
		p := newProblem(workload.Snapshot(seed, cluster.RulesDefault, workload.Size{Supervisors: 4, Topologies: 1, Components: 6, ExecutorsOfComponent: 12}))
		l := scattered(p, min(4, len(p.Graph.CPU)), rng)
		s := newSearch(l, rng, Effort{})
		before, meanCPU := fullCost(s), 0.0
		for _, worker := range l.Workers {
			meanCPU += worker.CPU / float64(len(l.Workers))
		}
		if moves, gain := s.spinWheel(Effort{Draws: 5000}); moves > 0 {
			require.Positive(t, gain)
			require.InDelta(t, before-gain, fullCost(s), 1e-7, "seed %d", seed)
		}
		s.anneal(Effort{Draws: 1000})
		for i, worker := range s.Workers {
			require.LessOrEqual(t, worker.CPU, (1+imbalance)*max(meanCPU, l.Workers[i].CPU)+1e-9, "seed %d", seed)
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
		s := newSearch(start.Even(p, workers), rand.New(rand.NewPCG(seed, 6)), Effort{})
		s.anneal(Effort{Draws: 1000})
		found, least := fullCost(s), math.Inf(1)
		for choice := range 1 << len(s.WorkerOf) {
			for executor := range s.WorkerOf {
				s.Put(executor, choice>>executor&1)
			}
			isWithin := func(worker int) bool {
				return s.Workers[worker].CPU <= s.bounds[worker].maxCPU && s.Workers[worker].HeapMB <= s.bounds[worker].maxHeapMB
			}
			if s.InUse == workers && isWithin(0) && isWithin(1) {
				least = min(least, fullCost(s))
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
		if l := Improve(scattered(newProblem(snapshot), 3, rng), rng, Effort{Draws: 2000}).Layout; simulator.Predict(l.Graph, l.Others, l.Placement).AcrossWorkers == 0 {
			untangled++
		}
	}
	t.Logf("%d of 20 end with no cut", untangled)
	require.Greater(t, untangled, 10)
}
