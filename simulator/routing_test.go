package simulator_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/simulator"
	"stormbridge/simulator/workload"
)

// world is a random topology in a random placement.
type world struct {
	graph *simulator.Graph
	fleet *simulator.Fleet
	simulator.Placement
}

func newWorld(seed uint64, rng *rand.Rand) world {
	snapshot := workload.Snapshot(seed, cluster.RulesDefault, workload.Size{Supervisors: 5, Topologies: 1, Components: 6, ExecutorsOfComponent: 6})
	w := world{fleet: simulator.NewFleet(snapshot)}
	w.graph = simulator.NewGraph(&snapshot.Topologies[0], snapshot.Settings(&snapshot.Topologies[0]).LoadAware, w.fleet.GenericNames())
	for range 1 + rng.IntN(9) {
		w.MachineOf = append(w.MachineOf, rng.IntN(len(w.fleet.Machines)))
	}
	for range w.graph.CPU {
		w.WorkerOf = append(w.WorkerOf, rng.IntN(len(w.MachineOf)))
	}
	return w
}

func (w world) placeOfWorker(worker int) simulator.Place {
	return simulator.Place{worker, w.MachineOf[worker], w.fleet.Machines[w.MachineOf[worker]].RackIndex}
}

func (w world) place(executor int) simulator.Place { return w.placeOfWorker(w.WorkerOf[executor]) }

func (w world) executors(component int) []int {
	var executors []int
	for executor, owner := range w.graph.ComponentOf {
		if owner == component {
			executors = append(executors, executor)
		}
	}
	return executors
}

// naiveRoute follows every pair of executors, as GrouperFactory reads. It gives the flow's share for each pair.
func (w world) naiveRoute(flow simulator.Flow, visit func(sender, receiver int, share float64)) {
	senders, receivers := w.executors(flow.From), w.executors(flow.To)
	scopes := map[simulator.Routing][]simulator.Level{
		simulator.Nearest:     {simulator.WorkerLevel, simulator.MachineLevel, simulator.RackLevel},
		simulator.WorkerOrAll: {simulator.WorkerLevel},
	}[flow.Routing]
	if flow.Routing == simulator.First {
		receivers = receivers[:1]
	}
	for _, sender := range senders {
		targets := receivers
		for _, level := range scopes {
			if near := slices.DeleteFunc(slices.Clone(receivers), func(r int) bool { return w.place(r)[level] != w.place(sender)[level] }); len(near) > 0 {
				targets = near
				break
			}
		}
		for _, receiver := range targets {
			visit(sender, receiver, 1/float64(len(senders)*len(targets)))
		}
	}
}

func (w world) naiveCost(weights []simulator.FlowWeight) float64 {
	cost := 0.0
	for i, flow := range w.graph.Flows {
		received := map[int]float64{}
		w.naiveRoute(flow, func(sender, receiver int, share float64) {
			received[receiver] += share
			for level, weight := range weights[i].Crossing {
				if w.place(sender)[level] != w.place(receiver)[level] {
					cost += weight * share
				}
			}
		})
		if receivers := w.executors(flow.To); flow.Routing.IsLocal() {
			for _, receiver := range receivers {
				excess := received[receiver]*float64(len(receivers)) - 1
				cost += weights[i].Skew * excess * excess / float64(len(receivers))
			}
		}
	}
	return cost
}

func TestIncrementalCostEqualsFullRecomputation(t *testing.T) {
	routings := map[simulator.Routing]bool{}
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 2))
		w := newWorld(seed, rng)
		var weights []simulator.FlowWeight
		for _, flow := range w.graph.Flows {
			weights = append(weights, simulator.FlowWeight{Crossing: [...]float64{rng.Float64(), rng.Float64(), rng.Float64()}, Skew: rng.Float64()})
			routings[flow.Routing] = true
		}
		traffic := simulator.NewTraffic(w.graph, weights, [...]int{len(w.MachineOf), len(w.fleet.Machines), w.fleet.Racks})
		for executor := range w.WorkerOf {
			traffic.Add(executor, w.place(executor))
		}
		for step := range 30 {
			require.InDelta(t, w.naiveCost(weights), traffic.Cost(), 1e-9, "seed %d, step %d", seed, step)
			executor := rng.IntN(len(w.WorkerOf))
			from, worker := w.place(executor), w.WorkerOf[executor]
			if rng.IntN(4) > 0 {
				w.WorkerOf[executor] = rng.IntN(len(w.MachineOf))
				traffic.Move(executor, from, w.place(executor))
				continue
			}
			var members []int
			for member, its := range w.WorkerOf {
				if its == worker {
					members = append(members, member)
				}
			}
			w.MachineOf[worker] = rng.IntN(len(w.fleet.Machines))
			traffic.MoveWorker(members, from, w.placeOfWorker(worker))
		}
	}
	require.Len(t, routings, 4)
}

