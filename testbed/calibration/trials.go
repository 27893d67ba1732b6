// Package calibration fits the simulator's costs to synthetic chains, run on the testbed in placements that a
// seed picks. It shares no topology with the benchmark.
package calibration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"

	"stormbridge/cluster"
	"stormbridge/testbed"
	"stormbridge/testbed/bench"
)

type chain struct {
	stages          []bench.Component
	ackers, pending int
}

var chains = []chain{
	{[]bench.Component{{Executors: 3, PayloadBytes: 30}, {Executors: 2}, {Executors: 4}, {Executors: 2, Grouping: "fields"}}, 2, 500},
	{[]bench.Component{{Executors: 1, PayloadBytes: 1500}, {Executors: 5, Work: 3000}, {Executors: 3, Grouping: "fields"}}, 3, 600},
	{[]bench.Component{
		{Executors: 4, PayloadBytes: 200}, {Executors: 3, Work: 1000}, {Executors: 6, Copies: 3},
		{Executors: 2, Grouping: "fields"}, {Executors: 3}, {Executors: 2},
	}, 4, 300},
	{[]bench.Component{{Executors: 2, PayloadBytes: 60}, {Executors: 7, Work: 15000, Grouping: "fields"}, {Executors: 1}}, 1, 1000},
}

// shapes are each chain's trials. The first has no transfer, so it gives the profile for the others.
var shapes = []shape{{1, 1}, {2, 1}, {3, 1}, {4, 1}, {4, 2}}

type shape struct{ workers, leastOnAMachine int }

var hosts = []string{"host-1", "host-2", "host-3", "host-4"}

// Trial is one chain in one placement, and what came of it.
type Trial struct {
	Chain  int           `json:"chain"`
	NoSpin bool          `json:"no_spin,omitzero"`
	Stages []bench.Stage `json:"stages"`
	bench.Outcome
}

// Count is the number of trials.
func Count() int { return len(chains) * len(shapes) }

// Run makes one of them.
func Run(ctx context.Context, number int) (*Trial, error) {
	rng := rand.New(rand.NewPCG(uint64(number), 0))
	trial := &Trial{Chain: number % len(chains), NoSpin: number >= len(chains) && number%3 == 0}
	c, shape := chains[trial.Chain], shapes[number/len(chains)]
	scenario := &bench.Scenario{
		Name: "chain", App: "chain", Copies: 1, Cores: quotas(0.45, 0.45, 0.45, 0.45), PacedTuplesPerSec: 1000,
		Conf: testbed.Conf{cluster.KeyWorkers: shape.workers, cluster.KeyAckers: c.ackers, cluster.KeyMaxSpoutPending: c.pending},
	}
	for i, stage := range c.stages {
		stage.ID = fmt.Sprint("stage", i)
		scenario.Components = append(scenario.Components, stage)
	}
	if trial.NoSpin {
		scenario.Conf[cluster.KeyBoltSpins] = 0
	}
	trial.Stages = stages(rng, shape.workers)
	stateDir, err := os.MkdirTemp("", "stormbridge-calibration-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(stateDir)
	sized := append([]bench.Component{{ID: cluster.AckerID, Executors: c.ackers}}, scenario.Components...)
	outcome, err := bench.Run(ctx, scenario, bench.Setup{
		ClusterConf:  testbed.Conf{"storm.scheduler": "stormbridge.harness.PinnedScheduler"},
		TopologyConf: testbed.Conf{"testbed.workers": place(rng, sized, shape, number%2 == number/len(chains)%2)},
		StateDir:     stateDir, Stages: trial.Stages,
	})
	if err != nil {
		return nil, err
	}
	trial.Outcome = *outcome
	return trial, nil
}

func quotas(cores ...float64) map[string]float64 {
	byHost := map[string]float64{}
	for i, host := range hosts {
		byHost[host] = cores[i]
	}
	return byHost
}

// wholeMachine is a quota that stops nothing.
const wholeMachine = 2

// stages run flat out on equal and on unequal machines. Then they run slowly: under quotas, for what those do to
// latency, and with room to spare, for the cost of idling.
func stages(rng *rand.Rand, workers int) []bench.Stage {
	const secs = 7
	unequal := []float64{0.8, 0.5, 0.3, 0.2}
	rng.Shuffle(len(unequal), func(a, b int) { unequal[a], unequal[b] = unequal[b], unequal[a] })
	if workers == 1 {
		unequal[0] = 1.5
	}
	return []bench.Stage{
		{Cores: quotas(0.45, 0.45, 0.45, 0.45), Secs: secs},
		{Cores: quotas(unequal...), Secs: secs},
		{Cores: quotas(unequal...), TuplesPerSec: 300 << rng.IntN(3), Secs: secs},
		{Cores: quotas(wholeMachine, wholeMachine, wholeMachine, wholeMachine), TuplesPerSec: 300 << rng.IntN(5), Secs: secs},
	}
}

// place deals each component out over the workers in turn, or else cuts the chain into runs of stages.
func place(rng *rand.Rand, components []bench.Component, shape shape, dealt bool) []cluster.Worker {
	workers, total, placed := make([]cluster.Worker, shape.workers), 0, 0
	for i := range workers {
		workers[i] = cluster.Worker{Slot: cluster.Slot{Supervisor: hosts[i/shape.leastOnAMachine]}, Executors: cluster.Executors{}}
		if i > 1 && rng.IntN(4) == 0 {
			workers[i].Supervisor = workers[i-1].Supervisor
		}
	}
	for _, component := range components {
		total += component.Executors
	}
	for _, component := range components {
		for number := range component.Executors {
			index := placed * len(workers) / total
			if dealt {
				index = placed % len(workers)
			}
			workers[index].Executors[component.ID] = append(workers[index].Executors[component.ID], number)
			placed++
		}
	}
	return workers
}
