// Package simulator says what a placement will do. It works on dense, numbered forms of the model: a Graph
// for a topology, a Fleet for the machines, and a Placement that joins them.
package simulator

import (
	"slices"

	"stormbridge/cluster"
)

// Routing is how Storm picks the receiver of a tuple, as far as placement is concerned.
type Routing int

const (
	// Even spreads tuples over all receivers wherever they are: fields, all, none, direct and custom groupings,
	// the ackers' streams, and shuffle without load awareness.
	Even Routing = iota
	// First sends everything to the first executor: global grouping.
	First
	// Nearest uses only the receivers in the sender's worker, else its supervisor, else its rack, else all:
	// shuffle and local_or_shuffle (LoadAwareShuffleGrouping).
	Nearest
	// WorkerOrAll is local_or_shuffle without load awareness.
	WorkerOrAll
)

// IsLocal reports whether the routing prefers nearby receivers.
func (r Routing) IsLocal() bool { return r == Nearest || r == WorkerOrAll }

// stopsAt reports whether a receiver within this level hides all those further away.
func (r Routing) stopsAt(level Level) bool {
	return level == wholeCluster || r == Nearest || r == WorkerOrAll && level == WorkerLevel
}

// Graph is a topology with its executors numbered from 0, component by component.
type Graph struct {
	Components []Component
	// Flows come sender by sender, each after those that feed it as far as cycles allow, with the ackers' last.
	Flows []Flow
	// ComponentOf and CPU are by executor. CPU is that of its own code, measured if known and else declared, with
	// shuffle giving each receiver the same.
	ComponentOf []int
	CPU         []float64
	TotalCPU    float64
	// Basis says which figures those are.
	Basis cluster.Reason
	// InputPerSec is what the sources emit.
	InputPerSec float64
	// HasRates is false if all rates are nominal.
	HasRates bool

	// keyShare is, by executor, its part of what placement cannot redirect: keys, or a spout's partitions.
	keyShare []float64
	settings cluster.Settings
	indexOf  map[string]int
}

// Component is a run of executors that have the same requests.
type Component struct {
	*cluster.Component
	FirstExecutor int
	Request       Resources
	MeanCPU       float64
	// IsMeasured is false if its CPU is the declared one.
	IsMeasured bool
	// Inflow is the rate of all flows that its executors share, in tuples a second.
	Inflow float64
}

// Flow is a stream between two components, with a rate that is measured or assumed.
type Flow struct {
	From, To      int
	Routing       Routing
	TuplesPerSec  float64
	BytesPerTuple float64
	// keyed is set if the receivers get their key shares, and not equal ones.
	keyed bool
	// completes is set for an acker's word to a spout, which ends a tuple's tree.
	completes bool
}

// NewGraph numbers a topology. The components come in the order that tuples reach them, and those with no
// executors are left out.
func NewGraph(t *cluster.Topology, settings cluster.Settings, fleet *Fleet) *Graph {
	g := &Graph{Basis: t.Basis(), settings: settings, indexOf: map[string]int{}}
	usesCPU := g.IsMeasured() && t.UsesCPU()
	for _, source := range inFlowOrder(t) {
		component := Component{Component: source, FirstExecutor: len(g.CPU), IsMeasured: usesCPU && len(source.CPUUsed) > 0}
		component.Request = newResources(source.CPU, source.OnHeapMB+source.OffHeapMB, source.Resources, fleet.GenericNames())
		for executor := range source.Executors {
			cpu := max(source.CPU, leastDeclaredCPU)
			if component.IsMeasured {
				cpu = max(source.CPUUsed.At(executor), leastMeasuredCPU)
			}
			g.ComponentOf, g.CPU = append(g.ComponentOf, len(g.Components)), append(g.CPU, cpu)
		}
		g.indexOf[source.ID] = len(g.Components)
		g.Components = append(g.Components, component)
	}
	g.sumCPU()
	g.addFlows(t)
	if acker, found := g.indexOf[cluster.AckerID]; found && !g.Components[acker].IsMeasured {
		// Its code is Storm's, so its cost is known, and what it declares is only a default.
		c := &g.Components[acker]
		for i := range c.Executors {
			g.CPU[c.FirstExecutor+i] = max(leastMeasuredCPU, fleet.Costs.TupleCPU(c.Inflow/float64(c.Executors)))
		}
	}
	g.sumCPU()
	g.undoRouting(t, fleet)
	return g
}

