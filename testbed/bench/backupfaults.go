package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"stormbridge/nimbusclient"
	"stormbridge/testbed"
)

// outage is past every timeout of the compose file, so that Nimbus gives up on what is cut off.
const outage = 16 * time.Second

// victim is what a fault falls on.
type victim struct {
	*tallier
	rng    *rand.Rand
	name   string
	ledger *testbed.Ledger
	worker testbed.Worker
}

type fault struct {
	name  string
	cause func(v victim) error
}

var faults = []fault{
	{"Worker killed", func(v victim) error { return v.worker.Kill() }},
	{"Worker dies in a prepare", func(v victim) error { return v.ledger.CrashIn(v.ctx, "prepare") }},
	{"Worker dies in a commit", func(v victim) error { return v.ledger.CrashIn(v.ctx, "commit") }},
	{"Host lost with its disk", victim.loseHost},
	{"Holder's agent lost with its disk", func(v victim) error {
		holder, err := v.holder()
		if err != nil {
			return err
		}
		v.Agents[holder].Kill()
		v.wait(time.Duration(v.rng.IntN(10)) * time.Second)
		return errors.Join(os.RemoveAll(v.CopiesDir(holder)), v.StartAgent(holder))
	}},
	{"Holder's disk refusing writes", func(v victim) error {
		holder, err := v.holder()
		if err != nil {
			return err
		}
		err = v.Agents[holder].RefuseWrites(true)
		v.wait(outage / 2)
		return errors.Join(err, v.Agents[holder].RefuseWrites(false))
	}},
	{"Daemon down, and a host lost meanwhile", func(v victim) error {
		v.Daemon.Kill()
		return errors.Join(v.loseHost(), v.ledger.AwaitAcks(v.ctx, 1000), v.StartDaemon(v.ctx))
	}},
	{"Link between the racks cut", func(v victim) error {
		err := v.LinkFarRack(v.ctx, false)
		v.wait(outage)
		return errors.Join(err, v.LinkFarRack(v.ctx, true))
	}},
	{"Host frozen, then back with its old tasks", func(v victim) error {
		err := v.FreezeHost(v.worker.Host, true)
		v.wait(outage)
		return errors.Join(err, v.FreezeHost(v.worker.Host, false))
	}},
}

func (v victim) loseHost() error {
	err := v.LoseHost(v.worker.Host)
	v.wait(time.Duration(v.rng.IntN(10)) * time.Second)
	return errors.Join(err, v.StartHost(v.worker.Host))
}

func (v victim) holder() (string, error) {
	backups, err := nimbusclient.ReadBackups(v.ctx, v.ClientConf())
	var holders []string
	for _, stored := range backups.Registers {
		if stored.Value.Topology == v.name && len(stored.Value.Hosts) > 1 {
			holders = append(holders, stored.Value.Hosts[1])
		}
	}
	if slices.Sort(holders); len(holders) == 0 {
		return "", errors.Join(err, errors.New("no task has a holder"))
	}
	return holders[v.rng.IntN(len(holders))], nil
}

// Faults audits two topologies on one cluster after a drain and each of so many faults, and then Storm's own provider after one.
func Faults(ctx context.Context, out, progress io.Writer, count int, seed uint64) error {
	const pace = 250
	t, err := newTallier(ctx, stateBackup, false, "near-1", "near-2", "far-1", "far-2")
	if err != nil {
		return err
	}
	defer t.Close()
	keepers, names, ledgers := []keeper{stateBackup, bothBackups}, []string{"state", "output"}, make([]*testbed.Ledger, 2)
	for i, k := range keepers {
		if ledgers[i], err = t.submit(k, names[i], tallyStages, pace, nil); err != nil {
			return err
		}
	}
	if err := t.drain(names[0]); err != nil {
		return err
	}
	rng, counts, tallies := rand.New(rand.NewPCG(seed, 0)), map[string]int{}, make([]testbed.Tally, len(ledgers))
	var order []int
	for turn := range count {
		if len(order) == 0 { // Each kind comes once before any comes again.
			order = rng.Perm(len(faults))
		}
		f, which, startedAt := faults[order[0]], rng.IntN(len(names)), time.Now()
		worker, err := t.worker(names[which], rng.IntN(2))
		if order = order[1:]; err == nil {
			err = f.cause(victim{t, rng, names[which], ledgers[which], worker})
		}
		for i := 0; err == nil && i < len(ledgers); i++ {
			if err = ledgers[i].AwaitAcks(ctx, 8*pace); err == nil {
				tallies[i], err = ledgers[i].Tally(ctx)
			}
		}
		if err != nil {
			return fmt.Errorf("fault %d, %s, in %s: %w\n%s", turn+1, f.name, names[which], err, t.lastWords(names))
		}
		counts[f.name]++
		fmt.Fprintf(progress, "%d. %s, in %s: %.0f s, %+v\n", turn+1, f.name, names[which], time.Since(startedAt).Seconds(), tallies)
	}
	for _, f := range faults {
		fmt.Fprintf(out, "%s: %d. ", f.name, counts[f.name])
	}
	fmt.Fprint(out, "\n\n| | Faults | Acked updates | Lost | Doubled |\n|---|---|---|---|---|\n")
	for i, tally := range tallies {
		if fmt.Fprintf(out, "| %s | %d | %d | %d | %d |\n", keepers[i].name, count, tally.Acked, tally.Lost, tally.Doubled); tally.Lost > 0 {
			err = errors.New("acked updates were lost")
		}
	}
	if strings.Contains(t.AssignmentLog(), "plan not applied") {
		err = errors.Join(err, errors.New("the shim refused a plan"))
	}
	t.Close()
	return errors.Join(err, stockLoss(ctx, out))
}

func (t *tallier) drain(name string) error {
	worker, err := t.worker(name, 0)
	if err = errors.Join(err, t.AwaitLeading(t.ctx)); err == nil {
		_, _, err = t.Verb(t.ctx, "drain", worker.Host)
	}
	if err == nil {
		_, _, err = t.Verb(t.ctx, "uncordon", worker.Host)
	}
	return err
}

func (t *tallier) lastWords(names []string) string {
	var words strings.Builder
	fmt.Fprintln(&words, testbed.Tail(t.AssignmentLog(), 15))
	for _, host := range t.Hosts() {
		fmt.Fprintf(&words, "%s:\n%s\n", host, testbed.Tail(t.Agents[host].Log(), 10))
	}
	for _, name := range names {
		workers, _ := t.Workers(name) // It is only for the message.
		fmt.Fprintln(&words, name, workers)
	}
	return words.String()
}

func stockLoss(ctx context.Context, out io.Writer) error {
	const pace = 250
	t, err := newTallier(ctx, inMemory, false, "host-1", "host-2")
	if err != nil {
		return err
	}
	defer t.Close()
	ledger, err := t.submit(inMemory, "tally", tallyStages, pace, nil)
	if err != nil {
		return err
	}
	worker, err := t.worker("tally", 0)
	if err == nil {
		err = errors.Join(worker.Kill(), ledger.AwaitAcks(ctx, 8*pace))
	}
	if err != nil {
		return err
	}
	tally, err := ledger.Tally(ctx)
	fmt.Fprintf(out, "| %s | 1 | %d | %d | %d |\n", inMemory.name, tally.Acked, tally.Lost, tally.Doubled)
	return err
}
