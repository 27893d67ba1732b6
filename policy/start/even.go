package start

import (
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// Even makes this many new workers with equal counts of executors, as Storm's default scheduler does, and puts
// each on the fittest machine. There must be as many open slots and unplaced executors. It returns nil only if
// choosy components find no place.
func Even(p *layout.Problem, workers int) *layout.Layout {
	if p.Needs.AnyChoosy() {
		return dealt(p, workers)
	}
	l := layout.New(p, "even workers")
	l.FixedWorkers = true
	q := newQueue(l)
	// No worker's best machine lies beyond as many of the fittest as there are workers, unless zones or hosts have a say.
	shortlist := l.Open()
	if l.MaxWorkersPerHost == 0 && l.Fleet.ZonePricePerGB == 0 {
		shortlist = fittest(l, shortlist, workers, q.share(workers))
	}
	racksUsed := racksOf(l)
	for _, executors := range evenSlices(q, workers) {
		load := l.Fleet.NewLoad()
		load.Add(simulator.EmptyWorker, 1)
		for _, executor := range executors {
			load.Add(l.Graph.Load(executor), 1)
		}
		shortlist = slices.DeleteFunc(shortlist, func(machine int) bool { return l.RefusesWorker(machine) != "" })
		machine := layout.Fittest(shortlist, 1, suitability(l, load, racksUsed))[0]
		racksUsed[l.Fleet.Machines[machine].RackIndex] = true
		worker := l.AddWorker(machine)
		for _, executor := range executors {
			l.Put(executor, worker)
		}
	}
	return l
}

// evenSlices deals out ackers and other system executors in turn, then fills each worker with a slice.
func evenSlices(q *queue, workers int) [][]int {
	contents, total, dealt := make([][]int, workers), q.leftCount, 0
	for component := range q.executors {
		if cluster.IsSystemID(q.graph.Components[component].ID) {
			for _, executor := range q.executors[component] {
				contents[dealt%workers] = append(contents[dealt%workers], executor)
				q.take(executor)
				dealt++
			}
		}
	}
	largest := (total + workers - 1) / workers
	for worker := range contents {
		held, later := &contents[worker], workers-1-worker
		size := (total + later) / (later + 1)
		q.takeWhile(func(executor int) bool {
			if len(*held) < size {
				*held = append(*held, executor)
				return true
			}
			return false
		})
		// Keeping components apart may leave it short, but not with a lone executor, or more than the rest can make up.
		for len(*held) < min(size, max(2, total-later*largest)) {
			executor, _ := q.next(nil)
			q.take(executor)
			*held = append(*held, executor)
		}
		total -= len(*held)
	}
	return contents
}
