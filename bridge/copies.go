package bridge

import (
	"cmp"
	"math"
	"slices"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

// worthKeepingBytes is the state from which a holder that an agent chose stays. A smaller one is as quickly put in a better place.
const worthKeepingBytes = 16 << 20

func taskOf(t *cluster.Topology) nimbusclient.Task {
	return nimbusclient.Task{Owner: t.Owner, Topology: t.DisplayName()}
}

// copies is the registry, indexed. It is never changed.
type copies struct {
	*nimbusclient.Backups
	// registers is by the topology, as a task with no component.
	registers map[nimbusclient.Task][]*nimbusclient.Register
}

func newCopies(backups *nimbusclient.Backups) *copies {
	c := &copies{backups, map[nimbusclient.Task][]*nimbusclient.Register{}}
	for _, stored := range backups.Registers {
		of := nimbusclient.Task{Owner: stored.Value.Owner, Topology: stored.Value.Topology}
		c.registers[of] = append(c.registers[of], &stored.Value)
	}
	for _, registers := range c.registers {
		slices.SortFunc(registers, func(a, b *nimbusclient.Register) int {
			return cmp.Or(cmp.Compare(a.Component, b.Component), a.Index-b.Index)
		})
	}
	return c
}

func (c *copies) hasAgent(host string) bool { return c.Agents[host].Address != "" }

// overlay writes the agents' room, the states' sizes and the holders into a snapshot that is the caller's own. A component is
// known to have state once one of its tasks has opened that.
func (c *copies) overlay(snapshot *cluster.Snapshot) {
	if len(c.registers) == 0 {
		return
	}
	supervisorOn := map[string]string{}
	for i := range snapshot.Supervisors {
		s := &snapshot.Supervisors[i]
		s.BackupMB = new(cluster.ClampQuantity(c.Agents[s.HostName()].RoomMB))
		supervisorOn[s.HostName()] = cmp.Or(supervisorOn[s.HostName()], s.ID)
	}
	for i := range snapshot.Topologies {
		if t := &snapshot.Topologies[i]; len(c.registers[taskOf(t)]) > 0 {
			c.overlayTopology(t, supervisorOn)
		}
	}
}

func (c *copies) overlayTopology(t *cluster.Topology, supervisorOn map[string]string) {
	components, allocation := t.ComponentsByID(), c.Allocations[taskOf(t).TopologyKey()].Value
	megabytes := func(most *float64, bytes int64, tasks int) *float64 {
		return new(max(*cmp.Or(most, new(0.0)), cluster.ClampQuantity(math.Ceil(float64(bytes)*float64(tasks)/(1<<20)*1000)/1000)))
	}
	t.Backups = nil
	registers := map[nimbusclient.Task]*nimbusclient.Register{}
	for _, r := range c.registers[taskOf(t)] {
		if component := components[r.Component]; component != nil && component.Executors > 0 && r.Tasks == max(component.Tasks, component.Executors) {
			tasksEach := (r.Tasks + component.Executors - 1) / component.Executors
			component.StateMB, component.StateChangeMB = megabytes(component.StateMB, r.StateBytes, tasksEach), megabytes(component.StateChangeMB, r.ChangeBytes, tasksEach)
			registers[r.Task] = r
		}
	}
	for _, component := range t.Components {
		task := taskOf(t)
		for task.Component = component.ID; component.StateMB != nil && task.Index < max(component.Tasks, component.Executors); task.Index++ {
			executor := component.ExecutorOf(task.Index)
			if task.Index > 0 && component.ExecutorOf(task.Index-1) == executor {
				continue
			}
			hosts := allocation.HostsOf(task)
			if r := registers[task]; r != nil && len(r.Hosts) > 1 && r.StateBytes >= worthKeepingBytes && (len(hosts) == 0 || slices.ContainsFunc(hosts, func(host string) bool { return !c.hasAgent(host) })) {
				hosts = slices.Concat(hosts, r.Hosts[1:])
			}
			for _, host := range hosts {
				if b := (cluster.Backup{Component: component.ID, Executor: executor, Supervisor: cmp.Or(supervisorOn[host], host)}); host != "" {
					t.Backups = append(t.Backups, b)
				}
			}
		}
	}
}

// allocationOf turns a plan's executors into tasks, and its supervisors into hosts.
func allocationOf(t *cluster.Topology, backups []cluster.Backup, hosts cluster.Hosts) nimbusclient.Allocation {
	holders := map[cluster.Backup][]string{}
	for _, b := range backups {
		of := cluster.Backup{Component: b.Component, Executor: b.Executor}
		holders[of] = append(holders[of], hosts.Of(b.Supervisor))
	}
	// An executor that has no slot keeps its holders, which is where its repair will go.
	isWhole := t.UnplacedCount(t.Workers) == 0
	for _, b := range t.Backups {
		isPlaced := isWhole || slices.ContainsFunc(t.Workers, func(w cluster.Worker) bool { return slices.Contains(w.Executors[b.Component], b.Executor) })
		if of := (cluster.Backup{Component: b.Component, Executor: b.Executor}); !isPlaced {
			holders[of] = append(holders[of], hosts.Of(b.Supervisor))
		}
	}
	allocation := nimbusclient.Allocation{Hosts: map[string][][]string{}}
	for _, c := range t.Components {
		for task := 0; c.StateMB != nil && task < max(c.Tasks, c.Executors); task++ {
			allocation.Hosts[c.ID] = append(allocation.Hosts[c.ID], holders[cluster.Backup{Component: c.ID, Executor: c.ExecutorOf(task)}])
		}
	}
	return allocation
}

// lost names the tasks of a topology that have no copy at a running agent.
func (c *copies) lost(t *cluster.Topology) cluster.Reason {
	components, tasks := t.ComponentsByID(), cluster.Executors{}
	var hosts []string
	for _, r := range c.registers[taskOf(t)] {
		if components[r.Component] != nil && len(r.Hosts) > 0 && !slices.ContainsFunc(r.Hosts, c.hasAgent) {
			tasks[r.Component], hosts = append(tasks[r.Component], r.Index), append(hosts, r.Hosts...)
		}
	}
	if len(hosts) == 0 {
		return cluster.Reason{}
	}
	return cluster.Because(cluster.WarnCopiesLost, "no agent that has a copy of the tasks %v is running, so they wait; start one on %s, or accept the loss with `stormbridge forget`",
		tasks, cluster.Some(slices.Compact(slices.Sorted(slices.Values(hosts)))))
}
