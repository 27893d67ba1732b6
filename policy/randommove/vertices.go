package randommove

import (
	"math"
	"math/rand/v2"

	"stormbridge/policy/layout"
)

// dice is a random source with no interface in between, since a move takes several draws and little else.
type dice struct{ source rand.PCG }

func newDice(rng *rand.Rand) dice { return dice{*rand.NewPCG(rng.Uint64(), rng.Uint64())} }

func (d *dice) below(bound int) int { return int(d.source.Uint64() >> 32 * uint64(bound) >> 32) }

// share is above 0, and at most 1.
func (d *dice) share() float64 { return float64(d.source.Uint64()>>11+1) / (1 << 53) }

func (d *dice) pick(choices []int) int { return choices[d.below(len(choices))] }

// vertices are the executors that may move, and their neighbours.
type vertices struct {
	all         []int
	byComponent [][]int
	// lottery lists components about as often as each should be drawn.
	lottery    []int
	neighbours [][]neighbour // by component
}

// neighbour is a run of executors at the other end of a flow.
type neighbour struct {
	first, count int
	// cumulativeWeight lets heavy flows be drawn more often.
	cumulativeWeight float64
}

const lotterySize = 1024

func newVertices(l *layout.Layout, weights []flowWeight) vertices {
	g := l.Graph
	v := vertices{byComponent: make([][]int, len(g.Components)), neighbours: make([][]neighbour, len(g.Components))}
	for executor, component := range g.ComponentOf {
		if l.Workers[l.WorkerOf[executor]].New {
			v.all, v.byComponent[component] = append(v.all, executor), append(v.byComponent[component], executor)
		}
	}
	stakes := make([]float64, len(g.Components))
	add := func(component int, n neighbour) {
		stakes[component] += n.cumulativeWeight
		n.cumulativeWeight = stakes[component]
		v.neighbours[component] = append(v.neighbours[component], n)
	}
	for i := range g.Flows {
		flow, weight := &g.Flows[i], weights[i].crossing[acrossWorkers]
		add(flow.From, neighbour{g.Components[flow.To].FirstExecutor, g.Receivers(flow), weight})
		add(flow.To, neighbour{g.Components[flow.From].FirstExecutor, g.Components[flow.From].Executors, weight})
	}
	// The draws go halfway between where the traffic is and where the executors are.
	total := 0.0
	for component := range stakes {
		stakes[component] = math.Sqrt((stakes[component] + minGain) * float64(len(v.byComponent[component])))
		total += stakes[component]
	}
	for component, stake := range stakes {
		for range int(math.Ceil(lotterySize * stake / total)) {
			v.lottery = append(v.lottery, component)
		}
	}
	return v
}

func (s *search) anyVertex() int { return s.pick(s.vertices.byComponent[s.pick(s.vertices.lottery)]) }

// neighbourWorker draws the worker of an executor upstream or downstream, or the executor's own if it has none.
func (s *search) neighbourWorker(executor int) int {
	list := s.vertices.neighbours[s.Graph.ComponentOf[executor]]
	if len(list) == 0 {
		return s.WorkerOf[executor]
	}
	target, low, high := s.share()*list[len(list)-1].cumulativeWeight, 0, len(list)-1
	for low < high {
		if middle := (low + high) / 2; list[middle].cumulativeWeight < target {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return s.WorkerOf[list[low].first+s.below(list[low].count)]
}
