package nimbusclient

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-zookeeper/zk"
)

const (
	sessionTimeout = 10 * time.Second
	// firstReadTimeout ends a first read that a silent server would hold for ever.
	firstReadTimeout = 30 * time.Second
	maxRetryInterval = 5 * time.Second
)

// ReadState reads ZooKeeper once.
func ReadState(ctx context.Context, conf Conf) (*State, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var state *State
	err := mirrorSession(ctx, conf, func(s *State) { state = s; stop() })
	if state != nil {
		return state, nil
	}
	return nil, err
}

// Watch calls onState with the cluster's state, and again after each change, until the context ends. After any
// fault it calls onFault and starts afresh, which also copes with an ensemble that was wiped or has moved.
func Watch(ctx context.Context, conf Conf, onState func(*State), onFault func(error)) {
	retry := backoff.NewExponentialBackOff()
	retry.MaxInterval = maxRetryInterval
	session := func() (struct{}, error) { return struct{}{}, mirrorSession(ctx, conf, onState) }
	_, _ = backoff.Retry(ctx, session, backoff.WithBackOff(retry), backoff.WithMaxElapsedTime(0), // Only the context ends it.
		backoff.WithNotify(func(err error, _ time.Duration) { onFault(err) }))
}

// mirror keeps a State equal to ZooKeeper for one session.
type mirror struct {
	conn  *zk.Conn
	root  string
	state *State
	// known lists the nodes that are read, by folder.
	known map[string]map[string]bool
	// stale receives each node whose watch has fired.
	stale chan node
	done  <-chan struct{}
}

// node is a child of a folder, or with no name the folder's list of children.
type node struct{ folder, name string }

// mirrorSession always ends with an error.
func mirrorSession(ctx context.Context, conf Conf, onState func(*State)) error {
	servers := addresses(conf.ZooKeeperServers, conf.ZooKeeperPort)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	conn, _, err := zk.Connect(servers, sessionTimeout, zk.WithHostProvider(&hostRing{}), zk.WithLogger(silent{}), zk.WithMaxBufferSize(maxPayloadBytes),
		zk.WithEventCallback(func(event zk.Event) {
			if event.State == zk.StateDisconnected || event.State == zk.StateExpired {
				fail(errors.New("the connection was lost"))
			}
		}))
	if err == nil {
		context.AfterFunc(ctx, conn.Close) // That also ends a call in progress.
		slow := time.AfterFunc(firstReadTimeout, func() { fail(fmt.Errorf("no answer within %v", firstReadTimeout)) })
		defer slow.Stop()
		m := &mirror{conn: conn, root: conf.ZooKeeperRoot, state: newState(), known: map[string]map[string]bool{}, stale: make(chan node), done: ctx.Done()}
		err = m.run(func(s *State) { slow.Stop(); onState(s) })
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("ZooKeeper at %s: %w", strings.Join(servers, ", "), err)
}

func (m *mirror) run(onState func(*State)) error {
	for _, folder := range []string{topologiesFolder, assignmentsFolder, supervisorsFolder, nimbusesFolder} {
		m.known[folder] = map[string]bool{}
		if err := m.read(node{folder: folder}); err != nil {
			return err
		}
	}
	for {
		onState(m.state.clone())
		select {
		case <-m.done:
			return context.Canceled
		case changed := <-m.stale:
			if err := m.read(changed); err != nil {
				return err
			}
		}
	}
}

func (m *mirror) read(n node) error {
	read := m.readChild
	if n.name == "" {
		read = m.readFolder
	}
	nodePath := path.Join(m.root, n.folder, n.name)
	switch err := read(n, nodePath); {
	case errors.Is(err, zk.ErrNoServer):
		return errors.New("no server answers; check storm.zookeeper.servers and storm.zookeeper.port")
	case errors.Is(err, zk.ErrNoNode):
		return fmt.Errorf("%s does not exist; check storm.zookeeper.root, and that Nimbus has started", nodePath)
	case errors.Is(err, zk.ErrNoAuth):
		return fmt.Errorf("%s needs authentication, which stormbridge does not offer", nodePath)
	default:
		return err
	}
}

func (m *mirror) readFolder(folder node, folderPath string) error {
	names, _, fired, err := m.conn.ChildrenW(folderPath)
	if errors.Is(err, zk.ErrNoNode) && folder.folder == nimbusesFolder {
		// Nimbus makes the other folders first, and this one only as it registers.
		var exists bool
		if exists, _, fired, err = m.conn.ExistsW(folderPath); exists {
			return m.readFolder(folder, folderPath)
		}
	}
	if err != nil {
		return err
	}
	m.watch(folder, fired)
	present := map[string]bool{}
	for _, name := range names {
		if present[name] = true; !m.known[folder.folder][name] {
			if err := m.read(node{folder.folder, name}); err != nil {
				return err
			}
		}
	}
	for name := range m.known[folder.folder] {
		if !present[name] {
			m.forget(node{folder.folder, name})
		}
	}
	return nil
}

func (m *mirror) readChild(n node, nodePath string) (err error) {
	var payload []byte
	var stat *zk.Stat
	if n.folder == supervisorsFolder {
		payload, stat, err = m.conn.Get(nodePath) // Each is rewritten every few seconds, so only their list is watched.
	} else {
		var fired <-chan zk.Event
		if payload, stat, fired, err = m.conn.GetW(nodePath); err == nil {
			m.watch(n, fired)
		}
	}
	if errors.Is(err, zk.ErrNoNode) {
		m.forget(n)
		return nil
	}
	if err != nil {
		return err
	}
	m.known[n.folder][n.name] = true
	if err := m.state.put(n.folder, n.name, payload, stat.Mzxid); err != nil {
		return fmt.Errorf("%s cannot be read: %w", nodePath, err)
	}
	return nil
}

func (m *mirror) forget(n node) {
	delete(m.known[n.folder], n.name)
	m.state.remove(n.folder, n.name)
}

func (m *mirror) watch(n node, fired <-chan zk.Event) {
	go func() {
		<-fired // Closing the connection fires every watch.
		select {
		case m.stale <- n:
		case <-m.done:
		}
	}()
}

// hostRing hands out server names as they are. The library's own provider refuses to start while any one name
// does not resolve, as happens in container networks whenever a server is down.
type hostRing struct {
	servers     []string
	next, tried int
}

func (h *hostRing) Init(servers []string) error { h.servers = servers; return nil }
func (h *hostRing) Len() int                    { return len(h.servers) }
func (h *hostRing) Connected()                  { h.tried = 0 }

func (h *hostRing) Next() (server string, allTried bool) {
	server, allTried = h.servers[h.next%len(h.servers)], h.tried > 0 && h.tried%len(h.servers) == 0
	h.next, h.tried = h.next+1, h.tried+1
	return server, allTried
}

// silent drops the library's log: every fault also comes back as an error.
type silent struct{}

func (silent) Printf(string, ...any) {}
