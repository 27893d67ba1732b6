package control_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/control"
	"stormbridge/insight"
	"stormbridge/scheduler"
)

const roundPeriod = 10 * time.Second

// faults are the ways in which the world misbehaves. Each names topologies or hosts.
type faults struct {
	// BadJar and BadHost have workers that never start.
	BadJar  []string `yaml:"bad_jar"`
	BadHost []string `yaml:"bad_host"`
	// Untracked spouts emit with no message ids. Stuck ones hold tuples while paused.
	NoProbe   []string `yaml:"no_probe"`
	Untracked []string
	Stuck     []string
	// Harmed run at half their pace in any placement but their first.
	Harmed []string
	// Quiet ones get half their input once they have moved.
	Quiet []string
}

// world is a simulated Nimbus, shim, probes and daemon, round the real scheduler and control.
type world struct {
	t *testing.T
	faults
	now, roundAt time.Time
	// nimbus is what its next round will show, and seen what the last one left.
	nimbus, seen *cluster.Snapshot
	plan         *cluster.Plan
	hidden       []cluster.Slot
	away         []cluster.Supervisor
	startedAt    map[cluster.Slot]time.Time
	inactiveAt   map[string]time.Time
	firstShapes  map[string]string

	health            control.Health
	stored            []byte
	verdicts          map[string]cluster.Verdict
	due               *cluster.Move
	applied, rejected string
	resumed           bool
	// measure changes a round's figures.
	measure func(*cluster.Snapshot)
	// effort is that of its searches. A replay has the usual, 0.
	effort float64
	events []control.Event
	moves  []made
	rounds int
}

type made struct {
	*cluster.Move
	at time.Time
}

func newWorld(t *testing.T, snapshot *cluster.Snapshot) *world {
	w := &world{
		t: t, now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), nimbus: snapshot, measure: func(*cluster.Snapshot) {},
		startedAt: map[cluster.Slot]time.Time{}, inactiveAt: map[string]time.Time{}, firstShapes: map[string]string{},
	}
	w.round()
	return w
}

// run goes second by second during a move, and else in longer strides, with a review at each.
func (w *world) run(length, stride time.Duration) {
	for end := w.now.Add(length); w.now.Before(end); {
		if w.state().Moving == nil {
			w.now = w.now.Add(stride)
			w.round()
			w.review()
		} else if w.now = w.now.Add(time.Second); w.now.Sub(w.roundAt) >= roundPeriod {
			w.round()
		}
		require.NoError(w.t, w.transact(func(t *control.Turn) error { t.Tick(); return nil }))
	}
}

func (w *world) state() *control.State {
	state, err := control.Decode(w.stored)
	require.NoError(w.t, err)
	return state
}

func (w *world) isUp(t *cluster.Topology, worker cluster.Worker) bool {
	return !slices.Contains(w.BadJar, t.ID) && !slices.Contains(w.BadHost, worker.Supervisor) || w.startedAt[worker.Slot].IsZero()
}

func (w *world) kill(isDead func(*cluster.Topology, cluster.Worker) bool) {
	for i := range w.nimbus.Topologies {
		t := &w.nimbus.Topologies[i]
		t.Workers = slices.DeleteFunc(slices.Clone(t.Workers), func(worker cluster.Worker) bool {
			if isDead(t, worker) {
				t.FormerWorkers, w.hidden = append(t.FormerWorkers, cluster.FormerWorker{Worker: worker}), append(w.hidden, worker.Slot)
			}
			return isDead(t, worker)
		})
	}
}

func (w *world) round() {
	const launchTime = 2 * time.Minute
	w.rounds++
	w.kill(func(t *cluster.Topology, worker cluster.Worker) bool {
		return !w.isUp(t, worker) && w.now.Sub(w.startedAt[worker.Slot]) >= launchTime
	})
	shown := w.nimbus.ForMeasurements()
	for i := range shown.Supervisors {
		s := &shown.Supervisors[i]
		s.Ports = slices.DeleteFunc(slices.Clone(s.Ports), func(port int) bool { return slices.Contains(w.hidden, cluster.Slot{Supervisor: s.ID, Port: port}) })
	}
	w.events, w.hidden = append(w.events, w.health.Observe(shown, w.now)...), nil
	snapshot := shown.ForMeasurements()
	w.measure(snapshot)
	w.state().Overlay(snapshot)
	w.health.Overlay(snapshot, w.now)
	require.NoError(w.t, snapshot.Validate())
	plan, err := scheduler.CheckedRound(snapshot, scheduler.Options{Seed: scheduler.DefaultSeed, Effort: w.effort})
	require.NoError(w.t, err)
	w.seen, w.plan, w.roundAt, w.applied = snapshot.After(plan).ForMeasurements(), plan, w.now, ""
	if w.health.OverlayForMoves(w.seen, w.now); w.due != nil && snapshot.Topology(w.due.TopologyID) != nil && !w.due.IsMade(snapshot.Topology(w.due.TopologyID).Workers) {
		require.NotZero(w.t, w.inactiveAt[w.due.TopologyID], "a topology must be paused while it moves")
		if moved, err := plan.With(snapshot, w.due); err != nil {
			w.rejected = w.due.ID
		} else {
			plan, w.applied, w.moves = moved, moved.ID, append(w.moves, made{w.due, w.now})
		}
	}
	for i, p := range plan.Topologies {
		for _, worker := range cluster.Missing(p.Workers, w.nimbus.Topologies[i].Workers) {
			w.startedAt[worker.Slot] = w.now
		}
		w.firstShapes[p.ID] = cmp.Or(w.firstShapes[p.ID], cluster.Shape(p.Workers, snapshot.Hosts().Of))
	}
	w.nimbus = w.nimbus.After(plan)
}

