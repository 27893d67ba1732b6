package start

import (
	"cmp"
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// fill puts executors on a machine, in as few new workers as the limits allow, for as long as they fit and are wanted.
func fill(l *layout.Layout, q *queue, machine int, isWanted func(executor int) bool) {
	if l.RefusesWorker(machine) != "" || !q.anyFits(l.Fleet.Free(machine)) {
		return
	}
	first := len(l.Workers)
	q.takeWhile(func(executor int) bool {
		component := l.Graph.ComponentOf[executor]
		if !isWanted(executor) {
			return false
		}
		for worker, last := first, l.Spare(machine); worker <= last; worker++ {
			if l.Fits(worker, component) {
				l.Put(executor, worker)
				return true
			}
		}
		return false
	})
	if l.Trim(); len(l.Workers) > first+1 && l.Uses(layout.Slices) {
		dealEvenly(l, first)
	}
}

// dealEvenly shares out anew what the last workers hold, so that none is left with a sliver of heap. Where the
// executors only fit as they were, it leaves them so.
func dealEvenly(l *layout.Layout, firstWorker int) {
	var before []layout.Move
	workers := l.Workers[firstWorker:]
	kinds := make([]int, len(workers))
	for index := range workers {
		for _, executor := range workers[index].Members {
			before, kinds[index] = append(before, layout.Move{What: executor, To: firstWorker + index}), l.Graph.ComponentOf[executor]
		}
	}
	slices.SortFunc(before, func(a, b layout.Move) int {
		return cmp.Or(cmp.Compare(l.Graph.Component(b.What).OnHeapMB, l.Graph.Component(a.What).OnHeapMB), a.What-b.What)
	})
	for _, m := range before {
		l.Put(m.What, simulator.Unplaced)
	}
	isWhole := true
	for _, m := range before {
		component, emptiest := l.Graph.ComponentOf[m.What], -1
		for index := range workers {
			// Under one component for each worker, a worker stays with the component that it had.
			if (emptiest < 0 || isEmptier(&workers[index], &workers[emptiest])) && (!l.OneComponentPerWorker || kinds[index] == component) &&
				l.Fits(firstWorker+index, component) {
				emptiest = index
			}
		}
		if isWhole = emptiest >= 0; !isWhole {
			break
		}
		l.Put(m.What, firstWorker+emptiest)
	}
	if !isWhole || slices.ContainsFunc(workers, func(w layout.Worker) bool { return len(w.Members) == 0 }) {
		for _, m := range before {
			l.Put(m.What, m.To)
		}
	}
}

func isEmptier(a, b *layout.Worker) bool {
	return a.HeapMB < b.HeapMB-simulator.Slack || a.HeapMB <= b.HeapMB+simulator.Slack && len(a.Members) < len(b.Members)
}

// liftSmallHeaps gives executors to new workers whose heap is under the floor, from those that can spare them.
func liftSmallHeaps(l *layout.Layout) {
	for small := range l.Workers {
		worker := &l.Workers[small]
		for executor := 0; worker.New && worker.HeapMB < l.MinHeapMB && executor < len(l.WorkerOf); executor++ {
			donor, heapMB := l.WorkerOf[executor], l.Graph.Component(executor).OnHeapMB
			if donor == small || !l.Workers[donor].New || heapMB == 0 || l.Workers[donor].HeapMB-heapMB < l.MinHeapMB || len(l.Workers[donor].Members) == 1 {
				continue
			}
			if l.Put(executor, simulator.Unplaced); l.Fits(small, l.Graph.ComponentOf[executor]) {
				donor = small
			}
			l.Put(executor, donor)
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
