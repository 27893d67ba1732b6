package control

import (
	"slices"
	"time"

	"stormbridge/cluster"
)

// What is found of a host.
const (
	FoundQuarantine cluster.Code = "quarantine"
	FoundCleared    cluster.Code = "cleared"
)

const (
	// So many faults within faultWindow put a host in quarantine, and deaths on so many hosts blame a topology.
	faultsForQuarantine, hostsForBlame = 3, 3
	faultWindow                        = 10 * time.Minute
	// firstQuarantine doubles each time that a host fails its trial.
	firstQuarantine = 5 * time.Minute
	// crashHold, with Nimbus's two minutes for a launch, keeps a crashing topology under the three dead workers in five
	// minutes for which Storm blacklists a host.
	crashHold = 3 * time.Minute
	// idleTrial ends the trial of a host that no worker has come to.
	idleTrial = time.Hour
)

// death is a fault on a host: of a topology's worker, or with no topology of its supervisor.
type death struct {
	at               time.Time
	host, topologyID string
	isYoung          bool
}

type host struct {
	isPresent        bool
	joinedAt, seenAt time.Time
	faults           []death
	// quarantines counts those in a row. The host is on trial once the last has ended, at freeAt.
	quarantines int
	freeAt      time.Time
}

// blame is that of a topology.
type blame struct {
	deaths     []death
	isCrashing bool
}

func recent(deaths []death, now time.Time) []death {
	return slices.DeleteFunc(deaths, func(d death) bool { return now.Sub(d.at) > faultWindow })
}

func hostsOf(deaths []death) (hosts []string) {
	for _, d := range deaths {
		hosts = append(hosts, d.host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// blame tells a topology whose workers die everywhere from a host on which workers die, or that comes and goes.
func (h *Health) blame(snapshot *cluster.Snapshot, deaths []death, vanished []string, now time.Time) (events []Event) {
	deaths = slices.DeleteFunc(deaths, func(d death) bool { return !d.isYoung })
	for _, d := range deaths {
		h.topologies[d.topologyID].deaths = append(h.topologies[d.topologyID].deaths, d)
	}
	for i := range snapshot.Topologies {
		id := snapshot.Topologies[i].ID
		known := h.topologies[id]
		known.deaths = recent(known.deaths, now)
		wasCrashing := known.isCrashing
		known.isCrashing = wasCrashing && len(known.deaths) > 0 || len(hostsOf(known.deaths)) >= min(hostsForBlame, max(2, len(snapshot.Supervisors)))
		if known.isCrashing && !wasCrashing {
			events = append(events, h.forgive(id, snapshot.Topologies[i].DisplayName())...)
		}
	}
	for _, name := range vanished {
		deaths = append(deaths, death{at: now, host: name})
	}
	for _, d := range deaths {
		if known := h.hosts[d.host]; (d.topologyID == "" || !h.topologies[d.topologyID].isCrashing) && !slices.Contains(known.faults, d) {
			events = append(events, known.fault(d)...)
		}
	}
	return append(events, h.endTrials(snapshot, now)...)
}

func (known *host) fault(d death) []Event {
	known.faults = append(recent(known.faults, d.at), d)
	if known.quarantines == 0 && len(known.faults) < faultsForQuarantine {
		return nil
	}
	isNew := !d.at.Before(known.freeAt)
	if isNew {
		known.quarantines++
	}
	length := backedOff(firstQuarantine, known.quarantines-1)
	if known.freeAt = d.at.Add(length); !isNew {
		return nil
	}
	return []Event{{Message: "host quarantined", IsWarning: true, Host: d.host, Reason: cluster.Because(FoundQuarantine,
		"its supervisor keeps leaving, or workers die there soon after they start; it gets work only if nothing else fits, until it has had no fault for %v, and then one worker on trial", length)}}
}

// forgive takes back the faults of a topology that has turned out to be the cause.
func (h *Health) forgive(topologyID, topologyName string) (events []Event) {
	for _, name := range hostsOf(h.topologies[topologyID].deaths) {
		known := h.hosts[name]
		if known == nil {
			continue
		}
		before := len(known.faults)
		known.faults = slices.DeleteFunc(known.faults, func(d death) bool { return d.topologyID == topologyID })
		if known.quarantines > 0 && len(known.faults) < min(before, faultsForQuarantine) {
			known.quarantines, known.freeAt = 0, time.Time{}
			events = append(events, Event{Message: "host cleared", Host: name, Reason: cluster.Because(FoundCleared, "the workers of %s die on other hosts too", topologyName)})
		}
	}
	return events
}

func (h *Health) endTrials(snapshot *cluster.Snapshot, now time.Time) (events []Event) {
	for i := range snapshot.Supervisors {
		s := &snapshot.Supervisors[i]
		known := h.hosts[s.HostName()]
		if known.quarantines == 0 || now.Before(known.freeAt) {
			continue
		}
		if startedAt := h.firstStartSince(s.ID, known.freeAt); !startedAt.IsZero() && now.Sub(startedAt) >= youth || now.Sub(known.freeAt) >= idleTrial {
			known.quarantines, known.faults = 0, nil
			events = append(events, Event{Message: "host cleared", Host: s.HostName(), Reason: cluster.Because(FoundCleared, "it has passed its trial")})
		}
	}
	return events
}

// restrict keeps work off a host in quarantine, and leaves one that is on trial a single free port.
func (h *Health) restrict(s *cluster.Supervisor, known *host, snapshot *cluster.Snapshot, now time.Time) {
	if s.Quarantined = now.Before(known.freeAt) || h.hasStartedSince(s.ID, known.freeAt); s.Quarantined {
		return
	}
	isUsed := map[int]bool{}
	for i := range snapshot.Topologies {
		for _, worker := range slices.Concat(snapshot.Topologies[i].Workers, workersOf(snapshot.Topologies[i].FormerWorkers)) {
			isUsed[worker.Port] = isUsed[worker.Port] || worker.Supervisor == s.ID
		}
	}
	free := slices.IndexFunc(s.Ports, func(port int) bool { return !isUsed[port] })
	if free >= 0 {
		isUsed[s.Ports[free]] = true
	}
	s.Ports = slices.DeleteFunc(slices.Clone(s.Ports), func(port int) bool { return !isUsed[port] })
}

// confine keeps a crashing topology to the hosts that it has been on, and spaces its tries.
func (b *blame) confine(t *cluster.Topology, snapshot *cluster.Snapshot, now time.Time) {
	if !b.isCrashing {
		return
	}
	hosts, names := hostsOf(b.deaths), snapshot.Hosts()
	for _, worker := range t.Workers {
		hosts = append(hosts, names.Of(worker.Supervisor))
	}
	slices.Sort(hosts)
	t.Crashing, t.ConfinedTo = now.Sub(b.deaths[len(b.deaths)-1].at) < crashHold, slices.Compact(hosts)
}
