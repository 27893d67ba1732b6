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
	Flows      []Flow
	// ComponentOf and CPU are by executor. CPU is in points, measured if known and else declared.
	ComponentOf []int
	CPU         []float64
	TotalCPU    float64

	indexOf map[string]int
}

// Component is a run of executors that have the same requests.
type Component struct {
	*cluster.Component
	FirstExecutor int
	Request       Resources
	MeanCPU       float64
	// Inflow is the rate of all flows that its executors share, in tuples a second.
	Inflow float64
}

// Flow is a stream between two components, with a rate that is measured or assumed.
type Flow struct {
	From, To      int
	Routing       Routing
	TuplesPerSec  float64
	BytesPerTuple float64
}

// NewGraph numbers a topology. The components come in the order that tuples reach them, and those with no
// executors are left out.
func NewGraph(t *cluster.Topology, loadAware bool, resourceNames []string) *Graph {
	g := &Graph{indexOf: map[string]int{}}
	for _, source := range inFlowOrder(t) {
		component := Component{Component: source, FirstExecutor: len(g.CPU)}
		component.Request = newResources(source.CPU, source.OnHeapMB+source.OffHeapMB, source.Resources, resourceNames)
		for executor := range source.Executors {
			cpu := source.CPU
			if len(source.CPUUsed) > 0 {
				cpu = source.CPUUsed.At(executor)
			}
			cpu = max(cpu, idleExecutorCPU)
			g.ComponentOf, g.CPU = append(g.ComponentOf, len(g.Components)), append(g.CPU, cpu)
			component.MeanCPU += cpu / float64(source.Executors)
			g.TotalCPU += cpu
		}
		g.indexOf[source.ID] = len(g.Components)
		g.Components = append(g.Components, component)
	}
	g.addFlows(t, loadAware)
	return g
}

// Executor gives the graph's number for an executor of a component.
func (g *Graph) Executor(componentID string, number int) int {
	return g.Components[g.indexOf[componentID]].FirstExecutor + number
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
