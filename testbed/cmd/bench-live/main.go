// Command bench-live runs the same topologies under Storm's schedulers and stormbridge. It needs root.
package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"stormbridge/testbed"
	"stormbridge/testbed/bench"
)

const keptPath, keptChartPath = "testbed/bench/results.jsonl", "docs/throughput.svg"

// quickScenarios fit in 30 minutes: those in which placement matters most, and one application.
const quickScenarios = "four-topologies,unequal,uneven,word-count"

var (
	scenarioNames  = flag.String("scenarios", "", "names, with commas between (default: all)")
	contenderNames = flag.String("contenders", "first,measured,control", "of default, stock-ras, tuned-ras, first, measured and control; peers that are not named keep their results")
	repeats        = flag.Int("repeats", 3, "runs of each")
	noSpin         = flag.Bool("no-spin", true, "add a pass with spinning off")
	advised        = flag.Bool("advised", false, "add a pass that follows our advice")
	drl            = flag.Bool("drl", true, "add a pass under --policy drl")
	quick          = flag.Bool("quick", false, "the 30-minute subset: one repeat of "+quickScenarios+", with spinning on")
	budget         = flag.Duration("for", 48*time.Hour, "start no run after this long")
	path           = flag.String("results", "", "the file to resume from and add to (default: one in .build for this very build)")
	keep           = flag.Bool("keep", false, "at the end, make these the project's results and chart")
)

func main() {
	flag.Parse()
	testbed.MainIsolated("bench-live", run)
}

func run(ctx context.Context) error {
	suite, err := newSuite()
	if err != nil {
		return err
	}
	if err := suite.Run(ctx); err != nil {
		return err
	}
	missed := bench.Report(os.Stdout, suite.Results, suite.Scenarios)
	chartPath := strings.TrimSuffix(suite.Path, ".jsonl") + ".svg"
	if *keep {
		if chartPath, err = keptChartPath, bench.WriteLines(keptPath, suite.Results); err != nil {
			return err
		}
	}
	if err := bench.SaveChart(chartPath, suite.Results, suite.Scenarios); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "The runs are in %s, and the chart in %s\n", suite.Path, chartPath)
	if len(missed) > 0 {
		return errors.New("targets missed: " + strings.Join(missed, "; "))
	}
	return nil
}

func newSuite() (suite *bench.Suite, err error) {
	suite = &bench.Suite{Repeats: *repeats, NoSpin: *noSpin && !*quick, Advised: *advised, DRL: *drl && !*quick, Path: *path, Progress: os.Stderr, LastStart: time.Now().Add(*budget)}
	if *quick {
		suite.Repeats, *scenarioNames = 1, cmp.Or(*scenarioNames, quickScenarios)
	}
	all, err := bench.Scenarios()
	if err != nil {
		return nil, err
	}
	if suite.Scenarios, err = choose(*scenarioNames, all, func(s *bench.Scenario) string { return s.Name }); err != nil {
		return nil, fmt.Errorf("-scenarios: %w", err)
	}
	everyone := slices.Concat(bench.Peers, bench.Ours, []bench.Contender{bench.Control})
	if suite.Contenders, err = choose(*contenderNames, everyone, func(c bench.Contender) string { return string(c) }); err != nil {
		return nil, fmt.Errorf("-contenders: %w", err)
	}
	if slices.Contains(suite.Contenders, bench.Measured) && !slices.Contains(suite.Contenders, bench.First) {
		return nil, errors.New("-contenders: measured needs first, which measures for it")
	}
	if *keep && len(suite.Scenarios) < len(all) {
		return nil, errors.New("-keep needs every scenario")
	}
	return suite, resume(suite)
}

// choose keeps the items that a list names, in their own order. An empty list names all.
func choose[T any](list string, all []T, nameOf func(T) string) (chosen []T, err error) {
	wanted := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	var names []string
	for _, item := range all {
		if names = append(names, nameOf(item)); len(wanted) == 0 || slices.Contains(wanted, nameOf(item)) {
			chosen = append(chosen, item)
		}
	}
	if i := slices.IndexFunc(wanted, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
		return nil, fmt.Errorf("want some of %s, got %q", strings.Join(names, ", "), wanted[i])
	}
	return chosen, nil
}

// resume reads what has been run, and takes the project's results for the peers that it has none of and is not to run.
func resume(suite *bench.Suite) (err error) {
	if suite.Path == "" {
		digest := sha256.New()
		for _, built := range []string{"dist/stormbridge", "dist/stormbridge-worker.jar"} {
			content, err := os.ReadFile(built)
			if err != nil {
				return err
			}
			digest.Write(content)
		}
		suite.Path = fmt.Sprintf(".build/bench-live-%x.jsonl", digest.Sum(nil)[:4])
	}
	if suite.Results, err = bench.ReadLines[bench.Result](suite.Path); err != nil {
		return err
	}
	kept, err := bench.ReadLines[bench.Result](keptPath)
	own := slices.Clone(suite.Results)
	for _, r := range kept {
		isSame := func(other bench.Result) bool { return other.Scenario == r.Scenario && other.Contender == r.Contender }
		if slices.Contains(bench.Peers, r.Contender) && !slices.Contains(suite.Contenders, r.Contender) && !slices.ContainsFunc(own, isSame) {
			suite.Results = append(suite.Results, r)
		}
	}
	return err
}
