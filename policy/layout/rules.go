package layout

import (
	"stormbridge/cluster"
	"stormbridge/simulator"
)

// RefusesWorker names the rule by which a machine takes no further worker, or is empty.
func (l *Layout) RefusesWorker(machine int) cluster.Rule {
	switch m := &l.Fleet.Machines[machine]; {
	case !m.Assignable && m.IsCordoned():
		return cluster.RuleCordon
	case !m.Assignable:
		return cluster.RuleBlacklist
	case l.Standing(machine) >= Closed:
		return cluster.RuleIsolation
	case len(l.Needs.Tags) > 0 && !cluster.HasAll(m.Tags, l.Needs.Tags):
		return cluster.RuleTags
	case l.MaxWorkersPerHost > 0 && l.onHost[m.HostIndex] >= l.MaxWorkersPerHost:
		return cluster.RuleHostWorkers
	case l.Fleet.FreeSlots(machine) <= 0:
		return cluster.RuleSlots
	}
	return ""
}

// RefusesOn names the rule by which a machine takes no further executor of a component, whatever its room, or is empty.
func (l *Layout) RefusesOn(machine, component int) cluster.Rule {
	switch needs := &l.Needs.Components[component]; {
	case needs.Tags != nil && !cluster.HasAll(l.Fleet.Machines[machine].Tags, needs.Tags):
		return cluster.RuleTags
	case needs.MostOnMachine > 0 && l.onMachine[machine].count(component) >= needs.MostOnMachine:
		return cluster.RuleSpread
	}
	return ""
}

// Refuses names the rule by which a worker takes no further executor of a component, or is empty. Every start and
// search goes by this, and so do the reasons.
func (l *Layout) Refuses(worker, component int) cluster.Rule {
	w, machine := &l.Workers[worker], l.MachineOf[worker]
	if rule := l.RefusesOn(machine, component); rule != "" {
		return rule
	}
	if len(w.Members) == 0 {
		if rule := l.RefusesWorker(machine); rule != "" {
			return rule
		}
		if l.InUse >= l.MaxWorkers {
			return cluster.RuleWorkers
		}
	} else if len(w.Members) >= l.MaxExecutorsPerWorker || l.OneComponentPerWorker && w.held.count(component) < len(w.Members) {
		return cluster.RuleCompany
	}
	for _, other := range l.Needs.Components[component].Incompatible {
		if w.held.count(other) > 0 {
			return cluster.RuleCompany
		}
	}
	if w.HeapMB+l.Graph.Components[component].OnHeapMB+l.overhead(worker, component).heapMB > l.MaxHeapMB+simulator.Slack {
		return cluster.RuleHeap
	}
	if l.HardCapacity {
		return l.Lacks(worker, component)
	}
	return ""
}

// Lacks names a declared resource that a worker's machine is short of for one more executor of a component, or is empty.
func (l *Layout) Lacks(worker, component int) cluster.Rule {
	o, free := l.overhead(worker, component), l.Fleet.Free(l.MachineOf[worker])
	for resource, amount := range l.Graph.Components[component].Request {
		switch resource {
		case simulator.CPU:
			amount += o.cpu
		case simulator.MemoryMB:
			amount += o.workerMB + o.machineMB
		}
		if amount > simulator.Slack && amount > free[resource]+simulator.Slack {
			return cluster.Rule(l.Fleet.ResourceNames[resource])
		}
	}
	return ""
}

// Fits reports whether a worker may take one more executor of a component within its machine's declared capacity.
func (l *Layout) Fits(worker, component int) bool {
	return l.Refuses(worker, component) == "" && (l.HardCapacity || l.Lacks(worker, component) == "")
}

// Open lists the machines that would take a further worker.
func (l *Layout) Open() []int {
	machines := make([]int, 0, len(l.Fleet.Machines))
	for machine := range l.Fleet.Machines {
		if l.RefusesWorker(machine) == "" {
			machines = append(machines, machine)
		}
	}
	return machines
}

// OpenSlots counts the further workers that the machines would take.
func (l *Layout) OpenSlots() (total int) {
	takenOnHost := map[int]int{}
	for _, machine := range l.Open() {
		slots := l.Fleet.FreeSlots(machine)
		if host := l.Fleet.Machines[machine].HostIndex; l.MaxWorkersPerHost > 0 {
			slots = min(slots, l.MaxWorkersPerHost-l.onHost[host]-takenOnHost[host])
			takenOnHost[host] += slots
		}
		total += slots
	}
	return total
}

// KeepsRules reports whether the layout's own workers could be placed as they are.
func (l *Layout) KeepsRules() bool {
	afresh := *l.Problem
	afresh.Running = simulator.NewPlacement(l.Graph, l.Others, nil)
	trial := New(&afresh, "")
	for worker, machine := range l.MachineOf {
		trial.AddWorker(machine)
		for _, executor := range l.Workers[worker].Members {
			if trial.Refuses(worker, l.Graph.ComponentOf[executor]) != "" {
				return false
			}
			trial.Put(executor, worker)
		}
	}
	return true
}
