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

func worker(port int, executors cluster.Executors) cluster.Worker {
	return cluster.Worker{Slot: cluster.Slot{Supervisor: "a", Port: port}, Executors: executors}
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
		"a worker needs at least one":    func(_ *cluster.Snapshot, p *plan) { p.Workers = append(p.Workers, worker(3, nil)) },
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
		"x and y share the worker on a:2": func(s *cluster.Snapshot, p *plan) {
			s.Topologies[0].Workers, s.Topologies[0].Config[cluster.KeyConstraints] = nil, cluster.Constraints{"x": {Incompatible: []string{"y"}}}
			p.Workers[0].Executors["y"], p.Workers[1].Executors["y"] = nil, []int{0, 1}
		},
		"a has 2 executors of x, and may have 1": func(s *cluster.Snapshot, _ *plan) { s.Topologies[0].Config[cluster.KeySpread] = []string{"x"} },
		"a lacks a tag":                          func(s *cluster.Snapshot, _ *plan) { s.Topologies[0].Config[cluster.KeyTags] = []string{"ssd"} },
		"a has 2 of its workers":                 func(s *cluster.Snapshot, _ *plan) { s.Topologies[0].Config[cluster.KeyMaxWorkersPerHost] = 1.0 },
		"a: cpu: 120 is asked":                   func(s *cluster.Snapshot, _ *plan) { s.Config = cluster.Config{cluster.KeyMinWorkerCPU: 60.0} },
		"a: memory_mb: 4112": func(s *cluster.Snapshot, _ *plan) {
			s.Topologies[0].Components[0].SharedMemory = []cluster.SharedMemory{{Name: "each", OffHeapWorkerMB: 1000}, {Name: "once", OffHeapNodeMB: 1600}}
		},
		"more than topology.workers": func(s *cluster.Snapshot, _ *plan) {
			s.Rules, s.Topologies[0].Config[cluster.KeyWorkers] = cluster.RulesDefault, 1.0
		},
	} {
		snapshot := read(t, "a.yaml", halfPlaced)
		p := plan{ID: "t", Workers: []cluster.Worker{
			worker(1, cluster.Executors{"y": {0}, "x": {0}}), worker(2, cluster.Executors{"x": {1}, "y": {1}}),
		}}
		spoil(snapshot, &p)
		if err := cluster.Check(snapshot, &cluster.Plan{Topologies: []plan{p}}); want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, want)
		}
	}
}

func TestCheckHoldsEvictionAndIsolationToTheirRules(t *testing.T) {
	type plan = cluster.TopologyPlan
	one := cluster.Executors{"x": {0}}
	for want, spoil := range map[string]func(s *cluster.Snapshot, batch, urgent *plan){
		"":                           func(*cluster.Snapshot, *plan, *plan) {},
		"does not rank above it":     func(s *cluster.Snapshot, _, _ *plan) { s.Topologies[1].Config[cluster.KeyPriority] = 40.0 },
		"which does not rank":        func(s *cluster.Snapshot, _, _ *plan) { s.Rules = cluster.RulesDefault },
		"is not placed by this plan": func(_ *cluster.Snapshot, _, urgent *plan) { urgent.Text, urgent.Workers = "why", nil },
		"no change says why":         func(_ *cluster.Snapshot, batch, _ *plan) { batch.Evictions = nil },
		"it is isolated, and shares a": func(s *cluster.Snapshot, batch, _ *plan) {
			s.Topologies[1].Config[cluster.KeyIsolatedHosts], batch.Evictions, batch.Workers = 1.0, nil, s.Topologies[0].Workers
		},
	} {
		snapshot := read(t, "a.yaml", `
format: 1
rules: ras
supervisors: [{id: a, ports: [1, 2]}]
topologies:
  - {id: batch, components: [{id: x, executors: 1}], workers: [{supervisor: a, port: 1, executors: {x: [0]}}]}
  - {id: urgent, config: {topology.priority: 0}, components: [{id: x, executors: 1}]}`)
		batch := plan{ID: "batch", Reason: cluster.Reason{Text: "why"}, Evictions: []cluster.Eviction{{For: "urgent", Stops: []cluster.Slot{{Supervisor: "a", Port: 1}}}}}
		urgent := plan{ID: "urgent", Workers: []cluster.Worker{worker(2, one)}}
		spoil(snapshot, &batch, &urgent)
		if err := cluster.Check(snapshot, &cluster.Plan{Topologies: []plan{batch, urgent}}); want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, want)
		}
	}
}

func TestExecutorsReadAsRuns(t *testing.T) {
	assert.Equal(t, "parse[0-2,5,7-8],__acker[9]", cluster.Executors{"__acker": {9}, "parse": {8, 0, 1, 2, 5, 7}, "none": nil}.String())
}
