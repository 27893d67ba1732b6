// Package cluster is the model that everything else shares: the snapshot that a round starts from, the plan
// that it ends with, their file format, and the checker of a plan.
package cluster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Format is the version of the snapshot and plan files.
const Format = 1

// Rules names the scheduler that the topologies were written for.
type Rules string

const (
	// RulesDefault bounds workers by topology.workers and treats declared capacity as a strong preference.
	RulesDefault Rules = "default"
	// RulesRAS ignores topology.workers and treats declared capacity and the worker heap cap as hard.
	RulesRAS Rules = "ras"
)

// Storm's defaults, which also stand for fields that a file leaves out.
const (
	DefaultSupervisorCPU      = 400
	DefaultSupervisorMemoryMB = 4096
	DefaultExecutorCPU        = 10
	DefaultExecutorOnHeapMB   = 128
)

// AckerID is the id of Storm's acker component.
const AckerID = "__acker"

// Snapshot is everything that a scheduling decision depends on.
type Snapshot struct {
	Format      int         `json:"format"`
	Rules       Rules       `json:"rules"`
	Config      Config      `json:"config,omitempty"`
	CostFactors CostFactors `json:"cost_factors,omitzero"`
	// FirstRound is set when the shim remembers no earlier round, so FormerWorkers are unknown.
	FirstRound  bool         `json:"first_round,omitzero"`
	Supervisors []Supervisor `json:"supervisors"`
	// GoneHosts gives the host of each supervisor that workers name and Supervisors lacks, for messages.
	GoneHosts  Hosts      `json:"gone_hosts,omitempty"`
	Topologies []Topology `json:"topologies"`
}

// Supervisor is a machine, or one NUMA zone of it. CPU is in points: 100 is one core.
type Supervisor struct {
	ID          string             `json:"id"`
	Host        string             `json:"host,omitempty"`
	Rack        string             `json:"rack,omitempty"`
	Ports       []int              `json:"ports"`
	CPU         float64            `json:"cpu"`
	MemoryMB    float64            `json:"memory_mb"`
	Resources   map[string]float64 `json:"resources,omitempty"`
	Meta        map[string]string  `json:"meta,omitempty"`
	Blacklisted bool               `json:"blacklisted,omitzero"`
	// Greylisted is set if Storm has let it off the blacklist because room ran short.
	Greylisted bool `json:"greylisted,omitzero"`
	// A cordoned supervisor takes no new worker. One that is draining is also to lose those that it has.
	Cordoned bool `json:"cordoned,omitzero"`
	Draining bool `json:"draining,omitzero"`
	// Quarantined is set while it is under suspicion, and used only if nothing else fits.
	Quarantined bool `json:"quarantined,omitzero"`
	// Settling is set while it is too new for a move to go to it.
	Settling bool `json:"settling,omitzero"`
	// RestingPorts were left so lately that tuples may still be sent to them.
	RestingPorts []int           `json:"resting_ports,omitempty"`
	Measured     MeasuredMachine `json:"measured,omitzero"`
	// BackupMB is the state that its host's agent has room for: 0 if there is no agent, and nil for no limit.
	BackupMB *float64 `json:"backup_mb,omitzero"`
}

// IsCordoned reports whether an operator has closed it.
func (s *Supervisor) IsCordoned() bool { return s.Cordoned || s.Draining }

// UsableCPU is what its workers can really use, as far as is known.
func (s *Supervisor) UsableCPU() float64 { return cmp.Or(s.Measured.CPU, s.CPU) }

// Speed is that of one of its cores.
func (s *Supervisor) Speed() float64 { return cmp.Or(s.Measured.Speed, 1) }

// HostName is the supervisor's host, which defaults to its id.
func (s *Supervisor) HostName() string { return cmp.Or(s.Host, s.ID) }

// PricePerHour is what the host costs while it runs any worker; 0 means that it is paid for anyway.
func (s *Supervisor) PricePerHour() float64 { return s.metaNumber("price") }

// LinkMbps is what its network link carries each way; 0 means no known limit.
func (s *Supervisor) LinkMbps() float64 { return s.metaNumber("link.mbps") }

// Tags are those that topologies and components can ask for.
func (s *Supervisor) Tags() []string { return splitNames(s.Meta["tags"]) }

// Zone names its zone, between which traffic can have a price.
func (s *Supervisor) Zone() string { return strings.TrimSpace(s.Meta["zone"]) }

func (s *Supervisor) metaNumber(key string) float64 {
	text, isSet := s.Meta[key]
	if !isSet {
		return 0
	}
	number, _ := strconv.ParseFloat(strings.TrimSpace(text), 64) // DropBadSettings has vetted it.
	return number
}

