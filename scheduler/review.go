package scheduler

import (
	"slices"

	"stormbridge/cluster"
)

// IsMassFailure reports whether so many of a cluster's executors were lost at once that neither its machines nor its
// measurements can be judged.
func IsMassFailure(lostExecutors, allExecutors int) bool {
	const leastShare = 0.4
	return lostExecutors > 0 && float64(lostExecutors) >= leastShare*float64(allExecutors)
}

// review adds verdicts to a round's plan. The moves of topologies in auto mode go into it, each on top of the last,
// for as long as the cluster's restart budget lasts.
func review(snapshot *cluster.Snapshot, plan *cluster.Plan, options Options) {
	left, frozen := snapshot.RestartBudget(), frozenBy(snapshot)
	for i := range plan.Topologies {
		left -= plan.Topologies[i].Restarts()
	}
	var w Workbench
	proposing := map[string]bool{}
	bench := func() Workbench {
		if w.round == nil {
			w = NewWorkbench(resting(snapshot, plan), options)
		}
		return w
	}
	for i := range plan.Topologies {
		t, p := &snapshot.Topologies[i], &plan.Topologies[i]
		switch settings := snapshot.Settings(t); {
		case len(t.Workers) == 0 || t.UnplacedCount(t.Workers) > 0 || len(p.Evictions) > 0:
		case frozen.Code != "":
			p.NotMoved = frozen
		case settings.Mode != cluster.Auto:
			proposing[t.ID] = true
		default:
			if p.Verdict = bench().propose(bench().jobs[i], min(left, settings.MoveBudget())); p.Proposal != nil && p.Proposal.Loses == "" {
				moved := job{Topology: t, settings: settings, plan: cluster.TopologyPlan{ID: t.ID, Workers: t.Workers, Basis: &w.jobs[i].graph.Basis}}
				moved.plan.Make(p.Proposal)
				w.warn(&moved)
				*p, w.round, left, plan.ID = moved.plan, nil, left-moved.plan.Restarts(), cluster.PlanID(snapshot, options.Seed)
			}
		}
	}
	if len(proposing) == 0 {
		return
	}
	verdicts := map[string]cluster.Verdict{}
	bench().ProposeAll(verdicts, func(t *cluster.Topology) bool { return proposing[t.ID] })
	for i := range plan.Topologies {
		if p := &plan.Topologies[i]; proposing[p.ID] {
			p.Verdict = verdicts[p.ID]
		}
	}
}

func frozenBy(snapshot *cluster.Snapshot) cluster.Reason {
	if snapshot.FirstRound {
		return cluster.Because(cluster.DeclinedFrozen, "Nimbus has only just taken over")
	}
	var lost, all int
	for i := range snapshot.Topologies {
		if t := &snapshot.Topologies[i]; t.HasRun() {
			lost, all = lost+t.UnplacedCount(t.Workers), all+t.ExecutorCount()
		}
	}
	if IsMassFailure(lost, all) {
		return cluster.Because(cluster.DeclinedFrozen, "%d of the cluster's %d executors have lost their slots", lost, all)
	}
	return cluster.Reason{}
}

// resting is the cluster after a plan, with the ports that it leaves marked.
func resting(snapshot *cluster.Snapshot, plan *cluster.Plan) *cluster.Snapshot {
	after := snapshot.After(plan)
	after.Supervisors = slices.Clone(after.Supervisors)
	supervisors := after.SupervisorsByID()
	for i := range after.Topologies {
		for _, worker := range cluster.Missing(snapshot.Topologies[i].Workers, after.Topologies[i].Workers) {
			if s := supervisors[worker.Supervisor]; s != nil {
				s.RestingPorts = append(slices.Clip(s.RestingPorts), worker.Port)
			}
		}
	}
	return after
}
