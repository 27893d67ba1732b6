package scheduler

import (
	"errors"
	"fmt"
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// Workbench holds a cluster as it runs, to try changes to one topology at a time. It is safe for concurrent use.
type Workbench struct{ *round }

// NewWorkbench loads a valid snapshot.
func NewWorkbench(snapshot *cluster.Snapshot, options Options) Workbench {
	settled := *snapshot
	settled.FirstRound = false
	r := newRound(&settled, options)
	r.loadFleet(simulator.NewFleet(&settled))
	r.findSpecialties()
	return Workbench{r}
}

func (r *round) job(topologyID string) *job {
	if i := slices.IndexFunc(r.jobs, func(j *job) bool { return j.ID == topologyID }); i >= 0 {
		return r.jobs[i]
	}
	return nil
}

// placeAnew runs a round for one job alone, which has only the workers that it holds. It changes nothing of the
// workbench, and evicts nothing. The layout is nil if there is no room, and the job then has the reason.
func (w Workbench) placeAnew(j job, polishShare float64) *job {
	trial, index := *w.round, slices.Index(w.jobs, w.job(j.ID))
	trial.fleet, trial.jobs, trial.toPlace = w.without(w.jobs[index]), slices.Clone(w.jobs), 1
	j.held, j.rebalanced, j.placement, j.plan = j.Workers, false, simulator.Placement{}, cluster.TopologyPlan{}
	if trial.jobs[index] = &j; j.settings.Isolation.Evicts {
		j.ownHosts = trial.chooseHosts(&j, trial.fleet)
	}
	if trial.reserve(&j) {
		trial.improve(&j)
		trial.options.Effort *= polishShare
		trial.polishAll()
	} else {
		j.plan.Reason = (&diagnosis{round: &trial, job: &j, Problem: trial.problem(&j, trial.fleet, j.held)}).explain()
	}
	return &j
}

// Replace predicts a topology that differs from the cluster's own of its id, placed afresh in that one's stead.
// polishShare scales the long search, which only a large topology gets.
func (w Workbench) Replace(t cluster.Topology, polishShare float64) (cluster.Prediction, bool) {
	j := job{Topology: &t, settings: w.snapshot.Settings(&t)}
	j.graph = simulator.NewGraph(&t, j.settings, w.fleet)
	j.needs, t.Workers, t.FormerWorkers = layout.NewNeeds(j.graph, &j.settings), nil, nil
	placed := w.placeAnew(j, polishShare)
	if placed.layout == nil {
		return cluster.Prediction{}, false
	}
	return simulator.Predict(j.graph, w.without(w.job(t.ID)), placed.placement), true
}

// Predict simulates one of the cluster's topologies in other workers, which must hold all of its executors.
func (w Workbench) Predict(topologyID string, workers []cluster.Worker) cluster.Prediction {
	j := w.job(topologyID)
	others := w.without(j)
	return simulator.Predict(j.graph, others, simulator.NewPlacement(j.graph, others, workers))
}

// Recheck gives a move with today's predictions, or says why it no longer holds.
func (w Workbench) Recheck(m *cluster.Move) (*cluster.Move, error) {
	j := w.job(m.TopologyID)
	if j == nil {
		return nil, errors.New("the topology is gone")
	}
	workers := m.Applied(j.Workers)
	if workers == nil || j.UnplacedCount(j.Workers) > 0 || j.UnplacedCount(workers) != 0 {
		return nil, errors.New("the topology's workers have changed")
	}
	if err := w.allows(j, m); err != nil {
		return nil, err
	}
	now := *m
	now.Before, now.After = w.Predict(j.ID, j.Workers), w.Predict(j.ID, workers)
	// Half of the gain will do, so that a proposal does not come and go with the noise.
	switch least := w.snapshot.MinGain() / 2; {
	case m.Cause == cluster.CauseDrain && !slices.ContainsFunc(m.Stop, w.isDraining):
		return nil, errors.New("the host is no longer draining")
	case m.Cause == cluster.CausePrice && (now.After.PricePerHour > (1-least)*now.Before.PricePerHour || now.After.Headroom < 1),
		m.Cause == cluster.CauseGain && !relieves(now.Before, now.After, least) && (!m.IsStep || now.Gain() < 1-clearMargin):
		return nil, errors.New("it is no longer predicted to gain")
	}
	return &now, nil
}

// Undo gives the move that takes one back.
func (w Workbench) Undo(made *cluster.Move) (*cluster.Move, error) {
	j, back := w.job(made.TopologyID), cluster.Move{Stop: made.Start, Start: made.Stop}
	if j == nil || back.Applied(j.Workers) == nil {
		return nil, errors.New("the topology's workers have changed")
	}
	m := cluster.NewMove(j.Topology, back.Applied(j.Workers), w.hostOf)
	m.Cause, m.Why = cluster.CauseUndo, "it takes back plan "+made.ID
	return w.Recheck(m)
}

// allows holds a move to the budget, the pins and the checker.
func (w Workbench) allows(j *job, m *cluster.Move) error {
	switch budget := j.settings.MoveBudget(); {
	case m.Restarts() > budget:
		return fmt.Errorf("it would stop %s, and the restart budget is %d", cluster.Plural(m.Restarts(), "worker"), budget)
	case slices.ContainsFunc(m.Stop, j.IsPinned):
		return errors.New("it would restart a pinned component")
	}
	_, err := asItRuns(w.snapshot).With(w.snapshot, m)
	return err
}

func (r *round) isDraining(worker cluster.Worker) bool {
	return r.supervisors[worker.Supervisor] != nil && r.supervisors[worker.Supervisor].Draining
}
