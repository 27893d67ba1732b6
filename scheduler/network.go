package scheduler

import (
	"fmt"
	"math"
	"slices"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/policy/drl"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// Policy names what places executors. It is Auto if it is empty.
type Policy string

// The policies.
const (
	Auto       Policy = "auto"
	RandomMove Policy = "randommove"
	DRL        Policy = "drl"
)

// UsesNetwork reports whether the policy asks a model.
func (p Policy) UsesNetwork() bool { return p != RandomMove }

// Placers are what places and repairs, which an operator can choose.
type Placers struct {
	Policy Policy `json:"policy,omitzero"`
	// Model is nil for the shipped one.
	Model *drl.Model `json:"model,omitzero"`
}

func (p Placers) model() *drl.Model {
	if p.Model == nil {
		return drl.Shipped()
	}
	return p.Model
}

// decode has the network place a job, with no search after it.
func (r *round) decode(j *job, others *simulator.Fleet) candidate {
	reserved := r.confine(j, others, true)
	c := r.networkCase(j, reserved)
	const mostDecisions = 200_000 // Every decode holds a layout to the end.
	decodes := min(int(math.Ceil(r.options.Effort*float64(c.Decodes()))), max(c.Decodes(), mostDecisions/max(len(reserved.WorkerOf), len(others.Machines))))
	for _, l := range r.place(j, c, decodes) {
		if found := judge(l.Layout); found.overdraft <= reserved.overdraft+simulator.Slack {
			j.plan.Why = fmt.Sprintf("drl, the best of %s by the simulator", cluster.Plural(decodes, "decode"))
			return found
		}
	}
	j.plan.Why = reserved.Start + ", since the network found no layout that fits"
	if !c.CanPlace() {
		j.plan.Why = reserved.Start + ", which leaves the network nothing that it can place"
	}
	return reserved
}

// decodedRivals has the network's start for a large topology, if it finds one. A smaller one gains more from refining for
// as long, as docs/benchmarks.md shows.
func (r *round) decodedRivals(j *job, reserved candidate, maxWorkers int) []candidate {
	const leastExecutors, decodes = 200, 2
	if movable, _, _ := reserved.Unplaced(); movable < leastExecutors || !r.options.Policy.UsesNetwork() {
		return nil
	}
	c := r.networkCase(j, reserved)
	c.MostWorkers = min(c.MostWorkers, maxWorkers)
	if layouts := r.place(j, c, decodes); len(layouts) > 0 {
		return []candidate{judge(layouts[0].Layout)}
	}
	return nil
}

// place decodes in a fixed count of parts, so that the count of cores cannot change the result.
func (r *round) place(j *job, c *drl.Case, decodes int) []drl.Placed {
	const firstStream = -3
	var parts [2][]drl.Placed
	parallel.Do(len(parts), func(i int) {
		parts[i] = r.options.model().Place(c, r.beginSearch(j, firstStream-i), drl.Decoding{First: i, Stride: len(parts), End: decodes})
	})
	return slices.SortedStableFunc(slices.Values(slices.Concat(parts[:]...)), drl.BestFirst)
}

// networkCase shortlists the machines of the reserved layout, which has weighed racks, zones and prices, and then the
// fittest others.
func (r *round) networkCase(j *job, reserved candidate) *drl.Case {
	l := reserved.Layout
	c := &drl.Case{Start: l, LeastWorkers: l.InUse, MostWorkers: l.InUse}
	if r.choosesWorkers(j) {
		c.LeastWorkers, c.MostWorkers = 1, max(r.affordableWorkers(j), l.InUse+l.InUse/2) // One pass packs heaps less tightly.
	}
	isListed, isNear := make([]bool, len(l.Fleet.Machines)), make([]bool, l.Fleet.Racks)
	for worker, machine := range l.MachineOf {
		if isNear[l.Fleet.Machines[machine].RackIndex] = true; l.Workers[worker].New && !isListed[machine] {
			isListed[machine], c.Machines = true, append(c.Machines, machine)
		}
	}
	const leastSpares, executorsForSpare, nearBonus = 8, 6, 0.2
	movable, _, _ := l.Unplaced()
	unlisted := slices.DeleteFunc(l.Open(), func(machine int) bool { return isListed[machine] })
	c.Machines = append(c.Machines, layout.Fittest(unlisted, max(leastSpares, movable/executorsForSpare), func(machine int) float64 {
		fitness := layout.FitnessFor(l.Fleet, machine, simulator.Load{})
		if isNear[l.Fleet.Machines[machine].RackIndex] {
			fitness += nearBonus
		}
		return fitness
	})...)
	return c
}

// Cases poses each topology of a valid snapshot afresh, as the network would meet it. Those before it are where a first
// layout put them, and those after it where they run. A case is nil if the topology does not fit.
func Cases(snapshot *cluster.Snapshot) []*drl.Case {
	w, cases := NewWorkbench(snapshot, Options{}), make([]*drl.Case, len(snapshot.Topologies))
	for i, j := range w.jobs {
		fresh, t := *j, *j.Topology
		t.Workers, t.FormerWorkers = nil, nil
		fresh.Topology, fresh.held, fresh.rebalanced = &t, nil, false
		if fresh.settings.Isolation.Evicts {
			fresh.ownHosts = w.chooseHosts(&fresh, w.without(j))
		}
		w.jobs[i] = &fresh
		if !w.reserve(&fresh) {
			continue
		}
		if c := w.networkCase(&fresh, w.confine(&fresh, w.without(&fresh), true)); c.CanPlace() {
			cases[i] = c
		}
	}
	return cases
}
