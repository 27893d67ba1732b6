// Package chaos deals seeded faults to a real cluster with two Nimbuses, and checks what must hold through all of them.
package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"stormbridge/cluster"
	"stormbridge/testbed"
)

const pace = 200

// steady topologies run throughout. One keeps state, which is audited, and the other is rebalanced.
const audited, rebalanced = "tally", "orders"

// leader is a Nimbus with its daemon.
type leader struct {
	name           string
	nimbus, daemon *testbed.Process
}

type run struct {
	*testbed.Cluster
	ctx     context.Context
	rng     *rand.Rand
	leaders [2]*leader
	ledger  *testbed.Ledger
	// guest is the topology that comes and goes, or "". drained is the host that is to be opened again.
	guest, drained string
	// counts has how often each thing happened.
	counts        map[string]int
	slotlessSince map[testbed.Worker]time.Time
	// hurt tells the workers that the current fault may end.
	hurt func(testbed.Worker) bool
}

func nobody(testbed.Worker) bool { return false }

// Run needs testbed.Isolate. It deals faults until the time is up, and tells progress of each.
func Run(ctx context.Context, length time.Duration, seed uint64, progress io.Writer) (summary string, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := &run{ctx: ctx, rng: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{}, leaders: [2]*leader{{name: "near"}, {name: "far"}}}
	r.hurt, r.slotlessSince = nobody, map[testbed.Worker]time.Time{}
	options := testbed.Options{Agents: true, ProbePeriodSecs: 1, JSONLog: true, Supervisors: map[string]testbed.Conf{}, Conf: testbed.FarSeed.With(testbed.Sleepy, testbed.Conf{
		cluster.KeyCooldownSecs: 10, "blacklist.scheduler.tolerance.count": 1000, // Hosts are lost far more often than that list is meant for.
		"topology.min.replication.count": 2, "topology.max.replication.wait.time.sec": 8,
	})}
	for _, host := range []string{"near-1", "near-2", "far-1"} {
		options.Supervisors[host] = testbed.Conf{"supervisor.slots.ports": make([]any, 4)}
	}
	if r.Cluster, err = testbed.New(ctx, options); err != nil {
		return "", err
	}
	defer r.Close()
	if err := r.boot(); err != nil {
		return "", r.withLogs(err)
	}
	sharing := r.watchSlots()
	var order []int
	for end := time.Now().Add(length); time.Now().Before(end) && err == nil; order = order[1:] {
		if len(order) == 0 { // Each kind comes once before any comes again.
			order = r.rng.Perm(len(faults))
		}
		f, startedAt := faults[order[0]], time.Now()
		r.counts["fault: "+f.name]++
		if err = errors.Join(r.deal(f), sharing()); err != nil {
			err = fmt.Errorf("%s: %w", f.name, err)
		}
		fmt.Fprintf(progress, "%s: %.0f s\n", f.name, time.Since(startedAt).Seconds())
	}
	if err == nil {
		err = errors.Join(r.checkStill(), sharing())
	}
	for _, what := range slices.Sorted(maps.Keys(r.counts)) {
		summary += fmt.Sprintf("| %s | %d |\n", what, r.counts[what])
	}
	return "| What | Count |\n|---|---|\n" + summary, r.withLogs(err)
}

func (r *run) startNimbus(l *leader) (err error) {
	if l.name == "far" {
		l.nimbus, err = r.StartFarNimbus(r.ctx)
	} else {
		err = r.StartNimbus(r.ctx, nil)
		l.nimbus = r.Nimbus
	}
	return err
}

func (r *run) startDaemon(l *leader) (err error) {
	if l.name == "far" {
		l.daemon, err = r.StartFarDaemon(r.ctx)
	} else {
		err = r.StartDaemon(r.ctx)
		l.daemon = r.Daemon
	}
	return err
}

