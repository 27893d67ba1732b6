package train

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/policy/backup"
	"stormbridge/policy/drl"
	"stormbridge/scheduler"
	"stormbridge/simulator"
	"stormbridge/simulator/workload"
)

// small is judged on a few small topologies, where the generated cases would take seconds.
func small(t *testing.T, recipe Recipe, topologies int) *Run {
	snapshot := workload.Varied(rand.New(rand.NewPCG(5, 5)), topologies, 12)
	snapshot.Rules = cluster.RulesDefault
	run, err := New(drl.Untrained(1, 0), recipe, []*cluster.Snapshot{snapshot})
	require.NoError(t, err)
	return run
}

func TestTheSameWeightsOnAnyNumberOfCoresAndAfterAResume(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	recipe := Recipe{Seed: 7, Steps: 3}
	whole := small(t, recipe, 1)
	for !whole.IsDone() {
		whole.Step()
	}
	runtime.GOMAXPROCS(3)
	stopped, resumed := small(t, recipe, 1), small(t, recipe, 1)
	stopped.Step()
	checkpoint, err := stopped.Checkpoint()
	require.NoError(t, err)
	require.NoError(t, resumed.Resume(bytes.NewReader(checkpoint)))
	for !resumed.IsDone() {
		resumed.Step()
	}
	assert.Equal(t, whole.Model.Weights, resumed.Model.Weights)
	assert.Equal(t, whole.Curve, resumed.Curve)
	assert.NotEqual(t, stopped.Model.Weights, resumed.Model.Weights)

	require.ErrorContains(t, small(t, Recipe{Seed: 8, Steps: 3}, 1).Resume(bytes.NewReader(checkpoint)), "another training, with seed 7")
	require.ErrorContains(t, small(t, recipe, 2).Resume(bytes.NewReader(checkpoint)), "another training")
}

func TestItLearns(t *testing.T) {
	run := small(t, Recipe{Seed: 1, Steps: 40}, 1)
	var cases []*drl.Case
	for rng := rand.New(rand.NewPCG(2, 2)); len(cases) < 12; {
		if c := generated(rng, workload.Training); len(c.Start.WorkerOf) < 16 {
			cases = append(cases, c)
		}
	}
	firstDecodes := func() (total float64) {
		for _, c := range cases {
			total += max(-1, run.Model.Score(c, rand.New(rand.NewPCG(1, 1)), 1)-c.Score(c.Start)) / float64(len(cases))
		}
		return total
	}
	before := firstDecodes()
	for !run.IsDone() {
		step := run.Adam.Steps
		run.Learn(func(i int) drl.Lesson {
			return drl.Lesson{Case: cases[(step*CasesInStep+i)%len(cases)], Samples: 6, Seed: [2]uint64{uint64(step), uint64(i)}}
		})
	}
	assert.Greater(t, firstDecodes(), before+0.15)
}

func TestHeldOutTopologiesAreNeverLearnedFrom(t *testing.T) {
	c := small(t, Recipe{Steps: 1}, 8).curriculum
	require.NotEmpty(t, c.ownHeldOut)
	for _, heldOut := range c.ownHeldOut {
		// A topology's streams have the same sizes at any load, and no other's have.
		isSame := func(lesson *drl.Case) bool {
			return slices.EqualFunc(lesson.Start.Graph.Flows, heldOut.Start.Graph.Flows, func(a, b simulator.Flow) bool { return a.BytesPerTuple == b.BytesPerTuple })
		}
		assert.False(t, slices.ContainsFunc(c.own, isSame))
		assert.True(t, slices.ContainsFunc(c.ownHeldOut, func(other *drl.Case) bool { return other != heldOut && isSame(other) }))
	}
	assert.Contains(t, c.describe(), "those of your topologies that training never saw")
	assert.Contains(t, small(t, Recipe{Steps: 1}, 2).HeldOut(), "too few")
}

func TestTheAllocatorLearnsAndResumes(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	snapshot := workload.Site(1, 12, 0.5, true)
	snapshot = snapshot.After(scheduler.Round(snapshot, scheduler.Options{Effort: 0.02}))
	workload.AddStateTo(rng, snapshot, 8)
	start := func() *AllocatorRun {
		run, err := NewAllocator(backup.Untrained(1), Recipe{Seed: 1, Steps: 60}, []*cluster.Snapshot{snapshot})
		require.NoError(t, err)
		return run
	}
	whole, resumed := start(), start()
	for !whole.IsDone() {
		if whole.Step(); whole.Adam.Steps == 58 {
			checkpoint, err := whole.Checkpoint()
			require.NoError(t, err)
			require.NoError(t, resumed.Resume(bytes.NewReader(checkpoint)))
		}
	}
	for !resumed.IsDone() {
		resumed.Step()
	}
	assert.Equal(t, whole.Model.Weights, resumed.Model.Weights)
	assert.Greater(t, whole.LastReward(), whole.Curve[0].Reward+0.05)
	assert.NotEmpty(t, whole.Buffers[0])
}
