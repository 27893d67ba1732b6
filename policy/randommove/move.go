package randommove

import (
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// move exchanges vertices between two blocks: executors between workers, or workers between machines.
type move struct {
	// from and to have the same worker if whole workers move.
	from, to      site
	going, coming []int
	// executors counts all that move.
	executors int
	// net, heapMB, demandCPU and steps are what goes, less what comes.
	net               simulator.Load
	heapMB, demandCPU float64
	steps             []step
	// addedCut is what it has added to the cut, which holds it from gain until keep or drop.
	addedCut float64

	// The rest is scratch.
	back  simulator.Resources
	moves []layout.Move
}

func (m *move) reset(from, to site) {
	m.from, m.to, m.going, m.coming, m.steps = from, to, m.going[:0], m.coming[:0], m.steps[:0]
	m.net.CPU, m.net.Workers, m.heapMB, m.demandCPU, m.executors = 0, 0, 0, 0, 0
	clear(m.net.Request)
}

func (m *move) isOfWorkers() bool { return m.from.worker == m.to.worker }

// The signs of the two ways.
const goes, comes = 1, -1

// add puts a vertex in the move.
func (s *search) add(vertex, sign int) {
	m := &s.move
	if sign == goes {
		m.going = append(m.going, vertex)
	} else {
		m.coming = append(m.coming, vertex)
	}
	times := float64(sign)
	if m.isOfWorkers() {
		m.net.Add(s.Workers[vertex].Load, sign)
		m.demandCPU, m.executors = m.demandCPU+times*s.workerDemandCPU[vertex], m.executors+len(s.Workers[vertex].Members)
		return
	}
	c := s.Graph.Component(vertex)
	m.net.CPU, m.heapMB, m.demandCPU, m.executors = m.net.CPU+times*s.Graph.CPU[vertex], m.heapMB+times*c.OnHeapMB, m.demandCPU+times*s.demandCPU[vertex], m.executors+1
	if m.from.machine != m.to.machine {
		m.net.Request.Add(c.Request, times)
	}
}

// overflows reports whether the block that a way leads to lacks the room. It is quick, and the layout has the last word.
func (s *search) overflows(sign int) bool {
	m, times := &s.move, float64(sign)
	at := m.to
	if sign == comes {
		at = m.from
	}
	if !m.isOfWorkers() {
		w, bounds := &s.Workers[at.worker], &s.bounds[at.worker]
		if w.HeapMB+times*m.heapMB > bounds.maxHeapMB+simulator.Slack || w.CPU+times*m.net.CPU > bounds.maxCPU ||
			len(w.Members)+sign*(len(m.going)-len(m.coming)) > s.MaxExecutorsPerWorker {
			return true
		}
	}
	if m.from.machine == m.to.machine {
		return false
	}
	machine := s.machines[at.machine]
	if times*m.demandCPU > s.spareCPU[at.machine]+simulator.Slack || m.net.Workers != 0 && sign*m.net.Workers > s.Fleet.FreeSlots(machine) {
		return true
	}
	if s.HardCapacity {
		for resource, free := range s.Fleet.Free(machine) {
			if amount := times * m.net.Request[resource]; amount > simulator.Slack && amount > free+simulator.Slack {
				return true
			}
		}
	}
	return false
}

// gain is f: the cost that the move saves. If the move is allowed, keep or drop must follow.
func (s *search) gain() (gain float64, allowed bool) {
	m := &s.move
	opened, closed := m.net.Workers, m.net.Workers
	if !m.isOfWorkers() {
		source, target := &s.Workers[m.from.worker], &s.Workers[m.to.worker]
		opened, closed = 1-min(1, len(target.Members)), 1-min(1, len(source.Members)-len(m.going)+len(m.coming))
		if closed > 0 && !s.resizes || closed == 0 && source.HeapMB-m.heapMB < s.bounds[m.from.worker].minHeapMB-simulator.Slack ||
			target.HeapMB+m.heapMB < s.bounds[m.to.worker].minHeapMB-simulator.Slack {
			return 0, false
		}
		gain = s.workerCost * float64(closed-opened)
	}
	if m.from.machine != m.to.machine {
		for resource, amount := range m.net.Request {
			m.back[resource] = -amount
		}
		there, mayGo := s.costs.added(s.machines[m.to.machine], simulator.Load{Request: m.net.Request, CPU: m.net.CPU, Workers: opened})
		here, mayLeave := s.costs.added(s.machines[m.from.machine], simulator.Load{Request: m.back, CPU: -m.net.CPU, Workers: -closed})
		if !mayGo || !mayLeave {
			return 0, false
		}
		gain -= there + here
	}
	s.addSteps(m.going, goes)
	if s.addSteps(m.coming, comes); !m.isOfWorkers() {
		gain -= s.addedCrowding()
	}
	m.addedCut = s.cut.move(m.steps, m.from, m.to)
	return gain - m.addedCut, true
}

func (s *search) addSteps(vertices []int, sign float64) {
	m := &s.move
	for _, vertex := range vertices {
		if !m.isOfWorkers() {
			m.steps = s.cut.addStep(m.steps, vertex, sign)
			continue
		}
		for _, executor := range s.Workers[vertex].Members {
			m.steps = s.cut.addStep(m.steps, executor, sign)
		}
	}
}

func (s *search) addedCrowding() (added float64) {
	m := &s.move
	for _, step := range m.steps {
		if weight := s.crowding[step.row]; weight > 0 {
			there := step.count * (2*float64(s.Count(m.to.worker, step.row)) + step.count)
			here := step.count * (2*float64(s.Count(m.from.worker, step.row)) - step.count)
			if !layout.StaysSpread(s.Graph, &s.Graph.Components[step.row]) {
				there, here = there/s.bounds[m.to.worker].relativeSize, here/s.bounds[m.from.worker].relativeSize
			}
			added += weight * (there - here)
		}
	}
	return added
}

func (s *search) drop() { s.cut.undo(s.move.steps, s.move.from, s.move.to, s.move.addedCut) }

// try makes the move on the layout alone.
func (s *search) try() bool {
	m := &s.move
	if m.isOfWorkers() {
		return s.Try(nil, m.list(s.machines[m.to.machine], s.machines[m.from.machine]))
	}
	return s.Try(m.list(m.to.worker, m.from.worker), nil)
}

// keep makes the move, unless a rule forbids it.
func (s *search) keep() bool {
	m := &s.move
	opens := len(s.Workers[m.to.worker].Members) == 0
	if !s.try() {
		s.drop()
		return false
	}
	if m.isOfWorkers() {
		s.resettle(m.going, m.from.machine, m.to.machine)
		s.resettle(m.coming, m.to.machine, m.from.machine)
	} else {
		s.workerDemandCPU[m.from.worker] -= m.demandCPU
		if s.workerDemandCPU[m.to.worker] += m.demandCPU; opens {
			s.spares, s.residents[m.to.machine] = s.spares[:len(s.spares)-1], append(s.residents[m.to.machine], m.to.worker)
		}
		if len(s.Workers[m.from.worker].Members) == 0 {
			s.spares, s.residents[m.from.machine] = append(s.spares, m.from.worker), without(s.residents[m.from.machine], m.from.worker)
		}
	}
	s.spareCPU[m.from.machine] += m.demandCPU
	s.spareCPU[m.to.machine] -= m.demandCPU
	return true
}

func (m *move) list(to, from int) []layout.Move {
	m.moves = m.moves[:0]
	for _, vertex := range m.going {
		m.moves = append(m.moves, layout.Move{What: vertex, To: to})
	}
	for _, vertex := range m.coming {
		m.moves = append(m.moves, layout.Move{What: vertex, To: from})
	}
	return m.moves
}

func (s *search) resettle(workers []int, from, to int) {
	for _, worker := range workers {
		s.residents[from], s.residents[to], s.siteOf[worker] = without(s.residents[from], worker), append(s.residents[to], worker), to
	}
}

func without(list []int, item int) []int {
	list[slices.Index(list, item)] = list[len(list)-1]
	return list[:len(list)-1]
}
