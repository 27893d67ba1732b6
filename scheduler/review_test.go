package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/scheduler"
	"stormbridge/simulator/workload"
)

// TestRandomReviews gives running clusters new machines, orders, budgets and failures, and lets auto mode run to its end.
func TestRandomReviews(t *testing.T) {
	seen := map[cluster.Code]int{}
	for seed := range uint64(*histories / 2) {
		rng := rand.New(rand.NewPCG(seed, 2))
		snapshot := workload.Snapshot(seed, bothRules[seed%2], workload.Size{Supervisors: 3 + rng.IntN(5), Topologies: 1 + rng.IntN(3), Components: 4, ExecutorsOfComponent: 5})
		if seed%3 == 0 {
			snapshot = withOurRules(workload.Ruled(seed), bothRules[seed%2], rng)
		}
		all := snapshot.Supervisors
		n := &nimbus{Snapshot: snapshot}
		n.Supervisors = slices.Clone(all[:(len(all)+1)/2])
		n.round(t)
		n.Supervisors = all
		order(n, rng)
		shapes := map[string]bool{}
		for step := 0; ; step++ {
			where := fmt.Sprintf("seed %d, step %d", seed, step)
			require.Less(t, step, 60, "%s: it does not settle", where)
			options := scheduler.Options{Seed: scheduler.DefaultSeed, Review: true, Effort: 0.1}
			before := encode(t, n.Snapshot)
			plan, err := scheduler.CheckedRound(n.Snapshot, options)
			require.NoError(t, err, where)
			require.Equal(t, before, encode(t, n.Snapshot), where)
			require.Equal(t, encode(t, plan), encode(t, scheduler.Round(n.Snapshot, options)), where)
			shape := checkMoves(t, n.Snapshot, plan, seen, where)
			if n.Snapshot = n.After(plan); changeCount(plan) == 0 {
				break
			}
			require.False(t, shapes[shape], "%s: it has been here before", where)
			shapes[shape] = true
		}
	}
	for _, code := range []cluster.Code{cluster.CauseGain, cluster.CauseDrain, cluster.DeclinedBudget, cluster.DeclinedPinned, cluster.DeclinedNoRoom, cluster.DeclinedSmallGain} {
		require.Positive(t, seen[code], "the reviews never reach %s", code)
	}
}

func order(n *nimbus, rng *rand.Rand) {
	if n.Config[cluster.KeyClusterMode] = string(cluster.Auto); rng.IntN(2) == 0 {
		n.Config[cluster.KeyClusterRestartBudget] = float64(rng.IntN(4))
	}
	host := &n.Supervisors[rng.IntN(len(n.Supervisors))]
	switch t := &n.Topologies[rng.IntN(len(n.Topologies))]; rng.IntN(6) {
	case 0:
		host.Cordoned = true
	case 1:
		host.Draining = true
	case 2:
		t.Components[0].PinnedTo = []string{host.HostName()}
	case 3:
		n.loseHost(host.ID)
	case 4:
		for i := range n.Supervisors {
			n.Supervisors[i].Draining = true
		}
	}
}

func checkMoves(t *testing.T, snapshot *cluster.Snapshot, plan *cluster.Plan, seen map[cluster.Code]int, where string) (shape string) {
	restarts := 0
	for i, p := range plan.Topologies {
		topology := &snapshot.Topologies[i]
		stopped := cluster.Missing(topology.Workers, p.Workers)
		restarts, shape = restarts+len(stopped), shape+cluster.Shape(p.Workers, snapshot.Hosts().Of)
		if seen[p.NotMoved.Code]++; len(p.Changes) == 0 || topology.UnplacedCount(topology.Workers) > 0 || len(p.Evictions) > 0 {
			continue
		}
		cause := p.Changes[0].Cause
		seen[cause]++
		require.Equal(t, len(stopped), p.Restarts(), where)
		require.False(t, slices.ContainsFunc(stopped, topology.IsPinned), where)
		require.True(t, cause != cluster.CauseDrain || len(stopped) == 1, "%s: a drain goes one worker at a time", where)
		require.True(t, cause != cluster.CauseGain || p.After.Headroom > 0.95*p.Before.Headroom, where)
	}
	require.LessOrEqual(t, restarts, snapshot.RestartBudget(), where)
	return shape
}
