// Package start splits a topology into its first blocks: workers on machines, for a search to improve.
package start

import (
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// queue hands out the executors that have no worker yet. It always draws on the component that is furthest
// behind, so any run of executors is a slice of the whole topology, in proportion. Such slices carry equal load
// whatever each component turns out to cost, and give every shuffle its receivers nearby.
type queue struct {
	graph     *simulator.Graph
	executors [][]int // by component
	taken     []int
	// rank, if set, hands out whole components instead, the lowest first.
	rank  []float64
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
	return q
}

// largestFirst ranks components by the greatest share that one executor takes of any resource that is free.
func (q *queue) largestFirst(fleet *simulator.Fleet) {
	free := FreeResources(fleet)
	for _, component := range q.graph.Components {
		q.rank = append(q.rank, -free.DominantShare(component.Request))
	}
}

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
		key := (float64(q.taken[component]) + 0.5) / float64(len(executors))
		if q.rank != nil {
			key = q.rank[component]
		} else if q.apart != nil && q.apart[component].IsSender {
			key-- // They go first and together, so that few places are closed to their receivers.
		}
		if best < 0 || key < bestKey {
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