func TestPredictionEqualsFollowingEveryPair(t *testing.T) {
	for seed := range uint64(200) {
		w := newWorld(seed, rand.New(rand.NewPCG(seed, 3)))
		all, crossing, machineCPU := 1e-300, [simulator.Boundaries]float64{}, map[int]float64{}
		inflow := make([]float64, len(w.WorkerOf))
		for _, flow := range w.graph.Flows {
			all += flow.TuplesPerSec
			w.naiveRoute(flow, func(sender, receiver int, share float64) {
				if flow.Routing != simulator.First {
					inflow[receiver] += share * flow.TuplesPerSec
				}
				for level := range crossing {
					if w.place(sender)[level] != w.place(receiver)[level] {
						crossing[level] += share * flow.TuplesPerSec
					}
				}
				if w.WorkerOf[sender] != w.WorkerOf[receiver] {
					machineCPU[w.place(sender)[simulator.MachineLevel]] += share * flow.TransferCPU()
					machineCPU[w.place(receiver)[simulator.MachineLevel]] += share * flow.TransferCPU()
				}
			})
		}
		headroom := float64(cluster.MaxHeadroom)
		for executor, cpu := range w.graph.CPU {
			if component := w.graph.Component(executor); component.Inflow > 0 {
				cpu *= inflow[executor] / (component.Inflow / float64(component.Executors))
			}
			machineCPU[w.place(executor)[simulator.MachineLevel]] += cpu
			headroom = min(headroom, simulator.CoreCPU/cpu)
		}
		for _, machine := range w.MachineOf {
			machineCPU[machine] += simulator.WorkerCPU
		}
		for machine, cpu := range machineCPU {
			headroom = min(headroom, w.fleet.Machines[machine].CPU/cpu)
		}
		got := simulator.Predict(w.graph, w.fleet, w.Placement)
		require.InDeltaSlice(t, []float64{headroom, crossing[0] / all, crossing[1] / all, crossing[2] / all},
			[]float64{got.Headroom, got.AcrossWorkers, got.AcrossSupervisors, got.AcrossRacks}, 1e-9, "seed %d", seed)
	}
}

func predict(t *testing.T, topology string) cluster.Prediction {
	snapshot, err := cluster.ReadSnapshot("a.yaml", strings.NewReader(`
format: 1
supervisors: [{id: a, ports: [1], cpu: 1600, meta: {price: "2"}}, {id: b, ports: [1], cpu: 1600}]
topologies:
  - id: t`+topology))
	require.NoError(t, err)
	fleet, top := simulator.NewFleet(snapshot), &snapshot.Topologies[0]
	graph := simulator.NewGraph(top, snapshot.Settings(top).LoadAware, nil)
	return simulator.Predict(graph, fleet, simulator.NewPlacement(graph, fleet, top.Workers))
}

func TestShuffleSaturatesTheOneReceiverBesideItsSender(t *testing.T) {
	const topology = `
    components: [{id: read, kind: spout, executors: 1}, {id: work, executors: 4, cpu_used: 50}]
    streams: [{from: read, to: work}]
    workers:
      - {supervisor: a, port: 1, executors: {read: [0], work: [0]}}
      - {supervisor: b, port: 1, executors: {work: [1, 2, 3]}}`
	assert.Equal(t, cluster.Prediction{Headroom: 0.5, OverloadedExecutors: 1, PricePerHour: 2}, predict(t, topology))
	assert.Equal(t, cluster.Prediction{Headroom: 2, AcrossWorkers: 0.75, AcrossSupervisors: 0.75, PricePerHour: 2},
		predict(t, topology+"\n    config: {topology.disable.loadaware.messaging: true}"))
}

func TestAChainOfKBoltsSendsKPlusTwoAcks(t *testing.T) {
	got := predict(t, `
    components: [{id: read, kind: spout, executors: 1}, {id: one, executors: 1}, {id: two, executors: 1}, {id: __acker, executors: 1}]
    streams: [{from: read, to: one, tuples_per_s: 0}, {from: one, to: two, tuples_per_s: 0}] # An idle topology says nothing of its rates.
    workers:
      - {supervisor: a, port: 1, executors: {read: [0], one: [0], two: [0]}}
      - {supervisor: b, port: 1, executors: {__acker: [0]}}`)
	assert.InDelta(t, 4.0/6, got.AcrossWorkers, 1e-9)
}
