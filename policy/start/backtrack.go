package start

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// The bounds of backtracking, which takes some milliseconds when it fails.
const (
	mostBacktracked     = 200
	backtrackedMachines = 40
	restarts            = 12
	triesForEachRestart = 6000
)

// backtrack searches depth first for any layout at all, as RAS does when its first choices fail. A wrong choice near
// the root would take all the tries, so it starts again several times in other orders. It returns nil if it finds none.
func backtrack(p *layout.Problem, reopens bool) *layout.Layout {
	if count, _, _ := p.Unplaced(); count > mostBacktracked {
		return nil
	}
	b := &backtracker{Layout: layout.New(p, "a search for any fit"), reopens: reopens}
	b.Packed = true
	q, ranks, rng := newQueue(b.Layout), hardness(b.Layout), rand.New(rand.NewPCG(1, 1))
	b.executors = slices.Concat(q.executors...)
	b.machines = slices.DeleteFunc(b.Open(), func(machine int) bool { return p.HardCapacity && !q.anyFits(b.Fleet.Free(machine)) })
	b.machines = layout.Fittest(b.machines, backtrackedMachines, suitability(b.Layout, simulator.Load{}, racksOf(b.Layout)))
	for restart := range restarts {
		slices.SortFunc(b.executors, func(x, y int) int {
			return cmp.Or(cmp.Compare(ranks[p.Graph.ComponentOf[x]], ranks[p.Graph.ComponentOf[y]]), x-y)
		})
		if b.tries, b.isThorough = triesForEachRestart, restart%2 == 1; b.place(0, 0) {
			liftSmallHeaps(b.Layout)
			return b.Layout
		}
		if b.tries > 0 && b.isThorough {
			return nil // It has tried everything.
		}
		rng.Shuffle(len(b.machines), func(i, j int) { b.machines[i], b.machines[j] = b.machines[j], b.machines[i] })
		for i := range ranks {
			ranks[i] *= 0.5 + rng.Float64()
		}
	}
	return nil
}

// InFewerWorkers gives the layout with the fewest workers that backtracking finds, or the same one.
func InFewerWorkers(l *layout.Layout) *layout.Layout {
	for tighter := *l.Problem; ; {
		tighter.MaxWorkers = l.InUse - 1
		fewer := backtrack(&tighter, false)
		if fewer == nil {
			return l
		}
		l = fewer.Copy(l.Problem)
	}
}

type backtracker struct {
	*layout.Layout
	executors, machines []int
	// reopens lets it add to healthy workers. isThorough lets it open a worker beside one that has room.
	reopens, isThorough bool
	tries               int
}

// place puts the executors from an index on. Those of a component are alike, so they take workers in order.
func (b *backtracker) place(index, firstWorker int) bool {
	if index == len(b.executors) {
		return true
	}
	executor := b.executors[index]
	component := b.Graph.ComponentOf[executor]
	if index > 0 && b.Graph.ComponentOf[b.executors[index-1]] != component {
		firstWorker = 0
	}
	var served []int
	try := func(worker int) bool {
		if b.tries--; b.tries <= 0 || b.Refuses(worker, component) != "" {
			return false
		}
		if b.Put(executor, worker); b.place(index+1, worker) {
			return true
		}
		b.Put(executor, simulator.Unplaced)
		served = append(served, b.MachineOf[worker])
		return false
	}
	for worker := firstWorker; worker < len(b.Workers) && b.tries > 0; worker++ {
		if (b.Workers[worker].New || b.reopens && slices.Contains(b.Reopenable, worker)) && try(worker) {
			return true
		}
	}
	for i := 0; i < len(b.machines) && b.tries > 0; i++ {
		if machine := b.machines[i]; (b.isThorough || !slices.Contains(served, machine)) && (i == 0 || !b.areAlike(machine, b.machines[i-1])) {
			if try(b.AddWorker(machine)) {
				return true
			}
			b.Trim()
		}
	}
	return false
}

func (b *backtracker) areAlike(x, y int) bool {
	return slices.Equal(b.Fleet.Free(x), b.Fleet.Free(y)) && b.Fleet.FreeSlots(x) == b.Fleet.FreeSlots(y) && !b.Fleet.SharesHosts() &&
		slices.Equal(b.Fleet.Machines[x].Tags, b.Fleet.Machines[y].Tags) && !slices.Contains(b.MachineOf, x) && !slices.Contains(b.MachineOf, y)
}
