package start

import (
	"cmp"
	"math"
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// nextGroup picks the machines to fill next, in their order: of those with the best standing, one rack of one zone.
func (k *packer) nextGroup(machines []int) (group, rest []int) {
	best := layout.Closed
	for _, machine := range machines {
		best = min(best, k.Standing(machine))
	}
	keep := func(isIn func(machine int) bool) {
		group = slices.DeleteFunc(group, func(machine int) bool {
			if isIn(machine) {
				return false
			}
			rest = append(rest, machine)
			return true
		})
	}
	group = machines
	keep(func(machine int) bool { return k.Standing(machine) == best })
	room := k.newRoom(group)
	narrow := func(placeOf func(*simulator.Machine) int) {
		place := k.bestPlace(group, room, placeOf)
		keep(func(machine int) bool { return placeOf(&k.Fleet.Machines[machine]) == place })
	}
	if k.Fleet.ZonePricePerGB > 0 {
		narrow(func(m *simulator.Machine) int { return m.ZoneIndex })
	}
	if k.ForPrice && best&layout.Priced != 0 {
		return k.ordered(group, func(machine int) float64 { return k.thrift(room, machine) }), rest
	}
	if k.Fleet.Racks > 1 {
		narrow(func(m *simulator.Machine) int { return m.RackIndex })
	}
	return k.ordered(group, func(machine int) float64 { return k.fitness(room, machine) }), rest
}

// ordered puts the highest score first. The supervisors of a host stay together.
func (k *packer) ordered(machines []int, score func(machine int) float64) []int {
	type scored struct {
		score         float64
		host, machine int
	}
	list, ofHost := make([]scored, len(machines)), map[int]float64{}
	for i, machine := range machines {
		list[i] = scored{score(machine), k.Fleet.Machines[machine].HostIndex, machine}
		if best, isKnown := ofHost[list[i].host]; k.Fleet.SharesHosts() && (!isKnown || list[i].score > best) {
			ofHost[list[i].host] = list[i].score
		}
	}
	for i := 0; len(ofHost) > 0 && i < len(list); i++ {
		list[i].score = ofHost[list[i].host]
	}
	slices.SortFunc(list, func(a, b scored) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Or(a.host-b.host, a.machine-b.machine)
	})
	for i := range list {
		machines[i] = list[i].machine
	}
	return machines
}

// room says what share of the queue some room holds.
type room struct {
	left simulator.Resources
	// bulk is the request of the component that has most left to place, and bulkCount its executors. They come whole.
	bulk      simulator.Resources
	bulkCount float64
	// most is what the roomiest machine holds.
	most float64
}

func (k *packer) newRoom(machines []int) *room {
	r, largest := &room{left: k.q.left.Request, most: simulator.Slack}, -1.0
	for component := range k.q.executors {
		request, count := k.Graph.Components[component].Request, float64(k.q.leftOf(component))
		if share := count * k.Fleet.Capacity[:simulator.MemoryMB+1].DominantShare(request[:simulator.MemoryMB+1]); count > 0 && share > largest {
			r.bulk, r.bulkCount, largest = request, count, share
		}
	}
	for _, machine := range machines {
		r.most = max(r.most, r.whole(k.free(machine)))
	}
	return r
}

// times is how often a request goes into some room, up to a bound.
func times(request, free simulator.Resources, most float64) float64 {
	for resource, amount := range request {
		if amount > simulator.Slack && free[resource] < most*amount {
			most = max(0, free[resource]+simulator.Slack) / amount
		}
	}
	return most
}

// fluid takes executors to be divisible, and looks at CPU and memory.
func (r *room) fluid(free simulator.Resources) float64 {
	return times(r.left[:simulator.MemoryMB+1], free, 1)
}

func (r *room) bulkShare(free simulator.Resources) float64 {
	return math.Floor(times(r.bulk, free, 2*r.bulkCount)) / r.bulkCount
}

func (r *room) whole(free simulator.Resources) float64 { return min(r.fluid(free), r.bulkShare(free)) }

// free is a machine's declared room. For a loose pack it is cut down as far as its real CPU falls short.
func (k *packer) free(machine int) simulator.Resources {
	if !k.isLoose {
		return k.Fleet.Free(machine)
	}
	k.scratch = append(k.scratch[:0], k.Fleet.Free(machine)...)
	k.scratch[simulator.CPU] = min(k.scratch[simulator.CPU], looseShare*k.SpareCPU(machine)*k.declaredForDemand)
	return k.scratch
}

