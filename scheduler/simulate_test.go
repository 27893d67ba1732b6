package scheduler_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/scheduler"
	"stormbridge/simulator"
)

// simulate takes the text of a snapshot with edits, each an old and a new piece of it.
func simulate(t *testing.T, text string, edits ...string) *cluster.Simulation {
	for i := 0; i < len(edits); i += 2 {
		require.Contains(t, text, edits[i])
	}
	snapshot, err := cluster.ReadSnapshot("a.yaml", strings.NewReader(strings.NewReplacer(edits...).Replace(text)))
	require.NoError(t, err)
	return scheduler.Simulate(snapshot)
}

const hotSpout = `
format: 1
supervisors: [{id: a, ports: [1], cpu: 1600, meta: {price: "2"}}, {id: b, ports: [1], cpu: 1600}]
topologies:
  - id: t
    config: {}
    components: [{id: read, kind: spout, executors: 1, cpu_used: 1}, {id: work, executors: 4, cpu_used: 50}, {id: sink, executors: 2, cpu_used: 10}]
    streams: [{from: read, to: work, tuples_per_s: 1000}, {from: work, to: sink, tuples_per_s: 1000}]
    workers:
      - {supervisor: a, port: 1, executors: {read: [0], work: [0], sink: [0]}}
      - {supervisor: b, port: 1, executors: {work: [1, 2, 3], sink: [1]}}`

func TestShuffleSaturatesTheReceiverBesideItsSenderAndStarvesAllAfterTheOthers(t *testing.T) {
	got := simulate(t, hotSpout).Topologies[0]
	assert.Equal(t, cluster.Prediction{
		Headroom: 0.5, Limit: cluster.Limit{Kind: cluster.LimitExecutor, Where: "work[0]"}, OverloadedExecutors: 1, StarvedExecutors: 4, LatencyMillis: got.LatencyMillis, PricePerHour: 2,
	}, got.Prediction)
	assert.InDelta(t, 500, got.SustainablePerSec, 0)
	assert.InDelta(t, 1000*32768/500.0, got.LatencyMillis, 0, "back-pressure begins when a queue is full")
	assert.InDelta(t, got.Workers[1].IdleCPU, got.Workers[1].CPU, 1e-9)
	assert.InDelta(t, simulator.Calibrated.WorkerCPU+4*simulator.Calibrated.SleepCPU, got.Workers[1].CPU, 1e-9, "a starved bolt does not spin")

	even := simulate(t, hotSpout, "config: {}", "config: {topology.disable.loadaware.messaging: true}").Topologies[0]
	assert.InDelta(t, 2, even.Headroom, 0.01)
	assert.InDelta(t, (0.75+0.5)/2, even.AcrossWorkers, 1e-9)
}

func TestWhatShuffleDidToAMeasurementIsNotCountedTwice(t *testing.T) {
	assert.InDelta(t, 1.25, simulate(t, hotSpout, "cpu_used: 50", "cpu_used: [80, 0, 0, 0]").Topologies[0].Headroom, 1e-9)
}

const pair = `
format: 1
config: {}
supervisors: [{id: a, rack: r1, ports: [1, 2], cpu: 800}, {id: b, rack: r2, ports: [1, 2], cpu: 800}]
topologies:
  - id: t
    config: {}
    components: [{id: read, kind: spout, executors: 1, cpu_used: 5}, {id: work, executors: 4, cpu_used: 20}, {id: __acker, executors: 1}]
    streams: [{from: read, to: work, grouping: fields, tuples_per_s: 10000, bytes_per_tuple: 1000}]
    workers:
      - {supervisor: a, port: 1, executors: {read: [0], __acker: [0]}}
      - {supervisor: b, port: 1, executors: {work: [0, 1, 2, 3]}}
`

func TestEachKindOfLimit(t *testing.T) {
	const neighbour = "work: [0, 1, 2, 3]}}\n  - {id: other, components: [{id: x, executors: 8, cpu_used: 90}], workers: [{supervisor: b, port: 2, executors: {x: [0, 1, 2, 3, 4, 5, 6, 7]}}]}"
	for name, c := range map[string]struct {
		edits       []string
		limit       string
		least, most float64
	}{
		"a thread":                   {nil, "the thread of work[0]", 4.8, 5},
		"a hot key":                  {[]string{"cpu_used: 20", "cpu_used: [10, 50, 10, 10]"}, "the thread of work[1]", 1.9, 2},
		"a bolt that waits":          {[]string{"cpu_used: 20", "cpu_used: 20, waiting: 60"}, "the thread of work[0]", 1.2, 1.25},
		"a slow core":                {[]string{"rack: r2", "rack: r2, measured: {speed: 0.5}"}, "the thread of work[0]", 2.4, 2.5},
		"a machine":                  {[]string{"rack: r2", "rack: r2, measured: {cpu: 200}"}, "the CPU of b", 1.5, 2.3},
		"one that another shares":    {[]string{"work: [0, 1, 2, 3]}}", neighbour}, "the CPU of b", 0.85, 1},
		"a machine's link":           {[]string{"rack: r2", `rack: r2, meta: {link.mbps: "100"}`}, "the link of b", 1.25, 1.25},
		"a rack's":                   {[]string{"\nconfig: {}", "\nconfig: {stormbridge.rack.link.mbps: 40}"}, "the link of rack r1", 0.5, 0.5},
		"too few tuples in flight":   {[]string{"  config: {}", "  config: {topology.max.spout.pending: 10}"}, "topology.max.spout.pending", 0.1, 0.6},
		"serialising on its thread":  {[]string{"bytes_per_tuple: 1000", "bytes_per_tuple: 100000"}, "the thread of read[0]", 0.1, 4},
		"every tuple for every task": {[]string{"grouping: fields", "grouping: all"}, "the thread of work[0]", 4.8, 5},
	} {
		got := simulate(t, pair, c.edits...).Topologies[0]
		assert.Equal(t, c.limit, got.Limit.String(), name)
		assert.True(t, c.least <= got.Headroom && got.Headroom <= c.most, "%s: %v", name, got.Headroom)
	}
}

