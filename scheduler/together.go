package scheduler

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/policy/start"
	"stormbridge/simulator"
)

// withinTotals keeps the jobs, in order, whose requests add up to no more than is free.
func (r *round) withinTotals(jobs []*job) (kept []*job) {
	free := start.FreeResources(r.fleet)
	for _, j := range jobs {
		if request := r.request(j); free.Holds(request) {
			kept = append(kept, j)
			free.Add(request, -1)
		}
	}
	return kept
}

// packing is one way to pack new topologies.
type packing struct {
	order  []*job
	thrift float64
	// savesSlots has each use as few workers as it can.
	savesSlots bool
}

// A round packs together no more executors than this, and this for each that it has, whatever fails.
const mostRepacked, mostRepackedForEach = 20_000, 10

// packTogether reserves room for all of some new topologies, anew for those that have some, or changes nothing. It
// passes over one that would not fit by itself.
func (r *round) packTogether(jobs []*job) {
	if r.snapshot.Rules != cluster.RulesRAS || len(jobs) < 2 || r.options.Without&layout.PackingAcross != 0 {
		return
	}
	giveUp, mayRepack := r.checkpoint(), mostRepacked
	for _, j := range r.jobs {
		mayRepack += mostRepackedForEach * len(j.graph.CPU)
	}
	reserved, hopeless := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.layout == nil }), map[*job]bool{}
	for _, j := range reserved {
		hopeless[j] = false
	}
	r.rebook(reserved, r.release)
	if len(r.withinTotals(jobs)) == len(jobs) {
		restore, empty := r.checkpoint(), r.fleet
		for _, packing := range r.packings(jobs) {
			if r.repacked > mayRepack {
				break
			}
			if r.tryPacking(packing, empty, hopeless) {
				return
			}
			restore()
		}
	}
	giveUp()
}

// release takes back what a job has reserved.
func (r *round) release(j *job) {
	j.layout, j.placement, j.plan.Workers = nil, simulator.NewPlacement(j.graph, r.fleet, j.held), j.held
	j.isImproved, j.wantsPolish, j.plan.Why, j.plan.Warnings, j.refusedBy = false, false, "", nil, nil
}

func (r *round) tryPacking(packing packing, empty *simulator.Fleet, hopeless map[*job]bool) bool {
	order := slices.DeleteFunc(slices.Clone(packing.order), func(j *job) bool { return hopeless[j] })
	later := r.fleet.NewLoad().Request
	for _, j := range order {
		later.Add(r.request(j), 1)
	}
	for i, j := range order {
		if later.Add(r.request(j), -1); i < len(order)-1 {
			j.later, j.thrift = slices.Clone(later), packing.thrift
		}
		r.repacked, j.savesSlots = r.repacked+len(j.graph.CPU), packing.savesSlots
		isReserved := r.reserve(j)
		if j.later, j.thrift, j.savesSlots, j.refusedBy = nil, 0, false, nil; isReserved {
			continue
		}
		if _, isKnown := hopeless[j]; !isKnown {
			hopeless[j] = !r.fits(*j, empty)
		}
		if !hopeless[j] {
			return false
		}
	}
	return true
}

// fits reports whether a job would get a layout. It works on a copy.
func (r *round) fits(j job, others *simulator.Fleet) bool {
	j.plan.Reason = cluster.Reason{}
	return r.firstLayout(&j, others, j.held) != nil
}

// fillerShare is the share of the free room from which a topology can fill the gaps of all others.
const fillerShare = 0.1

// packings go from the best for traffic or price to the tightest.
func (r *round) packings(jobs []*job) []packing {
	free, largestRack := start.FreeResources(r.fleet), r.largestRack()
	share, lump := map[*job]float64{}, map[*job]float64{}
	for _, j := range jobs {
		share[j] = free.DominantShare(r.request(j)[:simulator.MemoryMB+1])
		for _, c := range j.graph.Components {
			lump[j] = max(lump[j], free.DominantShare(c.Request))
		}
	}
	greatestFirst := func(key func(*job) float64) []*job {
		keys := map[*job]float64{}
		for _, j := range jobs {
			keys[j] = key(j)
		}
		// A choosy topology has the fewest places to go to.
		return slices.SortedStableFunc(slices.Values(jobs), func(a, b *job) int { return cmp.Or(b.choosiness()-a.choosiness(), cmp.Compare(keys[b], keys[a])) })
	}
	byTraffic := greatestFirst(func(j *job) float64 { return j.graph.BytesPerSec() })
	byLump := greatestFirst(func(j *job) float64 { return lump[j] })

	// One that spans racks goes first, so that it takes few, and those whole.
	first := slices.Clone(byTraffic)
	spans := func(j *job) int { return min(1, int(min(2, largestRack.DominantShare(r.request(j))))) }
	if slices.SortStableFunc(first, func(a, b *job) int { return spans(b) - spans(a) }); jobs[0].settings.ForPrice {
		first = byLump
	}
	packings := []packing{{order: first}}

	// The large one with the least traffic for its size goes last, into room that the others leave usable.
	density := func(j *job) float64 { return j.graph.BytesPerSec() / share[j] }
	if large := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return share[j] < fillerShare }); len(large) > 0 {
		filler := slices.MinFunc(large, func(a, b *job) int { return cmp.Compare(density(a), density(b)) })
		order := append(slices.DeleteFunc(byTraffic, func(j *job) bool { return j == filler }), filler)
		for _, thrift := range []float64{0, 0.125, 0.25, 0.5} {
			packings = append(packings, packing{order: order, thrift: thrift})
		}
	}
	packings = append(packings, packing{order: byLump}, packing{order: greatestFirst(func(j *job) float64 { return share[j] })}, packing{order: jobs, savesSlots: true})

	const shuffles = 48
	rng := rand.New(rand.NewPCG(r.options.Seed, 0))
	for i := range shuffles {
		order := slices.Clone(jobs)
		rng.Shuffle(len(order), func(a, b int) { order[a], order[b] = order[b], order[a] })
		packings = append(packings, packing{order, float64(i%3) / 4, i%4 == 0})
	}
	return packings
}

func (j *job) choosiness() int {
	if j.settings.Isolation.Hosts > 0 {
		return 2
	}
	if len(j.needs.Tags) > 0 || j.needs.AnyChoosy() {
		return 1
	}
	return 0
}

// largestRack is the most that any rack has of each resource.
func (r *round) largestRack() simulator.Resources {
	racks, largest := make([]simulator.Resources, r.fleet.Racks), r.fleet.NewLoad().Request
	for _, m := range r.fleet.Machines {
		if racks[m.RackIndex] == nil {
			racks[m.RackIndex] = r.fleet.NewLoad().Request
		}
		racks[m.RackIndex].Add(m.Capacity, 1)
		for resource, amount := range racks[m.RackIndex] {
			largest[resource] = max(largest[resource], amount)
		}
	}
	return largest
}
