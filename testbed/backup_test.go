package testbed_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
	"stormbridge/testbed"
)

// copiesOn waits until every task has its copies on two hosts with agents, and gives the registry.
func (l *live) copiesOn(tasks int) (backups *nimbusclient.Backups) {
	l.t.Helper()
	l.await("the copies that the plan names", func() (err error) {
		if backups, err = nimbusclient.ReadBackups(l.ctx, l.ClientConf()); err != nil || len(backups.Registers) != tasks {
			return fmt.Errorf("there are %+v: %w", backups, err)
		}
		for _, stored := range backups.Registers {
			r := stored.Value
			if named := backups.Allocations[r.TopologyKey()].Value.HostsOf(r.Task); len(r.Hosts) != 2 || !slices.Equal(r.Hosts[1:], named) || backups.Agents[r.Hosts[0]].Address == "" {
				return fmt.Errorf("%v has copies on %v, and the plan names %v", r.Task, r.Hosts, named)
			}
		}
		return nil
	})
	return backups
}

func TestBackups(t *testing.T) {
	t.Parallel()
	// Tuples time out only after the test would have, so every recovery here is by replay. So do Nimbus's workers.
	l := newLiveWith(t, testbed.Options{Agents: true, Conf: testbed.Conf{"topology.message.timeout.secs": 600, "nimbus.task.timeout.secs": 600, "nimbus.task.launch.secs": 600}})
	t.Cleanup(func() {
		for host, agent := range l.Agents {
			if t.Failed() {
				t.Logf("%s:\n%s", host, testbed.Tail(agent.Log(), 20))
			}
		}
		if t.Failed() {
			t.Log(testbed.Tail(strings.Join(slices.DeleteFunc(strings.Split(l.WorkerLogs("tally"), "\n"), func(line string) bool {
				return !strings.Contains(line, "AgentClient") && !strings.Contains(line, "Exception") || strings.Contains(line, "Netty-Client") || len(line) > 1000
			}), "\n"), 60))
		}
	})
	l.must(l.StartDaemon(l.ctx))
	l.must(l.Start(l.ctx, nil))
	stages := []testbed.Stage{
		{ID: "read", Executors: 2}, {ID: "parse", Executors: 2},
		{ID: "count", Executors: 2, Kind: "tally", Grouping: "blocks"}, {ID: "window", Executors: 2, Kind: "window-tally", Grouping: "fields"},
	}
	conf := testbed.BackedUp.With(testbed.Conf{
		"testbed.wrapped": true, cluster.KeyWorkers: 2, cluster.KeyExactWorkers: true, cluster.KeyMaxWorkersPerHost: 1, cluster.KeyMaxSpoutPending: 2000,
		"topology.worker.childopts": "--add-opens=java.base/java.util.concurrent.atomic=ALL-UNNAMED", // Storm's serialiser needs it for persistent windows.
	})
	const tasks = 5 // With the checkpoint spout.
	var ledger *testbed.Ledger
	submit := func(conf testbed.Conf) {
		var err error
		ledger, err = l.SubmitAudited(l.ctx, "tally", stages, 500, conf)
		l.must(err)
	}
	losesNothing := func() {
		l.t.Helper()
		l.must(ledger.AwaitAcks(l.ctx, 3000))
		tally, err := ledger.Tally(l.ctx)
		l.must(err)
		require.Positive(l.t, tally.Acked)
		require.Zero(l.t, tally.Lost, "%+v", tally)
	}
	var workers []testbed.Worker
	l.step("each task gets the holder that the plan names", func() {
		submit(conf)
		losesNothing()
		workers = l.running("tally", 2)
		l.copiesOn(tasks)
		assert.Contains(l.t, l.AssignmentLog(), "holder assigned")
		explained, _, err := l.Verb(l.ctx, "explain", "tally")
		l.must(err)
		assert.Regexp(l.t, `backed up: .*count\[`, explained)
	})
	l.step("a worker that dies in a commit is restored, with the daemon down", func() {
		l.Daemon.Kill()
		l.must(ledger.CrashIn(l.ctx, "commit"))
		losesNothing()
		assert.Contains(l.t, l.WorkerLogs("tally"), "is restored from")
		l.must(l.StartDaemon(l.ctx))
	})
	l.step("a host that is lost with its disk is found dead, and its tasks are restored", func() {
		workers = l.running("tally", 2)
		l.must(l.AwaitLeading(l.ctx))
		l.must(l.LoseHost(workers[0].Host))
		l.events("tally", cluster.CauseSupervisorLost, 1)
		losesNothing()
		for _, stored := range l.copiesOn(tasks).Registers {
			assert.NotContains(l.t, stored.Value.Hosts, workers[0].Host)
		}
		assert.Contains(l.t, l.running("tally", 2), workers[1], "the healthy worker must not restart")
	})
	l.step("a redeploy with other task ids finds the state", func() {
		workers = l.running("tally", 2)
		l.must(l.KillTopology(l.ctx, "tally"))
		l.awaitWorkers("tally", 0)
		stages = stages[:3] // A window's stored tuples name their senders by task id.
		submit(conf.With(testbed.Conf{cluster.KeyAckers: 3, cluster.KeyWorkers: 1, "testbed.wrapped": false}))
		losesNothing()
	})
	l.step("a changed count of tasks is refused until the state is forgotten", func() {
		l.must(l.KillTopology(l.ctx, "tally"))
		stages[2].Executors = 3
		submit(conf.With(testbed.Conf{cluster.KeyWorkers: 1}))
		l.await("the refusal", func() error {
			if !strings.Contains(l.WorkerLogs("tally"), "is that of 2 tasks, and it now has 3") {
				return syscall.ENOENT
			}
			return nil
		})
		_, exitCode, _ := l.Verb(l.ctx, "forget", "tally", "count")
		require.Equal(l.t, 3, exitCode)
		_, _, err := l.Verb(l.ctx, "forget", "tally", "count", "--accept-loss", "tally")
		l.must(err)
		l.must(ledger.AwaitAcks(l.ctx, 1000))
		tally, err := ledger.Tally(l.ctx)
		l.must(err)
		assert.Positive(l.t, tally.Lost, "the audit must be able to see a loss")
	})
}
