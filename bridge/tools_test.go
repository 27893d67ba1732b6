package bridge

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/bridge/measure"
	"stormbridge/cluster"
	"stormbridge/insight"
	"stormbridge/scheduler"
	"stormbridge/simulator/workload"
)

// program finds one that a user's machine may lack. CI must have it.
func program(t *testing.T, name string) string {
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("needs " + name)
	}
	require.NoError(t, err)
	return path
}

// browse gives the document once Chromium has loaded it, and what it wrote to its console.
func browse(t *testing.T, address string) (document, console string) {
	arguments := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP *.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server",
		"--user-data-dir=" + t.TempDir(), "--enable-logging=stderr", "--virtual-time-budget=5000", "--dump-dom", address,
	}
	if os.Geteuid() == 0 {
		arguments = append(arguments, "--no-sandbox")
	}
	command := exec.CommandContext(t.Context(), program(t, "chromium"), arguments...)
	var stderr strings.Builder
	command.Stderr = &stderr
	out, err := command.Output()
	require.NoError(t, err, stderr.String())
	return string(out), strings.Join(regexp.MustCompile(`.*CONSOLE.*`).FindAllString(stderr.String(), -1), "\n")
}

func TestThePageInABrowser(t *testing.T) {
	o := leading(t)
	id := read[[]insight.Topology](o, "plan")[0].Proposal.ID
	var requests atomic.Int32
	handler := o.daemon.Handler()
	daemon := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { requests.Add(1); handler.ServeHTTP(w, r) }))
	defer daemon.Close()

	document, console := browse(t, daemon.URL)
	assert.Empty(t, console, "its policy must allow its own style")
	assert.EqualValues(t, 1, requests.Load(), "it needs nothing else")
	for _, part := range []string{"<svg", "Before", "After", id, "node-b", "Timeline", "move proposed", "&lt;img"} {
		assert.Contains(t, document, part)
	}

	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><body><script>
			const note = word => document.body.append(word + " ");
			for (const path of ["/", "/v1/status", "/v1/snapshot", "/metrics"]) fetch("%[1]s" + path).then(r => r.text()).then(() => note("READ"), () => note("blocked"));
			fetch("%[1]s/v1/pause", {method: "POST", mode: "no-cors", body: "{}"}).catch(() => {}).then(() => note("posted"));
		</script>`, daemon.URL)
	}))
	defer site.Close()
	document, _ = browse(t, strings.Replace(site.URL, "127.0.0.1", "site.example", 1))
	_, notes, _ := strings.Cut(document, "</script>")
	assert.Equal(t, 4, strings.Count(notes, "blocked"), notes)
	assert.Contains(t, notes, "posted")
	assert.Nil(t, read[insight.Status](o, "status").Paused)

	document, _ = browse(t, strings.Replace(daemon.URL, "127.0.0.1", "rebound.example", 1))
	assert.Contains(t, document, "only programs on this machine may call")
}

func TestThePageOfTwoThousandMachinesInABrowser(t *testing.T) {
	snapshot := workload.Snapshot(1, cluster.RulesDefault, workload.Size{Supervisors: 2000, Topologies: 6, Components: 8, ExecutorsOfComponent: 10})
	o := leading(t)
	placed := snapshot.After(scheduler.Round(snapshot, scheduler.Options{Effort: 0.01}))
	require.Equal(t, http.StatusOK, o.call("POST", "/v1/rounds", string(insight.Encoded(placed))).Code)
	daemon := httptest.NewServer(o.daemon.Handler())
	defer daemon.Close()
	document, console := browse(t, daemon.URL)
	assert.Empty(t, console)
	assert.Equal(t, 2000, strings.Count(document, `title="supervisor-`), "each has its tile")
	assert.Less(t, len(document), 500<<10)
	assert.Equal(t, 1, strings.Count(o.call("GET", "/?find=supervisor-1999", "").Body.String(), "<meter"))
}

func promtool(t *testing.T, stdin string, arguments ...string) {
	command := exec.CommandContext(t.Context(), program(t, "promtool"), arguments...)
	command.Dir, command.Stdin = "../deploy/monitoring", strings.NewReader(stdin)
	out, err := command.CombinedOutput()
	require.NoError(t, err, string(out))
}

func TestTheAlertsAndTheDashboardUseMetricsThatExist(t *testing.T) {
	o := leading(t)
	o.daemon.measurements.known.Paces["t-1"] = measure.Pace{AtSecs: 1}
	id := read[[]insight.Topology](o, "plan")[0].Proposal.ID
	metrics := o.call("GET", "/metrics", "").Body.String()
	promtool(t, metrics, "check", "metrics")
	o.order("apply", `{"plan": "`+id+`"}`)
	o.order("drain", `{"hosts": ["node-a"]}`)
	metrics += o.call("GET", "/metrics", "").Body.String()
	backedUp := newBackedUpCluster(t)
	clear(backedUp.Agents)
	backedUp.round(true, time.Now())
	scraped := httptest.NewRecorder()
	backedUp.metrics.handler().ServeHTTP(scraped, httptest.NewRequestWithContext(t.Context(), "GET", "/metrics", nil))
	metrics += scraped.Body.String()
	promtool(t, "", "test", "rules", "alerts_test.yaml")
	promtool(t, "", "check", "config", "--syntax-only", "prometheus.yaml")

	var dashboard struct {
		Panels []struct {
			Targets []struct {
				Expr string `json:"expr"`
			} `json:"targets"`
		} `json:"panels"`
	}
	text, err := os.ReadFile("../deploy/monitoring/dashboard.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &dashboard))
	rules := "groups:\n- name: panels\n  rules:\n"
	for i, panel := range dashboard.Panels {
		rules += fmt.Sprintf("  - {record: panel%d, expr: %q}\n", i, panel.Targets[0].Expr)
	}
	path := filepath.Join(t.TempDir(), "panels.yaml")
	require.NoError(t, os.WriteFile(path, []byte(rules), 0o600))
	promtool(t, "", "check", "rules", path, "alerts.yaml")
	alerts, err := os.ReadFile("../deploy/monitoring/alerts.yaml")
	require.NoError(t, err)
	for _, name := range regexp.MustCompile(`stormbridge_\w+`).FindAllString(rules+string(alerts), -1) {
		assert.Contains(t, metrics, "\n"+name)
	}
}
