package simulator

import (
	"cmp"
	_ "embed"
	"math"
	"slices"

	"github.com/go-json-experiment/json"

	"stormbridge/cluster"
)

// BackupCosts are those of an idle holder, with no limit on the network. `make bench-backup` fits them.
type BackupCosts struct {
	// CommitMillis is the wait in a checkpoint with almost no changes, and CommitMBPerSec gives what the changes add.
	CommitMillis   float64 `json:"commit_ms"`
	CommitMBPerSec float64 `json:"commit_mb_per_s"`
	// RestoreMBPerSec is from an agent into a task's heap, and FillMBPerSec from one agent to another.
	RestoreMBPerSec float64 `json:"restore_mb_per_s"`
	FillMBPerSec    float64 `json:"fill_mb_per_s"`
}

//go:embed backup-costs.json
var backupCostsFile []byte

// CalibratedBackups are the project's.
var CalibratedBackups = func() (costs BackupCosts) {
	if err := json.Unmarshal(backupCostsFile, &costs, json.RejectUnknownMembers(true)); err != nil {
		panic(err)
	}
	return costs
}()

// Holder is a host, as a place for copies.
type Holder struct {
	// Supervisor is the one that a plan names. It is nil for a host that holds none.
	Supervisor *cluster.Supervisor
	Rack       int
	// RoomMB is what the copies of its own tasks leave.
	RoomMB float64
	// Slowness is 1 for an idle host with cores of speed 1.
	Slowness float64
	// LinkSecsPerMB goes by what tuples leave of its link.
	LinkSecsPerMB float64
	// HasSlot is set if a lost worker could restart there.
	HasSlot bool
}

// Copy is one of an executor's state. Those of one executor are next to each other.
type Copy struct {
	// Group numbers its component among those of all topologies.
	Group, Executor int
	// Host is where the executor runs, as an index of Holders.
	Host int
	// Weight is its share of all tuples that stateful executors receive.
	Weight float64
}

// BackupGroup is a stateful component. Sizes are for each executor.
type BackupGroup struct {
	Topology, Component         string
	StateMB, ChangeMB           float64
	CheckpointSecs, RestoreSecs float64
	// Upstream lists the nearest stateful groups that feed it, and Feeders the hosts of the executors that send to it.
	Upstream, Feeders []int
	// Depth is its distance from the spouts.
	Depth int
}

// BackupProblem is the stateful executors of a cluster as it is placed, and where their copies can go.
type BackupProblem struct {
	// Holders is by host.
	Holders []Holder
	Groups  []BackupGroup
	Copies  []Copy
	Costs   BackupCosts
	// RackSecsPerMB is that of the link between racks. HasRacks is set if copies can go to more than one.
	RackSecsPerMB float64
	HasRacks      bool

	fleet *Fleet
}

// leastSpare is the share of a saturated CPU or link that a backup is taken to get.
const leastSpare = 0.1

// NewBackupProblem takes a fleet that has every topology's footprint.
func NewBackupProblem(f *Fleet) *BackupProblem {
	p := &BackupProblem{Holders: make([]Holder, len(f.hostWorkers)), Costs: CalibratedBackups, fleet: f}
	secsPerMB := func(bytesPerSec, used float64) float64 {
		if bytesPerSec == 0 {
			return 0
		}
		return (1 << 20) / max(bytesPerSec-used, leastSpare*bytesPerSec)
	}
	racks, rackUse := map[int]bool{}, 0.0
	for i := range f.Machines {
		m, usage := &f.Machines[i], f.usage[i]
		h := &p.Holders[m.HostIndex]
		if h.HasSlot = h.HasSlot || f.FreeSlots(i) > 0; h.Supervisor != nil && h.Supervisor.TakesCopies() {
			continue
		}
		h.Rack, h.RoomMB, h.LinkSecsPerMB = m.RackIndex, math.Inf(1), secsPerMB(m.linkBytesPerSec, usage.in)
		h.Slowness = 1 / m.CoreSpeed / max(leastSpare, 1-f.Costs.utilisation(&usage, m.CPUPoints))
		if m.Ports != nil && m.HoldsCopies() { // One that is gone has no ports.
			h.Supervisor = m.Supervisor
		}
		if m.BackupMB != nil {
			h.RoomMB = *m.BackupMB
		}
		if h.Supervisor != nil && m.TakesCopies() {
			racks[m.RackIndex] = true
		}
	}
	for _, bytes := range f.rackBytes {
		rackUse += bytes.out / float64(len(f.rackBytes))
	}
	p.HasRacks, p.RackSecsPerMB = len(racks) > 1, secsPerMB(f.rackLinkBytesPerSec, rackUse)
	return p
}

