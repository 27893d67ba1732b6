package testbed_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/bridge"
	"stormbridge/cluster"
	"stormbridge/testbed"
)

// secrets go into each topology's conf. The groupings sample has one more, in a component's.
var secrets = testbed.Conf{"db.password": "topology-secret", "topology.worker.childopts": "-Dpassword=childopts-secret"}

// TestDefaultRules follows an operator from trying stormbridge to living with it.
func TestDefaultRules(t *testing.T) {
	t.Parallel()
	l := newLive(t, nil)
	var orders []testbed.Worker

	l.step("a cluster runs under Storm's default scheduler", func() {
		l.must(l.Start(l.ctx, testbed.Conf{"storm.scheduler": nil, "stormbridge.replaces": nil}))
		l.must(l.Submit(l.ctx, "orders", "orders", secrets))
		orders = l.running("orders", 3)
	})
	l.step("every server listens on loopback alone", l.checkLoopback)
	l.step("snapshot and plan try it with no shim", func() {
		path := filepath.Join(l.t.TempDir(), "live.yaml")
		l.cli("snapshot", "--storm-conf", l.ConfPath(), "-o", path)
		text, err := os.ReadFile(path)
		l.must(err)
		assert.NotContains(l.t, string(text), "secret")
		table := l.cli("plan", path)
		assert.Contains(l.t, table, "orders: 12 executors in 3 workers on 3 hosts")
		assert.Contains(l.t, table, fmt.Sprint(orders[0].Host, ":", orders[0].Port))
		assert.Contains(l.t, table, "No change.")
		assert.Contains(l.t, l.cli("plan", "--rebalance", path), "why: ")
		for _, stream := range l.topology("orders").Streams {
			assert.Positive(l.t, *stream.TuplesPerSec)
		}
	})
	l.step("the shim takes over with no restart", func() {
		l.must(l.StartDaemon(l.ctx))
		l.Nimbus.Kill()
		l.must(l.StartNimbus(l.ctx, nil))
		l.status("orders", "Fully scheduled by stormbridge: 12 executors in 3 workers on 3 hosts")
		assert.Equal(l.t, orders, l.running("orders", 3))
		assert.Empty(l.t, l.AssignmentLog())
		assert.Equal(l.t, http.StatusOK, l.get("/readyz"))
	})
	l.step("a new topology is placed, from a plan that the watch had ready", func() {
		l.checkPreparedPlan(testbed.Conf{"topology.workers": 1})
	})
	l.step("a rebalance that changes the workers and executors", func() {
		l.rebalanceOrders("-n", "2", "-e", "parse=6")
		events := l.events("orders", cluster.CauseRebalance, 2)
		assert.Equal(l.t, 3, events[0].Restarts+events[1].Restarts)
		orders = l.running("orders", 2)
		assert.Equal(l.t, 15*128, orders[0].HeapMB+orders[1].HeapMB, "the heap follows what is packed")
	})
	l.step("a rebalance with nothing to gain restarts nothing", func() {
		l.rebalanceOrders()
		assert.Equal(l.t, "workers kept", l.events("orders", cluster.CauseRebalance, 1)[0].Message)
		assert.Equal(l.t, orders, l.running("orders", 2))
	})
	l.step("with the daemon killed, a rebalance restarts nothing, and one that resizes takes effect", func() {
		l.Daemon.Kill()
		l.status("orders", "in fallback")
		l.rebalanceOrders()
		assert.Equal(l.t, orders, l.running("orders", 2))
		l.rebalanceOrders("-n", "6", "-e", "parse=12")
		assert.Equal(l.t, 12, l.topology("orders").ComponentsByID()["parse"].Executors)
		orders = l.running("orders", 6)
	})
	l.step("the daemon comes back, logs what it missed, and moves nothing", func() {
		l.must(l.StartDaemon(l.ctx))
		l.status("orders", "Fully scheduled by stormbridge")
		assert.Contains(l.t, l.events("orders", cluster.CauseFallback, 2+6)[0].Why, "Connection refused")
		assert.Equal(l.t, orders, l.running("orders", 6))
	})
	l.step("a lost supervisor is repaired, and the other workers keep their process ids", func() {
		orders = l.checkRepair("orders", orders)
	})
	l.step("with the daemon hung, a new topology runs and nothing moves", func() {
		l.checkDaemonFault(orders, "no reply within 3000 ms", func() { l.must(l.Daemon.Freeze()) }, func() { l.must(l.Daemon.Thaw()) })
	})
	l.step("with nothing installed, the daemon measures through Nimbus's stats", func() {
		l.must(l.Daemon.Stop())
		l.DaemonConf = nil
		l.must(l.StartDaemon(l.ctx))
		l.awaitRound()
		var topology *cluster.Topology
		l.await("a window to close", func() error {
			topologies := l.snapshot("--daemon").Topologies
			if topology = &topologies[len(topologies)-1]; topology.Measured.Source != cluster.SourceThrift {
				return errors.New("none has")
			}
			return nil
		})
		require.Equal(l.t, "orders", topology.Name)
		for _, stream := range topology.Streams {
			assert.InEpsilon(l.t, 3*100, *stream.TuplesPerSec, 0.8, "each spout emits at most every 10 ms")
		}
		assert.Equal(l.t, "Nimbus's stats, with busy time for CPU, and declared figures for the CPU of read", topology.Basis().Text)
	})
	l.step("the manual's commands work", func() { l.followManual("supervisor-large") })
	l.step("no password reached the daemon", l.checkNoSecrets)
}