func (r *run) boot() (err error) {
	if err := errors.Join(r.startDaemon(r.leaders[0]), r.startDaemon(r.leaders[1]), r.Start(r.ctx, nil), r.startNimbus(r.leaders[1])); err != nil {
		return err
	}
	r.leaders[0].nimbus = r.Nimbus
	conf := testbed.Conf{cluster.KeyWorkers: 2, cluster.KeyExactWorkers: true}
	stages := []testbed.Stage{{ID: "read", Executors: 2}, {ID: "count", Executors: 2, Kind: "tally", Grouping: "blocks"}}
	if r.ledger, err = r.SubmitAudited(r.ctx, audited, stages, pace, conf.With(testbed.BackedUp, testbed.Conf{cluster.KeyMaxSpoutPending: 2000})); err != nil {
		return err
	}
	return errors.Join(r.Submit(r.ctx, "orders", rebalanced, conf.With(testbed.Conf{cluster.KeyWorkers: 1})), r.settle())
}

// deal has an operator go about their work before the fault and during it.
func (r *run) deal(f fault) error {
	before, err := r.mark()
	if err != nil {
		return err
	}
	r.hurt = nobody
	clear(r.slotlessSince)
	r.work()
	mend, err := f.cause(r)
	if err != nil {
		return err
	}
	end := time.Now().Add(time.Duration(r.rng.IntN(5)) * time.Second)
	if f.isLong {
		end = time.Now().Add(outage)
	}
	r.work()
	r.wait(time.Until(end))
	if err := errors.Join(mend(), r.settle()); err != nil {
		return err
	}
	return errors.Join(r.checkRestarts(before), r.checkState())
}

func (r *run) wait(duration time.Duration) {
	select {
	case <-r.ctx.Done():
	case <-time.After(duration):
	}
}

// work may well fail, since what it calls may be down.
func (r *run) work() {
	ctx, cancel := context.WithTimeout(r.ctx, 10*time.Second)
	defer cancel()
	var what string
	var err error
	switch choice, host, workers := r.rng.IntN(4), r.anyHost(), 1+r.rng.IntN(2); {
	case choice == 0:
		what, err = "rebalance", r.Rebalance(ctx, rebalanced, "-n", fmt.Sprint(workers))
	case choice == 1 && r.drained == "":
		what, r.drained, err = "drain", host, r.order(ctx, "drain", host, "--detach")
	case r.guest == "":
		r.guest = fmt.Sprint("guest", r.counts["operator: submit"])
		what, err = "submit", r.Submit(ctx, "tiny", r.guest, testbed.Conf{cluster.KeyWorkers: 1})
	default:
		if what, err = "kill", r.KillTopology(ctx, r.guest); err == nil || r.counts["operator: kill"]%3 == 2 { // Its submit may have failed.
			r.guest = ""
		}
	}
	if r.counts["operator: "+what]++; err != nil {
		r.counts["operator: calls that failed during a fault"]++
	}
}

// order tries both daemons, since only the leader's takes one.
func (r *run) order(ctx context.Context, arguments ...string) error {
	_, _, err := r.Verb(ctx, arguments...)
	if err != nil {
		_, _, farErr := r.Verb(ctx, append(arguments, "--url", r.FarDaemonURL())...)
		if err = errors.Join(err, farErr); farErr == nil {
			return nil
		}
	}
	return err
}

func (r *run) anyHost() string { return r.Hosts()[r.rng.IntN(len(r.Hosts()))] }

// nimbusTurns matches the start of the lines that show who led, and what it assigned.
var nimbusTurns = regexp.MustCompile(`(?m)^.{0,60}(?:BridgeScheduler|Stalls|leadership|State change|Setting new assignment).{0,160}`)

func (r *run) withLogs(err error) error {
	if err == nil || r.ctx.Err() != nil {
		return err
	}
	logs := []string{testbed.Tail(r.AssignmentLog(), 30)}
	for _, l := range r.leaders {
		if l.daemon != nil && l.nimbus != nil {
			turns := strings.Join(nimbusTurns.FindAllString(l.nimbus.Log(), -1), "\n")
			logs = append(logs, l.name+" daemon:\n"+testbed.Tail(l.daemon.Log(), 10), l.name+" Nimbus:\n"+testbed.Tail(turns, 40)+"\n"+testbed.Tail(l.nimbus.Log(), 10))
		}
	}
	return fmt.Errorf("%w\n\n%s", err, strings.Join(logs, "\n\n"))
}
