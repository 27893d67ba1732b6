package testbed_test

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/testbed"
)

// isolated runs the test again in a network namespace, and reports whether this is that run.
func isolated(t *testing.T) bool {
	if testbed.Isolated() {
		return true
	}
	skipIfShort(t)
	if out, err := exec.CommandContext(t.Context(), "unshare", "--net", "ip", "link").CombinedOutput(); err != nil {
		skipOutsideCI(t, fmt.Sprintf("needs root and iproute2, for network namespaces: %v: %s", err, out))
	}
	out, err := testbed.Isolate(t.Context(), "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$").CombinedOutput()
	t.Log("in its namespace:\n", string(out))
	require.NoError(t, err)
	return false
}

// TestProbe has the workers in another network namespace than the daemon, as on other machines.
func TestProbe(t *testing.T) {
	if !isolated(t) {
		return
	}
	slots := func() testbed.Conf { return testbed.Conf{"supervisor.slots.ports": make([]any, 2)} }
	l := newLiveWith(t, testbed.Options{
		Supervisors: map[string]testbed.Conf{"far-1": slots(), "far-2": slots()}, ProbePeriodSecs: 1,
		Conf: testbed.Conf{"stormbridge.heap.follows.packing": nil},
	})
	const tuplesPerSec, payloadBytes = 200, 500
	submit := func(heavyExecutors int) {
		l.must(l.SubmitApp(l.ctx, "chain", "chain", testbed.Conf{
			"topology.workers": 2, "topology.acker.executors": 1, "topology.max.spout.pending": 100, "testbed.meter.dir": l.Dir,
			"testbed.components": []map[string]any{
				{"id": "read", "executors": 1, "payload_bytes": payloadBytes},
				{"id": "heavy", "executors": heavyExecutors, "grouping": "fields", "work": 500_000},
				{"id": "light", "executors": 2, "grouping": "fields"},
			},
		}))
	}
	var workers []testbed.Worker

	l.step("two keys switch it on, for a topology that knows nothing of it", func() {
		l.must(os.WriteFile(filepath.Join(l.Dir, "pace"), binary.LittleEndian.AppendUint64(nil, tuplesPerSec), 0o600))
		l.must(l.StartDaemon(l.ctx))
		l.must(l.Start(l.ctx, nil))
		submit(2)
		assert.Equal(l.t, "declared figures, since nothing is measured yet", l.events("chain", cluster.CauseNew, 2)[0].Basis)
		workers = l.running("chain", 2)
	})
	l.step("it measures rates, sizes, heap, machines, and CPU without the spinning", func() {
		var snapshot *cluster.Snapshot
		l.await("the probe's measurements", func() error {
			snapshot = l.snapshot("--daemon")
			if topology := &snapshot.Topologies[0]; topology.Measured.Source != cluster.SourceProbe || topology.Streams[0].BytesPerTuple == nil {
				return fmt.Errorf("it has %+v", topology.Measured)
			}
			return nil
		})
		topology := &snapshot.Topologies[0]
		assert.InEpsilon(l.t, tuplesPerSec, *topology.Streams[0].TuplesPerSec, 0.5)
		assert.InDelta(l.t, payloadBytes, *topology.Streams[0].BytesPerTuple, 50)
		assert.Len(l.t, topology.Streams, 2+4, "with the ackers' streams")
		components := topology.ComponentsByID()
		assert.Less(l.t, 3*components["light"].CPUUsed.At(0), components["heavy"].CPUUsed.At(0), "both spin about as much as the one works")
		assert.Less(l.t, topology.Measured.HeapUsed, 1.0)
		for _, supervisor := range snapshot.Supervisors {
			assert.Positive(l.t, supervisor.Measured.CPU)
			assert.Positive(l.t, supervisor.Measured.Speed)
		}
		assert.Equal(l.t, true, snapshot.Config[cluster.KeyHeapFollowsPacking], "no supervisor has a literal -Xmx")
	})
	l.step("its token does nothing else, and no other token reports", func() {
		assert.Equal(l.t, http.StatusNotFound, l.post(l.ProbeAddress()+"/v1/rounds", l.ProbeTokenPath()))
		assert.Equal(l.t, http.StatusUnauthorized, l.post(l.DaemonAddress()+"/v1/rounds", l.ProbeTokenPath()))
		assert.Equal(l.t, http.StatusUnauthorized, l.post(l.DaemonAddress()+"/v1/reports", l.ProbeTokenPath()))
		assert.Equal(l.t, http.StatusUnauthorized, l.post(l.ProbeAddress()+"/v1/probes", filepath.Join(l.Dir, "token")))
	})
	l.step("workers go on with the daemon hung, gone, or answering without end", func() {
		l.must(l.Daemon.Freeze())
		assert.Equal(l.t, workers, l.running("chain", 2))
		l.must(l.Daemon.Thaw())
		l.must(l.Daemon.Stop())
		assert.Equal(l.t, workers, l.running("chain", 2))
		calls := l.answerWithoutEnd(l.ProbeAddress())
		l.await("both probes to call again and again", func() error {
			if calls.Load() < 4 {
				return fmt.Errorf("%d calls", calls.Load())
			}
			return nil
		})
		assert.Equal(l.t, workers, l.running("chain", 2))
	})
	l.step("a new daemon places the resubmitted topology by its profile", func() {
		l.must(l.KillTopology(l.ctx, "chain"))
		l.must(l.StartDaemon(l.ctx))
		l.await("the topology to go", func() error {
			if _, err := l.Stats(l.ctx, "chain"); !errors.Is(err, testbed.ErrNoTopology) {
				return errors.New("it is still there")
			}
			return nil
		})
		submit(3)
		assert.Equal(l.t, "the probe's measurements", l.events("chain", cluster.CauseNew, 1)[0].Basis)
	})
}

func (l *live) post(address, tokenPath string) int {
	token, err := os.ReadFile(tokenPath)
	l.must(err)
	return l.call(http.MethodPost, address, "Bearer "+strings.TrimSpace(string(token)))
}

// answerWithoutEnd serves until the step ends, and counts its calls.
func (l *live) answerWithoutEnd(address string) *atomic.Int32 {
	listener, err := new(net.ListenConfig).Listen(l.ctx, "tcp", address)
	l.must(err)
	calls := new(atomic.Int32)
	impostor := &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		_, _ = io.Copy(w, rand.Reader)
	})}
	go func() { _ = impostor.Serve(listener) }()
	l.t.Cleanup(func() { _ = impostor.Close() })
	return calls
}
