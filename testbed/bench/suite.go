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
	// NoSpin adds one pass with spinning off, Advised one that follows `stormbridge advise`, and DRL one under `--policy drl`.
	NoSpin, Advised, DRL bool
	// LastStart is the time after which no run starts.
	LastStart time.Time

	Path     string
	Results  Results
	Progress io.Writer
}

// Run goes repeat by repeat, so that a slow hour of the machine falls on all contenders alike.
func (s *Suite) Run(ctx context.Context) error {
	var passes []Key
	for repeat := 1; repeat <= s.Repeats; repeat++ {
		passes = append(passes, Key{Repeat: repeat})
	}
	if s.NoSpin {
		passes = append(passes, Key{Repeat: 1, NoSpin: true})
	}
	if s.Advised {
		passes = append(passes, Key{Repeat: 1, Advised: true})
	}
	if s.DRL {
		passes = append(passes, Key{Repeat: 1, DRL: true})
	}
	for _, key := range passes {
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
	contenders := slices.Clone(s.Contenders)
	if key.Advised { // The peers need our advice.
		slices.SortStableFunc(contenders, func(a, b Contender) int { return min(0, slices.Index(Ours, b)) - min(0, slices.Index(Ours, a)) })
	}
	for _, key.Contender = range contenders {
		for _, key.Tuning = range s.tunings(scenario, key) {
			if s.Results.has(key) {
				continue
			}
			started := time.Now()
			if started.After(s.LastStart) && key.Contender != Measured {
				return ErrOutOfTime
			}
			setup, err := s.setup(scenario, key, stateDir)
			if err != nil {
				return err
			}
			outcome, err := Run(ctx, scenario, setup)
			if err != nil {
				return fmt.Errorf("%v: %w", key, err)
			}
			fmt.Fprintf(s.Progress, "%v: %.0f tuples/s, p99 %.1f ms in the last stage, in %.0f s\n",
				key, outcome.Saturated().Total(), outcome.Phases[len(outcome.Phases)-1].P99Millis, time.Since(started).Seconds())
			if key != (Key{Scenario: scenario.Name, Contender: First, Repeat: 1}) {
				outcome.Profiled = nil // Forecasts uses that one alone.
			}
			if !key.Advised || key.Contender != First {
				outcome.Advice = nil
			}
			s.Results = append(s.Results, Result{key, *outcome})
			if err := WriteLines(s.Path, s.Results); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Suite) setup(scenario *Scenario, key Key, stateDir string) (Setup, error) {
	if !key.Advised || key.Contender == First {
		return key.setup(scenario, stateDir), nil
	}
	if key.Contender == Control {
		if key.Contender = (summary{results: s.Results}).bestPeer(scenario, Peers); key.Contender == TunedRAS {
			key.Tuning = s.Results.bestTuning(scenario.Name)
		}
		return key.setup(scenario, stateDir), nil
	}
	first := s.Results.advised(scenario, First)
	if first == nil {
		return Setup{}, fmt.Errorf("%v: there is no advice until first has run in this pass", key)
	}
	setup := key.setup(scenario, stateDir)
	setup.Advice = first.Advice
	return setup, nil
}

func (s *Suite) tunings(scenario *Scenario, key Key) []string {
	switch {
	case key.DRL && slices.Contains(Peers, key.Contender):
		return nil // Its control is the default scheduler.
	case key.Contender == Control && !key.isApart() && (scenario != s.Scenarios[0] || key.Repeat > 1 || key.NoSpin):
		return nil // Once is enough.
	case key.Contender != TunedRAS:
		return []string{""}
	case key.Repeat == 1 && !key.NoSpin && !key.Advised:
		return slices.Sorted(maps.Keys(scenario.RASTunings))
	}
	return []string{s.Results.bestTuning(scenario.Name)}
}
