package bridge

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"stormbridge/bridge/measure"
	"stormbridge/control"
	"stormbridge/internal/tokenfile"
)

// maxProbeReportBytes is far above a worker with a thousand tasks.
const maxProbeReportBytes = 4 << 20

// ProbeHandler is all that workers can reach. It has a port and a token of its own, since every topology's code
// can read that token.
func (d *Daemon) ProbeHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/probes", d.endpoint(d.authoriseProbe, maxProbeReportBytes, d.takeProbeReport))
	mux.Handle("POST /v1/counts", d.endpoint(d.authoriseProbe, maxProbeReportBytes, d.takeCounts))
	return mux
}

func (d *Daemon) authoriseProbe(r *http.Request) error {
	return checkToken(r, d.conf.ProbeTokenFile, "stormbridge.probe.token.file must hold the same one for the workers and the daemon")
}

// CheckTokensDiffer refuses a probe token that would also open the shim's endpoints.
func CheckTokensDiffer(tokenFile, probeTokenFile string) error {
	token, _ := tokenfile.Read(tokenFile) // Either may be unset. Whoever needs one reports its faults.
	probeToken, _ := tokenfile.Read(probeTokenFile)
	if token != nil && bytes.Equal(token, probeToken) {
		return fmt.Errorf("%s holds the same token as %s; every topology can read the probe's, so give it its own", probeTokenFile, tokenFile)
	}
	return nil
}

func (d *Daemon) takeProbeReport(_ *http.Request, body []byte) (any, error) {
	var report measure.Report
	if err := json.Unmarshal(body, &report); err != nil {
		return nil, statusError{http.StatusBadRequest, err}
	}
	d.mu.Lock()
	view := d.view
	d.mu.Unlock()
	m := &d.measurements
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.probes.Add(m.known, view, &report, time.Now().Unix())
	if err != nil && !errors.Is(err, measure.ErrNotAssigned) {
		return nil, statusError{http.StatusBadRequest, err}
	}
	return d.toProbe(report.TopologyID, err == nil), nil
}

// toProbe answers 202 while the topology is moving, which asks for counts several times a second.
func (d *Daemon) toProbe(topologyID string, isTaken bool) statusReply {
	reply := statusReply{http.StatusOK, map[string]bool{"taken": isTaken}}
	if d.isMoving(topologyID) {
		reply.status = http.StatusAccepted
	}
	return reply
}

func (d *Daemon) isMoving(topologyID string) bool {
	state := d.steering.state.Load()
	return state != nil && state.Moving != nil && state.Moving.Move.TopologyID == topologyID
}

// mostHeard bounds what probes can make the daemon remember, far above the workers of any topology.
const mostHeard = 20_000

func (d *Daemon) takeCounts(_ *http.Request, body []byte) (any, error) {
	var counts control.Counts
	if err := json.Unmarshal(body, &counts); err != nil {
		return nil, statusError{http.StatusBadRequest, err}
	}
	const longestID = 1000
	isTaken := d.isMoving(counts.TopologyID) && len(counts.ComponentID) < longestID
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.heard == nil {
		d.heard = map[string]control.Heard{}
	}
	key := counts.JVM()
	if before, isKnown := d.heard[key]; isTaken && (isKnown || len(d.heard) < mostHeard) {
		d.heard[key] = before.Hear(counts, time.Now())
	}
	return d.toProbe(counts.TopologyID, isTaken), nil
}
