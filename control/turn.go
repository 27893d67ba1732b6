package control

import (
	"maps"
	"slices"
	"strings"
	"time"

	"stormbridge/cluster"
	"stormbridge/scheduler"
)

// Status is a topology's, in Storm.
type Status int

// The statuses, by Storm's numbers.
const (
	Active Status = iota + 1
	Inactive
	Rebalancing
	Killed
)

// Observation is what the daemon knows at one moment.
type Observation struct {
	Now time.Time
	// Snapshot is the cluster as the last round left it, with measurements and orders.
	Snapshot    *cluster.Snapshot
	RoundAt     time.Time
	RoundPeriod time.Duration
	Calm        Calm
	// Statuses and Paces are by topology id.
	Statuses map[string]Status
	Paces    map[string]Pace
	// Applied is the last plan that the shim applied, and Rejected the last that it or the checker refused.
	Applied, Rejected string
	// ShimKeepsLeases is set if the shim can end a pause.
	ShimKeepsLeases bool
	// CannotPause is why the daemon has no way to call Nimbus, if so.
	CannotPause error
	// ProbePeriod is 0 without probes. RouteDelay is the longest that a worker can take to learn of a move.
	ProbePeriod, RouteDelay time.Duration

	// The rest is about the move in progress.

	Heard []Heard
	// Stats is nil until Nimbus has been asked.
	Stats *Stats
	// LeaseHeld is false once the shim has taken it upon itself to end the pause.
	LeaseHeld bool
	// Resumed is set once Nimbus has taken the call to activate.
	Resumed bool
}

// Stats is what Nimbus's own show of a topology that has no probe.
type Stats struct {
	// Tracked is set if each spout that has emitted has had acks.
	Tracked bool
	// Reporting holds the host:port of each worker that has written any.
	Reporting map[string]bool
}

// Pace is a topology's recent throughput.
type Pace struct {
	TuplesPerSec float64
	At           time.Time
	// BackedUp is set if it was the topology that set the pace, and not its input.
	BackedUp bool
}

// Event is a line for the assignment log.
type Event struct {
	Message        string
	IsWarning      bool
	Topology, Host string
	Reason         cluster.Reason
	By             string
	Move           *cluster.Move
	Pause          time.Duration
}

func (e Event) String() string { return strings.TrimPrefix(e.Topology+e.Host+": "+e.Message, ": ") }

// Turn changes a state. If one of its methods fails, the state is to be thrown away.
type Turn struct {
	*State
	Observation
	Events    []Event
	Decided   []Decided
	workbench *scheduler.Workbench
}

// Decided is a new move, and all that it follows from.
type Decided struct {
	Move     *cluster.Move
	Snapshot *cluster.Snapshot
	// Undoes is the move that it takes back, if any.
	Undoes *cluster.Move
}

// Tick does what is due. It is called often, and mostly changes nothing.
func (t *Turn) Tick() {
	if t.Moving != nil {
		t.advance()
		return
	}
	t.judgeTrials()
	t.startDueMove()
	t.forget()
}

func (t *Turn) log(e Event) { t.Events = append(t.Events, e) }

func (t *Turn) bench() *scheduler.Workbench {
	if t.workbench == nil {
		t.workbench = new(scheduler.NewWorkbench(t.Snapshot, scheduler.Options{Seed: scheduler.DefaultSeed}))
	}
	return t.workbench
}

func (t *Turn) cooldown() time.Duration { return cooldownOf(t.Snapshot) }

func cooldownOf(snapshot *cluster.Snapshot) time.Duration {
	const longestSecs = 365 * 24 * 60 * 60
	return time.Duration(min(longestSecs, snapshot.CooldownSecs())) * time.Second
}

// settlingOf is how long a cluster, a host or a placement must have been left alone before it is judged.
func settlingOf(snapshot *cluster.Snapshot) time.Duration { return cooldownOf(snapshot) / 2 }

func (t *Turn) since(then time.Time) time.Duration { return t.Now.Sub(then) }

func (t *Turn) record(topology string, change func(*Record)) {
	record := t.Records[topology]
	change(&record)
	t.Records[topology] = record
}

// forget drops the records of topologies that have gone and not come back.
func (t *Turn) forget() {
	const after = 30 * 24 * time.Hour
	names := t.Snapshot.TopologyNames()
	maps.DeleteFunc(t.Records, func(name string, r Record) bool { return t.since(r.TriedAt) > after && !slices.Contains(names, name) })
}
