// Package scheduler makes one round's decisions: what must change, which layouts to try, and which one wins.
// It is pure. It touches no network, file, clock or global random source, so the same snapshot and seed give
// the same plan in the daemon, the CLI and the tests, on any number of cores.
package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// DefaultSeed is the daemon's seed, and the CLI's unless it is told otherwise.
const DefaultSeed = 1

// Options tune a round.
type Options struct {
	Seed uint64
	Placers
	// PredictAll adds a prediction for topologies that do not change, too.
	PredictAll bool
	// Effort multiplies the work of the searches. 0 stands for 1.
	Effort float64
	// Without takes additions from the partitioner. Without all, it is the method as published.
	Without layout.Additions
	// ID is the plan's, if the caller has worked it out already.
	ID string
	// Review adds a verdict on each topology that runs whole, and makes the moves of those in auto mode.
	Review bool
	// Courtesy is shown before each search, and during the long ones.
	parallel.Courtesy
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
	plan := sparingSlots(snapshot, options)
	if options.Review {
		review(snapshot, plan, options)
	}
	return plan
}

func (r *round) plan() *cluster.Plan {
	snapshot, options := r.snapshot, r.options
	plan := &cluster.Plan{Format: cluster.Format}
	if hasWork := HasWork(snapshot); hasWork || options.PredictAll {
		r.loadFleet(simulator.NewFleet(snapshot))
		if hasWork {
			if plan.ID = options.ID; plan.ID == "" {
				plan.ID = cluster.PlanID(snapshot, options.Seed)
			}
			r.placeAll()
			r.assignPorts()
		}
		r.predict()
	}
	for _, j := range r.jobs {
		j.plan.Changes = append(j.plan.Changes, j.givenBack...)
		r.warn(j)
		plan.Topologies = append(plan.Topologies, j.plan)
	}
	return plan
}

// Shadowed is the plan of a round that another scheduler has made: no change, and the warnings.
func Shadowed(snapshot *cluster.Snapshot) *cluster.Plan {
	r, plan := newRound(snapshot, Options{}), asItRuns(snapshot)
	for i, j := range r.jobs {
		j.plan = plan.Topologies[i]
		r.warn(j)
		plan.Topologies[i] = j.plan
	}
	return plan
}

func asItRuns(snapshot *cluster.Snapshot) *cluster.Plan {
	plan := &cluster.Plan{Format: cluster.Format, Topologies: make([]cluster.TopologyPlan, len(snapshot.Topologies))}
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		if plan.Topologies[i] = (cluster.TopologyPlan{ID: t.ID, Workers: t.Workers}); t.UnplacedCount(t.Workers) > 0 {
			plan.Topologies[i].Reason = cluster.Because(cluster.UnplacedInSnapshot, "the scheduler in charge has left them without a slot")
		}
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
	// scarce names the generic resources that only some supervisors have, and wantedTags those that any job asks for.
	scarce, wantedTags []string
	// repacked counts the executors that have been packed together so far.
	repacked int
}

func newRound(snapshot *cluster.Snapshot, options Options) *round {
	options.Effort = cmp.Or(options.Effort, 1)
	r := &round{snapshot: snapshot, options: options, supervisors: snapshot.SupervisorsByID()}
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		j := &job{Topology: t, settings: snapshot.Settings(t), plan: cluster.TopologyPlan{ID: t.ID}}
		r.giveBackAwaited(j)
		j.plan.Workers, r.jobs = j.Workers, append(r.jobs, j)
	}
	return r
}

