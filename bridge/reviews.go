package bridge

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"stormbridge/advise"
	"stormbridge/cluster"
	"stormbridge/control"
	"stormbridge/scheduler"
)

// situation is what makes a review or advice out of date at once. Drifting measurements do so only with time.
type situation struct {
	changedAt, movedAt                                 time.Time
	supervisors, settling, topologies, known, digested int
	orders                                             int64
}

func (d *Daemon) situationOf(o control.Observation) situation {
	s := situation{supervisors: len(o.Snapshot.Supervisors), topologies: len(o.Snapshot.Topologies), orders: d.orderCount.Load()}
	for _, at := range o.Calm.ChangedAt {
		if at.After(s.changedAt) {
			s.changedAt = at
		}
	}
	for i := range o.Snapshot.Supervisors {
		if o.Snapshot.Supervisors[i].Settling {
			s.settling++
		}
	}
	for i := range o.Snapshot.Topologies {
		if o.Snapshot.Topologies[i].Measured.Source != "" {
			s.known++
		}
	}
	if operators := d.advice.operators.Load(); operators != nil {
		s.digested = len(*operators)
	}
	if state := d.steering.state.Load(); state != nil && len(state.Outcomes) > 0 && state.Outcomes[len(state.Outcomes)-1].At.Before(o.RoundAt) {
		s.movedAt = state.Outcomes[len(state.Outcomes)-1].At.UTC()
	}
	return s
}

// result is that of slow work, which is done again once the situation changes or it has aged.
type result struct {
	situation
	staleAt time.Time
}

func (r result) holdsFor(s situation) bool { return r.situation == s && time.Now().Before(r.staleAt) }

// newResult lets work take a twentieth of the time at most, since the daemon runs beside Nimbus.
func newResult(s situation, startedAt time.Time, period time.Duration) result {
	return result{s, time.Now().Add(max(period, 20*time.Since(startedAt)))}
}

func cooldownShare(snapshot *cluster.Snapshot, share float64) time.Duration {
	return time.Duration(max(1, min(600, snapshot.CooldownSecs())*share) * float64(time.Second))
}

// unhurried are the options of searches that take every core, and so must leave them to a round.
func (d *Daemon) unhurried() scheduler.Options {
	return scheduler.Options{Seed: scheduler.DefaultSeed, Courtesy: func() {
		for d.answering.Load() > 0 {
			time.Sleep(2 * time.Millisecond)
		}
	}}
}

type reviewed struct {
	result
	verdicts map[string]cluster.Verdict
}

func (d *Daemon) reviewUntilDone(ctx context.Context) {
	for pause(ctx, idleTick/4) {
		_ = d.review(false) // A standby has nothing to review, and a bug is logged as a fault.
	}
}

func (d *Daemon) reviewsWithin(patience time.Duration) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = d.review(true) // The caller's own look at the cluster meets the same error.
	}()
	select {
	case <-done:
		return true
	case <-time.After(patience):
		return false
	}
}

// review brings the proposals up to date. With mayBeAged, it waits only if the situation has changed.
func (d *Daemon) review(mayBeAged bool) (err error) {
	defer d.survive(&err)
	var o control.Observation
	var now situation
	isDue := func() bool {
		state := d.steering.state.Load()
		if o, _, err = d.observe(state); err != nil {
			return false
		}
		now = d.situationOf(o)
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.reviewed.situation != now || !mayBeAged && !d.reviewed.holdsFor(now)
	}
	if !isDue() {
		return err
	}
	d.reviewing.Lock()
	defer d.reviewing.Unlock()
	if !isDue() {
		return err
	}
	bench, verdicts := scheduler.NewWorkbench(o.Snapshot, d.unhurried()), map[string]cluster.Verdict{}
	offer := func() error {
		_, err := d.transact(func(t *control.Turn) error { t.Offer(bench, o.Snapshot, o.RoundAt, verdicts); return nil })
		return err
	}
	// On a large cluster the others take many seconds, for which each step of a drain would wait.
	if bench.ProposeAll(verdicts, bench.IsOnDrainingHost); len(verdicts) > 0 {
		_ = offer() // As below.
	}
	bench.ProposeAll(verdicts, func(t *cluster.Topology) bool { return !bench.IsOnDrainingHost(t) })
	next := reviewed{newResult(now, o.Now, cooldownShare(o.Snapshot, 0.1)), verdicts}
	if unstored := offer(); unstored != nil {
		next.result = newResult(now, o.Now, renewPeriod) // They are still shown.
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reviewed = next
	return nil
}

// advice keeps that of the last analysis, which takes a hundred searches for each topology.
type advice struct {
	working sync.Mutex
	mu      sync.Mutex
	result
	pieces []advise.Advice
	// operators are the running topologies' digests, by id.
	operators atomic.Pointer[map[string][]cluster.Operator]
}

func (a *advice) last() (result, []advise.Advice) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.result, a.pieces
}

func (d *Daemon) adviseUntilDone(ctx context.Context) {
	for pause(ctx, 10*idleTick) {
		// Unasked, it is not redone for each change, which on a large cluster would be all the time.
		if last, _ := d.advice.last(); time.Now().After(last.staleAt) {
			_ = d.review(true)     // Proposals matter more, so they get the cores first.
			_, _ = d.advise(false) // As for a review.
		}
	}
}

// advise gives advice that is up to date. With mayBeAged, it waits only if the situation has changed.
func (d *Daemon) advise(mayBeAged bool) (pieces []advise.Advice, err error) {
	defer d.survive(&err)
	o, _, err := d.observe(d.steering.state.Load())
	if err != nil {
		return nil, err
	}
	now := d.situationOf(o)
	if last, pieces := d.advice.last(); mayBeAged && last.situation == now {
		return pieces, nil
	}
	d.advice.working.Lock()
	defer d.advice.working.Unlock()
	if last, pieces := d.advice.last(); last.holdsFor(now) {
		return pieces, nil
	}
	pieces = advise.Cluster(o.Snapshot, d.unhurried(), func() {})
	if operators := d.advice.operators.Load(); operators != nil {
		pieces = append(pieces, advise.Duplicates(o.Snapshot, *operators)...)
	}
	d.advice.mu.Lock()
	defer d.advice.mu.Unlock()
	d.advice.result, d.advice.pieces = newResult(now, o.Now, cooldownShare(o.Snapshot, 0.2)), pieces
	return pieces, nil
}
