package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"stormbridge/cluster"
	"stormbridge/simulator"
)

// mostSpared bounds the topologies for which a round asks whether one job can do without evicting them.
const mostSpared = 64

// evictFor reserves room for a job by evicting the fewest topologies of lower rank, whole. It evicts none unless the
// job then fits.
func (r *round) evictFor(j *job) bool {
	if r.snapshot.Rules != cluster.RulesRAS || j.plan.Code == cluster.UnplacedPortsHidden || j.settings.Isolation.Evicts || j.sparesWorkers {
		return false
	}
	candidates := r.byRank(func(other *job) bool {
		return other.rank > j.rank && len(other.placement.MachineOf) > 0 && !other.settings.Isolation.Evicts
	})
	slices.Reverse(candidates)
	// Those that do not run yet cost nothing.
	slices.SortStableFunc(candidates, func(a, b *job) int { return min(1, len(a.held)) - min(1, len(b.held)) })
	suffices := func(victims []*job) bool {
		restore := r.checkpoint()
		defer restore()
		r.evictWhole(victims, j)
		return r.fits(*j, r.without(j))
	}
	if len(candidates) == 0 || !suffices(candidates) {
		return false
	}
	// RAS would go from the lowest rank up, as far as it must. Among the equals of the last, any will do.
	count := 1 + sort.Search(len(candidates)-1, func(i int) bool { return suffices(candidates[:i+1]) })
	for last := candidates[count-1]; count < len(candidates) && candidates[count].isPeerOf(last); {
		count++
	}
	victims := r.fewest(candidates[:count], suffices)
	restore := r.checkpoint()
	if r.evictWhole(victims, j); !r.reserve(j) {
		restore()
		return false
	}
	return true
}

func (j *job) isPeerOf(other *job) bool {
	return j.Owner == other.Owner && j.settings.Priority == other.settings.Priority
}

// fewest spares all that it can: the highest priority first, and among equals the largest. One topology that
// suffices by itself, and is smaller than those, goes instead.
func (r *round) fewest(candidates []*job, suffices func([]*job) bool) []*job {
	sizes, class := map[*job]float64{}, map[*job]int{}
	for i, c := range candidates {
		if class[c] = i; i > 0 && c.isPeerOf(candidates[i-1]) {
			class[c] = class[candidates[i-1]]
		}
		sizes[c] = r.runningShare(c)
	}
	order := slices.Clone(candidates)
	slices.Reverse(order)
	slices.SortStableFunc(order, func(a, b *job) int { return cmp.Or(class[b]-class[a], cmp.Compare(sizes[b], sizes[a])) })
	victims := candidates
	for _, c := range order[:min(len(order), mostSpared)] {
		if rest := slices.DeleteFunc(slices.Clone(victims), func(v *job) bool { return v == c }); len(rest) > 0 && suffices(rest) {
			victims = rest
		}
	}
	size := 0.0
	for _, victim := range victims {
		size += sizes[victim]
	}
	for _, c := range candidates[:min(len(candidates), mostSpared)] {
		if len(victims) > 1 && sizes[c] <= size+simulator.Slack && suffices([]*job{c}) {
			return []*job{c}
		}
	}
	return victims
}

// runningShare is the share of the cluster that a job's running workers hold.
func (r *round) runningShare(j *job) float64 {
	request := r.fleet.NewLoad().Request
	for executor, worker := range simulator.NewPlacement(j.graph, r.fleet, j.held).WorkerOf {
		if worker != simulator.Unplaced {
			request.Add(j.graph.Component(executor).Request, 1)
		}
	}
	return r.fleet.Capacity[:simulator.MemoryMB+1].DominantShare(request[:simulator.MemoryMB+1]) + float64(len(j.held))/float64(max(1, r.fleet.Slots))
}

func (r *round) evictWhole(victims []*job, forJob *job) {
	r.rebook(victims, func(victim *job) {
		why := fmt.Sprintf("%s needs the room, and ranks higher: ", forJob.DisplayName())
		switch {
		case victim.Owner != forJob.Owner:
			why += "its user is less far beyond their guarantee"
		case victim.settings.Priority != forJob.settings.Priority:
			why += fmt.Sprintf("its priority is %d, against %d", forJob.settings.Priority, victim.settings.Priority)
		default:
			why += "their priority is the same, so their age decides"
		}
		r.evict(victim, cluster.Eviction{For: forJob.ID, Why: why}, func(cluster.Slot) bool { return true })
	})
}

// evict takes some of a job's workers, and all that it has reserved. The caller books that.
func (r *round) evict(j *job, eviction cluster.Eviction, isEvicted func(cluster.Slot) bool) {
	for _, worker := range j.held {
		if isEvicted(worker.Slot) {
			j.evicted, eviction.Stops = append(slices.Clip(j.evicted), worker), append(eviction.Stops, worker.Slot)
		}
	}
	if len(eviction.Stops) > 0 {
		spared := func(workers []cluster.Worker) []cluster.Worker {
			return slices.DeleteFunc(slices.Clone(workers), func(w cluster.Worker) bool { return isEvicted(w.Slot) })
		}
		t := *j.Topology
		t.Workers, t.Stalled = spared(t.Workers), true
		t.FormerWorkers = slices.DeleteFunc(slices.Clone(t.FormerWorkers), func(w cluster.FormerWorker) bool { return slices.Contains(eviction.Stops, w.Slot) })
		j.Topology, j.held, j.plan.Evictions = &t, spared(j.held), append(slices.Clip(j.plan.Evictions), eviction)
	}
	r.release(j)
}
