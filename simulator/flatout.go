package simulator

import (
	"math"

	"stormbridge/cluster"
)

// mostPacedWorkers bounds the work of FlatOut. With spouts in more workers than this, they keep their shares.
const mostPacedWorkers = 16

// FlatOut is the factor by which the input grows when every spout has a backlog. Each then goes at the pace of its
// own path, and equal windows share out what they have in common in proportional fairness.
func FlatOut(g *Graph, others *Fleet, p Placement) float64 {
	e := NewEvaluator(g, others, len(p.MachineOf))
	var groups [][]int // The spouts of a component in one worker all have the same path.
	for _, c := range g.Components {
		groupOf := map[int]int{}
		for i := c.FirstExecutor; c.Kind == cluster.Spout && c.Inflow == 0 && i < c.FirstExecutor+c.Executors; i++ {
			if _, found := groupOf[p.WorkerOf[i]]; !found {
				groupOf[p.WorkerOf[i]], groups = len(groups), append(groups, nil)
			}
			groups[groupOf[p.WorkerOf[i]]] = append(groups[groupOf[p.WorkerOf[i]]], i)
		}
	}
	flatOut := e.Evaluate(p).Headroom
	if len(groups) < 2 || len(groups) > mostPacedWorkers {
		return flatOut
	}
	paces := make([]float64, len(groups)) // as logarithms
	best := e.fairness(p, groups, paces)
	for step := 0.5; step > 0.005; step /= 2 {
		for moved, sweeps := true, 0; moved && sweeps < 8; sweeps++ {
			moved = false
			for i := range 2 * len(groups) {
				change := step * float64(1-2*(i%2))
				paces[i/2] += change
				if fairness := e.fairness(p, groups, paces); fairness > best {
					best, flatOut, moved = fairness, max(flatOut, e.Headroom), true
				} else {
					paces[i/2] -= change
				}
			}
		}
	}
	return flatOut
}

// fairness is the mean logarithm of the spouts' rates at these paces. It goes partly by the strain, whose slope
// shows the way off a ridge where two limits meet.
func (e *Evaluator) fairness(p Placement, groups [][]int, logPaces []float64) float64 {
	g := e.graph
	output := map[int]float64{} // by component
	for i, group := range groups {
		for _, spout := range group {
			e.pace[spout] = math.Exp(logPaces[i])
			output[g.ComponentOf[spout]] += g.keyShare[spout] * e.pace[spout]
		}
	}
	var logs, spouts float64
	for _, group := range groups {
		for _, spout := range group {
			e.pace[spout] /= output[g.ComponentOf[spout]]
			logs, spouts = logs+math.Log(e.pace[spout]), spouts+1
		}
	}
	e.Evaluate(p)
	return logs/spouts + 0.7*math.Log(e.Headroom) - 0.3*math.Log(e.Strain)
}
