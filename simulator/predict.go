package simulator

import "stormbridge/cluster"

// Predict routes every flow of a complete placement as Storm would. The fleet holds the other topologies.
func Predict(g *Graph, others *Fleet, p Placement) cluster.Prediction {
	r := newRouter(g, others, p)
	var allTuples float64
	var crossing [Boundaries]float64
	for i := range g.Flows {
		flow := &g.Flows[i]
		allTuples += flow.TuplesPerSec
		for level, share := range r.route(flow) {
			crossing[level] += share * flow.TuplesPerSec
		}
	}
	prediction := cluster.Prediction{Headroom: cluster.MaxHeadroom}
	if allTuples > 0 {
		prediction.AcrossWorkers = crossing[WorkerLevel] / allTuples
		prediction.AcrossSupervisors = crossing[MachineLevel] / allTuples
		prediction.AcrossRacks = crossing[RackLevel] / allTuples
	}
	for executor, evenCPU := range g.CPU {
		cpu := evenCPU * r.loadFactor[executor]
		r.machineCPU[r.places[executor][MachineLevel]] += cpu
		// An executor that is known to use more than a core has threads of its own.
		if limit := max(CoreCPU, evenCPU); cpu > 0 {
			prediction.Headroom = min(prediction.Headroom, limit/cpu)
		}
		if evenCPU <= CoreCPU && cpu > CoreCPU+Slack {
			prediction.OverloadedExecutors++
		}
	}
	for _, machine := range p.MachineOf {
		r.machineCPU[machine] += WorkerCPU
	}
	priced := map[int]bool{}
	for _, index := range p.MachineOf {
		machine := &others.Machines[index]
		prediction.Headroom = min(prediction.Headroom, machine.CPUPoints()/(others.BusyCPU(index)+r.machineCPU[index]))
		if others.HostWorkers(index) == 0 && !priced[machine.HostIndex] {
			priced[machine.HostIndex] = true
			prediction.PricePerHour += machine.Price
		}
	}
	return prediction
}

// router follows flows, one at a time, from counts of their two components in each place.
type router struct {
	graph  *Graph
	places []Place // by executor
	// By level, then place, for the flow at hand. pooled counts the senders that choose within that place.
	senders, receivers, pooled [wholeCluster + 1][]float64
	// loadFactor is what an executor receives against an even share, and machineCPU the cost of transfers.
	loadFactor, machineCPU []float64
}

func newRouter(g *Graph, f *Fleet, p Placement) *router {
	r := &router{graph: g, machineCPU: make([]float64, len(f.Machines))}
	for _, worker := range p.WorkerOf {
		machine := p.MachineOf[worker]
		r.places = append(r.places, Place{worker, machine, f.Machines[machine].RackIndex})
		r.loadFactor = append(r.loadFactor, 1)
	}
	for level, size := range (Place{len(p.MachineOf), len(f.Machines), f.Racks, 1}) {
		r.senders[level], r.receivers[level], r.pooled[level] = make([]float64, size), make([]float64, size), make([]float64, size)
	}
	return r
}

// route books the flow's load, and returns the share of it that crosses each boundary.
func (r *router) route(flow *Flow) (crossing [Boundaries]float64) {
	from, to := &r.graph.Components[flow.From], &r.graph.Components[flow.To]
	senders := r.places[from.FirstExecutor:][:from.Executors]
	receivers := r.places[to.FirstExecutor:][:r.graph.Receivers(flow)]
	count(&r.senders, senders, 1)
	count(&r.receivers, receivers, 1)
	perSender, transferCPU := 1/float64(len(senders)), flow.TransferCPU()
	for _, place := range senders {
		scope := WorkerLevel
		for !flow.Routing.stopsAt(scope) || r.receivers[scope][place[scope]] == 0 {
			scope++
		}
		r.pooled[scope][place[scope]]++
		for level := range scope {
			leaving := perSender * (1 - r.receivers[level][place[level]]/r.receivers[scope][place[scope]])
			crossing[level] += leaving
			if level == WorkerLevel {
				r.machineCPU[place[MachineLevel]] += leaving * transferCPU
			}
		}
	}
	for i, place := range receivers {
		share := 0.0
		for level, at := range place {
			share += perSender * r.pooled[level][at] / r.receivers[level][at]
		}
		sharers := float64(len(receivers))
		if flow.Routing.IsLocal() {
			sharers = r.receivers[WorkerLevel][place[WorkerLevel]]
			r.loadFactor[to.FirstExecutor+i] += (share*float64(len(receivers)) - 1) * flow.TuplesPerSec / to.Inflow
		}
		fromOwnWorker := perSender * r.senders[WorkerLevel][place[WorkerLevel]] / sharers
		r.machineCPU[place[MachineLevel]] += (share - fromOwnWorker) * transferCPU
	}
	count(&r.senders, senders, -1)
	count(&r.receivers, receivers, -1)
	for _, place := range senders {
		for level, at := range place {
			r.pooled[level][at] = 0
		}
	}
	return crossing
}

func count(counts *[wholeCluster + 1][]float64, places []Place, step float64) {
	for _, place := range places {
		for level, at := range place {
			counts[level][at] += step
		}
	}
}
