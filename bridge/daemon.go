// Package bridge is the daemon: it answers the shim's rounds over HTTP, prepares plans when ZooKeeper shows
// work on the way, measures what runs, carries out moves, serves operators, and keeps the assignment log.
package bridge

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"stormbridge/bridge/doctor"
	"stormbridge/bridge/measure"
	"stormbridge/bridge/profiles"
	"stormbridge/cluster"
	"stormbridge/control"
	"stormbridge/internal/tlsfile"
	"stormbridge/internal/tokenfile"
	"stormbridge/nimbusclient"
	"stormbridge/scheduler"
)

// Daemon serves one Nimbus.
type Daemon struct {
	conf        nimbusclient.Conf
	assignments *AssignmentLog
	// log takes what is about the daemon itself.
	log          logrus.FieldLogger
	planner      planner
	measurements measurements
	// store is nil if profiles cannot be kept.
	store *profiles.Store
	// changed wakes the preparer.
	changed chan struct{}
	// answering counts the rounds that Nimbus is waiting for.
	answering atomic.Int32

	steering steering
	backing  backing
	// reviewing is held while proposals are searched for. orderCount makes each order start a review.
	reviewing         sync.Mutex
	orderCount        atomic.Int64
	advice            advice
	history           history
	decisions         decisions
	metrics           *metrics
	operatorTokenFile string

	mu sync.Mutex
	// lastRound is the shim's last snapshot, which is the authority on what ZooKeeper does not hold.
	lastRound   *cluster.Snapshot
	lastRoundAt time.Time
	shown       shown
	versions    doctor.Versions
	// view has the workers whose probes may report.
	view *cluster.Snapshot
	// state is nil while ZooKeeper cannot be read.
	state *nimbusclient.State
	// faults holds the current fault of each thing that the daemon depends on.
	faults map[string]string
	health control.Health
	// sight is nil before the first round.
	sight    *sight
	reviewed reviewed
	// These are for the move in progress: the last plans that the shim applied and refused, and what probes count.
	applied, rejected string
	heard             map[string]control.Heard
}

// New makes a daemon that is not serving yet.
func New(conf nimbusclient.Conf, assignments *AssignmentLog, log logrus.FieldLogger) *Daemon {
	d := &Daemon{
		conf: conf, assignments: assignments, log: log, measurements: measurements{known: measure.NewKnowledge()},
		changed: make(chan struct{}, 1), view: &cluster.Snapshot{}, faults: map[string]string{},
	}
	d.backing.rounds = make(chan decision, 1)
	host, _ := os.Hostname() // It is only for messages.
	d.steering.self, d.metrics = control.Owner{ID: rand.Text(), Host: host}, newMetrics(d)
	d.decisions.onFault = func(err error) { d.setFault(decisionFiles, err) }
	assignments.out.AddHook(&d.history)
	assignments.out.AddHook(d.metrics)
	return d
}

// PlaceBy chooses what places and repairs. It comes before Serve.
func (d *Daemon) PlaceBy(placers scheduler.Placers) {
	d.planner.placers, d.decisions.placers = placers, placers
}

// Listen opens the daemon's port. Whoever reaches it can write in the assignment log, so any address but
// loopback needs a token.
func Listen(ctx context.Context, address, tokenFile string, security nimbusclient.Security) (net.Listener, error) {
	if tokenFile != "" {
		if _, err := tokenfile.Read(tokenFile); err != nil {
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
	var secured *tls.Config
	if security.CAFile != "" {
		if secured, err = security.Server(); err != nil {
			return nil, err
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", resolved.String())
	if err == nil && secured != nil {
		listener = tls.NewListener(listener, secured)
	}
	return listener, err
}

// Serve answers on the listeners, watches the cluster and measures it, until the context ends. The probes'
// listener may be nil.
func (d *Daemon) Serve(ctx context.Context, listener, probeListener net.Listener) error {
	store, err := nimbusclient.OpenStore(d.conf)
	if err != nil {
		return err
	}
	defer store.Close()
	d.steering.store = store
	group, ctx := errgroup.WithContext(ctx)
	watch := func(ctx context.Context) {
		nimbusclient.Watch(ctx, d.conf, func(state *nimbusclient.State) { d.setState(state, nil) }, func(err error) { d.setState(nil, err) })
	}
	for _, work := range []func(context.Context){watch, d.prepareUntilDone, d.pollUntilDone, d.saveUntilDone, d.steerUntilDone, d.runBackups} {
		group.Go(func() error { work(ctx); return nil })
	}
	go d.reviewUntilDone(ctx) // These two are not waited for, since a search can take long.
	go d.adviseUntilDone(ctx)
	serve := func(listener net.Listener, handler http.Handler) {
		server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: time.Minute, ErrorLog: tlsfile.ErrorLog(d.log)}
		group.Go(func() error { return server.Serve(listener) })
		group.Go(func() error {
			<-ctx.Done()
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
			defer cancel()
			_ = server.Shutdown(grace) // A round that takes longer falls back in the shim.
			return nil
		})
	}
	if serve(listener, d.Handler()); probeListener != nil {
		// Workers must not be able to use up the files that the shim's connection needs.
		serve(netutil.LimitListener(probeListener, maxProbeConnections), d.ProbeHandler())
	}
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

const maxProbeConnections = 256

// The things that can be at fault. Rounds need none of them.
const (
	zooKeeper      = "zookeeper"
	thrift         = "thrift"
	profileStore   = "profiles"
	orderStore     = "orders"
	decisionFiles  = "decisions"
	backupRegistry = "backups"
	bug            = "bug"
)

// faultWords has what is logged as a fault begins and ends.
var faultWords = map[string][2]string{
	zooKeeper:      {"cannot read the cluster; rounds still work, without Nimbus's stats, moves or plans prepared ahead", "the cluster can be read again"},
	thrift:         {"cannot call Nimbus; rounds still work, without its stats, moves or plans prepared ahead", "Nimbus can be called again"},
	profileStore:   {"cannot keep profiles; what is measured lasts only until the daemon stops", "profiles are kept again"},
	orderStore:     {"cannot keep orders and moves; those that are known still hold", "orders and moves are kept again"},
	decisionFiles:  {"cannot keep decisions for replay", "decisions are kept again"},
	backupRegistry: {"cannot name the holders of copies; agents choose by themselves", "holders are named again"},
	bug:            {"work outside rounds has failed"},
}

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
	begins, ends := faultWords[source][0], faultWords[source][1]
	if err == nil {
		if delete(d.faults, source); wasFaulty {
			d.log.WithField("source", source).Info(ends)
		}
		return
	}
	if d.faults[source] = err.Error(); !wasFaulty {
		d.log.WithField("source", source).WithError(err).Warn(begins)
	}
}

func (d *Daemon) wakePreparer() {
	select {
	case d.changed <- struct{}{}:
	default:
	}
}
