package scheduler_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"stormbridge/cluster"
	"stormbridge/internal/scenariofile"
)

// scenario is one document of a file in testdata. Each step does something to the cluster, runs a round, and
// says what must come of it. Every round must also pass the checker and be repeatable, and after the last the
// cluster must be settled.
type scenario struct {
	Name    string
	Cluster yaml.Node // a snapshot, without its format
	Steps   []step
}

type step struct {
	KillWorkersOn  string `yaml:"kill_workers_on"`
	LoseHost       string `yaml:"lose_host"`
	StopSupervisor string `yaml:"stop_supervisor"`
	Blacklist      string
	KillTopology   string    `yaml:"kill_topology"`
	Add            yaml.Node // more supervisors and topologies
	Rebalance      *struct {
		Topology  string
		Workers   int
		Executors map[string]int
	}

	// Rounds repeats the round, and expects the same of each.
	Rounds int
	// SlotsUsed counts the workers of each supervisor, the fullest first.
	SlotsUsed []int `yaml:"slots_used"`
	Expect    map[string]expectation
}

// expectation is about one topology. Unless it says otherwise, all is placed, with no restart and no warning.
type expectation struct {
	Workers  *int
	Started  *int
	Restarts int
	// EvictedFor names the topology that its workers stop for.
	EvictedFor string `yaml:"evicted_for"`
	// Refused counts the supervisors by the rule that they refuse it by.
	Refused map[cluster.Rule]int
	// Apart lists components of which no two share a worker.
	Apart    []string
	Causes   []cluster.Code
	Unplaced cluster.Code
	Warns    []cluster.Code
	// Says lists words that its reason, warnings or basis must hold.
	Says []string
	// On lists the supervisors of its workers, in order, and Ports their ports.
	On    []string
	Ports []int
	// Sizes counts each worker's executors, and PerWorker those of a component, the greatest first.
	Sizes     []int
	PerWorker map[string][]int `yaml:"per_worker"`
	// HeapMB bounds every worker's heap.
	HeapMB []float64 `yaml:"heap_mb"`
	// Holds says how many executors of a component each supervisor has.
	Holds      map[string]map[string]int
	Overloaded int
	// Basis is what the plan rests on, and LeastHeadroom a floor on its prediction.
	Basis         cluster.Code
	LeastHeadroom float64 `yaml:"least_headroom"`
	// Holders counts the copies on each supervisor. Unless HolderCauses says otherwise, none is new.
	Holders      map[string]int
	HolderCauses []cluster.Code `yaml:"holder_causes"`
	BackupWarns  []cluster.Code `yaml:"backup_warns"`
}

func TestScenarios(t *testing.T) {
	scenariofile.RunAll(t, func(s *scenario) (string, func(*testing.T)) { return s.Name, s.run })
}

func readSnapshot(t *testing.T, node *yaml.Node) *cluster.Snapshot {
	var fields map[string]any
	require.NoError(t, node.Decode(&fields))
	fields["format"] = cluster.Format
	snapshot, err := cluster.ReadSnapshot("scenario", strings.NewReader(encode(t, fields)))
	require.NoError(t, err)
	return snapshot
}

func (s scenario) run(t *testing.T) {
	n := &nimbus{Snapshot: readSnapshot(t, &s.Cluster)}
	require.NotEmpty(t, s.Steps)
	for i, step := range s.Steps {
		step.apply(t, n)
		for range max(1, step.Rounds) {
			plan := n.round(t)
			where := fmt.Sprintf("step %d of the plan %s", i+1, encode(t, plan))
			require.NotEmpty(t, step.Expect, where)
			for id, want := range step.Expect {
				index := slices.IndexFunc(plan.Topologies, func(p cluster.TopologyPlan) bool { return p.ID == id })
				want.check(t, n.topology(id), plan.Topologies[index], where)
			}
			if step.SlotsUsed != nil {
				assert.Equal(t, step.SlotsUsed, slotsUsed(n.Snapshot), where)
			}
		}
	}
	assert.Zero(t, changeCount(n.round(t)), "a settled cluster must not change")
}

func (s step) apply(t *testing.T, n *nimbus) {
	n.killWorkers(func(slot cluster.Slot) bool { return slot.Supervisor == s.KillWorkersOn })
	n.loseHost(s.LoseHost)
	n.stopSupervisor(s.StopSupervisor)
	n.killTopology(s.KillTopology)
	if s.Blacklist != "" {
		n.SupervisorsByID()[s.Blacklist].Blacklisted = true
	}
	if !s.Add.IsZero() {
		more := readSnapshot(t, &s.Add)
		n.Supervisors, n.Topologies = append(n.Supervisors, more.Supervisors...), append(n.Topologies, more.Topologies...)
	}
	if s.Rebalance != nil {
		n.rebalance(s.Rebalance.Topology, s.Rebalance.Workers, s.Rebalance.Executors)
	}
}

