package nimbusclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"stormbridge/cluster"
)

// TakeSnapshot saves a live cluster through Thrift and ZooKeeper alone. With empty rules, it takes them from
// Nimbus's conf. If measure is not nil, it is given each topology's stats. It also returns notes on what it had to
// leave out.
func TakeSnapshot(ctx context.Context, conf Conf, rules cluster.Rules, measure func(*cluster.Snapshot, *cluster.Topology, *Stats)) (snapshot *cluster.Snapshot, notes []string, err error) {
	state, err := ReadState(ctx, conf)
	if err != nil {
		return nil, nil, err
	}
	nimbus, err := DialLeader(ctx, conf, state)
	if err != nil {
		return nil, nil, err
	}
	defer nimbus.Close()
	if snapshot, err = new(GraphCache).Snapshot(ctx, nimbus, state); err != nil {
		return nil, nil, err
	}
	if notes, err = nimbus.fillClusterSettings(ctx, snapshot, rules); err != nil {
		return nil, nil, err
	}
	for i := 0; measure != nil && i < len(snapshot.Topologies); i++ {
		if stats, err := nimbus.Stats(ctx, snapshot.Topologies[i].ID); err == nil {
			measure(snapshot, &snapshot.Topologies[i], stats)
		} else if !errors.Is(err, ErrNotAlive) {
			return nil, nil, err
		}
	}
	for _, problem := range snapshot.DropBadSettings() {
		notes = append(notes, "left out "+problem.Error())
	}
	if err := snapshot.Validate(); err != nil {
		return nil, nil, fmt.Errorf("the cluster may have changed while it was read; try again: %w", err)
	}
	return snapshot, notes, nil
}

func (n *Nimbus) fillClusterSettings(ctx context.Context, snapshot *cluster.Snapshot, rules cluster.Rules) (notes []string, err error) {
	conf, err := n.conf(ctx)
	if err != nil {
		return nil, err
	}
	replaced, err := schedulerOf(conf)
	if err != nil && rules == "" {
		return nil, err
	}
	if snapshot.Config, snapshot.Rules = cluster.NimbusConfig(conf), cmp.Or(rules, cluster.RulesDefault); rules == "" && replaced == "ras" {
		snapshot.Rules = cluster.RulesRAS
	}
	if replaced != "isolation" { // A leftover, which no other scheduler reads.
		delete(snapshot.Config, cluster.KeyIsolatedTopologies)
	}
	if plugin, _ := conf["storm.network.topography.plugin"].(string); plugin != "" && !strings.HasSuffix(plugin, ".DefaultRackDNSToSwitchMapping") {
		notes = append(notes, "Nimbus does not tell racks over Thrift, so the snapshot has one; add rack to its supervisors by hand")
	}
	summary, err := n.client.GetClusterInfo(ctx)
	if err != nil {
		return nil, n.fault("getClusterInfo", err)
	}
	blacklisted := map[string]bool{}
	for _, supervisor := range summary.Supervisors {
		blacklisted[supervisor.Host] = blacklisted[supervisor.Host] || supervisor.Blacklisted
	}
	for i := range snapshot.Supervisors {
		snapshot.Supervisors[i].Blacklisted = blacklisted[snapshot.Supervisors[i].Host]
	}
	return notes, nil
}

// schedulerOf names the cluster's scheduler as stormbridge.replaces does.
func schedulerOf(nimbusConf map[string]any) (string, error) {
	switch scheduler, _ := nimbusConf["storm.scheduler"].(string); scheduler {
	case "", "org.apache.storm.scheduler.DefaultScheduler", "org.apache.storm.scheduler.EvenScheduler":
		return "default", nil
	case "org.apache.storm.scheduler.resource.ResourceAwareScheduler":
		return "ras", nil
	case "org.apache.storm.scheduler.IsolationScheduler":
		return "isolation", nil
	default:
		if replaces, isSet := nimbusConf["stormbridge.replaces"].(string); isSet {
			return strings.ToLower(strings.TrimSpace(replaces)), nil
		}
		return "", fmt.Errorf("the cluster runs %s, whose rules stormbridge does not know; choose the nearest with --rules", scheduler)
	}
}

