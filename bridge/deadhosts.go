package bridge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
	"stormbridge/scheduler"
)

// deadHosts are known to be dead, which Nimbus takes half a minute to find. The word holds only for a moment.
type deadHosts struct {
	hosts map[string]bool
	until time.Time
}

// sighting is where an agent was last reached, with no port, and when.
type sighting struct {
	address string
	at      time.Time
}

// suspect is a host whose agent has gone.
type suspect struct {
	address     string
	ports       []int
	supervisors []string
}

func (d *Daemon) watchHostsUntilDone(ctx context.Context) {
	sightings := map[string]sighting{}
	for pause(ctx, idleTick/2) {
		d.backing.dead.Store(&deadHosts{d.findDeadHosts(ctx, sightings), time.Now().Add(3 * idleTick)})
	}
}

// suspectsIn lists the hosts of a round whose agents have gone lately, and counts all that have had one.
func suspectsIn(round *cluster.Snapshot, agents map[string]nimbusclient.Presence, sightings map[string]sighting) (suspects map[string]*suspect, all int) {
	const memory = 3 * time.Minute // By then Nimbus knows, or only the agent was stopped.
	for host, presence := range agents {
		address, _, _ := net.SplitHostPort(presence.Address) // A bad one does not resolve.
		sightings[host] = sighting{address, time.Now()}
	}
	if maps.DeleteFunc(sightings, func(_ string, s sighting) bool { return time.Since(s.at) > memory }); len(sightings) == len(agents) {
		return nil, len(agents)
	}
	suspects, hosts := map[string]*suspect{}, round.Hosts()
	for id, host := range hosts {
		if _, isPresent := agents[host]; !isPresent && sightings[host].address != "" {
			suspects[host] = cmp.Or(suspects[host], &suspect{address: sightings[host].address})
			suspects[host].supervisors = append(suspects[host].supervisors, id)
		}
	}
	for i := range round.Topologies {
		for _, worker := range round.Topologies[i].Workers {
			if s := suspects[hosts.Of(worker.Supervisor)]; s != nil {
				s.ports = append(s.ports, worker.Port)
			}
		}
	}
	return suspects, len(agents) + len(suspects)
}

// findDeadHosts wants three signs, since any one process can die alone: the agent's session is over, the supervisor has missed
// two heartbeats, and no worker's port takes a connection.
func (d *Daemon) findDeadHosts(ctx context.Context, sightings map[string]sighting) map[string]bool {
	backups := d.backing.watched()
	d.mu.Lock()
	round := d.shown.snapshot
	d.mu.Unlock()
	if backups == nil || round == nil {
		return nil
	}
	suspects, all := suspectsIn(round, backups.Agents, sightings)
	if len(suspects) > 1 && scheduler.IsMassFailure(len(suspects), all) {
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
	return !slices.ContainsFunc(s.supervisors, func(id string) bool {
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
