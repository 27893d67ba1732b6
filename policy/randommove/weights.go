package randommove

import (
	"math"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// δ, ξ and σ of the edge weight.
const (
	latencyWeight       = 0.1
	trafficWeight       = 0.7
	communicationWeight = 1 - latencyWeight - trafficWeight
)

// overloadWeight is the cost of an executor that shuffle pushes past a core.
const overloadWeight = 0.05

// boundary is one that a tuple can cross.
type boundary int

const (
	acrossWorkers boundary = iota
	acrossSupervisors
	acrossHosts
	acrossRacks
	acrossZones
	boundaries
)

// isScope reports whether Storm's shuffle stops there.
func (b boundary) isScope() bool { return b != acrossHosts && b != acrossZones }

// What each boundary adds to a tuple's latency, min-max normalised: 0 within a worker, 1 across racks. Leaving
// the worker adds the most, since the tuple is serialised and waits for a batch. Bytes count alike at the three
// that Storm has, and where zones have a price, as much there as at all three.
var (
	latencyAcross = [boundaries]float64{acrossWorkers: 0.6, acrossHosts: 0.25, acrossRacks: 0.15}
	bytesAcross   = [boundaries]float64{acrossWorkers: 1.0 / 3, acrossHosts: 1.0 / 3, acrossRacks: 1.0 / 3, acrossZones: 1}
)

// flowWeight prices one flow.
type flowWeight struct {
	// crossing is the cost if all of the flow's tuples cross a boundary.
	crossing [boundaries]float64
	skewWeight
}

// skewWeight prices giving some of a shuffle's receivers more than their share.
type skewWeight struct {
	// skew is the cost of a variance of 1, and mostLoad the multiple of its share that overloads a receiver.
	skew, mostLoad float64
}

// edgeWeights gives w = δ × latency + ξ × traffic + σ × communication cost for each flow and boundary. Each term
// is the flow's share of the topology's total, so a topology that is cut everywhere costs 1.
func edgeWeights(g *simulator.Graph) []flowWeight {
	tuples, bytes, transferCPU := 0.0, g.BytesPerSec()+simulator.Slack, 0.0
	// A receiver's spare time is shared among its shuffles by the roots of their rates, so that thin ones are left free.
	roots := make([]float64, len(g.Components))
	for i := range g.Flows {
		flow := &g.Flows[i]
		if tuples, transferCPU = tuples+flow.TuplesPerSec, transferCPU+crossingCPU(flow); flow.Routing.IsLocal() {
			roots[flow.To] += math.Sqrt(flow.TuplesPerSec)
		}
	}
	weights := make([]flowWeight, len(g.Flows))
	for i := range g.Flows {
		flow, weight := &g.Flows[i], &weights[i]
		for b := range boundaries {
			weight.crossing[b] = latencyWeight*latencyAcross[b]*flow.TuplesPerSec/tuples + trafficWeight*bytesAcross[b]*flow.TuplesPerSec*flow.BytesPerTuple/bytes
		}
		weight.crossing[acrossWorkers] += communicationWeight * crossingCPU(flow) / transferCPU
		if to := &g.Components[flow.To]; flow.Routing.IsLocal() && to.Inflow > 0 {
			shareOfInflow := flow.TuplesPerSec / to.Inflow
			weight.skew = skew(g, to) * shareOfInflow
			weight.mostLoad = 1 + spareTime(g, to)*math.Sqrt(flow.TuplesPerSec)/roots[flow.To]/shareOfInflow
		}
	}
	return weights
}

// crossingCPU is what both ends would pay if all of a flow's tuples left their workers.
func crossingCPU(flow *simulator.Flow) float64 {
	return simulator.Calibrated.SerialiseCPU(flow.TuplesPerSec, flow.BytesPerTuple) + 2*simulator.Calibrated.TransferCPU(flow.TuplesPerSec, flow.BytesPerTuple)
}

// skew makes a smaller cut a loss when it starves some receivers and saturates others. It follows the
// receivers' share of the topology's CPU, and rises steeply as they near a whole core.
func skew(g *simulator.Graph, to *simulator.Component) float64 {
	const saturatedFactor = 16
	busy := min(1, to.MeanCPU/simulator.CoreCPU)
	return cpuShare(g, to) * (1 + saturatedFactor*busy*busy)
}

// spareTime is what a component's busiest thread has left, against what it uses. An executor that uses more than a
// core has threads of its own.
func spareTime(g *simulator.Graph, c *simulator.Component) float64 {
	busiest := simulator.Slack
	for _, cpu := range g.CPU[c.FirstExecutor:][:c.Executors] {
		if cpu <= simulator.CoreCPU {
			busiest = max(busiest, cpu)
		}
	}
	return simulator.CoreCPU/busiest - 1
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
	case layout.StaysSpread(g, c):
		return 2 / executors
	case !c.IsMeasured && !cluster.IsSystemID(c.ID):
		return unmeasuredRisk * cpuShare(g, c) * float64(workers) / (executors * executors)
	}
	return 0
}
