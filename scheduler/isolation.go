package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// isolatedHosts are those that other jobs have to themselves, by number.
func (r *round) isolatedHosts(j *job, others *simulator.Fleet) map[int]bool {
	hosts := map[int]bool{}
	for _, other := range r.jobs {
		if other.ID == j.ID || other.settings.Isolation.Hosts == 0 {
			continue
		}
		its := map[int]int{}
		for _, machine := range other.placement.MachineOf {
			host := others.Machines[machine].HostIndex
			if its[host]++; other.settings.Isolation.Evicts || its[host] == others.HostWorkers(machine) {
				hosts[host] = true
			}
		}
	}
	return hosts
}

// hostsWanted is how many an isolated job can use.
func (r *round) hostsWanted(j *job) int {
	if r.snapshot.Rules == cluster.RulesDefault {
		return min(j.settings.Isolation.Hosts, j.settings.Workers, j.ExecutorCount())
	}
	return j.settings.Isolation.Hosts
}

// chooseHosts picks as many as an isolated job wants, or fewer: those that it has, then those with the fewest workers
// to evict, then the largest.
func (r *round) chooseHosts(j *job, others *simulator.Fleet) map[int]bool {
	type host struct {
		index, foreign, slots int
		isOwn                 bool
		standing              layout.Standing
		cpu                   float64
	}
	anywhere := *j
	anywhere.ownHosts = nil
	p, byIndex := r.problem(&anywhere, others, j.held), map[int]*host{}
	for machine := range others.Machines {
		m := &others.Machines[machine]
		isOwn := slices.Contains(p.Running.MachineOf, machine) && (len(j.Workers) > 0 || j.settings.Isolation.Evicts)
		if !isOwn && (!m.Assignable || len(m.Ports) == 0 || p.Standing(machine) >= layout.Closed || !cluster.HasAll(m.Tags, j.needs.Tags) ||
			others.HostWorkers(machine) > 0 && !j.settings.Isolation.Evicts) {
			continue
		}
		if byIndex[m.HostIndex] == nil {
			byIndex[m.HostIndex] = &host{index: m.HostIndex, foreign: others.HostWorkers(machine), standing: p.Standing(machine)}
		}
		h := byIndex[m.HostIndex]
		h.slots, h.cpu, h.isOwn = h.slots+len(m.Ports), h.cpu+m.CPU, h.isOwn || isOwn
	}
	unfitness := func(h *host) int {
		if h.isOwn {
			return -layout.NoLimit
		}
		return max(0, divideUp(j.settings.Workers, max(1, r.hostsWanted(j)))-h.slots)
	}
	chosen := map[int]bool{}
	for _, h := range slices.SortedFunc(maps.Values(byIndex), func(a, b *host) int {
		return cmp.Or(unfitness(a)-unfitness(b), a.foreign-b.foreign, cmp.Compare(a.standing, b.standing), cmp.Compare(b.cpu, a.cpu), a.index-b.index)
	}) {
		if len(chosen) < r.hostsWanted(j) || h.isOwn && len(j.Workers) > 0 {
			chosen[h.index] = true
		}
	}
	return chosen
}

// reserveByIsolating clears a job's hosts of other workers, if it then fits. Where Storm's isolation scheduler lacks the
// hosts, it stops every other topology; here only this one waits.
func (r *round) reserveByIsolating(j *job) bool {
	restore, hosts := r.checkpoint(), r.chooseHosts(j, r.without(j))
	isThere := func(machine int) bool { return hosts[r.fleet.Machines[machine].HostIndex] }
	victims := r.byRank(func(other *job) bool { return other != j && slices.ContainsFunc(other.placement.MachineOf, isThere) })
	// Their turn may have passed, and the room of what they had before be taken.
	isTooLate := slices.ContainsFunc(victims, func(victim *job) bool { return victim.layout != nil || j.sparesWorkers })
	if !isTooLate && (len(hosts) >= r.hostsWanted(j) || j.HasRun()) {
		r.rebook(victims, func(victim *job) {
			eviction := cluster.Eviction{For: j.ID, Why: fmt.Sprintf("%s is to have the host to itself, by %s", j.DisplayName(), cluster.KeyIsolatedTopologies)}
			r.evict(victim, eviction, func(slot cluster.Slot) bool { return isThere(r.fleet.IndexOf(slot.Supervisor)) })
		})
		if j.ownHosts = hosts; r.reserve(j) {
			return true
		}
	}
	reason, why := j.plan.Reason, j.plan.Why
	restore()
	j.plan.Reason, j.plan.Why, j.refusedBy = reason, why, r.fleet
	return false
}

func (r *round) hostOf(supervisorID string) string {
	if supervisor := r.supervisors[supervisorID]; supervisor != nil {
		return supervisor.HostName()
	}
	return r.snapshot.GoneHosts.Of(supervisorID)
}

// sharedHost names a host that an isolated job shares, and with whom, or is empty.
func (r *round) sharedHost(j *job) string {
	if j.settings.Isolation.Hosts == 0 {
		return ""
	}
	own := map[string]bool{}
	for _, worker := range j.plan.Workers {
		own[r.hostOf(worker.Supervisor)] = true
	}
	for _, other := range r.jobs {
		for _, worker := range other.plan.Workers {
			if host := r.hostOf(worker.Supervisor); other != j && own[host] {
				return host + " with " + other.DisplayName()
			}
		}
	}
	return ""
}
