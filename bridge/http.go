package bridge

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"stormbridge/cluster"
)

// Handler routes the daemon's endpoints.
func (d *Daemon) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, map[string]bool{"alive": true})
	})
	mux.HandleFunc("GET /readyz", d.serveReadiness)
	mux.Handle("POST /v1/rounds", d.forShim(d.answerRound))
	mux.Handle("POST /v1/reports", d.forShim(d.takeReport))
	return mux
}

// statusError is a failure with its HTTP status.
type statusError struct {
	status int
	error
}

// forShim guards an endpoint, bounds its body and writes its answer. The shim shows an error's text to the operator.
func (d *Daemon) forShim(answer func(body []byte) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var reply any
		err := d.authorise(r)
		if err == nil {
			var body []byte
			if body, err = readBody(w, r); err == nil {
				reply, err = answer(body)
			}
		}
		if err == nil {
			writeJSON(w, http.StatusOK, reply)
			return
		}
		status := http.StatusInternalServerError
		if known, ok := errors.AsType[statusError](err); ok {
			status = known.status
		}
		d.log.WithField("path", r.URL.Path).WithField("client", r.RemoteAddr).WithError(err).Error("request refused")
		http.Error(w, err.Error(), status)
	})
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	tooLarge := statusError{http.StatusRequestEntityTooLarge, fmt.Errorf("the body is past the limit of %d MiB", cluster.MaxSnapshotBytes>>20)}
	if r.ContentLength > cluster.MaxSnapshotBytes {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, cluster.MaxSnapshotBytes))
	if _, overLimit := errors.AsType[*http.MaxBytesError](err); overLimit {
		return nil, tooLarge
	}
	return body, err
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = cluster.WriteJSON(w, value) // The client has gone, and the shim reports that itself.
}

func (d *Daemon) takeReport(body []byte) (any, error) {
	var r report
	if err := json.Unmarshal(body, &r); err != nil {
		return nil, statusError{http.StatusBadRequest, err}
	}
	if err := d.assignments.report(r); err != nil {
		return nil, statusError{http.StatusBadRequest, err}
	}
	return struct{}{}, nil
}

// recentRound is how long a round shows that the shim is in touch: several of Nimbus's default periods.
const recentRound = time.Minute

type readiness struct {
	// Ready means in touch with a cluster. A standby Nimbus never calls, and Kerberos hides ZooKeeper, so either will do.
	Ready            bool              `json:"ready"`
	Watching         bool              `json:"watching_zookeeper"`
	LastRoundAgeSecs *float64          `json:"last_round_age_secs"`
	Faults           map[string]string `json:"faults,omitempty"`
}

func (d *Daemon) serveReadiness(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	answer := readiness{Watching: d.state != nil, Faults: maps.Clone(d.faults)}
	if d.lastRound != nil {
		answer.LastRoundAgeSecs = new(time.Since(d.lastRoundAt).Round(time.Millisecond).Seconds())
	}
	d.mu.Unlock()
	answer.Ready = answer.Watching || answer.LastRoundAgeSecs != nil && *answer.LastRoundAgeSecs < recentRound.Seconds()
	if d.authorise(r) != nil {
		answer.Faults = nil // They name hosts.
	}
	if answer.Ready {
		writeJSON(w, http.StatusOK, answer)
	} else {
		writeJSON(w, http.StatusServiceUnavailable, answer)
	}
}