// Topology is one submitted topology and where it runs now.
type Topology struct {
	ID             string           `json:"id"`
	Name           string           `json:"name,omitempty"`
	Owner          string           `json:"owner,omitempty"`
	LaunchTimeSecs int64            `json:"launch_time_secs,omitzero"`
	Config         Config           `json:"config,omitempty"`
	Components     []Component      `json:"components"`
	Streams        []Stream         `json:"streams,omitempty"`
	Measured       MeasuredTopology `json:"measured,omitzero"`
	Workers        []Worker         `json:"workers,omitempty"`
	// FormerWorkers ran after the last round and are missing from this one. Nimbus shows a dead worker and a
	// rebalanced topology alike, as executors with no slot; only this memory tells them apart.
	FormerWorkers []FormerWorker `json:"former_workers,omitempty"`
	// Backups are where its copies are now.
	Backups []Backup `json:"backups,omitempty"`
	// Stalled is set when the topology once ran, and has had no worker since before the last round.
	Stalled bool `json:"stalled,omitzero"`
	// Paused is set while an operator has stopped its moves. A rebalance then keeps its workers, if they still fit.
	Paused bool `json:"paused,omitzero"`
	// Crashing is set while its repair is held back, since its workers die wherever they start.
	Crashing bool `json:"crashing,omitzero"`
	// ConfinedTo lists the hosts that it keeps to while those have room, so that it does not crash on every other.
	ConfinedTo []string `json:"confined_to,omitempty"`
	// Harmful lists the shapes of placements that did it harm.
	Harmful []string `json:"harmful,omitempty"`
}

// HasRun reports whether the topology is known to have had workers.
func (t *Topology) HasRun() bool { return t.Stalled || len(t.Workers)+len(t.FormerWorkers) > 0 }

// DisplayName is the name that operators use, which defaults to the id.
func (t *Topology) DisplayName() string { return cmp.Or(t.Name, t.ID) }

// ExecutorCount is the number of executors that the topology has, placed or not.
func (t *Topology) ExecutorCount() int {
	total := 0
	for i := range t.Components {
		total += t.Components[i].Executors
	}
	return total
}

// UnplacedCount is the number of executors that none of these workers runs.
func (t *Topology) UnplacedCount(workers []Worker) int {
	unplaced := t.ExecutorCount()
	for _, worker := range workers {
		unplaced -= worker.Executors.Count()
	}
	return unplaced
}

// ComponentsByID indexes the topology's components.
func (t *Topology) ComponentsByID() map[string]*Component {
	byID := make(map[string]*Component, len(t.Components))
	for i := range t.Components {
		byID[t.Components[i].ID] = &t.Components[i]
	}
	return byID
}

// Kind tells spouts from bolts.
type Kind string

// The kinds of component.
const (
	Spout Kind = "spout"
	Bolt  Kind = "bolt"
)

// Component is a spout or a bolt. Its requests are for each executor.
type Component struct {
	ID           string             `json:"id"`
	Kind         Kind               `json:"kind"`
	Executors    int                `json:"executors"`
	Tasks        int                `json:"tasks,omitzero"`
	CPU          float64            `json:"cpu"`
	OnHeapMB     float64            `json:"on_heap_mb"`
	OffHeapMB    float64            `json:"off_heap_mb,omitzero"`
	Resources    map[string]float64 `json:"resources,omitempty"`
	SharedMemory []SharedMemory     `json:"shared_memory,omitempty"`
	Config       Config             `json:"config,omitempty"`
	CPUUsed      PerExecutor        `json:"cpu_used,omitempty"`
	// StateMB is set if it is backed up. StateChangeMB is what a checkpoint ships.
	StateMB       *float64 `json:"state_mb,omitzero"`
	StateChangeMB *float64 `json:"state_change_mb,omitzero"`
	// Waiting is how much of an executor's time goes on I/O, in points. It fills the thread and uses no CPU.
	Waiting float64 `json:"waiting,omitzero"`
	// PinnedTo lists the hosts that its executors keep to while those have room. No move restarts their workers.
	PinnedTo []string `json:"pinned_to,omitempty"`
}

// IsPinned reports whether one of its workers holds a pinned component.
func (t *Topology) IsPinned(worker Worker) bool {
	return slices.ContainsFunc(t.Components, func(c Component) bool { return len(c.PinnedTo) > 0 && len(worker.Executors[c.ID]) > 0 })
}

// KeptTo lists the hosts that one of its components keeps to, if any, and gives them a tag that no user can write.
func (t *Topology) KeptTo(c *Component) (hosts []string, tag string) {
	if hosts = c.PinnedTo; len(hosts) == 0 {
		hosts = t.ConfinedTo
	}
	return hosts, "," + strings.Join(hosts, ",")
}

// ExecutorOf numbers the executor that runs one of its tasks, both counted from 0. The larger executors come first
// (Utils#partitionFixed).
func (c *Component) ExecutorOf(task int) int {
	tasks := max(c.Tasks, c.Executors)
	size, larger := tasks/c.Executors, tasks%c.Executors
	return max(task/(size+1), (task-larger)/size)
}

// IsSystemID reports whether Storm added the component or stream by itself.
func IsSystemID(id string) bool { return strings.HasPrefix(id, "__") }

