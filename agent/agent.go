// Package agent keeps the copies of stateful tasks' state on one host. It serves the tasks beside it, and holds copies for
// those on other hosts. It needs ZooKeeper when a task starts or a holder changes, and never the daemon. docs/backup.md has
// the protocol and why it is safe.
package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"stormbridge/agent/copyfile"
	"stormbridge/internal/tlsfile"
	"stormbridge/internal/tokenfile"
	"stormbridge/nimbusclient"
)

// Registry is a nimbusclient.Registry.
type Registry interface {
	Read(folder, name string, value any) (nimbusclient.Revision, error)
	Write(folder, name string, value any, over nimbusclient.Revision) (nimbusclient.Revision, error)
	List(folder string) ([]string, error)
	Birth() (int64, error)
	Announce(nimbusclient.Presence) error
}

// Options are all required.
type Options struct {
	// Host is as its supervisor names it, and Address is where others reach the agent.
	Host, Address  string
	Dir, TokenFile string
	// CAFile is set if agents speak TLS.
	CAFile   string
	Registry Registry
	Log      logrus.FieldLogger
	// Beat is a second, but in tests. Every wait is a multiple of it.
	Beat time.Duration
}

// Agent is safe for concurrent use.
type Agent struct {
	Options
	client *http.Client
	// dirLock keeps a second agent out of the folder.
	dirLock *os.File
	// hasJoined is set once the registry is known to have this agent's copies.
	hasJoined atomic.Bool
	// life outlasts requests, as their work may.
	life context.Context
	// compactions takes the keepers whose copies have grown.
	compactions chan *keeper
	working     sync.WaitGroup

	mu        sync.Mutex
	keepers   map[string]*keeper
	isStopped bool
}

// Open claims the folder, and makes it if need be.
func Open(options Options) (*Agent, error) {
	if _, err := tokenfile.Read(options.TokenFile); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Open(options.Dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another agent is using %s: %w", options.Dir, err), lock.Close())
	}
	a := &Agent{Options: options, dirLock: lock, keepers: map[string]*keeper{}, compactions: make(chan *keeper, 1024)}
	transport, err := tlsfile.Transport(options.CAFile)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	transport.DialContext, transport.MaxIdleConnsPerHost, transport.IdleConnTimeout = (&net.Dialer{Timeout: 2 * a.Beat}).DialContext, 64, 30*a.Beat
	a.client = &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	for _, name := range a.filesEnding(copyfile.PartialSuffix) {
		_ = os.Remove(filepath.Join(a.Dir, name+copyfile.PartialSuffix)) // It only takes room.
	}
	return a, nil
}

// Serve runs until the context ends, and then lets go of the folder.
func (a *Agent) Serve(ctx context.Context, listener net.Listener) error {
	defer a.dirLock.Close()
	defer a.client.CloseIdleConnections()
	group, ctx := errgroup.WithContext(ctx)
	a.life = ctx
	server := &http.Server{Handler: a.handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, ErrorLog: tlsfile.ErrorLog(a.Log)}
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error { <-ctx.Done(); return server.Close() })
	for _, work := range []func(){a.announceUntilDone, a.tendUntilDone, a.sweepUntilDone, a.compactUntilDone} {
		group.Go(func() error { work(); return nil })
	}
	err := group.Wait()
	a.mu.Lock()
	a.isStopped = true
	a.mu.Unlock()
	if a.working.Wait(); errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// start runs work that Serve waits for, unless the agent is stopping.
func (a *Agent) start(work func()) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.isStopped {
		a.working.Go(work)
	}
	return !a.isStopped
}

// every calls work at once, and then after each so many beats.
func (a *Agent) every(beats time.Duration, work func()) {
	for a.life.Err() == nil {
		work()
		select {
		case <-a.life.Done():
		case <-time.After(beats * a.Beat):
		}
	}
}

func (a *Agent) keeper(key string) *keeper {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.keepers[key] == nil {
		a.keepers[key] = &keeper{Agent: a, key: key, copy: copyfile.At(filepath.Join(a.Dir, key)), turn: make(chan struct{}, 1)}
	}
	a.keepers[key].askedForAt = time.Now()
	return a.keepers[key]
}

// forgetKeepers drops those that nothing has asked for since a time. Each sweep asks for those with a copy.
func (a *Agent) forgetKeepers(since time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.keepers, func(_ string, k *keeper) bool { return k.askedForAt.Before(since) })
}

// filesEnding names those in the folder, without the suffix.
func (a *Agent) filesEnding(suffix string) (names []string) {
	entries, _ := os.ReadDir(a.Dir) // Each use of a copy reports a folder that cannot be read.
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == suffix {
			names = append(names, entry.Name()[:len(entry.Name())-len(suffix)])
		}
	}
	return names
}
