package layout

import (
	"slices"

	"stormbridge/cluster"
	"stormbridge/simulator"
)

// Needs are what a topology's executors ask of their places, beyond their own requests.
type Needs struct {
	Components []ComponentNeeds
	// Tags are asked for by all of them.
	Tags         []string
	minWorkerCPU float64
	regions      []cluster.SharedMemory
	// hasOverhead is set if a worker or a supervisor books more than its executors' requests, and byMachine if
	// it matters which components a machine has.
	hasOverhead, byMachine bool
}

// ComponentNeeds are those of one component.
type ComponentNeeds struct {
	// Tags is set only if it has some of its own.
	Tags         []string
	Incompatible []int
	// MostOnMachine is 0 for no limit.
	MostOnMachine int
	regions       []int
	// transferCPU is what each executor causes, where only shuffled tuples stay in their workers.
	transferCPU float64
}

// NewNeeds numbers a topology's needs.
func NewNeeds(g *simulator.Graph, settings *cluster.Settings) *Needs {
	n := &Needs{Components: make([]ComponentNeeds, len(g.Components)), Tags: settings.Tags, minWorkerCPU: settings.MinWorkerCPU}
	indexOf, regionOf := map[string]int{}, map[string]int{}
	for i := range g.Components {
		indexOf[g.Components[i].ID] = i
	}
	for i := range g.Components {
		c, needs := g.Components[i].Component, &n.Components[i]
		if tags := settings.TagsOf(c); !cluster.HasAll(n.Tags, tags) {
			needs.Tags = tags
		}
		for _, id := range settings.Constraints[c.ID].Incompatible {
			if other, known := indexOf[id]; known {
				needs.Incompatible = append(needs.Incompatible, other)
				n.Components[other].Incompatible = append(n.Components[other].Incompatible, i)
			}
		}
		needs.MostOnMachine = settings.Constraints[c.ID].MostOnSupervisor
		n.byMachine = n.byMachine || needs.MostOnMachine > 0
		for _, region := range c.SharedMemory {
			if _, known := regionOf[region.Name]; !known {
				regionOf[region.Name], n.regions = len(n.regions), append(n.regions, region)
			}
			if !slices.Contains(needs.regions, regionOf[region.Name]) {
				needs.regions = append(needs.regions, regionOf[region.Name])
			}
			n.byMachine = n.byMachine || region.OffHeapNodeMB > 0
		}
	}
	for _, flow := range g.Flows {
		if !flow.Routing.IsLocal() {
			eachEnd := simulator.Calibrated.TransferCPU(flow.TuplesPerSec, flow.BytesPerTuple)
			n.Components[flow.From].transferCPU += (eachEnd + simulator.Calibrated.SerialiseCPU(flow.TuplesPerSec, flow.BytesPerTuple)) / float64(g.Components[flow.From].Executors)
			n.Components[flow.To].transferCPU += eachEnd / float64(g.Components[flow.To].Executors)
		}
	}
	n.hasOverhead = n.minWorkerCPU > 0 || len(n.regions) > 0
	return n
}

// WithPins gives the needs with those of components that keep to some hosts, or nil if none does.
func (n *Needs) WithPins(g *simulator.Graph, t *cluster.Topology) (pinned *Needs) {
	for i := range g.Components {
		if hosts, tag := t.KeptTo(g.Components[i].Component); len(hosts) > 0 {
			if pinned == nil {
				pinned = new(*n)
				pinned.Components = slices.Clone(n.Components)
			}
			pinned.Components[i].Tags = slices.Concat(n.Tags, n.Components[i].Tags, []string{tag})
		}
	}
	return pinned
}

// IsChoosy reports whether some places will not do for the component, however much room they have.
func (c *ComponentNeeds) IsChoosy() bool {
	return len(c.Tags) > 0 || len(c.Incompatible) > 0 || c.MostOnMachine > 0
}

// AnyChoosy reports whether any component is.
func (n *Needs) AnyChoosy() bool {
	return slices.ContainsFunc(n.Components, func(c ComponentNeeds) bool { return c.IsChoosy() })
}

// tally counts the executors of each component in a place. It is short, and in no order.
type tally []struct{ component, count int }

func (t tally) count(component int) int {
	for _, entry := range t {
		if entry.component == component {
			return entry.count
		}
	}
	return 0
}

func (t tally) plus(component, step int) tally {
	for i := range t {
		if t[i].component == component {
			if t[i].count += step; t[i].count > 0 {
				return t
			}
			t[i] = t[len(t)-1]
			return t[:len(t)-1]
		}
	}
	return append(t, struct{ component, count int }{component, step})
}

// overhead is what Storm books for an executor beyond its request.
type overhead struct {
	// cpu is negative where the floor has paid for the executor already.
	cpu float64
	// workerMB includes heapMB. machineMB belongs to no worker.
	heapMB, workerMB, machineMB float64
}

// overhead is that of one more executor of a component, in a worker and on a machine that hold what is given.
func (n *Needs) overhead(g *simulator.Graph, component int, worker, machine tally) (o overhead) {
	if !n.hasOverhead {
		return o
	}
	before, after, request := 0.0, 0.0, g.Components[component].CPU
	for _, entry := range worker {
		after += float64(entry.count) * g.Components[entry.component].CPU
		before = max(after, n.minWorkerCPU)
	}
	o.cpu = max(after+request, n.minWorkerCPU) - before - request
	for _, index := range n.Components[component].regions {
		region := &n.regions[index]
		if !n.usesRegion(worker, index) {
			o.heapMB += region.OnHeapMB
			o.workerMB += region.OnHeapMB + region.OffHeapWorkerMB
		}
		if !n.usesRegion(machine, index) {
			o.machineMB += region.OffHeapNodeMB
		}
	}
	return o
}

func (n *Needs) usesRegion(place tally, region int) bool {
	for _, entry := range place {
		if slices.Contains(n.Components[entry.component].regions, region) {
			return true
		}
	}
	return false
}

// LoneHeapMB is the heap of a worker that has one executor of a component.
func (p *Problem) LoneHeapMB(component int) float64 {
	return p.Graph.Components[component].OnHeapMB + p.Needs.overhead(p.Graph, component, nil, nil).heapMB
}

// LoneRequest is what such a worker books on a machine that has no other.
func (p *Problem) LoneRequest(component int) simulator.Resources {
	request, o := slices.Clone(p.Graph.Components[component].Request), p.Needs.overhead(p.Graph, component, nil, nil)
	request[simulator.CPU] += o.cpu
	request[simulator.MemoryMB] += o.workerMB + o.machineMB
	return request
}

// DemandCPU is about what an executor needs of its machine's real CPU, for enough headroom.
func (p *Problem) DemandCPU(executor int) float64 {
	return p.EnoughHeadroom*(p.Graph.CPU[executor]+p.Needs.Components[p.Graph.ComponentOf[executor]].transferCPU) + p.Graph.IdleCPU(&p.Others.Costs)
}

// SpareCPU is what the other topologies leave of a machine for that.
func (p *Problem) SpareCPU(machine int) float64 { return p.Others.SpareCPU(machine, p.EnoughHeadroom) }
