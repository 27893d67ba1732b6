package measure

import (
	"cmp"
	"slices"
	"sort"

	"stormbridge/cluster"
	"stormbridge/simulator"
)

// replay is a topology's window, posed to the simulator with the calibrated costs.
type replay struct {
	// hosts is by worker, and empty where the supervisor is gone.
	hosts     []string
	fleet     *simulator.Fleet
	graph     *simulator.Graph
	placement simulator.Placement
}

func newReplay(known *Knowledge, snapshot *cluster.Snapshot, t *cluster.Topology, window *Profile) *replay {
	own, hosts := &cluster.Snapshot{Config: snapshot.Config, Topologies: []cluster.Topology{*t}}, map[string]string{}
	for _, worker := range t.Workers {
		hosts[worker.Supervisor] = ""
	}
	for _, supervisor := range snapshot.Supervisors {
		if _, isUsed := hosts[supervisor.ID]; isUsed {
			machine := known.Machines[supervisor.HostName()]
			supervisor.Measured = cluster.MeasuredMachine{CPU: machine.CPU, Speed: machine.Speed}
			own.Supervisors, hosts[supervisor.ID] = append(own.Supervisors, supervisor), supervisor.HostName()
		}
	}
	filled := &own.Topologies[0]
	filled.Components, filled.Streams = slices.Clone(t.Components), slices.Clone(t.Streams)
	window.Fill(filled, window.AtSecs)
	r := &replay{fleet: simulator.NewFleet(own)}
	r.graph = simulator.NewGraph(filled, own.Settings(filled), r.fleet)
	r.placement = simulator.NewPlacement(r.graph, r.fleet, t.Workers)
	for _, worker := range t.Workers {
		r.hosts = append(r.hosts, hosts[worker.Supervisor])
	}
	return r
}

func (r *replay) simulate(factor float64) *simulator.Estimate {
	r.fleet.Costs = simulator.Calibrated.Refined(cluster.CostFactors{Idle: factor, Transfer: factor})
	return simulator.NewEvaluator(r.graph, r.fleet, len(r.hosts)).Evaluate(r.placement)
}

// leastTransferCPU is what a topology's transfers must cost, for their measurement to be more than noise.
const leastTransferCPU = 5

// refineCosts holds what a topology's workers spent on idling and transfers against what the calibrated simulator
// expects of that very window. The machines must have had room, since a full one cuts both short.
func (p *Probes) refineCosts(known *Knowledge, t *cluster.Topology, r *replay) {
	measuredCPU, expectedCPU := 0.0, r.simulate(1).TransferCPU
	for _, worker := range t.Workers {
		measuredCPU += p.workers[worker.Slot].window.transferCPU - simulator.Calibrated.SleepCPU // The sender wakes whatever it has to do.
	}
	for i, worker := range t.Workers {
		machine, found := known.Machines[r.hosts[i]]
		if !found {
			continue
		}
		if spinCPU := p.workers[worker.Slot].window.spinCPU; spinCPU > 0 {
			machine.Idle = follow(machine.Idle, plausibleFactor(spinCPU/simulator.Calibrated.SpinCPU))
		}
		if r.graph.HasRates && expectedCPU > leastTransferCPU {
			machine.Transfer = follow(machine.Transfer, plausibleFactor(measuredCPU/expectedCPU))
		}
		known.Machines[r.hosts[i]] = machine
	}
}

func plausibleFactor(factor float64) float64 { return min(8, max(0.125, factor)) }

// boundCosts is for full machines, which show only this: what they carried, they can carry. Costs that say otherwise are
// too high, and would have the search shun every boundary. If no plausible factor explains the window, the fault is elsewhere.
func boundCosts(known *Knowledge, r *replay) {
	const steps, leastSteps = 32, 8
	tooHigh := leastSteps + sort.Search(steps+1-leastSteps, func(i int) bool { return r.simulate(float64(leastSteps+i)/steps).Headroom < 1 })
	if tooHigh == leastSteps || !r.graph.HasRates {
		return
	}
	most := float64(tooHigh-1) / steps
	for _, host := range slices.Compact(slices.Sorted(slices.Values(r.hosts))) {
		if machine, found := known.Machines[host]; found {
			machine.Idle, machine.Transfer = bounded(machine.Idle, most), bounded(machine.Transfer, most)
			known.Machines[host] = machine
		}
	}
}

// bounded falls quickly to a bound under 1. It rises slowly, so that one odd window does not hold it down for good.
func bounded(factor, most float64) float64 {
	const fallWeight, riseWeight = 0.5, 0.01
	switch now := cmp.Or(factor, 1); {
	case most > now:
		return now + riseWeight*(most-now)
	case most < 1:
		return now + fallWeight*(most-now)
	}
	return factor
}