// GraphCache keeps each topology's graph until Nimbus rewrites its StormBase, as a rebalance does. Its zero
// value is ready to use.
type GraphCache struct {
	graphs map[graphKey]*Graph
}

type graphKey struct {
	topologyID string
	revision   int64
}

// Snapshot joins ZooKeeper's state with the graphs. The rules and the cluster's config are left to the caller,
// as are racks and the blacklist, which ZooKeeper does not hold.
func (c *GraphCache) Snapshot(ctx context.Context, nimbus *Nimbus, state *State) (*cluster.Snapshot, error) {
	snapshot := &cluster.Snapshot{Format: cluster.Format, GoneHosts: cluster.Hosts{}}
	for _, supervisor := range state.Supervisors {
		supervisor.Meta = maps.Clone(supervisor.Meta)
		snapshot.Supervisors = append(snapshot.Supervisors, supervisor)
	}
	graphs := map[graphKey]*Graph{}
	for id, submitted := range state.Topologies {
		key := graphKey{id, submitted.Revision}
		graph, err := c.graphs[key], error(nil)
		if graph == nil {
			graph, err = nimbus.Graph(ctx, id)
		}
		if errors.Is(err, ErrNotAlive) {
			continue
		}
		if err != nil {
			return nil, err
		}
		graphs[key] = graph
		for supervisorID, host := range state.Assignments[id].Hosts {
			if _, alive := state.Supervisors[supervisorID]; !alive {
				snapshot.GoneHosts[supervisorID] = host
			}
		}
		snapshot.Topologies = append(snapshot.Topologies, newTopology(id, submitted, graph, state.Assignments[id]))
	}
	c.graphs = graphs
	snapshot.Sort()
	return snapshot, nil
}

// Operators gives those of the topologies in the last snapshot, by id.
func (c *GraphCache) Operators() map[string][]cluster.Operator {
	operators := map[string][]cluster.Operator{}
	for key, graph := range c.graphs {
		operators[key.topologyID] = graph.Operators
	}
	return operators
}

func newTopology(id string, submitted Submitted, graph *Graph, assignment Assignment) cluster.Topology {
	t := cluster.Topology{
		ID: id, Name: submitted.Name, Owner: submitted.Owner, LaunchTimeSecs: submitted.LaunchTimeSecs, Config: maps.Clone(graph.Config), Components: []cluster.Component{},
	}
	t.Config[cluster.KeyWorkers] = float64(submitted.Workers) // `rebalance -n` leaves the conf alone.
	workers, firstTask := map[cluster.Slot]cluster.Executors{}, 1
	for _, component := range graph.Components {
		component.Executors, component.Config = min(int(submitted.Executors[component.ID]), component.Tasks), maps.Clone(component.Config)
		for number, tasks := range partitionTasks(firstTask, component.Tasks, component.Executors) {
			if slot, assigned := assignment.Slots[tasks]; assigned {
				if workers[slot] == nil {
					workers[slot] = cluster.Executors{}
				}
				workers[slot][component.ID] = append(workers[slot][component.ID], number)
			}
		}
		if firstTask += component.Tasks; component.Executors > 0 {
			t.Components = append(t.Components, component)
		}
	}
	for slot, executors := range workers {
		t.Workers = append(t.Workers, cluster.Worker{Slot: slot, Executors: executors})
	}
	components := t.ComponentsByID()
	t.Streams = slices.DeleteFunc(slices.Clone(graph.Streams), func(s cluster.Stream) bool { return components[s.From] == nil || components[s.To] == nil })
	return t
}

// partitionTasks cuts a component's tasks into executors, the larger ones first (Utils#partitionFixed).
func partitionTasks(firstTask, tasks, executors int) []TaskRange {
	var ranges []TaskRange
	for number := range executors {
		size := (tasks + executors - 1 - number) / executors
		ranges = append(ranges, TaskRange{firstTask, firstTask + size - 1})
		firstTask += size
	}
	return ranges
}
