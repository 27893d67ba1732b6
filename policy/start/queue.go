// Package start splits a topology into its first blocks: workers on machines, for a search to improve.
package start

import (
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// queue hands out the executors that have no worker yet. By default it draws on the component that is furthest
// behind, so any run of executors is a slice of the whole topology, in proportion. Such slices carry equal load
// whatever each component turns out to cost, and give every shuffle its receivers nearby.
type queue struct {
	graph     *simulator.Graph
	executors [][]int // by component
	taken     []int
	// rank says which component goes next: the lowest.
	rank  func(component int) float64
	apart []layout.Apart

	left      simulator.Load
	leftCount int
}

func newQueue(l *layout.Layout) *queue {
	q := &queue{graph: l.Graph, apart: l.Apart, executors: make([][]int, len(l.Graph.Components)), taken: make([]int, len(l.Graph.Components)), left: l.Fleet.NewLoad()}
	for executor, worker := range l.WorkerOf {
		if worker == simulator.Unplaced {
			component := l.Graph.ComponentOf[executor]
			q.executors[component] = append(q.executors[component], executor)
			q.left.Add(l.Graph.Load(executor), 1)
			q.leftCount++
		}
	}
	if q.rank = q.behind; !l.Uses(layout.Slices) {
		q.rank = func(component int) float64 { return float64(component) }
	}
	return q
}

// behind ranks components for slices.
func (q *queue) behind(component int) float64 {
	share := (float64(q.taken[component]) + 0.5) / float64(len(q.executors[component]))
	if q.apart != nil && q.apart[component].IsSender {
		return share - 1 // They go first and together, so that few places are closed to their receivers.
	}
	return share
}

// hardness ranks components: the choosy first, and then by the greatest share that one executor takes of any
// resource that is free.
func hardness(l *layout.Layout) []float64 {
	free, ranks := FreeResources(l.Fleet), make([]float64, len(l.Graph.Components))
	for i := range ranks {
		if ranks[i] = -min(1, free.DominantShare(l.Graph.Components[i].Request)); l.Needs.Components[i].IsChoosy() {
			ranks[i]--
		}
	}
	return ranks
}

func (q *queue) hardestFirst(l *layout.Layout) {
	ranks := hardness(l)
	q.rank = func(component int) float64 { return ranks[component] }
}

func (q *queue) leftOf(component int) int { return len(q.executors[component]) - q.taken[component] }

// FreeResources sums the declared room on the machines that can take work.
func FreeResources(fleet *simulator.Fleet) simulator.Resources {
	total := fleet.NewLoad().Request
	for machine := range fleet.Machines {
		for resource, free := range fleet.Free(machine) {
			if fleet.Machines[machine].Assignable {
				total[resource] += max(0, free)
			}
		}
	}
	return total
}

// next is the executor to place next, among the components that are not refused.
func (q *queue) next(refused []bool) (executor int, found bool) {
	best, bestKey := -1, 0.0
	for component, executors := range q.executors {
		if q.taken[component] == len(executors) || refused != nil && refused[component] {
			continue
		}
		if key := q.rank(component); best < 0 || key < bestKey {
			best, bestKey = component, key
		}
	}
	if best < 0 {
		return 0, false
	}
	return q.executors[best][q.taken[best]], true
}

// take removes the executor that next gave.
func (q *queue) take(executor int) {
	q.taken[q.graph.ComponentOf[executor]]++
	q.left.Add(q.graph.Load(executor), -1)
	q.leftCount--
}

// takeWhile fills one place, for as long as accept takes any executor. A component that it refuses is not offered again.
func (q *queue) takeWhile(accept func(executor int) bool) {
	refused := make([]bool, len(q.executors))
	for executor, found := q.next(refused); found; executor, found = q.next(refused) {
		if component := q.graph.ComponentOf[executor]; accept(executor) {
			q.take(executor)
			for i := 0; q.apart != nil && i < len(q.apart[component].Components); i++ {
				refused[q.apart[component].Components[i]] = true
			}
		} else {
			refused[component] = true
		}
	}
}

// anyFits reports whether some executor that is left fits in the room.
func (q *queue) anyFits(room simulator.Resources) bool {
	for component, executors := range q.executors {
		if q.taken[component] < len(executors) && room.Holds(q.graph.Components[component].Request) {
			return true
		}
	}
	return false
}

// share is an equal part of what is left, with one worker to run it.
func (q *queue) share(parts int) simulator.Load {
	part := simulator.Load{Request: slices.Clone(q.left.Request), CPU: q.left.CPU / float64(parts)}
	for resource := range part.Request {
		part.Request[resource] /= float64(parts)
	}
	part.Add(simulator.EmptyWorker, 1)
	return part
}

func (q *queue) leftHeapMB() (heapMB float64) {
	for component := range q.executors {
		heapMB += float64(q.leftOf(component)) * q.graph.Components[component].OnHeapMB
	}
	return heapMB
}
