package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
)

const example = "../../examples/orders.yaml"

func run(t *testing.T, stdin string, args ...string) (string, error) {
	var out bytes.Buffer
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestTheDocsShowWhatTheVerbsPrint(t *testing.T) {
	for page, args := range map[string][]string{"README.md": {"plan", example}, "docs/simulator.md": {"simulate", "../../examples/hot-key.yaml"}} {
		printed, err := run(t, "", args...)
		require.NoError(t, err)
		text, err := os.ReadFile("../../" + page)
		require.NoError(t, err)
		assert.Contains(t, string(text), printed)
	}
}

func TestSimulateAsJSON(t *testing.T) {
	text, err := run(t, lopsided, "simulate", "-", "--json")
	require.NoError(t, err)
	var got struct {
		Topologies []map[string]any `json:"topologies"`
	}
	require.NoError(t, json.Unmarshal([]byte(text), &got))
	assert.Equal(t, "evil\x1b[2J\n", got.Topologies[0]["id"])
	assert.InDelta(t, 1.2, got.Topologies[0]["headroom"], 0.06, "320 points of 400, and what idling costs")

	text, err = run(t, lopsided, "simulate", "-")
	require.NoError(t, err)
	assert.NotContains(t, text, "\x1b")
}

func TestPlanAsJSON(t *testing.T) {
	text, err := run(t, "", "plan", example, "--json", "--policy", "randommove", "--seed", "9")
	require.NoError(t, err)
	var plan cluster.Plan
	require.NoError(t, json.Unmarshal([]byte(text), &plan))
	snapshot, err := readSnapshot(example, nil)
	require.NoError(t, err)
	require.NoError(t, cluster.Check(snapshot, &plan))
	assert.NotEmpty(t, plan.Topologies[0].Workers)
}

func TestAnUnplacedTopologyIsStillAPlan(t *testing.T) {
	text, err := run(t, `{"format": 1, "topologies": [{"id": "huge", "components": [{"id": "x", "executors": 1}]}]}`, "plan", "-", "--json")
	require.NoError(t, err)
	assert.Contains(t, text, `{"id":"huge","workers":[],"reason_code":"no_slots","reason":"the cluster has no supervisor"}`)
}

const lopsided = `
format: 1
supervisors: [{id: a, ports: [1, 2]}, {id: b, ports: [1]}]
topologies:
  - id: "evil\e[2J\n"
    config: {topology.workers: 2}
    components: [{id: x, executors: 8, cpu: 40}]
    workers: [{supervisor: a, port: 1, executors: {x: [0, 1, 2, 3]}}, {supervisor: a, port: 2, executors: {x: [4, 5, 6, 7]}}]
`

func TestRebalanceShowsWhatARunningClusterWouldGain(t *testing.T) {
	text, err := run(t, lopsided, "plan", "-")
	require.NoError(t, err)
	assert.Contains(t, text, "No change.")
	assert.Contains(t, text, `evil\x1b[2J\n: 8 executors`)

	text, err = run(t, lopsided, "plan", "-", "--rebalance")
	require.NoError(t, err)
	assert.Regexp(t, `headroom 1\.\d+x->2\.\d+x, limited by the CPU of a`, text)
	assert.Contains(t, text, "1 worker to start, 1 healthy worker to stop")
}

func TestErrorsNameTheirCause(t *testing.T) {
	closed, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	folder := t.TempDir()
	conf, saved := filepath.Join(folder, "storm.yaml"), filepath.Join(folder, "saved.json")
	require.NoError(t, os.WriteFile(conf, fmt.Append(nil, "storm.zookeeper.servers: [127.0.0.1]\nstorm.zookeeper.port: ", closed.Addr().(*net.TCPAddr).Port, "\nstormbridge.url: http://", closed.Addr()), 0o600))
	require.NoError(t, os.WriteFile(saved, []byte("yesterday's"), 0o600))
	for want, args := range map[string][]string{
		"--seed needs a snapshot file":              {"plan", "--seed", "2", "--storm-conf", conf},
		"missing.yaml: no such file":                {"plan", "missing.yaml"},
		`--policy: want one of auto, randommove`:    {"plan", example, "--policy", "magic"},
		"--rules: want default or ras":              {"snapshot", "--rules", "fair"},
		"no server answers; check storm.zookeeper.": {"snapshot", "--storm-conf", conf, "-o", saved},
		"simulate takes one snapshot file":          {"simulate"},
		"cannot reach the daemon":                   {"snapshot", "--storm-conf", conf, "--daemon"},
		"probes need a token":                       {"serve", "--storm-conf", conf, "--listen", "127.0.0.1:0", "--probe-listen", "127.0.0.1:0"},
		"--log-format: want text or json":           {"serve", "--log-format", "xml"},
		"needs a token":                             {"serve", "--storm-conf", conf, "--listen", "0.0.0.0:0"},
		"--state-dir: mkdir " + saved:               {"serve", "--storm-conf", conf, "--listen", "127.0.0.1:0", "--state-dir", saved},
	} {
		_, err := run(t, "", args...)
		require.ErrorContains(t, err, want)
	}
	text, err := os.ReadFile(saved)
	require.NoError(t, err)
	assert.Equal(t, "yesterday's", string(text), "a failed snapshot must leave the old one")
}
