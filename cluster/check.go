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
	if !slices.EqualFunc(snapshot.Topologies, plan.Topologies, func(t Topology, p TopologyPlan) bool { return t.ID == p.ID }) {
		return errors.New("the plan must list the snapshot's topologies, in their order")
	}
	c := checker{snapshot: snapshot, plan: plan, supervisors: snapshot.SupervisorsByID(), hosts: snapshot.Hosts(), owners: map[Slot]string{}}
	for i := range snapshot.Topologies {
		c.topologies = append(c.topologies, checked{Topology: &snapshot.Topologies[i], plan: &plan.Topologies[i], settings: snapshot.Settings(&snapshot.Topologies[i])})
		c.checkTopology(&c.topologies[i])
	}
	if len(c.faults) > 0 {
		return errors.Join(c.faults...) // The rest would trip over them.
	}
	for i := range c.topologies {
		c.checkRules(&c.topologies[i])
		c.checkEvictions(i)
	}
	c.checkIsolation()
	c.checkBudgets()
	if snapshot.Rules == RulesRAS {
		c.checkCapacity()
	}
	return errors.Join(c.faults...)
}

type checker struct {
	snapshot    *Snapshot
	plan        *Plan
	supervisors map[string]*Supervisor
	hosts       Hosts
	topologies  []checked
	owners      map[Slot]string
	ranks       []int
	faults      []error
}

type checked struct {
	*Topology
	plan     *TopologyPlan
	settings Settings
	// ran are the workers whose JVMs ran before the plan, and started those that it starts.
	ran, started []Worker
}

func (c *checker) fault(subject, format string, args ...any) {
	c.faults = append(c.faults, fmt.Errorf("%s: %s", subject, fmt.Sprintf(format, args...)))
}

func (c *checker) checkTopology(t *checked) {
	for _, worker := range t.plan.Workers {
		if owner, used := c.owners[worker.Slot]; used {
			c.fault(t.ID, "%s is also given to %s", worker.Slot, owner)
		}
		c.owners[worker.Slot] = t.ID
	}
	t.ran = slices.Clip(t.Workers)
	if !slices.EqualFunc(t.Workers, t.plan.Workers, func(a, b Worker) bool { return a.Slot == b.Slot && a.Executors.Equal(b.Executors) }) {
		c.checkChanged(t)
	}
	if unplaced := t.UnplacedCount(t.plan.Workers); unplaced > 0 {
		if t.plan.Text == "" {
			c.fault(t.ID, "%d executors have no slot and there is no reason", unplaced)
		}
		if len(t.started) > 0 {
			c.fault(t.ID, "workers are started, yet %d executors have no slot", unplaced)
		}
	}
}

func (c *checker) checkChanged(t *checked) {
	components, placed := t.ComponentsByID(), placedExecutors{}
	running, former, unchanged := map[Slot]Executors{}, map[Slot]Executors{}, map[Slot]bool{}
	for _, worker := range t.Workers {
		running[worker.Slot] = worker.Executors
	}
	for _, worker := range t.FormerWorkers {
		if !worker.Regrouped {
			former[worker.Slot] = worker.Executors
		}
	}
	for _, worker := range t.plan.Workers {
		if err := firstError(worker.validate(components, placed), worker.validateNotEmpty()); err != nil {
			c.fault(t.ID, "%s: %v", worker.Slot, err)
			return
		}
		switch supervisor := c.supervisors[worker.Supervisor]; {
		case worker.Executors.Equal(running[worker.Slot]):
			unchanged[worker.Slot] = true
		case supervisor == nil || !slices.Contains(supervisor.Ports, worker.Port):
			c.fault(t.ID, "%s is not a slot on offer", worker.Slot)
		case worker.Executors.Equal(former[worker.Slot]):
			t.ran = append(t.ran, worker) // Given back after a rebalance, so it never stopped.
		case supervisor.Blacklisted:
			c.fault(t.ID, "%s is on a blacklisted host", worker.Slot)
		case supervisor.IsCordoned():
			c.fault(t.ID, "%s is on a cordoned host", worker.Slot)
		default:
			t.started = append(t.started, worker)
		}
	}
	c.checkHealthyWorkers(t, unchanged, placed)
}

// checkHealthyWorkers wants a change to answer for each worker that stops, and its executors to run on, unless it is evicted.
func (c *checker) checkHealthyWorkers(t *checked, unchanged map[Slot]bool, placed placedExecutors) {
	declared, evicted := map[Slot]bool{}, map[Slot]bool{}
	for _, change := range t.plan.Changes {
		for _, slot := range change.Stops {
			declared[slot] = true
		}
	}
	for _, eviction := range t.plan.Evictions {
		for _, slot := range eviction.Stops {
			evicted[slot] = true
		}
	}
	for _, worker := range t.Workers {
		if unchanged[worker.Slot] || evicted[worker.Slot] {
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

// checkEvictions wants each to be for a topology that had to be placed, has the right, and now runs.
func (c *checker) checkEvictions(victim int) {
	t := &c.topologies[victim]
	for _, eviction := range t.plan.Evictions {
		if c.ranks == nil {
			c.ranks = c.snapshot.Ranks()
		}
		index := slices.IndexFunc(c.topologies, func(other checked) bool { return other.ID == eviction.For })
		if index < 0 || !c.topologies[index].isPlacedNow() {
			c.fault(t.ID, "it is evicted for %s, which is not placed by this plan", eviction.For)
		} else if isolated := c.topologies[index].settings.Isolation.Evicts; !isolated && (c.snapshot.Rules != RulesRAS || c.ranks[index] >= c.ranks[victim]) {
			c.fault(t.ID, "it is evicted for %s, which does not rank above it", eviction.For)
		}
	}
}

// checkBudgets leaves out the workers of a rebalance, which Nimbus has already taken away.
func (c *checker) checkBudgets() {
	total := 0
	for i := range c.topologies {
		t := &c.topologies[i]
		if t.plan.Restarts() == 0 {
			continue
		}
		stopped := len(Missing(t.Workers, t.plan.Workers))
		if total += stopped; stopped > t.settings.RestartBudget {
			c.fault(t.ID, "%s stop, over its restart budget", Plural(stopped, "healthy worker"))
		}
	}
	if total > c.snapshot.RestartBudget() {
		c.fault("the plan", "%s stop, over %s", Plural(total, "healthy worker"), KeyClusterRestartBudget)
	}
}

// isPlacedNow covers a rebalanced topology that gets its own workers back, too.
func (t *checked) isPlacedNow() bool {
	return len(t.started) > 0 || t.UnplacedCount(t.Workers) > 0 && t.UnplacedCount(t.plan.Workers) == 0
}
