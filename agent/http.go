package agent

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"stormbridge/agent/copyfile"
	"stormbridge/cluster"
)

// refusal is an error with the status that tells the caller what to do.
type refusal struct {
	status int
	error
}

func (r refusal) Unwrap() error { return r.error }

// What a task does on each status. On any other it waits, and asks again.
const (
	// statusWorking has it ask again at once.
	statusWorking = http.StatusAccepted
	// statusStale ends its worker, since what it has in memory is no longer the state.
	statusStale = http.StatusConflict
	// statusRefused fails its start.
	statusRefused = http.StatusUnprocessableEntity
	// statusOwnDisk has it try another agent.
	statusOwnDisk = http.StatusInsufficientStorage
)

// copyStatuses carry a copy's refusals between agents.
var copyStatuses = map[int]error{
	http.StatusNotFound: copyfile.ErrAbsent, http.StatusConflict: copyfile.ErrSuperseded, http.StatusPreconditionFailed: copyfile.ErrElsewhere,
	http.StatusGone: copyfile.ErrDamaged, http.StatusBadRequest: copyfile.ErrBadFrame,
}

const (
	positionHeader, bytesHeader, agentsHeader = "Stormbridge-Position", "Stormbridge-Bytes", "Stormbridge-Agents"
	maxNameBytes                              = 1000
	// maxCopyBytes is far above any heap that could restore it.
	maxCopyBytes = 1 << 40
)

func (a *Agent) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("POST /v1/restore", a.forTask(serveRestore))
	mux.Handle("POST /v1/append", a.forTask(serveAppend))
	mux.Handle("POST /v1/copies/{key}/fence", a.forAgent(serveFence))
	mux.Handle("POST /v1/copies/{key}/frames", a.forAgent(serveFrames))
	mux.Handle("PUT /v1/copies/{key}", a.forAgent(serveReplace))
	mux.Handle("GET /v1/copies/{key}", a.forAgent(func(k *keeper, w http.ResponseWriter, _ *http.Request, _ uint64) error { return k.send(w) }))
	return mux
}

func (a *Agent) forTask(serve func(*keeper, http.ResponseWriter, *http.Request, claim) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, err := a.readClaim(r)
		if err == nil {
			err = serve(a.keeper(c.Key()), w, r, c)
		}
		if refused, ok := errors.AsType[refusal](err); ok {
			http.Error(w, err.Error(), refused.status)
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
}

func (a *Agent) readClaim(r *http.Request) (c claim, err error) {
	if c.Task, err = a.authoriseTopology(r); err != nil {
		return c, err
	}
	query := r.URL.Query()
	number := func(name string, least, most int64) int64 {
		value, unread := strconv.ParseInt(query.Get(name), 10, 64)
		if unread != nil || value < least || value > most {
			err = refusal{statusRefused, fmt.Errorf("%s: want a number from %d to %d", name, least, most)}
		}
		return value
	}
	c.Component, c.tasks = query.Get("component"), int(number("tasks", 1, cluster.MaxExecutors))
	c.Index, c.copies = int(number("index", 0, int64(c.tasks)-1)), int(number("copies", 1, cluster.MaxCopies))
	c.writer, c.stateBytes = uint64(number("writer", 1, 1<<63-1)), number("state_bytes", 0, maxCopyBytes)
	if c.Component == "" || len(c.Component) > maxNameBytes || !utf8.ValidString(c.Component) {
		err = refusal{statusRefused, fmt.Errorf("component: want a name of up to %d bytes", maxNameBytes)}
	}
	return c, err
}

func serveRestore(k *keeper, w http.ResponseWriter, _ *http.Request, c claim) error {
	if err := k.answer(w, c, func() error { return k.restore(c) }); err != nil {
		return err
	}
	return k.send(w)
}

// serveAppend takes one frame, or none from a task that has nothing to commit.
func serveAppend(k *keeper, w http.ResponseWriter, r *http.Request, c claim) error {
	after, err := copyfile.ParsePosition(r.URL.Query().Get("after"))
	if err != nil {
		return refusal{statusRefused, err}
	}
	var only copyfile.Frame
	for frame, err := range copyfile.Frames(k.body(w, r)) {
		if err != nil {
			return refusal{http.StatusBadRequest, err}
		}
		if only = frame; frame.Position() != (copyfile.Position{Writer: c.writer, Seq: after.Seq + 1}) {
			return refusal{statusRefused, errors.New("the frame is not the writer's next")}
		}
		break
	}
	return k.answer(w, c, func() error { return k.append(c, after, only) })
}

// answer does not keep a task waiting for long work, which it could not tell from an agent that hangs. The work goes on.
func (k *keeper) answer(w http.ResponseWriter, c claim, work func() error) error {
	var agents []string
	impatience, done := time.After(2*k.Beat), make(chan error, 1)
	select {
	case k.turn <- struct{}{}:
	case <-impatience:
		return k.stillWorking()
	}
	if !k.start(func() {
		defer func() { <-k.turn }()
		err := work()
		agents = k.otherAgents()
		k.report(c.Task, err)
		done <- err
	}) {
		return refusal{http.StatusServiceUnavailable, errors.New("the agent is stopping")}
	}
	select {
	case err := <-done:
		w.Header().Set(agentsHeader, strings.Join(agents, ","))
		return err
	case <-impatience:
		return k.stillWorking()
	}
}

func (k *keeper) stillWorking() error {
	if fault := k.fault.Load(); fault != nil {
		return refusal{statusWorking, fmt.Errorf("the agent on %s is trying again after this: %w", k.Host, *fault)}
	}
	return refusal{statusWorking, fmt.Errorf("the agent on %s is fetching or filling a copy, or waiting for a holder", k.Host)}
}

// send breaks the connection at a damaged frame, so that a part is never taken for the whole.
func (k *keeper) send(w http.ResponseWriter) error {
	reader, err := k.copy.Read()
	if err != nil {
		return err
	}
	defer reader.Close()
	w.Header().Set(positionHeader, reader.Last.String())
	w.Header().Set("Content-Length", fmt.Sprint(reader.Bytes))
	if _, err := reader.WriteTo(k.paced(w, nil)); err != nil {
		k.noteDamage(err)
		panic(http.ErrAbortHandler)
	}
	return nil
}

var keyPattern = regexp.MustCompile(`^[0-9a-f]{32}$`)

func (a *Agent) forAgent(serve func(k *keeper, w http.ResponseWriter, r *http.Request, epoch uint64) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		epoch, err := strconv.ParseUint(r.URL.Query().Get("epoch"), 10, 64)
		if refused := a.authoriseAgent(r); refused != nil {
			err = refused
		} else if err != nil || !keyPattern.MatchString(r.PathValue("key")) {
			err = refusal{statusRefused, errors.New("want a key and an epoch")}
		} else {
			k := a.keeper(r.PathValue("key"))
			err = serve(k, w, r, epoch)
			k.noteDamage(err)
		}
		status := statusOwnDisk
		for code, known := range copyStatuses {
			if errors.Is(err, known) {
				status = code
			}
		}
		if refused, ok := errors.AsType[refusal](err); ok {
			status = refused.status
		}
		if err != nil {
			http.Error(w, err.Error(), status)
		}
	})
}

