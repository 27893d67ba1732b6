// Command demo boots a real Storm cluster under stormbridge, submits a topology, kills a supervisor, and shows
// the repair.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"stormbridge/testbed"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted; everything that it started is gone")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

type demo struct {
	*testbed.Cluster
	start time.Time
	// shown is how much of the assignment log has been printed.
	shown int
}

const topology = "orders"

func run(ctx context.Context) error {
	cluster, err := testbed.New(ctx, testbed.Options{})
	if err != nil {
		return err
	}
	defer cluster.Close()
	d := &demo{Cluster: cluster, start: time.Now()}

	d.say("Starting the stormbridge daemon, ZooKeeper, Nimbus with the shim, and %s", strings.Join(d.Hosts(), ", "))
	if err := d.StartDaemon(ctx); err != nil {
		return err
	}
	if err := d.Start(ctx, nil); err != nil {
		return err
	}
	d.say("Submitting the topology %q", topology)
	if err := d.Submit(ctx, "orders", topology, nil); err != nil {
		return err
	}
	before, err := d.showPlacement(ctx, "new")
	if err != nil {
		return err
	}

	lost := before[len(before)-1].Host
	d.say("Killing %s and its worker. Nimbus takes up to half a minute to find a new worker dead", lost)
	d.Supervisors[lost].Kill()
	after, err := d.showPlacement(ctx, "supervisor_lost")
	if err != nil {
		return err
	}
	for _, worker := range before {
		if worker.Host != lost && !slices.Contains(after, worker) {
			return fmt.Errorf("the healthy worker on %s was restarted", worker.Host)
		}
	}
	d.say("Repaired. The other workers kept their process ids. Cleaning up")
	return nil
}

func (d *demo) say(format string, args ...any) {
	fmt.Printf("\n[%3.0f s] %s\n", time.Since(d.start).Seconds(), fmt.Sprintf(format, args...))
}

// showPlacement waits for the log to give a reason, and then for tuples to flow.
func (d *demo) showPlacement(ctx context.Context, reason string) ([]testbed.Worker, error) {
	if err := d.Await(ctx, "an assignment", func() error {
		if !strings.Contains(d.AssignmentLog(), "reason="+reason) {
			return fmt.Errorf("none has the reason %s in:\n%s%s", reason, d.AssignmentLog(), d.Daemon.Log())
		}
		return nil
	}); err != nil {
		return nil, err
	}
	time.Sleep(200 * time.Millisecond) // For the plan's other lines.
	d.say("The assignment log:")
	log := d.AssignmentLog()
	fmt.Print(log[d.shown:])
	d.shown = len(log)

	acked, err := d.AwaitFlow(ctx, topology)
	if err != nil {
		return nil, err
	}
	workers, err := d.Workers(topology)
	d.say("Tuples are flowing: %d acked by the current workers, which are:", acked)
	for _, worker := range workers {
		fmt.Printf("  %-24s process %-7d -Xmx%dm\n", fmt.Sprint(worker.Host, ":", worker.Port), worker.PID, worker.HeapMB)
	}
	return workers, err
}