func TestRASRules(t *testing.T) {
	t.Parallel()
	l := newLive(t, testbed.Conf{"stormbridge.replaces": "ras", "supervisor.resources.map": map[string]any{"licences": 2}})
	var orders []testbed.Worker
	// Each executor asks for 128 MB, so the heap cap, and not topology.workers, makes three workers.
	conf := testbed.Conf{"topology.workers": 1, "topology.acker.executors": 3, "topology.worker.max.heap.size.mb": 640}
	withinHeapCap := func() {
		for _, worker := range orders {
			assert.LessOrEqual(l.t, worker.HeapMB, 640)
		}
	}

	l.step("a topology is sized from its resources", func() {
		l.must(l.StartDaemon(l.ctx))
		l.must(l.Start(l.ctx, nil))
		l.must(l.Submit(l.ctx, "orders", "orders", conf))
		plan := l.events("orders", cluster.CauseNew, 3)[0].Plan
		orders = l.running("orders", 3)
		withinHeapCap()
		l.status("orders", "[plan "+plan+"]")
		assert.Contains(l.t, l.Nimbus.Log(), "stormbridge plan "+plan+" applied")
	})
	l.step("one that cannot fit says why, in the log and the UI", func() {
		l.must(l.Submit(l.ctx, "tiny", "greedy", testbed.Conf{"topology.component.cpu.pcore.percent": 500}))
		why := l.events("greedy", cluster.UnplacedTooLarge, 1)[0].Why
		l.status("greedy", why)
		l.must(l.KillTopology(l.ctx, "greedy"))
		l.events("greedy", cluster.CauseKilled, 1)
	})
	l.step("the UI has its resources", func() {
		resources, err := l.Resources(l.ctx, "orders")
		l.must(err)
		assert.Equal(l.t, "requested 120 CPU and 1536 MB, assigned 120 CPU and 1536 MB", resources)
	})
	l.step("a new topology gets the ackers that RAS would give it", func() {
		l.must(l.Submit(l.ctx, "orders", "unset", testbed.Conf{"topology.workers": 1, "topology.worker.max.heap.size.mb": 384, "topology.stormbridge.tags": "none"}))
		l.events("unset", cluster.UnplacedTags, 1)
		topologies := l.snapshot().Topologies
		assert.Equal(l.t, 7, topologies[len(topologies)-1].ComponentsByID()[cluster.AckerID].Executors, "18 tasks and an acker, at three to a worker")
		l.must(l.KillTopology(l.ctx, "unset"))
		l.events("unset", cluster.CauseKilled, 1)
	})
	l.step("an urgent topology evicts the one that is in its way, which comes back after it", func() {
		allLicences := testbed.Conf{"topology.acker.executors": 0, "topology.component.resources.map": map[string]int{"licences": 2}}
		l.must(l.Submit(l.ctx, "tiny", "batch", allLicences))
		l.awaitWorkers("batch", 3)
		l.must(l.Submit(l.ctx, "tiny", "urgent", allLicences.With(testbed.Conf{"topology.priority": 0})))
		assert.Equal(l.t, 3, l.events("batch", cluster.CauseEvicted, 1)[0].Restarts)
		l.status("batch", "not placed (shortage)")
		l.awaitWorkers("batch", 0)
		l.topology("urgent")
		l.must(l.KillTopology(l.ctx, "urgent"))
		l.topology("batch")
		l.must(l.KillTopology(l.ctx, "batch"))
		l.events("batch", cluster.CauseKilled, 1)
		assert.Equal(l.t, orders, l.running("orders", 3))
	})
	l.step("generic resources, from a plan that the watch had ready", func() {
		l.checkPreparedPlan(testbed.Conf{"topology.workers": 1, "topology.worker.max.heap.size.mb": 2048})
	})
	l.step("a lost supervisor is repaired, and the other workers keep their process ids", func() {
		orders = l.checkRepair("orders", orders)
		withinHeapCap()
	})
	l.step("a rebalance to more executors", func() {
		l.rebalanceOrders("-e", "parse=6")
		l.events("orders", cluster.CauseRebalance, 1)
		orders = l.running("orders", len(l.topology("orders").Workers))
		withinHeapCap()
	})
	l.step("with the daemon killed, a rebalance restarts nothing, and one that resizes takes effect", func() {
		l.Daemon.Kill()
		l.rebalanceOrders()
		assert.Equal(l.t, orders, l.running("orders", len(orders)))
		l.rebalanceOrders("-e", "parse=12")
		topology := l.topology("orders")
		assert.Equal(l.t, 12, topology.ComponentsByID()["parse"].Executors)
		orders = l.running("orders", len(topology.Workers))
		withinHeapCap()
	})
	l.step("with nonsense on the daemon's port, a new topology runs and nothing moves", func() {
		listener, err := new(net.ListenConfig).Listen(l.ctx, "tcp", l.DaemonAddress())
		l.must(err)
		impostor := &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte(`{"protocol": 1, "topologies": {"orders": {"assign": [{"port": -1}]}}}`))
		})}
		defer impostor.Close()
		l.checkDaemonFault(orders, "reply rejected", func() { go func() { _ = impostor.Serve(listener) }() }, func() {
			l.must(impostor.Close())
			l.must(l.StartDaemon(l.ctx))
		})
	})
}

