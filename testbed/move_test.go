package testbed_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/control"
	"stormbridge/insight"
	"stormbridge/nimbusclient"
	"stormbridge/testbed"
)

const auditPace = 150

// moves is a cluster with an unacked topology, whose every lost tuple would show.
type moves struct {
	*live
	ledger *testbed.Ledger
	store  *nimbusclient.Store
}

func TestMoves(t *testing.T) {
	t.Parallel()
	slots := func() testbed.Conf { return testbed.Conf{"supervisor.slots.ports": make([]any, 5)} }
	l := &moves{live: newLiveWith(t, testbed.Options{
		Supervisors: map[string]testbed.Conf{"host-a": slots(), "host-b": slots()}, ProbePeriodSecs: 1, SecondDaemon: true,
		Conf: testbed.Conf{cluster.KeyCooldownSecs: 2},
	})}
	unacked := testbed.Conf{"topology.acker.executors": 0}

	l.step("in shadow mode the old scheduler places, with no daemon", func() {
		l.must(l.Start(l.ctx, testbed.Conf{cluster.KeyClusterMode: "shadow"}))
		stages := []testbed.Stage{{ID: "read", Executors: 2}, {ID: "work", Executors: 6, Grouping: "fields", Work: 300_000}, {ID: "tick-off", Executors: 2, Grouping: "fields"}}
		var err error
		l.ledger, err = l.SubmitAudited(l.ctx, "audited", stages, auditPace, unacked.With(testbed.Conf{"topology.workers": 2, cluster.KeyExactWorkers: true}))
		l.must(err)
		l.must(l.ledger.AwaitActive(l.ctx))
		assert.Contains(l.t, l.Nimbus.Log(), "stormbridge shadows the default scheduler")
		assert.NotContains(l.t, l.Nimbus.Log(), "fallback")
		l.store, err = nimbusclient.OpenStore(l.ClientConf())
		l.must(err)
		t.Cleanup(l.store.Close)
	})
	l.step("the daemon reports on it, and takes no order that it could not keep", func() {
		l.must(l.StartDaemon(l.ctx))
		l.must(l.AwaitLeading(l.ctx))
		assert.Contains(l.t, l.verb("status"), "shadow mode, default rules: 1 topology, 2 workers on 2 hosts")
		l.refused("shadow mode", "drain", "host-b")
		l.Nimbus.Kill()
		l.must(l.StartNimbus(l.ctx, nil))
		l.status("audited", "Fully scheduled by stormbridge")
	})
	l.step("a drain loses nothing, with the daemon killed at every step", func() {
		before := l.workers()
		l.verb("drain", "host-b", "--detach", "--why", "new disks")
		for _, step := range control.Steps {
			l.awaitStep(step)
			l.Daemon.Kill()
			l.must(l.StartDaemon(l.ctx))
		}
		l.must(l.AwaitLeading(l.ctx))
		assert.Contains(l.t, l.verb("drain", "host-b"), "host-b: drained")
		assert.Equal(l.t, control.ByCounts, l.state().Outcomes[0].Drained)
		assert.Subset(l.t, l.workers(), notOn("host-b", before))
		assert.Equal(l.t, l.workers(), notOn("host-b", l.workers()))
		l.audit()
	})
	l.step("what would lose a window or state is refused with the reason", func() {
		for kind, conf := range map[string]testbed.Conf{"window": unacked, "stateful": unacked.With(testbed.Conf{"topology.acker.executors": 1})} {
			stages := []testbed.Stage{{ID: "read", Executors: 1}, {ID: "hold", Executors: 1, Kind: kind}, {ID: "tick-off", Executors: 1}}
			_, err := l.SubmitAudited(l.ctx, kind, stages, 0, conf)
			l.must(err)
			assert.Contains(l.t, l.events(kind, cluster.CauseNew, 1)[0].To, "host-a", "the other is cordoned")
		}
		l.verb("pause", "audited")
		l.verb("uncordon", "host-b")
		l.refused("hold in windows", "drain", "host-a")
		assert.Contains(l.t, l.verb("explain", "stateful"), "keeps in memory alone; to go ahead, add --accept-loss stateful")
		l.must(errors.Join(l.KillTopology(l.ctx, "window"), l.KillTopology(l.ctx, "stateful")))
		l.verb("uncordon", "host-a")
		l.verb("resume", "audited")
	})
	var proposal *cluster.Move
	l.step("with the daemon gone for good, the shim ends the pause", func() {
		var err error
		proposal, err = l.AwaitProposal(l.ctx, "audited")
		l.must(err)
		before := l.workers()
		l.verb("apply", proposal.ID, "--detach")
		l.awaitStep(control.Draining)
		l.Daemon.Kill()
		l.must(l.ledger.AwaitActive(l.ctx))
		l.await("the shim's word", func() error { return l.Nimbus.Logged("stormbridge resumed audited") })
		l.must(l.StartDaemon(l.ctx))
		l.events("audited", control.FailedLeaseEnded, 1)
		assert.Equal(l.t, before, l.workers())
	})
	l.step("a move and the orders outlive the leader and its daemon", func() {
		standby, err := l.StartSecondNimbus(l.ctx)
		l.must(err)
		l.verb("mode", "audited", "propose")
		proposal, err = l.AwaitProposal(l.ctx, "audited")
		l.must(err)
		l.verb("apply", proposal.ID, "--detach")
		l.awaitStep(control.Draining)
		l.Daemon.Kill()
		l.Nimbus.Kill()
		l.must(l.StartNimbus(l.ctx, nil)) // As a standby now. It is the only seed, through which supervisors find the leader.
		l.Nimbus, l.Daemon = standby.Nimbus, standby.Daemon
		l.await("the move to end", func() error {
			if state := l.state(); state.Moving != nil {
				return fmt.Errorf("it is %s", state.Moving.Step)
			}
			return nil
		})
		outcome := insight.ProgressOf(l.state(), proposal.ID).Outcome
		require.Empty(l.t, outcome.Text)
		assert.Len(l.t, notOn("host-a", l.workers()), 1)
		assert.Equal(l.t, cluster.Propose, l.state().Orders["audited"].Mode)
		l.audit()
		l.refused("is not proposed now", "apply", proposal.ID, "--url", standby.URL)
	})
	l.step("every decision replays, with no cluster", func() {
		paths, err := filepath.Glob(filepath.Join(l.Dir, "state", "decisions", "*"))
		l.must(err)
		for _, e := range l.allEvents() {
			if e.Plan != "" {
				assert.Contains(l.t, paths, filepath.Join(l.Dir, "state", "decisions", e.Plan+".json.gz"))
			}
		}
		for _, path := range paths {
			assert.Contains(l.t, l.cli("replay", path), "The same to the byte")
		}
	})
	l.step("doctor finds a jar in the wrong place", func() {
		right, wrong := filepath.Join(l.Dir, "extlib-daemon", "stormbridge-scheduler.jar"), filepath.Join(l.Dir, "stormbridge-scheduler.jar")
		l.must(errors.Join(os.Rename(right, wrong), l.StartDaemon(l.ctx)))
		printed, exitCode, _ := l.Verb(l.ctx, "doctor", "--storm-home", l.Dir)
		assert.Equal(l.t, 2, exitCode)
		assert.Contains(l.t, printed, wrong+" is not on Nimbus's class path")
		l.must(os.Rename(wrong, right))
		assert.Contains(l.t, l.verb("doctor", "--storm-home", l.Dir), "leads, by the rules of the default scheduler")
	})
}

