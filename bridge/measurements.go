package bridge

import (
	"context"
	"errors"
	"sync"
	"time"

	"stormbridge/bridge/measure"
	"stormbridge/bridge/profiles"
	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

const savePeriod = 10 * time.Second

// measurements is what the daemon has learned, and the part of it that plans are made from.
type measurements struct {
	mu     sync.Mutex
	known  *measure.Knowledge
	probes measure.Probes
	// published stands still between rounds, so that a plan prepared from it is still the plan when the shim asks.
	published   *measure.Knowledge
	publishedAt time.Time
}

func (m *measurements) publish() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.published, m.publishedAt = m.known.Clone(), time.Now()
}

// addMeasurements fills a snapshot from what is published.
func (d *Daemon) addMeasurements(snapshot *cluster.Snapshot) {
	m := &d.measurements
	m.mu.Lock()
	if time.Since(m.publishedAt) > recentRound { // No round has come to publish it, as on a standby.
		m.published, m.publishedAt = m.known.Clone(), time.Now()
	}
	known, nowSecs := m.published, m.publishedAt.Unix()
	m.mu.Unlock()
	known.Fill(snapshot, nowSecs)
	if snapshot.Config != nil && !d.conf.HeapFollowsIsSet && known.HeapFollowsPacking(snapshot, nowSecs) {
		snapshot.Config[cluster.KeyHeapFollowsPacking] = true
	}
}

// OpenProfiles loads the store, which Serve then keeps up to date and closes. A daemon that cannot still schedules.
func (d *Daemon) OpenProfiles(path string) {
	store, known, err := profiles.Open(path)
	if d.setFault(profileStore, err); err == nil {
		d.store, d.measurements.known = store, known
	}
}

func (d *Daemon) saveUntilDone(ctx context.Context) {
	if d.store == nil {
		return
	}
	defer d.store.Close()
	for more := true; more; {
		more = pause(ctx, savePeriod)
		d.measurements.mu.Lock()
		d.measurements.known.Expire(time.Now().Unix())
		known := d.measurements.known.Clone()
		d.measurements.mu.Unlock()
		d.setFault(profileStore, d.store.Save(known))
	}
}

// pause reports whether the context is still alive.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// pollUntilDone reads Nimbus's stats as often as workers write them.
func (d *Daemon) pollUntilDone(ctx context.Context) {
	p := poller{Daemon: d}
	for pause(ctx, d.conf.StatsPeriod) {
		d.mu.Lock()
		state := d.state
		d.mu.Unlock()
		if state != nil && len(state.Topologies) > 0 {
			if err := p.poll(ctx, state); ctx.Err() == nil {
				d.setFault(thrift, err)
			}
		}
	}
}

type poller struct {
	*Daemon
	graphs nimbusclient.GraphCache
	// windows are by topology id.
	windows map[string]measure.ThriftWindow
}

func (p *poller) poll(ctx context.Context, state *nimbusclient.State) error {
	nimbus, err := nimbusclient.DialLeader(ctx, p.conf, state)
	if err != nil {
		return err
	}
	defer nimbus.Close()
	snapshot, err := p.graphs.Snapshot(ctx, nimbus, state)
	if err != nil {
		return err
	}
	p.advice.operators.Store(new(p.graphs.Operators()))
	p.addMeasurements(snapshot)
	p.setView(snapshot, false)
	windows := map[string]measure.ThriftWindow{}
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		stats, err := nimbus.Stats(ctx, t.ID)
		if errors.Is(err, nimbusclient.ErrNotAlive) {
			continue
		}
		if err != nil {
			return err
		}
		window := p.windows[t.ID]
		profile := window.Add(snapshot, t, stats, time.Now().Unix())
		windows[t.ID] = window
		p.measurements.mu.Lock()
		p.measurements.known.Learn(t, profile)
		p.measurements.mu.Unlock()
	}
	p.windows = windows
	return nil
}

// setView keeps the snapshot that probes' reports are held against: the shim's while it calls, else ZooKeeper's.
func (d *Daemon) setView(snapshot *cluster.Snapshot, fromShim bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if fromShim || time.Since(d.lastRoundAt) > recentRound {
		d.view = snapshot
		d.measurements.mu.Lock()
		defer d.measurements.mu.Unlock()
		d.measurements.probes.Forget(snapshot)
	}
}
