package testbed_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/testbed"
)

func twoHosts() map[string]testbed.Conf {
	return map[string]testbed.Conf{"host-a": {"supervisor.slots.ports": make([]any, 2)}, "host-b": {"supervisor.slots.ports": make([]any, 2)}}
}

// submitCounting submits a topology of one worker, whose state is backed up if there are agents.
func (l *live) submitCounting(own testbed.Conf) *testbed.Ledger {
	stages, conf := []testbed.Stage{{ID: "read", Executors: 1}, {ID: "count", Executors: 1}}, testbed.Conf{cluster.KeyWorkers: 1, cluster.KeyBoltSpins: 0}
	if len(l.Agents) > 0 {
		stages[1].Kind, stages[1].Grouping, conf = "tally", "blocks", conf.With(testbed.BackedUp, own)
	}
	ledger, err := l.SubmitAudited(l.ctx, "counting", stages, 200, conf)
	l.must(err)
	l.must(ledger.AwaitAcks(l.ctx, 200))
	return ledger
}

func (l *live) onlyWorker() testbed.Worker {
	l.awaitWorkers("counting", 1)
	workers, err := l.Workers("counting")
	l.must(err)
	return workers[0]
}

func (l *live) awaitProbe() {
	l.await("the probe's measurements", func() error {
		if printed, _, err := l.Verb(l.ctx, "snapshot", "--daemon"); !strings.Contains(printed, `"source":"probe"`) {
			return errors.Join(err, errors.New("it has none"))
		}
		return nil
	})
}

// drainAndAudit moves the worker to the other host.
func (l *live) drainAndAudit(ledger *testbed.Ledger) {
	host := l.onlyWorker().Host
	l.must(l.AwaitLeading(l.ctx))
	l.await("the drain", func() error { _, _, err := l.Verb(l.ctx, "drain", host); return err })
	assert.NotEqual(l.t, host, l.onlyWorker().Host)
	l.must(ledger.AwaitAcks(l.ctx, 200))
	tally, err := ledger.Tally(l.ctx)
	l.must(err)
	assert.Equal(l.t, testbed.Tally{Acked: max(tally.Acked, 400), Doubled: tally.Doubled}, tally)
}

func (l *live) checkNoPassword() {
	printed := l.AssignmentLog() + l.Daemon.Log()
	for _, agent := range l.Agents {
		printed += agent.Log()
	}
	for _, verb := range [][]string{{"doctor"}, {"status"}, {"snapshot", "--daemon"}} {
		out, _, err := l.Verb(l.ctx, verb...)
		printed += fmt.Sprint(out, err)
	}
	assert.NotContains(l.t, printed, testbed.Password)
}

func TestDigestAndOurTLS(t *testing.T) {
	t.Parallel()
	followSecured(t, testbed.Options{Security: testbed.Digest})
}

func followSecured(t *testing.T, options testbed.Options) *live {
	options.Agents, options.ProbePeriodSecs, options.Supervisors, options.Conf = true, 1, twoHosts(), testbed.Conf{cluster.KeyCooldownSecs: 2}
	l := newLiveWith(t, options)
	var ledger *testbed.Ledger
	var stranger *zk.Conn
	root := l.ClientConf().OwnRoot()

	l.step("the daemon closes a root that was made before ZooKeeper was secured", func() {
		l.must(l.StartZooKeeper(l.ctx))
		var err error
		stranger, _, err = zk.Connect([]string{fmt.Sprint("127.0.0.1:", l.ClientConf().ZooKeeperPort)}, 10*time.Second, zk.WithLogInfo(false))
		l.must(err)
		t.Cleanup(stranger.Close)
		l.await("a session", func() error { _, _, err := stranger.Exists("/"); return err })
		for _, path := range []string{"/stormbridge", root, root + "/leases"} {
			_, err = stranger.Create(path, nil, 0, zk.WorldACL(zk.PermAll))
			l.must(err)
		}
		l.must(errors.Join(l.StartDaemon(l.ctx), l.StartHost("host-a"), l.StartHost("host-b"), l.StartNimbus(l.ctx, nil), l.AwaitSupervisors(l.ctx), l.AwaitLeading(l.ctx)))
		for _, path := range []string{root, root + "/leases", root + "/state"} {
			_, err = stranger.Set(path, nil, -1)
			require.ErrorIs(l.t, err, zk.ErrNoAuth, path)
		}
	})
	l.step("a topology is placed, backed up and read", func() {
		ledger = l.submitCounting(nil)
		assert.Len(l.t, l.topology("counting").Workers, 1)
	})
	l.step("our own links switch to TLS under a running worker", func() {
		before := l.onlyWorker()
		l.Nimbus.Kill()
		l.must(errors.Join(l.SwitchOnOurTLS(), l.Daemon.Stop(), os.Remove(filepath.Join(l.Dir, "state", "profiles.db")), l.StartDaemon(l.ctx)))
		for host, agent := range l.Agents {
			l.must(errors.Join(agent.Stop(), l.StartAgent(host)))
		}
		l.must(l.StartNimbus(l.ctx, nil))
		l.awaitProbe()
		l.must(ledger.AwaitAcks(l.ctx, 200))
		assert.Equal(l.t, before, l.onlyWorker())
	})
	l.step("a caller needs the authority, and a worker's token drains nothing", func() {
		_, _, err := l.Verb(l.ctx, "status", "--url", "http://"+l.DaemonAddress())
		require.Error(l.t, err)
		_, _, err = l.Verb(l.ctx, "status", "--ca-file", "/etc/ssl/certs/ca-certificates.crt")
		require.ErrorContains(l.t, err, "certificate")
		_, _, err = l.Verb(l.ctx, "drain", "host-a", "--token-file", l.ProbeTokenPath())
		require.ErrorContains(l.t, err, "the token is missing or wrong")
	})
	l.step("a drain moves its state", func() { l.drainAndAudit(ledger) })
	l.step("no password is shown", l.checkNoPassword)
	return l
}

func TestSASL(t *testing.T) {
	t.Parallel()
	l := newLiveWith(t, testbed.Options{Security: testbed.SASL, ProbePeriodSecs: 1, Supervisors: twoHosts(), Conf: testbed.Conf{cluster.KeyCooldownSecs: 2}})
	var ledger *testbed.Ledger
	l.step("the shim places, and the probe measures", func() {
		l.must(errors.Join(l.StartDaemon(l.ctx), l.Start(l.ctx, nil)))
		ledger = l.submitCounting(nil)
		l.events("counting", cluster.CauseNew, 1)
		l.awaitProbe()
	})
	l.step("what needs Thrift says why not", func() {
		before := l.onlyWorker()
		for _, verb := range [][]string{{"snapshot"}, {"doctor"}, {"doctor", "--removal"}, {"drain", before.Host}} {
			printed, _, err := l.Verb(l.ctx, verb...)
			assert.Contains(l.t, fmt.Sprint(printed, err), "needs SASL (DigestSaslTransportPlugin)", verb)
		}
		l.must(ledger.AwaitAcks(l.ctx, 200))
		assert.Equal(l.t, before, l.onlyWorker())
	})
	l.step("a lost host is repaired", func() {
		l.Supervisors[l.onlyWorker().Host].Kill()
		l.events("counting", cluster.CauseSupervisorLost, 1)
		l.must(ledger.AwaitAcks(l.ctx, 200))
	})
	l.step("no password is shown", l.checkNoPassword)
}
