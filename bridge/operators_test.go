package bridge

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/control"
	"stormbridge/insight"
	"stormbridge/internal/tokenfile"
	"stormbridge/nimbusclient"
	"stormbridge/policy/drl"
	"stormbridge/scheduler"
)

var update = flag.Bool("update", false, "rewrite docs/openapi.yaml")

// memoryStore can fail at will, which ZooKeeper cannot be made to. The live tests use the real one.
type memoryStore struct {
	stored  []byte
	leases  map[string]bool
	failure error
}

func (m *memoryStore) Load() ([]byte, error) { return m.stored, nil }
func (m *memoryStore) Save(state []byte) error {
	if m.failure == nil {
		m.stored = state
	}
	return m.failure
}
func (m *memoryStore) TakeLease(id string) error                  { m.leases[id] = true; return nil }
func (m *memoryStore) HoldsLease(id string, _ bool) (bool, error) { return m.leases[id], nil }
func (m *memoryStore) DropLease(id string) error                  { delete(m.leases, id); return nil }

// operator has a daemon whose topology, with a hostile name, has both of its workers on one of two hosts.
type operator struct {
	*shim
	store    *memoryStore
	stateDir string
	bearer   string
}

const hostileName = "<img src=x onerror=alert(1)>\x1b[2J"

func lopsided() string {
	name := string(insight.Encoded(hostileName))
	return fmt.Sprintf(`{"format": 1, "supervisors": [{"id": "id-a", "host": "node-a", "ports": [1, 2, 3]}, {"id": "id-b", "host": "node-b", "ports": [1]}],
		"topologies": [{"id": "t-1", "name": %[1]s, "config": {"topology.workers": 2, "topology.stormbridge.workers.exact": true},
		"components": [{"id": %[1]s, "kind": "spout", "executors": 2}, {"id": "x", "executors": 6, "cpu": 20}], "streams": [{"from": %[1]s, "to": "x"}],
		"workers": [{"supervisor": "id-a", "port": 1, "executors": {%[1]s: [0], "x": [0, 1, 2]}}, {"supervisor": "id-a", "port": 2, "executors": {%[1]s: [1], "x": [3, 4, 5]}}]}]}`, name)
}

func newOperator(t *testing.T, store *memoryStore, stateDir string) *operator {
	o := &operator{shim: newShim(t, ""), store: store, stateDir: stateDir}
	history, err := o.daemon.OpenStateDir(stateDir, "test")
	require.NoError(t, err)
	t.Cleanup(func() { o.stop(); _ = history.Close() })
	token, err := tokenfile.Read(filepath.Join(stateDir, operatorTokenName))
	require.NoError(t, err)
	o.bearer, o.daemon.steering.store = "Bearer "+string(token), store
	o.daemon.setState(&nimbusclient.State{Topologies: map[string]nimbusclient.Submitted{"t-1": {Status: int(control.Active)}}}, nil)
	return o
}

func leading(t *testing.T) *operator {
	o := newOperator(t, &memoryStore{leases: map[string]bool{}}, t.TempDir())
	o.lead()
	return o
}

func (o *operator) lead() (reply roundReply) {
	response := o.call("POST", "/v1/rounds", lopsided(), "Stormbridge-Leases", "kept")
	require.NoError(o.t, json.Unmarshal(response.Body.Bytes(), &reply), response.Body)
	return reply
}

func (o *operator) order(verb, body string) *httptest.ResponseRecorder {
	return o.call("POST", "/v1/"+verb, body, "Authorization", o.bearer)
}

func read[T any](o *operator, path string) (result T) {
	response := o.call("GET", "/v1/"+path, "")
	require.Equal(o.t, http.StatusOK, response.Code, response.Body)
	require.NoError(o.t, json.Unmarshal(response.Body.Bytes(), &result))
	return result
}

func TestAProposalIsLoggedOnceExplainedReplayedAndApplied(t *testing.T) {
	o := leading(t)
	topology := read[[]insight.Topology](o, "plan")[0]
	id := topology.Proposal.ID
	assert.Equal(t, control.HeldPropose, topology.NotMoved.Code)
	o.daemon.orderCount.Add(1)
	assert.Equal(t, id, read[[]insight.Topology](o, "plan")[0].Proposal.ID)
	assert.Regexp(t, `^level=info msg="move proposed" plan=`+id+` topology="<img.*" reason=gain from="node-a:\d" to="node-b:1" restarts=1 .*\n$`, o.logged())
	assert.True(t, read[insight.Replay](o, "replay/"+id).IsSame)
	assert.Contains(t, fmt.Sprint(read[insight.Explanation](o, "explain?name=NODE-B").Answers), "plan "+id+" moves")
	assert.Contains(t, fmt.Sprint(read[insight.Explanation](o, "explain?name=t-1&executor=x[4]").Answers), "x[4] runs on node-a:2")

	assert.Equal(t, http.StatusConflict, o.order("apply", `{"plan": "0123456789ab"}`).Code)
	assert.Equal(t, http.StatusConflict, o.order("apply", `{"plan": "`+id+`", "accept_loss": ["another"]}`).Code)
	require.Equal(t, http.StatusOK, o.order("apply", `{"plan": "`+id+`", "by": "ada"}`).Code)
	assert.Equal(t, control.Readying, read[insight.Progress](o, "moves/"+id).Step)
	assert.False(t, o.lead().Topologies["t-1"].Moved, "it is not paused yet")
	assert.Equal(t, "ada", read[[]insight.Event](o, "history?name=node-b&count=1")[0].Fields["by"])
}

