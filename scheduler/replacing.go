package scheduler

import (
	"cmp"
	"math"
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/randommove"
	"stormbridge/simulator"
)

// released places the executors of some workers as a repair would, in new workers alone.
func (p *proposer) released(workers []cluster.Worker) *job {
	t, j := *p.Topology, *p.job
	t.Workers, t.FormerWorkers = cluster.Missing(t.Workers, workers), nil
	for _, worker := range workers {
		t.FormerWorkers = append(t.FormerWorkers, cluster.FormerWorker{Worker: worker})
	}
	j.Topology, j.sparesWorkers = &t, true
	return p.placeAnew(j, 1)
}

// replacing is the option of that, if there is room.
func (p *proposer) replacing(workers []cluster.Worker, why string) []option {
	if len(workers) == 0 || slices.ContainsFunc(workers, p.IsPinned) {
		return nil
	}
	placed := p.released(workers)
	if placed.layout == nil {
		return nil
	}
	return []option{p.option(placed.layout.On(p.others), why+", by "+placed.plan.Why)}
}

// drain takes one worker off a host that is draining.
func (p *proposer) drain() cluster.Verdict {
	index := slices.IndexFunc(p.Workers, func(w cluster.Worker) bool { return p.isDraining(w) && !p.IsPinned(w) })
	if index < 0 {
		return decline(cluster.DeclinedPinned, "its worker on the draining host holds a pinned component; unpin it")
	}
	worker := p.Workers[index]
	placed := p.released([]cluster.Worker{worker})
	if placed.layout == nil {
		return decline(cluster.DeclinedNoRoom, "its worker on %s:%d %s", p.hostOf(worker.Supervisor), worker.Port, placed.plan.Text)
	}
	o := p.option(placed.layout.On(p.others), p.hostOf(worker.Supervisor)+" is draining")
	o.Cause = cluster.CauseDrain
	return p.choose([]option{o})
}

// restore splits the largest worker of a topology that a lack of slots left in too few. Where packing is allowed,
// few workers may be a choice, so all the others must be of the even size.
func (p *proposer) restore() *option {
	wanted := min(p.settings.Workers, p.ExecutorCount())
	if p.snapshot.Rules != cluster.RulesDefault || len(p.Workers) >= wanted {
		return nil
	}
	least, most := p.ExecutorCount()/wanted, divideUp(p.ExecutorCount(), wanted)
	oversized := slices.DeleteFunc(slices.Clone(p.Workers), func(w cluster.Worker) bool { return w.Executors.Count() <= most })
	if p.mayPack() && (2*len(oversized) >= len(p.Workers) || slices.ContainsFunc(p.Workers, func(w cluster.Worker) bool { return w.Executors.Count() < least })) {
		return nil
	}
	slices.SortStableFunc(oversized, func(a, b cluster.Worker) int { return b.Executors.Count() - a.Executors.Count() })
	for _, o := range p.replacing(oversized[:min(len(oversized), max(1, p.budget))], "it runs in fewer workers than it asks for, and a slot is free") {
		if len(o.Start) > len(o.Stop) && (!p.mayPack() || !p.graph.IsMeasured() || o.Gain() > 1+clearMargin) {
			o.Cause = cluster.CauseDegraded
			return &o
		}
	}
	return nil
}

// cheapestToVacate lists its workers on the priced host, of those that run for it alone, that has the fewest executors
// for its price.
func (p *proposer) cheapestToVacate() (workers []cluster.Worker) {
	byHost, executorsForPrice := map[int][]cluster.Worker{}, map[int]float64{}
	var hosts []int
	for _, worker := range p.Workers {
		machine := p.others.IndexOf(worker.Supervisor)
		if m := &p.others.Machines[machine]; m.Price > 0 && p.others.HostWorkers(machine) == 0 {
			hosts, byHost[m.HostIndex] = append(hosts, m.HostIndex), append(byHost[m.HostIndex], worker)
			executorsForPrice[m.HostIndex] += float64(worker.Executors.Count()) / m.Price
		}
	}
	if len(hosts) == 0 {
		return nil
	}
	return byHost[slices.MinFunc(hosts, func(a, b int) int { return cmp.Compare(executorsForPrice[a], executorsForPrice[b]) })]
}

// regroupings refine the placement on the simulator, with a toll for each worker that changes.
func (p *proposer) regroupings() []option {
	const workFactor = 4 // No round waits for this.
	start, touched := p.now.Placement, make([]bool, len(p.now.MachineOf)+len(p.now.WorkerOf))
	bounds := randommove.Bounds{Work: workFactor * p.refineWork(), Toll: func(placement simulator.Placement) float64 {
		clear(touched)
		for executor, worker := range placement.WorkerOf {
			if before := start.WorkerOf[executor]; worker != before || placement.MachineOf[worker] != start.MachineOf[before] {
				touched[worker], touched[before] = true, true
			}
		}
		restarts := 0
		for _, isTouched := range touched[:min(len(touched), len(placement.MachineOf))] {
			if isTouched {
				restarts++
			}
		}
		if restarts > p.budget {
			return math.Inf(1)
		}
		return wholeRestartToll * float64(restarts) / float64(len(start.MachineOf))
	}}
	if sized := *p.job; p.snapshot.Rules == cluster.RulesRAS || p.mayPack() {
		sized.layout = p.now.Layout
		bounds.MaxWorkers = min(p.affordableWorkers(&sized), len(start.WorkerOf))
	}
	if refined := randommove.Refine(p.now.Layout, p.beginSearch(p.job, -3), bounds); refined != nil {
		return []option{p.option(refined, "some of its executors are regrouped, by a search on the simulator that counts restarts")}
	}
	return nil
}
