package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"stormbridge/bridge"
	"stormbridge/cluster"
	"stormbridge/control"
	"stormbridge/insight"
)

func newDrainCommand() *cobra.Command {
	v := newVerb("drain HOST...", "Close hosts, and move their workers off one at a time", cobra.MinimumNArgs(1))
	v.Long = v.Short + ".\nIt exits 0 once they are empty, and 3 if the drain stalls. The order stands until `uncordon`, and goes on once it can."
	v.Example = `  stormbridge drain node-7 --why "new disks"`
	acceptsLoss := v.Flags().StringSlice("accept-loss", nil, "topologies to move even if that loses tuples or state")
	detach, order := v.Flags().Bool("detach", false, "do not wait for the hosts to be empty"), v.orderFlag()
	v.complete(hostNames, hostNames)
	return v.run(func(hosts []string) error {
		drain := bridge.HostOrder{Order: order(), Hosts: hosts, AcceptsLoss: *acceptsLoss}
		if *detach {
			return v.give(drain)
		}
		done, err := v.post(drain)
		if err != nil {
			return err
		}
		return followDrain(v, done.Hosts)
	})
}

// stallPatience outlasts a reason that is only that of a review which is being made again.
const stallPatience = 3 * time.Second

func followDrain(v *verb, names []string) error {
	said, stalledAt := "", time.Now()
	for startedAt := time.Now(); ; {
		status, err := poll[insight.Status](v, "status")
		if err != nil {
			return err
		}
		hosts := slices.DeleteFunc(status.Hosts, func(h insight.Host) bool { return !slices.Contains(names, h.Name) || h.Order == nil })
		var left int
		var stalled []string
		for _, host := range hosts {
			left, stalled = left+host.Workers, append(stalled, stalls(host)...)
		}
		saying, isMoving := cluster.Plural(left, "worker")+" left", status.Moving != nil
		if isMoving {
			saying += fmt.Sprintf("; %s is %s", status.Moving.Topology, status.Moving.Step)
		}
		if saying != said {
			v.PrintErrf("%5.1fs %s\n", time.Since(startedAt).Seconds(), printable(saying))
		}
		if said = saying; isMoving || len(stalled) == 0 {
			stalledAt = time.Now()
		}
		// The last worker has left only once its replacement is up, and that move has ended.
		isLastMove := isMoving && status.Moving.Cause == cluster.CauseDrain
		switch {
		case len(hosts) < len(names):
			return exitError{exitRefused, errors.New("someone has ended the drain")}
		case status.LastMove != nil && status.LastMove.Code == control.FailedNotStarted && status.LastMove.At.After(startedAt):
			return exitError{exitRefused, fmt.Errorf("%s: %s", status.LastMove.Topology, status.LastMove.Text)}
		case left == 0 && !isLastMove:
			return v.print(hosts, func(out *table) { out.line("%s: drained", cluster.Some(names)) })
		case time.Since(stalledAt) > stallPatience:
			return exitError{exitRefused, errors.Join(v.print(hosts, func(*table) {}), errors.New(strings.Join(stalled, "; ")))}
		}
	}
}