func (l *moves) verb(arguments ...string) string {
	l.t.Helper()
	printed, _, err := l.Verb(l.ctx, arguments...)
	l.must(err)
	return printed
}

func (l *moves) refused(why string, arguments ...string) {
	l.t.Helper()
	_, exitCode, err := l.Verb(l.ctx, arguments...)
	require.ErrorContains(l.t, err, why)
	assert.Equal(l.t, 3, exitCode)
}

func (l *moves) state() *control.State {
	stored, err := l.store.Load()
	l.must(err)
	state, err := control.Decode(stored)
	l.must(err)
	return state
}

// awaitStep polls quickly, since some steps last a fifth of a second.
func (l *moves) awaitStep(step control.Step) {
	l.t.Helper()
	require.Eventually(l.t, func() bool {
		m := l.state().Moving
		return m != nil && m.Step == step
	}, 2*time.Minute, 5*time.Millisecond, "the step %s", step)
}

func (l *moves) workers() []testbed.Worker {
	workers, err := l.Workers("audited")
	l.must(err)
	return workers
}

func (l *moves) audit() {
	account, err := l.ledger.Audit(l.ctx, 10*time.Second, auditPace)
	l.must(err)
	assert.Positive(l.t, account.Emitted)
	assert.Zero(l.t, account.Unseen, "tuples lost of %d", account.Emitted)
}
