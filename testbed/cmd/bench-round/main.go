// Command bench-round times, inside a real Nimbus, the round that places a topology of 100 executors: under
// stormbridge, with shim and HTTP included, and under Storm's own schedulers.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"

	"stormbridge/testbed"
)

// targetMillis is for the median round of stormbridge.
const targetMillis = 20

type contender struct {
	name, class, rules string
	// blind keeps the daemon from ZooKeeper, so that it has to plan while Nimbus waits.
	blind bool
}

var contenders = []contender{
	{name: "Storm's default", class: testbed.DefaultScheduler},
	{name: "stormbridge, default rules", class: testbed.Shim, rules: "default"},
	{name: "  with no plan prepared", class: testbed.Shim, rules: "default", blind: true},
	{name: "Storm's RAS", class: testbed.RAS},
	{name: "stormbridge, ras rules", class: testbed.Shim, rules: "ras"},
	{name: "  with no plan prepared", class: testbed.Shim, rules: "ras", blind: true},
}

// topologyConf fits the topology on the testbed's supervisors under either rules, in about eight workers.
var topologyConf = testbed.Conf{
	"topology.workers": 8, "topology.acker.executors": 8, "topology.component.cpu.pcore.percent": 5,
	"topology.component.resources.onheap.memory.mb": 64, "topology.worker.max.heap.size.mb": 832,
	"topology.worker.childopts": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}

func main() {
	rounds := flag.Int("rounds", 7, "topologies to place under each scheduler")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *rounds)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench-round:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, rounds int) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "milliseconds\tmedian\tfirst\tworst of the rest")
	var missed error
	for i, c := range contenders {
		fmt.Fprintf(os.Stderr, "%d of %d: %s\n", i+1, len(contenders), strings.TrimSpace(c.name))
		placing, err := measure(ctx, c, max(2, rounds))
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.1f\n", c.name, median(placing), placing[0], slices.Max(placing[1:]))
		if c.class == testbed.Shim && median(placing) >= targetMillis {
			missed = fmt.Errorf("the target of %d ms is missed", targetMillis)
		}
	}
	return errors.Join(table.Flush(), missed)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

var timedRound = regexp.MustCompile(`timed round: placed=100 micros=(\d+)`)

// measure submits and kills the topology again and again. It waits for the workers to go, since their JVMs would
// take both cores from the next round.
func measure(ctx context.Context, c contender, rounds int) (millis []float64, err error) {
	cluster, err := testbed.New(ctx, testbed.Options{StockDaemons: true, StockWorkers: true})
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	if c.blind {
		cluster.DaemonConf = testbed.Conf{"storm.zookeeper.root": "/elsewhere"}
	}
	nimbusConf := testbed.Conf{"storm.scheduler": "stormbridge.harness.TimedScheduler", "timed.scheduler": c.class, "stormbridge.replaces": c.rules}
	if err := errors.Join(cluster.StartDaemon(ctx), cluster.Start(ctx, nimbusConf)); err != nil {
		return nil, err
	}
	for round := 0; round < rounds && err == nil; round++ {
		name := fmt.Sprint("hundred-", round)
		if err = cluster.Submit(ctx, "hundred", name, topologyConf); err != nil {
			break
		}
		err = cluster.Await(ctx, "a round that places it", func() error {
			if millis = readRounds(cluster.Nimbus.Log()); len(millis) <= round {
				return errors.New(testbed.Tail(cluster.Nimbus.Log(), 10))
			}
			return nil
		})
		if err == nil {
			err = killAndWait(ctx, cluster, name)
		}
	}
	if err == nil && strings.Contains(cluster.Nimbus.Log(), "fallback applied") {
		err = errors.New("the shim fell back, so the times are not the daemon's")
	}
	return millis, err
}

func killAndWait(ctx context.Context, cluster *testbed.Cluster, name string) error {
	awaitWorkers := func(wanted bool) error {
		return cluster.Await(ctx, "the workers of "+name, func() error {
			workers, err := cluster.Workers(name)
			if err == nil && len(workers) > 0 != wanted {
				err = fmt.Errorf("there are %d", len(workers))
			}
			return err
		})
	}
	if err := awaitWorkers(true); err != nil {
		return err
	}
	if err := cluster.KillTopology(ctx, name); err != nil {
		return err
	}
	return awaitWorkers(false)
}

func readRounds(log string) (millis []float64) {
	for _, match := range timedRound.FindAllStringSubmatch(log, -1) {
		micros, _ := strconv.ParseFloat(match[1], 64) // The pattern has matched digits.
		millis = append(millis, micros/1000)
	}
	return millis
}