func serveFence(k *keeper, w http.ResponseWriter, _ *http.Request, epoch uint64) error {
	status, err := k.copy.Raise(epoch)
	w.Header().Set(positionHeader, status.Last.String())
	w.Header().Set(bytesHeader, fmt.Sprint(status.Bytes))
	return err
}

func serveFrames(k *keeper, w http.ResponseWriter, r *http.Request, epoch uint64) error {
	after, err := copyfile.ParsePosition(r.URL.Query().Get("after"))
	if err != nil {
		return refusal{statusRefused, err}
	}
	for frame, err := range copyfile.Frames(k.body(w, r)) {
		if err == nil {
			err = k.store(epoch, after, frame)
		}
		if err != nil {
			return err
		}
		after = frame.Position()
	}
	return nil
}

func serveReplace(k *keeper, w http.ResponseWriter, r *http.Request, epoch uint64) error {
	if r.ContentLength < 0 || r.ContentLength > maxCopyBytes {
		return refusal{statusRefused, fmt.Errorf("want the copy's length, of up to %d GiB", maxCopyBytes>>30)}
	}
	return k.replace(epoch, []byte(r.URL.Query().Get("label")), r.ContentLength, k.body(w, r))
}

// pacer gives up on the other end when it stalls, however long the whole takes.
type pacer struct {
	http.ResponseWriter
	body     io.Reader
	patience time.Duration
}

func (a *Agent) paced(w http.ResponseWriter, body io.Reader) pacer {
	return pacer{w, body, 60 * a.Beat}
}

func (a *Agent) body(w http.ResponseWriter, r *http.Request) io.Reader { return a.paced(w, r.Body) }

func (p pacer) Read(into []byte) (int, error) {
	_ = http.NewResponseController(p.ResponseWriter).SetReadDeadline(time.Now().Add(p.patience)) // The server's own writer has deadlines.
	return p.body.Read(into)
}

func (p pacer) Write(from []byte) (int, error) {
	control := http.NewResponseController(p.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(p.patience))
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	return p.ResponseWriter.Write(from)
}