// giveBackAwaited counts as running the workers that a mass failure took, and whose slots are on offer again.
func (r *round) giveBackAwaited(j *job) {
	isBack := func(w cluster.FormerWorker) bool {
		return w.Awaited && r.isOffered(w.Slot) && !r.supervisors[w.Supervisor].Blacklisted && !r.supervisors[w.Supervisor].IsCordoned() &&
			!slices.ContainsFunc(r.snapshot.Topologies, func(t cluster.Topology) bool {
				return slices.ContainsFunc(t.Workers, func(other cluster.Worker) bool { return other.Slot == w.Slot })
			})
	}
	if !slices.ContainsFunc(j.FormerWorkers, isBack) {
		return
	}
	t := *j.Topology
	for _, worker := range t.FormerWorkers {
		if isBack(worker) {
			t.Workers = append(slices.Clip(t.Workers), worker.Worker)
			j.givenBack = append(j.givenBack, cluster.Change{Cause: cluster.CauseWorkerLost, To: worker.Worker, From: []cluster.Slot{worker.Slot}})
		}
	}
	t.FormerWorkers = slices.DeleteFunc(slices.Clone(t.FormerWorkers), isBack)
	j.Topology, j.plan.Why = &t, "the slots that it had before the mass failure are on offer again"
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
		j.needs, j.held = layout.NewNeeds(j.graph, &j.settings), j.Workers
		j.rebalanced = len(j.Workers) == 0 && slices.ContainsFunc(j.FormerWorkers, func(w cluster.FormerWorker) bool { return r.isOffered(w.Slot) })
		for _, worker := range j.FormerWorkers {
			if j.rebalanced && !worker.Regrouped && worker.Executors.Count() > 0 && r.isOffered(worker.Slot) && !taken[worker.Slot] {
				taken[worker.Slot] = true
				j.held = append(slices.Clip(j.held), worker.Worker)
			}
		}
		j.plan.Workers = j.held
		j.placement = simulator.NewPlacement(j.graph, r.fleet, j.held)
		layout.Book(r.fleet, j.graph, j.needs, j.placement, 1)
		j.footprint = simulator.NewFootprint(j.graph, r.fleet, j.placement)
		footprints = append(footprints, j.footprint)
	}
	r.fleet.AddFootprints(1, footprints...)
}

func (r *round) isOffered(slot cluster.Slot) bool {
	supervisor := r.supervisors[slot.Supervisor]
	return supervisor != nil && slices.Contains(supervisor.Ports, slot.Port)
}

// without is the fleet with some jobs taken off.
func (r *round) without(jobs ...*job) *simulator.Fleet {
	others := r.fleet.Clone()
	var footprints []simulator.Footprint
	for _, j := range jobs {
		if len(j.placement.MachineOf) > 0 {
			layout.Book(others, j.graph, j.needs, j.placement, -1)
			footprints = append(footprints, j.footprint)
		}
	}
	if len(footprints) > 0 {
		others.AddFootprints(-1, footprints...)
	}
	return others
}

// rebook changes some jobs, and books the placement that each then has.
func (r *round) rebook(jobs []*job, change func(*job)) {
	r.fleet = r.without(jobs...)
	var footprints []simulator.Footprint
	for _, j := range jobs {
		change(j)
		layout.Book(r.fleet, j.graph, j.needs, j.placement, 1)
		j.footprint = simulator.NewFootprint(j.graph, r.fleet, j.placement)
		footprints = append(footprints, j.footprint)
	}
	r.fleet.AddFootprints(1, footprints...)
}

// checkpoint gives what takes the round back to where it is now. That is cheap, since a fleet is never changed once
// it is the round's.
func (r *round) checkpoint() (restore func()) {
	fleet, jobs := r.fleet, make([]job, len(r.jobs))
	for i, j := range r.jobs {
		jobs[i] = *j
	}
	return func() {
		r.fleet = fleet
		for i, j := range r.jobs {
			*j = jobs[i]
		}
	}
}

// predict simulates against the round's final fleet, so that every figure counts every topology.
func (r *round) predict() {
	parallel.Do(len(r.jobs), func(i int) {
		j := r.jobs[i]
		if j.layout == nil && !r.options.PredictAll || !j.placement.Complete() || len(j.placement.MachineOf) == 0 {
			return
		}
		others := r.without(j)
		j.plan.Basis, j.plan.After = &j.graph.Basis, new(simulator.Predict(j.graph, others, j.placement))
		if before := simulator.NewPlacement(j.graph, others, j.held); j.rebalanced && before.Complete() {
			j.plan.Before = new(simulator.Predict(j.graph, others, before))
		}
	})
}
