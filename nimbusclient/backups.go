package nimbusclient

import (
	"context"
	"maps"
	"sync"
)

// Stored is a node's value, and the revision that it was read at.
type Stored[T any] struct {
	Value T
	Revision
}

// Backups is the registry at one moment. It is never changed.
type Backups struct {
	// Registers and Allocations are by the name of the node, and Agents by host.
	Registers   map[string]Stored[Register]
	Allocations map[string]Stored[Allocation]
	Agents      map[string]Presence
}

// BackupWatch follows the registry. Its zero value is ready to use.
type BackupWatch struct {
	mu sync.Mutex
	// live is nil unless it is whole and up to date. last is a clone of it, made only when one is asked for.
	live *backupTree
	last *Backups
}

type backupTree struct {
	Backups
	mu *sync.Mutex
}

func (c Conf) backupTree(mu *sync.Mutex) (*backupTree, tree) {
	t := &backupTree{Backups{map[string]Stored[Register]{}, map[string]Stored[Allocation]{}, map[string]Presence{}}, mu}
	return t, tree{c.registryRoot(), []string{AgentsFolder, AllocationsFolder, RegistersFolder}, t}
}

// put passes over a node that cannot be read. The agent that needs it says so.
func (t *backupTree) put(folder, name string, payload []byte, revision Revision) error {
	var register Register
	var allocation Allocation
	var presence Presence
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case folder == RegistersFolder && decodeNode(payload, &register) == nil && register.Index >= 0:
		t.Registers[name] = Stored[Register]{register, revision}
	case folder == AllocationsFolder && decodeNode(payload, &allocation) == nil:
		t.Allocations[name] = Stored[Allocation]{allocation, revision}
	case folder == AgentsFolder && decodeNode(payload, &presence) == nil:
		t.Agents[AgentHost(name)] = presence
	}
	return nil
}

func (t *backupTree) remove(folder, name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch folder {
	case RegistersFolder:
		delete(t.Registers, name)
	case AllocationsFolder:
		delete(t.Allocations, name)
	case AgentsFolder:
		delete(t.Agents, AgentHost(name))
	}
}

// ReadBackups reads the registry once.
func ReadBackups(ctx context.Context, conf Conf) (*Backups, error) {
	backups, t := conf.backupTree(new(sync.Mutex))
	return &backups.Backups, session(ctx, conf, t, (*mirror).readAll)
}

// Run follows it until the context ends.
func (w *BackupWatch) Run(ctx context.Context, conf Conf) {
	set := func(live *backupTree) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.live, w.last = live, nil
	}
	keepFollowing(ctx, conf, func() (tree, func()) {
		backups, t := conf.backupTree(&w.mu)
		return t, func() { set(backups) }
	}, func(error) { set(nil) })
}

// Now gives nil while ZooKeeper cannot be read, and the same value while nothing changes.
func (w *BackupWatch) Now() *Backups {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.last == nil && w.live != nil {
		w.last = &Backups{maps.Clone(w.live.Registers), maps.Clone(w.live.Allocations), maps.Clone(w.live.Agents)}
	}
	return w.last
}
