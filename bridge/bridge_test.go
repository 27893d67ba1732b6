package bridge

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

// shim calls a daemon as the Java one does.
type shim struct {
	t               *testing.T
	daemon          *Daemon
	handler, probes http.Handler
	log, own        bytes.Buffer
}

func newShim(t *testing.T, tokenFile string) *shim {
	s := &shim{t: t}
	events, err := NewLogger(&s.log, "text")
	require.NoError(t, err)
	own, err := NewLogger(&s.own, "text")
	require.NoError(t, err)
	conf := nimbusclient.DefaultConf()
	conf.TokenFile = tokenFile
	s.daemon = New(conf, NewAssignmentLog(events), own)
	s.handler, s.probes = s.daemon.Handler(), s.daemon.ProbeHandler()
	return s
}

func (s *shim) call(method, path, body string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(s.t.Context(), method, "http://127.0.0.1:6680"+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response := httptest.NewRecorder()
	s.handler.ServeHTTP(response, request)
	return response
}

func snapshotOf(topologies string) string {
	return `{"format": 1, "rules": "ras", "gone_hosts": {"id-b": "node-b"},
		"supervisors": [{"id": "id-a", "host": "node-a", "ports": [6700, 6701]}], "topologies": [` + topologies + `]}`
}

func (s *shim) round(topologies string) (reply roundReply) {
	response := s.call("POST", "/v1/rounds", snapshotOf(topologies))
	require.Equal(s.t, http.StatusOK, response.Code, response.Body)
	require.NoError(s.t, json.Unmarshal(response.Body.Bytes(), &reply))
	return reply
}

func (s *shim) report(report string) {
	response := s.call("POST", "/v1/reports", report)
	require.Equal(s.t, http.StatusOK, response.Code, response.Body)
}

func (s *shim) apply(topologies string) roundReply {
	reply := s.round(topologies)
	s.report(fmt.Sprintf(`{"outcome": "applied", "plan": %q}`, reply.PlanID))
	return reply
}

// logged returns the assignment log since the last call, without its times.
func (s *shim) logged() string {
	defer s.log.Reset()
	return regexp.MustCompile(`(?m)^time="[^"]*" `).ReplaceAllString(s.log.String(), "")
}

func orders(more string) string {
	return `{"id": "orders-1-2", "name": "orders", "components": [{"id": "parse", "executors": 4}]` + more + `}`
}

const (
	onA = `{"supervisor": "id-a", "port": 6700, "executors": {"parse": [0, 1]}}`
	onB = `{"supervisor": "id-b", "port": 6700, "executors": {"parse": [2, 3]}}`
	all = `{"supervisor": "id-a", "port": 6700, "executors": {"parse": [0, 1, 2, 3]}}`
)

func TestARepairIsLoggedOnceNimbusHasTakenIt(t *testing.T) {
	s := newShim(t, "")
	reply := s.round(orders(`, "workers": [` + onA + `], "former_workers": [` + onB + `]`))
	assert.Equal(t, topologyReply{
		Status: "Fully scheduled by stormbridge: 4 executors in 2 workers on 1 host",
		Assign: []cluster.Worker{{Slot: cluster.Slot{Supervisor: "id-a", Port: 6701}, Executors: cluster.Executors{"parse": {2, 3}}}},
	}, reply.Topologies["orders-1-2"])
	assert.Empty(t, s.logged())

	s.report(fmt.Sprintf(`{"outcome": "applied", "plan": %q}`, reply.PlanID))
	assert.Equal(t, `level=info msg="worker assigned" plan=`+reply.PlanID+` topology=orders reason=supervisor_lost move="parse[2-3]" `+
		`from="node-b:6700" to="node-a:6701" restarts=0 remote="0%" headroom=Nx prepared=false basis="declared figures, since nothing is measured yet" `+
		`why="randommove from packed slices, the best of 2 by the simulator"`+"\n", regexp.MustCompile(`[\d.]+x `).ReplaceAllString(s.logged(), "Nx "))
}

func TestASettledClusterGivesNoChangeAndNoLog(t *testing.T) {
	s := newShim(t, "")
	for range 3 {
		reply := s.round(orders(`, "workers": [` + all + `]`))
		assert.Equal(t, roundReply{Protocol: 1, Base: reply.Base, Topologies: map[string]topologyReply{
			"orders-1-2": {Status: "Fully scheduled by stormbridge: 4 executors in 1 worker on 1 host"},
		}}, reply)
	}
	assert.Empty(t, s.logged())

	s.apply(orders(`, "former_workers": [` + all + `]`))
	assert.Regexp(t, `^level=info msg="workers kept" plan=\w+ topology=orders reason=rebalance restarts=0 why=.*\n$`, s.logged())
	s.round("")
	assert.Equal(t, `level=info msg="topology gone" topology=orders reason=killed from="node-a:6700"`+"\n", s.logged())
}

func TestARoundMaySayOnlyWhatChanged(t *testing.T) {
	s := newShim(t, "")
	other := `{"id": "other", "components": [{"id": "x", "executors": 1}]}`
	changes := func(base, gone, supervisors, topologies string) *httptest.ResponseRecorder {
		return s.call("POST", "/v1/changes", fmt.Sprintf(`{"base": %q, %s "changed": {"format": 1, "rules": "ras", "gone_hosts": {"id-b": "node-b"},
			"supervisors": [%s], "topologies": [%s]}}`, base, gone, supervisors, topologies))
	}
	assert.Equal(t, http.StatusConflict, changes("", "", "", "").Code, "a daemon that has just started holds no round")

	whole := s.round(orders(`, "workers": [`+all+`]`) + "," + other)
	base := s.round(orders(`, "workers": [`+all+`]`) + `, {"id": "killed", "components": [{"id": "x", "executors": 1}]}`).Base
	var reply roundReply
	require.NoError(t, json.Unmarshal(changes(base, `"gone_topologies": ["killed"],`, "", other).Body.Bytes(), &reply))
	assert.Equal(t, whole.PlanID, reply.PlanID, "the id is a digest of the snapshot")
	assert.Equal(t, http.StatusConflict, changes(base, "", "", "").Code, "only the last round is held")

	require.NoError(t, json.Unmarshal(changes(reply.Base, `"gone_supervisors": ["id-a"],`, `{"id": "id-c", "ports": [1]}`, "").Body.Bytes(), &reply))
	assert.Equal(t, cluster.Slot{Supervisor: "id-c", Port: 1}, reply.Topologies["other"].Assign[0].Slot)
	assert.NotContains(t, s.own.String(), "request refused")
}

func TestAnEvictionIsLoggedWithItsCause(t *testing.T) {
	s := newShim(t, "")
	reply := s.apply(orders(`, "workers": [`+all+`]`) + `, {"id": "urgent", "config": {"topology.priority": 0}, "components": [{"id": "x", "executors": 1, "cpu": 400}]}`)
	assert.Equal(t, "urgent", reply.Topologies["orders-1-2"].EvictedFor)
	assert.Equal(t, []cluster.Slot{{Supervisor: "id-a", Port: 6700}}, reply.Topologies["orders-1-2"].Free)
	assert.Regexp(t, `msg="workers evicted" plan=\w+ topology=orders reason=evicted from="node-a:6700" restarts=1 why="urgent needs the room`, s.logged())
}

func TestReasonsThatLastAreLoggedOnce(t *testing.T) {
	s := newShim(t, "")
	stuck := orders(`, "config": {"topology.worker.max.heap.size.mb": 100, "topology.stormbridge.workers.exakt": true}`)
	reply := s.round(stuck).Topologies["orders-1-2"]
	assert.True(t, reply.Incomplete)
	assert.Contains(t, reply.Status, "4 of 4 executors not placed (heap_cap)")
	assert.Regexp(t, `^level=warning msg="setting ignored" reason=bad_setting .*exakt.*\nlevel=error msg="not placed" .* reason=heap_cap .*\n$`, s.logged())
	s.round(stuck)
	assert.Empty(t, s.logged())
}

func TestWhatTheShimRefusedOrDidAloneIsLogged(t *testing.T) {
	s := newShim(t, "")
	id := s.round(orders("")).PlanID
	s.report(fmt.Sprintf(`{"outcome": "rejected", "plan": %q, "cause": "a:1 is occupied"}`, id))
	assert.Equal(t, `level=error msg="plan not applied" plan=`+id+` reason=rejected why="a:1 is occupied"`+"\n", s.logged())
	s.report(`{"outcome": "fallback", "cause": "refused", "time_ms": 1000000000000,
		"workers": [{"topology": "orders", "to": "node-a:6700", "executors": {"parse": [1, 0]}}]}`)
	assert.Contains(t, s.log.String(), `time="2001-09-0`)
	assert.Equal(t, `level=warning msg="worker assigned" topology=orders reason=fallback move="parse[0-1]" to="node-a:6700" why=refused`+"\n", s.logged())
}

func TestNamesStayTextAndPasswordsStayOut(t *testing.T) {
	s := newShim(t, "")
	reply := s.apply(`{"id": "x", "name": "a\nlevel=error \u001b[2J", "components": [{"id": "b\n", "executors": 1}],
		"config": {"db.password": "hunter2", "topology.worker.childopts": "-Dp=hunter2 -Xmx64m"}}`)
	log := s.logged()
	assert.Equal(t, 2, strings.Count(log, "\n"), log)
	assert.Contains(t, log, "reason=fixed_heap")
	assert.NotContains(t, log, "\x1b")
	assert.NotContains(t, fmt.Sprint(log, s.own.String(), reply, s.daemon.lastRound), "hunter2")
}

func TestAPreparedPlanIsUsedOnlyForItsOwnSnapshot(t *testing.T) {
	s := newShim(t, "")
	expected, err := cluster.DecodeSnapshot([]byte(snapshotOf(orders(""))))
	require.NoError(t, err)
	s.daemon.planner.prepare(expected)
	s.apply(orders(""))
	assert.Contains(t, s.logged(), "prepared=true")
	s.apply(orders(`, "config": {"topology.worker.max.heap.size.mb": 256}`))
	assert.Contains(t, s.logged(), "prepared=false")
}

func TestBadRequestsGetTheirCause(t *testing.T) {
	s := newShim(t, "")
	response := s.call("POST", "/v1/rounds", snapshotOf(`{"id": "t", "components": [{"id": "x"}]}`))
	assert.Equal(t, http.StatusBadRequest, response.Code)
	assert.Contains(t, response.Body.String(), `components["x"].executors: is required`)
	assert.Equal(t, http.StatusBadRequest, s.call("POST", "/v1/reports", `{"outcome": "?"}`).Code)

	huge := httptest.NewRequestWithContext(t.Context(), "POST", "http://127.0.0.1:6680/v1/rounds", http.NoBody)
	huge.ContentLength, response = cluster.MaxSnapshotBytes+1, httptest.NewRecorder()
	s.daemon.Handler().ServeHTTP(response, huge)
	assert.Equal(t, http.StatusRequestEntityTooLarge, response.Code)
}

func TestReadyMeansInTouchWithACluster(t *testing.T) {
	s := newShim(t, "")
	s.daemon.setState(nil, io.ErrUnexpectedEOF)
	assert.Equal(t, http.StatusOK, s.call("GET", "/healthz", "").Code)
	response := s.call("GET", "/readyz", "")
	assert.Equal(t, http.StatusServiceUnavailable, response.Code)
	assert.Contains(t, response.Body.String(), `"zookeeper":"unexpected EOF"`)
	s.round("")
	assert.Equal(t, http.StatusOK, s.call("GET", "/readyz", "").Code, "rounds work where ZooKeeper cannot be read")
}

func TestAWebPageCannotCallALoopbackDaemon(t *testing.T) {
	s := newShim(t, "")
	assert.Equal(t, http.StatusForbidden, s.call("POST", "/v1/rounds", snapshotOf(""), "Origin", "https://site.example").Code)
	assert.Equal(t, http.StatusForbidden, s.call("POST", "/v1/rounds", snapshotOf(""), "Host", "rebound.example:6680").Code)
}

func TestTheToken(t *testing.T) {
	const token = "0123456789abcdef0123"
	path := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(path, []byte(token+"\r\n"), 0o600))
	s := newShim(t, path)
	for header, want := range map[string]int{"": 401, "Bearer ": 401, "Bearer wrong": 401, token: 401, "Bearer " + token: 200} {
		assert.Equal(t, want, s.call("POST", "/v1/rounds", snapshotOf(""), "Authorization", header).Code, header)
	}
	assert.Equal(t, http.StatusUnauthorized, s.call("POST", "/v1/reports", "{}").Code)
	assert.Equal(t, http.StatusOK, s.call("GET", "/healthz", "").Code)
	assert.NotContains(t, s.own.String(), token)

	require.NoError(t, os.WriteFile(path, nil, 0o600))
	assert.Equal(t, http.StatusInternalServerError, s.call("POST", "/v1/rounds", snapshotOf(""), "Authorization", "Bearer ").Code)
	_, err := Listen(t.Context(), "127.0.0.1:0", path, nimbusclient.Security{})
	require.ErrorContains(t, err, "want one line of 16 to 512")
}

func TestOnlyLoopbackIsOpenedWithoutAToken(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		_, err := Listen(t.Context(), address, "", nimbusclient.Security{})
		require.ErrorContains(t, err, "needs a token")
	}
	listener, err := Listen(t.Context(), "127.0.0.1:0", "", nimbusclient.Security{})
	require.NoError(t, err)
	require.NoError(t, listener.Close())
}

func TestTheLogFileRotatesAndKeepsWhatItHad(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "state")
	for range 2 { // As over a restart.
		file, err := OpenLogFile(folder)
		require.NoError(t, err)
		_, err = file.Write(make([]byte, 30<<20))
		require.NoError(t, err)
		require.NoError(t, file.Close())
	}
	files, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Len(t, files, 2)
}
