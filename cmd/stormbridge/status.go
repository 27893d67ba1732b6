package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"stormbridge/cluster"
	"stormbridge/insight"
)

func newStatusCommand() *cobra.Command {
	v := newVerb("status", "Show the live cluster in brief", cobra.NoArgs)
	v.Long = v.Short + ". It exits 2 if executors have no slot, a drain is stalled, or the daemon has a fault."
	return v.run(func([]string) error {
		status, err := get[insight.Status](v, "status", nil)
		if err != nil {
			return err
		}
		return lookIf(status.NeedsAttention, v.print(status, func(out *table) { printStatus(out, &status) }))
	})
}

func printStatus(out *table, s *insight.Status) {
	out.line("%s mode, %s rules: %s, %s on %s", s.Mode, s.Rules, cluster.Plural(len(s.Topologies), "topology"), cluster.Plural(s.WorkerCount, "worker"), cluster.Plural(s.HostCount, "host"))
	for _, source := range slices.Sorted(maps.Keys(s.Faults)) {
		out.line("fault (%s): %s", source, s.Faults[source])
	}
	if s.Frozen.Code != "" {
		out.line("frozen: %s", s.Frozen.Text)
	}
	if s.Paused != nil {
		out.line("moves were paused %v", s.Paused)
	}
	if len(s.Topologies) > 0 {
		out.row()
		out.row("TOPOLOGY", "MODE", "HEADROOM", "REMOTE", "MOVE", "STATE")
	}
	for _, t := range s.Topologies {
		headroom, remote, move := "-", "-", string(t.NotMoved.Code)
		if t.Simulated != nil {
			headroom, remote = cluster.ShowHeadroom(t.Simulated), cluster.ShowAcrossWorkers(t.Simulated)
		}
		if t.Proposal != nil {
			move = fmt.Sprintf("%s %.2fx %s", t.Proposal.ID, t.Proposal.Gain(), move)
		}
		out.row(t.Name, string(t.Mode), headroom, remote, move, t.Summary)
	}
	if len(s.Hosts) > 0 {
		out.row()
		out.row("HOST", "STATE", "WORKERS", "ORDERED")
	}
	for _, host := range s.Hosts {
		order := "-"
		if host.Order != nil {
			order = host.Order.String()
		}
		out.row(host.Name, host.State, fmt.Sprint(host.Workers), order)
	}
	for _, host := range s.Hosts {
		for _, line := range stalls(host) {
			out.line("%s", line)
		}
	}
}

func stalls(host insight.Host) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(host.Stalled)) {
		lines = append(lines, fmt.Sprintf("the drain of %s is stalled on %s (%s): %s", host.Name, name, host.Stalled[name].Code, host.Stalled[name].Text))
	}
	return lines
}
