package bridge

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
	"stormbridge/scheduler"
)

// registry is a nimbusclient.Registry.
type registry interface {
	Read(folder, name string, value any) (nimbusclient.Revision, error)
	Write(folder, name string, value any, over nimbusclient.Revision) (nimbusclient.Revision, error)
	Delete(folder, name string, revision nimbusclient.Revision) error
	Silence(supervisorID string) (time.Duration, error)
}

// backing names each copy's holder, after each round and off Nimbus's thread. The agents carry that out.
type backing struct {
	allocators scheduler.Allocators
	registry   registry
	// watched gives the registry, or nil.
	watched func() *nimbusclient.Backups
	// copies stands still between rounds, as the measurements do. It is nil without agents.
	copies atomic.Pointer[copies]
	// rounds holds the last, if that is yet to be backed up.
	rounds chan decision
	// plans is by topology id.
	plans atomic.Pointer[map[string]cluster.BackupPlan]
	dead  atomic.Pointer[deadHosts]
	racks map[string]string
}

// BackUpBy chooses what allocates copies. It comes before Serve.
func (d *Daemon) BackUpBy(allocators scheduler.Allocators) { d.backing.allocators = allocators }

func (d *Daemon) runBackups(ctx context.Context) {
	if d.conf.AgentTokenFile == "" {
		return
	}
	registry, err := nimbusclient.OpenRegistry(d.conf)
	if d.setFault(backupRegistry, err); err != nil {
		return
	}
	defer registry.Close()
	var watch nimbusclient.BackupWatch
	d.backing.registry, d.backing.watched = registry, watch.Now
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { watch.Run(ctx, d.conf) })
	group.Go(func() { d.watchHostsUntilDone(ctx) })
	for {
		select {
		case <-ctx.Done():
			return
		case round := <-d.backing.rounds:
			d.setFault(backupRegistry, d.backUp(round, time.Now()))
		}
	}
}

func (b *backing) offer(round decision) {
	select {
	case <-b.rounds:
	default:
	}
	select {
	case b.rounds <- round:
	default:
	}
}

func (b *backing) overlay(snapshot *cluster.Snapshot) {
	if c := b.copies.Load(); c != nil {
		c.overlay(snapshot)
	}
}

func (d *Daemon) backUp(round decision, now time.Time) (err error) {
	defer d.survive(&err)
	b := &d.backing
	backups := b.watched()
	if backups == nil {
		return nil // The fault of ZooKeeper says so.
	}
	c := b.copies.Load()
	if c == nil || c.Backups != backups {
		c = newCopies(backups)
		b.copies.Store(c)
	}
	snapshot := round.snapshot.ForMeasurements()
	c.overlay(snapshot)
	plan, err := scheduler.BackUp(snapshot, round.plan, b.allocators, scheduler.DefaultSeed)
	if err != nil {
		return err
	}
	plans, hosts, running := map[string]cluster.BackupPlan{}, snapshot.Hosts(), map[nimbusclient.Task]bool{}
	for i, t := range snapshot.Topologies {
		if running[taskOf(&t)] = true; len(c.registers[taskOf(&t)]) == 0 {
			continue
		}
		p, stored := plan.Topologies[i].BackupPlan, c.Allocations[taskOf(&t).TopologyKey()]
		if lost := c.lost(&t); lost.Code != "" {
			p.BackupWarnings = append(p.BackupWarnings, lost)
		}
		t.Workers = plan.Topologies[i].Workers
		if allocation := allocationOf(&t, p.Backups, hosts); !stored.Value.GoneAt.IsZero() || !maps.EqualFunc(allocation.Hosts, stored.Value.Hosts, sameHolders) {
			if _, unstored := b.registry.Write(nimbusclient.AllocationsFolder, taskOf(&t).TopologyKey(), allocation, stored.Revision); unstored != nil {
				err = errors.Join(err, unlessChanged(unstored))
				continue
			}
		}
		plans[t.ID] = p
		d.assignments.backups(&t, p, b.plan(t.ID), hosts)
	}
	b.plans.Store(&plans)
	return errors.Join(err, b.tellRacks(snapshot), d.expire(c, running, now))
}

func sameHolders(a, b [][]string) bool { return slices.EqualFunc(a, b, slices.Equal) }

// unlessChanged passes over a write that the watch was behind for. The next round makes it again.
func unlessChanged(err error) error {
	if errors.Is(err, nimbusclient.ErrChanged) {
		return nil
	}
	return err
}

func (b *backing) plan(topologyID string) (plan cluster.BackupPlan) {
	if plans := b.plans.Load(); plans != nil {
		return (*plans)[topologyID]
	}
	return plan
}

// tellRacks is for agents, which choose holders by themselves while the daemon is away.
func (b *backing) tellRacks(snapshot *cluster.Snapshot) error {
	racks := map[string]string{}
	for i := range snapshot.Supervisors {
		racks[snapshot.Supervisors[i].HostName()] = snapshot.Supervisors[i].Rack
	}
	if maps.Equal(racks, b.racks) {
		return nil
	}
	revision, err := b.registry.Read(nimbusclient.RacksFolder, nimbusclient.RacksNode, new(map[string]string))
	if err == nil {
		_, err = b.registry.Write(nimbusclient.RacksFolder, nimbusclient.RacksNode, racks, revision)
	}
	if err == nil {
		b.racks = racks
	}
	return unlessChanged(err)
}

// expire drops the registers of a topology that has not run for long. Agents then remove its copies.
func (d *Daemon) expire(c *copies, running map[nimbusclient.Task]bool, now time.Time) (err error) {
	registry, wanted := d.backing.registry, map[string]bool{}
	for of, registers := range c.registers {
		stored := c.Allocations[of.TopologyKey()]
		switch wanted[of.TopologyKey()] = true; {
		case running[of]:
		case stored.Value.GoneAt.IsZero() || now.Sub(stored.Value.GoneAt) > d.conf.KeepCopies && hasRunSince(registers, stored.Value.GoneAt):
			stored.Value.GoneAt = now
			_, unstored := registry.Write(nimbusclient.AllocationsFolder, of.TopologyKey(), stored.Value, stored.Revision)
			if err = errors.Join(err, unlessChanged(unstored)); unstored == nil {
				d.assignments.copiesOf(of, "copies kept", "the topology is gone; a redeploy under its name finds them until "+now.Add(d.conf.KeepCopies).UTC().Format(time.RFC3339))
			}
		case now.Sub(stored.Value.GoneAt) > d.conf.KeepCopies:
			for _, r := range registers {
				if undeleted := registry.Delete(nimbusclient.RegistersFolder, r.Key(), c.Registers[r.Key()].Revision); undeleted != nil {
					return unlessChanged(undeleted)
				}
			}
			d.assignments.copiesOf(of, "copies expired", "the topology has not run since "+stored.Value.GoneAt.UTC().Format(time.RFC3339))
		}
	}
	for key, stored := range c.Allocations {
		if !wanted[key] {
			err = errors.Join(err, unlessChanged(registry.Delete(nimbusclient.AllocationsFolder, key, stored.Revision)))
		}
	}
	return err
}

// hasRunSince finds a redeploy that came and went while the daemon was away.
func hasRunSince(registers []*nimbusclient.Register, goneAt time.Time) bool {
	return slices.ContainsFunc(registers, func(r *nimbusclient.Register) bool { return r.Epoch > uint64(goneAt.UnixMicro()) })
}
