package main

import (
	"fmt"
	"os"
	"stormbridge/simulator"
	"stormbridge/testbed/bench"
	"stormbridge/testbed/calibration"
)

func main() {
	trials, err := bench.ReadLines[calibration.Trial]("/tmp/trials.jsonl")
	if err != nil {
		panic(err)
	}
	c, err := calibration.Fit(trials, simulator.Calibrated)
	fmt.Printf("%+v %v\n", c, err)
	calibration.Report(os.Stdout, trials, c)
}
