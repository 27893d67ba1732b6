package compare

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/scheduler"
	"stormbridge/simulator"
)

func TestTrafficIsCountedWithEvenShares(t *testing.T) {
	for grouping, want := range map[string][3]float64{"shuffle": {2.5, 2.5, 0}, "fields": {6.25, 5, 0}, "global": {5, 5, 0}} {
		snapshot, err := cluster.ReadSnapshot("a.yaml", strings.NewReader(`
format: 1
supervisors: [{id: a, ports: [1, 2], meta: {price: "2"}}, {id: b, ports: [1]}, {id: c, ports: [1], meta: {price: "5"}}]
topologies:
  - id: t
    components: [{id: x, kind: spout, executors: 4}, {id: y, executors: 4}]
    streams: [{from: x, to: y, grouping: `+grouping+`, tuples_per_s: 10000, bytes_per_tuple: 1000}]
    workers:
      - {supervisor: a, port: 1, executors: {x: [0, 1], y: [0, 1]}}
      - {supervisor: a, port: 2, executors: {y: [2]}}
      - {supervisor: b, port: 1, executors: {x: [2, 3], y: [3]}}
  - {id: waits, components: [{id: x, executors: 1}]}`))
		require.NoError(t, err)
		score := ScoreOf(snapshot, &cluster.Plan{Topologies: []cluster.TopologyPlan{{Workers: snapshot.Topologies[0].Workers}, {}}})
		assert.Equal(t, Score{Unplaced: 1, MBPerSec: want, PricePerHour: 2}, score, grouping)
	}
}

func TestTheOptimumIsThatOfEveryPlacement(t *testing.T) {
	for seed := range uint64(8) {
		c, want := NewCase(seed, 8, 3), Quality{}
		for number := range int(math.Pow(3, 8)) {
			p := simulator.Placement{MachineOf: []int{0, 1, 2}}
			for range 8 {
				p.WorkerOf, number = append(p.WorkerOf, number%3), number/3
			}
			want = want.best(c.judge(p))
		}
		assert.InEpsilon(t, want.Merit, c.Optimum().Merit, 1e-9)
		ours, err := c.Ours(scheduler.Options{})
		require.NoError(t, err)
		assert.InEpsilon(t, want.Merit, ours.Merit, 0.1, "seed %d", seed)
	}
}

func TestFlinksRuleFollowsTheUpstreamTasksUpToAnEvenShare(t *testing.T) {
	snapshot, err := cluster.ReadSnapshot("a.yaml", strings.NewReader(`
format: 1
supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1]}]
topologies: [{id: t, components: [{id: x, kind: spout, executors: 1}, {id: y, executors: 2}], streams: [{from: x, to: y}]}]`))
	require.NoError(t, err)
	slots := []cluster.Worker{{Slot: cluster.Slot{Supervisor: "a", Port: 1}}, {Slot: cluster.Slot{Supervisor: "b", Port: 1}}, {Slot: cluster.Slot{Supervisor: "a", Port: 2}}}
	assert.Equal(t, []cluster.Worker{{Slot: slots[0].Slot, Executors: cluster.Executors{"x": {0}, "y": {0}}}, {Slot: slots[2].Slot, Executors: cluster.Executors{"y": {1}}}},
		UpstreamLocal(snapshot, &cluster.Plan{Topologies: []cluster.TopologyPlan{{Workers: slots}}}).Topologies[0].Workers)
}
