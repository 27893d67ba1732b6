package scheduler

import (
	"cmp"
	"maps"
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
)

// copiesOf sums, by supervisor, the state that it holds of some executors. Each counts a little, so that an empty one does too.
func copiesOf(t *cluster.Topology) func(cluster.Executors) map[string]float64 {
	components, holders := t.ComponentsByID(), map[executor][]string{}
	for _, b := range t.Backups {
		holders[executor{b.Component, b.Executor}] = append(holders[executor{b.Component, b.Executor}], b.Supervisor)
	}
	return func(executors cluster.Executors) map[string]float64 {
		heldMB := map[string]float64{}
		for _, id := range slices.Sorted(maps.Keys(executors)) {
			for _, number := range executors[id] {
				for _, holder := range holders[executor{id, number}] {
					heldMB[holder] += *components[id].StateMB + 0.001
				}
			}
		}
		return heldMB
	}
}

func mostFirst(heldMB map[string]float64) []string {
	return slices.SortedFunc(maps.Keys(heldMB), func(a, b string) int { return cmp.Or(cmp.Compare(heldMB[b], heldMB[a]), cmp.Compare(a, b)) })
}

// restartAtCopies takes each worker of a repair to the host that has most of its state, or else into that one's rack, unless
// the placement is then clearly worse. The host that it ran on has all of it.
func (r *round) restartAtCopies(j *job) {
	others, held := r.without(j), copiesOf(j.Topology)
	current := r.confine(j, others, true)
	current.Standings = r.standings(j, others)
	l, isChanged := current.Loosened(), false
	l.HardCapacity = true
	for worker, executors := range l.Executors(j.graph) {
		heldMB := held(executors)
		if !l.Workers[worker].New || len(heldMB) == 0 {
			continue
		}
		for _, former := range j.FormerWorkers {
			if r.supervisors[former.Supervisor] != nil && former.Executors.Overlaps(executors) {
				heldMB[former.Supervisor] += heldMB[mostFirst(heldMB)[0]]
			}
		}
		for _, machine := range r.nearCopies(l, mostFirst(heldMB), l.MachineOf[worker]) {
			if l.Standing(machine) >= layout.Unfavoured || !l.Try(nil, []layout.Move{{What: worker, To: machine}}) {
				continue
			}
			if moved := judge(l); moved.prediction.OverloadedExecutors <= current.prediction.OverloadedExecutors && current.saving(moved) == 0 &&
				(moved.merit > current.merit-clearMargin || j.graph.IsMeasured() && !moved.isShort()) {
				isChanged = true
				break
			}
			l.Undo()
		}
	}
	if isChanged {
		r.adopt(j, current.Rearranged(l.Placement))
		j.plan.Why += "; workers then went to their tasks' copies, or near them"
	}
}

// nearCopies lists the machines that are better than the one that a worker has: the holders, then a few in the first one's rack.
func (r *round) nearCopies(l *layout.Layout, holders []string, own int) (machines []int) {
	const mostTried = 4
	holders = slices.DeleteFunc(holders, func(id string) bool { return r.supervisors[id] == nil })
	for _, id := range holders[:min(len(holders), mostTried)] {
		if l.Fleet.IndexOf(id) == own {
			return machines
		}
		machines = append(machines, l.Fleet.IndexOf(id))
	}
	if len(machines) == 0 || l.Fleet.Machines[machines[0]].RackIndex == l.Fleet.Machines[own].RackIndex {
		return machines
	}
	inRack := slices.DeleteFunc(l.Open(), func(machine int) bool {
		return l.Fleet.Machines[machine].RackIndex != l.Fleet.Machines[machines[0]].RackIndex
	})
	return append(machines, layout.Fittest(inRack, mostTried, l.SpareCPU)...)
}

// withoutSpares hides the free slots that stateful workers would restart in, were any one host lost. It gives nil if there are
// none, or if the round has a repair to make, which is what they are for.
func withoutSpares(snapshot *cluster.Snapshot) *cluster.Snapshot {
	spares, workers := map[string]int{}, map[[2]string]int{}
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		if t.HasRun() && t.UnplacedCount(t.Workers) > 0 {
			return nil
		} else if len(t.Backups) == 0 {
			continue
		}
		held := copiesOf(t)
		for _, worker := range t.Workers {
			if holders := mostFirst(held(worker.Executors)); len(holders) > 0 {
				workers[[2]string{worker.Supervisor, holders[0]}]++
				spares[holders[0]] = max(spares[holders[0]], workers[[2]string{worker.Supervisor, holders[0]}])
			}
		}
	}
	if len(spares) == 0 {
		return nil
	}
	spared, isTaken := *snapshot, map[cluster.Slot]bool{}
	for i := range snapshot.Topologies {
		for _, worker := range snapshot.Topologies[i].Workers {
			isTaken[worker.Slot] = true
		}
	}
	spared.Supervisors = slices.Clone(snapshot.Supervisors)
	for i := range spared.Supervisors {
		s := &spared.Supervisors[i]
		s.Ports = slices.DeleteFunc(slices.Clone(s.Ports), func(port int) bool {
			if isTaken[cluster.Slot{Supervisor: s.ID, Port: port}] {
				return false
			}
			spares[s.ID]--
			return spares[s.ID] >= 0
		})
	}
	return &spared
}

// sparingSlots plans new topologies without those slots, unless one of them would then go short.
func sparingSlots(snapshot *cluster.Snapshot, options Options) *cluster.Plan {
	if !HasWork(snapshot) {
		return withinBudgets(snapshot, options)
	}
	if spared := withoutSpares(snapshot); spared != nil {
		if options.ID == "" {
			options.ID = cluster.PlanID(snapshot, options.Seed)
		}
		isShort := func(r cluster.Reason) bool {
			return r.Code == cluster.WarnFewWorkers || r.Code == cluster.WarnOverCapacity || r.Code == cluster.WarnBrokenRule
		}
		if plan := withinBudgets(spared, options); !slices.ContainsFunc(plan.Topologies, func(p cluster.TopologyPlan) bool {
			return p.Code != "" || len(p.Evictions) > 0 || len(p.Changes) > 0 && slices.ContainsFunc(p.Warnings, isShort)
		}) {
			return plan
		}
	}
	return withinBudgets(snapshot, options)
}
