package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Check returns every hard rule that the plan breaks, or nil. It shares no accounting with the scheduler, so
// that a fault there cannot hide. What the snapshot already broke is not the plan's fault.
func Check(snapshot *Snapshot, plan *Plan) error {
	c := checker{
		snapshot:    snapshot,
		supervisors: snapshot.SupervisorsByID(),
		owners:      map[Slot]string{},
		before:      map[string]demand{},
		after:       map[string]demand{},
	}
	if !slices.EqualFunc(snapshot.Topologies, plan.Topologies, func(t Topology, p TopologyPlan) bool { return t.ID == p.ID }) {
		return errors.New("the plan must list the snapshot's topologies, in their order")
	}
	for i := range snapshot.Topologies {
		c.checkTopology(&snapshot.Topologies[i], &plan.Topologies[i])
	}
	if snapshot.Rules == RulesRAS {
		c.checkCapacity()
	}
	return errors.Join(c.faults...)
}

type checker struct {
	snapshot      *Snapshot
	supervisors   map[string]*Supervisor
	owners        map[Slot]string
	before, after map[string]demand // by supervisor
	faults        []error
}

// demand maps a resource to an amount.
type demand map[string]float64

// tolerance forgives the rounding of sums.
const tolerance = 1e-6

func (c *checker) fault(subject, format string, args ...any) {
	c.faults = append(c.faults, fmt.Errorf("%s: %s", subject, fmt.Sprintf(format, args...)))
}

func (c *checker) checkTopology(t *Topology, plan *TopologyPlan) {
	components, settings, placed := t.ComponentsByID(), c.snapshot.Settings(t), placedExecutors{}
	running, former := map[Slot]Executors{}, map[Slot]Executors{}
	for _, worker := range t.Workers {
		running[worker.Slot] = worker.Executors
	}
	for _, worker := range t.FormerWorkers {
		if !worker.Regrouped {
			former[worker.Slot] = worker.Executors
		}
	}
	unchanged, before, started := map[Slot]bool{}, slices.Clone(t.Workers), 0
	for _, worker := range plan.Workers {
		if err := firstError(worker.validate(components, placed), worker.validateNotEmpty()); err != nil {
			c.fault(t.ID, "%s: %v", worker.Slot, err)
			return
		}
		if owner, used := c.owners[worker.Slot]; used {
			c.fault(t.ID, "%s is also given to %s", worker.Slot, owner)
		}
		c.owners[worker.Slot] = t.ID
		switch supervisor := c.supervisors[worker.Supervisor]; {
		case worker.Executors.Equal(running[worker.Slot]):
			unchanged[worker.Slot] = true
		case supervisor == nil || !slices.Contains(supervisor.Ports, worker.Port):
			c.fault(t.ID, "%s is not a slot on offer", worker.Slot)
		case worker.Executors.Equal(former[worker.Slot]):
			before = append(before, worker) // Given back after a rebalance, so it never stopped.
		default:
			started++
			c.checkStarted(t, worker, components, settings)
		}
	}
	c.checkHealthyWorkers(t, plan, unchanged, placed)
	if unplaced := t.UnplacedCount(plan.Workers); unplaced > 0 {
		if plan.Text == "" {
			c.fault(t.ID, "%d executors have no slot and there is no reason", unplaced)
		}
		if started > 0 {
			c.fault(t.ID, "workers are started, yet %d executors have no slot", unplaced)
		}
	}
	if c.snapshot.Rules == RulesRAS {
		addDemand(c.before, before, components)
		addDemand(c.after, plan.Workers, components)
	} else if started > 0 && len(plan.Workers) > t.MaxWorkers(settings) {
		c.fault(t.ID, "%d workers is more than %s", len(plan.Workers), KeyWorkers)
	}
}

// MaxWorkers is the most workers that default rules allow. A topology that already runs in more, as another
// scheduler left it, may have each of them replaced.
func (t *Topology) MaxWorkers(settings Settings) int {
	if len(t.Workers) == 0 {
		return settings.Workers
	}
	return max(settings.Workers, len(t.Workers)+len(t.FormerWorkers))
}

func (c *checker) checkStarted(t *Topology, worker Worker, components map[string]*Component, settings Settings) {
	if c.supervisors[worker.Supervisor].Blacklisted {
		c.fault(t.ID, "%s is on a blacklisted host", worker.Slot)
	}
	if c.snapshot.Rules != RulesRAS {
		return
	}
	heapMB, kinds := 0.0, 0
	for id, numbers := range worker.Executors {
		heapMB += components[id].OnHeapMB * float64(len(numbers))
		kinds += min(1, len(numbers))
	}
	if heapMB > settings.MaxHeapMB+tolerance {
		c.fault(t.ID, "%s has %g MB of heap, over %s", worker.Slot, heapMB, KeyMaxHeapMB)
	}
	if settings.OneComponentPerWorker && kinds > 1 {
		c.fault(t.ID, "%s breaks %s", worker.Slot, KeyOneComponentPerWorker)
	}
	if settings.OneExecutorPerWorker && worker.Executors.Count() > 1 {
		c.fault(t.ID, "%s breaks %s", worker.Slot, KeyOneExecutorPerWorker)
	}
}

// checkHealthyWorkers wants a change to answer for each worker that stops, and its executors to run on.
func (c *checker) checkHealthyWorkers(t *Topology, plan *TopologyPlan, unchanged map[Slot]bool, placed placedExecutors) {
	declared := map[Slot]bool{}
	for _, change := range plan.Changes {
		for _, slot := range change.Stops {
			declared[slot] = true
		}
	}
	for _, worker := range t.Workers {
		if unchanged[worker.Slot] {
			continue
		}
		if !declared[worker.Slot] {
			c.fault(t.ID, "the healthy worker on %s is stopped, and no change says why", worker.Slot)
		}
		for _, id := range slices.Sorted(maps.Keys(worker.Executors)) {
			if slices.ContainsFunc(worker.Executors[id], func(number int) bool { return placed[id] == nil || !placed[id][number] }) {
				c.fault(t.ID, "running executors of %s lose their slot", id)
			}
		}
	}
}

func addDemand(bySupervisor map[string]demand, workers []Worker, components map[string]*Component) {
	for _, worker := range workers {
		if bySupervisor[worker.Supervisor] == nil {
			bySupervisor[worker.Supervisor] = demand{}
		}
		total := bySupervisor[worker.Supervisor]
		for id, numbers := range worker.Executors {
			component, count := components[id], float64(len(numbers))
			total["cpu"] += count * component.CPU
			total["memory_mb"] += count * (component.OnHeapMB + component.OffHeapMB)
			for name, amount := range component.Resources {
				total["resources."+name] += count * amount
			}
		}
	}
}

func (c *checker) checkCapacity() {
	for i := range c.snapshot.Supervisors {
		supervisor := &c.snapshot.Supervisors[i]
		capacity := demand{"cpu": supervisor.CPU, "memory_mb": supervisor.MemoryMB}
		for name, amount := range supervisor.Resources {
			capacity["resources."+name] = amount
		}
		after := c.after[supervisor.ID]
		for _, name := range slices.Sorted(maps.Keys(after)) {
			if after[name] > max(capacity[name], c.before[supervisor.ID][name])+tolerance {
				c.fault(supervisor.ID, "%s: %g is asked of %g", name, after[name], capacity[name])
			}
		}
	}
}