func descending(counts []int) []int {
	slices.SortFunc(counts, func(a, b int) int { return b - a })
	return counts
}

func slotsUsed(snapshot *cluster.Snapshot) []int {
	used := map[string]int{}
	for _, supervisor := range snapshot.Supervisors {
		used[supervisor.ID] = 0
	}
	for _, topology := range snapshot.Topologies {
		for _, worker := range topology.Workers {
			used[worker.Supervisor]++
		}
	}
	return descending(slices.Collect(maps.Values(used)))
}

func each[T, U any](items []T, get func(T) U) []U {
	var values []U
	for _, item := range items {
		values = append(values, get(item))
	}
	return values
}

func (want expectation) check(t *testing.T, topology *cluster.Topology, got cluster.TopologyPlan, where string) {
	equalIfGiven := func(given bool, want, got any, what string) {
		if given {
			assert.Equal(t, want, got, "%s of %s in %s", what, topology.ID, where)
		}
	}
	equalIfGiven(true, want.Unplaced, got.Code, "unplaced")
	equalIfGiven(true, want.Restarts, got.Restarts(), "restarts")
	equalIfGiven(true, want.Warns, each(got.Warnings, func(r cluster.Reason) cluster.Code { return r.Code }), "warns")
	equalIfGiven(true, want.EvictedFor, strings.Join(each(got.Evictions, func(e cluster.Eviction) string { return e.For }), ","), "evicted for")
	equalIfGiven(want.Refused != nil, want.Refused, got.Refused, "refused")
	for _, worker := range got.Workers {
		together := slices.DeleteFunc(slices.Clone(want.Apart), func(id string) bool { return len(worker.Executors[id]) == 0 })
		assert.Less(t, len(together), 2, "%v share a worker in %s", together, where)
	}
	equalIfGiven(want.Workers != nil, want.Workers, new(len(got.Workers)), "workers")
	equalIfGiven(want.Started != nil, want.Started, new(len(got.Changes)), "started")
	equalIfGiven(want.Causes != nil, want.Causes, slices.Compact(each(got.Changes, func(c cluster.Change) cluster.Code { return c.Cause })), "causes")
	equalIfGiven(want.On != nil, want.On, each(got.Workers, func(w cluster.Worker) string { return w.Supervisor }), "on")
	equalIfGiven(want.Ports != nil, want.Ports, each(got.Workers, func(w cluster.Worker) int { return w.Port }), "ports")
	equalIfGiven(want.Sizes != nil, want.Sizes, descending(each(got.Workers, func(w cluster.Worker) int { return w.Executors.Count() })), "sizes")
	for id, counts := range want.PerWorker {
		equalIfGiven(true, counts, descending(each(got.Workers, func(w cluster.Worker) int { return len(w.Executors[id]) })), id)
	}
	for id, counts := range want.Holds {
		held := map[string]int{}
		for _, worker := range got.Workers {
			if count := len(worker.Executors[id]); count > 0 {
				held[worker.Supervisor] += count
			}
		}
		equalIfGiven(true, counts, held, id)
	}
	holders := map[string]int{}
	for _, backup := range got.Backups {
		holders[backup.Supervisor]++
	}
	equalIfGiven(want.Holders != nil, want.Holders, holders, "holders")
	equalIfGiven(true, want.HolderCauses, slices.Compact(each(got.BackupChanges, func(c cluster.BackupChange) cluster.Code { return c.Cause })), "holder causes")
	equalIfGiven(true, want.BackupWarns, each(got.BackupWarnings, func(r cluster.Reason) cluster.Code { return r.Code }), "backup warns")
	if got.After != nil {
		equalIfGiven(true, want.Overloaded, got.After.OverloadedExecutors, "overloaded")
		equalIfGiven(want.Basis != "", want.Basis, got.Basis.Code, "basis")
		assert.GreaterOrEqual(t, got.After.Headroom, want.LeastHeadroom, where)
	}
	for _, worker := range got.Workers {
		if _, heapMB := worker.Executors.Request(topology.ComponentsByID()); want.HeapMB != nil {
			assert.True(t, want.HeapMB[0] <= heapMB && heapMB <= want.HeapMB[1], "a heap of %v MB in %s", heapMB, where)
		}
	}
	for _, words := range want.Says {
		assert.Contains(t, fmt.Sprint(got.Text, got.Warnings, got.BackupWarnings, got.Basis, got.Evictions), words, where)
	}
}
