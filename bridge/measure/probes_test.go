package measure

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/scheduler"
	"stormbridge/simulator"
)

// reportsAt gives both workers of orders after so many seconds. The machine of b is half as fast. A tuple costs parse
// 100 µs and total 50 µs, on top of which every bolt spins; a spin costs a third more than the probe times it at.
func reportsAt(secs, tuplesPerSec float64) []*Report {
	thread := func(id string, taskIndex int, share, micros, slowness float64, sent ...Sent) ExecutorReport {
		const spinsPerSec, spinNanos = 18_000, 4000
		tuples := share * tuplesPerSec * secs
		spins := (secs - tuples*micros*slowness/1e6) * spinsPerSec
		return ExecutorReport{id, taskIndex, slowness * (tuples*micros*1000 + spins*spinNanos), spins, tuples, sent}
	}
	worker := func(port int, slowness float64, executors ...ExecutorReport) *Report {
		r := &Report{
			Protocol: 1, TopologyID: "orders-1", Port: port, Cores: 1.5, RoundNanos: slowness * simulator.Calibrated.RoundNanos, SpinNanos: slowness * 3000,
			UptimeMillis: 1000 * secs, HeapLiveBytes: 360 << 20, HeapMaxBytes: 400 << 20, HeapFollows: true, Executors: executors,
		}
		for _, executor := range executors {
			r.ProcessCPUNanos += executor.CPUNanos
		}
		return r
	}
	tuples := tuplesPerSec * secs
	read := ExecutorReport{ComponentID: "read", CPUNanos: tuples * 1000, Sent: []Sent{{"default", "parse", tuples, 0, 2, 600}}}
	return []*Report{
		worker(1, 1, read, thread("parse", 0, 1, 100, 1, Sent{"default", "total", tuples, 0.2 * tuples, 0, 0}), thread("total", 0, 0.8, 50, 1)),
		worker(2, 2, thread("total", 2, 0.2, 50, 2), thread("parse", 1, 0, 100, 2)),
	}
}

func learnFrom(t *testing.T, reports ...[]*Report) *Knowledge {
	snapshot, _ := orders(t)
	known, probes := NewKnowledge(), Probes{}
	for _, round := range reports {
		for _, report := range round {
			require.NoError(t, probes.Add(known, snapshot, report, 0))
		}
	}
	return known
}

func TestProbesGiveUsefulCPUAtOneSpeed(t *testing.T) {
	known := learnFrom(t, reportsAt(10, 4000), reportsAt(20, 4000))
	snapshot, topology := orders(t)
	known.Fill(snapshot, 0)
	assert.Equal(t, []float64{4000, 4000}, rates(topology))
	assert.InDelta(t, 300, *topology.Streams[0].BytesPerTuple, 0)
	assert.Nil(t, topology.Streams[1].BytesPerTuple)
	assert.InEpsilonSlice(t, cluster.PerExecutor{20}, topology.Components[1].CPUUsed, 0.1)
	assert.InEpsilonSlice(t, cluster.PerExecutor{16, 4}, topology.Components[2].CPUUsed, 0.1)
	assert.Equal(t, cluster.MeasuredTopology{Source: cluster.SourceProbe, HeapUsed: 0.9}, topology.Measured)
	assert.Equal(t, cluster.MeasuredMachine{CPU: 150, Speed: 0.5}, snapshot.Supervisors[1].Measured)
}

func TestPackingIsAllowedOnlyIfEveryHostsHeapIsSeenToFollow(t *testing.T) {
	snapshot, _ := orders(t)
	literal, hidden := reportsAt(10, 1), reportsAt(10, 1)
	literal[1].HeapFollows, hidden[1].HeapMaxBytes = false, 128<<20
	assert.True(t, learnFrom(t, reportsAt(10, 1)).HeapFollowsPacking(snapshot, 0))
	for _, reports := range [][]*Report{literal, hidden, reportsAt(10, 1)[:1]} {
		assert.False(t, learnFrom(t, reports).HeapFollowsPacking(snapshot, 0))
	}
}

func TestAtALightLoadSpinningIsNotTakenForWork(t *testing.T) {
	for id, load := range learnFrom(t, reportsAt(10, 10), reportsAt(20, 10)).Profiles["orders"].Components {
		assert.Less(t, load.CPU, 0.2, "each of the threads of %s uses 7 points", id)
	}
}

