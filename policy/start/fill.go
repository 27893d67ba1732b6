package start

import (
	"cmp"
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// bin is a worker that is not in the layout yet.
type bin struct {
	layout.Contents
	executors []int
}

func (b *bin) add(g *simulator.Graph, executor int) {
	b.Add(g, g.ComponentOf[executor])
	b.executors = append(b.executors, executor)
}

// fill puts executors on a machine, in as few new workers as the limits allow, until it is full or no more
// than leaveCPU is left in the queue.
func fill(l *layout.Layout, q *queue, machine int, leaveCPU float64) {
	maxBins := min(l.Fleet.FreeSlots(machine), l.MaxWorkers-len(l.Workers))
	if maxBins <= 0 || !q.anyFits(l.Fleet.Free(machine)) {
		return
	}
	room := slices.Clone(l.Fleet.Free(machine))
	var bins []bin
	q.takeWhile(func(executor int) bool {
		component, load := l.Graph.ComponentOf[executor], l.Graph.Load(executor)
		if q.left.CPU-load.CPU/2 < leaveCPU || !room.Holds(load.Request) {
			return false
		}
		index := slices.IndexFunc(bins, func(b bin) bool { return l.Admits(b.Contents, component) })
		if index < 0 {
			if len(bins) == maxBins || !l.Admits(layout.Contents{}, component) {
				return false
			}
			index, bins = len(bins), append(bins, bin{})
		}
		bins[index].add(l.Graph, executor)
		room.Add(load.Request, -1)
		return true
	})
	for _, b := range dealEvenly(l.Problem, bins) {
		worker := l.AddWorker(machine)
		for _, executor := range b.executors {
			l.Put(executor, worker)
		}
	}
}

// dealEvenly shares the same executors among as many bins, so that the last is not left with a sliver of heap.
// Where they only fit as they were, it leaves them so.
func dealEvenly(p *layout.Problem, packed []bin) []bin {
	var executors []int
	for _, b := range packed {
		executors = append(executors, b.executors...)
	}
	slices.SortFunc(executors, func(a, b int) int {
		return cmp.Or(cmp.Compare(p.Graph.Component(b).OnHeapMB, p.Graph.Component(a).OnHeapMB), cmp.Compare(a, b))
	})
	dealt := make([]bin, len(packed))
	// Under one component for each worker, a bin stays with the component that it had.
	suits := func(index, component int) bool {
		return p.Admits(dealt[index].Contents, component) && (!p.OneComponentPerWorker || packed[index].Component == component)
	}
	for _, executor := range executors {
		var emptiest *bin
		for index := range dealt {
			b := &dealt[index]
			if (emptiest == nil || cmp.Or(cmp.Compare(b.HeapMB, emptiest.HeapMB), b.Executors-emptiest.Executors) < 0) &&
				suits(index, p.Graph.ComponentOf[executor]) {
				emptiest = b
			}
		}
		if emptiest == nil {
			return packed
		}
		emptiest.add(p.Graph, executor)
	}
	return dealt
}

// liftSmallHeaps gives executors to new workers whose heap is under the floor, from those that can spare them.
func liftSmallHeaps(l *layout.Layout) {
	for small := range l.Workers {
		worker := &l.Workers[small]
		for executor := 0; worker.New && worker.HeapMB < l.MinHeapMB && executor < len(l.WorkerOf); executor++ {
			donor, component := l.WorkerOf[executor], l.Graph.Component(executor)
			if donor != small && l.Workers[donor].New && component.OnHeapMB > 0 &&
				l.Workers[donor].HeapMB-component.OnHeapMB >= l.MinHeapMB && l.Admits(worker.Contents, l.Graph.ComponentOf[executor]) &&
				(l.MachineOf[donor] == l.MachineOf[small] || l.Fleet.Free(l.MachineOf[small]).Holds(component.Request)) {
				l.Put(executor, small)
			}
		}
	}
}

// finish returns the layout if the queue is empty, and else nil.
func finish(l *layout.Layout, q *queue) *layout.Layout {
	if q.leftCount > 0 {
		return nil
	}
	liftSmallHeaps(l)
	return l
}
