// Package scheduler makes one round's decisions: what must change, which layouts to try, and which one wins.
// It is pure. It touches no network, file, clock or global random source, so the same snapshot and seed give
// the same plan in the daemon, the CLI and the tests, on any number of cores.
package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"stormbridge/cluster"
	"stormbridge/simulator"
)

// DefaultSeed is the daemon's seed, and the CLI's unless it is told otherwise.
const DefaultSeed = 1

// Options tune a round.
type Options struct {
	Seed uint64
	// PredictAll adds a prediction for topologies that do not change, too.
	PredictAll bool
}

// HasWork reports whether any executor lacks a slot. If none does, a round changes nothing.
func HasWork(snapshot *cluster.Snapshot) bool {
	return slices.ContainsFunc(snapshot.Topologies, func(t cluster.Topology) bool { return t.UnplacedCount(t.Workers) > 0 })
}

// CheckedRound is Round, with its plan vetted by the checker. Nothing else should reach a cluster or a user.
func CheckedRound(snapshot *cluster.Snapshot, options Options) (*cluster.Plan, error) {
	plan := Round(snapshot, options)
	if plan.ID == "" {
		return plan, nil // It is the snapshot's own workers.
	}
	if err := cluster.Check(snapshot, plan); err != nil {
		return nil, fmt.Errorf("the plan breaks a rule, which is a bug in stormbridge: %w", err)
	}
	return plan, nil
}

// Round plans one round from a valid snapshot, which it does not change.
func Round(snapshot *cluster.Snapshot, options Options) *cluster.Plan {
	r := newRound(snapshot, options)
	plan := &cluster.Plan{Format: cluster.Format}
	if hasWork := HasWork(snapshot); hasWork || options.PredictAll {
		r.loadFleet(simulator.NewFleet(snapshot))
		if hasWork {
			plan.ID = cluster.PlanID(snapshot, options.Seed)
			r.placeAll()
			r.assignPorts()
		}
		r.predict()
	}
	for _, j := range r.jobs {
		r.warn(j)
		plan.Topologies = append(plan.Topologies, j.plan)
	}
	return plan
}

type round struct {
	snapshot    *cluster.Snapshot
	options     Options
	supervisors map[string]*cluster.Supervisor
	jobs        []*job
	// fleet holds every job's current placement.
	fleet *simulator.Fleet
	// toPlace counts the jobs that have executors with no slot.
	toPlace int
}

func newRound(snapshot *cluster.Snapshot, options Options) *round {
	r := &round{snapshot: snapshot, options: options, supervisors: snapshot.SupervisorsByID()}
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		r.jobs = append(r.jobs, &job{Topology: t, settings: snapshot.Settings(t), plan: cluster.TopologyPlan{ID: t.ID, Workers: t.Workers}})
	}
	return r
}

// loadFleet books the healthy workers, and those of rebalanced topologies: they still run, so no other
// topology may take their slots before their own has had its turn.
func (r *round) loadFleet(empty *simulator.Fleet) {
	r.fleet = empty
	var footprints []simulator.Footprint
	taken := map[cluster.Slot]bool{}
	for _, j := range r.jobs {
		for _, worker := range j.Workers {
			taken[worker.Slot] = true
		}
	}
	for _, j := range r.jobs {
		j.graph = simulator.NewGraph(j.Topology, j.settings, r.fleet)
		j.held = j.Workers
		j.rebalanced = len(j.Workers) == 0 && slices.ContainsFunc(j.FormerWorkers, func(w cluster.FormerWorker) bool { return r.isOffered(w.Slot) })
		for _, worker := range j.FormerWorkers {
			if j.rebalanced && !worker.Regrouped && worker.Executors.Count() > 0 && r.isOffered(worker.Slot) && !taken[worker.Slot] {
				taken[worker.Slot] = true
				j.held = append(slices.Clip(j.held), worker.Worker)
			}
		}
		j.plan.Workers = j.held
		j.placement = simulator.NewPlacement(j.graph, r.fleet, j.held)
		r.fleet.AddPlacement(j.graph, j.placement, 1)
		j.footprint = simulator.NewFootprint(j.graph, r.fleet, j.placement)
		footprints = append(footprints, j.footprint)
	}
	r.fleet.AddFootprints(1, footprints...)
}

