package randommove

import (
	"stormbridge/cluster"
	"stormbridge/simulator"
)

// δ, ξ and σ of the edge weight.
const (
	latencyWeight       = 0.2
	trafficWeight       = 0.5
	communicationWeight = 1 - latencyWeight - trafficWeight
)

// What each boundary adds to a tuple's latency, min-max normalised: 0 within a worker, 1 across racks. Leaving
// the worker adds the most, since the tuple is serialised and waits for a batch.
var latencyAcross = [simulator.Boundaries]float64{0.6, 0.25, 0.15}

// edgeWeights gives w = δ × latency + ξ × traffic + σ × communication cost for each flow and boundary. Each term
// is the flow's share of the topology's total, so a topology that is cut everywhere costs 1.
func edgeWeights(g *simulator.Graph) []simulator.FlowWeight {
	tuples, bytes, transferCPU := 0.0, simulator.Slack, 0.0
	for i := range g.Flows {
		flow := &g.Flows[i]
		tuples += flow.TuplesPerSec
		bytes += flow.TuplesPerSec * flow.BytesPerTuple
		transferCPU += crossingCPU(flow)
	}
	weights := make([]simulator.FlowWeight, len(g.Flows))
	for i := range g.Flows {
		flow, weight := &g.Flows[i], &weights[i]
		for level, latency := range latencyAcross {
			weight.Crossing[level] = latencyWeight*latency*flow.TuplesPerSec/tuples +
				trafficWeight*flow.TuplesPerSec*flow.BytesPerTuple/bytes/float64(simulator.Boundaries)
		}
		weight.Crossing[simulator.WorkerLevel] += communicationWeight * crossingCPU(flow) / transferCPU
		if flow.Routing.IsLocal() {
			weight.Skew = skewWeight(g, flow)
		}
	}
	return weights
}

// crossingCPU is what both ends would pay if all of a flow's tuples left their workers.
func crossingCPU(flow *simulator.Flow) float64 {
	return simulator.Calibrated.SerialiseCPU(flow.TuplesPerSec, flow.BytesPerTuple) + 2*simulator.Calibrated.TransferCPU(flow.TuplesPerSec, flow.BytesPerTuple)
}

// skewWeight makes a smaller cut a loss when it starves some receivers and saturates others. It follows the
// receivers' share of the topology's CPU, and rises steeply as they near a whole core.
func skewWeight(g *simulator.Graph, flow *simulator.Flow) float64 {
	const saturatedFactor = 16
	to := &g.Components[flow.To]
	busy, shareOfInflow := min(1, to.MeanCPU/simulator.CoreCPU), flow.TuplesPerSec/to.Inflow
	return cpuShare(g, to) * shareOfInflow * (1 + saturatedFactor*busy*busy)
}

func cpuShare(g *simulator.Graph, c *simulator.Component) float64 {
	return c.MeanCPU * float64(c.Executors) / g.TotalCPU
}

// crowdingWeight is the cost of the square of a component's count in a worker of average size.
//
// Ackers and metrics consumers stay apart, whatever traffic that adds: the weight is above what any one move can
// save. A component whose CPU is only declared may cost far more or less than it says, and the machines stay
// balanced either way only if each has its share of it.
func crowdingWeight(g *simulator.Graph, c *simulator.Component, workers int) float64 {
	const unmeasuredRisk = 0.5
	executors := float64(c.Executors)
	switch {
	case cluster.IsSystemID(c.ID):
		return 2 / executors
	case !c.IsMeasured:
		return unmeasuredRisk * cpuShare(g, c) * float64(workers) / (executors * executors)
	}
	return 0
}