// An executor with no CPU at all would make every share of it 0/0.
const leastDeclaredCPU, leastMeasuredCPU = 1, 0.001

// IsMeasured reports whether any of the graph's figures are.
func (g *Graph) IsMeasured() bool { return g.Basis.Code == cluster.BasisMeasured }

func (g *Graph) sumCPU() {
	g.TotalCPU, g.keyShare = 0, g.keyShare[:0]
	for i := range g.Components {
		c := &g.Components[i]
		own, total := g.CPU[c.FirstExecutor:][:c.Executors], 0.0
		for _, cpu := range own {
			total += cpu
		}
		for _, cpu := range own {
			g.keyShare = append(g.keyShare, cpu/total)
		}
		c.MeanCPU = total / float64(c.Executors)
		g.TotalCPU += total
	}
}

// undoRouting takes out of executors' own measurements what shuffle did to them in the placement that they were
// measured in, since another placement would do something else.
func (g *Graph) undoRouting(t *cluster.Topology, fleet *Fleet) {
	hasList := func(f Flow) bool {
		return f.Routing.IsLocal() && g.Components[f.To].IsMeasured && len(g.Components[f.To].CPUUsed) > 1
	}
	if !slices.ContainsFunc(g.Flows, hasList) {
		return
	}
	workers := slices.Clone(t.Workers)
	for _, former := range t.FormerWorkers {
		if _, known := fleet.indexOf[former.Supervisor]; known {
			workers = append(workers, former.Worker)
		}
	}
	measuredIn := NewPlacement(g, fleet, workers)
	if !measuredIn.Complete() {
		return
	}
	e := NewEvaluator(g, fleet, len(workers))
	e.Evaluate(measuredIn)
	for _, c := range g.Components {
		if !c.IsMeasured || len(c.CPUUsed) <= 1 {
			continue
		}
		for i := c.FirstExecutor; i < c.FirstExecutor+c.Executors; i++ {
			if factor := e.executors[i].loadFactor; factor > starvedLoad {
				g.CPU[i] /= factor
			} else {
				g.CPU[i] = c.MeanCPU // So little says nothing of the executor.
			}
		}
	}
	g.sumCPU()
}

// Executor gives the graph's number for an executor of a component.
func (g *Graph) Executor(componentID string, number int) int {
	return g.Components[g.indexOf[componentID]].FirstExecutor + number
}

// BytesPerSec sums all flows.
func (g *Graph) BytesPerSec() (total float64) {
	for i := range g.Flows {
		total += g.Flows[i].TuplesPerSec * g.Flows[i].BytesPerTuple
	}
	return total
}

// IdleCPU is what an executor uses while it waits for tuples that keep coming.
func (g *Graph) IdleCPU(costs *Costs) float64 {
	if g.settings.BoltsSpin {
		return costs.SpinCPU
	}
	return costs.SleepCPU / g.settings.BoltSleepMillis
}

// Component gives the component of an executor.
func (g *Graph) Component(executor int) *Component { return &g.Components[g.ComponentOf[executor]] }

// Receivers is the number of executors, from the component's first on, that get the flow's tuples.
func (g *Graph) Receivers(flow *Flow) int {
	if flow.Routing == First {
		return 1
	}
	return g.Components[flow.To].Executors
}

// inFlowOrder walks depth first from the spouts, so that a chain stays together. It copes with cycles and
// with components that no stream reaches.
func inFlowOrder(t *cluster.Topology) []*cluster.Component {
	unvisited, receivers := t.ComponentsByID(), map[string][]string{}
	for _, stream := range t.Streams {
		if !cluster.IsSystemID(stream.To) {
			receivers[stream.From] = append(receivers[stream.From], stream.To)
		}
	}
	var order []*cluster.Component
	var visit func(id string)
	visit = func(id string) {
		if component := unvisited[id]; component != nil {
			delete(unvisited, id)
			order = append(order, component)
			for _, receiver := range receivers[id] {
				visit(receiver)
			}
		}
	}
	for _, kind := range []cluster.Kind{cluster.Spout, cluster.Bolt} {
		for i := range t.Components {
			if t.Components[i].Kind == kind {
				visit(t.Components[i].ID)
			}
		}
	}
	return slices.DeleteFunc(order, func(c *cluster.Component) bool { return c.Executors == 0 })
}
