package bridge

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"stormbridge/cluster"
	"stormbridge/control"
	"stormbridge/insight"
	"stormbridge/scheduler"
)

// sight is the cluster as the last round left it. It is never changed.
type sight struct {
	snapshot   *cluster.Snapshot
	plan       *cluster.Plan
	simulation func() *cluster.Simulation
	at         time.Time
	// gaps are those between the last few rounds, the latest last.
	gaps        []time.Duration
	calm        control.Calm
	keepsLeases bool
}

// period goes by the median, since a rebalance adds a round.
func (s *sight) period() time.Duration {
	if len(s.gaps) == 0 {
		return 10 * time.Second
	}
	return slices.Sorted(slices.Values(s.gaps))[len(s.gaps)/2]
}

// see needs d.mu.
func (d *Daemon) see(snapshot *cluster.Snapshot, plan *cluster.Plan, now time.Time, keepsLeases bool) {
	const keptGaps = 3
	next := &sight{snapshot: snapshot.After(plan).ForMeasurements(), plan: plan, at: now, calm: d.health.Calm(), keepsLeases: keepsLeases}
	d.health.OverlayForMoves(next.snapshot, now)
	next.simulation = sync.OnceValue(func() *cluster.Simulation { return scheduler.SimulateBriefly(next.snapshot) })
	if last := d.sight; last != nil && !snapshot.FirstRound {
		next.gaps = append(slices.Clone(last.gaps[max(0, len(last.gaps)+1-keptGaps):]), now.Sub(last.at))
	}
	d.sight, d.applied = next, "" // The round itself now shows what was applied.
}

// overlay adds the orders, and what is known of hosts and workers. Until the orders are loaded, the shim's memory of
// the cordons stands.
func (d *Daemon) overlay(snapshot *cluster.Snapshot) {
	if state := d.steering.state.Load(); state != nil {
		state.Overlay(snapshot)
	}
	d.backing.overlay(snapshot)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.health.Overlay(snapshot, time.Now())
}

// observe gives what is known now, beside the last round. The state may be nil.
func (d *Daemon) observe(state *control.State) (control.Observation, *sight, error) {
	o := control.Observation{Now: time.Now(), Statuses: map[string]control.Status{}, Paces: map[string]control.Pace{}}
	d.mu.Lock()
	seen, stormState := d.sight, d.state
	o.Applied, o.Rejected, o.Heard = d.applied, d.rejected, slices.Collect(maps.Values(d.heard))
	d.mu.Unlock()
	if seen == nil || o.Now.Sub(seen.at) > max(recentRound, 3*seen.period()) {
		return o, nil, notLeading(state)
	}
	o.Snapshot, o.RoundAt, o.RoundPeriod, o.Calm, o.ShimKeepsLeases = seen.snapshot.ForMeasurements(), seen.at, seen.period(), seen.calm, seen.keepsLeases
	if o.CannotPause = d.conf.ThriftObstacle(); state != nil {
		state.Overlay(o.Snapshot)
	}
	// A supervisor asks Nimbus at a fixed period, and a worker asks its supervisor.
	const supervisorPeriod = 10 * time.Second
	if o.RouteDelay = supervisorPeriod + d.conf.RefreshPeriod + time.Second; d.conf.ProbeTokenFile != "" {
		o.ProbePeriod = d.conf.ProbePeriod
	}
	if stormState != nil {
		for id, submitted := range stormState.Topologies {
			o.Statuses[id] = control.Status(submitted.Status)
		}
	}
	d.measurements.mu.Lock()
	defer d.measurements.mu.Unlock()
	for id, pace := range d.measurements.known.Paces {
		o.Paces[id] = control.Pace{TuplesPerSec: pace.TuplesPerSec, At: time.Unix(pace.AtSecs, 0), BackedUp: pace.BackedUp}
	}
	return o, seen, nil
}

func notLeading(state *control.State) error {
	text := "Nimbus is not calling this daemon; ask the one beside the leading Nimbus"
	if state != nil && state.Owner.Host != "" {
		text += ", which was last on " + state.Owner.Host
	}
	return statusError{http.StatusServiceUnavailable, errors.New(text)}
}

// look gives the view that the read verbs show. It waits for nothing.
func (d *Daemon) look() (*insight.View, error) {
	state := d.steering.state.Load()
	o, seen, err := d.observe(state)
	if err != nil {
		return nil, err
	}
	view := &insight.View{Snapshot: o.Snapshot, Plan: seen.plan, Simulation: seen.simulation(), Whys: d.history.whys(o.Snapshot)}
	if plans := d.backing.plans.Load(); plans != nil {
		view.Backups = *plans
	}
	if state != nil {
		view.Turn = &control.Turn{State: state, Observation: o}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	view.Verdicts, view.Faults = d.reviewed.verdicts, maps.Clone(d.faults)
	return view, nil
}
