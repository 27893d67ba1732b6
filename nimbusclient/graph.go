package nimbusclient

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"

	"stormbridge/cluster"
	"stormbridge/nimbusclient/internal/stormthrift"
)

// Graph is what is fixed when a topology is submitted. Its config has scheduling keys only.
type Graph struct {
	Config cluster.Config
	// Components are in the order of their task ids, with Tasks set and Executors not.
	Components []cluster.Component
	// Streams are the user's. The simulator knows Storm's own.
	Streams []cluster.Stream
	// Operators are digests, in which to look for work that other topologies do too.
	Operators []cluster.Operator
	// WorkerJarUses says what its workers need our jar for.
	WorkerJarUses []string
}

// Graph reads a topology's components, ackers included, and its streams.
func (n *Nimbus) Graph(ctx context.Context, topologyID string) (*Graph, error) {
	confText, err := n.client.GetTopologyConf(ctx, topologyID)
	if err != nil {
		return nil, n.fault("getTopologyConf", err)
	}
	conf, err := parseConf(confText)
	if err != nil {
		return nil, fmt.Errorf("topology %s: %w", topologyID, err)
	}
	topology, err := n.client.GetTopology(ctx, topologyID)
	if err != nil {
		return nil, n.fault("getTopology", err)
	}
	graph := newGraph(topology, conf)
	graph.Operators, graph.WorkerJarUses = runningOperators(topology, confText), workerJarUses(topology, conf)
	return graph, nil
}

func workerJarUses(topology *stormthrift.StormTopology, conf map[string]any) (uses []string) {
	for use, key := range map[string]string{"the probe": "topology.auto.task.hooks", "state backup": cluster.KeyStateProvider} {
		if value := fmt.Sprint(conf[key]); strings.Contains(value, "stormbridge.worker.") || strings.Contains(value, "stormbridge.state.") {
			uses = append(uses, use)
		}
	}
	for _, spec := range Specs(topology) {
		if spec.ComponentObject != nil && bytes.Contains(spec.ComponentObject.SerializedJava, []byte("stormbridge.output.")) {
			uses = append(uses, "output backup")
		}
	}
	slices.Sort(uses)
	return slices.Compact(uses)
}

func newGraph(topology *stormthrift.StormTopology, conf map[string]any) *Graph {
	g := &Graph{Config: cluster.TopologyConfig(conf)}
	specs := map[string]*stormthrift.ComponentSpec{}
	maps.Copy(specs, topology.Spouts)
	maps.Copy(specs, topology.Bolts)
	// Storm numbers tasks through the components in Java's order of strings.
	javaOrder := func(a, b string) int { return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b))) }
	for _, id := range slices.SortedFunc(maps.Keys(specs), javaOrder) {
		common := specs[id].Common
		if common == nil {
			continue
		}
		g.Components = append(g.Components, newComponent(id, common, topology, conf))
		for source, grouping := range common.Inputs {
			if !cluster.IsSystemID(id) && !cluster.IsSystemID(source.ComponentID) {
				g.Streams = append(g.Streams, cluster.Stream{From: source.ComponentID, To: id, Name: source.StreamID, Grouping: groupingOf(grouping)})
			}
		}
	}
	return g
}

func newComponent(id string, common *stormthrift.ComponentCommon, topology *stormthrift.StormTopology, topologyConf map[string]any) cluster.Component {
	conf, _ := parseConf(common.GetJSONConf()) // Storm, too, takes a broken one for empty.
	tasks, _ := conf[keyTasks].(float64)
	asked := requests(id, conf, topologyConf)
	component := cluster.Component{
		ID: id, Kind: cluster.Bolt, Tasks: int(cluster.ClampQuantity(tasks)), Config: cluster.TopologyConfig(conf),
		CPU: asked[cpuResource], OnHeapMB: asked[onHeapResource], OffHeapMB: asked[offHeapResource], Resources: asked.generic(),
	}
	if topology.Spouts[id] != nil {
		component.Kind = cluster.Spout
	}
	for _, name := range topology.ComponentToSharedMemory[id] {
		if region := topology.SharedMemory[name]; region != nil {
			component.SharedMemory = append(component.SharedMemory, cluster.SharedMemory{
				Name: name, OnHeapMB: cluster.ClampQuantity(region.OnHeap),
				OffHeapWorkerMB: cluster.ClampQuantity(region.OffHeapWorker), OffHeapNodeMB: cluster.ClampQuantity(region.OffHeapNode),
			})
		}
	}
	return component
}

func groupingOf(g *stormthrift.Grouping) cluster.Grouping {
	switch {
	case len(g.Fields) > 0:
		return cluster.Fields
	case g.Fields != nil:
		return cluster.Global
	case g.Shuffle != nil:
		return cluster.Shuffle
	case g.LocalOrShuffle != nil:
		return cluster.LocalOrShuffle
	case g.All != nil:
		return cluster.All
	case g.None != nil:
		return cluster.None
	case g.Direct != nil:
		return cluster.Direct
	}
	return cluster.Custom
}
