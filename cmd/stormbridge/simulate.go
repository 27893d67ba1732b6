package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"stormbridge/cluster"
	"stormbridge/scheduler"
)

func newSimulateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "simulate FILE",
		Short: "Predict what the placement in a snapshot file sustains, and what limits it",
		Long: "Predict what the placement in a snapshot file (JSON or YAML; - reads standard input) sustains, and what\n" +
			"limits it. It moves nothing: `plan --rebalance` looks for a better placement.",
		Example: "  stormbridge simulate examples/hot-key.yaml\n  stormbridge snapshot --daemon | stormbridge simulate -",
		Args:    oneSnapshot,
	}
	asJSON := command.Flags().Bool("json", false, "print the prediction as JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		snapshot, err := readSnapshot(args[0], command.InOrStdin())
		if err != nil {
			return err
		}
		simulation := scheduler.Simulate(snapshot)
		return printResult(command, *asJSON, simulation, func(out io.Writer) error { return printSimulation(out, snapshot, simulation) })
	}
	return command
}

func printSimulation(out io.Writer, snapshot *cluster.Snapshot, simulation *cluster.Simulation) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	hosts := snapshot.Hosts()
	for i := range simulation.Topologies {
		t := &simulation.Topologies[i]
		if name := printable(snapshot.Topologies[i].DisplayName()); t.Code != "" {
			fmt.Fprintf(table, "%s: not simulated: %s\n", name, t.Text)
		} else {
			fmt.Fprintf(table, "%s: headroom %s, limited by %s\n", name, cluster.ShowHeadroom(&t.Prediction), printable(t.Limit.String()))
			printSimulatedTopology(table, t, hosts)
		}
		printWarnings(table, t.Warnings)
		fmt.Fprintln(table)
	}
	fmt.Fprintln(table, "HOST\tCPU\tOF WHICH IDLING\tUSABLE")
	for _, s := range simulation.Supervisors {
		if s.CPU > 0 {
			fmt.Fprintf(table, "%s\t%.0f\t%.0f\t%.0f\n", printable(hosts.Of(s.ID)), s.CPU, s.IdleCPU, s.UsableCPU)
		}
	}
	fmt.Fprintln(table, "\nAll figures are simulated. CPU is in points, 100 to a core.")
	return table.Flush()
}

func printSimulatedTopology(table io.Writer, t *cluster.SimulatedTopology, hosts cluster.Hosts) {
	fmt.Fprintf(table, "  from: %s\n", printable(t.Basis.Text))
	if t.InputPerSec > 0 {
		fmt.Fprintf(table, "  input: %.0f tuples a second; it sustains %.0f, or %.0f with every spout flat out\n", t.InputPerSec, t.SustainablePerSec, t.FlatOutPerSec)
	}
	fmt.Fprintf(table, "  latency: %.1f ms\n", t.LatencyMillis)
	fmt.Fprintf(table, "  traffic: %.1f MB/s across workers, %.1f across supervisors, %.1f across racks\n", t.Traffic.Workers, t.Traffic.Supervisors, t.Traffic.Racks)
	if t.OverloadedExecutors > 0 {
		fmt.Fprintf(table, "  overloaded: shuffle sends %s more than a core can do\n", cluster.Plural(t.OverloadedExecutors, "executor"))
	}
	if t.StarvedExecutors > 0 {
		fmt.Fprintf(table, "  starved: shuffle sends %s next to nothing\n", cluster.Plural(t.StarvedExecutors, "executor"))
	}
	if t.PricePerHour > 0 {
		fmt.Fprintf(table, "  price: %.2f an hour\n", t.PricePerHour)
	}
	fmt.Fprintln(table, "  SLOT\tCPU\tOF WHICH IDLING")
	for _, worker := range t.Workers {
		fmt.Fprintf(table, "  %s\t%.0f\t%.0f\n", printable(hosts.Address(worker.Slot)), worker.CPU, worker.IdleCPU)
	}
}
