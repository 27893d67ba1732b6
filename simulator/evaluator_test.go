package simulator

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/simulator/workload"
)

// world is a random topology in a random placement.
type world struct {
	graph *Graph
	fleet *Fleet
	Placement
}

func newWorld(seed uint64, rng *rand.Rand) world {
	snapshot := workload.Snapshot(seed, cluster.RulesDefault, workload.Size{Supervisors: 5, Topologies: 1, Components: 6, ExecutorsOfComponent: 6})
	return placeAtRandom(snapshot, 1+rng.IntN(9), rng)
}

func placeAtRandom(snapshot *cluster.Snapshot, workers int, rng *rand.Rand) world {
	w := world{fleet: NewFleet(snapshot)}
	w.graph = NewGraph(&snapshot.Topologies[0], snapshot.Settings(&snapshot.Topologies[0]), w.fleet)
	w.shuffle(workers, rng)
	return w
}

func (w *world) shuffle(workers int, rng *rand.Rand) {
	w.Placement = Placement{}
	for range workers {
		w.MachineOf = append(w.MachineOf, rng.IntN(len(w.fleet.Machines)))
	}
	for range w.graph.CPU {
		w.WorkerOf = append(w.WorkerOf, rng.IntN(workers))
	}
}

// naiveTotals follows every pair of executors.
type naiveTotals struct {
	inflow                  []float64
	sent, received          map[int]float64 // by worker
	machineBytes, rackBytes map[int]bytesPerSec
	connections             map[[2]int]bool
}

func (w world) naiveTotals() naiveTotals {
	g := w.graph
	n := naiveTotals{make([]float64, len(g.CPU)), map[int]float64{}, map[int]float64{}, map[int]bytesPerSec{}, map[int]bytesPerSec{}, map[[2]int]bool{}}
	for _, flow := range g.Flows {
		before, total := slices.Clone(n.inflow), 0.0
		for _, sender := range w.executors(flow.From) {
			total += before[sender]
		}
		w.naiveRoute(flow, func(sender, receiver int, share float64) {
			if share *= float64(g.Components[flow.From].Executors); total > 0 {
				share *= before[sender] / total
			} else {
				share *= g.keyShare[sender]
			}
			if flow.keyed || flow.completes {
				share *= g.keyShare[receiver] * float64(g.Receivers(&flow))
			}
			tuples, from, to := share*flow.TuplesPerSec, w.place(sender), w.place(receiver)
			if !flow.completes {
				n.inflow[receiver] += tuples
			}
			if from[WorkerLevel] != to[WorkerLevel] && tuples > 0 {
				n.sent[from[WorkerLevel]] += tuples
				n.received[to[WorkerLevel]] += tuples
				if flow.TuplesPerSec >= leastBusyShare*g.InputPerSec {
					n.connections[[2]int{from[WorkerLevel], to[WorkerLevel]}] = true
				}
			}
			for level, links := range map[Level]map[int]bytesPerSec{MachineLevel: n.machineBytes, RackLevel: n.rackBytes} {
				if bytes := tuples * flow.BytesPerTuple; from[level] != to[level] {
					links[from[level]] = bytesPerSec{links[from[level]].in, links[from[level]].out + bytes}
					links[to[level]] = bytesPerSec{links[to[level]].in + bytes, links[to[level]].out}
				}
			}
		})
	}
	return n
}

func TestRoutingByCountsEqualsFollowingEveryPair(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 3))
		w := newWorld(seed, rng)
		e := NewEvaluator(w.graph, w.fleet, 9)
		for range 3 { // An evaluator must keep nothing of the placement before.
			w.shuffle(1+rng.IntN(9), rng)
			e.Evaluate(w.Placement)
			n := w.naiveTotals()
			var want, got []float64
			for i, executor := range e.executors {
				want, got = append(want, n.inflow[i]), append(got, executor.inflow)
			}
			for i, worker := range e.workers {
				var to, from float64
				for pair := range n.connections {
					if pair[0] == i {
						to++
					} else if pair[1] == i {
						from++
					}
				}
				want = append(want, n.sent[i], n.received[i], to, from)
				got = append(got, worker.sent, worker.received, e.connections(i, worker.to), e.connections(i, worker.from))
			}
			for _, machine := range e.machines {
				want, got = append(want, n.machineBytes[machine.index].in, n.machineBytes[machine.index].out), append(got, machine.in, machine.out)
			}
			for _, rack := range e.racks {
				want, got = append(want, n.rackBytes[rack.index].in, n.rackBytes[rack.index].out), append(got, rack.in, rack.out)
			}
			require.InDeltaSlice(t, want, got, 1e-3, "seed %d", seed)
			require.Equal(t, Predict(w.graph, w.fleet, w.Placement), e.Prediction(), "seed %d", seed)
		}
	}
}

func pipeline(executors, workers int) world {
	rng := rand.New(rand.NewPCG(1, 4))
	snapshot := workload.Snapshot(1, cluster.RulesDefault, workload.Size{Supervisors: workers})
	snapshot.Topologies = []cluster.Topology{workload.Pipeline(rng, "t", executors)}
	return placeAtRandom(snapshot, workers, rng)
}

func TestAnEvaluationAllocatesNothing(t *testing.T) {
	for _, workers := range []int{1, 8, 200} {
		w := pipeline(400, workers)
		e := NewEvaluator(w.graph, w.fleet, workers)
		require.Zero(t, testing.AllocsPerRun(10, func() { e.Evaluate(w.Placement) }))
	}
}

// BenchmarkEvaluate fails if 100 executors take 20 µs or more.
func BenchmarkEvaluate(b *testing.B) {
	for _, size := range []struct{ executors, workers int }{{20, 4}, {100, 8}, {100, 25}, {1000, 100}, {10_000, 1000}} {
		b.Run(fmt.Sprintf("%d-executors/%d-workers", size.executors, size.workers), func(b *testing.B) {
			w := pipeline(size.executors, size.workers)
			e := NewEvaluator(w.graph, w.fleet, size.workers)
			for b.Loop() {
				e.Evaluate(w.Placement)
			}
			if micros := b.Elapsed().Seconds() * 1e6 / float64(b.N); size.executors == 100 && micros >= 20 {
				b.Errorf("%.1f µs misses the target", micros)
			}
		})
	}
}