// HostOf gives -1 for a supervisor that is not known.
func (p *BackupProblem) HostOf(supervisorID string) int {
	if machine, isKnown := p.fleet.indexOf[supervisorID]; isKnown {
		return p.fleet.Machines[machine].HostIndex
	}
	return -1
}

// Add poses a topology's placed executors. Weigh must follow the last.
func (p *BackupProblem) Add(topologyID string, g *Graph, placement Placement) {
	hostsOf := func(component int) (hosts []int) {
		for _, worker := range placement.WorkerOf[g.Components[component].FirstExecutor:][:g.Components[component].Executors] {
			if hosts = append(hosts, Unplaced); worker != Unplaced {
				hosts[len(hosts)-1] = p.fleet.Machines[placement.MachineOf[worker]].HostIndex
			}
		}
		return hosts
	}
	// Flows come sender by sender, each after those that feed it, so one pass carries depth and upstream groups along.
	groups, groupOf := make([]BackupGroup, len(g.Components)), map[int]int{}
	for i, c := range g.Components {
		if c.StateMB != nil {
			groupOf[i] = len(p.Groups) + len(groupOf)
		}
	}
	bytesPerSec := make([]float64, len(g.Components))
	for _, flow := range g.Flows {
		from, to := &groups[flow.From], &groups[flow.To]
		if flow.From >= flow.To && to.Depth > 0 || cluster.IsSystemID(g.Components[flow.From].ID) || g.Components[flow.To].Kind == cluster.Spout {
			continue
		}
		upstream := from.Upstream
		if group, isStateful := groupOf[flow.From]; isStateful {
			upstream = []int{group}
		}
		to.Depth, to.Upstream = max(to.Depth, from.Depth+1), union(to.Upstream, upstream)
		if _, isStateful := groupOf[flow.To]; isStateful {
			to.Feeders, bytesPerSec[flow.To] = union(to.Feeders, hostsOf(flow.From)), bytesPerSec[flow.To]+flow.TuplesPerSec*flow.BytesPerTuple
		}
	}
	for i, c := range g.Components {
		if c.StateMB == nil {
			continue
		}
		group := groups[i]
		group.Topology, group.Component, group.CheckpointSecs, group.RestoreSecs = topologyID, c.ID, g.settings.CheckpointSecs, g.settings.RestoreSecs
		// Unless it is measured, each tuple is taken to change as many bytes as it has.
		group.StateMB, group.ChangeMB = *c.StateMB, min(*c.StateMB, bytesPerSec[i]*group.CheckpointSecs/float64(c.Executors)/(1<<20))
		if c.StateChangeMB != nil {
			group.ChangeMB = *c.StateChangeMB
		}
		for executor, host := range hostsOf(i) {
			if host != Unplaced {
				p.Holders[host].RoomMB -= group.StateMB
				tuplesPerSec := max(1, c.Inflow*g.keyShare[c.FirstExecutor+executor])
				p.Copies = append(p.Copies, slices.Repeat([]Copy{{len(p.Groups), executor, host, tuplesPerSec}}, g.settings.Copies)...)
			}
		}
		p.Groups = append(p.Groups, group)
	}
}

func union(a, b []int) []int {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))), func(i int) bool { return i == Unplaced })
}

// Weigh turns the copies' rates into shares.
func (p *BackupProblem) Weigh() {
	total := 0.0
	for _, c := range p.Copies {
		total += c.Weight
	}
	for i := range p.Copies {
		p.Copies[i].Weight /= cmp.Or(total, 1)
	}
}

// GroupOf gives a copy's.
func (p *BackupProblem) GroupOf(number int) *BackupGroup { return &p.Groups[p.Copies[number].Group] }

// Takes reports whether a host may be given a further copy, room aside.
func (p *BackupProblem) Takes(holder int) bool {
	return p.Holders[holder].Supervisor != nil && p.Holders[holder].Supervisor.TakesCopies()
}
