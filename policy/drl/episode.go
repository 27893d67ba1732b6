package drl

import (
	"math"
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// episode is one placement as it is decoded.
type episode struct {
	*layout.Layout
	in *instance
	// all, workers, sites and racks say what each place holds. nowhere stands for one that holds nothing.
	all, nowhere          holding
	workers, sites, racks []holding
	// unserved is, by flow, the share of senders that have no receiver in their worker.
	unserved []float64
	// recent lists the new workers, the last used last, and short those that lack heap.
	recent, short []int
	// usedSites is in the order of first use, and lastSites has the last few of each component.
	usedSites []int
	lastSites [][]int
	// spareCPU sums that of the used sites, and room what they have left as declared. busiest is the greatest utilisation of one.
	spareCPU, busiest float64
	room              remainder
	options           []option
	placed            int
	score             float64
}

// holding is what a place holds of the topology.
type holding struct {
	// shares is by component.
	shares                        []float32
	executors                     int
	workCPU, idleCPU, bytesPerSec float64
}

// option is a slot for the executor at hand: a worker, or a new one on a site.
type option struct{ worker, site int }

const newWorker = -1

func newEpisode(in *instance) *episode {
	e := &episode{
		Layout: layout.New(in.Problem, "the network's placement"), in: in, sites: make([]holding, len(in.sites)), racks: make([]holding, in.racks),
		workers: make([]holding, len(in.Running.MachineOf)), unserved: make([]float64, len(in.Graph.Flows)), lastSites: make([][]int, len(in.Graph.Components)),
	}
	e.nowhere.shares, e.all.shares = make([]float32, len(e.lastSites)), make([]float32, len(e.lastSites))
	for executor, worker := range in.Start.WorkerOf {
		if worker < len(e.workers) {
			e.Put(executor, worker)
			e.hold(executor, option{worker, in.siteOf[e.MachineOf[worker]]})
		}
	}
	return e
}

// places gives what the option's worker, machine and rack hold.
func (e *episode) places(o option) (worker, machine, rack *holding) {
	orNowhere := func(h *holding) *holding {
		if h.shares == nil {
			return &e.nowhere
		}
		return h
	}
	if worker = &e.nowhere; o.worker != newWorker {
		worker = orNowhere(&e.workers[o.worker])
	}
	return worker, orNowhere(&e.sites[o.site]), orNowhere(&e.racks[e.in.sites[o.site].rack])
}

// burden guesses what an executor adds to a machine, before all of its peers are placed.
func (e *episode) burden(executor int, worker, machine *holding) (workCPU, idleCPU, bytesPerSec float64) {
	component := e.Graph.ComponentOf[executor]
	workCPU, idleCPU = e.Graph.CPU[executor], e.in.idleCPU
	if worker.executors == 0 {
		idleCPU += e.Fleet.Costs.WorkerCPU
	}
	leaving := func(l *link, h *holding) float64 {
		here, toCome := float64(h.shares[l.peer]), 1-float64(e.all.shares[l.peer])
		if l.isNear {
			return max(0, 1-(here+toCome)/(float64(h.shares[component])+e.in.share[executor]))
		}
		return max(0, 1-here-toCome*float64(h.executors+1)/float64(e.all.executors+1))
	}
	for i := range e.in.links[component] {
		l := &e.in.links[component][i]
		workCPU, bytesPerSec = workCPU+l.cpu*leaving(l, worker), bytesPerSec+l.bytesPerSec*leaving(l, machine)/2
	}
	return workCPU, idleCPU, bytesPerSec
}

func (e *episode) hold(executor int, o option) {
	component, share := e.Graph.ComponentOf[executor], e.in.share[executor]
	worker, machine, _ := e.places(o)
	workCPU, idleCPU, bytesPerSec := e.burden(executor, worker, machine)
	for _, l := range e.in.links[component] {
		if l.isIn && worker.shares[component] == 0 {
			e.unserved[l.flow] -= float64(worker.shares[l.peer])
		} else if !l.isIn && worker.shares[l.peer] == 0 && l.peer != component {
			e.unserved[l.flow] += share
		}
	}
	s := e.in.sites[o.site]
	if machine.executors == 0 {
		free := e.Others.Free(s.machine)
		e.usedSites, e.spareCPU = append(e.usedSites, o.site), e.spareCPU+e.in.spareCPU(s.machine)
		e.room.cpu, e.room.memoryMB = e.room.cpu+max(0, free[simulator.CPU]), e.room.memoryMB+max(0, free[simulator.MemoryMB])
	}
	request := e.Graph.Components[component].Request
	e.room.cpu, e.room.memoryMB = e.room.cpu-request[simulator.CPU], e.room.memoryMB-request[simulator.MemoryMB]
	for _, h := range []*holding{&e.all, &e.workers[o.worker], &e.sites[o.site], &e.racks[s.rack]} {
		if h.shares == nil {
			h.shares = make([]float32, len(e.lastSites))
		}
		h.shares[component] += float32(share)
		h.executors, h.workCPU, h.idleCPU, h.bytesPerSec = h.executors+1, h.workCPU+workCPU, h.idleCPU+idleCPU, h.bytesPerSec+bytesPerSec
	}
	machine = &e.sites[o.site]
	cpu, link := e.Others.UtilisationWith(s.machine, machine.workCPU, machine.idleCPU, e.in.busiestThread, machine.bytesPerSec)
	e.busiest = max(e.busiest, cpu, link)
	const remembered = 4
	last := e.lastSites[component]
	if len(last) == remembered {
		last = slices.Delete(last, 0, 1)
	}
	e.lastSites[component] = append(last, o.site)
}

// take places a step's executor.
func (e *episode) take(step int, o option) {
	if o.worker == newWorker {
		o.worker, e.workers = e.Spare(e.in.sites[o.site].machine), append(e.workers, holding{})
		e.recent, e.short = append(e.recent, o.worker), append(e.short, o.worker)
	}
	e.Put(e.in.order[step], o.worker)
	e.hold(e.in.order[step], o)
	for i := len(e.recent) - 1; e.recent[len(e.recent)-1] != o.worker; i-- {
		if e.recent[i] == o.worker {
			e.recent = append(slices.Delete(e.recent, i, i+1), o.worker)
		}
	}
	e.short = slices.DeleteFunc(e.short, func(worker int) bool { return !e.isShort(worker) })
	if e.placed++; e.in.settles[step] {
		e.settle(e.Graph.ComponentOf[e.in.order[step]])
	}
}

func (e *episode) isShort(worker int) bool {
	return e.Workers[worker].HeapMB < e.MinHeapMB-simulator.Slack
}

// settle has Storm's routing say what the executors of a complete component get, and so send. What is yet to be placed comes
// after them, so it can be anywhere.
func (e *episode) settle(component int) {
	in, c := e.in, &e.Graph.Components[component]
	e.Trim()
	in.trial.WorkerOf, in.trial.MachineOf = append(in.trial.WorkerOf[:0], e.WorkerOf...), append(in.trial.MachineOf[:0], e.MachineOf...)
	for _, executor := range in.order[e.placed:] {
		in.trial.WorkerOf[executor] = 0
	}
	evaluator := in.evaluatorFor(e.InUse)
	evaluator.Evaluate(in.trial)
	for executor := c.FirstExecutor; executor < c.FirstExecutor+c.Executors; executor++ {
		o, more := option{e.WorkerOf[executor], in.siteOf[e.MachineOf[e.WorkerOf[executor]]]}, evaluator.LoadFactor(executor)-1
		worker, machine, rack := e.places(o)
		for _, h := range []*holding{&e.all, worker, machine, rack} {
			h.shares[component], h.workCPU = h.shares[component]+float32(more*in.share[executor]), max(0, h.workCPU+more*e.Graph.CPU[executor])
		}
		for _, l := range in.links[component] {
			if !l.isIn && worker.shares[l.peer] == 0 {
				e.unserved[l.flow] += more * in.share[executor]
			}
		}
		e.busiest = max(e.busiest, (1+more)*e.Graph.CPU[executor]/simulator.CoreCPU)
	}
}

func (in *instance) evaluatorFor(workers int) *simulator.Evaluator {
	if in.evaluatorWorkers < workers {
		in.evaluator, in.evaluatorWorkers = simulator.NewEvaluator(in.Graph, in.Others, 2*workers), 2*workers
	}
	return in.evaluator
}

// finish scores the layout, with -Inf unless it is complete and allowed.
func (e *episode) finish() {
	in := e.in
	if e.Trim(); e.placed < len(in.order) || !e.dissolveShort() || e.InUse < in.LeastWorkers {
		e.score = math.Inf(-1)
		return
	}
	e.score = in.score(e.Layout, in.evaluatorFor(e.InUse), in.without)
}

// dissolveShort ends the workers that would have too little heap, and reports whether it could. A mask cannot always
// prevent one, since other workers may fill its machine. Their executors go to the first workers with room.
func (e *episode) dissolveShort() bool {
	if len(e.short) == 0 {
		return true
	}
	for _, worker := range e.short {
		for len(e.Workers[worker].Members) > 0 {
			executor := e.Workers[worker].Members[0]
			e.Put(executor, simulator.Unplaced)
			to := slices.IndexFunc(e.recent, func(other int) bool {
				return len(e.Workers[other].Members) > 0 && !e.isShort(other) && e.Fits(other, e.Graph.ComponentOf[executor])
			})
			if to < 0 {
				return false
			}
			e.Put(executor, e.recent[to])
		}
	}
	e.Layout = e.Rearranged(e.Placement)
	return true
}

// spareCPU is above zero.
func (in *instance) spareCPU(machine int) float64 {
	return max(in.Others.SpareCPU(machine, 1), in.Others.Machines[machine].CPUPoints/20)
}

func isAcker(c *simulator.Component) bool { return c.ID == cluster.AckerID }
