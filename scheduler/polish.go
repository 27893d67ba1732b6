package scheduler

import (
	"cmp"
	"math"
	"slices"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/policy/layout"
	"stormbridge/policy/randommove"
	"stormbridge/simulator"
)

// polishDraws is what the long searches of a round make in all. A few executors get many each, since that takes no time
// that anyone would notice, and more if they belong to many topologies, which is rare.
func polishDraws(topologies, executors int) float64 {
	const forEach, forEachOfFew, mostForFew = 30, 200, 1_000_000
	return max(forEach*float64(executors), min(mostForFew, forEachOfFew*float64(executors)*math.Sqrt(float64(topologies))))
}

// polishAll gives the large topologies their long search, side by side. Each keeps to its own machines, and to its
// share of what is free on them, so that none can get in another's way.
func (r *round) polishAll() {
	jobs := r.byRank(func(j *job) bool { return j.wantsPolish })
	if len(jobs) == 0 {
		return
	}
	stakes, weights := map[*job]float64{}, map[*job]float64{}
	sharers := map[int][]*job{}
	executors, overloading, allWeights := 0, 0, 0.0
	for _, j := range jobs {
		if j.overloads {
			overloading++
		}
		movable, _, _ := j.layout.Unplaced()
		stakes[j] = (1 + j.graph.BytesPerSec()) * float64(movable) / float64(len(j.graph.CPU))
		weights[j] = math.Sqrt(stakes[j] * float64(movable))
		executors, allWeights = executors+movable, allWeights+weights[j]
	}
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(weights[b], weights[a]) })
	spares := r.spares(jobs)
	for _, j := range jobs {
		for _, machine := range append(j.layout.Machines(), spares[j]...) {
			sharers[machine] = append(sharers[machine], j)
		}
	}
	polished := make([]candidate, len(jobs))
	parallel.Do(len(jobs), func(i int) {
		j := jobs[i]
		others := r.without(j)
		for _, machine := range append(j.layout.Machines(), spares[j]...) {
			others.Add(machine, r.withheld(j, machine, sharers[machine], stakes), 1)
		}
		movable, _, _ := j.layout.Unplaced()
		const evenShare = 0.2
		share := evenShare*float64(movable)/float64(executors) + (1-evenShare)*weights[j]/allWeights
		polished[i] = r.polish(j, judge(j.layout.On(others)), share*polishDraws(len(jobs), executors), relieveWork(overloading, executors), spares[j])
		j.sayWhy(polished[i])
		polished[i].Layout = polished[i].On(nil)
	})
	r.rebook(jobs, func(j *job) {
		j.layout = polished[slices.Index(jobs, j)].Layout
		j.placement, j.wantsPolish = j.layout.Placement, false
	})
}

// spareShare is the further machines that a job may reach, against those that it has. One that is packed to the brim
// has no room to sort itself.
const spareShare = 0.1

// spares gives each job, in order, machines of its own racks that no other is given.
func (r *round) spares(jobs []*job) map[*job][]int {
	spares, isGiven, inRack := map[*job][]int{}, map[int]bool{}, make([][]int, r.fleet.Racks)
	for machine := range r.fleet.Machines {
		if rack := r.fleet.Machines[machine].RackIndex; r.fleet.FreeSlots(machine) > 0 {
			inRack[rack] = append(inRack[rack], machine)
		}
	}
	for _, j := range jobs {
		used := j.layout.Machines()
		if j.ownHosts != nil || (len(used) < 2 || j.settings.ForPrice) && !j.overloads {
			continue
		}
		isolated := r.isolatedHosts(j, r.fleet)
		near := slices.DeleteFunc(slices.Clone(inRack[r.fleet.Machines[j.layout.MachineOf[len(j.layout.MachineOf)-1]].RackIndex]), func(machine int) bool {
			_, isUsed := slices.BinarySearch(used, machine)
			return isUsed || isGiven[machine] || j.layout.Standing(machine) >= layout.Closed || isolated[r.fleet.Machines[machine].HostIndex]
		})
		spares[j] = layout.Fittest(near, int(math.Ceil(spareShare*float64(len(used)))), func(machine int) float64 { return layout.FitnessFor(r.fleet, machine, simulator.Load{}) })
		for _, machine := range spares[j] {
			isGiven[machine] = true
		}
	}
	return spares
}

// withheld is the free room of a machine that belongs to the job's neighbours: resources by their traffic, and slots alike.
func (r *round) withheld(j *job, machine int, sharers []*job, stakes map[*job]float64) simulator.Load {
	total, load := 0.0, r.fleet.NewLoad()
	for _, sharer := range sharers {
		total += stakes[sharer]
	}
	for resource, free := range r.fleet.Free(machine) {
		load.Request[resource] = max(0, free) * (1 - stakes[j]/total)
	}
	slots := max(0, r.fleet.FreeSlots(machine))
	load.Workers = slots - (slots+len(sharers)-1-slices.Index(sharers, j))/len(sharers)
	return load
}

// relieveWork bounds the relief of one topology, to about 100 ms. Where many overload, they share what a few would get.
func relieveWork(overloading, executors int) float64 {
	const forEach, few, executorsForEach = 10_000_000, 6, 4000
	return forEach * min(1, max(few, float64(executors)/executorsForEach)/float64(max(1, overloading)))
}

// polish is the long search.
func (r *round) polish(j *job, first candidate, draws, reliefWork float64, spares []int) candidate {
	effort := randommove.Effort{Draws: int(r.options.Effort * draws), Spares: spares, Courtesy: r.options.Courtesy}
	if r.snapshot.Rules == cluster.RulesRAS && len(j.Workers) == 0 {
		effort.MaxWorkers = r.affordableWorkers(j)
	}
	relieved := func(l *layout.Layout) candidate {
		if l.Uses(layout.Refining) {
			l = randommove.Relieve(l, r.beginSearch(j, -2), effort, int(r.options.Effort*reliefWork))
		}
		return judge(l)
	}
	result := randommove.Improve(first.Layout, r.beginSearch(j, -1), effort)
	if found := relieved(result.Layout); found.keepsUpWith(first) {
		found.search, found.search.Layout = result, nil
		return found
	}
	return relieved(first.Layout)
}

// keepsUpWith reports whether a smaller cut has cost nothing that matters more. A packed layout has no use for more
// than enough headroom.
func (c candidate) keepsUpWith(before candidate) bool {
	headroom := before.prediction.Headroom
	if c.Packed {
		headroom = min(headroom, c.EnoughHeadroom)
	}
	fewerOverloaded := before.prediction.OverloadedExecutors - c.prediction.OverloadedExecutors
	return c.overdraft <= before.overdraft+simulator.Slack && (fewerOverloaded > 0 || fewerOverloaded == 0 && c.prediction.Headroom >= (1-clearMargin)*headroom)
}
