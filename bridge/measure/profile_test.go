package measure

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"stormbridge/cluster"
)

// window has parse spend so many microseconds on each tuple.
func window(atSecs int64, tuplesPerSec, micros float64) *Profile {
	return &Profile{
		Source: cluster.SourceProbe, TopologyID: "orders-1", AtSecs: atSecs, PeakAtSecs: atSecs,
		Components: map[string]Load{"read": {CPU: 1}, "parse": {CPU: tuplesPerSec * micros / 1e4}, "total": {CPU: 10, Shares: []float64{0.8, 0.2}}},
		Edges:      []Edge{{"parse", "total", "default", tuplesPerSec, 50}, {"read", "parse", "default", tuplesPerSec, 0}},
	}
}

func learnAll(windows ...*Profile) (p *Profile) {
	for _, w := range windows {
		p = p.Learn(w)
	}
	return p
}

func TestAProfileKeepsTheDaysPeakAndFollowsTheCosts(t *testing.T) {
	redeployed, byThrift := window(60, 100, 40), window(60, 10_000, 90)
	redeployed.TopologyID, byThrift.Source = "orders-2", cluster.SourceThrift
	var dusk []*Profile
	for rate := 10_000.0; rate > 10; rate *= 0.9 {
		dusk = append(dusk, window(60, rate, 10))
	}
	for name, c := range map[string]struct {
		then         []*Profile
		rate, micros float64
	}{
		"a like window moves the costs a little": {[]*Profile{window(60, 10_000, 20)}, 10_000, 13},
		"a quiet one does not":                   {[]*Profile{window(60, 100, 500)}, 10_000, 10},
		"nor an idle one":                        {[]*Profile{window(60, 0, 0)}, 10_000, 10},
		"a slow fall leaves the peak":            {dusk, 10_000, 10},
		"a far busier one replaces it":           {[]*Profile{window(60, 50_000, 5)}, 50_000, 5},
		"a peak lasts a day":                     {[]*Profile{window(secsInADay/2, 5000, 10), window(secsInADay+1, 5000, 10)}, 5000, 10},
		"new code has new costs, and the load":   {[]*Profile{redeployed}, 10_000, 40},
		"busy time does not replace true CPU":    {[]*Profile{byThrift}, 10_000, 10},
	} {
		p := learnAll(append([]*Profile{window(0, 10_000, 10)}, c.then...)...)
		assert.InEpsilon(t, c.rate, p.Edges[0].TuplesPerSec, 1e-9, name)
		assert.InEpsilon(t, c.micros, p.Components["parse"].CPU/c.rate*1e4, 1e-9, name)
		assert.InEpsilon(t, 50, p.Edges[0].BytesPerTuple, 1e-9, name)
	}
}

func TestBusyTimeDoesNotReplaceALiveProbeWhenThePeakLapses(t *testing.T) {
	byThrift := window(secsInADay+1, 5000, 90)
	byThrift.Source = cluster.SourceThrift
	assert.Equal(t, cluster.SourceProbe, learnAll(window(0, 10_000, 10), window(secsInADay, 5000, 10), byThrift).Source)
}

func TestSkewIsBelievedOnlyWhileWindowsAgreeOnIt(t *testing.T) {
	p, even := window(0, 10_000, 10), window(0, 10_000, 10)
	even.Components["total"] = Load{CPU: 10}
	assert.Equal(t, cluster.PerExecutor{7.1, 2.9}, filled(t, p.Learn(even)).Components[2].CPUUsed)
	assert.Equal(t, cluster.PerExecutor{5}, filled(t, learnAll(p, even, even, even, even)).Components[2].CPUUsed)
}

func TestBusyTimeFarAboveTheCPUIsWaitingUnlessThreadsLatelyWaitedForACore(t *testing.T) {
	for contendedAtSecs, want := range map[int64]float64{0: 75, 900: 0} {
		byProbe, byThrift := window(1000, 10_000, 10), window(1000, 10_000, 160)
		byThrift.Source, byThrift.Components["parse"] = cluster.SourceThrift, Load{CPU: 160, Busy: 160}
		p := window(900, 10_000, 10)
		p.ContendedAtSecs = contendedAtSecs
		for range 30 {
			p = p.Learn(byProbe).Learn(byThrift)
		}
		assert.InDelta(t, want, filled(t, p).Components[1].Waiting, 0.1)
	}
}

func TestAProfileFillsAResubmissionOfAnotherShape(t *testing.T) {
	_, topology := orders(t)
	topology.Components[1].Executors, topology.Components[2].Executors = 5, 1
	topology.Components = append(topology.Components, cluster.Component{ID: "audit", Executors: 1})
	topology.Streams = append(topology.Streams, cluster.Stream{From: "parse", To: "audit", Name: "default"})
	window(0, 10_000, 10).Fill(topology, 0)
	assert.Equal(t, cluster.PerExecutor{2}, topology.Components[1].CPUUsed)
	assert.Equal(t, cluster.PerExecutor{10}, topology.Components[2].CPUUsed, "the keys fall elsewhere")
	assert.Nil(t, topology.Streams[2].TuplesPerSec)
	assert.Equal(t, "the probe's measurements, and declared figures for the CPU of audit", topology.Basis().Text)
}

func TestAnOldProfileIsNotUsedAndThenForgotten(t *testing.T) {
	known := NewKnowledge()
	snapshot, topology := orders(t)
	known.Learn(topology, window(0, 10_000, 10))
	known.Machines["a"] = Machine{CPU: 50}
	known.Fill(snapshot, 9*secsInADay)
	assert.Equal(t, cluster.Because(cluster.BasisStale, "declared figures, since its last measurements are 9 days old"), topology.Basis())
	assert.Zero(t, snapshot.Supervisors[0].Measured)
	known.Expire(29 * secsInADay)
	assert.Len(t, known.Profiles, 1)
	known.Expire(31 * secsInADay)
	assert.Equal(t, NewKnowledge(), known)
}
