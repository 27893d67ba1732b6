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
	// OpensPriced lets it use priced machines that run nothing yet.
	OpensPriced bool
}

// Refine makes random moves on the simulator itself, where Improve goes by the cut. That sees what a cut cannot: the
// worker too many, the machine that saturates first, the sender that starves its receivers. It gives the best layout
// that it met, or nil if that is the one it started from or the work allows no useful search.
func Refine(l *layout.Layout, rng *rand.Rand, bounds Bounds) *layout.Layout {
	r := newRefinement(l, rng, bounds)
	steps := min(bounds.Work/simulator.Work(l.Graph), stepsForEachExecutor*len(r.movable))
	if steps < leastStepsForEachExecutor*len(r.movable) || len(r.movable) == 0 {
		return nil
	}
	evaluator := simulator.NewEvaluator(l.Graph, l.Others, len(r.MachineOf))
	counts := make([]int, len(r.MachineOf))
	score := func(workers int) float64 {
		estimate := evaluator.Evaluate(r.Placement)
		faults := estimate.OverloadedExecutors + layout.Crowding(l.Graph, r.Placement, workers, counts)
		return estimate.Merit() - faultPenalty*float64(faults)
	}
	first := score(len(l.Workers))
	current, currentScore, best, bestScore := clonePlacement(r.Placement), first, clonePlacement(r.Placement), first
	for step := range steps {
		temperature := firstTemperature * math.Pow(lastTemperature/firstTemperature, float64(step)/float64(steps))
		if !r.move() {
			continue
		}
		if workers, allowed := r.allow(r.Placement); allowed {
			if now := score(workers); now > currentScore-temperature*rng.ExpFloat64() {
				if copyPlacement(current, r.Placement); now > bestScore {
					copyPlacement(best, r.Placement)
					bestScore = now
				}
				currentScore = now
				continue
			}
		}
		copyPlacement(r.Placement, current)
	}
	if bestScore < first+minGain {
		return nil
	}
	return l.Rearranged(best)
}

const stepsForEachExecutor, leastStepsForEachExecutor = 250, 3

func clonePlacement(p simulator.Placement) simulator.Placement {
	return simulator.Placement{WorkerOf: slices.Clone(p.WorkerOf), MachineOf: slices.Clone(p.MachineOf)}
}

func copyPlacement(to, from simulator.Placement) {
	copy(to.WorkerOf, from.WorkerOf)
	copy(to.MachineOf, from.MachineOf)
}

// refinement is a placement with spare workers, which count only while they hold an executor.
type refinement struct {
	simulator.Placement
	*rules
	graph *simulator.Graph
	rng   *rand.Rand
	// movable are the executors of new workers, which are numbered from firstNew.
	movable  []int
	firstNew int
}

// spareWorkers is how many more workers than the start's a refinement can reach.
const spareWorkers = 4

func newRefinement(l *layout.Layout, rng *rand.Rand, bounds Bounds) *refinement {
	r := &refinement{Placement: clonePlacement(l.Placement), graph: l.Graph, rng: rng, firstNew: len(l.Running.MachineOf)}
	for len(r.MachineOf) < min(bounds.MaxWorkers, l.MaxWorkers, len(l.Workers)+spareWorkers) {
		r.MachineOf = append(r.MachineOf, r.MachineOf[len(l.Workers)-1])
	}
	for executor, worker := range l.WorkerOf {
		if worker >= r.firstNew {
			r.movable = append(r.movable, executor)
		}
	}
	r.rules = newRules(l, len(r.MachineOf), bounds)
	return r
}

func (r *refinement) anyExecutor() int { return r.movable[r.rng.IntN(len(r.movable))] }

// anyWorker is as likely to be a small one as a large one, and may be spare.
func (r *refinement) anyWorker() int { return r.firstNew + r.rng.IntN(len(r.MachineOf)-r.firstNew) }

// move makes a random move, and reports whether it changed anything. Those that take several executors at once get
// past the cliffs of shuffle, and the cost of a worker, which no single move can.
func (r *refinement) move() bool {
	executor := r.anyExecutor()
	component, from, to := r.graph.ComponentOf[executor], r.WorkerOf[executor], r.anyWorker()
	roll := r.rng.IntN(20)
	if roll < 2 {
		return r.moveWorker(from)
	}
	if !slices.Contains(r.WorkerOf, to) {
		if r.MachineOf[to] = r.machines[r.rng.IntN(len(r.machines))]; roll < 12 {
			to = r.WorkerOf[r.anyExecutor()]
		}
	}
	if from == to {
		return false
	}
	switch {
	case roll < 8:
		r.WorkerOf[executor] = to
	case roll < 12:
		partner := r.anyExecutor()
		if r.WorkerOf[executor], r.WorkerOf[partner] = r.WorkerOf[partner], from; r.WorkerOf[executor] == from {
			return false
		}
	case roll < 15:
		r.moveAll(from, to, func(e int) bool { return r.graph.ComponentOf[e] == component })
	case roll < 16:
		r.moveAll(from, to, func(e int) bool { return r.graph.ComponentOf[e] >= component }) // The rest of the chain.
	case roll < 17:
		r.moveAll(from, to, func(int) bool { return true })
	case roll < 18:
		r.moveAll(from, to, func(e int) bool { return (e-executor)%2 == 0 }) // A slice.
	default:
		partner := r.anyExecutor()
		r.WorkerOf[executor], r.WorkerOf[partner] = to, to
	}
	return true
}

func (r *refinement) moveAll(from, to int, chosen func(executor int) bool) {
	for _, executor := range r.movable {
		if r.WorkerOf[executor] == from && chosen(executor) {
			r.WorkerOf[executor] = to
		}
	}
}

// moveWorker takes it to another machine, and half of the time brings back the new workers that were there.
func (r *refinement) moveWorker(worker int) bool {
	from, to := r.MachineOf[worker], r.machines[r.rng.IntN(len(r.machines))]
	for other, swaps := r.firstNew, r.rng.IntN(2) == 0; swaps && other < len(r.MachineOf); other++ {
		if r.MachineOf[other] == to {
			r.MachineOf[other] = from
		}
	}
	r.MachineOf[worker] = to
	return from != to
}
