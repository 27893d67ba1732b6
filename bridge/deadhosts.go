package bridge

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"stormbridge/cluster"
	"stormbridge/scheduler"
)

// deadHosts are known to be dead, which Nimbus takes half a minute to find. The word holds only for a moment.
type deadHosts struct {
	hosts map[string]bool
	until time.Time
}

// suspect is a host whose agent has gone.
type suspect struct {
	// address is where that was reached, with no port.
	address string
	ports   []int
	// supervisors are the ids of those that its workers are assigned to.
	supervisors []string
}

func (d *Daemon) watchHostsUntilDone(ctx context.Context) {
	addresses := map[string]string{}
	for pause(ctx, idleTick/2) {
		d.backing.dead.Store(&deadHosts{d.findDeadHosts(ctx, addresses), time.Now().Add(3 * idleTick)})
	}
}

// findDeadHosts wants three signs, since any one process can die alone: the agent's session is over, the supervisor has missed
// two heartbeats, and no worker's port takes a connection. It remembers agents' addresses, by host.
func (d *Daemon) findDeadHosts(ctx context.Context, addresses map[string]string) map[string]bool {
	backups := d.backing.watched()
	d.mu.Lock()
	round := d.shown.snapshot
	d.mu.Unlock()
	if backups == nil || round == nil {
		return nil
	}
	for host, presence := range backups.Agents {
		addresses[host], _, _ = net.SplitHostPort(presence.Address) // A bad one is never dialled.
	}
	if len(addresses) == len(backups.Agents) {
		return nil
	}
	suspects, used, hosts := map[string]*suspect{}, map[string]bool{}, round.Hosts()
	for i := range round.Topologies {
		for _, worker := range round.Topologies[i].Workers {
			host := hosts.Of(worker.Supervisor)
			if _, isPresent := backups.Agents[host]; !isPresent && addresses[host] != "" {
				if suspects[host] == nil {
					suspects[host] = &suspect{address: addresses[host]}
				}
				suspects[host].ports, suspects[host].supervisors = append(suspects[host].ports, worker.Port), append(suspects[host].supervisors, worker.Supervisor)
			}
			used[host] = true
		}
	}
	maps.DeleteFunc(addresses, func(host, _ string) bool { return backups.Agents[host].Address == "" && suspects[host] == nil })
	if len(suspects) > 1 && scheduler.IsMassFailure(len(suspects), len(used)) {
		return nil // It is as likely the network, or ZooKeeper.
	}
	dead, names, isDead := map[string]bool{}, slices.Collect(maps.Keys(suspects)), make([]bool, len(suspects))
	var group sync.WaitGroup
	for i, host := range names {
		group.Go(func() { isDead[i] = d.isSilent(suspects[host]) && !answers(ctx, suspects[host]) })
	}
	group.Wait()
	for i, host := range names {
		if isDead[i] {
			dead[host] = true
		}
	}
	return dead
}

func (d *Daemon) isSilent(s *suspect) bool {
	return !slices.ContainsFunc(slices.Compact(slices.Sorted(slices.Values(s.supervisors))), func(id string) bool {
		silence, err := d.backing.registry.Silence(id)
		return err != nil || silence <= 2*d.conf.HeartbeatPeriod+time.Second
	})
}

// answers holds too for a name that does not resolve, which shows nothing.
func answers(ctx context.Context, s *suspect) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupHost(ctx, s.address)
	if err != nil {
		return true
	}
	replies := make(chan bool, len(s.ports)*len(addresses))
	for _, address := range addresses {
		for _, port := range s.ports {
			go func() {
				conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(address, fmt.Sprint(port)))
				if replies <- err == nil; err == nil {
					_ = conn.Close()
				}
			}()
		}
	}
	for range cap(replies) {
		if <-replies {
			return true
		}
	}
	return false
}

// abandon shows a round as it will be once Nimbus knows. The snapshot is the caller's own.
func (b *backing) abandon(snapshot *cluster.Snapshot) {
	dead := b.dead.Load()
	if dead == nil || len(dead.hosts) == 0 || time.Now().After(dead.until) || snapshot.Mode() == cluster.Shadow {
		return
	}
	hosts, gone := snapshot.Hosts(), cluster.Hosts{}
	maps.Copy(gone, snapshot.GoneHosts)
	snapshot.Supervisors = slices.DeleteFunc(snapshot.Supervisors, func(s cluster.Supervisor) bool {
		if dead.hosts[s.HostName()] {
			gone[s.ID] = s.HostName()
		}
		return dead.hosts[s.HostName()]
	})
	snapshot.GoneHosts = gone
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		t.Workers = slices.DeleteFunc(slices.Clone(t.Workers), func(w cluster.Worker) bool {
			if dead.hosts[hosts.Of(w.Supervisor)] {
				t.FormerWorkers = append(slices.Clip(t.FormerWorkers), cluster.FormerWorker{Worker: w, Abandoned: true})
			}
			return dead.hosts[hosts.Of(w.Supervisor)]
		})
	}
}