func TestAnAssumedRateIsNotHeldAgainstTheWindow(t *testing.T) {
	got := simulate(t, pair, "  config: {}", "  config: {topology.max.spout.pending: 1}", "tuples_per_s: 10000, ", "").Topologies[0]
	assert.Equal(t, cluster.LimitExecutor, got.Limit.Kind)
}

func TestCrossingAWorkerCostsCPUOnBothEndsAndLatency(t *testing.T) {
	apart := simulate(t, pair)
	together := simulate(t, pair, "__acker: [0]}}\n      - {supervisor: b, port: 1, executors: {work", "__acker: [0], work")
	assert.Equal(t, cluster.TrafficMBPerSec{Workers: 10.45, Supervisors: 10.45, Racks: 10.45}, apart.Topologies[0].Traffic)
	assert.InDelta(t, 2.0/4, apart.Topologies[0].AcrossWorkers, 1e-9, "a chain of k bolts sends k tuples and k + 2 acks")
	assert.Greater(t, apart.Supervisors[0].CPU+apart.Supervisors[1].CPU, together.Supervisors[0].CPU+simulator.Calibrated.WorkerCPU+1)
	assert.Greater(t, apart.Topologies[0].LatencyMillis, together.Topologies[0].LatencyMillis+1)

	dearer := simulate(t, pair, "\nconfig: {}", "\ncost_factors: {transfer: 2}")
	quieter := simulate(t, pair, "  config: {}", "  config: {topology.bolt.wait.progressive.level2.count: 0}")
	for i := range 2 {
		assert.Greater(t, dearer.Supervisors[i].CPU, apart.Supervisors[i].CPU+1)
		assert.Less(t, quieter.Supervisors[i].IdleCPU, apart.Supervisors[i].IdleCPU-1)
	}
}

func TestIdlingThatUsesUpAQuotaCostsLatencyAtAnyLoad(t *testing.T) {
	latencyMillis := func(edits ...string) float64 {
		light := []string{"cpu_used: 5", "cpu_used: 0.05", "cpu_used: 20", "cpu_used: 0.2", "tuples_per_s: 10000", "tuples_per_s: 100"}
		return simulate(t, pair, append(light, edits...)...).Topologies[0].LatencyMillis
	}
	roomy, tight := latencyMillis("rack: r2", "rack: r2, measured: {cpu: 60}"), latencyMillis("rack: r2", "rack: r2, measured: {cpu: 20}")
	assert.InEpsilon(t, latencyMillis(), roomy, 0.01)
	assert.Greater(t, tight, roomy+simulator.Calibrated.StoppedHopMillis/4)
}

func TestFlatOutEachSpoutGoesAtThePaceOfItsOwnMachine(t *testing.T) {
	got := simulate(t, `
format: 1
supervisors: [{id: a, ports: [1], cpu: 1600, measured: {speed: 3}}, {id: b, ports: [1], cpu: 1600, measured: {speed: 1}}]
topologies:
  - id: t
    components: [{id: read, kind: spout, executors: 2, cpu_used: 1}, {id: work, executors: 2, cpu_used: 50}]
    streams: [{from: read, to: work, tuples_per_s: 1000}]
    workers: [{supervisor: a, port: 1, executors: {read: [0], work: [0]}}, {supervisor: b, port: 1, executors: {read: [1], work: [1]}}]`).Topologies[0]
	assert.InDelta(t, 2000, got.SustainablePerSec, 1)
	assert.InEpsilon(t, 1000+3000, got.FlatOutPerSec, 0.03)
}

func TestATopologyThatIsNotWhollyPlacedGetsAReason(t *testing.T) {
	got := simulate(t, pair, "work: [0, 1, 2, 3]", "work: [0]").Topologies[0]
	assert.Equal(t, "3 of its 6 executors are in no worker; `stormbridge plan` places them", got.Text)
	assert.Zero(t, got.Headroom)
}
