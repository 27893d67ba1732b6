package bridge

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"stormbridge/cluster"
)

// Handler routes the daemon's endpoints.
func (d *Daemon) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, map[string]bool{"alive": true})
	})
	mux.HandleFunc("GET /readyz", d.serveReadiness)
	mux.Handle("POST /v1/rounds", d.endpoint(d.authorise, cluster.MaxSnapshotBytes, d.answerRound))
	mux.Handle("POST /v1/changes", d.endpoint(d.authorise, cluster.MaxSnapshotBytes, d.answerChanges))
	mux.Handle("POST /v1/reports", d.endpoint(d.authorise, cluster.MaxSnapshotBytes, d.takeReport))
	mux.Handle("GET /v1/snapshot", d.endpoint(d.authoriseOperator, 0, d.giveSnapshot))
	mux.Handle("GET /v1/versions", d.endpoint(d.authoriseOperator, 0, func(*http.Request, []byte) (any, error) { return d.runningVersions(), nil }))
	operators := http.NewServeMux()
	d.NewAPI(operators)
	operators.Handle("GET /metrics", d.metrics.handler())
	operators.HandleFunc("GET /{$}", d.servePage)
	mux.Handle("/", d.forOperators(operators))
	return mux
}

// statusError is a failure with its HTTP status.
type statusError struct {
	status int
	error
}

// privateError is a failure whose cause is for the log, and not for a caller who may be anyone.
type privateError struct {
	told string
	error
}

// endpoint guards a request, bounds its body and writes its answer. The shim shows an error's text to the operator.
func (d *Daemon) endpoint(authorise func(*http.Request) error, maxBytes int64, answer func(r *http.Request, body []byte) (any, error)) http.Handler {
	// Every worker may have the same fault, and the shim has it each round.
	logOften := rate.Sometimes{Interval: time.Minute}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var reply any
		err := authorise(r)
		if err == nil {
			var body []byte
			if body, err = readBody(w, r, maxBytes); err == nil {
				reply, err = answer(r, body)
			}
		}
		if err == nil {
			status := http.StatusOK
			if special, ok := reply.(statusReply); ok {
				status, reply = special.status, special.body
			}
			writeJSON(w, status, reply)
			return
		}
		status := statusOf(err)
		if status != http.StatusConflict { // That is the usual first call after a restart.
			logOften.Do(func() {
				d.log.WithField("path", r.URL.Path).WithField("client", r.RemoteAddr).WithError(err).Error("request refused")
			})
		}
		http.Error(w, toldOf(err), status)
	})
}

// statusReply is an answer whose status is not 200.
type statusReply struct {
	status int
	body   any
}

func toldOf(err error) string {
	if private, ok := errors.AsType[privateError](err); ok {
		return private.told
	}
	return err.Error()
}

func readBody(w http.ResponseWriter, r *http.Request, maxBytes int64) ([]byte, error) {
	tooLarge := statusError{http.StatusRequestEntityTooLarge, fmt.Errorf("the body is past the limit of %d MiB", maxBytes>>20)}
	if r.ContentLength > maxBytes {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBytes))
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

func (d *Daemon) takeReport(_ *http.Request, body []byte) (any, error) {
	var r report
	if err := json.Unmarshal(body, &r); err != nil {
		return nil, statusError{http.StatusBadRequest, err}
	}
	d.mu.Lock()
	switch r.Outcome {
	case "applied":
		d.applied = r.PlanID
	case "rejected":
		d.rejected = r.PlanID
	}
	d.mu.Unlock()
	if err := d.assignments.report(r, d.decisions.keepRound); err != nil {
		return nil, statusError{http.StatusBadRequest, err}
	}
	return struct{}{}, nil
}

func (d *Daemon) giveSnapshot(*http.Request, []byte) (any, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.lastRoundAt) > recentRound {
		return nil, notLeading(d.steering.state.Load())
	}
	return d.lastRound, nil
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
