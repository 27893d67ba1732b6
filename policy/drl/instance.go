package drl

import (
	"cmp"
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// instance is what all episodes of a case share.
type instance struct {
	*Case
	*layout.Problem
	without Additions
	// order lists the executors to place, and toCome sums them from each step on.
	order  []int
	toCome []remainder
	// settles is, by step, whether it completes a component that a shuffle feeds.
	settles []bool
	// share is, by executor, its part of its component's CPU.
	share []float64
	// links is by component.
	links [][]link
	// sites are the shortlist, and then the other machines of healthy workers.
	sites  []site
	siteOf map[int]int
	racks  int

	// workCPU is the whole topology's, if half of its tuples left their workers, and meanCPU an executor's share.
	workCPU, meanCPU, idleCPU float64
	// busiestThread is a utilisation, and goal about the least that the busiest thing could have.
	busiestThread, goal float64
	isPriced            bool
	evaluator           *simulator.Evaluator
	evaluatorWorkers    int
	trial               simulator.Placement
}

type remainder struct{ cpu, memoryMB, heapMB float64 }

type site struct{ machine, rack int }

// link is a flow as one of its ends sees it. Amounts are for one executor, were all of its tuples to leave its worker.
type link struct {
	flow, peer       int
	isIn, isNear     bool
	cpu, bytesPerSec float64
}

func newInstance(c *Case, without Additions) *instance {
	problem := c.Start.Loosened().Problem
	problem.MaxWorkers = min(problem.MaxWorkers, c.MostWorkers, len(c.Start.WorkerOf))
	in := &instance{Case: c, Problem: problem, without: without, siteOf: map[int]int{}}
	g, rackOf := in.Graph, map[int]int{}
	for _, machine := range slices.Concat(c.Machines, in.Running.MachineOf) {
		m := &in.Others.Machines[machine]
		if _, isKnown := rackOf[m.RackIndex]; !isKnown {
			rackOf[m.RackIndex] = len(rackOf)
		}
		if _, isKnown := in.siteOf[machine]; !isKnown {
			in.siteOf[machine], in.sites = len(in.sites), append(in.sites, site{machine, rackOf[m.RackIndex]})
		}
		in.racks, in.isPriced = len(rackOf), in.isPriced || m.Price > 0
	}
	for executor, cpu := range g.CPU {
		component := g.Component(executor)
		in.share, in.busiestThread = append(in.share, cpu/component.MeanCPU/float64(component.Executors)), max(in.busiestThread, min(1, cpu/simulator.CoreCPU))
	}
	in.addLinks()
	in.meanCPU, in.idleCPU = in.workCPU/float64(len(g.CPU)), g.IdleCPU(&in.Others.Costs)
	in.findGoal()
	in.arrange()
	return in
}

func (in *instance) addLinks() {
	g, costs := in.Graph, &in.Others.Costs
	in.links, in.workCPU = make([][]link, len(g.Components)), g.TotalCPU
	for i, flow := range g.Flows {
		transferCPU, serialiseCPU := costs.TransferCPU(flow.TuplesPerSec, flow.BytesPerTuple), costs.SerialiseCPU(flow.TuplesPerSec, flow.BytesPerTuple)
		add := func(own, peer int, isIn bool, cpu float64) {
			executors := float64(g.Components[own].Executors)
			in.links[own] = append(in.links[own], link{i, peer, isIn, flow.Routing.IsLocal(), cpu / executors, flow.TuplesPerSec * flow.BytesPerTuple / executors})
		}
		add(flow.From, flow.To, false, transferCPU+serialiseCPU)
		add(flow.To, flow.From, true, transferCPU)
		in.workCPU += transferCPU + serialiseCPU/2
	}
	for _, links := range in.links {
		slices.SortStableFunc(links, func(a, b link) int { return cmp.Compare(b.cpu, a.cpu) })
	}
}

// findGoal pools the roomiest machines that the topology could have workers on.
func (in *instance) findGoal() {
	sites := slices.SortedStableFunc(slices.Values(in.sites), func(a, b site) int { return cmp.Compare(in.SpareCPU(b.machine), in.SpareCPU(a.machine)) })
	busyCPU, capacityCPU := in.workCPU+in.busiestThread*in.idleCPU*float64(len(in.Graph.CPU)), 0.0
	for _, s := range sites[:min(len(sites), in.MaxWorkers)] {
		busyCPU, capacityCPU = busyCPU+in.Others.Usage(s.machine).WorkCPU, capacityCPU+in.Others.Machines[s.machine].CPUPoints
	}
	in.goal = max(in.busiestThread, busyCPU/capacityCPU)
}

// sliceSize is about the executors of a slice.
const sliceSize = 64

// arrange cuts the topology into slices that hold each component in proportion, so that a large one is a run of small
// ones. Within a slice the order is topological, and within a component the heaviest come first.
func (in *instance) arrange() {
	g, members, count := in.Graph, make([][]int, len(in.Graph.Components)), 0
	for executor, worker := range in.Start.WorkerOf {
		if worker >= len(in.Running.MachineOf) {
			members[g.ComponentOf[executor]], count = append(members[g.ComponentOf[executor]], executor), count+1
		}
	}
	parts := max(1, (count+sliceSize/2)/sliceSize)
	if in.without&Slices != 0 {
		parts = 1
	}
	sliceOf := make([]int, len(g.CPU))
	for _, component := range topological(g) {
		executors := members[component]
		slices.SortStableFunc(executors, func(a, b int) int { return cmp.Compare(g.CPU[b], g.CPU[a]) })
		for i, executor := range executors {
			sliceOf[executor] = i * parts / len(executors)
		}
		in.order = append(in.order, executors...)
	}
	slices.SortStableFunc(in.order, func(a, b int) int { return sliceOf[a] - sliceOf[b] })
	in.toCome, in.settles = make([]remainder, count+1), make([]bool, count)
	for step, executor := range slices.Backward(in.order) {
		c, later := g.Component(executor), in.toCome[step+1]
		in.toCome[step] = remainder{later.cpu + c.Request[simulator.CPU], later.memoryMB + c.Request[simulator.MemoryMB], later.heapMB + c.OnHeapMB}
		in.settles[step] = parts == 1 && in.without&LiveSlots == 0 && step+1 < count && g.Component(in.order[step+1]) != c &&
			slices.ContainsFunc(in.links[g.ComponentOf[executor]], func(l link) bool { return l.isIn && l.isNear })
	}
}

// topological has each component after those that feed it, as far as cycles allow, and Storm's own last.
func topological(g *simulator.Graph) []int {
	rank, order := slices.Repeat([]int{len(g.Flows)}, len(g.Components)), make([]int, len(g.Components))
	for i, flow := range g.Flows {
		rank[flow.From] = min(rank[flow.From], i)
	}
	for component := range order {
		if order[component] = component; cluster.IsSystemID(g.Components[component].ID) {
			rank[component] = len(g.Flows) + 1
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return rank[a] - rank[b] })
	return order
}
