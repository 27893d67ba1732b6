package bridge

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/insight"
	"stormbridge/simulator/workload"
)

var (
	soakMachines = flag.Int("machines", 4, "the size of TestAMonth's cluster")
	soakPeriod   = flag.Duration("period", 25*time.Hour, "the time between its rounds")
)

type footprint struct{ heapMB, diskMB, goroutines, events, decisions int }

func (o *operator) footprint() (f footprint) {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // Pools last for one collection.
	runtime.ReadMemStats(&memory)
	var bytes int64
	require.NoError(o.t, filepath.WalkDir(o.stateDir, func(path string, entry fs.DirEntry, err error) error {
		if info, statErr := entry.Info(); statErr == nil {
			bytes += info.Size()
		}
		if filepath.Ext(path) == ".gz" {
			f.decisions++
		}
		return err
	}))
	f.heapMB, f.diskMB, f.goroutines, f.events = int(memory.HeapAlloc>>20), int(bytes>>20), runtime.NumGoroutine(), len(o.daemon.history.events)
	return f
}

// The daemon's own handlers run on a simulated clock. Before each round, one host is replaced by a new one, and one
// topology by one with a new name, so whatever is kept by host or by topology and never dropped will grow.
func TestAMonth(t *testing.T) {
	o := newOperator(t, &memoryStore{leases: map[string]bool{}}, t.TempDir())
	o.daemon.assignments.out.SetOutput(io.Discard)
	_, err := o.daemon.history.file.Write(nil) // That starts the library's goroutine, which must be outside the clock's bubble.
	require.NoError(t, err)
	fillDecisions(t, o.stateDir)
	synctest.Test(t, func(t *testing.T) {
		rng, snapshot := rand.New(rand.NewPCG(1, 0)), workload.Site(1, *soakMachines, 0.5, true)
		var days []footprint
		for round, start := 0, time.Now(); len(days) < 30; round++ {
			time.Sleep(*soakPeriod)
			if snapshot = snapshot.ForMeasurements(); round > 0 {
				replaceSome(rng, snapshot, round)
			}
			snapshot.Sort()
			response := o.call("POST", "/v1/rounds", string(insight.Encoded(snapshot)))
			require.Equal(t, http.StatusOK, response.Code, response.Body)
			var reply roundReply
			require.NoError(t, json.Unmarshal(response.Body.Bytes(), &reply))
			o.report(fmt.Sprintf(`{"outcome": "applied", "plan": %q}`, reply.PlanID))
			if snapshot = snapshot.After(o.daemon.sight.plan); time.Since(start) > time.Duration(len(days)+1)*24*time.Hour {
				if len(days)%10 == 0 {
					require.NoError(t, o.daemon.review(false))
				}
				require.Equal(t, http.StatusOK, o.call("GET", "/metrics", "").Code)
				days = append(days, o.footprint())
			}
		}
		t.Logf("on days 10, 20 and 30: %+v", []footprint{days[9], days[19], days[29]})
		const eventsPerMB = 500 // The history fills up to its limit.
		assert.LessOrEqual(t, days[29].heapMB, days[9].heapMB*11/10+1+(days[29].events-days[9].events)/eventsPerMB)
		assert.LessOrEqual(t, days[29].goroutines, days[9].goroutines)
		assert.LessOrEqual(t, days[29].decisions, keptDecisions)
		assert.LessOrEqual(t, days[29].diskMB, keptDecisionBytes>>20+20)
	})
}

// fillDecisions leaves sparse files at both caps, as months of running would, so that each new decision must push old ones out.
func fillDecisions(t *testing.T, stateDir string) {
	for i := range keptDecisions {
		path := DecisionPath(stateDir, fmt.Sprintf("%012x", i))
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		require.NoError(t, os.WriteFile(path, nil, 0o600))
		require.NoError(t, os.Truncate(path, keptDecisionBytes/keptDecisions))
	}
}

func replaceSome(rng *rand.Rand, snapshot *cluster.Snapshot, round int) {
	host := &snapshot.Supervisors[rng.IntN(len(snapshot.Supervisors))]
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		t.Workers = slices.DeleteFunc(slices.Clone(t.Workers), func(w cluster.Worker) bool { return w.Supervisor == host.ID })
	}
	host.ID, host.Host = fmt.Sprint("id-", round), fmt.Sprint("host-", round)
	t := &snapshot.Topologies[rng.IntN(len(snapshot.Topologies))]
	t.ID, t.Name, t.Workers, t.FormerWorkers = fmt.Sprint("id-", round), fmt.Sprint("name-", round), nil, nil
}
