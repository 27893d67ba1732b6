package drl

import (
	"math"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// The weights of the score, beside those of the simulator's merit.
const faultWeight, memoryWeight, priceWeight, surplusWeight, rackWeight = 0.5, 0.02, 0.5, 0.8, 0.15

// Score is what the network is trained for, in any complete layout of the case.
func (c *Case) Score(l *layout.Layout) float64 {
	return c.score(l, simulator.NewEvaluator(l.Graph, l.Others, len(l.MachineOf)), 0)
}

// score adds memory, faults, traffic between racks and price to the merit, which has throughput, latency and CPU. Where the shortlist has a
// price, headroom beyond enough counts for little.
func (c *Case) score(l *layout.Layout, evaluator *simulator.Evaluator, without Additions) float64 {
	estimate := evaluator.Evaluate(l.Placement)
	if without&Thrift != 0 {
		const latencyWeight = 0.1
		return math.Log(estimate.Headroom) - latencyWeight*math.Log1p(estimate.LatencyMillis)
	}
	memoryMB := 0.0
	for i := range l.Workers {
		memoryMB += l.Workers[i].Request[simulator.MemoryMB] + simulator.WorkerMB
	}
	score := estimate.Merit() - memoryWeight*math.Log(memoryMB) - faultWeight*math.Log1p(float64(estimate.OverloadedExecutors+l.Crowding()))
	score -= rackWeight * evaluator.Traffic().Racks * 1e6 / max(1, l.Graph.BytesPerSec())
	if overdraft := l.Overdraft(); overdraft > simulator.Slack {
		score -= faultWeight + math.Log1p(overdraft)
	}
	unitPrice := 0.0
	for _, machine := range c.Machines {
		unitPrice = max(unitPrice, l.Others.Machines[machine].UnitPrice())
	}
	if unitPrice > 0 {
		score -= priceWeight*math.Log1p(evaluator.PricePerHour()/(unitPrice*l.Graph.TotalCPU)) + surplusWeight*max(0, math.Log(estimate.Headroom/l.EnoughHeadroom))
	}
	return score
}
