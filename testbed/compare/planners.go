package compare

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"stormbridge/cluster"
	"stormbridge/testbed"
)

// Attempt is a plan, and what it took.
type Attempt struct {
	Plan         *cluster.Plan
	Secs, PeakMB float64
}

// Strategies are those that RAS ships, the usual one first.
var Strategies = []string{"DefaultResourceAware", "GenericResourceAware", "ConstraintSolver", "RoundRobinResourceAware"}

// ByRAS times one schedule call in a new JVM, without its start or the reading of the snapshot.
func ByRAS(ctx context.Context, snapshot *cluster.Snapshot, strategy string, byProximity bool) (Attempt, error) {
	forgetPeak()
	storm, err := testbed.StartOffline(ctx)
	if err != nil {
		return Attempt{}, err
	}
	round, err := storm.Schedule(testbed.RAS, nil, With(snapshot, cluster.Config{
		cluster.KeyStrategy: "org.apache.storm.scheduler.resource.strategies.scheduling." + strategy + "Strategy",

		"topology.ras.order.executors.by.proximity.needs": byProximity,
	}))
	if err != nil {
		return Attempt{}, errors.Join(ctx.Err(), err)
	}
	peakMB, err := storm.Close()
	return Attempt{&round.Plan, round.Millis / 1000, peakMB}, err
}

// With gives a snapshot in which every topology has some settings.
func With(snapshot *cluster.Snapshot, config cluster.Config) *cluster.Snapshot {
	changed := *snapshot
	changed.Topologies = slices.Clone(snapshot.Topologies)
	for i := range changed.Topologies {
		t := &changed.Topologies[i]
		own := cluster.Config{}
		maps.Copy(own, t.Config)
		maps.Copy(own, config)
		t.Config = own
	}
	return &changed
}

// ByCommand times the whole of `stormbridge plan`, from its start to the last byte that it prints.
func ByCommand(ctx context.Context, snapshot *cluster.Snapshot, flags ...string) (Attempt, error) {
	file, err := os.CreateTemp("", "stormbridge-*.json")
	if err != nil {
		return Attempt{}, err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(cluster.WriteJSON(file, snapshot), file.Close()); err != nil {
		return Attempt{}, err
	}
	var out, complaint bytes.Buffer
	command := exec.CommandContext(ctx, "dist/stormbridge", append([]string{"plan", "--json", file.Name()}, flags...)...)
	command.Stdout, command.Stderr = &out, &complaint
	forgetPeak()
	started := time.Now()
	if err := command.Run(); err != nil {
		return Attempt{}, fmt.Errorf("%w: %s", err, &complaint)
	}
	attempt := Attempt{&cluster.Plan{}, time.Since(started).Seconds(), testbed.PeakMB(command)}
	return attempt, json.Unmarshal(out.Bytes(), attempt.Plan)
}

// forgetPeak comes before a child starts, since Linux counts its parent's peak of memory as the child's own.
func forgetPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // Without it the figure is only too high.
}

// Tiled gives so many copies of a cluster side by side, each in racks of its own, with nothing placed.
func Tiled(snapshot *cluster.Snapshot, copies int) *cluster.Snapshot {
	tiled := &cluster.Snapshot{Format: snapshot.Format, Rules: snapshot.Rules, Config: snapshot.Config}
	for number := range copies {
		suffix := fmt.Sprint("-", number)
		for _, s := range snapshot.Supervisors {
			s.ID, s.Host, s.Rack = s.ID+suffix, s.HostName()+suffix, s.Rack+suffix
			tiled.Supervisors = append(tiled.Supervisors, s)
		}
		for _, t := range snapshot.Topologies {
			t.ID, t.Name, t.Workers, t.FormerWorkers = t.ID+suffix, t.DisplayName()+suffix, nil, nil
			tiled.Topologies = append(tiled.Topologies, t)
		}
	}
	return tiled
}
