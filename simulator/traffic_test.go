package simulator

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func (w world) placeOfWorker(worker int) Place {
	return Place{worker, w.MachineOf[worker], w.fleet.Machines[w.MachineOf[worker]].RackIndex}
}

func (w world) place(executor int) Place { return w.placeOfWorker(w.WorkerOf[executor]) }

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
func (w world) naiveRoute(flow Flow, visit func(sender, receiver int, share float64)) {
	senders, receivers := w.executors(flow.From), w.executors(flow.To)
	scopes := map[Routing][]Level{
		Nearest:     {WorkerLevel, MachineLevel, RackLevel},
		WorkerOrAll: {WorkerLevel},
	}[flow.Routing]
	if flow.Routing == First {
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

func (w world) naiveCost(weights []FlowWeight) float64 {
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
	routings := map[Routing]bool{}
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 2))
		w := newWorld(seed, rng)
		var weights []FlowWeight
		for _, flow := range w.graph.Flows {
			weights = append(weights, FlowWeight{Crossing: [...]float64{rng.Float64(), rng.Float64(), rng.Float64()}, Skew: rng.Float64()})
			routings[flow.Routing] = true
		}
		traffic := NewTraffic(w.graph, weights, [...]int{len(w.MachineOf), len(w.fleet.Machines), w.fleet.Racks})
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
