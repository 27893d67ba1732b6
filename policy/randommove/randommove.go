// Package randommove is the resource-cost, topology-aware random-move partitioner. It improves a layout at
// Storm's two levels: executors among workers, and workers among machines. docs/partitioner.md has its formulas.
package randommove

import (
	"math"
	"math/rand/v2"
	"slices"

	"stormbridge/internal/parallel"
	"stormbridge/policy/layout"
)

const (
	// imbalance is ε of C1: no move takes a block further than this above the mean load.
	imbalance = 0.2
	// minGain keeps rounding from counting as a gain.
	minGain = 1e-9
	// maxCells bounds the counts, to 256 MB. Past it, which takes thousands of components, the start stands.
	maxCells = 32 << 20
)

// Effort bounds a search.
type Effort struct {
	// Draws bounds the work by count, so that a seed gives the same plan on any machine.
	Draws int
	// MaxWorkers lets a packed layout change its count of workers, up to so many. With 0 it stays.
	MaxWorkers int
	// Spares are the machines that it may use beside those that the layout has.
	Spares []int
	// Courtesy is shown every few milliseconds.
	parallel.Courtesy
}

// Result is what a search found.
type Result struct {
	// Layout is the start itself if nothing was better.
	Layout *layout.Layout
	Moves  int
	// Cut sums the blocks' fitness: the weight of the edges that leave them, and of skew.
	Cut float64
}

// Improve moves the new workers of a complete layout, and their executors.
func Improve(l *layout.Layout, rng *rand.Rand, effort Effort) Result {
	if !canSearch(l) {
		return Result{Layout: l}
	}
	s := newSearch(l, rng, effort)
	find := s.anneal
	if !l.Uses(layout.Annealing) {
		find = s.spinWheel
	}
	moves, gain := find(effort)
	if gain < minGain {
		return Result{Layout: l}
	}
	return Result{l.Rearranged(s.Placement), moves, s.cut.cost}
}

func canSearch(l *layout.Layout) bool {
	const rowsForEachComponent, placesForEachWorker = 2, 4
	return len(l.Workers) > 1 && l.Workers[len(l.Workers)-1].New && rowsForEachComponent*len(l.Graph.Components)*placesForEachWorker*len(l.Workers) <= maxCells
}

const (
	// The temperature starts at a share of the median loss, and falls to a share of that.
	heat, cooling = 0.3, 0.003
	// samples are drawn for that median.
	samples = 200
	// greedyShare is the last part of the draws, in which only gains are taken.
	greedyShare = 0.1
)

// anneal takes every gain, and a loss with a chance that falls as it goes on.
func (s *search) anneal(effort Effort) (moves int, total float64) {
	const stages = 64
	first, draws := heat*s.usualLoss(), effort.Draws
	for stage := range stages {
		effort.GiveWay()
		temperature := 0.0
		if done := float64(stage) / stages / (1 - greedyShare); done < 1 {
			temperature = first * math.Pow(cooling, done)
		}
		for range (draws + stages - 1) / stages {
			gain, allowed := s.drawAny()
			if !allowed {
				continue
			}
			if !s.accepts(gain, temperature) {
				s.drop()
			} else if s.keep() {
				moves, total = moves+1, total+gain
			}
		}
	}
	return moves, total
}

// accepts is Metropolis's rule. Moves that change nothing only stir, so few are worth the time, and fewer if they are large.
func (s *search) accepts(gain, temperature float64) bool {
	switch {
	case gain > minGain:
		return true
	case gain > -minGain:
		return s.below(2*s.move.executors) == 0
	}
	return gain > -10*temperature && gain > temperature*math.Log(s.share())
}

func (s *search) drawAny() (gain float64, allowed bool) {
	odds := workerOdds
	if s.OneComponentPerWorker || s.MaxExecutorsPerWorker == 1 {
		odds = 16 - groupOdds
	}
	if len(s.machines) > 1 && s.happens(odds) {
		allowed = s.drawWorker(s.anyVertex())
	} else {
		allowed = s.drawExecutor(s.anyVertex())
	}
	if !allowed {
		return 0, false
	}
	return s.gain()
}

// usualLoss samples the moves that lose.
func (s *search) usualLoss() float64 {
	var losses []float64
	for range samples {
		if gain, allowed := s.drawAny(); allowed {
			if s.drop(); gain < -minGain {
				losses = append(losses, -gain)
			}
		}
	}
	if slices.Sort(losses); len(losses) == 0 {
		return 0
	}
	return losses[len(losses)/2]
}
