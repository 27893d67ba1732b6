package randommove

import (
	"math"
	"math/rand/v2"
	"slices"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// The temperature falls from one to the other. It is a loss of merit, so about a share of the headroom.
const firstTemperature, lastTemperature = 0.04, 0.003

// An overloaded or crowded executor outweighs any likely gain in merit.
const faultPenalty = 0.5

// Bounds limit a refinement, beyond the layout's own limits.
type Bounds struct {
	// Work is counted in the units of simulator.Work.
	Work int
	// MaxWorkers lets the count of workers change, up to so many. With 0 it stays.
	MaxWorkers int
	// Toll, if set, is the merit that it costs to get to a placement. Its workers keep the layout's numbers.
	Toll func(simulator.Placement) float64
}

// Refine makes random moves on the simulator itself, where Improve goes by the cut. That sees what a cut cannot: the
// worker too many, the machine that saturates first, the sender that starves its receivers. It gives the best layout
// that it met, or nil if that is the one it started from or the work allows no useful search.
func Refine(l *layout.Layout, rng *rand.Rand, bounds Bounds) *layout.Layout {
	movable, _, _ := l.Unplaced()
	if !CanRefine(l.Problem, bounds.Work) || len(l.Workers) == len(l.Running.MachineOf) {
		return nil
	}
	r, steps := newRefinement(l, rng, bounds), min(bounds.Work/simulator.Work(l.Graph), stepsForEachExecutor*movable)
	evaluator := simulator.NewEvaluator(l.Graph, l.Others, len(r.MachineOf))
	score := func() float64 {
		toll := 0.0
		if bounds.Toll != nil {
			if toll = bounds.Toll(r.Placement); math.IsInf(toll, 1) {
				return -toll
			}
		}
		estimate := evaluator.Evaluate(r.Placement)
		return estimate.Merit() - toll - faultPenalty*float64(estimate.OverloadedExecutors+r.Crowding())
	}
	first := score()
	best := simulator.Placement{WorkerOf: slices.Clone(r.WorkerOf), MachineOf: slices.Clone(r.MachineOf)}
	currentScore, bestScore := first, first
	for step := range steps {
		temperature := firstTemperature * math.Pow(lastTemperature/firstTemperature, float64(step)/float64(steps))
		if !r.move() {
			continue
		}
		if r.isAllowed() {
			if now := score(); now > currentScore-temperature*rng.ExpFloat64() {
				if currentScore = now; now > bestScore {
					copy(best.WorkerOf, r.WorkerOf)
					copy(best.MachineOf, r.MachineOf)
					bestScore = now
				}
				continue
			}
		}
		r.Undo()
	}
	if bestScore < first+minGain {
		return nil
	}
	return l.Rearranged(best)
}

// CanRefine reports whether so much work allows a useful search.
func CanRefine(p *layout.Problem, work int) bool {
	movable, _, _ := p.Unplaced()
	return p.Uses(layout.Refining) && movable > 0 && work/simulator.Work(p.Graph) >= leastStepsForEachExecutor*movable
}

const stepsForEachExecutor, leastStepsForEachExecutor = 250, 3

// refinement is a copy of a layout with spare workers.
type refinement struct {
	*layout.Layout
	rng *rand.Rand
	// movable are the executors of new workers, which are numbered from firstNew.
	movable  []int
	firstNew int
	machines []int
	// fixedWorkers is the count that must stay, or 0.
	fixedWorkers int
	moves        []layout.Move
}

// How many more workers and machines than the start's a refinement can reach.
const spareWorkers, spareMachinesToRefine = 4, 4

func newRefinement(l *layout.Layout, rng *rand.Rand, bounds Bounds) *refinement {
	r := &refinement{Layout: l.Loosened(), rng: rng, firstNew: len(l.Running.MachineOf)}
	if r.HardCapacity = true; bounds.MaxWorkers == 0 {
		r.fixedWorkers = r.InUse
	}
	r.machines = slices.Compact(slices.Sorted(slices.Values(l.MachineOf[r.firstNew:])))
	for _, machine := range r.machines {
		free := r.Fleet.Free(machine)
		for resource := range free {
			free[resource] = max(0, free[resource]) // What the layout overdraws it may go on overdrawing.
		}
		// Declared CPU is too weak a reason to overrule the start's choice of machines, which also weighs slots and memory.
		if !l.Graph.IsMeasured() {
			r.Fleet.Add(machine, simulator.Load{Workers: r.Fleet.FreeSlots(machine)}, 1)
		}
	}
	if l.Graph.IsMeasured() {
		r.machines = append(r.machines, FittestSpares(l, spareMachinesToRefine)...)
	}
	for len(r.Workers) < min(bounds.MaxWorkers, l.MaxWorkers, l.InUse+spareWorkers) {
		r.AddWorker(r.MachineOf[l.InUse-1])
	}
	for executor, worker := range l.WorkerOf {
		if worker >= r.firstNew {
			r.movable = append(r.movable, executor)
		}
	}
	return r
}

func (r *refinement) isAllowed() bool {
	return (r.fixedWorkers == 0 || r.InUse == r.fixedWorkers) &&
		!slices.ContainsFunc(r.Workers[r.firstNew:], func(w layout.Worker) bool { return len(w.Members) > 0 && w.HeapMB < r.MinHeapMB-simulator.Slack })
}

func (r *refinement) anyExecutor() int { return r.movable[r.rng.IntN(len(r.movable))] }

// anyWorker is as likely to be a small one as a large one, and may be spare.
func (r *refinement) anyWorker() int { return r.firstNew + r.rng.IntN(len(r.MachineOf)-r.firstNew) }

// move makes a random move, and reports whether it changed anything. Those that take several executors at once get
// past the cliffs of shuffle, and the cost of a worker, which no single move can.
func (r *refinement) move() bool {
	executor := r.anyExecutor()
	component, from, to := r.Graph.ComponentOf[executor], r.WorkerOf[executor], r.anyWorker()
	roll := r.rng.IntN(20)
	if r.moves = r.moves[:0]; roll < 2 {
		return r.moveWorker(from)
	}
	if len(r.Workers[to].Members) == 0 {
		if r.MachineOf[to] = r.machines[r.rng.IntN(len(r.machines))]; roll < 12 {
			to = r.WorkerOf[r.anyExecutor()]
		}
	}
	if from == to {
		return false
	}
	switch {
	case roll < 8:
		r.add(executor, to)
	case roll < 12:
		partner := r.anyExecutor()
		if r.WorkerOf[partner] == from {
			return false
		}
		r.add(executor, r.WorkerOf[partner])
		r.add(partner, from)
	case roll < 15:
		r.addAll(from, to, func(e int) bool { return r.Graph.ComponentOf[e] == component })
	case roll < 16:
		r.addAll(from, to, func(e int) bool { return r.Graph.ComponentOf[e] >= component }) // The rest of the chain.
	case roll < 17:
		r.addAll(from, to, func(int) bool { return true })
	case roll < 18:
		r.addAll(from, to, func(e int) bool { return (e-executor)%2 == 0 }) // A slice.
	default:
		r.add(executor, to)
		if partner := r.anyExecutor(); partner != executor {
			r.add(partner, to)
		}
	}
	return r.Try(r.moves, nil)
}

func (r *refinement) add(what, to int) { r.moves = append(r.moves, layout.Move{What: what, To: to}) }

func (r *refinement) addAll(from, to int, isChosen func(executor int) bool) {
	for _, executor := range r.Workers[from].Members {
		if isChosen(executor) {
			r.add(executor, to)
		}
	}
}

// moveWorker takes it to another machine, and half of the time brings back the new workers that were there.
func (r *refinement) moveWorker(worker int) bool {
	from, to := r.MachineOf[worker], r.machines[r.rng.IntN(len(r.machines))]
	for other, swaps := r.firstNew, r.rng.IntN(2) == 0; swaps && other < len(r.MachineOf); other++ {
		if r.MachineOf[other] == to {
			r.add(other, from)
		}
	}
	r.add(worker, to)
	return from != to && r.Try(nil, r.moves)
}
