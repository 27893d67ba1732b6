package simulator

import (
	"fmt"

	"stormbridge/cluster"
)

// Predict says what a complete placement would do. The fleet holds the other topologies.
func Predict(g *Graph, others *Fleet, p Placement) cluster.Prediction {
	e := NewEvaluator(g, others, len(p.MachineOf))
	e.Evaluate(p)
	return e.Prediction()
}

// Prediction words the last estimate.
func (e *Evaluator) Prediction() cluster.Prediction {
	prediction := cluster.Prediction{
		Headroom: e.Headroom, Limit: e.describeLimit(), LatencyMillis: e.LatencyMillis,
		OverloadedExecutors: e.OverloadedExecutors, StarvedExecutors: e.StarvedExecutors,
	}
	if crossing, all := e.crossing(func(flow *Flow) float64 { return flow.TuplesPerSec }); all > 0 {
		prediction.AcrossWorkers, prediction.AcrossSupervisors, prediction.AcrossRacks = crossing[WorkerLevel]/all, crossing[MachineLevel]/all, crossing[RackLevel]/all
	}
	if e.Headroom < 1 {
		prediction.LatencyMillis = max(e.LatencyMillis, e.backedUpMillis())
	}
	prediction.PricePerHour = e.PricePerHour()
	return prediction
}

// PricePerHour is that of the hosts that only the last placement keeps on, and of its traffic between zones.
func (e *Evaluator) PricePerHour() float64 {
	price, priced := e.zoneBytesPerSec*3600/1e9*e.fleet.ZonePricePerGB, map[int]bool{}
	for _, used := range e.machines {
		if machine := &e.fleet.Machines[used.index]; e.fleet.HostWorkers(used.index) == 0 && !priced[machine.HostIndex] {
			priced[machine.HostIndex] = true
			price += machine.Price
		}
	}
	return price
}

func (e *Evaluator) crossing(amount func(*Flow) float64) (crossing hops, all float64) {
	for i := range e.graph.Flows {
		whole := amount(&e.graph.Flows[i])
		all += whole
		for level, share := range e.flowHops[i] {
			crossing[level] += share * whole
		}
	}
	return crossing, all
}

// Traffic is that of the last estimate.
func (e *Evaluator) Traffic() cluster.TrafficMBPerSec {
	crossing, _ := e.crossing(func(flow *Flow) float64 { return flow.TuplesPerSec * flow.BytesPerTuple / 1e6 })
	return cluster.TrafficMBPerSec{Workers: crossing[WorkerLevel], Supervisors: crossing[MachineLevel], Racks: crossing[RackLevel]}
}

// IsOverloaded reports whether any executor of a component is, in the last estimate.
func (e *Evaluator) IsOverloaded(component int) bool { return e.components[component].isOverloaded }

// LoadFactor is an executor's work in the last estimate, against what an even shuffle would give it.
func (e *Evaluator) LoadFactor(executor int) float64 { return e.executors[executor].loadFactor }

// WorkerUsage is that of one worker in the last estimate.
func (e *Evaluator) WorkerUsage(worker int) Usage { return e.workers[worker].Usage }

func (e *Evaluator) describeLimit() cluster.Limit {
	limit := cluster.Limit{Kind: e.limit}
	switch {
	case e.Headroom == cluster.MaxHeadroom:
		return cluster.Limit{}
	case e.limit == cluster.LimitExecutor:
		component := e.graph.Component(e.limitAt)
		limit.Where = fmt.Sprintf("%s[%d]", component.ID, e.limitAt-component.FirstExecutor)
	case e.limit == cluster.LimitCPU || e.limit == cluster.LimitLink:
		limit.Where = e.fleet.Machines[e.limitAt].HostName()
	case e.limit == cluster.LimitRackLink:
		for _, used := range e.machines {
			if machine := &e.fleet.Machines[used.index]; machine.RackIndex == e.limitAt {
				limit.Where = machine.Rack
			}
		}
	}
	return limit
}

// queueSlots is the size of an executor's queue.
const queueSlots = 32768

// backedUpMillis is the latency under back-pressure, when tuples pile up until the spouts' windows or, with none,
// a queue is full.
func (e *Evaluator) backedUpMillis() float64 {
	g := e.graph
	if g.InputPerSec < Slack {
		return 0
	}
	millis := 1000 * queueSlots / (g.InputPerSec * e.Headroom)
	for i := range g.Flows {
		if flow := &g.Flows[i]; flow.completes && g.settings.MaxSpoutPending > 0 {
			millis = min(millis, 1000*g.mostPending(&g.Components[flow.To])/(flow.TuplesPerSec*e.Headroom))
		}
	}
	return millis
}
