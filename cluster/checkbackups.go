package cluster

import (
	"errors"
	"maps"
	"slices"
)

// CheckBackups returns every hard rule of copies that the plan breaks, or nil. A rule may give way only with a warning.
func CheckBackups(snapshot *Snapshot, plan *Plan) error {
	c := backupChecker{checker: checker{snapshot: snapshot, supervisors: snapshot.SupervisorsByID(), hosts: snapshot.Hosts()}}
	c.usedMB, c.holderRacks, c.isGiven = map[string]float64{}, map[string]bool{}, map[string]bool{}
	for _, s := range c.supervisors {
		if s.TakesCopies() {
			c.holderRacks[s.Rack] = true
		}
	}
	for i := range snapshot.Topologies {
		if t := &snapshot.Topologies[i]; t.HasState() {
			c.checkCopies(t, &plan.Topologies[i])
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.isGiven)) {
		if s := c.supervisors[id]; s.BackupMB != nil && c.usedMB[s.HostName()] > *s.BackupMB*(1+1e-9) {
			c.fault(id, "it is given copies, and has room for %g MB of its %g", *s.BackupMB, c.usedMB[s.HostName()])
		}
	}
	return errors.Join(c.faults...)
}

type backupChecker struct {
	checker
	// usedMB is by host. isGiven has the supervisors that get a copy.
	usedMB               map[string]float64
	holderRacks, isGiven map[string]bool
}

func (c *backupChecker) checkCopies(t *Topology, p *TopologyPlan) {
	warns := func(code Code) bool {
		return slices.ContainsFunc(p.BackupWarnings, func(r Reason) bool { return r.Code == code })
	}
	components, holders, had := t.ComponentsByID(), map[Backup][]string{}, map[Backup]bool{}
	for _, b := range t.Backups {
		had[Backup{b.Component, b.Executor, c.hosts.Of(b.Supervisor)}] = true
	}
	for _, b := range p.Backups {
		if err := b.validate(components); err != nil || c.supervisors[b.Supervisor] == nil {
			c.fault(t.ID, "%v is no copy on a supervisor that runs", b)
			return
		}
		of := Backup{Component: b.Component, Executor: b.Executor}
		holders[of] = append(holders[of], b.Supervisor)
		c.usedMB[c.hosts.Of(b.Supervisor)] += *components[b.Component].StateMB
	}
	copies := c.snapshot.Settings(t).Copies
	for _, worker := range p.Workers {
		own := c.supervisors[worker.Supervisor]
		for id, numbers := range worker.Executors {
			for i := 0; components[id].StateMB != nil && i < len(numbers); i++ {
				held, taken := holders[Backup{Component: id, Executor: numbers[i]}], []string{c.hosts.Of(worker.Supervisor)}
				if c.usedMB[taken[0]] += *components[id].StateMB; len(held) > copies || len(held) < copies && !warns(WarnNoHolder) {
					c.fault(t.ID, "%s[%d] has %s, and no warning says why", id, numbers[i], Plural(len(held), "holder"))
				}
				for _, holder := range held {
					s := c.supervisors[holder]
					if slices.Contains(taken, s.HostName()) {
						c.fault(t.ID, "%s[%d] has a copy on %s, where it runs or has another", id, numbers[i], s.HostName())
					}
					if taken = append(taken, s.HostName()); !had[Backup{id, numbers[i], s.HostName()}] {
						c.checkNewHolder(t, own, s, warns(WarnSameRack))
					}
				}
			}
		}
	}
}

func (c *backupChecker) checkNewHolder(t *Topology, own, holder *Supervisor, mayShareRack bool) {
	if c.isGiven[holder.ID] = true; !holder.TakesCopies() {
		c.fault(t.ID, "%s takes no copies", holder.ID)
	}
	if own != nil && own.Rack == holder.Rack && len(c.holderRacks) > 1 && !mayShareRack {
		c.fault(t.ID, "a copy on %s is in its task's rack, and no warning says why", holder.ID)
	}
}
