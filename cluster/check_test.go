package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
)

const halfPlaced = `
format: 1
rules: ras
supervisors:
  - {id: a, ports: [1, 2, 3], cpu: 100, resources: {gpu: 2}}
  - {id: barred, ports: [1], blacklisted: true}
topologies:
  - id: t
    config: {topology.workers: 2, topology.worker.max.heap.size.mb: 384}
    components: [{id: x, executors: 2}, {id: y, executors: 2, resources: {gpu: 1}}]
    workers: [{supervisor: a, port: 1, executors: {x: [0], y: [0]}}]
`

func worker(supervisor string, port int, executors cluster.Executors) cluster.Worker {
	return cluster.Worker{Slot: cluster.Slot{Supervisor: supervisor, Port: port}, Executors: executors}
}

func TestCheckFindsEachFault(t *testing.T) {
	type plan = cluster.TopologyPlan
	for want, spoil := range map[string]func(*cluster.Snapshot, *plan){
		"":                               func(*cluster.Snapshot, *plan) {},
		"must list the snapshot's":       func(_ *cluster.Snapshot, p *plan) { p.ID = "other" },
		"a:1 is also given to t":         func(_ *cluster.Snapshot, p *plan) { p.Workers[1].Port = 1 },
		"a:9 is not a slot on offer":     func(_ *cluster.Snapshot, p *plan) { p.Workers[1].Port = 9 },
		"gone:2 is not a slot on offer":  func(_ *cluster.Snapshot, p *plan) { p.Workers[1].Supervisor = "gone" },
		"on a blacklisted host":          func(_ *cluster.Snapshot, p *plan) { p.Workers[1].Slot = cluster.Slot{Supervisor: "barred", Port: 1} },
		"is placed twice":                func(_ *cluster.Snapshot, p *plan) { p.Workers[1].Executors["x"] = []int{0, 1} },
		"there is no number 2":           func(_ *cluster.Snapshot, p *plan) { p.Workers[1].Executors["x"] = []int{1, 2} },
		"a worker needs at least one":    func(_ *cluster.Snapshot, p *plan) { p.Workers = append(p.Workers, worker("a", 3, nil)) },
		"there is no reason":             func(_ *cluster.Snapshot, p *plan) { p.Workers = p.Workers[:1] },
		"workers are started, yet 1":     func(_ *cluster.Snapshot, p *plan) { p.Text, p.Workers[1].Executors["x"] = "why", nil },
		"healthy worker on a:1":          func(_ *cluster.Snapshot, p *plan) { p.Workers[0].Port = 3 },
		"executors of x lose their slot": func(_ *cluster.Snapshot, p *plan) { p.Text, p.Workers = "why", nil },
		"a: cpu: 40 is asked of 30":      func(s *cluster.Snapshot, _ *plan) { s.Supervisors[0].CPU = 30 },
		"a: memory_mb: 512":              func(s *cluster.Snapshot, _ *plan) { s.Supervisors[0].MemoryMB = 500 },
		"a: resources.gpu: 2":            func(s *cluster.Snapshot, _ *plan) { s.Supervisors[0].Resources = nil },
		"a:2 has 256 MB of heap":         func(s *cluster.Snapshot, _ *plan) { s.Topologies[0].Config[cluster.KeyMaxHeapMB] = 200.0 },
		"one.component.per.worker":       func(s *cluster.Snapshot, _ *plan) { s.Topologies[0].Config[cluster.KeyOneComponentPerWorker] = true },
		"one.executor.per.worker":        func(s *cluster.Snapshot, _ *plan) { s.Topologies[0].Config[cluster.KeyOneExecutorPerWorker] = true },
		"more than topology.workers": func(s *cluster.Snapshot, _ *plan) {
			s.Rules, s.Topologies[0].Config[cluster.KeyWorkers] = cluster.RulesDefault, 1.0
		},
	} {
		snapshot := read(t, "a.yaml", halfPlaced)
		p := plan{ID: "t", Workers: []cluster.Worker{
			worker("a", 1, cluster.Executors{"y": {0}, "x": {0}}), worker("a", 2, cluster.Executors{"x": {1}, "y": {1}}),
		}}
		spoil(snapshot, &p)
		if err := cluster.Check(snapshot, &cluster.Plan{Topologies: []plan{p}}); want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, want)
		}
	}
}

func TestExecutorsReadAsRuns(t *testing.T) {
	assert.Equal(t, "parse[0-2,5,7-8],__acker[9]", cluster.Executors{"__acker": {9}, "parse": {8, 0, 1, 2, 5, 7}, "none": nil}.String())
}
