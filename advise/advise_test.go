package advise_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/advise"
	"stormbridge/cluster"
	"stormbridge/scheduler"
)

// placed puts a topology of a spout and more on three machines, in two racks.
func placed(t *testing.T, machine, config, components, streams string) *cluster.Snapshot {
	snapshot, err := cluster.ReadSnapshot("case.yaml", strings.NewReader(fmt.Sprintf(`
format: 1
supervisors: [{id: a, rack: r1, ports: [1, 2, 3], %[1]s}, {id: b, rack: r1, ports: [1, 2, 3], %[1]s}, {id: c, rack: r2, ports: [1, 2, 3], %[1]s}]
topologies: [{id: t, config: {%s}, components: [{id: read, kind: spout, executors: 3, cpu_used: 2}, %s], streams: [%s]}]`, machine, config, components, streams)))
	require.NoError(t, err)
	return snapshot.After(scheduler.Round(snapshot, scheduler.Options{}))
}

const (
	roomy  = "cpu: 800"
	three  = "topology.workers: 3"
	sleepy = three + ", topology.bolt.wait.progressive.level2.count: 0"
	keyed  = "{from: read, to: x, grouping: fields, tuples_per_s: 3000}"
)

func TestEachKindOfAdvice(t *testing.T) {
	for _, c := range []struct {
		code                                 cluster.Code
		machine, config, components, streams string
		do                                   string
		leastGain                            float64
	}{
		{advise.TooFewExecutors, roomy, three, "{id: x, executors: 2, tasks: 8, cpu_used: 90}", keyed, "storm rebalance t -e x=4", 1.8},
		{advise.TooFewExecutors, roomy, three, "{id: x, executors: 2, cpu_used: 90}", keyed, "submit it with a parallelism of 4 for x", 1.8},
		{advise.TooFewExecutors, roomy, three, `{id: "it's; x", executors: 1, tasks: 2, cpu_used: 90}`, `{from: read, to: "it's; x"}`, `-e 'it'\''s; x=2'`, 1.8},
		{advise.TooManyExecutors, "cpu: 60", sleepy, "{id: x, executors: 150, cpu: 0.5, on_heap_mb: 8, cpu_used: 0.4}", keyed, "storm rebalance t -e x=", 1.1},
		{advise.Spinning, "cpu: 60", three, "{id: x, executors: 9, cpu: 1, cpu_used: 8}, {id: __acker, executors: 3}", keyed, "-c topology.bolt.wait.progressive.level2.count=0", 1.04},
		{advise.Workers, "cpu: 200", "topology.workers: 1", "{id: x, executors: 6, cpu_used: 30}", keyed, "storm rebalance t -n 3", 2},
		{advise.Ackers, roomy, three, "{id: x, executors: 6, cpu_used: 5}, {id: __acker, executors: 1, cpu_used: 95}", keyed, "-c topology.acker.executors=3", 1.5},
		{advise.SpoutPending, roomy, three + ", topology.max.spout.pending: 1", "{id: x, executors: 6, cpu_used: 5}, {id: __acker, executors: 3}", keyed, "-c topology.max.spout.pending=4", 2},
		{cluster.WarnKeySkew, roomy, three, "{id: x, executors: 4, cpu_used: [80, 5, 5, 5]}", keyed, "feed x by a finer key", 3},
		{advise.Bottleneck, "cpu: 100", sleepy, "{id: x, executors: 12, cpu_used: 25}", keyed, "add 1 supervisor like a, and storm rebalance t -n 4", 1.2},
		{advise.Requests, roomy, three, "{id: x, executors: 6, cpu: 200, cpu_used: 10}", keyed, `-r '{"x": {"topology.component.cpu.pcore.percent": 15}}'`, 1},
	} {
		t.Run(string(c.code), func(t *testing.T) {
			t.Parallel()
			all := advise.Cluster(placed(t, c.machine, c.config, c.components, c.streams), scheduler.Options{Seed: scheduler.DefaultSeed}, func() {})
			index := slices.IndexFunc(all, func(a advise.Advice) bool { return a.Code == c.code })
			require.NotEqual(t, -1, index, "%+v", all)
			assert.Contains(t, all[index].Do, c.do)
			assert.GreaterOrEqual(t, all[index].Gain, c.leastGain)
		})
	}
}

func TestMachinesThatCouldBeSwitchedOffAreNamedWithTheirPrice(t *testing.T) {
	spare := func(cpuUsed string) []advise.Advice {
		snapshot := placed(t, `cpu: 400, meta: {price: "0.5"}`, three, "{id: x, executors: 12, cpu_used: "+cpuUsed+"}", keyed)
		return slices.DeleteFunc(advise.Cluster(snapshot, scheduler.Options{Seed: scheduler.DefaultSeed}, func() {}), func(a advise.Advice) bool { return a.Code != advise.SpareMachines })
	}
	light := spare("5")
	require.Len(t, light, 1)
	assert.InDelta(t, 1.0, light[0].SavesPerHour, 1e-9)
	assert.Equal(t, "stormbridge drain "+strings.Join(light[0].Hosts, " "), light[0].Do)
	assert.Empty(t, spare("70"))
}

func TestWhatIf(t *testing.T) {
	snapshot := placed(t, "cpu: 200", "topology.workers: 6, topology.stormbridge.workers.exact: true", "{id: x, executors: 12, cpu_used: 30}", keyed)
	ask := func(q advise.Question) advise.Effect {
		answer, err := advise.WhatIf(snapshot, q)
		require.NoError(t, err)
		return answer.Topologies[0]
	}
	doubled, lost := ask(advise.Question{Load: 2}), ask(advise.Question{LoseHosts: []string{"c"}})
	assert.InDelta(t, 0.5, doubled.After.Headroom/doubled.Before.Headroom, 0.08)
	assert.InDelta(t, 2.0/3, lost.After.Headroom/lost.Before.Headroom, 0.1)
	assert.Equal(t, 2, lost.Started)
	assert.Equal(t, cluster.UnplacedNoSlots, ask(advise.Question{LoseRacks: []string{"r1", "r2"}}).Code)
	assert.Greater(t, ask(advise.Question{Add: 3}).Proposal.Gain(), 1.7)
	for want, q := range map[string]advise.Question{"the nearest: r1": {LoseRacks: []string{"r11"}}, "name a host": {}, "want a load": {Load: -1}, "want 0 to": {Add: 1e9}} {
		_, err := advise.WhatIf(snapshot, q)
		require.ErrorContains(t, err, want)
	}
}