// checkPreparedPlan also shows that Thrift and ZooKeeper give the very snapshot that the shim sends, for a
// graph with every grouping and kind of request: a prepared plan is used for no other.
func (l *live) checkPreparedPlan(conf testbed.Conf) {
	conf["db.password"], conf["topology.acker.resources.onheap.memory.mb"], conf["topology.eventlogger.executors"] = "topology-secret", 100, 1
	conf["topology.metrics.consumer.register"] = []any{map[string]any{"class": "org.apache.storm.metric.LoggingMetricsConsumer", "parallelism.hint": 1}}
	// A round that starts within milliseconds of the submit beats the watch, so it gets three chances.
	for attempt := 1; ; attempt++ {
		name := fmt.Sprint("groupings-", attempt)
		l.must(l.Submit(l.ctx, "groupings", name, conf))
		prepared := l.events(name, cluster.CauseNew, 1)[0].Prepared
		topology := l.topology(name)
		tagged := slices.IndexFunc(topology.Workers, func(w cluster.Worker) bool { return len(w.Executors["local"]) > 0 })
		assert.Equal(l.t, "supervisor-medium", l.snapshot().Hosts().Of(topology.Workers[tagged].Supervisor), "it alone has the tag")
		var groupings []cluster.Grouping
		for _, stream := range topology.Streams {
			groupings = append(groupings, stream.Grouping)
		}
		assert.ElementsMatch(l.t, cluster.Groupings, groupings)
		l.running(name, len(topology.Workers))
		l.must(l.KillTopology(l.ctx, name))
		l.events(name, cluster.CauseKilled, 1)
		if prepared {
			return
		}
		require.Less(l.t, attempt, 3, "no plan was ready")
	}
}

