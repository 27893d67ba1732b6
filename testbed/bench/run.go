package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"stormbridge/advise"
	"stormbridge/bridge"
	"stormbridge/cluster"
	"stormbridge/nimbusclient"
	"stormbridge/scheduler"
	"stormbridge/testbed"
)

const settleTime = 3 * time.Second

// stockConf undoes the short timeouts and the full sampling of deploy/storm.yaml. What stays short only hurries
// the first round and the first stats.
var stockConf = testbed.Conf{
	"nimbus.task.timeout.secs": nil, "nimbus.task.launch.secs": nil, "storm.zookeeper.session.timeout": nil,
	"supervisor.heartbeat.frequency.secs": nil, "supervisor.monitor.frequency.secs": nil, "task.refresh.poll.secs": nil,
	"topology.message.timeout.secs": nil, "topology.stats.sample.rate": nil,
	"nimbus.monitor.freq.secs": 1, "executor.metrics.frequency.secs": 10,
	"topology.worker.logwriter.childopts": "-Xmx64m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}

// Setup is how one run differs from another of its scenario.
type Setup struct {
	ClusterConf, TopologyConf testbed.Conf
	// StateDir is the daemon's. With none, no daemon and no probe run.
	StateDir string
	Policy   string
	Stages   []Stage
	// Advice is followed as the topologies are submitted.
	Advice []advise.Advice
}

// Stage is a stretch at one pace, 0 for flat out, under each host's quota.
type Stage struct {
	TuplesPerSec int                `json:"tuples_per_s"`
	Cores        map[string]float64 `json:"cores"`
	Secs         int                `json:"secs"`
}

// probePeriodSecs is shorter than the default, since a run has less than a minute in which to be measured.
const probePeriodSecs = 3

// Outcome is what one run measured.
type Outcome struct {
	WarmUpSecs int `json:"warm_up_s"`
	// Phases has one for each stage.
	Phases []Phase `json:"phases"`
	// Workers is each topology's placement, with hosts for supervisors and no ports.
	Workers [][]cluster.Worker `json:"workers"`
	// Profiled is the daemon's snapshot at the end, if one ran.
	Profiled *cluster.Snapshot `json:"profiled,omitzero"`
	// Advice is that on the same snapshot, as far as a command or a setting follows it.
	Advice []advise.Advice `json:"advice,omitempty"`
}

// Phase is what came of a stage.
type Phase struct {
	// TuplesPerSec counts the acked ones, for each topology.
	TuplesPerSec []float64          `json:"tuples_per_s"`
	Failed       int64              `json:"failed,omitzero"`
	P50Millis    float64            `json:"p50_ms"`
	P99Millis    float64            `json:"p99_ms"`
	Cores        map[string]float64 `json:"cores"`
	Attempts     int                `json:"attempts"`
}

// run is one scenario on a cluster of its own.
type run struct {
	*testbed.Cluster
	scenario  *Scenario
	meter     meter
	compilers compilers
}

// Run boots a cluster, warms the scenario up with no quotas, and measures it under them.
func Run(ctx context.Context, scenario *Scenario, setup Setup) (*Outcome, error) {
	conf := maps.Clone(stockConf)
	maps.Copy(conf, setup.ClusterConf)
	options := testbed.Options{
		Conf: conf, Supervisors: scenario.supervisors(), LinkMbps: scenario.LinkMbps, Cgroups: true, StockWorkers: true, StateDir: setup.StateDir,
		Policy: setup.Policy,
	}
	if setup.StateDir != "" {
		options.ProbePeriodSecs = probePeriodSecs
	}
	c, err := testbed.New(ctx, options)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	r := &run{Cluster: c, scenario: scenario, meter: meter(c.Dir)}
	if err := r.start(ctx, setup); err != nil {
		return nil, err
	}
	outcome, started := &Outcome{}, time.Now()
	workers, err := r.warmUp(ctx)
	if err != nil {
		return nil, err
	}
	outcome.WarmUpSecs = int(time.Since(started).Seconds())
	if outcome.Workers, err = r.placement(ctx); err != nil {
		return nil, err
	}
	for _, stage := range setup.Stages {
		phase, err := r.measureWarm(ctx, stage)
		if err != nil {
			return nil, err
		}
		outcome.Phases = append(outcome.Phases, phase)
	}
	if now, err := r.workers(); err != nil || !slices.Equal(now, workers) {
		return nil, errors.Join(err, errors.New("a worker restarted during the run"))
	}
	if setup.StateDir != "" {
		err = r.profile(ctx, outcome)
	}
	return outcome, err
}

func (r *run) start(ctx context.Context, setup Setup) error {
	if setup.StateDir != "" {
		if err := r.StartDaemon(ctx); err != nil {
			return err
		}
	}
	if err := errors.Join(r.meter.pace(r.scenario.PacedTuplesPerSec), r.Start(ctx, nil)); err != nil {
		return err
	}
	conf := r.scenario.Conf.With(setup.TopologyConf, testbed.Conf{"testbed.components": r.scenario.Components, "testbed.meter.dir": r.meter})
	for _, name := range r.scenario.TopologyNames() {
		if err := r.SubmitApp(ctx, r.scenario.App, name, conf.With(following(setup.Advice, name))); err != nil {
			return err
		}
	}
	return nil
}

// warmUp starts at the fixed rate, so that the JIT has seen both paces.
func (r *run) warmUp(ctx context.Context) ([]testbed.Worker, error) {
	if err := r.Await(ctx, "every topology to ack", func() error {
		now, err := r.meter.read(r.scenario.TopologyNames())
		if err == nil && slices.Min(now.ackedByTopology) < int64(r.scenario.PacedTuplesPerSec) {
			err = fmt.Errorf("they have acked %v:\n%s", now.ackedByTopology, testbed.Tail(r.Nimbus.Log(), 10))
		}
		return err
	}); err != nil {
		return nil, err
	}
	workers, err := r.workers()
	if err != nil {
		return nil, err
	}
	r.compilers = findCompilers(workers)
	return workers, errors.Join(r.meter.pace(0), r.compilers.awaitQuiet(ctx, quietSteps))
}

func (r *run) workers() ([]testbed.Worker, error) {
	var all []testbed.Worker
	for _, name := range r.scenario.TopologyNames() {
		workers, err := r.Workers(name)
		if err != nil {
			return nil, err
		}
		all = append(all, workers...)
	}
	return all, nil
}

func (r *run) placement(ctx context.Context) (placement [][]cluster.Worker, err error) {
	snapshot, _, err := nimbusclient.TakeSnapshot(ctx, r.ClientConf(), cluster.RulesDefault, nil)
	if err != nil {
		return nil, err
	}
	supervisors := snapshot.SupervisorsByID()
	for _, topology := range snapshot.Topologies {
		for i := range topology.Workers {
			topology.Workers[i].Slot = cluster.Slot{Supervisor: supervisors[topology.Workers[i].Supervisor].Host}
		}
		cluster.SortWorkers(topology.Workers)
		placement = append(placement, topology.Workers)
	}
	return placement, nil
}

func following(advice []advise.Advice, topologyName string) testbed.Conf {
	executors := map[string]int{}
	conf := testbed.Conf{"testbed.executors": executors}
	for _, piece := range advice {
		if piece.Topology == topologyName {
			maps.Copy(executors, piece.Executors)
			for key, value := range piece.Config {
				conf[key] = int(value)
			}
		}
	}
	return conf
}

// profile also stops the daemon, which saves its profiles.
func (r *run) profile(ctx context.Context, outcome *Outcome) error {
	if strings.Contains(r.Nimbus.Log(), "fallback applied") {
		return errors.New("the shim fell back, so the placement is not the daemon's")
	}
	snapshot, err := bridge.Client{Conf: r.ClientConf()}.Snapshot(ctx)
	if err != nil {
		return err
	}
	outcome.Advice = slices.DeleteFunc(advise.Cluster(snapshot, scheduler.Options{Seed: scheduler.DefaultSeed}, func() {}), func(a advise.Advice) bool { return len(a.Config)+len(a.Executors) == 0 })
	for i := range snapshot.Supervisors {
		snapshot.Supervisors[i].ID, snapshot.Supervisors[i].Host = snapshot.Supervisors[i].Host, ""
	}
	for i := range snapshot.Topologies {
		snapshot.Topologies[i].Workers = nil
	}
	snapshot.Sort()
	outcome.Profiled = snapshot
	return r.Daemon.Stop()
}

// measureWarm starts a stage again if the JIT did. A change of pace can take code down a path that was never
// compiled, and under a small quota compiling it anew then takes much of the stage.
func (r *run) measureWarm(ctx context.Context, stage Stage) (Phase, error) {
	const attempts, mostJITShare, mostJITCores = 3, 0.1, 0.05
	for attempt := 1; ; attempt++ {
		if err := r.limit(func(host string) float64 { return stage.Cores[host] }); err != nil {
			return Phase{}, err
		}
		phase, jitCores, err := r.measure(ctx, stage)
		isWarm := true
		for host, cores := range jitCores {
			isWarm = isWarm && cores < min(mostJITCores, mostJITShare*stage.Cores[host])
		}
		if phase.Attempts = attempt; err != nil || isWarm || attempt == attempts {
			return phase, err
		}
		if err := errors.Join(r.limit(func(string) float64 { return float64(runtime.NumCPU()) }), r.compilers.awaitQuiet(ctx, 1)); err != nil {
			return Phase{}, err
		}
	}
}

func (r *run) limit(cores func(host string) float64) (err error) {
	for host, group := range r.Cgroups {
		err = errors.Join(err, group.Limit(cores(host)))
	}
	return err
}

func (r *run) measure(ctx context.Context, stage Stage) (phase Phase, jitCores map[string]float64, err error) {
	if err := errors.Join(r.meter.pace(stage.TuplesPerSec), sleep(ctx, settleTime)); err != nil {
		return Phase{}, nil, err
	}
	jit := r.compilers.watch()
	first, firstCPU, err := r.read()
	if err := errors.Join(err, sleep(ctx, time.Duration(stage.Secs)*time.Second)); err != nil {
		return Phase{}, nil, err
	}
	last, lastCPU, err := r.read()
	if err != nil {
		return Phase{}, nil, err
	}
	secs := last.at.Sub(first.at).Seconds()
	last.add(&first.counts, -1)
	phase = Phase{Failed: last.Failed, P50Millis: last.latencyMillis(0.5), P99Millis: last.latencyMillis(0.99), Cores: map[string]float64{}}
	for i, acked := range last.ackedByTopology {
		phase.TuplesPerSec = append(phase.TuplesPerSec, math.Round(float64(acked-first.ackedByTopology[i])/secs))
	}
	for host, used := range lastCPU {
		phase.Cores[host] = math.Round((used-firstCPU[host]).Seconds()/secs*1000) / 1000
	}
	return phase, jit(), nil
}

func (r *run) read() (*reading, map[string]time.Duration, error) {
	now, err := r.meter.read(r.scenario.TopologyNames())
	cpu := map[string]time.Duration{}
	for host, group := range r.Cgroups {
		used, failed := group.Used()
		cpu[host], err = used, errors.Join(err, failed)
	}
	return now, cpu, err
}
