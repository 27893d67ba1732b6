package backup_test

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/policy/backup"
	"stormbridge/simulator"
	"stormbridge/simulator/workload"
	"stormbridge/train"
)

var update = flag.Bool("update", false, "replace a shipped model that does not fit the network by an untrained one")

func TestTheShippedModelOpens(t *testing.T) {
	file, err := os.ReadFile("allocator.json")
	require.NoError(t, err)
	if _, err = backup.Read(bytes.NewReader(file)); err != nil && *update {
		file, _ = backup.Untrained(1).File()
		err = os.WriteFile("allocator.json", file, 0o600)
	}
	require.NoError(t, err)
}

func unseen(count, mostExecutors int) (cases []*backup.Case) {
	for rng := rand.New(rand.NewPCG(3, 3)); len(cases) < count; {
		cases = append(cases, train.BackupCase(rng, workload.Test, mostExecutors))
	}
	return cases
}

func TestTheShippedModelIsFarBetterThanAnUntrainedOne(t *testing.T) {
	shipped, untrained := 0.0, 0.0
	for _, c := range unseen(15, 40) {
		reference, _ := backup.Allocate(c, backup.Greedy, nil, 1)
		shipped += backup.Reward(reference.Overhead, backup.Shipped().Allocate(c, nil, 1).Overhead) / 15
		untrained += backup.Reward(reference.Overhead, backup.Untrained(1).Allocate(c, nil, 1).Overhead) / 15
	}
	assert.Greater(t, shipped, max(0.9, untrained+0.1))
	assert.Regexp(t, `^stormbridge train --allocator --seed \d+ --steps \d+$`, backup.Shipped().MadeBy)
}

// everyAllocation is the naive search.
func everyAllocation(c *backup.Case, a *simulator.Allocation, step int) simulator.Overhead {
	if step == len(c.Free) {
		return a.Overhead
	}
	best := everyAllocation(c, a, step+1)
	for holder := range a.Holders {
		if a.Allows(c.Free[step], holder) {
			a.Put(c.Free[step], holder)
			if found := everyAllocation(c, a, step+1); found.Less(best) {
				best = found
			}
			a.Put(c.Free[step], simulator.Unplaced)
		}
	}
	return best
}

func TestSmallCasesAreNearTheOptimum(t *testing.T) {
	cases := slices.DeleteFunc(unseen(60, 10), func(c *backup.Case) bool { return len(c.Free) > 6 || len(c.Start.Holders) > 6 })
	require.Greater(t, len(cases), 10)
	for _, c := range cases {
		best := everyAllocation(c, c.Start.Clone(), 0)
		found, _ := backup.Allocate(c, backup.Auto, backup.Shipped(), 1)
		require.Equal(t, best.Flaws(), found.Overhead.Flaws())
		require.InEpsilon(t, best.DelayMillis, found.Overhead.DelayMillis, 0.03)
	}
}

func TestTheOverheadIsThatOfEachCopysWaitsHoweverItWasReached(t *testing.T) {
	for _, c := range unseen(10, 40) {
		for group := range c.Start.Groups {
			c.Start.Groups[group].RestoreSecs = float64(group % 3)
		}
		searched, _ := backup.Allocate(c, backup.Auto, backup.Shipped(), 1)
		afresh, late, commitMillis := c.Start.Clone(), 0, 0.0
		for copy, holder := range searched.HolderOf {
			afresh.Put(copy, holder)
		}
		for copy, holder := range afresh.HolderOf {
			if holder == simulator.Unplaced {
				continue
			}
			commitSecs, restoreSecs := afresh.Waits(copy)
			g := afresh.GroupOf(copy)
			if commitMillis += 1000 * afresh.Copies[copy].Weight / g.CheckpointSecs * commitSecs * commitSecs / 2; g.RestoreSecs > 0 && restoreSecs > g.RestoreSecs {
				late++
			}
			commitMillis += 1000 * afresh.Copies[copy].Weight / (30 * 24 * 3600) * (30*restoreSecs + restoreSecs*restoreSecs/2)
		}
		require.Equal(t, afresh.Overhead.Flaws(), searched.Overhead.Flaws())
		require.Equal(t, late, afresh.Overhead.Late)
		require.InEpsilon(t, afresh.Overhead.DelayMillis, searched.Overhead.DelayMillis, 1e-6)
		if !afresh.HasRacks {
			require.InEpsilon(t, commitMillis, afresh.Overhead.DelayMillis, 1e-6)
		}
	}
}

func TestTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	c := unseen(1, 80)[0]
	one, _ := backup.Allocate(c, backup.Auto, backup.Shipped(), 1)
	runtime.GOMAXPROCS(4)
	several, _ := backup.Allocate(c, backup.Auto, backup.Shipped(), 1)
	assert.Equal(t, one.HolderOf, several.HolderOf)
}

func TestTheGradientByFiniteDifferences(t *testing.T) {
	const step = 1e-3
	c := slices.MinFunc(slices.DeleteFunc(unseen(30, 14), func(c *backup.Case) bool {
		return !slices.ContainsFunc(c.Start.Groups, func(g simulator.BackupGroup) bool { return len(g.Upstream) > 0 }) || len(c.Free) < 6
	}), func(a, b *backup.Case) int { return len(a.Free) - len(b.Free) })
	m := backup.Untrained(2)
	lesson := backup.Lesson{Case: c, Reference: c.Greedy().Overhead, Samples: 4, Random: 2}
	gradient, unused := make([]float32, len(m.Weights)), make([]float32, len(m.Weights))
	m.Learn(lesson, gradient)
	first := 0
	for _, layer := range m.Layers {
		own := gradient[first:][:(layer.In+1)*layer.Out]
		steepest := first + slices.Index(own, slices.MaxFunc(own, func(a, b float32) int { return int(1e9 * (a*a - b*b)) }))
		weight := m.Weights[steepest]
		m.Weights[steepest] = weight + step
		above, _ := m.Learn(lesson, unused)
		m.Weights[steepest] = weight - step
		below, _ := m.Learn(lesson, unused)
		m.Weights[steepest], first = weight, first+len(own)
		require.NotZero(t, gradient[steepest], layer.Name)
		assert.InDelta(t, (above-below)/(2*step), gradient[steepest], 3e-4+0.05*float64(max(gradient[steepest], -gradient[steepest])), layer.Name)
	}
}