func (l *live) checkRepair(name string, before []testbed.Worker) []testbed.Worker {
	const lost = "supervisor-small"
	healthy := notOn(lost, before)
	require.Less(l.t, len(healthy), len(before))
	l.Supervisors[lost].Kill()
	repair := l.events(name, cluster.CauseSupervisorLost, 1)[0]
	assert.Contains(l.t, repair.From, lost)
	assert.Zero(l.t, repair.Restarts)
	after := l.running(name, len(l.topology(name).Workers))
	assert.Subset(l.t, after, healthy)
	assert.Equal(l.t, after, notOn(lost, after))
	return after
}

func (l *live) checkDaemonFault(orders []testbed.Worker, cause string, begin, end func()) {
	begin()
	l.must(l.Submit(l.ctx, "tiny", "meanwhile", testbed.Conf{"topology.workers": 1}))
	meanwhile := l.running("meanwhile", 1)
	l.status("meanwhile", cause)
	end()
	assert.Contains(l.t, l.events("meanwhile", cluster.CauseFallback, 1)[0].Why, cause)
	l.status("meanwhile", "Fully scheduled by stormbridge")
	assert.Equal(l.t, meanwhile, l.running("meanwhile", 1))
	assert.Equal(l.t, orders, l.running("orders", len(orders)))
	assert.True(l.t, l.Nimbus.Running())
	assert.False(l.t, slices.ContainsFunc(l.allEvents(), func(e event) bool { return e.Topology == "meanwhile" && e.Reason == "new" }),
		"a plan that Nimbus never took must not be logged")
}

func (l *live) checkNoSecrets() {
	file, err := os.ReadFile(filepath.Join(l.Dir, "state", "assignments.log"))
	l.must(err)
	assert.Equal(l.t, l.AssignmentLog(), string(file))
	token, err := os.ReadFile(filepath.Join(l.Dir, "token"))
	l.must(err)
	require.Contains(l.t, l.Nimbus.Log(), "topology-secret", "Nimbus itself has it")
	assert.NotContains(l.t, l.AssignmentLog()+l.Daemon.Log(), "-secret")
	assert.NotContains(l.t, l.AssignmentLog()+l.Daemon.Log()+l.Nimbus.Log(), strings.TrimSpace(string(token)))
}

func (l *live) get(path string) int { return l.call(http.MethodGet, l.DaemonAddress()+path, "") }

func (l *live) call(method, address, authorization string) int {
	request, err := http.NewRequestWithContext(l.ctx, method, "http://"+address, nil)
	l.must(err)
	request.Header.Set("Authorization", authorization)
	response, err := http.DefaultClient.Do(request)
	l.must(err)
	l.must(response.Body.Close())
	return response.StatusCode
}

func (l *live) awaitReadiness(want int) {
	l.await(fmt.Sprint("/readyz to answer ", want), func() error {
		if l.get("/readyz") != want {
			return errors.New("it does not")
		}
		return nil
	})
}

func (l *live) awaitRound() {
	l.await("a round", func() error {
		_, err := bridge.Client{Conf: l.ClientConf()}.Snapshot(l.ctx)
		return err
	})
}
