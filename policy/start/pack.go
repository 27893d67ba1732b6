package start

import (
	"math"
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// style is the order in which a machine is filled.
type style string

const (
	inSlices     style = "packed slices"
	hardestFirst style = "largest executors first"
	// aligned picks the executor that is most like the room that is left, so that no resource runs out long before another.
	aligned style = "executors matched to the room"
)

// Pack fills as few machines and racks as it can, within declared capacity. It returns nil if it finds no way.
// Slices go first, and where they leave gaps that are too small, ever tighter ways follow.
func Pack(p *layout.Problem) *layout.Layout {
	if !hasRoomInAll(p) {
		return nil
	}
	for _, style := range []style{inSlices, hardestFirst, aligned} {
		if l := finish(pack(p, style, false)); l != nil || p.Thrift > 0 {
			return l
		}
	}
	return backtrack(p, false)
}

// PackLoosely is Pack that also leaves each machine the real CPU for enough headroom.
func PackLoosely(p *layout.Problem) *layout.Layout {
	l, q := pack(p, inSlices, true)
	l.Start += ", with room for the measured CPU"
	return finish(l, q)
}

// PackOrTopUp is Pack for when there is no other room: it puts what is left into healthy workers.
func PackOrTopUp(p *layout.Problem) *layout.Layout {
	if !hasRoomInAll(p) {
		return nil
	}
	l, q := pack(p, hardestFirst, false)
	if topUp(l, q); q.leftCount > 0 {
		return backtrack(p, true)
	}
	return finish(l, q)
}

// Stuck packs as much as it can. It gives that, and a component of which an executor is left, or -1.
func Stuck(p *layout.Problem) (partial *layout.Layout, component int) {
	l, q := pack(p, hardestFirst, false)
	q.hardestFirst(l)
	if executor, found := q.next(nil); found {
		return l, l.Graph.ComponentOf[executor]
	}
	return l, -1
}

func hasRoomInAll(p *layout.Problem) bool {
	_, _, request := p.Unplaced()
	return FreeResources(p.Others).Holds(request)
}

// packer fills one machine after another.
type packer struct {
	*layout.Layout
	q       *queue
	isLoose bool
	// declaredForDemand is the CPU that the topology declares for each point that it really needs.
	declaredForDemand float64
	// machine is the one being filled.
	machine int
	scratch simulator.Resources
}

func pack(p *layout.Problem, style style, isLoose bool) (*layout.Layout, *queue) {
	k := &packer{Layout: layout.New(p, string(style)), isLoose: isLoose}
	k.Packed, k.q = true, newQueue(k.Layout)
	if isLoose {
		demandCPU := simulator.Slack
		for _, executor := range slices.Concat(k.q.executors...) {
			demandCPU += k.DemandCPU(executor)
		}
		k.declaredForDemand = k.q.left.Request[simulator.CPU] / demandCPU
	}
	switch {
	case style == hardestFirst:
		k.q.hardestFirst(k.Layout)
	case style == aligned:
		k.q.rank = k.misfit
	case p.Uses(layout.Slices):
		k.q.rank = k.lumpsThenSlices
	}
	machines := k.Open()
	for k.q.leftCount > 0 && k.InUse < k.MaxWorkers {
		if machines = slices.DeleteFunc(machines, func(machine int) bool { return !k.takesAny(machine) }); len(machines) == 0 {
			break
		}
		var group []int
		group, machines = k.nextGroup(machines)
		k.fillGroup(group)
	}
	return k.Layout, k.q
}

func (k *packer) takesAny(machine int) bool {
	for component := range k.q.executors {
		if k.q.leftOf(component) > 0 && k.Fleet.Free(machine).Holds(k.Graph.Components[component].Request) && k.RefusesOn(machine, component) == "" {
			return true
		}
	}
	return false
}

// lumpShare is the share of a machine past which an executor would not fit in what a slice leaves.
const lumpShare = 1.0 / 3

// lumpsThenSlices puts first what could not be fitted in afterwards.
func (k *packer) lumpsThenSlices(component int) float64 {
	if needs := &k.Needs.Components[component]; needs.Tags != nil || needs.MostOnMachine > 0 {
		return -4
	}
	if share := k.Fleet.Machines[k.machine].Capacity.DominantShare(k.Graph.Components[component].Request); share > lumpShare {
		return -2 - min(1, share)
	}
	return k.q.behind(component)
}

func (k *packer) misfit(component int) (rank float64) {
	capacity, free := k.Fleet.Machines[k.machine].Capacity, k.Fleet.Free(k.machine)
	length := simulator.Slack
	for resource, amount := range k.Graph.Components[component].Request {
		share := amount / max(1, capacity[resource])
		rank, length = rank-share*free[resource]/max(1, capacity[resource]), length+share*share
	}
	// Between the plain product, which goes by size, and the cosine, which goes by direction alone.
	if rank /= math.Sqrt(math.Sqrt(length)); k.Needs.Components[component].IsChoosy() {
		rank -= float64(len(capacity))
	}
	return rank
}

func (k *packer) fillGroup(machines []int) {
	largest := k.Fleet.NewLoad().Request
	for _, machine := range machines {
		for resource, free := range k.Fleet.Free(machine) {
			largest[resource] = max(largest[resource], free)
		}
	}
	for triedWith := 0; len(machines) > 0 && k.q.leftCount > 0 && k.InUse < k.MaxWorkers; machines = machines[1:] {
		// Ending on a machine that holds all that is left saves a cut. For the least price, what is paid for goes first.
		if k.q.leftCount != triedWith && largest.Holds(k.q.left.Request) {
			triedWith = k.q.leftCount
			if index := k.fittestForAll(machines); index > 0 && (!k.ForPrice || !k.isPaidFor(machines[0]) || k.isPaidFor(machines[index])) {
				machine := machines[index]
				copy(machines[1:], machines[:index])
				machines[0] = machine
			}
		}
		k.fillMachine(machines[0])
	}
}

func (k *packer) fillMachine(machine int) {
	k.machine = machine
	spareCPU, first, isEmpty := looseShare*k.SpareCPU(machine), len(k.Workers), k.Fleet.Workers(machine) == 0
	fill(k.Layout, k.q, machine, func(executor int) bool {
		if isEmpty && k.Fleet.Workers(machine) == 0 {
			return true
		}
		return k.leavesUsable(machine, k.Graph.Component(executor).Request) && (!k.isLoose || k.demandFrom(first)+k.DemandCPU(executor) <= spareCPU)
	})
}

// demandFrom sums the demand of the last workers.
func (k *packer) demandFrom(firstWorker int) (cpu float64) {
	for _, worker := range k.Workers[firstWorker:] {
		for _, executor := range worker.Members {
			cpu += k.DemandCPU(executor)
		}
	}
	return cpu
}

// looseShare leaves something for the workers' own JVMs and connections.
const looseShare = 0.9

// leavesUsable reports whether a request would strand no more of a machine than Thrift allows.
func (k *packer) leavesUsable(machine int, request simulator.Resources) bool {
	if k.Thrift == 0 {
		return true
	}
	free := k.Fleet.Free(machine)
	strands := func(short, other int) bool {
		return request[short]*free[other] > request[other]*free[short] &&
			(free[short]-request[short])*k.LeaveUsable[other] < k.Thrift*(free[other]-request[other])*k.LeaveUsable[short]
	}
	return !strands(simulator.CPU, simulator.MemoryMB) && !strands(simulator.MemoryMB, simulator.CPU)
}
