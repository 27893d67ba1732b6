// Command calibrate runs synthetic chains on the testbed, and fits the simulator's costs to them. It needs root.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/renameio/v2"

	"stormbridge/testbed"
	"stormbridge/testbed/bench"
	"stormbridge/testbed/calibration"
)

const keptTrialsPath, costsPath = "testbed/calibration/trials.jsonl", "simulator/costs.json"

var (
	path = flag.String("trials", ".build/calibration.jsonl", "the file to resume from and add to; "+keptTrialsPath+" refits the project's own")
	keep = flag.Bool("keep", false, "make these the project's trials, and write the costs to "+costsPath)
)

func main() {
	flag.Parse()
	testbed.MainIsolated("calibrate", run)
}

func run(ctx context.Context) error {
	trials, err := bench.ReadLines[calibration.Trial](*path)
	if err != nil {
		return err
	}
	for len(trials) < calibration.Count() {
		fmt.Fprintf(os.Stderr, "trial %d of %d\n", len(trials)+1, calibration.Count())
		trial, err := calibration.Run(ctx, len(trials))
		if err != nil {
			return err
		}
		trials = append(trials, *trial)
		if err := bench.WriteLines(*path, trials); err != nil {
			return err
		}
	}
	costs, err := calibration.Fit(trials)
	if err != nil {
		return err
	}
	text, err := json.Marshal(costs, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	text = append(bytes.TrimSpace(text), '\n')
	fmt.Print(string(text))
	if calibration.Report(os.Stdout, trials, costs); !*keep {
		return nil
	}
	if err := bench.WriteLines(keptTrialsPath, trials); err != nil {
		return err
	}
	return renameio.WriteFile(costsPath, text, 0o644)
}
