package randommove

import "stormbridge/simulator"

// workerLevel moves the new workers, whole, among machines.
type workerLevel struct {
	*search
	workers []int
	// residents lists the new workers of each machine.
	residents map[int][]int
}

func newWorkerLevel(s *search) *workerLevel {
	l := &workerLevel{search: s, workers: s.newWorkers(), residents: map[int][]int{}}
	for _, worker := range l.workers {
		l.residents[s.MachineOf[worker]] = append(l.residents[s.MachineOf[worker]], worker)
	}
	return l
}

func (l *workerLevel) vertices() []int           { return l.workers }
func (l *workerLevel) blockOf(worker int) int    { return l.MachineOf[worker] }
func (l *workerLevel) machineOf(machine int) int { return machine }

func (l *workerLevel) draw(worker int) (move, bool) {
	m := move{vertex: worker, from: l.MachineOf[worker], partner: noPartner}
	if m.to = l.MachineOf[l.neighbourWorker(l.pick(l.members[worker]))]; m.to == m.from {
		m.to = l.pick(l.machines)
	}
	if m.to == m.from || !l.Fleet.Machines[m.to].Assignable {
		return m, false
	}
	if residents := l.residents[m.to]; len(residents) > 0 {
		if _, allowed := l.machineGain(m); !allowed || l.rng.IntN(2) == 0 {
			m.partner = l.pick(residents)
		}
	}
	return m, true
}

func (l *workerLevel) machineGain(m move) (float64, bool) {
	var coming simulator.Load
	if m.partner != noPartner {
		coming = l.Workers[m.partner].Load
	}
	return l.costs.gain(m.from, m.to, l.Workers[m.vertex].Load, coming)
}

func (l *workerLevel) gain(m move) float64 {
	gain, allowed := l.machineGain(m)
	if !allowed {
		return 0
	}
	gain += l.traffic.Cost()
	l.shift(m.vertex, m.to)
	l.shift(m.partner, m.from)
	gain -= l.traffic.Cost()
	l.shift(m.partner, m.to)
	l.shift(m.vertex, m.from)
	return gain
}

// shift moves a worker's executors in the traffic counts.
func (l *workerLevel) shift(worker, machine int) {
	if worker == noPartner {
		return
	}
	to := l.place(worker, machine)
	l.traffic.MoveWorker(l.members[worker], l.places[worker], to)
	l.places[worker] = to
}

func (l *workerLevel) apply(m move) {
	l.put(m.vertex, m.from, m.to)
	if m.partner != noPartner {
		l.put(m.partner, m.to, m.from)
	}
}

func (l *workerLevel) put(worker, from, to int) {
	l.shift(worker, to)
	l.MoveWorker(worker, to)
	l.residents[from], l.residents[to] = without(l.residents[from], worker), append(l.residents[to], worker)
}
