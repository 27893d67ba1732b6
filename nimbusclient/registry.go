package nimbusclient

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-zookeeper/zk"
)

// Task names a stateful task in a way that outlasts a redeploy, which a task id does not.
type Task struct {
	Owner     string `json:"owner"`
	Topology  string `json:"topology"`
	Component string `json:"component"`
	Index     int    `json:"index"`
}

func (t Task) String() string { return fmt.Sprintf("%s's %s[%d]", t.Topology, t.Component, t.Index) }

// Key names its register and its copies' files.
func (t Task) Key() string { return key(t.Owner, t.Topology, t.Component, fmt.Sprint(t.Index)) }

// TopologyKey names its topology's allocation.
func (t Task) TopologyKey() string { return key(t.Owner, t.Topology) }

func key(names ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", names))
	return fmt.Sprintf("%x", sum[:16])
}

// Register is the truth about a task's copies. Only the agent that serves the task changes it.
type Register struct {
	Task
	// Tasks is the component's count.
	Tasks int `json:"tasks"`
	// Epoch rises each time that an agent begins to serve the task. It is at least the time then, in microseconds.
	Epoch uint64 `json:"epoch"`
	// Writer is the one start of the task that may write.
	Writer uint64 `json:"writer"`
	// Hosts each have every commit that the task was told is safe. The first is that agent's.
	Hosts []string `json:"hosts"`
	// ChangeBytes is the mean of a checkpoint. Both are written only when they change much.
	StateBytes  int64 `json:"state_bytes"`
	ChangeBytes int64 `json:"change_bytes"`
	// Adopted is set from when agents rebuild it, in a ZooKeeper that was wiped, until the task starts.
	Adopted bool `json:"adopted,omitzero"`
}

// Presence is an agent's, for as long as its session lasts.
type Presence struct {
	Host    string  `json:"host"`
	Address string  `json:"address"`
	RoomMB  float64 `json:"room_mb"`
	// Proof shows that its writer has the agents' token, so that no other is sent that.
	Proof string `json:"proof"`
}

// Allocation is the daemon's word on where a topology's copies should be.
type Allocation struct {
	// Hosts is by component, and then by task.
	Hosts map[string][][]string `json:"hosts,omitempty"`
	// GoneAt is when the topology was first seen not to run.
	GoneAt time.Time `json:"gone_at,omitzero"`
}

// HostsOf lists those that are named for a task.
func (a Allocation) HostsOf(t Task) []string {
	if byTask := a.Hosts[t.Component]; t.Index < len(byTask) {
		return byTask[t.Index]
	}
	return nil
}

// The folders under the registry's root. The last has one node, with each host's rack.
const (
	RegistersFolder   = "registers"
	AgentsFolder      = "agents"
	AllocationsFolder = "allocations"
	RacksFolder       = "racks"
	RacksNode         = "all"
)

// AgentNode names a host's node.
func AgentNode(host string) string { return url.QueryEscape(host) }

// AgentHost undoes that.
func AgentHost(node string) string {
	host, _ := url.QueryUnescape(node) // No agent made a node that this fails on.
	return host
}

// Revision names one value of one node. The zero value is that of a node that is not there.
type Revision struct {
	// Zxid tells a node from an earlier one of the same path.
	Zxid    int64
	Version int32
}

// AnyRevision is for Delete.
var AnyRevision = Revision{Version: -1}

// ErrChanged means that a node is no longer at the revision that was read.
var ErrChanged = errors.New("someone else has changed it meanwhile")

// Registry is what agents and the daemon keep in ZooKeeper about backups. It is safe for concurrent use.
type Registry struct {
	conn *connection
	conf Conf
}

// agentSession is short, since its end is the first sign of a dead host.
const agentSession = 6 * time.Second

func (c Conf) registryRoot() string { return path.Join(c.OwnRoot(), "backups") }

// OpenRegistry connects in the background, and again whenever it must.
func OpenRegistry(conf Conf) (*Registry, error) {
	conn, err := connect(conf, agentSession, nil)
	return &Registry{conn, conf}, err
}

// Close ends the session, and so any presence.
func (r *Registry) Close() { r.conn.Close() }

func (r *Registry) path(names ...string) string {
	return path.Join(append([]string{r.conf.registryRoot()}, names...)...)
}

func (r *Registry) fault(nodePath string, err error) error {
	if errors.Is(err, zk.ErrBadVersion) || errors.Is(err, zk.ErrNodeExists) || errors.Is(err, zk.ErrNoNode) {
		err = ErrChanged
	}
	if err != nil {
		return fmt.Errorf("ZooKeeper's %s: %w", nodePath, explain(err, nodePath))
	}
	return nil
}

const nodeFormat = 1

