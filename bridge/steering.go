package bridge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"stormbridge/cluster"
	"stormbridge/control"
	"stormbridge/nimbusclient"
)

// stateStore is a nimbusclient.Store.
type stateStore interface {
	Load() ([]byte, error)
	Save(state []byte) error
	TakeLease(topologyID string) error
	HoldsLease(topologyID string, renew bool) (bool, error)
	DropLease(topologyID string) error
}

// steering stores what control decides, and then carries it out.
type steering struct {
	// state is the last that was loaded or stored, or nil. It is never changed, so rounds read it with no lock.
	state atomic.Pointer[control.State]
	due   atomic.Pointer[dueMove]
	self  control.Owner

	// mu is held across calls to ZooKeeper.
	mu    sync.Mutex
	store stateStore
	// deposedAt is when another daemon was seen to take over. Only a later round takes it back.
	deposedAt, renewedAt time.Time
	// resumed and stats are for the move in progress.
	resumed bool
	stats   *control.Stats
}

// dueMove is one that a round may make, as long as that is known to be safe.
type dueMove struct {
	move  *cluster.Move
	until time.Time
}

const (
	idleTick, movingTick = time.Second, 200 * time.Millisecond
	renewPeriod          = 2 * time.Second
)

func (d *Daemon) steerUntilDone(ctx context.Context) {
	var askedAt time.Time
	for tick := movingTick; pause(ctx, tick); {
		turn, err := d.transact(func(t *control.Turn) error { t.Tick(); return nil })
		if tick = idleTick; d.steering.state.Load() == nil {
			tick = movingTick
		}
		if err != nil || turn.Moving == nil {
			continue
		}
		tick = movingTick
		m := turn.Moving
		switch {
		case m.Step == control.Pausing && turn.Statuses[m.Move.TopologyID] == control.Active:
			d.withNimbus(ctx, func(n *nimbusclient.Nimbus) error { return n.SetActive(ctx, m.Move.Topology, false) })
		case m.Step == control.Resuming && m.Pauses && turn.Statuses[m.Move.TopologyID] != control.Rebalancing:
			resumed := d.withNimbus(ctx, func(n *nimbusclient.Nimbus) error { return n.SetActive(ctx, m.Move.Topology, true) })
			d.steering.set(func(s *steering) { s.resumed = resumed })
		case (m.Step == control.Readying || m.Step == control.Starting) && !m.Probed && time.Since(askedAt) > time.Second:
			askedAt = time.Now()
			d.withNimbus(ctx, func(n *nimbusclient.Nimbus) error {
				stats, err := n.Stats(ctx, m.Move.TopologyID)
				if err == nil {
					d.steering.set(func(s *steering) { s.stats = moveStats(turn.Snapshot.Topology(m.Move.TopologyID), stats) })
				}
				return err
			})
		}
	}
}

func (s *steering) set(change func(*steering)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s)
}

func (d *Daemon) withNimbus(ctx context.Context, call func(*nimbusclient.Nimbus) error) bool {
	d.mu.Lock()
	state := d.state
	d.mu.Unlock()
	nimbus, err := nimbusclient.DialLeader(ctx, d.conf, state)
	if err == nil {
		defer nimbus.Close()
		err = call(nimbus)
	}
	if ctx.Err() == nil && !errors.Is(err, nimbusclient.ErrNotAlive) {
		d.setFault(thrift, err)
	}
	return err == nil
}

func moveStats(t *cluster.Topology, stats *nimbusclient.Stats) *control.Stats {
	result, emitted, acked := &control.Stats{Reporting: map[string]bool{}}, map[string]int64{}, map[string]int64{}
	components := t.ComponentsByID()
	for _, executor := range stats.Executors {
		if executor.HasReported {
			result.Reporting[fmt.Sprint(executor.Host, ":", executor.Port)] = true
		}
		if c := components[executor.ComponentID]; c != nil && c.Kind == cluster.Spout {
			emitted[c.ID], acked[c.ID] = emitted[c.ID]+executor.AllTime.Emitted, acked[c.ID]+executor.Acked
			result.Tracked = result.Tracked || executor.Acked > 0
		}
	}
	for id, count := range emitted {
		result.Tracked = result.Tracked && (count == 0 || acked[id] > 0)
	}
	return result
}

