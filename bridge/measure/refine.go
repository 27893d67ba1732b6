package measure

import (
	"slices"

	"stormbridge/cluster"
	"stormbridge/simulator"
)

// leastTransferCPU is what a topology's transfers must cost, for their measurement to be more than noise.
const leastTransferCPU = 5

// refineCosts holds what a topology's workers spent on idling and transfers against what the calibrated simulator
// expects of that very window. The machines must have had room, since a full one cuts both short.
func (p *Probes) refineCosts(known *Knowledge, snapshot *cluster.Snapshot, t *cluster.Topology, window *Profile) {
	own := &cluster.Snapshot{Config: snapshot.Config, Topologies: []cluster.Topology{*t}}
	measuredCPU, hosts := 0.0, map[string]string{}
	for _, worker := range t.Workers {
		hosts[worker.Supervisor] = ""
		measuredCPU += p.workers[worker.Slot].window.transferCPU - simulator.Calibrated.SleepCPU // The sender wakes whatever it has to do.
	}
	for _, supervisor := range snapshot.Supervisors {
		if _, isUsed := hosts[supervisor.ID]; isUsed {
			own.Supervisors, hosts[supervisor.ID] = append(own.Supervisors, supervisor), supervisor.HostName()
		}
	}
	filled := &own.Topologies[0]
	filled.Components, filled.Streams = slices.Clone(t.Components), slices.Clone(t.Streams)
	window.Fill(filled, window.AtSecs)
	fleet := simulator.NewFleet(own)
	graph := simulator.NewGraph(filled, own.Settings(filled), fleet)
	expectedCPU := simulator.NewEvaluator(graph, fleet, len(t.Workers)).Evaluate(simulator.NewPlacement(graph, fleet, t.Workers)).TransferCPU
	for _, worker := range t.Workers {
		machine, found := known.Machines[hosts[worker.Supervisor]]
		if !found {
			continue
		}
		if spinCPU := p.workers[worker.Slot].window.spinCPU; spinCPU > 0 {
			machine.Idle = follow(machine.Idle, plausibleFactor(spinCPU/simulator.Calibrated.SpinCPU))
		}
		if graph.HasRates && expectedCPU > leastTransferCPU {
			machine.Transfer = follow(machine.Transfer, plausibleFactor(measuredCPU/expectedCPU))
		}
		known.Machines[hosts[worker.Supervisor]] = machine
	}
}

func plausibleFactor(factor float64) float64 { return min(8, max(0.125, factor)) }