func TestCostsAreRefinedFromWhatWorkersSpend(t *testing.T) {
	factorsAt := func(transferCores, queuedSecs float64) cluster.CostFactors {
		second := reportsAt(20, 4000)
		for _, report := range second {
			report.QueuedNanos, report.TransferCPUNanos = queuedSecs*1e9, transferCores*10e9
			report.ProcessCPUNanos += report.TransferCPUNanos
		}
		second[0].Executors[1].Sent[0].Tuples *= 50
		second[0].Executors[1].Sent[0].Remote *= 50
		snapshot, _ := orders(t)
		learnFrom(t, reportsAt(10, 4000), second).Fill(snapshot, 0)
		return snapshot.CostFactors
	}
	assert.InEpsilon(t, 7.2/simulator.Calibrated.SpinCPU, factorsAt(0.2, 0).Idle, 0.05, "the idle parser spins 18,000 times a second for 4 µs")
	assert.InEpsilon(t, 2*factorsAt(0.2, 0).Transfer, factorsAt(0.4, 0).Transfer, 0.1)
	assert.Zero(t, factorsAt(0.2, 8), "a full machine cuts both short")
}

func TestCostsFallUntilWhatFullMachinesCarriedIsPossible(t *testing.T) {
	after := func(cores ...float64) *cluster.Snapshot {
		var rounds [][]*Report
		for i := range 20 {
			secs := float64(10 + 10*i)
			rounds = append(rounds, reportsAt(secs, 4000))
			for _, report := range rounds[i] {
				report.QueuedNanos, report.Cores = secs*1e9, cores[i%len(cores)]
			}
		}
		snapshot, _ := orders(t)
		learnFrom(t, rounds...).Fill(snapshot, 0)
		return snapshot
	}
	tight := after(0.75)
	assert.InDelta(t, 1.01, scheduler.Simulate(tight).Topologies[0].Headroom, 0.02)
	tight.CostFactors = cluster.CostFactors{}
	assert.Less(t, scheduler.Simulate(tight).Topologies[0].Headroom, 0.98)

	assert.Zero(t, after(1.5).CostFactors, "the calibrated costs allow it")
	assert.Zero(t, after(0.3).CostFactors, "the work alone is too much")
	assert.Zero(t, after(0.75, 2).CostFactors, "the quota changed within each window")
}

func TestNoProfileComesOfAWindowThatCannotBeTrusted(t *testing.T) {
	for name, spoil := range map[string]func(*Report){
		"the worker restarted":     func(r *Report) { r.StartedMillis++ },
		"the JIT is at work":       func(r *Report) { r.JITMillis = 5000 },
		"the report came twice":    func(r *Report) { r.UptimeMillis = 10_000 },
		"a thread's clock fell":    func(r *Report) { r.Executors[0].CPUNanos = -1 },
		"or ran away with the CPU": func(r *Report) { r.Executors[0].CPUNanos = 1e15 },
	} {
		second := reportsAt(20, 4000)
		spoil(second[1])
		assert.Empty(t, learnFrom(t, reportsAt(10, 4000), second).Profiles, name)
	}
}

func TestAJITThatMostlyWaitsForACoreSpoilsAWindowOnlyInAColdJVM(t *testing.T) {
	waiting := reportsAt(30, 6000)
	waiting[1].JITMillis, waiting[1].QueuedNanos = 5000, 60e9
	assert.Empty(t, learnFrom(t, reportsAt(20, 4000), waiting).Profiles)
	assert.Greater(t, learnFrom(t, reportsAt(10, 4000), reportsAt(20, 4000), waiting).Profiles["orders"].rate(), 9000.0)
}

func TestOnlyAnAssignedWorkerIsRemembered(t *testing.T) {
	snapshot, _ := orders(t)
	known, probes := NewKnowledge(), Probes{}
	for _, spoil := range []func(*Report){
		func(r *Report) { r.TopologyID = "other" },
		func(r *Report) { r.Port = 2 },
		func(r *Report) { r.Executors = r.Executors[1:] },
		func(r *Report) { r.Executors[0].ComponentID = "other" },
		func(r *Report) { r.Executors[0].TaskIndex = -7 },
	} {
		report := reportsAt(10, 1)[0]
		spoil(report)
		require.ErrorIs(t, probes.Add(known, snapshot, report, 0), ErrNotAssigned)
	}
	assert.Equal(t, NewKnowledge(), known)
	require.NoError(t, probes.Add(known, snapshot, reportsAt(10, 1)[0], 0))
	probes.Forget(&cluster.Snapshot{})
	assert.Empty(t, probes.workers)
}

// FuzzReport holds that whatever a probe sends, what is learned can be stored and gives a valid snapshot.
func FuzzReport(f *testing.F) {
	for _, report := range reportsAt(20, 4000) {
		text, err := json.Marshal(report)
		require.NoError(f, err)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var report Report
		if json.Unmarshal(text, &report) != nil {
			return
		}
		snapshot, _ := orders(t)
		known, probes := NewKnowledge(), Probes{}
		for _, r := range append(reportsAt(10, 4000), reportsAt(20, 4000)[2-min(2, max(1, report.Port))], &report) {
			_ = probes.Add(known, snapshot, r, 0)
		}
		_, err := json.Marshal(known)
		require.NoError(t, err)
		known.Fill(snapshot, 0)
		require.NoError(t, snapshot.Validate())
	})
}
