package cluster_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"stormbridge/cluster"
)

func TestOnlySchedulingKeysAreKept(t *testing.T) {
	conf := map[string]any{
		"topology.workers": 3.0, "topology.acker.executors": nil, "db.password": "secret",
		"topology.worker.childopts":        []any{"-Dpassword=secret", "-Xmx2g"},
		"worker.childopts":                 "-Djavax.net.ssl.keyStorePassword=secret",
		"topology.stormbridge.password":    "secret",
		"stormbridge.heap.follows.packing": true,
		"stormbridge.token.file":           "/etc/token",
	}
	assert.Equal(t, cluster.Config{
		"topology.workers": 3.0, "topology.worker.childopts": "-Xmx2g", "worker.childopts": "", "topology.stormbridge.password": true,
	}, cluster.TopologyConfig(conf))
	assert.Equal(t, true, cluster.NimbusConfig(conf)[cluster.KeyHeapFollowsPacking])
	assert.Equal(t, false, cluster.NimbusConfig(nil)[cluster.KeyHeapFollowsPacking], "a live cluster must opt in")
}

func settings(t *testing.T, clusterConfig, topologyConfig cluster.Config) cluster.Settings {
	snapshot := &cluster.Snapshot{Config: clusterConfig, Topologies: []cluster.Topology{{Config: topologyConfig}}}
	assert.Empty(t, snapshot.DropBadSettings())
	return snapshot.Settings(&snapshot.Topologies[0])
}

func TestTheLastHeapOptionOnTheCommandLineWins(t *testing.T) {
	const stock = "-Xmx%HEAP-MEM%m -XX:+PrintGCDetails"
	for _, c := range []struct {
		config cluster.Config
		want   cluster.Heap
	}{
		{cluster.Config{}, cluster.Heap{Follows: true}},
		{cluster.Config{"worker.childopts": stock, "worker.gc.childopts": ""}, cluster.Heap{Follows: true}},
		{cluster.Config{"worker.childopts": "-verbose:gc"}, cluster.Heap{}},
		{cluster.Config{"worker.childopts": "-Xmx1G"}, cluster.Heap{FixedMB: 1024, FixedBy: "worker.childopts"}},
		{cluster.Config{"worker.childopts": "-Xmx1G", "topology.worker.childopts": stock}, cluster.Heap{Follows: true}},
		{cluster.Config{"topology.worker.childopts": "-Xmx1g -XX:MaxHeapSize=536870912"}, cluster.Heap{FixedMB: 512, FixedBy: "topology.worker.childopts"}},
		{cluster.Config{"topology.worker.childopts": "-Xmx1g", "worker.gc.childopts": "-Xmx2048k"}, cluster.Heap{FixedMB: 2, FixedBy: "worker.gc.childopts"}},
		{cluster.Config{"worker.gc.childopts": "-Xmx2g", "topology.worker.gc.childopts": "-XX:+UseZGC"}, cluster.Heap{Follows: true}},
	} {
		assert.Equal(t, c.want, settings(t, nil, c.config).Heap, c.config)
	}
	assert.False(t, settings(t, cluster.Config{cluster.KeyHeapFollowsPacking: "no"}, nil).Heap.Follows)
}

func TestATopologyOverridesTheCluster(t *testing.T) {
	shared := func() cluster.Config {
		return cluster.Config{"stormbridge.worker.max.heap.mb": 2048, cluster.KeyMaxHeapMB: 1024}
	}
	inherited := settings(t, shared(), nil)
	own := settings(t, shared(), cluster.Config{cluster.KeyPackedHeapMB: 512, cluster.KeyMaxHeapMB: "256"})
	assert.Equal(t, []float64{2048, 1024, 512, 256}, []float64{inherited.PackedHeapMB, inherited.MaxHeapMB, own.PackedHeapMB, own.MaxHeapMB})
}

func TestRulesAreReadInEachFormThatStormTakes(t *testing.T) {
	apart := cluster.Constraints{"a": {Incompatible: []string{"b", "c"}}}
	for _, form := range []any{
		[]any{[]any{"a", "b"}, []any{"a", "c"}},
		map[string]any{"a": map[string]any{"incompatibleComponents": []any{"b", "c"}, "maxNodeCoLocationCnt": -1}},
		map[string]any{"a": map[string]any{"incompatibleComponents": "b, c"}},
	} {
		assert.Equal(t, apart, settings(t, nil, cluster.Config{cluster.KeyConstraints: form}).Constraints)
	}
	assert.Equal(t, cluster.Constraints{"a": {MostOnSupervisor: 3}, "b": {MostOnSupervisor: 1}}, settings(t, nil, cluster.Config{
		cluster.KeyConstraints: map[string]any{"a": map[string]any{"maxNodeCoLocationCnt": "3"}}, cluster.KeySpread: []any{"a", "b"},
	}).Constraints)
	for _, form := range []any{"gpu,ssd", " gpu , ssd, ", []any{"gpu ", "ssd"}} {
		assert.Equal(t, []string{"gpu", "ssd"}, settings(t, nil, cluster.Config{cluster.KeyTags: form}).Tags)
	}
	assert.True(t, settings(t, cluster.Config{"stormbridge.goal": " Price"}, nil).ForPrice)
}

func TestARuleThatCannotBeReadIsNamed(t *testing.T) {
	for want, config := range map[string]cluster.Config{
		`a: maxNodeColocationCnt: unknown constraint (did you mean "maxNodeCoLocationCnt"?)`: {cluster.KeyConstraints: map[string]any{"a": map[string]any{"maxNodeColocationCnt": 1}}},
		"want pairs of components":  {cluster.KeyConstraints: []any{[]any{"a"}}},
		"want performance or price": {cluster.KeyGoal: "cost"},
		"want a map from users":     {cluster.KeyUserPools: map[string]any{"ann": 200}},
		"want a whole number":       {cluster.KeyMaxWorkersPerHost: 1.5},
	} {
		assert.ErrorContains(t, errors.Join((&cluster.Snapshot{Config: config}).DropBadSettings()...), want)
	}
}