func (w *world) review() {
	turn := w.turn()
	bench := scheduler.NewWorkbench(turn.Snapshot, scheduler.Options{Seed: scheduler.DefaultSeed, Effort: w.effort})
	w.verdicts = map[string]cluster.Verdict{}
	for _, t := range turn.Snapshot.Topologies {
		w.verdicts[t.ID] = bench.Propose(t.ID)
	}
	require.NoError(w.t, w.transact(func(t *control.Turn) error { t.Offer(bench, turn.Snapshot, w.roundAt, w.verdicts); return nil }))
}

// turn starts from the stored bytes, so a daemon could be killed between any two.
func (w *world) turn() *control.Turn {
	turn := &control.Turn{State: w.state(), Observation: control.Observation{
		Now: w.now, Snapshot: w.seen.ForMeasurements(), RoundAt: w.roundAt, RoundPeriod: roundPeriod, Calm: w.health.Calm(), Applied: w.applied, Rejected: w.rejected,
		Statuses: map[string]control.Status{}, Paces: map[string]control.Pace{}, ShimKeepsLeases: true, LeaseHeld: true, Resumed: w.resumed,
		ProbePeriod: 10 * time.Second, RouteDelay: 21 * time.Second,
	}}
	turn.Overlay(turn.Snapshot)
	for i := range w.nimbus.Topologies {
		t := &w.nimbus.Topologies[i]
		if turn.Statuses[t.ID], turn.Paces[t.ID] = control.Active, w.pace(t); !w.inactiveAt[t.ID].IsZero() {
			turn.Statuses[t.ID] = control.Inactive
		}
		if turn.Moving != nil && turn.Moving.Move.TopologyID == t.ID {
			w.probe(turn, t)
		}
	}
	return turn
}

func (w *world) pace(t *cluster.Topology) control.Pace {
	hasMoved := cluster.Shape(t.Workers, w.nimbus.Hosts().Of) != w.firstShapes[t.ID]
	if hasMoved && slices.Contains(slices.Concat(w.Harmed, w.Quiet), t.ID) {
		return control.Pace{TuplesPerSec: 500, At: w.now, BackedUp: slices.Contains(w.Harmed, t.ID)}
	}
	return control.Pace{TuplesPerSec: 1000, At: w.now}
}

func (w *world) probe(turn *control.Turn, t *cluster.Topology) {
	isTracked := t.HasAckers() && !slices.Contains(w.Untracked, t.ID)
	turn.Stats = &control.Stats{Tracked: isTracked, Reporting: map[string]bool{}}
	for _, worker := range t.Workers {
		if !w.isUp(t, worker) {
			continue
		}
		id := slices.Min(slices.Collect(maps.Keys(worker.Executors)))
		heard := control.Heard{FirstAt: cmp.Or(w.inactiveAt[t.ID], w.now), LastAt: w.now, Counts: control.Counts{
			TopologyID: t.ID, Port: worker.Port, StartedMillis: w.startedAt[worker.Slot].UnixMilli(), ComponentID: id, TaskIndex: worker.Executors[id][0], UntrackedSpouts: 1,
		}}
		if isTracked {
			heard.TrackedSpouts, heard.UntrackedSpouts = 1, 0
		}
		if slices.Contains(w.Stuck, t.ID) {
			heard.Sent, heard.Pending = 7, int64(7*heard.TrackedSpouts)
		}
		if turn.Stats.Reporting[worker.String()] = true; !slices.Contains(w.NoProbe, t.ID) {
			turn.Heard = append(turn.Heard, heard)
		}
	}
}

func (w *world) transact(change func(*control.Turn) error) error {
	turn := w.turn()
	if err := change(turn); err != nil {
		return err
	}
	w.stored, w.due, w.events = turn.Encode(), turn.Due(), append(w.events, turn.Events...)
	for _, d := range turn.Decided {
		if w.effort != 0 {
			break
		}
		file := insight.Decision{TopologyID: d.Move.TopologyID, Undoes: d.Undoes, Result: insight.Encoded(d.Move)}.Pack(insight.NewGrounds(d.Snapshot))
		replay, err := insight.ReplayFile(bytes.NewReader(file))
		require.NoError(w.t, err)
		require.True(w.t, replay.IsSame, "every move must replay to the byte")
	}
	m := turn.Moving
	if w.resumed = m != nil && m.Step == control.Resuming; w.resumed && m.Pauses {
		delete(w.inactiveAt, m.Move.TopologyID)
	} else if m != nil && m.Step == control.Pausing {
		w.inactiveAt[m.Move.TopologyID] = cmp.Or(w.inactiveAt[m.Move.TopologyID], w.now)
	}
	return nil
}

func (w *world) view() *insight.View {
	turn := w.turn()
	return &insight.View{Snapshot: turn.Snapshot, Plan: w.plan, Simulation: scheduler.Simulate(turn.Snapshot), Verdicts: w.verdicts, Turn: turn}
}

func (w *world) logged() (text string) {
	for _, e := range w.events {
		text += fmt.Sprintf("%v (%s): %s\n", e, e.Reason.Code, e.Reason.Text)
	}
	return text
}
