package scheduler

import (
	"cmp"
	"slices"

	"stormbridge/cluster"
)

// placeAll serves isolated topologies first, then those that have run, then new ones, and each kind by rank.
func (r *round) placeAll() {
	r.rankJobs()
	r.findSpecialties()
	r.toPlace = len(r.byRank(func(j *job) bool { return j.UnplacedCount(j.Workers) > 0 }))
	served := map[*job]bool{}
	isUnserved := func(j *job) bool { return !served[j] && !j.isHeldBack() && j.UnplacedCount(j.Workers) > 0 }
	next := func(isChosen func(*job) bool) []*job {
		jobs := r.byRank(func(j *job) bool { return isUnserved(j) && isChosen(j) })
		for _, j := range jobs {
			served[j] = true
		}
		return jobs
	}
	serveInTurn := func(jobs []*job) {
		for i, j := range jobs {
			j.waitingBehind = len(jobs) - 1 - i + len(r.byRank(isUnserved))
			if j.settings.Isolation.Evicts {
				j.waitingBehind = 0 // No other can use the slots of its hosts.
			}
			if r.reserve(j) {
				r.improve(j)
			}
		}
	}
	serveInTurn(next(func(j *job) bool { return j.settings.Isolation.Evicts }))
	wereRunning := next((*job).HasRun)
	// With no worker left, a topology has no way on but a free slot.
	slices.SortStableFunc(wereRunning, func(a, b *job) int { return min(1, len(a.Workers)) - min(1, len(b.Workers)) })
	serveInTurn(wereRunning)
	// All new topologies get room first. Improving one then uses only what is left, and cannot crowd another out.
	r.admit(next(func(*job) bool { return true }))
	r.serveAgain()
	r.improveAll()
	// The searches have moved the gaps, and a reason must hold for the cluster as the round leaves it.
	for _, j := range r.byRank((*job).isWaiting) {
		if j.refusedBy != r.fleet {
			r.reserve(j)
		}
	}
	r.improveAll()
	for _, j := range r.byRank(func(j *job) bool { return j.layout != nil && len(j.Backups) > 0 && !j.rebalanced }) {
		r.restartAtCopies(j)
	}
	r.explainAll()
}

func (r *round) rankJobs() {
	if r.snapshot.Rules == cluster.RulesRAS {
		for i, rank := range r.snapshot.Ranks() {
			r.jobs[i].rank = rank
		}
	}
}

// byRank lists some jobs in the order of service. Under default rules that is by age.
func (r *round) byRank(isChosen func(*job) bool) (jobs []*job) {
	for _, j := range r.jobs {
		if isChosen(j) {
			jobs = append(jobs, j)
		}
	}
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.LaunchTimeSecs, b.LaunchTimeSecs)) })
	return jobs
}

// admit finds room for new topologies. If all fit, their order is free to serve the packing. Otherwise each, by
// rank, gets what is left, or has those so far packed anew with it.
func (r *round) admit(submitted []*job) {
	r.packTogether(r.withinTotals(submitted))
	for i, j := range submitted {
		if j.waitingBehind = len(submitted) - 1 - i; j.layout == nil && !r.reserve(j) {
			r.packAnewWith(j)
		}
	}
}

// packAnewWith packs a job together with those whose layouts are still only reserved.
func (r *round) packAnewWith(j *job) bool {
	r.packTogether(r.byRank(func(other *job) bool { return other == j || other.layout != nil && !other.isImproved }))
	return j.layout != nil
}

// serveAgain gives those that still wait the room that has come free since their turn, or that of lower ranks. Going by
// rank, none is evicted once it has evicted, and the evicted get their turn.
func (r *round) serveAgain() {
	for _, j := range r.byRank(func(*job) bool { return true }) {
		if j.waitingBehind = 0; j.isWaiting() && (j.refusedBy == r.fleet || !r.reserve(j) && !r.packAnewWith(j)) {
			r.evictFor(j)
		}
	}
}

// improveAll searches from every layout that is only reserved.
func (r *round) improveAll() {
	for _, j := range r.byRank(func(j *job) bool { return j.layout != nil && !j.isImproved }) {
		r.improve(j)
	}
	r.polishAll()
}
