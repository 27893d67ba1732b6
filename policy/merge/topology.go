package merge

import (
	"cmp"

	"stormbridge/cluster"
)

// Topologies gives the jobs, in the order of their names, and the merged topology, as the simulator and the placers take them.
func (m *Merged) Topologies(name string) (apart []cluster.Topology, merged cluster.Topology) {
	for _, i := range m.ByName() {
		job := &m.Jobs[i]
		t := newTopology(job.Name, max(1, job.Workers), job.Ackers, len(job.Operators))
		for k := range job.Operators {
			o := &job.Operators[k]
			add(&t, o.ID, o, o.Size, o.CPUUsed, func(input int) string { return o.Inputs[input].From })
		}
		apart = append(apart, t)
	}
	merged = newTopology(name, m.Workers, m.Ackers, len(m.Nodes))
	for _, n := range m.Nodes {
		add(&merged, n.Name, m.Operator(n), n.Size, n.CPUUsed, func(input int) string { return n.Senders[input].Name })
	}
	return apart, merged
}

func newTopology(name string, workers int, ackers *int, operators int) cluster.Topology {
	t := cluster.Topology{ID: name, Config: cluster.Config{cluster.KeyWorkers: float64(workers)}}
	t.Components, t.Streams = make([]cluster.Component, 0, operators+1), make([]cluster.Stream, 0, operators)
	if count := *cmp.Or(ackers, &workers); count > 0 {
		t.Components = append(t.Components, newComponent(cluster.AckerID, cluster.Bolt, cluster.Size{Executors: count}))
	}
	return t
}

func newComponent(id string, kind cluster.Kind, size cluster.Size) cluster.Component {
	return cluster.Component{
		ID: id, Kind: kind, Executors: min(size.Executors, cmp.Or(size.Tasks, size.Executors)), Tasks: size.Tasks,
		CPU: cmp.Or(size.CPU, cluster.DefaultExecutorCPU), OnHeapMB: cmp.Or(size.OnHeapMB, cluster.DefaultExecutorOnHeapMB), OffHeapMB: size.OffHeapMB,
	}
}

func add(t *cluster.Topology, id string, o *cluster.Operator, size cluster.Size, cpuUsed float64, sender func(input int) string) {
	c := newComponent(id, o.Kind, size)
	if cpuUsed > 0 {
		c.CPUUsed = cluster.PerExecutor{cpuUsed / float64(c.Executors)}
	}
	t.Components = append(t.Components, c)
	for i, input := range o.Inputs {
		t.Streams = append(t.Streams, cluster.Stream{From: sender(i), To: id, Name: input.Stream, Grouping: input.Grouping, TuplesPerSec: input.TuplesPerSec})
	}
}