func (r *round) isOffered(slot cluster.Slot) bool {
	supervisor := r.supervisors[slot.Supervisor]
	return supervisor != nil && slices.Contains(supervisor.Ports, slot.Port)
}

// placeAll serves topologies that were running before new ones, and each kind by priority and then age.
func (r *round) placeAll() {
	var wereRunning, submitted []*job
	for _, j := range r.jobs {
		switch {
		case j.UnplacedCount(j.Workers) == 0:
		case j.HasRun():
			wereRunning = append(wereRunning, j)
		default:
			submitted = append(submitted, j)
		}
	}
	r.toPlace = len(wereRunning) + len(submitted)
	slices.SortStableFunc(wereRunning, func(a, b *job) int {
		// With no worker left, a topology has no way on but a free slot.
		return cmp.Or(min(1, len(a.Workers))-min(1, len(b.Workers)), r.comparePriority(a, b), cmp.Compare(a.LaunchTimeSecs, b.LaunchTimeSecs))
	})
	slices.SortStableFunc(submitted, func(a, b *job) int {
		return cmp.Or(r.comparePriority(a, b), cmp.Compare(a.LaunchTimeSecs, b.LaunchTimeSecs))
	})
	for i, j := range wereRunning {
		j.waitingBehind = len(wereRunning) - 1 - i + len(submitted)
		if r.reserve(j) {
			r.improve(j)
		}
	}
	// All new topologies get room first. Improving one then uses only what is left, and cannot crowd another out.
	r.reserveAll(submitted)
	for _, j := range submitted {
		if j.layout != nil {
			r.improve(j)
		}
	}
}

func (r *round) comparePriority(a, b *job) int {
	if r.snapshot.Rules != cluster.RulesRAS {
		return 0
	}
	return a.settings.Priority - b.settings.Priority
}

// reserveAll finds room for new topologies in their order. If that strands one, it tries the largest first
// within each priority, and takes that result if it places more and loses none.
func (r *round) reserveAll(submitted []*job) {
	empty := r.fleet.Clone()
	trial := make([]job, len(submitted))
	for i, j := range submitted {
		j.waitingBehind = len(submitted) - 1 - i
		trial[i] = *j
		r.reserve(j)
	}
	if r.snapshot.Rules != cluster.RulesRAS || len(submitted) < 2 || !slices.ContainsFunc(submitted, (*job).mayFitInOtherOrder) {
		return
	}
	inOrder := r.fleet
	r.fleet = empty
	for _, i := range r.largestFirst(submitted) {
		if !r.reserve(&trial[i]) && submitted[i].layout != nil {
			r.fleet = inOrder
			return
		}
	}
	for i, j := range submitted {
		if j.layout == nil && trial[i].layout != nil {
			for i, j := range submitted {
				*j = trial[i]
			}
			return
		}
	}
	r.fleet = inOrder
}

// largestFirst orders jobs within a priority by the greatest share that each takes of any resource.
func (r *round) largestFirst(jobs []*job) []int {
	order, shares := make([]int, len(jobs)), make([]float64, len(jobs))
	for i, j := range jobs {
		order[i], shares[i] = i, r.fleet.Capacity.DominantShare(j.unplacedRequest(r.fleet))
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(r.comparePriority(jobs[a], jobs[b]), cmp.Compare(shares[b], shares[a]))
	})
	return order
}

// without is the fleet with a job taken off.
func (r *round) without(j *job) *simulator.Fleet {
	others := r.fleet.Clone()
	others.AddPlacement(j.graph, j.placement, -1)
	others.AddFootprints(-1, j.footprint)
	return others
}

// predict simulates against the round's final fleet, so that every figure counts every topology.
func (r *round) predict() {
	for _, j := range r.jobs {
		if j.layout == nil && !r.options.PredictAll || !j.placement.Complete() || len(j.placement.MachineOf) == 0 {
			continue
		}
		others := r.without(j)
		j.plan.Basis, j.plan.After = &j.graph.Basis, new(simulator.Predict(j.graph, others, j.placement))
		if before := simulator.NewPlacement(j.graph, others, j.held); j.rebalanced && before.Complete() {
			j.plan.Before = new(simulator.Predict(j.graph, others, before))
		}
	}
}
