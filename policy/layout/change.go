package layout

import "stormbridge/simulator"

// Move takes an executor to a worker, or a worker to a machine.
type Move struct{ What, To int }

// journal holds the moves that undo the last change.
type journal struct{ executors, workers, targets []Move }

// Try moves executors and whole workers at once if the rules allow the result, and else changes nothing. No executor
// may be named twice, by itself or through its worker.
func (l *Layout) Try(executors, workers []Move) bool {
	last := &l.last
	last.executors, last.workers, last.targets = last.executors[:0], last.workers[:0], append(last.targets[:0], executors...)
	for _, m := range workers {
		last.workers = append(last.workers, Move{m.What, l.MachineOf[m.What]})
		for _, executor := range l.Workers[m.What].Members {
			last.targets = append(last.targets, Move{executor, m.What})
		}
	}
	for _, m := range last.targets {
		last.executors = append(last.executors, Move{m.What, l.WorkerOf[m.What]})
	}
	l.lift(workers)
	for _, m := range last.targets {
		if l.Refuses(m.To, l.Graph.ComponentOf[m.What]) != "" {
			l.Undo()
			return false
		}
		l.Put(m.What, m.To)
	}
	return true
}

// Undo takes back what the last Try did.
func (l *Layout) Undo() {
	l.lift(l.last.workers)
	for _, m := range l.last.executors {
		l.Put(m.What, m.To)
	}
}

func (l *Layout) lift(workers []Move) {
	for _, m := range l.last.executors {
		l.Put(m.What, simulator.Unplaced)
	}
	for _, m := range workers {
		l.MachineOf[m.What] = m.To
	}
}

// Loosened gives a copy to search on, with limits that never exclude the layout itself.
func (l *Layout) Loosened() *Layout {
	p := *l.Problem
	p.MaxWorkers = max(p.MaxWorkers, l.InUse)
	for i := range l.Workers {
		if w := &l.Workers[i]; w.New {
			p.MinHeapMB, p.MaxHeapMB = min(p.MinHeapMB, w.HeapMB), max(p.MaxHeapMB, w.HeapMB)
			p.MaxExecutorsPerWorker = max(p.MaxExecutorsPerWorker, len(w.Members))
		}
	}
	return l.Copy(&p)
}

// Merged joins new workers that share a machine and fit in one, which a search can leave behind as it evens out
// the machines. It returns nil if there are none, or if the count of workers is fixed.
func (l *Layout) Merged() *Layout {
	if l.FixedWorkers {
		return nil
	}
	var merged *Layout
	var moves []Move
	onMachine := map[int][]int{}
	join := func(worker, other int) bool {
		if l.Workers[worker].HeapMB+l.Workers[other].HeapMB > l.MaxHeapMB+simulator.Slack {
			return false
		}
		if merged == nil {
			merged = l.Copy(l.Problem)
		}
		moves = moves[:0]
		for _, executor := range merged.Workers[worker].Members {
			moves = append(moves, Move{executor, other})
		}
		return merged.Try(moves, nil)
	}
workers:
	for worker := len(l.Running.MachineOf); worker < len(l.Workers); worker++ {
		for _, other := range onMachine[l.MachineOf[worker]] {
			if join(worker, other) {
				continue workers
			}
		}
		onMachine[l.MachineOf[worker]] = append(onMachine[l.MachineOf[worker]], worker)
	}
	if merged == nil || merged.InUse == l.InUse {
		return nil
	}
	return l.Rearranged(merged.Placement)
}
