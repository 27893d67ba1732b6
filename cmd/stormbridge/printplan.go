package main

import (
	"fmt"
	"io"
	"slices"

	"stormbridge/cluster"
)

// printPlan writes the plan for people: for each topology a summary, its workers, and the reasons.
func printPlan(out io.Writer, snapshot *cluster.Snapshot, plan *cluster.Plan) error {
	table := newTable(out)
	hosts := snapshot.Hosts()
	var started, restarts, unplaced, copies int
	for i := range plan.Topologies {
		t, p := &snapshot.Topologies[i], &plan.Topologies[i]
		fmt.Fprintf(table, "%s: %s\n", printable(t.DisplayName()), printable(p.Summary(t, hosts)))
		printWorkers(table, t, p, hosts)
		for _, eviction := range p.Evictions {
			fmt.Fprintf(table, "  evicted: %s, since %s\n", cluster.Plural(len(eviction.Stops), "worker"), printable(eviction.Why))
		}
		if p.Why != "" {
			fmt.Fprintf(table, "  why: %s\n", printable(p.Why))
		}
		if p.After != nil {
			fmt.Fprintf(table, "  simulated: %s\n", printable(describePrediction(p.Before, p.After)))
			fmt.Fprintf(table, "  from: %s\n", printable(p.Basis.Text))
		}
		if len(p.Backups) > 0 {
			fmt.Fprintf(table, "  backed up: %s\n", printable(cluster.DescribeBackups(p.Backups, hosts)))
			fmt.Fprintf(table, "  backups, simulated: %v\n", p.BackupCost)
		}
		for _, change := range p.BackupChanges {
			fmt.Fprintf(table, "  new holder (%s): %s on %s\n", change.Cause, printable(change.Executors.String()), printable(hosts.Of(change.Supervisor)))
		}
		copies += len(p.BackupChanges)
		printWarnings(table, slices.Concat(p.Warnings, p.BackupWarnings))
		printVerdict(table, p.Verdict)
		fmt.Fprintln(table)
		started, restarts = started+len(p.Changes), restarts+p.Restarts()
		if p.Code != "" {
			unplaced++
		}
	}
	switch {
	case started+unplaced == 0 && copies > 0:
		fmt.Fprintln(table, "No worker changes.")
	case started+unplaced == 0:
		fmt.Fprintln(table, "No change.")
	default:
		fmt.Fprintf(table, "Plan %s: %s to start, %s to stop, %s not placed.\n", plan.ID,
			cluster.Plural(started, "worker"), cluster.Plural(restarts, "healthy worker"), cluster.Plural(unplaced, "topology"))
	}
	return table.Flush()
}

func printWarnings(table io.Writer, warnings []cluster.Reason) {
	for _, warning := range warnings {
		fmt.Fprintf(table, "  warning (%s): %s\n", warning.Code, printable(warning.Text))
	}
}

func printWorkers(table io.Writer, t *cluster.Topology, p *cluster.TopologyPlan, hosts cluster.Hosts) {
	if len(p.Workers) == 0 {
		return
	}
	causes := map[cluster.Slot]cluster.Code{}
	for _, change := range p.Changes {
		causes[change.To.Slot] = change.Cause
	}
	components := t.ComponentsByID()
	fmt.Fprintln(table, "  SLOT\tCHANGE\tCPU\tHEAP MB\tEXECUTORS")
	for _, worker := range p.Workers {
		cause, changed := causes[worker.Slot]
		if !changed {
			cause = "-"
		}
		cpu, heapMB := worker.Executors.Request(components)
		fmt.Fprintf(table, "  %s\t%s\t%.0f\t%.0f\t%s\n", printable(hosts.Address(worker.Slot)), cause, cpu, heapMB, printable(worker.Executors.String()))
	}
}

func describePrediction(before, after *cluster.Prediction) string {
	text := fmt.Sprintf("headroom %s, limited by %s; tuples leaving their worker %s, supervisor %s",
		cluster.Trend(before, after, cluster.ShowHeadroom), after.Limit, cluster.Trend(before, after, cluster.ShowAcrossWorkers),
		cluster.Trend(before, after, cluster.ShowAcrossSupervisors))
	if after.OverloadedExecutors > 0 {
		text += "; " + cluster.Plural(after.OverloadedExecutors, "overloaded executor")
	}
	if after.StarvedExecutors > 0 {
		text += "; " + cluster.Plural(after.StarvedExecutors, "starved executor")
	}
	if after.PricePerHour > 0 {
		text += fmt.Sprintf("; price %.2f an hour", after.PricePerHour)
	}
	return text
}

func printVerdict(out *table, verdict cluster.Verdict) {
	if m := verdict.Proposal; m != nil {
		out.line("  proposed (%s): plan %s would %s", m.Cause, m.ID, m.Summary())
		for _, worker := range m.Stop {
			out.row("  - "+m.Hosts.Address(worker.Slot), worker.Executors.String())
		}
		for _, worker := range m.Start {
			out.row("  + "+m.Hosts.Address(worker.Slot), worker.Executors.String())
		}
		if out.line("  why: %s", m.Why); m.Loses != "" {
			out.line("  loses: %s", m.Loses)
		}
		if m.AtRisk != "" {
			out.line("  at risk: %s", m.AtRisk)
		}
	}
	if verdict.NotMoved.Code != "" {
		out.line("  not moved (%s): %s", verdict.NotMoved.Code, verdict.NotMoved.Text)
	}
}
