// Package bridge is the daemon: it answers the shim's rounds over HTTP, prepares plans when ZooKeeper shows
// work on the way, and keeps the assignment log.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

// Daemon serves one Nimbus.
type Daemon struct {
	conf        nimbusclient.Conf
	assignments *AssignmentLog
	// log takes what is about the daemon itself.
	log     logrus.FieldLogger
	planner planner
	// changed wakes the preparer.
	changed chan struct{}

	mu sync.Mutex
	// lastRound is the shim's last snapshot, which is the authority on what ZooKeeper does not hold.
	lastRound   *cluster.Snapshot
	lastRoundAt time.Time
	// state is nil while ZooKeeper cannot be read.
	state *nimbusclient.State
	// faults holds the current fault of each thing that the daemon depends on.
	faults map[string]string
}

// New makes a daemon that is not serving yet.
func New(conf nimbusclient.Conf, assignments *AssignmentLog, log logrus.FieldLogger) *Daemon {
	return &Daemon{conf: conf, assignments: assignments, log: log, changed: make(chan struct{}, 1), faults: map[string]string{}}
}

// Listen opens the daemon's port. Whoever reaches it can write in the assignment log, so any address but
// loopback needs a token.
func Listen(ctx context.Context, address, tokenFile string) (net.Listener, error) {
	if tokenFile != "" {
		if _, err := readToken(tokenFile); err != nil {
			return nil, err
		}
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", address, err)
	}
	if !resolved.IP.IsLoopback() && tokenFile == "" {
		return nil, fmt.Errorf("%s is not a loopback address, so it needs a token: "+
			"put one in a file that Nimbus and the daemon can read, and name that in stormbridge.token.file", address)
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", resolved.String())
}

// Serve answers on the listener and watches the cluster, until the context ends.
func (d *Daemon) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() {
		nimbusclient.Watch(ctx, d.conf, func(state *nimbusclient.State) { d.setState(state, nil) }, func(err error) { d.setState(nil, err) })
	})
	background.Go(func() { d.prepareUntilDone(ctx) })

	server := &http.Server{Handler: d.Handler(), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: time.Minute}
	background.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer cancel()
		_ = server.Shutdown(grace) // A round that takes longer falls back in the shim.
	})
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// The things that can be at fault. Rounds need none of them.
const (
	zooKeeper = "zookeeper"
	thrift    = "thrift"
)

func (d *Daemon) setState(state *nimbusclient.State, err error) {
	d.mu.Lock()
	d.state = state
	d.mu.Unlock()
	d.setFault(zooKeeper, err)
	d.wakePreparer()
}

// setFault logs when a fault begins and ends, and not at each retry.
func (d *Daemon) setFault(source string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, wasFaulty := d.faults[source]
	if err == nil {
		if delete(d.faults, source); wasFaulty {
			d.log.WithField("source", source).Info("the cluster can be read again")
		}
		return
	}
	if d.faults[source] = err.Error(); !wasFaulty {
		d.log.WithField("source", source).WithError(err).Warn("cannot read the cluster; rounds still work, without plans prepared ahead")
	}
}

func (d *Daemon) wakePreparer() {
	select {
	case d.changed <- struct{}{}:
	default:
	}
}
