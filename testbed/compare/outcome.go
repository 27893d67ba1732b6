package compare

import (
	"math"

	"stormbridge/cluster"
	"stormbridge/scheduler"
	"stormbridge/simulator"
)

// Outcome is what a plan would do, by the simulator. Headroom and latency are geometric means over its topologies.
type Outcome struct{ Headroom, LatencyMillis, CPU, MemoryMB float64 }

// OutcomeOf is false if the plan leaves a topology unplaced.
func OutcomeOf(snapshot *cluster.Snapshot, plan *cluster.Plan) (o Outcome, isPlaced bool) {
	applied, counted := Applied(snapshot, plan), float64(len(snapshot.Topologies))
	for i, simulated := range scheduler.SimulateBriefly(applied).Topologies {
		t := &applied.Topologies[i]
		if t.UnplacedCount(t.Workers) > 0 {
			return o, false
		}
		o.Headroom, o.LatencyMillis = o.Headroom+math.Log(simulated.Headroom), o.LatencyMillis+math.Log(max(0.01, simulated.LatencyMillis))
		for _, worker := range simulated.Workers {
			o.CPU, o.MemoryMB = o.CPU+worker.CPU, o.MemoryMB+simulator.WorkerMB
		}
		for _, c := range t.Components {
			o.MemoryMB += float64(c.Executors) * (c.OnHeapMB + c.OffHeapMB)
		}
	}
	o.Headroom, o.LatencyMillis = math.Exp(o.Headroom/counted), math.Exp(o.LatencyMillis/counted)
	return o, true
}

// Against is the geometric mean of each figure's ratios.
func Against(mine, theirs []Outcome) (ratio Outcome) {
	mean := func(pick func(Outcome) float64) (logs float64) {
		for i := range mine {
			logs += math.Log(pick(mine[i]) / pick(theirs[i]))
		}
		return math.Exp(logs / float64(len(mine)))
	}
	return Outcome{
		mean(func(o Outcome) float64 { return o.Headroom }), mean(func(o Outcome) float64 { return o.LatencyMillis }),
		mean(func(o Outcome) float64 { return o.CPU }), mean(func(o Outcome) float64 { return o.MemoryMB }),
	}
}