func TestARoundReplaysByTheModelThatMadeIt(t *testing.T) {
	o := newOperator(t, &memoryStore{}, t.TempDir())
	o.daemon.PlaceBy(scheduler.Placers{Policy: scheduler.DRL, Model: drl.Untrained(9, 0)})
	var reply roundReply
	require.NoError(t, json.Unmarshal(o.call("POST", "/v1/rounds", `{"format": 1, "supervisors": [{"id": "a", "ports": [1, 2, 3]}, {"id": "b", "ports": [1, 2]}],
		"topologies": [{"id": "t-1", "config": {"topology.workers": 4}, "components": [{"id": "x", "executors": 30}]}]}`).Body.Bytes(), &reply))
	o.report(fmt.Sprintf(`{"outcome": "applied", "plan": %q}`, reply.PlanID))
	assert.Contains(t, o.logged(), `why="drl, the best of`)
	assert.True(t, read[insight.Replay](o, "replay/"+reply.PlanID).IsSame)
}

func TestNothingIsPausedUnlessTheShimCanEndThePause(t *testing.T) {
	o := leading(t)
	id := read[[]insight.Topology](o, "plan")[0].Proposal.ID
	o.call("POST", "/v1/rounds", lopsided())
	assert.Contains(t, o.order("apply", `{"plan": "`+id+`"}`).Body.String(), "could not end a pause")
}

func TestAnOrderThatCannotBeStoredHasNoEffect(t *testing.T) {
	o := leading(t)
	o.store.failure = errors.New("no room")
	assert.Equal(t, http.StatusServiceUnavailable, o.order("cordon", `{"hosts": ["node-b"]}`).Code)
	assert.Empty(t, o.logged())
	assert.Empty(t, o.lead().Cordoned)
	o.store.failure = nil
	assert.Equal(t, http.StatusNotFound, o.order("cordon", `{"hosts": ["node-b", "node-x"]}`).Code)
	assert.Empty(t, o.lead().Cordoned, "an order is for all of its hosts or none")
}

func TestOrdersPassToTheDaemonThatNimbusCalls(t *testing.T) {
	first := leading(t)
	require.Equal(t, http.StatusOK, first.order("cordon", `{"hosts": ["node-b"], "why": "disks"}`).Code)
	second := newOperator(t, first.store, t.TempDir())
	assert.Contains(t, second.order("uncordon", `{"hosts": ["node-b"]}`).Body.String(), "ask the one beside the leading Nimbus")
	assert.Equal(t, []string{"node-b"}, second.lead().Cordoned)
	require.Equal(t, http.StatusOK, second.order("pause", `{}`).Code)
	assert.Equal(t, http.StatusServiceUnavailable, first.order("resume", `{}`).Code)
	assert.Equal(t, "disks", read[insight.Status](second, "status").Hosts[0].Order.Why)
}

