package drl_test

import (
	"bytes"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/policy/drl"
	"stormbridge/scheduler"
	"stormbridge/simulator"
	"stormbridge/simulator/workload"
)

func unseen(count, mostExecutors int) (cases []*drl.Case) {
	for rng := rand.New(rand.NewPCG(3, 3)); len(cases) < count; {
		if c := scheduler.Cases(workload.Unseen(rng, 2, mostExecutors))[1]; c != nil {
			cases = append(cases, c)
		}
	}
	return cases
}

func read(t *testing.T, text string) *cluster.Snapshot {
	snapshot, err := cluster.ReadSnapshot("case.yaml", strings.NewReader("format: 1\n"+text))
	require.NoError(t, err)
	return snapshot
}

const cyclic = `
supervisors: [{id: a, rack: r1, cpu: 200, ports: [1, 2]}, {id: b, rack: r1, cpu: 400, ports: [1, 2]}, {id: c, rack: r2, cpu: 100, ports: [1]}]
topologies:
  - id: t
    config: {topology.workers: 4}
    components: [{id: s, kind: spout, executors: 2, cpu_used: 20}, {id: x, executors: 3, cpu_used: 40}, {id: y, executors: 3, cpu_used: 25}, {id: __acker, executors: 2}]
    streams: [{from: s, to: x, tuples_per_s: 9000}, {from: x, to: y, grouping: fields, tuples_per_s: 20000}, {from: y, to: x, tuples_per_s: 800}, {from: y, to: y, tuples_per_s: 50}]`

// A step along each layer's own gradient tells most. It is so short that the same choices are drawn.
func TestTheWholeNetworksGradientByFiniteDifferences(t *testing.T) {
	m, lesson := drl.Untrained(4, 0), drl.Lesson{Case: scheduler.Cases(read(t, cyclic))[0], Samples: 3, Curiosity: 0.5, Seed: [2]uint64{1, 2}}
	weights, gradient, unused := slices.Clone(m.Weights), make([]float32, len(m.Weights)), make([]float32, len(m.Weights))
	m.Learn(lesson, gradient)
	first := 0
	for _, layer := range m.Layers {
		end, norm := first+(layer.In+1)*layer.Out, 0.0
		for _, g := range gradient[first:end] {
			norm = math.Hypot(norm, float64(g))
		}
		lossAt := func(step float64) float64 {
			copy(m.Weights, weights)
			for i := first; i < end; i++ {
				m.Weights[i] += float32(step / norm * float64(gradient[i]))
			}
			return m.Learn(lesson, unused)
		}
		const step = 1e-3
		require.Positive(t, norm, layer.Name)
		assert.InEpsilon(t, norm, (lossAt(step)-lossAt(-step))/(2*step), 0.03, layer.Name)
		first = end
	}
}

func TestEveryLayoutKeepsTheRulesAndTheBoundsOfItsCase(t *testing.T) {
	placed := 0
	for i, c := range unseen(60, 250) {
		limits := c.Start.Loosened()
		for _, l := range drl.Untrained(uint64(i), 0).Place(c, rand.New(rand.NewPCG(1, 1)), drl.Decoding{Stride: 1, End: 3}) {
			placed++
			require.True(t, l.Complete() && l.KeepsRules(), "case %d", i)
			require.True(t, c.LeastWorkers <= len(l.Workers) && len(l.Workers) <= min(c.MostWorkers, limits.MaxWorkers), "case %d", i)
			require.Subset(t, c.Machines, l.MachineOf)
			for _, worker := range l.Workers {
				require.NotEmpty(t, worker.Members)
				require.GreaterOrEqual(t, worker.HeapMB, limits.MinHeapMB-simulator.Slack)
			}
		}
	}
	assert.Greater(t, placed, 150)
}

var update = flag.Bool("update", false, "replace a shipped model that does not fit the network by an untrained one")

func TestTheShippedModelOpens(t *testing.T) {
	file, err := os.ReadFile("placer.json")
	require.NoError(t, err)
	if _, err = drl.Read(bytes.NewReader(file)); err != nil && *update {
		file, _ = drl.Untrained(1, 0).File()
		err = os.WriteFile("placer.json", file, 0o600)
	}
	require.NoError(t, err)
	assert.Less(t, len(file), 5<<20)
}

func TestTheShippedModelIsFarBetterThanAnUntrainedOne(t *testing.T) {
	gain, cases := 0.0, unseen(40, 80)
	for _, c := range cases {
		score := func(m *drl.Model) float64 { return max(c.Score(c.Start)-1, m.Score(c, rand.New(rand.NewPCG(1, 1)), 4)) }
		gain += (score(drl.Shipped()) - score(drl.Untrained(1, 0))) / float64(len(cases))
	}
	assert.Greater(t, math.Exp(gain), 1.3)
	assert.Regexp(t, `^stormbridge train --seed \d+ --steps \d+$`, drl.Shipped().MadeBy)
}

func TestThePolicySaysWhoPlaced(t *testing.T) {
	why := func(text string) string {
		plan, err := scheduler.CheckedRound(read(t, text), scheduler.Options{Placers: scheduler.Placers{Policy: scheduler.DRL}})
		require.NoError(t, err)
		return plan.Topologies[0].Why
	}
	assert.Equal(t, "drl, the best of 128 decodes by the simulator", why(cyclic))
	assert.Contains(t, why(`
supervisors: [{id: a, ports: [1]}]
topologies: [{id: t, components: [{id: x, executors: 2}], workers: [{supervisor: a, port: 1, executors: {x: [0]}}]}]`), "nothing that it can place")
}

func TestAModelOfAnotherNetworkIsRefused(t *testing.T) {
	for want, change := range map[string]func(*drl.Model){
		`the layer "tasks" of 7 by 32`: func(m *drl.Model) { m.Layers = slices.Clone(m.Layers); m.Layers[0].In = 7 },
		"it has 2 layers":              func(m *drl.Model) { m.Layers = m.Layers[:2] },
		"it has 5 weights":             func(m *drl.Model) { m.Weights = m.Weights[:5] },
	} {
		m := drl.Untrained(1, 0)
		change(m)
		file, err := m.File()
		require.NoError(t, err)
		_, err = drl.Read(bytes.NewReader(file))
		require.ErrorContains(t, err, want)
	}
}
