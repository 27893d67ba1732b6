package cluster

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// Pools are the resources that each user is guaranteed: cpu, memory and generic ones.
type Pools map[string]map[string]float64

// Storm's strategies for the order of topologies.
const (
	priorityStrategies = "org.apache.storm.scheduler.resource.strategies.priority."
	priorityDefault    = priorityStrategies + "DefaultSchedulingPriorityStrategy"
	priorityFIFO       = priorityStrategies + "FIFOSchedulingPriorityStrategy"
	priorityGeneric    = priorityStrategies + "GenericResourceAwareSchedulingPriorityStrategy"
)

// Ranks gives each topology its place, from 0, in the order in which RAS serves them and the reverse of that in which
// it evicts them. Topologies that nothing tells apart share a rank, so that neither evicts the other.
func (s *Snapshot) Ranks() []int {
	r := newRanking(s)
	ranks, last := make([]int, len(s.Topologies)), -1
	for turn := range ranks {
		next := r.next()
		if ranks[next] = turn; last >= 0 && s.Topologies[last].Owner == s.Topologies[next].Owner && r.compare(last, next) == 0 {
			ranks[next] = ranks[last]
		}
		last = next
	}
	return ranks
}

// ranking follows DefaultSchedulingPriorityStrategy and its two subclasses.
type ranking struct {
	topologies []Topology
	priorities []int
	requests   []demand
	strategy   string
	users      []*user
	// left is what the topologies so far leave of the cluster.
	left       demand
	newestSecs int64
}

type user struct {
	// waiting are its topologies, the next first.
	waiting []int
	// beyond is what its topologies so far ask for, less its guarantee.
	beyond demand
}

// The names of resources in a pool.
const poolCPU, poolMemory = "cpu", "memory"

func newRanking(s *Snapshot) *ranking {
	settings := lookup{cluster: s.Config}
	r := &ranking{topologies: s.Topologies, strategy: settings.text(KeyPriorityStrategy), left: demand{poolCPU: 0, poolMemory: 0}}
	for i := range s.Supervisors {
		r.left[poolCPU] += s.Supervisors[i].CPU
		r.left[poolMemory] += s.Supervisors[i].MemoryMB
		if r.strategy == priorityGeneric {
			r.left.add(s.Supervisors[i].Resources, 1)
		}
	}
	pools, _ := settings.value(KeyUserPools).(Pools)
	users := map[string]*user{}
	for i := range s.Topologies {
		t := &s.Topologies[i]
		if users[t.Owner] == nil {
			users[t.Owner] = &user{beyond: demand{}}
			users[t.Owner].beyond.add(pools[t.Owner], -1)
		}
		users[t.Owner].waiting = append(users[t.Owner].waiting, i)
		r.priorities, r.requests = append(r.priorities, lookup{t.Config, s.Config}.priority()), append(r.requests, t.request())
		r.newestSecs = max(r.newestSecs, t.LaunchTimeSecs)
	}
	for _, owner := range slices.Sorted(maps.Keys(users)) {
		slices.SortStableFunc(users[owner].waiting, r.compare)
		r.users = append(r.users, users[owner])
	}
	return r
}

// request counts each region of shared memory once, as Storm's estimate does.
func (t *Topology) request() demand {
	total, regions := demand{}, map[string]bool{}
	for i := range t.Components {
		c, count := &t.Components[i], float64(t.Components[i].Executors)
		total[poolCPU] += count * c.CPU
		total[poolMemory] += count * (c.OnHeapMB + c.OffHeapMB)
		total.add(c.Resources, count)
		for _, region := range c.SharedMemory {
			if !regions[region.Name] {
				regions[region.Name] = true
				total[poolMemory] += region.OnHeapMB + region.OffHeapWorkerMB + region.OffHeapNodeMB
			}
		}
	}
	return total
}

// compare orders one user's topologies.
func (r *ranking) compare(a, b int) int {
	return cmp.Or(r.priorities[a]-r.priorities[b], cmp.Compare(r.topologies[a].LaunchTimeSecs, r.topologies[b].LaunchTimeSecs))
}

// next takes the topology of the user who would be least beyond the guarantee. A draw goes to one that runs.
func (r *ranking) next() int {
	var first *user
	var firstScore float64
	for _, u := range r.users {
		if len(u.waiting) == 0 {
			continue
		}
		if score := r.score(u); first == nil || score < firstScore ||
			score == firstScore && len(r.topologies[u.waiting[0]].Workers) > 0 && len(r.topologies[first.waiting[0]].Workers) == 0 {
			first, firstScore = u, score
		}
	}
	next := first.waiting[0]
	first.waiting = first.waiting[1:]
	first.beyond.add(r.requests[next], 1)
	for name := range r.left {
		r.left[name] -= r.requests[next][name]
	}
	return next
}

func (r *ranking) score(u *user) float64 {
	score := math.Inf(-1)
	for name, left := range r.left {
		if left <= 0 {
			score = math.MaxFloat64
			break
		}
		score = max(score, (u.beyond[name]+r.requests[u.waiting[0]][name])/left)
	}
	if r.strategy != priorityFIFO || score < 0 {
		return score
	}
	// Beyond the guarantee, the youngest goes first.
	slices.SortStableFunc(u.waiting, func(a, b int) int { return cmp.Compare(r.topologies[b].LaunchTimeSecs, r.topologies[a].LaunchTimeSecs) })
	return float64(r.newestSecs - r.topologies[u.waiting[0]].LaunchTimeSecs)
}
