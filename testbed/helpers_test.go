package testbed_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/testbed"
)

// live is a real cluster in a test.
type live struct {
	*testbed.Cluster
	t   *testing.T
	ctx context.Context
	// seen counts the events that the test has looked at.
	seen int
}

// skipOutsideCI lets a user's machine pass over what it cannot run. CI must run it.
func skipOutsideCI(t *testing.T, reason string) {
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("boots a real Storm cluster; `make test-live` runs it")
	}
}

func newLive(t *testing.T, conf testbed.Conf) *live {
	return newLiveWith(t, testbed.Options{Conf: conf})
}

func newLiveWith(t *testing.T, options testbed.Options) *live {
	skipIfShort(t)
	options.JSONLog = true
	if !testbed.Isolated() { // The probe's test measures spinning.
		conf := maps.Clone(testbed.Sleepy)
		maps.Copy(conf, options.Conf)
		options.Conf = conf
	}
	c, err := testbed.New(t.Context(), options)
	if errors.Is(err, testbed.ErrNotBuilt) {
		skipOutsideCI(t, err.Error())
	}
	require.NoError(t, err)
	// A placement that went by measurements would differ from run to run, so the daemon does not get round to any.
	c.DaemonConf = testbed.Conf{"executor.metrics.frequency.secs": 3600}
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	t.Cleanup(func() {
		interrupted := context.Cause(ctx) != context.Cause(t.Context()) //nolint:errorlint // Only a signal makes them differ.
		if t.Failed() && !interrupted {
			t.Log("assignment log:\n", c.AssignmentLog())
			for _, process := range []*testbed.Process{c.Daemon, c.Nimbus} {
				if process != nil {
					t.Logf("%s:\n%s", process.LogPath, testbed.Tail(process.Log(), 40))
				}
			}
		}
		c.Close()
		if stop(); interrupted {
			os.Exit(130)
		}
	})
	return &live{Cluster: c, t: t, ctx: ctx}
}

// step runs one part of a story, which ends at the first that fails.
func (l *live) step(name string, run func()) {
	story := l.t
	defer func() { l.t = story }()
	if !story.Run(name, func(t *testing.T) { l.t = t; run() }) {
		story.FailNow()
	}
}

func (l *live) must(err error) {
	l.t.Helper()
	require.NoError(l.t, err)
}

func (l *live) await(what string, check func() error) {
	l.t.Helper()
	l.must(l.Await(l.ctx, what, check))
}

// running waits for a topology to have so many worker JVMs, with tuples flowing through them.
func (l *live) running(name string, count int) []testbed.Worker {
	l.t.Helper()
	var workers []testbed.Worker
	matchesAssignment := func() error {
		stats, err := l.Stats(l.ctx, name)
		if err != nil {
			return err
		}
		var assigned, alive []int
		for _, executor := range stats.Executors {
			assigned = append(assigned, executor.Port)
		}
		if workers, err = l.Workers(name); err != nil {
			return err
		}
		for _, worker := range workers {
			alive = append(alive, worker.Port)
		}
		if slices.Sort(assigned); len(workers) != count || !slices.Equal(slices.Compact(assigned), alive) {
			return fmt.Errorf("ports %v are assigned, and the JVMs are %v", assigned, workers)
		}
		return nil
	}
	l.await(fmt.Sprint(count, " workers of ", name), matchesAssignment)
	_, err := l.AwaitFlow(l.ctx, name)
	l.must(err)
	l.must(matchesAssignment())
	return workers
}

// awaitWorkers waits for JVMs alone.
func (l *live) awaitWorkers(name string, count int) {
	l.t.Helper()
	l.await(fmt.Sprint(count, " JVMs of ", name), func() error {
		workers, err := l.Workers(name)
		if err == nil && len(workers) != count {
			err = fmt.Errorf("there are %v", workers)
		}
		return err
	})
}

// status waits for the text in Storm's UI to hold some words.
func (l *live) status(name, words string) {
	l.t.Helper()
	l.await("the status of "+name, func() error {
		stats, err := l.Stats(l.ctx, name)
		if err == nil && !strings.Contains(stats.SchedulerStatus, words) {
			err = fmt.Errorf("%q lacks %q", stats.SchedulerStatus, words)
		}
		return err
	})
}

// rebalanceOrders also checks that every executor has a slot after that very round.
func (l *live) rebalanceOrders(arguments ...string) {
	l.t.Helper()
	l.must(l.Rebalance(l.ctx, "orders", arguments...))
	topology := l.topology("orders")
	require.Zero(l.t, topology.UnplacedCount(topology.Workers))
}

type event struct {
	Message  string `json:"msg"`
	Plan     string `json:"plan"`
	Topology string `json:"topology"`
	Reason   string `json:"reason"`
	From     string `json:"from"`
	To       string `json:"to"`
	Why      string `json:"why"`
	Basis    string `json:"basis"`
	Restarts int    `json:"restarts"`
	Prepared bool   `json:"prepared"`
}

func (l *live) allEvents() []event {
	var events []event
	for line := range strings.Lines(l.AssignmentLog()) {
		var e event
		if strings.HasSuffix(line, "\n") {
			l.must(json.Unmarshal([]byte(line), &e))
			events = append(events, e)
		}
	}
	return events
}

// events waits for at least so many new events of a topology with a reason.
func (l *live) events(name string, reason cluster.Code, count int) (found []event) {
	l.t.Helper()
	var all []event
	l.await(fmt.Sprint(count, " events for ", name, " with the reason ", reason), func() error {
		all = l.allEvents()
		found = slices.DeleteFunc(slices.Clone(all[l.seen:]), func(e event) bool { return e.Topology != name || e.Reason != string(reason) })
		if len(found) < count {
			return fmt.Errorf("there are %d", len(found))
		}
		return nil
	})
	l.seen = slices.Index(all[l.seen:], found[len(found)-1]) + l.seen + 1
	return found
}

func (l *live) cli(arguments ...string) string {
	l.t.Helper()
	command := exec.CommandContext(l.ctx, l.Binary(), arguments...)
	var stderr strings.Builder
	command.Stderr = &stderr
	out, err := command.Output()
	require.NoError(l.t, err, stderr.String())
	return string(out)
}

func (l *live) snapshot(flags ...string) *cluster.Snapshot {
	l.t.Helper()
	snapshot, err := cluster.ReadSnapshot("live", strings.NewReader(l.cli(append([]string{"snapshot", "--storm-conf", l.ConfPath()}, flags...)...)))
	l.must(err)
	return snapshot
}

// topology waits for it to be wholly placed, since the daemon logs a plan before Nimbus has stored it.
func (l *live) topology(name string) (placed *cluster.Topology) {
	l.t.Helper()
	l.await("the assignment of "+name, func() error {
		for _, t := range l.snapshot().Topologies {
			if t.Name == name && t.UnplacedCount(t.Workers) == 0 {
				placed = &t
				return nil
			}
		}
		return fmt.Errorf("%s is not wholly placed", name)
	})
	return placed
}

func notOn(host string, workers []testbed.Worker) []testbed.Worker {
	return slices.DeleteFunc(slices.Clone(workers), func(w testbed.Worker) bool { return w.Host == host })
}
