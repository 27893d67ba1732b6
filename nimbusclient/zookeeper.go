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

// tree is some folders under a root, and what keeps their nodes.
type tree struct {
	root    string
	folders []string
	sink
}

type sink interface {
	put(folder, name string, payload []byte, revision Revision) error
	remove(folder, name string)
}

func (c Conf) stormTree(state *State) tree {
	return tree{c.ZooKeeperRoot, []string{topologiesFolder, assignmentsFolder, supervisorsFolder, nimbusesFolder}, state}
}

// ReadState reads ZooKeeper once, and sets no watch.
func ReadState(ctx context.Context, conf Conf) (*State, error) {
	state := newState()
	if err := session(ctx, conf, conf.stormTree(state), (*mirror).readAll); err != nil {
		return nil, err
	}
	return state, nil
}

// Watch calls onState with the cluster's state, and again after each change, until the context ends.
func Watch(ctx context.Context, conf Conf, onState func(*State), onFault func(error)) {
	keepFollowing(ctx, conf, func() (tree, func()) {
		state := newState()
		return conf.stormTree(state), func() { onState(state.clone()) }
	}, onFault)
}

// keepFollowing calls onFault after any fault and starts afresh, which also copes with an ensemble that was wiped or has moved.
func keepFollowing(ctx context.Context, conf Conf, afresh func() (t tree, onChange func()), onFault func(error)) {
	retry := backoff.NewExponentialBackOff()
	retry.MaxInterval = maxRetryInterval
	follow := func() (struct{}, error) {
		t, onChange := afresh()
		return struct{}{}, session(ctx, conf, t, func(m *mirror) error { return m.follow(onChange) })
	}
	_, _ = backoff.Retry(ctx, follow, backoff.WithBackOff(retry), backoff.WithMaxElapsedTime(0), // Only the context ends it.
		backoff.WithNotify(func(err error, _ time.Duration) { onFault(err) }))
}

// mirror keeps a tree equal to ZooKeeper for one session.
type mirror struct {
	conn *connection
	tree
	// known lists the nodes that are read, by folder.
	known map[string]map[string]bool
	// stale receives each node whose watch has fired. While it is nil, no watch is set.
	stale chan node
	done  <-chan struct{}
	// slow ends the session if the first read is not done in time.
	slow *time.Timer
}

// node is a child of a folder, or with no name the folder's list of children.
type node struct{ folder, name string }

func session(ctx context.Context, conf Conf, t tree, use func(*mirror) error) error {
	servers := addresses(conf.ZooKeeperServers, conf.ZooKeeperPort)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if conf.zooKeeperNeedsTLS {
		return errors.New("ZooKeeper needs TLS (storm.zookeeper.ssl.enable), which stormbridge does not speak to it")
	}
	conn, err := connect(conf, sessionTimeout, func(event zk.Event) {
		if event.State == zk.StateDisconnected || event.State == zk.StateExpired {
			fail(errors.New("the connection was lost"))
		}
	})
	if err == nil {
		context.AfterFunc(ctx, conn.Close) // That also ends a call in progress.
		m := &mirror{conn: conn, tree: t, known: map[string]map[string]bool{}, done: ctx.Done()}
		m.slow = time.AfterFunc(firstReadTimeout, func() { fail(fmt.Errorf("no answer within %v", firstReadTimeout)) })
		defer m.slow.Stop()
		if err = use(m); err == nil {
			return nil
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("ZooKeeper at %s: %w", strings.Join(servers, ", "), err)
}

func (m *mirror) readAll() error {
	defer m.slow.Stop()
	for _, folder := range m.folders {
		m.known[folder] = map[string]bool{}
		if err := m.read(node{folder: folder}); err != nil {
			return err
		}
	}
	return nil
}

// follow always ends with an error.
func (m *mirror) follow(onChange func()) error {
	// A plain call first: a watch that is set as the session opens races with the library's own set-up.
	if _, _, err := m.conn.Exists(m.root); err != nil {
		return explain(err, m.root)
	}
	m.stale = make(chan node)
	if err := m.readAll(); err != nil {
		return err
	}
	for {
		onChange()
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
	return explain(read(n, nodePath), nodePath)
}

func explain(err error, nodePath string) error {
	switch {
	case errors.Is(err, zk.ErrNoServer):
		return errors.New("no server answers; check storm.zookeeper.servers and storm.zookeeper.port")
	case errors.Is(err, zk.ErrNoNode):
		return fmt.Errorf("%s does not exist; check storm.zookeeper.root, and that Nimbus has started", nodePath)
	case errors.Is(err, zk.ErrNoAuth):
		return fmt.Errorf("%s needs a login: stormbridge takes the digest in storm.zookeeper.auth.payload, and does not speak SASL or Kerberos", nodePath)
	default:
		return err
	}
}

// children lists a folder. Nimbus makes its own only as it registers, after the others, and ours are made with their
// first node. So those may be missing.
func (m *mirror) children(folder node, folderPath string) ([]string, error) {
	_, isStorms := m.sink.(*State)
	notYet := func(err error) bool {
		return errors.Is(err, zk.ErrNoNode) && (folder.folder == nimbusesFolder || !isStorms)
	}
	if m.stale == nil {
		names, _, err := m.conn.Children(folderPath)
		if notYet(err) {
			err = nil
		}
		return names, err
	}
	names, _, fired, err := m.conn.ChildrenW(folderPath)
	if notYet(err) {
		var exists bool
		if exists, _, fired, err = m.conn.ExistsW(folderPath); exists {
			return m.children(folder, folderPath)
		}
	}
	if err == nil {
		m.watch(folder, fired)
	}
	return names, err
}

func (m *mirror) readFolder(folder node, folderPath string) error {
	names, err := m.children(folder, folderPath)
	if err != nil {
		return err
	}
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
	// A supervisor's node is rewritten every few seconds, so only their list is watched.
	if m.stale == nil || n.folder == supervisorsFolder {
		payload, stat, err = m.conn.Get(nodePath)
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
	if err := m.put(n.folder, n.name, payload, Revision{stat.Mzxid, stat.Version}); err != nil {
		return fmt.Errorf("%s cannot be read: %w", nodePath, err)
	}
	return nil
}

func (m *mirror) forget(n node) {
	delete(m.known[n.folder], n.name)
	m.remove(n.folder, n.name)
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