func (k *packer) fitness(r *room, machine int) float64 {
	return layout.Fitness(k.Fleet, machine, r.whole(k.free(machine))/r.most)
}

func (k *packer) isPaidFor(machine int) bool {
	return k.Fleet.Machines[machine].Price == 0 || k.Fleet.HostWorkers(machine) > 0
}

// thrift ranks machines for the least price: those that are paid for, and then by the price of what each would hold.
func (k *packer) thrift(r *room, machine int) float64 {
	free := k.free(machine)
	if k.isPaidFor(machine) {
		return r.whole(free)
	}
	share := r.whole(free)
	if k.LeaveUsable != nil { // Others will fill the gaps.
		share = times(r.left[:simulator.MemoryMB+1], free, layout.NoLimit)
	}
	return -k.Fleet.Machines[machine].Price / max(share, simulator.Slack)
}

// spareShare is the room that a rack or a zone should have beyond the sum of the requests, for the gaps.
const spareShare = 0.1

// bestPlace picks a rack or a zone: one with healthy workers, else that of a machine that holds all, else the one with
// the fittest machines among those that hold all, else the roomiest.
func (k *packer) bestPlace(machines []int, r *room, placeOf func(*simulator.Machine) int) int {
	type place struct {
		free                      simulator.Resources
		bulkShare, share, fitness float64
	}
	var places []place
	for _, machine := range machines {
		index, free := placeOf(&k.Fleet.Machines[machine]), k.free(machine)
		if places = append(places, make([]place, max(0, index+1-len(places)))...); places[index].free == nil {
			places[index].free = k.Fleet.NewLoad().Request
		}
		p, bulkShare := &places[index], r.bulkShare(free)
		share := min(r.fluid(free), bulkShare)
		p.free.Add(free, 1)
		p.bulkShare, p.share, p.fitness = p.bulkShare+bulkShare, p.share+share, p.fitness+share*layout.Fitness(k.Fleet, machine, share/r.most)
	}
	for _, machine := range k.MachineOf {
		if index := placeOf(&k.Fleet.Machines[machine]); index < len(places) && places[index].free != nil {
			return index
		}
	}
	if r.most >= 1 {
		if index := k.fittestForAll(machines); index >= 0 {
			return placeOf(&k.Fleet.Machines[machines[index]])
		}
	}
	best, bestRank := 0, -1.0
	for index, p := range places {
		if p.free == nil {
			continue
		}
		rank := min(times(r.left, p.free, 2), p.bulkShare) / (1 + spareShare)
		if rank >= 1 {
			rank = 1 + p.fitness/max(p.share, simulator.Slack)
		}
		if rank > bestRank+simulator.Slack {
			best, bestRank = index, rank
		}
	}
	return best
}

// fittestForAll finds among the machines the fittest that holds the whole queue. It returns -1 if none does.
func (k *packer) fittestForAll(machines []int) int {
	best, bestFitness, load := -1, math.Inf(-1), k.q.share(1)
	demandCPU := 0.0
	for component := 0; k.isLoose && component < len(k.q.executors); component++ {
		for _, executor := range k.q.executors[component][k.q.taken[component]:] {
			demandCPU += k.DemandCPU(executor)
		}
	}
	workers := int(min(layout.NoLimit, math.Ceil(k.q.leftHeapMB()/max(1, k.MaxHeapMB))))
	for index, machine := range machines {
		m := &k.Fleet.Machines[machine]
		if !k.Fleet.Free(machine).Holds(load.Request) || k.Fleet.FreeSlots(machine) < workers || !k.leavesUsable(machine, load.Request) ||
			k.isLoose && demandCPU > looseShare*k.SpareCPU(machine) {
			continue
		}
		// Free machines are used evenly. Among priced ones any room will do, and the cheapest wins.
		fitness := -1.0
		switch {
		case m.Price == 0:
			fitness = max(0, layout.FitnessFor(k.Fleet, machine, load))
		case k.isPaidFor(machine):
		case k.LeaveUsable != nil:
			fitness -= m.UnitPrice() / k.Fleet.MaxUnitPrice
		default:
			fitness -= m.Price
		}
		if len(k.MachineOf) > 0 && m.HostIndex == k.Fleet.Machines[k.MachineOf[len(k.MachineOf)-1]].HostIndex {
			fitness += sameRackBonus
		}
		if fitness > bestFitness+simulator.Slack {
			best, bestFitness = index, fitness
		}
	}
	return best
}
