package agent_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/sirupsen/logrus"
	"github.com/sirupsen/logrus/hooks/test"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/agent"
	"stormbridge/agent/copyfile"
	"stormbridge/nimbusclient"
)

// memory stands in for ZooKeeper, for faults that the live tests cannot time: a write that is made and not confirmed, and a wipe.
type memory struct {
	mu          sync.Mutex
	nodes       map[string]node
	zxid, birth int64
	// faults is the share of writes whose answer is lost. With 1, nothing is reached at all.
	faults float64
}

type node struct {
	value    []byte
	revision nimbusclient.Revision
}

var errDown = errors.New("ZooKeeper is down")

func (m *memory) do(work func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.faults == 1 {
		return errDown
	}
	return work()
}

func (m *memory) set(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *memory) Read(folder, name string, value any) (revision nimbusclient.Revision, err error) {
	err = m.do(func() error {
		if revision = m.nodes[folder+"/"+name].revision; revision.Zxid == 0 {
			return nil
		}
		return json.Unmarshal(m.nodes[folder+"/"+name].value, value)
	})
	return revision, err
}

func (m *memory) Write(folder, name string, value any, over nimbusclient.Revision) (revision nimbusclient.Revision, err error) {
	err = m.do(func() error {
		if over != nimbusclient.AnyRevision && m.nodes[folder+"/"+name].revision != over {
			return nimbusclient.ErrChanged
		}
		text, err := json.Marshal(value)
		m.zxid++
		revision.Zxid = m.zxid
		if m.nodes[folder+"/"+name] = (node{text, revision}); rand.Float64() < m.faults {
			return errDown
		}
		return err
	})
	return revision, err
}

func (m *memory) List(folder string) (names []string, err error) {
	err = m.do(func() error {
		for path := range m.nodes {
			if name, isIn := strings.CutPrefix(path, folder+"/"); isIn {
				names = append(names, name)
			}
		}
		return nil
	})
	return names, err
}

func (m *memory) Birth() (birth int64, err error) {
	err = m.do(func() error { birth = m.birth; return nil })
	return birth, err
}

func (m *memory) Announce(p nimbusclient.Presence) error {
	_, err := m.Write(nimbusclient.AgentsFolder, nimbusclient.AgentNode(p.Host), p, nimbusclient.AnyRevision)
	return err
}

const (
	token = "0123456789abcdef"
	beat  = 20 * time.Millisecond
)

// world is real agents on loopback, with real disks.
type world struct {
	*memory
	t         *testing.T
	dir       string
	log       *logrus.Logger
	logged    *test.Hook
	addresses sync.Map
	stops     map[string]func()
}

func newWorld(t *testing.T, hosts ...string) *world {
	w := &world{memory: &memory{nodes: map[string]node{}}, t: t, dir: t.TempDir(), stops: map[string]func(){}}
	w.log, w.logged = test.NewNullLogger()
	require.NoError(t, os.WriteFile(filepath.Join(w.dir, "token"), []byte(token), 0o600))
	t.Cleanup(func() {
		for host := range w.stops {
			w.stop(host)
		}
	})
	for _, host := range hosts {
		w.start(host)
	}
	return w
}

func (w *world) start(host string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(w.t, err)
	a, err := agent.Open(agent.Options{
		Host: host, Address: listener.Addr().String(), Dir: filepath.Join(w.dir, host), TokenFile: filepath.Join(w.dir, "token"), Registry: w.memory, Log: w.log.WithField("agent", host), Beat: beat,
	})
	require.NoError(w.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(w.t, a.Serve(ctx, listener)) })
	w.addresses.Store(host, a.Address)
	w.stops[host] = func() { cancel(); serving.Wait() }
	w.eventually("the agent to join", func() bool {
		var p nimbusclient.Presence
		_, _ = w.Read(nimbusclient.AgentsFolder, host, &p)
		return p.Address == a.Address
	})
}

func (w *world) stop(host string) {
	w.stops[host]()
	delete(w.stops, host)
	w.addresses.Delete(host)
	w.set(func() { delete(w.nodes, nimbusclient.AgentsFolder+"/"+host) })
}

