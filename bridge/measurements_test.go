package bridge

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
)

const probeToken = "the-probes-own-token"

func tokenFile(t *testing.T, token string) string {
	path := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(path, []byte(token), 0o600))
	return path
}

func (s *shim) probe(path, token, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(s.t.Context(), http.MethodPost, path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	response := httptest.NewRecorder()
	s.probes.ServeHTTP(response, request)
	return response
}

const (
	loop        = `{"id": "loop-%d", "name": "loop", "components": [{"id": "x", "executors": 1}], "streams": [{"from": "x", "to": "x"}]%s}`
	loopWorkers = `, "workers": [{"supervisor": "id-a", "port": 6700, "executors": {"x": [0]}}]`
)

// measuredLoop is a daemon that has had two reports on the topology.
func measuredLoop(t *testing.T, storePath string) *shim {
	s := newShim(t, "")
	s.daemon.conf.ProbeTokenFile = tokenFile(t, probeToken)
	s.daemon.OpenProfiles(storePath)
	s.round(fmt.Sprintf(loop, 1, loopWorkers))
	for _, secs := range []int{10, 20} {
		response := s.probe("/v1/probes", probeToken, fmt.Sprintf(`{"protocol": 1, "topology": "loop-1", "port": 6700, "cores": 2, "round_ns": 3,
			"uptime_ms": %[1]de3, "heap_max_bytes": 1, "later_field": 1, "executors": [{"component": "x", "cpu_ns": %[1]d, "executed": %[1]de3,
			"sent": [{"stream": "default", "to": "x", "tuples": %[1]de3}]}]}`, secs))
		require.JSONEq(t, `{"taken": true}`, response.Body.String())
	}
	return s
}

func (s *shim) stop() {
	ended, end := context.WithCancel(s.t.Context())
	end()
	s.daemon.saveUntilDone(ended)
}

func TestAProfileOutlivesTheDaemonAndTheTopology(t *testing.T) {
	path := filepath.Join(t.TempDir(), "profiles.db")
	measuredLoop(t, path).stop()
	s := newShim(t, "")
	s.daemon.OpenProfiles(path)
	defer s.stop()
	s.apply(fmt.Sprintf(loop, 2, ""))
	assert.Contains(t, s.logged(), `basis="the probe's measurements"`)

	snapshot, err := cluster.DecodeSnapshot(s.call("GET", "/v1/snapshot", "").Body.Bytes())
	require.NoError(t, err)
	assert.InDelta(t, 1000, *snapshot.Topologies[0].Streams[0].TuplesPerSec, 0)
	assert.InDelta(t, 200, snapshot.Supervisors[0].Measured.CPU, 0)
}

func TestADaemonWhoseStoreIsDamagedSaysSoAndStillMeasures(t *testing.T) {
	s := measuredLoop(t, tokenFile(t, strings.Repeat("no store", 5000)))
	assert.Contains(t, s.own.String(), "cannot keep profiles")
	assert.Contains(t, s.call("GET", "/readyz", "").Body.String(), "is damaged")
	s.round("")
	s.apply(fmt.Sprintf(loop, 2, ""))
	assert.Contains(t, s.logged(), `basis="the probe's measurements"`)
}

func TestWhatIsMeasuredBetweenRoundsDoesNotSpoilAPreparedPlan(t *testing.T) {
	s := measuredLoop(t, filepath.Join(t.TempDir(), "profiles.db"))
	defer s.stop()
	s.round("")
	expected, err := cluster.DecodeSnapshot([]byte(snapshotOf(fmt.Sprintf(loop, 2, ""))))
	require.NoError(t, err)
	s.daemon.addMeasurements(expected)
	s.daemon.planner.prepare(expected)
	clear(s.daemon.measurements.known.Profiles)
	s.apply(fmt.Sprintf(loop, 2, ""))
	assert.Contains(t, s.logged(), `prepared=true basis="the probe's measurements"`)
}

func TestAProbeCanReportAndNothingElse(t *testing.T) {
	const shimToken = "the-shims-own-token"
	s := newShim(t, tokenFile(t, shimToken))
	s.daemon.conf.ProbeTokenFile = tokenFile(t, probeToken)
	for _, c := range []struct {
		path, token, body string
		want              int
	}{
		{"/v1/rounds", probeToken, snapshotOf(""), http.StatusNotFound},
		{"/v1/probes", shimToken, "{}", http.StatusUnauthorized},
		{"/v1/probes", probeToken, `{"protocol": 2}`, http.StatusBadRequest},
		{"/v1/probes", probeToken, `{"protocol": 1, "cores": -1}`, http.StatusBadRequest},
		{"/v1/probes", probeToken, strings.Repeat(" ", 5<<20), http.StatusRequestEntityTooLarge},
	} {
		assert.Equal(t, c.want, s.probe(c.path, c.token, c.body).Code, c.path)
	}
	assert.Equal(t, 1, strings.Count(s.own.String(), "\n"), "a thousand workers with one fault must not fill the log")
	assert.Equal(t, http.StatusUnauthorized, s.call("GET", "/v1/snapshot", "", "Authorization", "Bearer "+probeToken).Code)

	require.NoError(t, os.WriteFile(s.daemon.conf.ProbeTokenFile, []byte(shimToken), 0o600))
	assert.Equal(t, http.StatusUnauthorized, s.call("POST", "/v1/rounds", snapshotOf(""), "Authorization", "Bearer "+shimToken).Code)
}
