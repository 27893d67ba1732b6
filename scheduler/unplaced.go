package scheduler

import (
	"fmt"
	"slices"
	"strings"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/policy/start"
	"stormbridge/simulator"
)

// whyOverHeapCap finds an executor that no worker may hold. Its code is empty if there is none.
func (j *job) whyOverHeapCap(p *layout.Problem) cluster.Reason {
	for executor := range j.graph.CPU {
		component := j.graph.Component(executor)
		if !p.IsRunning(executor) && component.OnHeapMB > p.MaxHeapMB+simulator.Slack {
			return cluster.Because(cluster.UnplacedHeapCap,
				"one executor of %s asks for %g MB of heap, and %s is %g; raise that setting, since more supervisors will not help",
				component.ID, component.OnHeapMB, cluster.KeyMaxHeapMB, p.MaxHeapMB)
		}
	}
	return cluster.Reason{}
}

// whyNoRoom tells an executor that is too large from a shortage, and that from room in pieces too small to use.
func (r *round) whyNoRoom(j *job, p *layout.Problem) cluster.Reason {
	fleet := layout.New(p, "").Fleet
	if fleet.TotalFreeSlots() == 0 {
		return r.whyNoSlots()
	}
	for _, component := range j.graph.Components {
		if !slices.ContainsFunc(fleet.Machines, func(m simulator.Machine) bool { return m.Capacity.Holds(component.Request) }) {
			return cluster.Because(cluster.UnplacedTooLarge,
				"one executor of %s asks for %s, and no supervisor has that much even when empty; lower the request or add a larger supervisor",
				component.ID, describeResources(fleet, component.Request))
		}
	}
	request, free := j.unplacedRequest(fleet), start.FreeResources(fleet)
	var shortages []string
	for resource, amount := range request {
		if amount > free[resource]+simulator.Slack {
			shortages = append(shortages, fmt.Sprintf("%.10g %s with %.10g free", amount, fleet.ResourceNames[resource], free[resource]))
		}
	}
	if len(shortages) > 0 {
		return cluster.Because(cluster.UnplacedShortage, "asks for %s%s; add supervisors or free some room", strings.Join(shortages, ", and "), r.blacklistNote())
	}
	if needed, freeSlots := leastWorkers(p), fleet.TotalFreeSlots(); needed > freeSlots {
		return cluster.Because(cluster.UnplacedNoSlots, "needs at least %d workers with %s at %g, and %d slots are free%s; add slots or raise that setting",
			needed, cluster.KeyMaxHeapMB, p.MaxHeapMB, freeSlots, r.blacklistNote())
	}
	return cluster.Because(cluster.UnplacedFragmented,
		"asks for %s; the cluster has that much, but not in pieces that its executors fit, on supervisors with a free slot%s; add a supervisor",
		describeResources(fleet, request), r.blacklistNote())
}

// leastWorkers is a lower bound on the new workers that the unplaced executors need.
func leastWorkers(p *layout.Problem) int {
	unplaced := p.Unplaced()
	return max(divideUp(unplaced.Executors, p.MaxExecutorsPerWorker), workersFor(unplaced.HeapMB, p.MaxHeapMB))
}

func (r *round) whyNoSlots() cluster.Reason {
	if len(r.snapshot.Supervisors) == 0 {
		return cluster.Because(cluster.UnplacedNoSlots, "the cluster has no supervisor")
	}
	return cluster.Because(cluster.UnplacedNoSlots, "no slot is free on any of %d supervisors%s; add slots or kill a topology",
		len(r.snapshot.Supervisors), r.blacklistNote())
}

func (r *round) blacklistNote() string {
	blacklisted := 0
	for i := range r.snapshot.Supervisors {
		if r.snapshot.Supervisors[i].Blacklisted {
			blacklisted++
		}
	}
	if blacklisted == 0 {
		return ""
	}
	return fmt.Sprintf(" (%d blacklisted)", blacklisted)
}

func describeResources(fleet *simulator.Fleet, resources simulator.Resources) string {
	var parts []string
	for resource, amount := range resources {
		if amount > 0 {
			parts = append(parts, fmt.Sprintf("%.10g %s", amount, fleet.ResourceNames[resource]))
		}
	}
	return strings.Join(parts, ", ")
}