func (w *world) lose(host string) {
	w.stop(host)
	require.NoError(w.t, os.RemoveAll(filepath.Join(w.dir, host)))
}

func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	require.Eventually(w.t, holds, 30*time.Second, beat/4, what)
}

func (w *world) hasLogged(words string) bool {
	for _, entry := range w.logged.AllEntries() {
		if line, _ := entry.String(); strings.Contains(line, words) {
			return true
		}
	}
	return false
}

var counter = nimbusclient.Task{Owner: "ann", Topology: "orders", Component: "count"}

func (w *world) hosts() []string {
	var r nimbusclient.Register
	_, _ = w.Read(nimbusclient.RegistersFolder, counter.Key(), &r)
	return r.Hosts
}

func (w *world) name(holders ...string) {
	_, _ = w.Write(nimbusclient.AllocationsFolder, counter.TopologyKey(), nimbusclient.Allocation{Hosts: map[string][][]string{"count": {holders}}}, nimbusclient.AnyRevision)
}

func (w *world) copyOn(host string) string {
	return filepath.Join(w.dir, host, counter.Key()+copyfile.Suffix)
}

// task is one start of a task, as AgentClient.java calls.
type task struct {
	*world
	host, key            string
	index, tasks, copies int
	writer               uint64
	at                   copyfile.Position
	state                map[string]bool
}

func (w *world) task(host string) *task {
	return &task{world: w, host: host, key: agent.TopologyKey([]byte(token), "ann", "orders"), tasks: 2, copies: 1, writer: rand.Uint64()>>1 | 1}
}

type answer struct {
	status int
	text   string
}

func (a answer) Error() string { return fmt.Sprint(a.status, ": ", a.text) }

func (k *task) post(verb string, body []byte) (*http.Response, []byte, error) {
	address, isUp := k.addresses.Load(k.host)
	if !isUp {
		return nil, nil, errors.New("the agent is down")
	}
	request, _ := http.NewRequest(http.MethodPost, fmt.Sprintf("http://%s/v1/%s?component=count&index=%d&tasks=%d&copies=%d&writer=%d&state_bytes=1&after=%v",
		address, verb, k.index, k.tasks, k.copies, k.writer, k.at), bytes.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+k.key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = answer{response.StatusCode, string(text)}
	}
	return response, text, err
}

func (k *task) restore() error {
	response, text, err := k.post("restore", nil) //nolint:bodyclose // post has.
	if err != nil {
		return err
	}
	k.state = map[string]bool{}
	for frame, err := range copyfile.Frames(bytes.NewReader(text)) {
		if err != nil {
			return err
		}
		for entry := range frame.Entries() {
			k.state[string(entry.Key)] = true
		}
	}
	k.at, err = copyfile.ParsePosition(response.Header.Get("Stormbridge-Position"))
	return err
}

func (k *task) commit(key string) error {
	frame := copyfile.NewFrame(copyfile.Commit, copyfile.Position{Writer: k.writer, Seq: k.at.Seq + 1}, copyfile.Entry{Key: []byte(key), Value: []byte{}})
	_, _, err := k.post("append", frame) //nolint:bodyclose // post has.
	if err == nil {
		k.at = frame.Position()
	}
	return err
}

// until tries something until it gives a status, where 0 stands for success, and gives that answer's text.
func (k *task) until(status int, try func() error) (text string) {
	k.t.Helper()
	var last error
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(beat / 4) {
		last = try()
		if got, _ := errors.AsType[answer](last); last == nil && status == 0 || status != 0 && got.status == status {
			return got.text
		}
	}
	require.FailNow(k.t, "no such answer", "want %d, and the last was %v", status, cmp.Or(last, errors.New("success")))
	return ""
}

func (k *task) restored(keys ...string) *task {
	k.t.Helper()
	k.until(0, k.restore)
	want := map[string]bool{}
	for _, key := range keys {
		want[key] = true
	}
	require.True(k.t, maps.Equal(want, k.state), "the state is %v", k.state)
	return k
}

func (k *task) commits(keys ...string) *task {
	k.t.Helper()
	for _, key := range keys {
		k.until(0, func() error { return k.commit(key) })
	}
	return k
}
