package bench

import (
	"math"
	"slices"

	"stormbridge/scheduler"
)

// Forecast is a run's saturated throughput, beside the simulator's for its placement.
type Forecast struct {
	Key
	Predicted, Measured float64
}

// Forecasts simulates each run from the profile that its scenario's very first placement left. That run is left out.
func Forecasts(results Results, scenarios []*Scenario) (forecasts []Forecast) {
	for _, scenario := range scenarios {
		source := slices.IndexFunc(results, func(r Result) bool { return r.Key == Key{Scenario: scenario.Name, Contender: First, Repeat: 1} })
		for i := 0; source >= 0 && i < len(results); i++ {
			if r := &results[i]; r.Scenario == scenario.Name && i != source {
				forecast := Forecast{Key: r.Key, Measured: throughput(r)}
				for _, t := range scheduler.Simulate(Replay(results[source].Profiled, r.Workers, scenario.Cores, r.NoSpin, 1)).Topologies {
					forecast.Predicted += t.FlatOutPerSec
				}
				forecasts = append(forecasts, forecast)
			}
		}
	}
	return forecasts
}

// Accuracy gives the median error, and the share of pairs that the simulator puts in the right order. A pair is
// two runs of a scenario and a wait strategy that differ by more than the noise.
func Accuracy(forecasts []Forecast, noise float64) (medianError, ordered float64, pairs int) {
	var errors figure
	for i, a := range forecasts {
		errors = append(errors, math.Abs(a.Predicted/a.Measured-1))
		for _, b := range forecasts[:i] {
			if a.Scenario == b.Scenario && a.NoSpin == b.NoSpin && max(a.Measured, b.Measured) > (1+noise)*min(a.Measured, b.Measured) {
				if pairs++; (a.Measured-b.Measured)*(a.Predicted-b.Predicted) > 0 {
					ordered++
				}
			}
		}
	}
	return errors.median(), ordered / float64(pairs), pairs
}

// noise is the median spread of the peers' repeats, which place alike each time. With no repeats it is a fifth.
func (s summary) noise() float64 {
	var spreads figure
	for _, scenario := range s.scenarios {
		for _, peer := range Peers {
			if f := s.figure(scenario, peer, throughput); len(f) > 1 {
				spreads = append(spreads, f.spread())
			}
		}
	}
	if len(spreads) == 0 {
		return 0.2
	}
	return spreads.median()
}
