package cluster

import (
	"maps"
	"slices"
)

// tolerance forgives the rounding of sums.
const tolerance = 1e-6

// demand maps a resource to an amount.
type demand map[string]float64

func (d demand) add(other map[string]float64, times float64) {
	for name, amount := range other {
		d[name] += times * amount
	}
}

// checkRules holds the workers that the plan starts to their topology's own rules.
func (c *checker) checkRules(t *checked) {
	if len(t.started) == 0 {
		return
	}
	if c.snapshot.Rules != RulesRAS && len(t.plan.Workers) > t.MaxWorkers(t.settings) {
		c.fault(t.ID, "%d workers is more than %s", len(t.plan.Workers), KeyWorkers)
	}
	if broken := t.settings.Constraints.Broken(t.started, t.plan.Workers, c.hosts.Of); broken != "" && t.settings.ConstraintsBind {
		// A healthy worker that is topped up may have broken them already.
		if t.settings.Constraints.Broken(t.Workers, t.Workers, c.hosts.Of) == "" {
			c.fault(t.ID, "%s, against %s", broken, KeyConstraints)
		}
	}
	components, onHost, before := t.ComponentsByID(), c.workersByHost(t.plan.Workers), c.workersByHost(t.ran)
	for _, worker := range t.started {
		host, supervisor := c.hosts.Of(worker.Supervisor), c.supervisors[worker.Supervisor]
		if most := t.settings.MaxWorkersPerHost; most > 0 && onHost[host] > max(most, before[host]) {
			c.fault(t.ID, "%s has %d of its workers, over %s", host, onHost[host], KeyMaxWorkersPerHost)
		}
		kinds := 0
		for id, numbers := range worker.Executors {
			kinds += min(1, len(numbers))
			if tags := t.settings.TagsOf(components[id]); len(numbers) > 0 && len(tags) > 0 && !HasAll(supervisor.Tags(), tags) && !t.ranOn(worker.Slot, id, len(numbers)) {
				c.fault(t.ID, "%s lacks a tag that %s asks for", host, id)
			}
		}
		if c.snapshot.Rules != RulesRAS {
			continue
		}
		if _, heapMB := worker.Executors.Request(components); heapMB > t.settings.MaxHeapMB+tolerance {
			c.fault(t.ID, "%s has %g MB of heap, over %s", worker.Slot, heapMB, KeyMaxHeapMB)
		}
		if t.settings.OneComponentPerWorker && kinds > 1 {
			c.fault(t.ID, "%s breaks %s", worker.Slot, KeyOneComponentPerWorker)
		}
		if t.settings.OneExecutorPerWorker && worker.Executors.Count() > 1 {
			c.fault(t.ID, "%s breaks %s", worker.Slot, KeyOneExecutorPerWorker)
		}
	}
}

// ranOn reports whether the slot already ran so many executors of a component.
func (t *checked) ranOn(slot Slot, componentID string, count int) bool {
	return slices.ContainsFunc(t.ran, func(w Worker) bool { return w.Slot == slot && len(w.Executors[componentID]) >= count })
}

// lastWorkers are those that the last round left, dead or alive.
func (t *Topology) lastWorkers() []Worker {
	workers := slices.Clone(t.Workers)
	for _, former := range t.FormerWorkers {
		workers = append(workers, former.Worker)
	}
	return workers
}

func (c *checker) workersByHost(workers []Worker) map[string]int {
	counts := map[string]int{}
	for _, worker := range workers {
		counts[c.hosts.Of(worker.Supervisor)]++
	}
	return counts
}

// checkIsolation wants no host to be newly shared with an isolated topology.
func (c *checker) checkIsolation() {
	for i := range c.topologies {
		t := &c.topologies[i]
		if isolation := t.settings.Isolation; isolation.Hosts == 0 || !isolation.Binds {
			continue
		}
		hosts, before := c.workersByHost(t.plan.Workers), c.workersByHost(t.lastWorkers())
		if len(hosts) > max(t.settings.Isolation.Hosts, len(before)) {
			c.fault(t.ID, "it is isolated on %d hosts, and asks for %d", len(hosts), t.settings.Isolation.Hosts)
		}
		shared := map[string]bool{}
		for j := range c.topologies {
			for _, worker := range c.topologies[j].lastWorkers() {
				host := c.hosts.Of(worker.Supervisor)
				shared[host] = shared[host] || j != i && before[host] > 0
			}
		}
		for j := range c.topologies {
			for _, worker := range c.topologies[j].plan.Workers {
				if host := c.hosts.Of(worker.Supervisor); j != i && hosts[host] > 0 && !shared[host] {
					c.fault(t.ID, "it is isolated, and shares %s with %s", host, c.topologies[j].ID)
				}
			}
		}
	}
}

// checkCapacity looks at the supervisors on which a worker starts.
func (c *checker) checkCapacity() {
	before, after := map[string]demand{}, map[string]demand{}
	for i := range c.topologies {
		for _, worker := range c.topologies[i].started {
			before[worker.Supervisor], after[worker.Supervisor] = demand{}, demand{}
		}
	}
	for i := range c.topologies {
		c.topologies[i].addDemand(before, c.topologies[i].ran)
		c.topologies[i].addDemand(after, c.topologies[i].plan.Workers)
	}
	for _, id := range slices.Sorted(maps.Keys(after)) {
		supervisor := c.supervisors[id]
		capacity := demand{"cpu": supervisor.CPU, "memory_mb": supervisor.MemoryMB}
		for name, amount := range supervisor.Resources {
			capacity["resources."+name] = amount
		}
		for _, name := range slices.Sorted(maps.Keys(after[id])) {
			if asked := after[id][name]; asked > max(capacity[name], before[id][name])*(1+1e-12)+tolerance {
				c.fault(id, "%s: %g is asked of %g", name, asked, capacity[name])
			}
		}
	}
}

// addDemand follows Cluster#calculateWorkerResources and #calculateSharedOffHeapNodeMemory.
func (t *checked) addDemand(bySupervisor map[string]demand, workers []Worker) {
	components, onSupervisor := t.ComponentsByID(), map[[2]string]bool{}
	for _, worker := range workers {
		total := bySupervisor[worker.Supervisor]
		if total == nil {
			continue
		}
		cpu, memoryMB := worker.Executors.Request(components)
		for id, numbers := range worker.Executors {
			memoryMB += float64(len(numbers)) * components[id].OffHeapMB
			for name, amount := range components[id].Resources {
				total["resources."+name] += float64(len(numbers)) * amount
			}
		}
		for _, region := range worker.Executors.regions(components) {
			if memoryMB += region.OffHeapWorkerMB; !onSupervisor[[2]string{worker.Supervisor, region.Name}] {
				onSupervisor[[2]string{worker.Supervisor, region.Name}] = true
				memoryMB += region.OffHeapNodeMB
			}
		}
		total["cpu"] += max(cpu, t.settings.MinWorkerCPU)
		total["memory_mb"] += memoryMB
	}
}
