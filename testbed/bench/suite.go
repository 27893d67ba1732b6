package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"
)

// ErrOutOfTime means that runs are left for the next time.
var ErrOutOfTime = errors.New("out of time; run it again to go on")

// Suite is the runs that are wanted. It makes those that its file lacks.
type Suite struct {
	Scenarios  []*Scenario
	Contenders []Contender
	Repeats    int
	// NoSpin adds one pass with spinning off.
	NoSpin bool
	// LastStart is the time after which no run starts.
	LastStart time.Time

	Path     string
	Results  Results
	Progress io.Writer
}

// Run goes repeat by repeat, so that a slow hour of the machine falls on all contenders alike.
func (s *Suite) Run(ctx context.Context) error {
	for pass := 1; pass <= s.Repeats+1; pass++ {
		key := Key{Repeat: pass}
		if pass > s.Repeats {
			if key = (Key{Repeat: 1, NoSpin: true}); !s.NoSpin {
				break
			}
		}
		for _, scenario := range s.Scenarios {
			key.Scenario = scenario.Name
			if err := s.runContenders(ctx, scenario, key); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Suite) runContenders(ctx context.Context, scenario *Scenario, key Key) error {
	stateDir, err := os.MkdirTemp("", "stormbridge-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stateDir)
	measured := key
	if measured.Contender = Measured; slices.Contains(s.Contenders, Measured) && !s.Results.has(measured) {
		// The profiles of a stopped run are gone, so the pair starts again.
		first := key
		first.Contender = First
		s.Results = slices.DeleteFunc(s.Results, func(r Result) bool { return r.Key == first })
	}
	for _, key.Contender = range s.Contenders {
		for _, key.Tuning = range s.tunings(scenario, key) {
			if s.Results.has(key) {
				continue
			}
			started := time.Now()
			if started.After(s.LastStart) && key.Contender != Measured {
				return ErrOutOfTime
			}
			outcome, err := Run(ctx, scenario, key.setup(scenario, stateDir))
			if err != nil {
				return fmt.Errorf("%v: %w", key, err)
			}
			fmt.Fprintf(s.Progress, "%v: %.0f tuples/s, p99 %.1f ms in the last stage, in %.0f s\n",
				key, outcome.Saturated().Total(), outcome.Phases[len(outcome.Phases)-1].P99Millis, time.Since(started).Seconds())
			if key != (Key{Scenario: scenario.Name, Contender: First, Repeat: 1}) {
				outcome.Profiled = nil // Forecasts uses that one alone.
			}
			s.Results = append(s.Results, Result{key, *outcome})
			if err := WriteLines(s.Path, s.Results); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Suite) tunings(scenario *Scenario, key Key) []string {
	switch {
	case key.Contender == Control && (scenario != s.Scenarios[0] || key.Repeat > 1 || key.NoSpin):
		return nil // Once is enough.
	case key.Contender != TunedRAS:
		return []string{""}
	case key.Repeat == 1 && !key.NoSpin:
		return slices.Sorted(maps.Keys(scenario.RASTunings))
	}
	return []string{s.Results.bestTuning(scenario.Name)}
}
