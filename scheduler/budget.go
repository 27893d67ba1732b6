package scheduler

import "stormbridge/cluster"

// withinBudgets plans the round, and again without the restarts that pass a budget. Holding the finished plan to it
// covers every way in which a round can stop a worker.
func withinBudgets(snapshot *cluster.Snapshot, options Options) *cluster.Plan {
	sparing := map[string]bool{}
	for {
		r := newRound(snapshot, options)
		for _, j := range r.jobs {
			j.sparesWorkers = sparing[j.ID]
		}
		plan, before := r.plan(), len(sparing)
		if r.blameOverspending(sparing); len(sparing) == before {
			return plan
		}
	}
}

// blameOverspending marks the topologies for whose sake a budget is passed.
func (r *round) blameOverspending(blamed map[string]bool) {
	left := r.snapshot.RestartBudget()
	// What is left to spend goes to those that could not do without it.
	for _, j := range append(r.byRank(func(j *job) bool { return !j.rebalanced }), r.byRank(func(j *job) bool { return j.rebalanced })...) {
		restarts := j.plan.Restarts()
		if restarts <= min(left, j.settings.RestartBudget) {
			left -= restarts
			continue
		}
		for _, eviction := range j.plan.Evictions {
			blamed[eviction.For] = true
		}
		if len(j.plan.Evictions) == 0 || !j.sparesWorkers && len(j.plan.Changes) > 0 {
			blamed[j.ID] = true
		}
	}
}