// SharedMemory is a named region that executors share within a worker or a supervisor.
type SharedMemory struct {
	Name            string  `json:"name"`
	OnHeapMB        float64 `json:"on_heap_mb,omitzero"`
	OffHeapWorkerMB float64 `json:"off_heap_worker_mb,omitzero"`
	OffHeapNodeMB   float64 `json:"off_heap_node_mb,omitzero"`
}

// PerExecutor holds one figure for all executors of a component, or one for each.
type PerExecutor []float64

// At is the figure of one executor. The list must not be empty.
func (p PerExecutor) At(executor int) float64 { return p[min(executor, len(p)-1)] }

// Total sums a list that has one figure for each executor.
func (p PerExecutor) Total() (total float64) {
	for _, figure := range p {
		total += figure
	}
	return total
}

// Grouping is Storm's rule for which executor receives a tuple.
type Grouping string

// Storm's groupings.
const (
	Shuffle        Grouping = "shuffle"
	LocalOrShuffle Grouping = "local_or_shuffle"
	Fields         Grouping = "fields"
	All            Grouping = "all"
	Global         Grouping = "global"
	None           Grouping = "none"
	Direct         Grouping = "direct"
	Custom         Grouping = "custom"
)

// PrefersNear reports whether the receiver can depend on the placement.
func (g Grouping) PrefersNear() bool { return g == Shuffle || g == LocalOrShuffle }

// IsKeyed reports whether the data or the user's code picks the receiver.
func (g Grouping) IsKeyed() bool { return g == Fields || g == Direct || g == Custom }

// Groupings lists every grouping.
var Groupings = []Grouping{Shuffle, LocalOrShuffle, Fields, All, Global, None, Direct, Custom}

// Stream is one edge of the graph. TuplesPerSec counts what all receivers execute from it.
type Stream struct {
	From          string   `json:"from"`
	To            string   `json:"to"`
	Name          string   `json:"name"`
	Grouping      Grouping `json:"grouping"`
	TuplesPerSec  *float64 `json:"tuples_per_s,omitzero"`
	BytesPerTuple *float64 `json:"bytes_per_tuple,omitzero"`
}

// SupervisorsByID indexes the snapshot's supervisors.
func (s *Snapshot) SupervisorsByID() map[string]*Supervisor {
	byID := make(map[string]*Supervisor, len(s.Supervisors))
	for i := range s.Supervisors {
		byID[s.Supervisors[i].ID] = &s.Supervisors[i]
	}
	return byID
}

// Sort puts every list in one order, so that two views of the same cluster give the same bytes and plan.
func (s *Snapshot) Sort() {
	slices.SortFunc(s.Supervisors, func(a, b Supervisor) int { return cmp.Compare(a.ID, b.ID) })
	for i := range s.Supervisors {
		slices.Sort(s.Supervisors[i].Ports)
	}
	slices.SortFunc(s.Topologies, func(a, b Topology) int { return cmp.Compare(a.ID, b.ID) })
	for i := range s.Topologies {
		s.Topologies[i].sort()
	}
}

func (t *Topology) sort() {
	slices.SortFunc(t.Components, func(a, b Component) int { return cmp.Compare(a.ID, b.ID) })
	for _, component := range t.Components {
		slices.SortFunc(component.SharedMemory, func(a, b SharedMemory) int { return cmp.Compare(a.Name, b.Name) })
	}
	slices.SortFunc(t.Streams, func(a, b Stream) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Name, b.Name))
	})
	SortWorkers(t.Workers)
	slices.SortFunc(t.FormerWorkers, func(a, b FormerWorker) int { return a.Compare(b.Slot) })
	for _, worker := range t.Workers {
		worker.Executors.sort()
	}
	for _, worker := range t.FormerWorkers {
		worker.Executors.sort()
	}
}

// Topology finds one by its id, or gives nil.
func (s *Snapshot) Topology(id string) *Topology {
	if i := slices.IndexFunc(s.Topologies, func(t Topology) bool { return t.ID == id }); i >= 0 {
		return &s.Topologies[i]
	}
	return nil
}

// After gives the snapshot of the round that follows a plan.
func (s *Snapshot) After(plan *Plan) *Snapshot {
	next := *s
	next.FirstRound, next.Topologies = false, slices.Clone(s.Topologies)
	for i := range next.Topologies {
		t, workers := &next.Topologies[i], plan.Topologies[i].Workers
		t.Stalled, t.Workers, t.FormerWorkers = t.HasRun() && len(workers) == 0, workers, nil
		if backups := plan.Topologies[i].Backups; backups != nil {
			t.Backups = backups
		}
	}
	return &next
}

// Rebalance turns the snapshot into what Nimbus would show after `storm rebalance` of the topology.
func (t *Topology) Rebalance() {
	for _, worker := range t.Workers {
		t.FormerWorkers = append(t.FormerWorkers, FormerWorker{Worker: worker})
	}
	t.Workers = nil
}
