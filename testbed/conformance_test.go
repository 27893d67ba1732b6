package testbed_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/scheduler"
	"stormbridge/simulator/workload"
	"stormbridge/testbed"
)

var (
	clusters  = flag.Uint64("clusters", 1000, "how many random clusters TestAgainstRAS tries")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first")
)

// referee has the real RAS schedule what we do, and Storm's own checks judge our plans.
type referee struct {
	*testbed.Offline
	t *testing.T
	// counts shows that the clusters reach what matters.
	counts map[string]int
}

func newReferee(t *testing.T) *referee {
	skipIfShort(t)
	storm, err := testbed.StartOffline(t.Context())
	if errors.Is(err, testbed.ErrNotBuilt) {
		skipOutsideCI(t, err.Error())
	}
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = storm.Close() }) // The test's context may have killed it.
	return &referee{storm, t, map[string]int{}}
}

// TestAgainstRAS takes each cluster from empty, and then through a lost supervisor and an urgent arrival.
func TestAgainstRAS(t *testing.T) {
	r := newReferee(t)
	for seed := *firstSeed; seed < *firstSeed+*clusters; seed++ {
		rng, snapshot := rand.New(rand.NewPCG(seed, 9)), workload.Ruled(seed)
		plan := r.compare(snapshot, fmt.Sprint("seed ", seed, ", empty"))
		lost := snapshot.Supervisors[0].ID
		for i := range snapshot.Topologies {
			snapshot.Topologies[i].Workers = slices.DeleteFunc(plan.Topologies[i].Workers, func(w cluster.Worker) bool { return w.Supervisor == lost })
		}
		urgent := workload.RuledTopology(rng, len(snapshot.Topologies), 2)
		urgent.Config[cluster.KeyPriority] = 0.0
		snapshot.Supervisors, snapshot.Topologies = snapshot.Supervisors[1:], append(snapshot.Topologies, urgent)
		r.compare(snapshot, fmt.Sprint("seed ", seed, ", running"))
	}
	t.Log(r.counts)
	for _, what := range []string{"placed by both", "placed by neither", "placed by us alone", "evicted by us", "orders compared"} {
		assert.Positive(t, r.counts[what], what)
	}
}

func (r *referee) compare(snapshot *cluster.Snapshot, where string) *cluster.Plan {
	for _, topology := range snapshot.Topologies {
		strategy := "GenericResourceAwareStrategy"
		if len(snapshot.Settings(&topology).Constraints) > 0 {
			strategy = "ConstraintSolverStrategy"
		}
		topology.Config[cluster.KeyStrategy] = "org.apache.storm.scheduler.resource.strategies.scheduling." + strategy
	}
	ours, err := scheduler.CheckedRound(snapshot, scheduler.Options{Seed: scheduler.DefaultSeed})
	require.NoError(r.t, err, where)
	faults, err := r.Faults(snapshot, ours)
	require.NoError(r.t, err, where)
	assert.Empty(r.t, faults, where)
	theirs, err := r.Schedule(testbed.RAS, nil, snapshot)
	require.NoError(r.t, err, where)
	theirOrder, err := r.Order(snapshot)
	require.NoError(r.t, err, where)

	// Placing a topology that RAS could not, or sparing workers that RAS stops, may take the room of a later one, and of no other.
	ranks, firstOursAlone := snapshot.Ranks(), len(snapshot.Topologies)
	order := slices.SortedFunc(maps.Keys(maps.Collect(slices.All(ranks))), func(a, b int) int { return ranks[a] - ranks[b] })
	isRanked := r.compareOrders(snapshot, order, theirOrder, where)
	for _, i := range order {
		topology := &snapshot.Topologies[i]
		we, they := topology.UnplacedCount(ours.Topologies[i].Workers) == 0, topology.UnplacedCount(theirs.Plan.Topologies[i].Workers) == 0
		r.counts[map[[2]bool]string{{true, true}: "placed by both", {true}: "placed by us alone", {false, true}: "placed by RAS alone", {}: "placed by neither"}[[2]bool{we, they}]]++
		r.counts["evicted by us"] += len(ours.Topologies[i].Evictions)
		isStoppedByRAS := func(w cluster.Worker) bool {
			return !slices.ContainsFunc(theirs.Plan.Topologies[i].Workers, func(its cluster.Worker) bool { return its.Slot == w.Slot })
		}
		if we && !they || ours.Topologies[i].Restarts() == 0 && slices.ContainsFunc(topology.Workers, isStoppedByRAS) {
			firstOursAlone = min(firstOursAlone, ranks[i])
		}
		if they && !we && isRanked {
			assert.Less(r.t, firstOursAlone, ranks[i], "%s: RAS places %s, and we do not: %s", where, topology.ID, ours.Topologies[i].Text)
		}
	}
	return ours
}

// compareOrders reports whether they are the same. They must be, until the topologies ask for more than the cluster
// has: from there on RAS goes by the order of a hash map.
func (r *referee) compareOrders(snapshot *cluster.Snapshot, ours []int, theirs []string, where string) bool {
	left := map[string]float64{}
	for _, s := range snapshot.Supervisors {
		left["cpu"], left["memory"], left["gpu"] = left["cpu"]+s.CPU, left["memory"]+s.MemoryMB, left["gpu"]+s.Resources["gpu.count"]
	}
	for turn, i := range ours {
		if snapshot.Topologies[i].ID != theirs[turn] {
			countsGPUs := strings.Contains(fmt.Sprint(snapshot.Config[cluster.KeyPriorityStrategy]), "Generic")
			assert.True(r.t, left["cpu"] <= 0 || left["memory"] <= 0 || countsGPUs && left["gpu"] <= 0, "%s: RAS serves %v, and we %v", where, theirs, ours)
			r.counts["orders that RAS leaves to chance"]++
			return false
		}
		for _, c := range snapshot.Topologies[i].Components {
			count := float64(c.Executors)
			left["cpu"], left["memory"] = left["cpu"]-count*c.CPU, left["memory"]-count*(c.OnHeapMB+c.OffHeapMB)-1500*float64(len(c.SharedMemory))
			left["gpu"] -= count * c.Resources["gpu.count"]
		}
	}
	r.counts["orders compared"]++
	return true
}

func TestStormsChecksRefuseABadPlan(t *testing.T) {
	r := newReferee(t)
	snapshot := &cluster.Snapshot{
		Supervisors: []cluster.Supervisor{{ID: "a", Ports: []int{1}, CPU: 100, MemoryMB: 1000}},
		Topologies: []cluster.Topology{{
			ID: "t", Config: cluster.Config{cluster.KeySpread: []string{"x"}},
			Components: []cluster.Component{{ID: "x", Kind: cluster.Spout, Executors: 2, CPU: 60, OnHeapMB: 128}},
		}},
	}
	worker := cluster.Worker{Slot: cluster.Slot{Supervisor: "a", Port: 1}, Executors: cluster.Executors{"x": {0, 1}}}
	faults, err := r.Faults(snapshot, &cluster.Plan{Topologies: []cluster.TopologyPlan{{ID: "t", Workers: []cluster.Worker{worker}}}})
	require.NoError(t, err)
	assert.Equal(t, []string{"t: [2, 2] does not fit in a:1", "t: validateSolution refuses it"}, faults)
}
