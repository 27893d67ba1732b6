package chaos

import (
	"errors"
	"os"
	"strings"
	"time"

	"stormbridge/nimbusclient"
	"stormbridge/testbed"
)

// outage is past every timeout of the testbed, so ZooKeeper expires the sessions of whatever is frozen or cut off.
const outage = 16 * time.Second

type fault struct {
	name string
	// isLong has it last an outage, and not some seconds.
	isLong bool
	cause  func(r *run) (mend func() error, err error)
}

var faults = []fault{
	{"a worker is killed", false, func(r *run) (func() error, error) {
		worker, err := r.anyWorker()
		if err != nil {
			return nil, err
		}
		_ = worker.Kill() // A move may have just ended it.
		return func() error { return nil }, nil
	}},
	{"a worker freezes", true, func(r *run) (func() error, error) {
		worker, err := r.anyWorker()
		if err != nil {
			return nil, err
		}
		_ = worker.Freeze(true) // As above, and its supervisor will end it.
		return func() error { _ = worker.Freeze(false); return nil }, nil
	}},
	{"a host is lost with its disk", true, func(r *run) (func() error, error) {
		host := r.hurtHost()
		return func() error { return r.StartHost(host) }, r.LoseHost(host)
	}},
	{"a host freezes", true, func(r *run) (func() error, error) {
		host := r.hurtHost()
		return func() error { return r.FreezeHost(host, false) }, r.FreezeHost(host, true)
	}},
	{"a supervisor freezes, and its workers go on", true, func(r *run) (func() error, error) { return freeze(r.Supervisors[r.hurtHost()]) }},
	{"the leader is killed", false, func(r *run) (func() error, error) {
		l := r.leading()
		l.nimbus.Kill()
		return func() error { return r.startNimbus(l) }, nil
	}},
	{"the leader freezes", true, func(r *run) (func() error, error) { return freeze(r.leading().nimbus) }},
	{"its daemon is killed", false, func(r *run) (func() error, error) {
		l := r.leading()
		l.daemon.Kill()
		return func() error { return r.startDaemon(l) }, nil
	}},
	{"its daemon freezes", true, func(r *run) (func() error, error) { return freeze(r.leading().daemon) }},
	{"its daemon's disk refuses writes", true, func(r *run) (func() error, error) { return fill(r.leading().daemon) }},
	{"an agent is killed", false, func(r *run) (func() error, error) {
		host := r.anyHost()
		r.Agents[host].Kill()
		return func() error { return r.StartAgent(host) }, nil
	}},
	{"an agent freezes", true, func(r *run) (func() error, error) { return freeze(r.Agents[r.anyHost()]) }},
	{"an agent's disk refuses writes", true, func(r *run) (func() error, error) { return fill(r.Agents[r.anyHost()]) }},
	{"ZooKeeper is killed", false, func(r *run) (func() error, error) {
		r.ZooKeeper.Kill()
		return func() error { return r.StartZooKeeper(r.ctx) }, nil
	}},
	{"ZooKeeper freezes", true, func(r *run) (func() error, error) { return freeze(r.ZooKeeper) }},
	{"the link between the racks is cut", true, func(r *run) (func() error, error) {
		r.hurt = func(w testbed.Worker) bool { return testbed.IsFar(w.Host) }
		return func() error { return r.LinkFarRack(r.ctx, true) }, r.LinkFarRack(r.ctx, false)
	}},
}

// freeze passes over a process that Storm has halted since the last fault, which settle starts again.
func freeze(process *testbed.Process) (func() error, error) {
	unlessGone := func(err error) error {
		if errors.Is(err, os.ErrProcessDone) {
			return nil
		}
		return err
	}
	return func() error { return unlessGone(process.Thaw()) }, unlessGone(process.Freeze())
}

func fill(process *testbed.Process) (func() error, error) {
	return func() error { return process.RefuseWrites(false) }, process.RefuseWrites(true)
}

func (r *run) hurtHost() string {
	host := r.anyHost()
	r.hurt = func(w testbed.Worker) bool { return w.Host == host }
	return host
}

func (r *run) anyWorker() (worker testbed.Worker, err error) {
	choice := r.rng.IntN(2)
	err = r.Await(r.ctx, "a worker", func() error {
		workers, err := r.Workers(audited)
		if len(workers) == 0 {
			return errors.Join(err, errors.New("there is none"))
		}
		worker = workers[choice%len(workers)]
		return nil
	})
	r.hurt = func(w testbed.Worker) bool { return w == worker }
	return worker, err
}

// leading gives the near one if none leads.
func (r *run) leading() *leader {
	nimbus, err := nimbusclient.DialLeader(r.ctx, r.ClientConf(), nil)
	if err != nil {
		return r.leaders[0]
	}
	defer nimbus.Close()
	if host, _, _ := strings.Cut(nimbus.Address, ":"); strings.Contains(r.FarDaemonURL(), "/"+host+":") {
		return r.leaders[1]
	}
	return r.leaders[0]
}
