package randommove

import (
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// rules hold a whole placement against a layout's limits, widened so that they never exclude the layout itself.
type rules struct {
	problem *layout.Problem
	limits  layout.Limits
	// machines are those in reach, in order. room and slots are what each has for new workers.
	machines []int
	room     []simulator.Resources
	slots    []int
	// fixedWorkers is the count that must stay, or 0.
	fixedWorkers int

	// The rest is scratch.
	contents  []layout.Contents
	placeOf   []int
	left      []simulator.Resources
	slotsLeft []int
}

// spareMachinesToRefine is how many unused machines a refinement can reach.
const spareMachinesToRefine = 4

func newRules(l *layout.Layout, workers int, bounds Bounds) *rules {
	r := &rules{problem: l.Problem, limits: l.Limits, contents: make([]layout.Contents, workers), placeOf: make([]int, workers)}
	if bounds.MaxWorkers == 0 {
		r.fixedWorkers = len(l.Workers)
	}
	firstNew := len(l.Running.MachineOf)
	used := slices.Compact(slices.Sorted(slices.Values(l.MachineOf[firstNew:])))
	// Declared CPU is too weak a reason to overrule the start's choice of machines, which also weighs slots and memory.
	if r.machines = used; l.Graph.IsMeasured() {
		r.machines = slices.Sorted(slices.Values(append(used, fittestSpares(l, used, spareMachinesToRefine, bounds.OpensPriced)...)))
	}
	for _, machine := range r.machines {
		room := slices.Clone(l.Fleet.Free(machine))
		for resource := range room {
			room[resource] = max(0, room[resource]) // What the layout overdraws it may go on overdrawing.
		}
		freeSlots := 0
		if l.Graph.IsMeasured() {
			freeSlots = l.Fleet.FreeSlots(machine)
		}
		r.room, r.left, r.slots = append(r.room, room), append(r.left, slices.Clone(room)), append(r.slots, freeSlots)
	}
	r.slotsLeft = make([]int, len(r.slots))
	for index, worker := range l.Workers[firstNew:] {
		place, _ := slices.BinarySearch(r.machines, l.MachineOf[firstNew+index])
		r.room[place].Add(worker.Request, 1)
		r.slots[place]++
		r.limits.MinHeapMB, r.limits.MaxHeapMB = min(r.limits.MinHeapMB, worker.HeapMB), max(r.limits.MaxHeapMB, worker.HeapMB)
		r.limits.MaxExecutorsPerWorker = max(r.limits.MaxExecutorsPerWorker, worker.Executors)
	}
	return r
}

// allow also counts the workers that hold any executor.
func (r *rules) allow(p simulator.Placement) (workers int, allowed bool) {
	g, firstNew := r.problem.Graph, len(r.problem.Running.MachineOf)
	clear(r.contents)
	copy(r.slotsLeft, r.slots)
	for place, room := range r.room {
		copy(r.left[place], room)
	}
	for worker := firstNew; worker < len(p.MachineOf); worker++ {
		r.placeOf[worker], _ = slices.BinarySearch(r.machines, p.MachineOf[worker])
	}
	for executor, worker := range p.WorkerOf {
		if worker >= firstNew {
			r.contents[worker].Add(g, g.ComponentOf[executor])
			r.left[r.placeOf[worker]].Add(g.Component(executor).Request, -1)
		}
	}
	workers = firstNew
	for worker := firstNew; worker < len(p.MachineOf); worker++ {
		if contents, place := r.contents[worker], r.placeOf[worker]; contents.Executors > 0 {
			workers++
			r.slotsLeft[place]--
			if r.slotsLeft[place] < 0 || !r.limits.Allows(contents) || contents.HeapMB < r.limits.MinHeapMB-simulator.Slack || slices.Min(r.left[place]) < -simulator.Slack {
				return 0, false
			}
		}
	}
	return workers, r.fixedWorkers == 0 || workers == r.fixedWorkers
}