type envelope[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

func decodeNode(payload []byte, value any) error {
	e := envelope[any]{Value: value}
	text, err := unpack(payload)
	if err == nil {
		err = json.Unmarshal(text, &e)
	}
	if e.Format > nodeFormat || err == nil && e.Format != nodeFormat {
		return fmt.Errorf("it has format %d, and this stormbridge reads %d", e.Format, nodeFormat)
	}
	return err
}

func encodeNode(value any) ([]byte, error) {
	const mostPlainBytes = 1 << 12
	text, err := json.Marshal(envelope[any]{nodeFormat, value}, json.Deterministic(true))
	if len(text) > mostPlainBytes {
		text = packed(text)
	}
	return text, err
}

func packed(text []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write(text) // A buffer takes every write.
	_ = writer.Close()
	return out.Bytes()
}

// Read leaves the value alone if there is no such node. A register is never read from a server that is behind.
func (r *Registry) Read(folder, name string, value any) (Revision, error) {
	nodePath := r.path(folder, name)
	if folder == RegistersFolder {
		if _, err := r.conn.Sync(nodePath); err != nil {
			return Revision{}, r.fault(nodePath, err)
		}
	}
	payload, stat, err := r.conn.Get(nodePath)
	if errors.Is(err, zk.ErrNoNode) {
		return Revision{}, nil
	} else if err != nil {
		return Revision{}, r.fault(nodePath, err)
	}
	return Revision{stat.Mzxid, stat.Version}, r.fault(nodePath, decodeNode(payload, value))
}

// Write replaces a revision and no other.
func (r *Registry) Write(folder, name string, value any, over Revision) (Revision, error) {
	nodePath := r.path(folder, name)
	payload, err := encodeNode(value)
	if err != nil {
		return Revision{}, err
	}
	var stat *zk.Stat
	if over == (Revision{}) {
		var now []byte
		if err = r.conn.create(nodePath, payload, zk.FlagPersistent); err == nil {
			if now, stat, err = r.conn.Get(nodePath); err == nil && !bytes.Equal(now, payload) {
				err = ErrChanged
			}
		}
	} else if err = r.isAt(nodePath, over); err == nil {
		stat, err = r.conn.Set(nodePath, payload, over.Version)
	}
	if err != nil {
		return Revision{}, r.fault(nodePath, err)
	}
	return Revision{stat.Mzxid, stat.Version}, nil
}

// isAt is needed since versions begin again when a node is deleted and made anew.
func (r *Registry) isAt(nodePath string, revision Revision) error {
	exists, stat, err := r.conn.Exists(nodePath)
	if err == nil && (!exists || stat.Mzxid != revision.Zxid && revision != AnyRevision) {
		return ErrChanged
	}
	return err
}

// Delete removes a revision and no other.
func (r *Registry) Delete(folder, name string, revision Revision) error {
	nodePath := r.path(folder, name)
	err := r.isAt(nodePath, revision)
	if err == nil {
		err = r.conn.Delete(nodePath, revision.Version)
	}
	return r.fault(nodePath, err)
}

// List names a folder's nodes.
func (r *Registry) List(folder string) ([]string, error) {
	names, _, err := r.conn.Children(r.path(folder))
	if errors.Is(err, zk.ErrNoNode) {
		err = nil
	}
	return names, r.fault(r.path(folder), err)
}

// Birth is when the registry was made, which it is now if need be. It changes only if ZooKeeper is wiped.
func (r *Registry) Birth() (int64, error) {
	if err := r.conn.guard(r.conf); err != nil {
		return 0, r.fault(r.path(), err)
	}
	exists, stat, err := r.conn.Exists(r.path())
	if err == nil && !exists {
		if err = r.conn.create(r.path(), nil, zk.FlagPersistent); err == nil || errors.Is(err, zk.ErrNodeExists) {
			return r.Birth()
		}
	}
	if err != nil {
		return 0, r.fault(r.path(), err)
	}
	return stat.Ctime, nil
}

// Announce keeps an agent's presence, in place of one that an earlier session left.
func (r *Registry) Announce(p Presence) error {
	nodePath := r.path(AgentsFolder, AgentNode(p.Host))
	payload, err := encodeNode(p)
	old, stat, unread := r.conn.Get(nodePath)
	switch {
	case err != nil:
	case errors.Is(unread, zk.ErrNoNode):
		err = r.conn.create(nodePath, payload, zk.FlagEphemeral)
	case unread != nil:
		err = unread
	case stat.EphemeralOwner != r.conn.SessionID():
		_, err = r.conn.Multi(&zk.DeleteRequest{Path: nodePath, Version: stat.Version},
			&zk.CreateRequest{Path: nodePath, Data: payload, Acl: r.conn.acl, Flags: zk.FlagEphemeral})
	case !bytes.Equal(old, payload):
		_, err = r.conn.Set(nodePath, payload, stat.Version)
	}
	return r.fault(nodePath, err)
}

// Silence is how long ago a supervisor last wrote its heartbeat, by ZooKeeper's own clock. It is endless if its session is over.
func (r *Registry) Silence(supervisorID string) (time.Duration, error) {
	now, err := r.conn.Set(r.path(), nil, -1)
	nodePath := path.Join(r.conf.ZooKeeperRoot, supervisorsFolder, supervisorID)
	exists, stat, unread := r.conn.Exists(nodePath)
	if err = cmp.Or(err, unread); err != nil {
		return 0, r.fault(nodePath, err)
	} else if !exists {
		return 1<<63 - 1, nil
	}
	return time.Duration(now.Mtime-stat.Mtime) * time.Millisecond, nil
}
