package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"stormbridge/cluster"
	"stormbridge/control"
	"stormbridge/insight"
	"stormbridge/testbed"
)

// moveConf is Storm's stock timing throughout. A new supervisor settles for half of the cool-down.
var moveConf = testbed.Conf{"nimbus.monitor.freq.secs": nil, "supervisor.worker.shutdown.sleep.secs": nil, cluster.KeyCooldownSecs: 10}

var sleepy = testbed.Sleepy.With(testbed.Conf{cluster.KeyExactWorkers: true})

// replayPatience outlasts the two message timeouts after which a lost tuple is replayed.
const replayPatience = 70 * time.Second

// mover is a cluster in which one audited topology at a time is moved.
type mover struct {
	*testbed.Cluster
	ctx    context.Context
	name   string
	ledger *testbed.Ledger
	pace   int
}

func newMover(ctx context.Context, options testbed.Options, hosts int, nimbusConf testbed.Conf) (*mover, error) {
	options.Conf, options.ProbePeriodSecs, options.Supervisors = testbed.Conf{}, probePeriodSecs, map[string]testbed.Conf{}
	for _, conf := range []testbed.Conf{stockConf, moveConf} {
		maps.Copy(options.Conf, conf) // With would drop the keys that are put back to their defaults.
	}
	for number := 1; number <= hosts; number++ {
		options.Supervisors[fmt.Sprint("host-", number)] = testbed.Conf{"supervisor.slots.ports": make([]any, slotsEach)}
	}
	c, err := testbed.New(ctx, options)
	if err != nil {
		return nil, err
	}
	if err = c.StartDaemon(ctx); err == nil {
		err = c.Start(ctx, nimbusConf)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return &mover{Cluster: c, ctx: ctx}, nil
}

func (m *mover) submit(name string, stages []testbed.Stage, pace int, conf testbed.Conf) (err error) {
	m.name, m.pace = name, pace
	if m.ledger, err = m.SubmitAudited(m.ctx, name, stages, pace, conf); err != nil {
		return err
	}
	return m.ledger.AwaitActive(m.ctx)
}

func (m *mover) verb(arguments ...string) error {
	_, _, err := m.Verb(m.ctx, arguments...)
	return err
}

func (m *mover) apply() error {
	proposal, err := m.AwaitProposal(m.ctx, m.name)
	if err != nil {
		return err
	}
	return m.verb("apply", proposal.ID)
}

// moved is what came of a change.
type moved struct {
	testbed.Account
	restarts, workers int
}

// watch counts restarts in the process table, and the pause and the lost tuples at the spouts.
func (m *mover) watch(patience time.Duration, change func() error) (result moved, err error) {
	before, err := m.Workers(m.name)
	if err := errors.Join(err, m.ledger.ForgetPauses()); err != nil {
		return result, err
	}
	if err := change(); err != nil {
		return result, err
	}
	if result.Account, err = m.ledger.Audit(m.ctx, patience, m.pace); err != nil {
		return result, err
	}
	after, err := m.Workers(m.name)
	result.workers = len(before)
	result.restarts = len(slices.DeleteFunc(before, func(w testbed.Worker) bool { return slices.Contains(after, w) }))
	return result, err
}

var movedColumns = []string{"Restarts", "Pause, s", "Lost", "Replayed", "Of"}

func (r moved) cells() []string {
	return []string{fmt.Sprint(r.restarts, " of ", r.workers), fmt.Sprintf("%.0f", r.LongestPause.Seconds()), fmt.Sprint(r.Unseen), fmt.Sprint(r.Replayed), fmt.Sprint(r.Emitted)}
}

func head(out io.Writer, titles ...string) {
	fmt.Fprintln(out)
	row(out, titles...)
	row(out, slices.Repeat([]string{"---"}, len(titles))...)
}

// TakeOver lets the default scheduler place the chain of the scenario "uneven", flat out under quotas, and applies one proposal.
func TakeOver(ctx context.Context, out io.Writer) error {
	m, err := newMover(ctx, testbed.Options{Cgroups: true, StockWorkers: true}, 4, testbed.Conf{cluster.KeyClusterMode: "shadow"})
	if err != nil {
		return err
	}
	defer m.Close()
	stages := []testbed.Stage{{ID: "stage0", Executors: 2, PayloadBytes: 100}, {ID: "stage1", Executors: 6}, {ID: "stage2", Executors: 5}, {ID: "stage3", Executors: 3}, {ID: "stage4", Executors: 4}}
	if err := m.submit("uneven", stages, testbed.FlatOut, testbed.Conf{"topology.workers": 8, "topology.max.spout.pending": 1000}); err != nil {
		return err
	}
	before, err := m.saturated()
	if m.Nimbus.Kill(); err != nil {
		return err
	}
	if err := cmp.Or(m.StartNimbus(ctx, nil), m.awaitMode(cluster.Propose)); err != nil {
		return err
	}
	result, err := m.watch(replayPatience, m.apply)
	if err != nil {
		return err
	}
	after, err := m.saturated()
	head(out, append([]string{"Tuples a second before", "After", "Gain"}, movedColumns...)...)
	row(out, append([]string{show(before, 0), show(after, 0), show(after/before, 2) + "x"}, result.cells()...)...)
	if err == nil && (after < 2*before || result.Unseen > 0) {
		return errors.New("target missed: twice the throughput, with nothing lost")
	}
	return err
}

func (m *mover) awaitMode(mode cluster.Mode) error {
	return m.Await(m.ctx, "the mode "+string(mode), func() error {
		status, err := testbed.VerbJSON[insight.Status](m.ctx, m.Cluster, "status")
		if err == nil && status.Mode != mode {
			err = fmt.Errorf("it is %s", status.Mode)
		}
		return err
	})
}

// saturated warms up with no quota, and leaves the quota on.
func (m *mover) saturated() (tuplesPerSec float64, err error) {
	const stageTime = 30 * time.Second
	limit := func(cores float64) error {
		return (&run{Cluster: m.Cluster}).limit(func(string) float64 { return cores })
	}
	workers, err := m.Workers(m.name)
	if err := errors.Join(err, limit(float64(runtime.NumCPU())), findCompilers(workers).awaitQuiet(m.ctx, quietSteps), limit(standardCores), sleep(m.ctx, settleTime)); err != nil {
		return 0, err
	}
	first, err := m.ledger.Read()
	if err := errors.Join(err, sleep(m.ctx, stageTime)); err != nil {
		return 0, err
	}
	last, err := m.ledger.Read()
	return float64(last.Emitted-first.Emitted) / stageTime.Seconds(), err
}

// Drains takes a host from under each kind of topology in turn, if its name holds the given text.
func Drains(ctx context.Context, out io.Writer, named string) (missed error) {
	m, err := newMover(ctx, testbed.Options{}, 2, nil)
	if err != nil {
		return err
	}
	defer m.Close()
	const pace = 1000
	acked, unacked := testbed.Conf{"topology.acker.executors": 2, "topology.max.spout.pending": 5000}, testbed.Conf{"topology.acker.executors": 0}
	head(out, append([]string{"Topology", "Outcome"}, movedColumns...)...)
	for _, kind := range []struct {
		name, stage string
		pace        int
		conf        testbed.Conf
	}{
		{"acked", "", pace, acked}, {"unacked", "", pace, unacked}, {"acked-saturated", "", testbed.FlatOut, acked}, {"unacked-saturated", "", testbed.FlatOut, unacked},
		{"acked-no-probe", "", pace, acked.With(testbed.Conf{"topology.auto.task.hooks": []string{}})},
		{"acked-windowed", "window", pace, acked}, {"unacked-windowed", "window", pace, unacked},
		{"acked-output-backup", "", pace, acked.With(testbed.Conf{"testbed.wrapped": true})},
		// Storm does not register what its checkpoints send between workers.
		{"stateful", "stateful", pace, acked.With(testbed.Conf{"topology.kryo.register": []string{"org.apache.storm.spout.CheckPointState$Action"}})},
	} {
		if !strings.Contains(kind.name, named) {
			continue
		}
		stages := []testbed.Stage{{ID: "read", Executors: 2}, {ID: "work", Executors: 2, Kind: kind.stage, Grouping: "fields", Work: 10_000}, {ID: "tick-off", Executors: 2, Grouping: "fields"}}
		if err := cmp.Or(m.submit(kind.name, stages, kind.pace, sleepy.With(kind.conf, testbed.Conf{"topology.workers": 2})), m.AwaitLeading(ctx), m.awaitWhole()); err != nil {
			return err
		}
		outcome := "refused"
		result, err := m.watch(replayPatience, func() error {
			_, exitCode, err := m.Verb(ctx, "drain", "host-2")
			if _, loss, isRefused := strings.Cut(fmt.Sprint(err), "the move would lose "); exitCode == 3 && isRefused {
				loss, _, _ = strings.Cut(loss, ";")
				outcome += ", or it would lose " + loss
				return m.verb("uncordon", "host-2")
			}
			events, unread := testbed.VerbJSON[[]insight.Event](ctx, m.Cluster, "history", kind.name)
			for _, evidence := range []control.Evidence{control.ByCounts, control.ByAcks, control.ByReplay} {
				if slices.ContainsFunc(events, func(e insight.Event) bool { return e.Fields["why"] == evidence.String() }) {
					outcome = "moved, by " + string(evidence)
				}
			}
			return errors.Join(err, unread, m.verb("uncordon", "host-2"))
		})
		if err := errors.Join(err, m.KillTopology(ctx, kind.name)); err != nil {
			return fmt.Errorf("%s: %w", kind.name, err)
		}
		if row(out, append([]string{kind.name, outcome}, result.cells()...)...); result.Unseen > 0 {
			missed = errors.New("target missed: no tuple lost")
		}
	}
	return missed
}

// awaitWhole waits until the daemon has seen the topology's workers, and no other's.
func (m *mover) awaitWhole() error {
	return m.Await(m.ctx, "the daemon to see "+m.name, func() error {
		status, err := testbed.VerbJSON[insight.Status](m.ctx, m.Cluster, "status")
		if err == nil && (len(status.Topologies) != 1 || status.Topologies[0].Name != m.name || status.Topologies[0].Basis.Code != cluster.BasisMeasured) {
			err = fmt.Errorf("it has %+v", status.Topologies)
		}
		return err
	})
}

// Joins gives an unacked topology of eight workers on three hosts a fourth, by `storm rebalance` and by a move.
func Joins(ctx context.Context, out io.Writer) error {
	head(out, append([]string{"A host joins"}, movedColumns...)...)
	var results []moved
	for _, way := range []struct {
		name   string
		change func(*mover) error
	}{
		{"`storm rebalance`", func(m *mover) error { return m.Rebalance(ctx, m.name, "-w", "30") }},
		{"`storm rebalance -w 0`", func(m *mover) error { return m.Rebalance(ctx, m.name) }},
		{"`stormbridge apply`", func(m *mover) error {
			m.Nimbus.Kill()
			return cmp.Or(m.StartNimbus(ctx, nil), m.awaitMode(cluster.Propose), m.apply())
		}},
	} {
		result, err := join(ctx, way.change)
		if err != nil {
			return fmt.Errorf("%s: %w", way.name, err)
		}
		results = append(results, result)
		row(out, append([]string{way.name}, result.cells()...)...)
	}
	if stock, ours := results[0], results[2]; ours.restarts > min(2, stock.restarts/2) || ours.Unseen > 0 || ours.LongestPause > stock.LongestPause {
		return errors.New("target missed: two restarts and half of a rebalance's at most, nothing lost, and no longer a pause")
	}
	return nil
}

func join(ctx context.Context, change func(*mover) error) (moved, error) {
	const late, pace = "host-4", 200
	m, err := newMover(ctx, testbed.Options{Late: []string{late}}, 4, testbed.Conf{cluster.KeyClusterMode: "shadow"})
	if err != nil {
		return moved{}, err
	}
	defer m.Close()
	stages := []testbed.Stage{{ID: "read", Executors: 8}, {ID: "work", Executors: 16, Grouping: "fields", Work: 100_000}, {ID: "tick-off", Executors: 8, Grouping: "fields"}}
	conf := sleepy.With(testbed.Conf{"topology.workers": 8, "topology.acker.executors": 0})
	if err := cmp.Or(m.submit("joined", stages, pace, conf), m.awaitWhole(), m.StartSupervisor(late), m.AwaitSupervisors(ctx)); err != nil {
		return moved{}, err
	}
	return m.watch(15*time.Second, func() error {
		if err := change(m); err != nil {
			return err
		}
		// Routes can be stale for as long, after the workers are up.
		return cmp.Or(m.Await(ctx, "a worker on "+late, func() error {
			workers, err := m.Workers(m.name)
			if err == nil && (len(workers) != 8 || !slices.ContainsFunc(workers, func(w testbed.Worker) bool { return w.Host == late })) {
				err = fmt.Errorf("there are %v", workers)
			}
			return err
		}), m.ledger.AwaitActive(ctx), sleep(ctx, 20*time.Second))
	})
}
