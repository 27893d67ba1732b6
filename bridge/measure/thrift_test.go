package measure

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

// statsAt is what Nimbus shows for orders at a steady rate, with each worker's uptime. Shuffle feeds only the
// parser beside the spout, half of the tuples pass it, and one key has 80% of those.
func statsAt(uptimeA, uptimeB int, tuplesPerSec float64) *nimbusclient.Stats {
	stats := &nimbusclient.Stats{}
	for task, e := range []struct {
		id, from, host    string
		share, millisEach float64
	}{{"parse", "read", "a", 1, 0.05}, {"parse", "read", "b", 0, 0}, {"read", "", "a", 1, 0}, {"total", "parse", "a", 0.4, 0.1}, {"total", "parse", "b", 0.1, 0.1}} {
		uptime := map[string]int{"a": uptimeA, "b": uptimeB}[e.host]
		tuples := int64(tuplesPerSec * e.share * float64(uptime))
		counts := nimbusclient.Counts{Emitted: tuples, BusyMillis: float64(tuples) * e.millisEach}
		if e.from != "" {
			counts.Executed = map[nimbusclient.Source]int64{{ComponentID: e.from, Stream: "default"}: tuples}
		}
		stats.Executors = append(stats.Executors, nimbusclient.ExecutorStats{
			ComponentID: e.id, FirstTask: task, Host: e.host, UptimeSecs: uptime, TuplesPerSample: 20, AllTime: counts, Recent: counts,
		})
	}
	return stats
}

func TestAWindowGivesRatesBusyTimeAndOnlyTheSkewOfKeys(t *testing.T) {
	snapshot, topology := orders(t)
	var w ThriftWindow
	require.Nil(t, w.Add(snapshot, topology, statsAt(60, 65, 10_000), 0))
	got := filled(t, w.Add(snapshot, topology, statsAt(120, 185, 10_000), 0))
	assert.Equal(t, []float64{10_000, 5000}, rates(got), "each worker is timed by its own uptime")
	assert.Empty(t, got.Components[0].CPUUsed, "Storm does not time spouts")
	assert.InDeltaSlice(t, []float64{25}, got.Components[1].CPUUsed, 0.5, "what shuffle did is the placement's doing")
	assert.InDeltaSlice(t, []float64{40, 10}, got.Components[2].CPUUsed, 0.5)

	FillRecent(snapshot, topology, statsAt(120, 185, 10_000))
	assert.Equal(t, got, topology)
}

func TestAWindowStaysOpenOrStartsAgain(t *testing.T) {
	moved := statsAt(120, 120, 10_000)
	moved.Executors[1].Port = 9
	outlived := statsAt(120, 120, 10_000)
	outlived.Executors[4] = statsAt(120, 120, 100).Executors[4]
	for name, next := range map[string]*nimbusclient.Stats{
		"one worker has written nothing new": statsAt(120, 60, 10_000),
		"one has restarted":                  statsAt(120, 30, 10_000),
		"and outlived its former uptime":     outlived,
		"one has not reported":               statsAt(120, 0, 10_000),
		"one has moved":                      moved,
		"none is assigned":                   {},
	} {
		snapshot, topology := orders(t)
		var w ThriftWindow
		w.Add(snapshot, topology, statsAt(60, 60, 10_000), 0)
		assert.Nil(t, w.Add(snapshot, topology, next, 0), name)
		w.Add(snapshot, topology, statsAt(180, 180, 10_000), 0)
		assert.Equal(t, []float64{10_000, 5000}, rates(filled(t, w.Add(snapshot, topology, statsAt(240, 240, 10_000), 0))), name)
	}
}

func TestASlowTopologyGetsALongWindowAndNoSkewFromAFewSamples(t *testing.T) {
	snapshot, topology := orders(t)
	var w ThriftWindow
	for uptime := 60; uptime <= 600; uptime += 60 {
		require.Nil(t, w.Add(snapshot, topology, statsAt(uptime, uptime, 1), 0))
	}
	got := filled(t, w.Add(snapshot, topology, statsAt(660, 660, 1), 0))
	assert.Equal(t, []float64{1, 0.5}, rates(got))
	assert.Len(t, got.Components[2].CPUUsed, 1)
}

func TestBusyTimePastAMachinesCPUIsWaiting(t *testing.T) {
	snapshot, topology := orders(t)
	for i := range snapshot.Supervisors {
		snapshot.Supervisors[i].Measured = cluster.MeasuredMachine{CPU: 18}
	}
	FillRecent(snapshot, topology, statsAt(60, 60, 10_000))
	assert.InDelta(t, 5, topology.Components[1].CPUUsed[0], 0.5)
	assert.InDelta(t, 20, topology.Components[1].Waiting, 0.5)
}
