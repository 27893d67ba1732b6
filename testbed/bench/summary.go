package bench

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// figure is one contender's repeats of one measurement.
type figure []float64

func (f figure) median() float64 {
	if len(f) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(f))
	return (sorted[(len(f)-1)/2] + sorted[len(f)/2]) / 2
}

// spread is the range of the repeats, as a share of their median.
func (f figure) spread() float64 {
	if len(f) == 0 {
		return 0
	}
	return (slices.Max(f) - slices.Min(f)) / f.median()
}

// quantity picks one measurement from a run.
type quantity func(*Result) float64

func throughput(r *Result) float64 { return r.Saturated().Total() }
func p99Millis(r *Result) float64  { return r.Paced().P99Millis }

// pacedCores sorts first, since a map's order would change how the sum rounds.
func pacedCores(r *Result) float64 { return floats.Sum(slices.Sorted(maps.Values(r.Paced().Cores))) }

// summary is the results of some scenarios, under one wait strategy.
type summary struct {
	results   Results
	scenarios []*Scenario
	noSpin    bool
}

func (s summary) figure(scenario *Scenario, contender Contender, pick quantity) (f figure) {
	for i := range s.results {
		r := &s.results[i]
		if r.Scenario == scenario.Name && r.Contender == contender && r.NoSpin == s.noSpin && !r.isApart() && (contender != TunedRAS || r.Tuning == s.results.bestTuning(r.Scenario)) {
			f = append(f, pick(r))
		}
	}
	return f
}

// ratio is the geometric mean of one contender's medians over another's, in the scenarios that have both.
func (s summary) ratio(ours, theirs Contender, pick quantity) float64 {
	var ratios []float64
	for _, scenario := range s.scenarios {
		if ratio := s.figure(scenario, ours, pick).median() / s.figure(scenario, theirs, pick).median(); !math.IsNaN(ratio) {
			ratios = append(ratios, ratio)
		}
	}
	if len(ratios) == 0 {
		return math.NaN()
	}
	return stat.GeometricMean(ratios, nil)
}

// losses names the scenarios in which a contender is behind a peer by more than the spread of either.
func (s summary) losses(ours Contender) (names []string) {
	for _, scenario := range s.scenarios {
		mine := s.figure(scenario, ours, throughput)
		if slices.ContainsFunc(Peers, func(peer Contender) bool {
			theirs := s.figure(scenario, peer, throughput)
			return mine.median() < theirs.median()*(1-max(mine.spread(), theirs.spread()))
		}) {
			names = append(names, scenario.Name)
		}
	}
	return names
}

// sustainedShare is the least share of the fixed rate that a run must have acked, for its latency to count.
const sustainedShare = 0.95

// unsustained lists the runs that fell behind at the fixed rate.
func (s summary) unsustained() (keys []Key) {
	for _, scenario := range s.scenarios {
		for i := range s.results {
			if r := &s.results[i]; r.Scenario == scenario.Name && !r.NoSpin && slices.Min(r.Paced().TuplesPerSec) < sustainedShare*float64(scenario.PacedTuplesPerSec) {
				keys = append(keys, r.Key)
			}
		}
	}
	return keys
}
