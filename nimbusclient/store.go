package nimbusclient

import (
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

// LeaseTime is how long a pause outlives the daemon's last word. Leases.java then ends it.
const LeaseTime = 30 * time.Second

// ErrOvertaken means that another daemon has written the state since it was loaded.
var ErrOvertaken = errors.New("another daemon has taken over")

// Store is stormbridge's own root in ZooKeeper, outside Storm's. It has the node "state", and under "leases" a node
// for each topology that is paused, which holds the lease's seconds, or 0 once a shim is ending it. It is not safe for
// concurrent use.
type Store struct {
	conn *connection
	conf Conf
	root string
	// isGuarded is set once the root is known to be as safe as Storm's.
	isGuarded bool
	// stat is that of the state as last read or written, or nil if there is none.
	stat  *zk.Stat
	state []byte
}

// OwnRoot is the path of the store. It holds Storm's, so that clusters can share an ensemble.
func (c Conf) OwnRoot() string { return path.Join("/stormbridge", c.ZooKeeperRoot) }

// OpenStore connects in the background, and again whenever it must.
func OpenStore(conf Conf) (*Store, error) {
	conn, err := connect(conf, sessionTimeout, nil)
	return &Store{conn: conn, conf: conf, root: conf.OwnRoot()}, err
}

// Close ends the connection.
func (s *Store) Close() { s.conn.Close() }

func (s *Store) fault(nodePath string, err error) error {
	if errors.Is(err, zk.ErrBadVersion) || errors.Is(err, zk.ErrNodeExists) {
		return ErrOvertaken
	}
	if err != nil {
		return fmt.Errorf("ZooKeeper's %s: %w", nodePath, explain(err, nodePath))
	}
	return nil
}

// Load gives the state, which is empty before the first Save.
func (s *Store) Load() ([]byte, error) {
	nodePath := path.Join(s.root, "state")
	if !s.isGuarded {
		if err := s.conn.guard(s.conf); err != nil {
			return nil, fmt.Errorf("ZooKeeper's %s: %w", s.root, explain(err, s.root))
		}
	}
	exists, stat, err := s.conn.Exists(nodePath)
	switch s.isGuarded = err == nil; {
	case err != nil:
	case !exists:
		s.stat, s.state = nil, nil
	case s.stat == nil || s.stat.Mzxid != stat.Mzxid:
		var packed []byte
		if packed, stat, err = s.conn.Get(nodePath); err == nil {
			if packed, err = unpack(packed); err == nil {
				s.stat, s.state = stat, packed
			}
		}
	}
	return s.state, s.fault(nodePath, err)
}

// Save replaces the state that was last loaded, and no other.
func (s *Store) Save(state []byte) (err error) {
	nodePath := path.Join(s.root, "state")
	if s.stat == nil {
		err = s.conn.create(nodePath, packed(state), zk.FlagPersistent)
	} else {
		_, err = s.conn.Set(nodePath, packed(state), s.stat.Version)
	}
	return s.fault(nodePath, err)
}

var leaseSecs = []byte(strconv.Itoa(int(LeaseTime.Seconds())))

func (s *Store) leasePath(topologyID string) string {
	return path.Join(s.root, "leases", strings.ReplaceAll(topologyID, "/", "_")) // Storm allows no slash in a name.
}

// TakeLease must come before the topology is paused.
func (s *Store) TakeLease(topologyID string) error {
	err := s.conn.create(s.leasePath(topologyID), leaseSecs, zk.FlagPersistent)
	if errors.Is(err, zk.ErrNodeExists) {
		_, err = s.conn.Set(s.leasePath(topologyID), leaseSecs, -1)
	}
	return s.fault(s.leasePath(topologyID), err)
}

// HoldsLease reports whether no shim has begun to end the pause. With renew, none will for another LeaseTime.
func (s *Store) HoldsLease(topologyID string, renew bool) (bool, error) {
	return s.whileHeld(topologyID, func(nodePath string, version int32) (err error) {
		if renew {
			_, err = s.conn.Set(nodePath, leaseSecs, version)
		}
		return err
	})
}

// DropLease leaves alone one that a shim is ending.
func (s *Store) DropLease(topologyID string) error {
	_, err := s.whileHeld(topologyID, s.conn.Delete)
	return err
}

func (s *Store) whileHeld(topologyID string, change func(nodePath string, version int32) error) (bool, error) {
	nodePath := s.leasePath(topologyID)
	secs, stat, err := s.conn.Get(nodePath)
	if errors.Is(err, zk.ErrNoNode) || err == nil && string(secs) == "0" {
		return false, nil
	}
	if err == nil {
		err = change(nodePath, stat.Version)
	}
	return err == nil, s.fault(nodePath, err)
}
