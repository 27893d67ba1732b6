package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"stormbridge/cluster"
	"stormbridge/testbed"
)

// keeper is a way to keep a stateful topology's state.
type keeper struct {
	name string
	// isOurs runs it under stormbridge, and else it runs under Storm's default scheduler.
	isOurs, isWrapped, isRedis bool
}

var (
	inMemory    = keeper{name: "Storm, in memory"}
	inRedis     = keeper{name: "Storm with Redis", isRedis: true}
	stateBackup = keeper{name: "State backup", isOurs: true}
	bothBackups = keeper{name: "State and output backup", isOurs: true, isWrapped: true}
)

// tallyStages put a stateless bolt before the stateful one, so that both kinds of sender are in play.
var tallyStages = []testbed.Stage{{ID: "read", Executors: 2}, {ID: "parse", Executors: 2}, {ID: "count", Executors: 4, Kind: "tally", Grouping: "blocks"}}

// tallier is a cluster of stateful counting topologies.
type tallier struct {
	*testbed.Cluster
	ctx   context.Context
	redis testbed.Conf
}

// newTallier has the compose file's short timeouts, or with isStock Storm's own.
func newTallier(ctx context.Context, k keeper, isStock bool, hosts ...string) (t *tallier, err error) {
	// Hosts are lost here far more often than Storm's blacklist is meant for.
	options := testbed.Options{Agents: k.isOurs, Redis: k.isRedis, Supervisors: map[string]testbed.Conf{}, Conf: testbed.Conf{"blacklist.scheduler.tolerance.count": 1000, cluster.KeyCooldownSecs: 10}}
	for _, conf := range []testbed.Conf{stockConf, moveConf} {
		if isStock {
			maps.Copy(options.Conf, conf) // With would drop the keys that are put back to their defaults.
			options.StockWorkers = true
		}
	}
	for _, host := range hosts {
		options.Supervisors[host] = testbed.Conf{"supervisor.slots.ports": make([]any, slotsEach)}
	}
	t = &tallier{ctx: ctx}
	if t.Cluster, err = testbed.New(ctx, options); err != nil {
		return nil, err
	}
	nimbusConf := testbed.Conf{"storm.scheduler": "org.apache.storm.scheduler.DefaultScheduler"}
	if k.isOurs {
		nimbusConf, err = nil, t.StartDaemon(ctx)
	} else if k.isRedis {
		t.redis, err = t.StartRedis(ctx)
	}
	if err == nil {
		err = t.Start(ctx, nimbusConf)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *tallier) submit(k keeper, name string, stages []testbed.Stage, pace int, own testbed.Conf) (*testbed.Ledger, error) {
	conf := testbed.Stateful.With(sleepy, t.redis, testbed.Conf{cluster.KeyWorkers: 2, cluster.KeyMaxSpoutPending: 5000, "testbed.wrapped": k.isWrapped}, own)
	if k.isOurs {
		conf = conf.With(testbed.BackedUp)
	}
	ledger, err := t.SubmitAudited(t.ctx, name, stages, pace, conf)
	if err != nil {
		return nil, err
	}
	return ledger, ledger.AwaitAcks(t.ctx, int64(max(1000, 4*pace)))
}

func (t *tallier) remove(name string) error {
	return errors.Join(t.KillTopology(t.ctx, name), t.Await(t.ctx, "the workers to end", func() error {
		workers, err := t.Workers(name)
		if err == nil && len(workers) > 0 {
			err = fmt.Errorf("there are %v", workers)
		}
		return err
	}))
}

// worker waits for there to be one, and takes them in turn.
func (t *tallier) worker(name string, turn int) (worker testbed.Worker, err error) {
	err = t.Await(t.ctx, "a worker of "+name, func() error {
		workers, err := t.Workers(name)
		if len(workers) == 0 {
			return errors.Join(err, errors.New("there is none"))
		}
		worker = workers[turn%len(workers)]
		return nil
	})
	return worker, err
}

func (t *tallier) wait(duration time.Duration) {
	select {
	case <-t.ctx.Done():
	case <-time.After(duration):
	}
}

// Recoveries times how long a topology takes to be back at its pace, after a killed worker and after a lost host.
func Recoveries(ctx context.Context, out io.Writer, repeats int) error {
	fmt.Fprint(out, "| Seconds to full throughput | Killed worker | Lost host | Acked updates lost | Doubled |\n|---|---|---|---|---|\n")
	for _, k := range []keeper{bothBackups, inRedis, stateBackup} {
		if err := recoveriesOf(ctx, out, k, repeats); err != nil {
			return fmt.Errorf("%s: %w", k.name, err)
		}
	}
	return nil
}

func recoveriesOf(ctx context.Context, out io.Writer, k keeper, repeats int) error {
	const pace = 1000
	t, err := newTallier(ctx, k, true, "host-1", "host-2", "host-3")
	if err != nil {
		return err
	}
	defer t.Close()
	ledger, err := t.submit(k, "tally", tallyStages, pace, testbed.Conf{cluster.KeyMaxWorkersPerHost: 1})
	if err != nil {
		return err
	}
	var secs [2][]float64
	assignedAt := time.Now()
	for turn := range 2 * repeats {
		if turn%2 == 1 && !k.isOurs { // Nimbus takes a worker for alive in its first two minutes, which would not be fair to it.
			t.wait(time.Until(assignedAt.Add(2 * time.Minute)))
		}
		worker, err := t.worker("tally", turn/2)
		if isHost := turn%2 == 1; err == nil && isHost {
			err = t.LoseHost(worker.Host)
		} else if err == nil {
			err = worker.Kill()
		}
		if err != nil {
			return err
		}
		recovery, err := t.timeRecovery(ledger, 2*pace)
		if secs[turn%2] = append(secs[turn%2], recovery.Seconds()); err == nil && turn%2 == 1 && turn < 2*repeats-1 {
			assignedAt, err = time.Now().Add(-10*time.Second), errors.Join(t.StartHost(worker.Host), t.AwaitSupervisors(ctx))
		}
		if err != nil {
			return err
		}
	}
	tally, err := ledger.Tally(ctx)
	fmt.Fprintf(out, "| %s | %s | %s | %d of %d | %d |\n", k.name, showAll(secs[0]), showAll(secs[1]), tally.Lost, tally.Acked, tally.Doubled)
	return err
}

func showAll(figures []float64) string {
	text := fmt.Sprintf("%.0f", figures)
	return fmt.Sprintf("%.0f (%s)", mean(figures), text[1:len(text)-1])
}

func mean(figures []float64) float64 {
	return cluster.PerExecutor(figures).Total() / float64(len(figures))
}

// timeRecovery finds the first ack of the first ten seconds in which tuples are acked at nine tenths of the pace, and never
// stop for long. Acks come in bursts, one for each checkpoint.
func (t *tallier) timeRecovery(ledger *testbed.Ledger, pace float64) (time.Duration, error) {
	const step, stretch, longestGap, patience = 100 * time.Millisecond, 100, 25, 6 * time.Minute
	var acked []int64
	var at []time.Duration
	for startedAt := time.Now(); time.Since(startedAt) < patience && t.ctx.Err() == nil; t.wait(step) {
		account, err := ledger.Read()
		if err != nil {
			return 0, err
		}
		acked, at = append(acked, account.Acked), append(at, time.Since(startedAt))
		first := len(acked) - 1 - stretch
		if first < 0 || acked[first+1] == acked[first] || float64(account.Acked-acked[first]) < 0.9*pace*(at[len(at)-1]-at[first]).Seconds() {
			continue
		}
		isSteady := true
		for i := first; i+longestGap < len(acked); i++ {
			isSteady = isSteady && acked[i+longestGap] > acked[i]
		}
		if isSteady {
			return at[first+1], nil
		}
	}
	return 0, errors.Join(t.ctx.Err(), errors.New("the topology did not recover"))
}

// Throughputs runs each way flat out, in turns.
func Throughputs(ctx context.Context, out io.Writer, repeats int) error {
	const warmUp, span = 15 * time.Second, 20 * time.Second
	keepers := []keeper{inRedis, stateBackup, bothBackups}
	rates := make([][]float64, len(keepers))
	measure := func(i int) error {
		t, err := newTallier(ctx, keepers[i], true, "host-1", "host-2", "host-3")
		if err != nil {
			return err
		}
		defer t.Close()
		// A checkpoint releases the acks, so a smaller limit would be all that is measured.
		ledger, err := t.submit(keepers[i], "tally", tallyStages, testbed.FlatOut, testbed.Conf{cluster.KeyMaxWorkersPerHost: 1, cluster.KeyMaxSpoutPending: 100_000})
		if err != nil {
			return err
		}
		t.wait(warmUp)
		before, err := ledger.Read()
		t.wait(span)
		after, unread := ledger.Read()
		rates[i] = append(rates[i], float64(after.Acked-before.Acked)/span.Seconds())
		return errors.Join(err, unread)
	}
	for turn := range repeats * len(keepers) {
		if err := measure(turn % len(keepers)); err != nil {
			return err
		}
	}
	fmt.Fprint(out, "| Flat out | Tuples acked a second | Against Redis |\n|---|---|---|\n")
	for i, k := range keepers {
		fmt.Fprintf(out, "| %s | %s | %.2fx |\n", k.name, showAll(rates[i]), mean(rates[i])/mean(rates[slices.Index(keepers, inRedis)]))
	}
	return nil
}