// load publishes the stored state, and gives a copy to change.
func (d *Daemon) load() (stored []byte, state *control.State, err error) {
	s := &d.steering
	d.mu.Lock()
	isOpen := d.state != nil
	d.mu.Unlock()
	// Where Storm's own tree cannot be read, ZooKeeper is secured, and anyone could write to a root of ours.
	if s.store == nil || !isOpen {
		return nil, nil, statusError{http.StatusServiceUnavailable, errors.New("orders and moves are kept in ZooKeeper, which the daemon cannot read; see its log")}
	}
	if stored, err = s.store.Load(); err == nil {
		if state, err = control.Decode(stored); err != nil {
			err = fmt.Errorf("ZooKeeper's %s/state %w", d.conf.OwnRoot(), err)
		}
	}
	if d.setFault(orderStore, err); err != nil {
		return nil, nil, statusError{http.StatusServiceUnavailable, err}
	}
	if last := s.state.Load(); last != nil && last.Owner != state.Owner && state.Owner != s.self {
		s.deposedAt = time.Now()
	}
	s.state.Store(state)
	state, err = control.Decode(stored)
	return stored, state, err
}

// transact makes one change. Nothing of it is logged, shown or acted on until it is stored.
func (d *Daemon) transact(change func(*control.Turn) error) (_ *control.Turn, err error) {
	s := &d.steering
	s.mu.Lock()
	defer s.mu.Unlock()
	defer d.survive(&err)
	stored, state, err := d.load()
	if err != nil {
		return nil, err
	}
	turn := &control.Turn{State: state}
	if turn.Observation, _, err = d.observe(state); err != nil {
		return nil, err
	}
	if state.Owner != s.self && turn.RoundAt.Before(s.deposedAt) {
		return nil, notLeading(state)
	}
	leased := leaseOf(state)
	if state.Owner, turn.Resumed, turn.Stats = s.self, s.resumed, s.stats; leased != "" {
		// Once it is only a matter of resuming, the shim is to take over if the daemon cannot.
		renew := state.Moving.Step != control.Resuming && turn.Now.Sub(s.renewedAt) > renewPeriod
		if turn.LeaseHeld, err = s.store.HoldsLease(leased, renew); err != nil {
			return nil, err
		} else if renew {
			s.renewedAt = turn.Now
		}
	}
	if err := change(turn); err != nil {
		return nil, err
	}
	if err := d.commit(stored, turn, leased); err != nil {
		d.setFault(orderStore, err)
		return nil, statusError{http.StatusServiceUnavailable, err}
	}
	return turn, nil
}

func leaseOf(state *control.State) (topologyID string) {
	if state.Moving.NeedsLease() {
		return state.Moving.Move.TopologyID
	}
	return ""
}

func (d *Daemon) commit(stored []byte, turn *control.Turn, leased string) (err error) {
	s := &d.steering
	if wanted := leaseOf(turn.State); wanted != "" && leased == "" {
		err = s.store.TakeLease(wanted)
	} else if wanted == "" && leased != "" {
		err = s.store.DropLease(leased)
	}
	if encoded := turn.Encode(); err == nil && !bytes.Equal(encoded, stored) {
		err = s.store.Save(encoded)
	}
	if err != nil {
		return err
	}
	s.state.Store(turn.State)
	s.due.Store(&dueMove{turn.Due(), turn.Now.Add(renewPeriod)})
	if turn.Moving == nil {
		s.resumed, s.stats = false, nil
		d.mu.Lock()
		d.heard, d.applied, d.rejected = nil, "", ""
		d.mu.Unlock()
	}
	d.decisions.keepMoves(turn.Decided)
	d.assignments.events(turn.Events)
	return nil
}

// survive turns a bug in background work into an error, since the daemon must go on answering rounds.
func (d *Daemon) survive(err *error) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("this is a bug in stormbridge: %v", fault)
		d.setFault(bug, *err)
	}
}

// withDueMove gives the plan with the move in progress, if that is due and the round has nothing else to change.
func (d *Daemon) withDueMove(snapshot *cluster.Snapshot, plan *cluster.Plan) (_ *cluster.Plan, movedID string) {
	due := d.steering.due.Load()
	if due == nil || due.move == nil || time.Now().After(due.until) || (decision{snapshot: snapshot, plan: plan}).assignsAny() || snapshot.Mode() == cluster.Shadow {
		return plan, ""
	}
	if t := snapshot.Topology(due.move.TopologyID); t == nil || due.move.IsMade(t.Workers) {
		return plan, ""
	}
	moved, err := plan.With(snapshot, due.move)
	if err != nil {
		d.log.WithField("plan", due.move.ID).WithError(err).Warn("the move no longer fits the cluster")
		d.mu.Lock()
		defer d.mu.Unlock()
		d.rejected = due.move.ID
		return plan, ""
	}
	return moved, due.move.TopologyID
}
