package randommove

import (
	"stormbridge/cluster"
	"stormbridge/simulator"
)

// executorLevel moves executors among the new workers.
type executorLevel struct {
	*search
	executors, workers []int
	bounds             []workerBounds // by worker
	crowding           []float64      // by component
}

// workerBounds joins C1 with the topology's limits. They never exclude the worker as it started.
type workerBounds struct {
	maxCPU, minHeapMB, maxHeapMB float64
	maxExecutors                 int
	// relativeSize is its load at the start, against the mean.
	relativeSize float64
}

func newExecutorLevel(s *search) *executorLevel {
	l := &executorLevel{search: s, workers: s.newWorkers()}
	var meanCPU, meanHeapMB float64
	for _, worker := range s.Workers {
		meanCPU += worker.CPU / float64(len(s.Workers))
		meanHeapMB += worker.HeapMB / float64(len(s.Workers))
	}
	for _, worker := range s.Workers {
		l.bounds = append(l.bounds, workerBounds{
			maxCPU:       (1 + imbalance) * max(worker.CPU, meanCPU),
			minHeapMB:    min(worker.HeapMB, s.MinHeapMB),
			maxHeapMB:    max(worker.HeapMB, min(s.MaxHeapMB, (1+imbalance)*max(worker.HeapMB, meanHeapMB))),
			maxExecutors: max(worker.Executors, s.MaxExecutorsPerWorker),
			relativeSize: worker.CPU / meanCPU,
		})
	}
	for i := range s.Graph.Components {
		l.crowding = append(l.crowding, crowdingWeight(s.Graph, &s.Graph.Components[i], len(s.Workers)))
	}
	for executor, worker := range s.WorkerOf {
		if s.Workers[worker].New && len(l.workers) > 1 {
			l.executors = append(l.executors, executor)
		}
	}
	return l
}

func (l *executorLevel) vertices() []int          { return l.executors }
func (l *executorLevel) blockOf(executor int) int { return l.WorkerOf[executor] }
func (l *executorLevel) machineOf(worker int) int { return l.MachineOf[worker] }

func (l *executorLevel) draw(executor int) (move, bool) {
	m := move{vertex: executor, from: l.WorkerOf[executor], to: l.neighbourWorker(executor), partner: noPartner}
	if m.to == m.from || !l.Workers[m.to].New {
		// Any other worker, then: to relieve a saturated receiver, a sender has to move away from it.
		if m.to = l.pick(l.workers); m.to == m.from {
			return m, false
		}
	}
	if l.rng.IntN(2) == 0 || !l.withinBounds(m) {
		m.partner = l.pick(l.members[m.to])
	}
	return m, true
}

func (l *executorLevel) withinBounds(m move) bool {
	heapMB, cpu, count := l.Graph.Component(m.vertex).OnHeapMB, l.Graph.CPU[m.vertex], 1
	if m.partner != noPartner {
		heapMB, cpu, count = heapMB-l.Graph.Component(m.partner).OnHeapMB, cpu-l.Graph.CPU[m.partner], 0
	}
	if l.OneComponentPerWorker && l.Workers[m.to].Component != l.Graph.ComponentOf[m.vertex] {
		return false
	}
	return l.allows(m.to, heapMB, cpu, count) && l.allows(m.from, -heapMB, -cpu, -count)
}

func (l *executorLevel) allows(worker int, moreHeapMB, moreCPU float64, moreExecutors int) bool {
	w, bounds := &l.Workers[worker], &l.bounds[worker]
	heapMB, executors := w.HeapMB+moreHeapMB, w.Executors+moreExecutors
	return executors >= 1 && executors <= bounds.maxExecutors && w.CPU+moreCPU <= bounds.maxCPU &&
		heapMB >= bounds.minHeapMB-simulator.Slack && heapMB <= bounds.maxHeapMB+simulator.Slack
}

func (l *executorLevel) gain(m move) float64 {
	if !l.withinBounds(m) {
		return 0
	}
	var coming simulator.Load
	if m.partner != noPartner {
		coming = l.Graph.Load(m.partner)
	}
	gain, allowed := l.costs.gain(l.MachineOf[m.from], l.MachineOf[m.to], l.Graph.Load(m.vertex), coming)
	if !allowed {
		return 0
	}
	before := l.traffic.Cost()
	crowding := l.shift(m.vertex, m.from, m.to) + l.shift(m.partner, m.to, m.from)
	gain += before - l.traffic.Cost() - crowding
	l.shift(m.partner, m.from, m.to)
	l.shift(m.vertex, m.to, m.from)
	return gain
}

// shift moves an executor in the traffic counts, and returns what that adds to the cost of crowding.
func (l *executorLevel) shift(executor, from, to int) float64 {
	if executor == noPartner {
		return 0
	}
	component := l.Graph.ComponentOf[executor]
	added, removed := float64(2*l.traffic.Count(component, to)+1), float64(2*l.traffic.Count(component, from)-1)
	if !cluster.IsSystemID(l.Graph.Components[component].ID) {
		added, removed = added/l.bounds[to].relativeSize, removed/l.bounds[from].relativeSize
	}
	l.traffic.Move(executor, l.places[from], l.places[to])
	return l.crowding[component] * (added - removed)
}

func (l *executorLevel) apply(m move) {
	l.put(m.vertex, m.from, m.to)
	if m.partner != noPartner {
		l.put(m.partner, m.to, m.from)
	}
}

func (l *executorLevel) put(executor, from, to int) {
	l.shift(executor, from, to)
	l.Put(executor, to)
	l.members[from], l.members[to] = without(l.members[from], executor), append(l.members[to], executor)
}
