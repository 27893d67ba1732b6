package scheduler

import (
	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/simulator"
)

// Simulate predicts the placement that a valid snapshot holds, and places nothing.
func Simulate(snapshot *cluster.Snapshot) *cluster.Simulation {
	return SimulateWith(snapshot, simulator.NewFleet(snapshot))
}

// SimulateWith is Simulate on the snapshot's own empty fleet, whose costs the caller may have changed.
func SimulateWith(snapshot *cluster.Snapshot, fleet *simulator.Fleet) *cluster.Simulation {
	return simulate(snapshot, fleet, true)
}

// SimulateBriefly leaves out the rate with every spout flat out, which takes most of the time.
func SimulateBriefly(snapshot *cluster.Snapshot) *cluster.Simulation {
	return simulate(snapshot, simulator.NewFleet(snapshot), false)
}

func simulate(snapshot *cluster.Snapshot, fleet *simulator.Fleet, flatOut bool) *cluster.Simulation {
	r := newRound(snapshot, Options{})
	r.loadFleet(fleet)
	simulation := &cluster.Simulation{Format: cluster.Format, Topologies: make([]cluster.SimulatedTopology, len(r.jobs))}
	parallel.Do(len(r.jobs), func(i int) { simulation.Topologies[i] = r.simulate(r.jobs[i], flatOut) })
	for i := range snapshot.Supervisors {
		machine := &r.fleet.Machines[i]
		simulation.Supervisors = append(simulation.Supervisors, cluster.SimulatedSupervisor{
			ID: machine.ID, SimulatedCPU: simulatedCPU(r.fleet.Usage(i), machine), UsableCPU: machine.CPUPoints / machine.CoreSpeed,
		})
	}
	return simulation
}

func simulatedCPU(usage simulator.Usage, machine *simulator.Machine) cluster.SimulatedCPU {
	return cluster.SimulatedCPU{CPU: (usage.WorkCPU + usage.IdleCPU) / machine.CoreSpeed, IdleCPU: usage.IdleCPU / machine.CoreSpeed}
}

func (r *round) simulate(j *job, flatOut bool) cluster.SimulatedTopology {
	j.warnOfMeasurements()
	result := cluster.SimulatedTopology{ID: j.ID, Basis: j.graph.Basis, Warnings: j.plan.Warnings}
	if unplaced := j.UnplacedCount(j.held); unplaced > 0 || len(j.held) == 0 {
		result.Reason = cluster.Because(cluster.UnplacedInSnapshot, "%d of its %s are in no worker; `stormbridge plan` places them",
			unplaced, cluster.Plural(j.ExecutorCount(), "executor"))
		return result
	}
	others := r.without(j)
	evaluator := simulator.NewEvaluator(j.graph, others, len(j.held))
	evaluator.Evaluate(j.placement)
	result.Prediction, result.Traffic = evaluator.Prediction(), evaluator.Traffic()
	for i, worker := range j.held {
		cpu := simulatedCPU(evaluator.WorkerUsage(i), &others.Machines[j.placement.MachineOf[i]])
		result.Workers = append(result.Workers, cluster.SimulatedWorker{Slot: worker.Slot, SimulatedCPU: cpu})
	}
	if j.graph.HasRates {
		result.InputPerSec, result.SustainablePerSec = j.graph.InputPerSec, j.graph.InputPerSec*result.Headroom
	}
	if j.graph.HasRates && flatOut {
		result.FlatOutPerSec = j.graph.InputPerSec * simulator.FlatOut(j.graph, others, j.placement)
	}
	return result
}
