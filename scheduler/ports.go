package scheduler

import (
	"fmt"
	"maps"
	"slices"

	"stormbridge/cluster"
	"stormbridge/simulator"
)

// assignPorts turns each job's layout into workers. One that runs keeps its slot. A new one gets a port that no
// worker has just left, where there is one: a tuple still on its way to the old worker would kill the new.
func (r *round) assignPorts() {
	taken, justLeft := map[cluster.Slot]bool{}, map[cluster.Slot]bool{}
	for _, j := range r.jobs {
		if j.layout != nil {
			j.plan.Workers = j.keepRunningWorkers(r.fleet)
		}
		for _, worker := range j.plan.Workers {
			taken[worker.Slot] = true
		}
		for _, worker := range j.FormerWorkers {
			justLeft[worker.Slot] = true
		}
		for _, worker := range slices.Concat(j.evicted, j.Workers) {
			justLeft[worker.Slot] = true
		}
	}
	for _, j := range r.jobs {
		if j.layout == nil {
			continue
		}
		for i := range j.plan.Workers {
			if worker := &j.plan.Workers[i]; worker.Port == 0 {
				worker.Slot = freeSlot(r.supervisors[worker.Supervisor], taken, justLeft)
				taken[worker.Slot] = true
			}
		}
		cluster.SortWorkers(j.plan.Workers)
		j.plan.Changes = r.changes(j)
	}
}

func freeSlot(supervisor *cluster.Supervisor, taken, justLeft map[cluster.Slot]bool) cluster.Slot {
	var best cluster.Slot
	ports := supervisor.Ports
	if !slices.IsSorted(ports) {
		ports = slices.Sorted(slices.Values(ports))
	}
	for _, port := range ports {
		switch slot := (cluster.Slot{Supervisor: supervisor.ID, Port: port}); {
		case taken[slot]:
		case !justLeft[slot] && !slices.Contains(supervisor.RestingPorts, port):
			return slot
		case best.Port == 0:
			best = slot
		}
	}
	return best
}

// keepRunningWorkers lists the layout's workers, with a port for those that run already.
func (j *job) keepRunningWorkers(fleet *simulator.Fleet) []cluster.Worker {
	l := j.layout
	workers := make([]cluster.Worker, len(l.Workers))
	for index, executors := range l.Executors(j.graph) {
		workers[index] = cluster.Worker{Slot: cluster.Slot{Supervisor: fleet.Machines[l.MachineOf[index]].ID}, Executors: executors}
	}
	if running := len(l.Running.MachineOf); running > 0 {
		for index := range running {
			workers[index].Port = j.held[index].Port
		}
		return workers
	}
	j.renumberToKeepHeld(workers)
	return workers
}

// renumberToKeepHeld spares a restart wherever a rebalance made a worker of the same shape on the same
// supervisor. Executors of a component are alike, so their numbers can be exchanged, unless each
// was measured or the first is the target of a global grouping.
func (j *job) renumberToKeepHeld(workers []cluster.Worker) {
	if len(j.held) == 0 {
		return
	}
	alike := map[string]bool{}
	for _, component := range j.Components {
		alike[component.ID] = len(component.CPUUsed) <= 1
	}
	for _, stream := range j.Streams {
		alike[stream.To] = alike[stream.To] && stream.Grouping != cluster.Global
	}
	shape := func(worker cluster.Worker) string {
		text := fmt.Appendf(nil, "%q", worker.Supervisor)
		for _, id := range slices.Sorted(maps.Keys(worker.Executors)) {
			if numbers := worker.Executors[id]; !alike[id] {
				text = fmt.Appendf(text, "%q%v", id, slices.Sorted(slices.Values(numbers)))
			} else if len(numbers) > 0 {
				text = fmt.Appendf(text, "%q%d", id, len(numbers))
			}
		}
		return string(text)
	}
	heldByShape := map[string][]cluster.Worker{}
	for _, worker := range j.held {
		heldByShape[shape(worker)] = append(heldByShape[shape(worker)], worker)
	}
	kept := map[executor]bool{}
	for i := range workers {
		if key := shape(workers[i]); len(heldByShape[key]) > 0 {
			workers[i], heldByShape[key] = heldByShape[key][0], heldByShape[key][1:]
			for e := range each(workers[i].Executors) {
				kept[e] = true
			}
		}
	}
	next := map[string]int{}
	for _, worker := range workers {
		for id, numbers := range worker.Executors {
			for i := 0; worker.Port == 0 && i < len(numbers) && alike[id]; i++ {
				for kept[executor{id, next[id]}] {
					next[id]++
				}
				numbers[i] = next[id]
				next[id]++
			}
		}
	}
}