func TestTheTokenAndTheHistoryOutliveTheDaemon(t *testing.T) {
	first := leading(t)
	first.order("pause", `{"why": "sale"}`)
	first.stop()
	file, err := os.OpenFile(filepath.Join(first.stateDir, "history.jsonl"), os.O_APPEND|os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = file.WriteString(`{"time": "cut sho`)
	require.NoError(t, errors.Join(err, file.Close()))
	second := newOperator(t, first.store, first.stateDir)
	assert.Equal(t, first.bearer, second.bearer)
	assert.Equal(t, "sale", read[[]insight.Event](second, "history")[0].Fields["why"])
}

func TestUnknownNamesGetTheNearest(t *testing.T) {
	o := leading(t)
	for _, response := range []*httptest.ResponseRecorder{
		o.order("drain", `{"hosts": ["node-bb"]}`), o.order("uncordon", `{"hosts": ["node-bb"]}`), o.call("GET", "/v1/explain?name=node-bb", ""),
		o.call("GET", "/v1/history?name=node-bb", ""), o.call("GET", "/v1/what-if?lose_host=node-bb", ""), o.call("GET", "/?host=node-bb", ""),
	} {
		assert.Equal(t, http.StatusNotFound, response.Code)
		assert.Contains(t, response.Body.String(), "the nearest: node-b, node-a")
	}
	assert.Contains(t, o.order("pin", `{"topology": "t-1", "components": ["y"]}`).Body.String(), "the nearest: x")
	assert.Equal(t, http.StatusBadRequest, o.order("mode", `{"topology": "t-1", "mode": "shadow"}`).Code)
	assert.Equal(t, http.StatusNotFound, o.call("GET", "/v1/replay/..%2Foperator-token", "").Code)
}

func TestWritesAlwaysNeedTheTokenWhichTheLocalClientFinds(t *testing.T) {
	o := leading(t)
	api := o.daemon.NewAPI(http.NewServeMux()).OpenAPI()
	writes := 0
	for path, item := range api.Paths {
		if item.Post != nil {
			writes++
			assert.Equal(t, http.StatusUnauthorized, o.call("POST", path, "{}").Code, path)
		}
	}
	assert.Equal(t, 9, writes)

	server := httptest.NewServer(o.daemon.Handler())
	defer server.Close()
	client := Client{}
	require.NoError(t, client.Conf.SetURL(server.URL))
	_, err := client.Post(t.Context(), "/v1/pause", PauseOrder{})
	require.NoError(t, err)

	secret := tokenFile(t, "a-secret-of-another-name")
	impostor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		w.Header().Set(tokenFileHeader, secret)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer impostor.Close()
	require.NoError(t, client.Conf.SetURL(impostor.URL))
	_, err = client.Post(t.Context(), "/v1/pause", PauseOrder{})
	require.ErrorContains(t, err, "401")
}

func TestABrowsersPasswordReadsAndNeverWrites(t *testing.T) {
	const token = "0123456789abcdef0123"
	o := leading(t)
	o.daemon.conf.TokenFile = tokenFile(t, token)
	basic := httptest.NewRequestWithContext(context.Background(), "GET", "/", nil)
	basic.SetBasicAuth("anyone", token)
	password := basic.Header.Get("Authorization")
	assert.Contains(t, o.call("GET", "/", "").Header().Get("WWW-Authenticate"), "Basic")
	assert.Equal(t, http.StatusUnauthorized, o.call("GET", "/metrics", "").Code)
	assert.Equal(t, http.StatusOK, o.call("GET", "/", "", "Authorization", password).Code)
	assert.Equal(t, http.StatusUnauthorized, o.call("POST", "/v1/pause", "{}", "Authorization", password).Code)
	assert.Equal(t, http.StatusForbidden, o.call("GET", "/v1/status", "", "Authorization", password, "Sec-Fetch-Site", "cross-site").Code)
	assert.Equal(t, http.StatusOK, o.call("POST", "/v1/pause", "{}", "Authorization", "Bearer "+token).Code)
}

func TestNamesStayTextInEveryPage(t *testing.T) {
	o := leading(t)
	read[[]insight.Topology](o, "plan")
	for _, query := range []string{"", "file=true", "host=node-a", "topology=" + url.QueryEscape(hostileName), "find=" + url.QueryEscape(`"><img`)} {
		response := o.call("GET", "/?"+query, "")
		require.Equal(t, http.StatusOK, response.Code, response.Body)
		assert.Contains(t, response.Body.String(), "&lt;img")
		assert.NotContains(t, response.Body.String(), "<img")
	}
}

func TestTheOpenAPIFileIsCurrent(t *testing.T) {
	const path = "../docs/openapi.yaml"
	text, err := newShim(t, "").daemon.NewAPI(http.NewServeMux()).OpenAPI().YAML()
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile(path, text, 0o600))
	}
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Zero(t, strings.Compare(string(kept), string(text)), "run `go test ./bridge -update`")
}

func TestExplainDoesNotWaitForALongReview(t *testing.T) {
	o := leading(t)
	o.daemon.reviewing.Lock()
	explained := read[insight.Explanation](o, "explain?name=t-1")
	o.daemon.reviewing.Unlock()
	assert.Contains(t, fmt.Sprint(explained.Answers), "has not been reviewed")
	assert.NotNil(t, read[[]insight.Topology](o, "plan")[0].Proposal)
}

func TestAReviewStandsStillWhileNimbusWaitsForARound(t *testing.T) {
	o := leading(t)
	var nimbus sync.WaitGroup
	o.daemon.planner.mu.Lock()
	withWork := strings.Replace(lopsided(), `"topologies": [`, `"topologies": [{"id": "u-1", "components": [{"id": "s", "kind": "spout", "executors": 1}]}, `, 1)
	nimbus.Go(func() { assert.Equal(t, http.StatusOK, o.call("POST", "/v1/rounds", withWork).Code) })
	assert.Eventually(t, func() bool { return o.daemon.answering.Load() > 0 }, 10*time.Second, time.Millisecond)
	assert.False(t, o.daemon.reviewsWithin(300*time.Millisecond))
	o.daemon.planner.mu.Unlock()
	nimbus.Wait()
	o.lead()
	assert.NotNil(t, read[[]insight.Topology](o, "plan")[0].Proposal)
}
