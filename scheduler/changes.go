package scheduler

import (
	"iter"
	"maps"
	"slices"

	"stormbridge/cluster"
)

// executor names one across workers.
type executor struct {
	componentID string
	number      int
}

func each(executors cluster.Executors) iter.Seq[executor] {
	return func(yield func(executor) bool) {
		for id, numbers := range executors {
			for _, number := range numbers {
				if !yield(executor{id, number}) {
					return
				}
			}
		}
	}
}

// changes has one entry for each worker that the plan starts.
func (r *round) changes(j *job) []cluster.Change {
	lastRanOn, running := map[executor]cluster.Slot{}, map[cluster.Slot]cluster.Executors{}
	for _, worker := range j.FormerWorkers {
		for e := range each(worker.Executors) {
			lastRanOn[e] = worker.Slot
		}
		if j.rebalanced && r.isOffered(worker.Slot) {
			running[worker.Slot] = nil // It runs, though no worker of the plan can equal it unless it is held.
		}
	}
	for _, worker := range slices.Concat(j.evicted, j.Workers) {
		for e := range each(worker.Executors) {
			lastRanOn[e] = worker.Slot
		}
	}
	for _, worker := range j.held {
		running[worker.Slot] = worker.Executors
	}
	var changes []cluster.Change
	for _, worker := range j.plan.Workers {
		if worker.Executors.Equal(running[worker.Slot]) {
			delete(running, worker.Slot)
			continue
		}
		from := map[cluster.Slot]bool{}
		if len(lastRanOn) > 0 {
			for e := range each(worker.Executors) {
				if slot, known := lastRanOn[e]; known {
					from[slot] = true
				}
			}
		}
		change := cluster.Change{To: worker, From: slices.SortedFunc(maps.Keys(from), cluster.Slot.Compare)}
		changes = append(changes, change)
	}
	chargeStops(changes, running)
	for i := range changes {
		changes[i].Cause = r.cause(j, changes[i])
	}
	return changes
}

// chargeStops gives each worker that stops to the change that takes its slot or its executors, or else the first.
func chargeStops(changes []cluster.Change, stopped map[cluster.Slot]cluster.Executors) {
	charge := func(change *cluster.Change, slots ...cluster.Slot) {
		for _, slot := range slots {
			if _, stops := stopped[slot]; stops {
				change.Stops = append(change.Stops, slot)
				delete(stopped, slot)
			}
		}
	}
	for i := range changes {
		charge(&changes[i], changes[i].To.Slot)
	}
	for i := range changes {
		charge(&changes[i], changes[i].From...)
	}
	if len(changes) > 0 {
		charge(&changes[0], slices.SortedFunc(maps.Keys(stopped), cluster.Slot.Compare)...)
	}
}

func (r *round) cause(j *job, change cluster.Change) cluster.Code {
	switch {
	case slices.ContainsFunc(j.evicted, func(w cluster.Worker) bool { return slices.Contains(change.From, w.Slot) }):
		return cluster.CauseEvicted
	case j.rebalanced:
		return cluster.CauseRebalance
	case len(change.Stops) > 0 || slices.ContainsFunc(j.Workers, func(w cluster.Worker) bool { return slices.Contains(change.From, w.Slot) }):
		return cluster.CauseNoOtherRoom
	case slices.ContainsFunc(change.From, func(slot cluster.Slot) bool { return r.supervisors[slot.Supervisor] == nil }):
		return cluster.CauseSupervisorLost
	case len(change.From) > 0:
		return cluster.CauseWorkerLost
	case j.HasRun():
		return cluster.CauseRepair
	}
	return cluster.CauseNew
}
