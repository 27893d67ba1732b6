package bench

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func result(contender Contender, tuning string, repeat int, tuplesPerSec float64) Result {
	phase := Phase{TuplesPerSec: []float64{tuplesPerSec}, P99Millis: 10}
	return Result{Key{Scenario: "s", Contender: contender, Tuning: tuning, Repeat: repeat}, Outcome{Phases: []Phase{phase, phase}}}
}

func TestTheBestTuningCountsAndALossIsReported(t *testing.T) {
	results := Results{
		result(Default, "", 1, 1000), result(Default, "", 2, 1200), result(StockRAS, "", 1, 500),
		result(TunedRAS, "poor", 1, 900), result(TunedRAS, "good", 1, 4000), result(TunedRAS, "good", 2, 4200),
		result(Measured, "", 1, 3300),
	}
	var out strings.Builder
	missed := Report(&out, results, []*Scenario{{Name: "s", PacedTuplesPerSec: 600}})
	assert.Contains(t, out.String(), "| s | 1.1 (18%) | 0.5 | 4.1 (5%) | - | 3.3 |")
	assert.Contains(t, out.String(), "| Throughput against the default scheduler | 2.5x | -x | 3.00x |")
	assert.Contains(t, out.String(), "s under stock-ras, repeat 1 did not sustain the fixed rate")
	assert.Equal(t, []string{"Against tuned RAS", "p99 latency against the default scheduler", "Behind a peer by more than the spread"}, missed)
}

func TestAdviceIsHeldAgainstTheBestPeerOfItsOwnPass(t *testing.T) {
	advised := Results{result(Control, "", 1, 4000), result(TunedRAS, "good", 1, 5000), result(Default, "", 1, 4400), result(Measured, "", 1, 7000)}
	for i := range advised {
		advised[i].Advised = true
	}
	results := append(Results{result(Default, "", 1, 1000), result(TunedRAS, "good", 1, 2000), result(Measured, "", 1, 3000)}, advised...)
	var out strings.Builder
	assert.Contains(t, Report(&out, results, []*Scenario{{Name: "s"}}), "Following the advice")
	assert.Contains(t, out.String(), "| s | 1.0 | - | 2.0 | - | 3.0 |")
	assert.Contains(t, out.String(), "| s | Tuned RAS | 4.0 | 1.50 | 1.25 | 1.75 |")
	Report(&out, append(results, result(StockRAS, "", 1, 2500)), []*Scenario{{Name: "s"}})
	assert.Contains(t, out.String(), "| s | Tuned RAS | 4.0 | 1.20 | 1.25 | 1.75 |", "stock RAS is now the best, but did not run in the pass")
}

func TestTheNetworkIsHeldAgainstTheDefaultSchedulerOfItsOwnPass(t *testing.T) {
	pass := Results{result(Control, "", 1, 4000), result(First, "", 1, 4400), result(Measured, "", 1, 5000)}
	for i := range pass {
		pass[i].DRL = true
	}
	var out strings.Builder
	assert.Contains(t, Report(&out, append(pass, result(Default, "", 1, 1000), result(Measured, "", 1, 3000)), []*Scenario{{Name: "s"}}), "The network alone")
	assert.Contains(t, out.String(), "| s | 1.0 | - | - | - | 3.0 |")
	assert.Contains(t, out.String(), "| s | 4.0 | 4.4 | 5.0 | 1.10 | 1.25 |")
}

func TestAccuracyLeavesOutPairsWithinTheNoise(t *testing.T) {
	medianError, ordered, pairs := Accuracy([]Forecast{{Predicted: 110, Measured: 100}, {Predicted: 84, Measured: 105}, {Predicted: 100, Measured: 200}}, 0.1)
	assert.InDeltaSlice(t, []float64{0.2, 0.5, 2}, []float64{medianError, ordered, float64(pairs)}, 1e-9)
}

func TestLatencyBuckets(t *testing.T) {
	var c counts
	c.LatencyBuckets[0], c.LatencyBuckets[6*bucketsPerDoubling] = 98, 2 // From 16 µs, and from 1,024.
	assert.InDelta(t, 0.0165, c.latencyMillis(0.5), 1e-9)
	assert.InDelta(t, 1.056, c.latencyMillis(0.99), 1e-9)
}

func TestTheDocsHoldTheReportOfTheKeptResults(t *testing.T) {
	results, err := ReadLines[Result]("results.jsonl")
	require.NoError(t, err)
	scenarios, err := Scenarios()
	require.NoError(t, err)
	var report strings.Builder
	Report(&report, results, scenarios)
	docs, err := os.ReadFile("../../docs/benchmarks.md")
	require.NoError(t, err)
	assert.Contains(t, string(docs), report.String())
}
