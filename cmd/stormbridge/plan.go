package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"stormbridge/cluster"
	"stormbridge/scheduler"
)

func newPlanCommand() *cobra.Command {
	var asJSON, rebalance bool
	var policy string
	options := scheduler.Options{PredictAll: true}
	command := &cobra.Command{
		Use:   "plan FILE",
		Short: "Plan one round from a snapshot file, without touching any cluster",
		Long: "Plan one round from a snapshot file (JSON or YAML; - reads standard input), without touching any cluster.\n" +
			"It exits 0 whenever it made a plan, even one that leaves a topology unplaced.",
		Example: "  stormbridge plan examples/orders.yaml\n  stormbridge snapshot | stormbridge plan --rebalance -",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("plan takes one snapshot file, or - for standard input")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if policy != "auto" && policy != "randommove" {
				return fmt.Errorf("--policy: want auto or randommove, got %q", policy)
			}
			snapshot, err := readSnapshot(args[0], command.InOrStdin())
			if err != nil {
				return err
			}
			for i := 0; rebalance && i < len(snapshot.Topologies); i++ {
				snapshot.Topologies[i].Rebalance()
			}
			plan, err := scheduler.CheckedRound(snapshot, options)
			if err != nil {
				return err
			}
			out := bufio.NewWriter(command.OutOrStdout())
			if asJSON {
				err = cluster.WriteJSON(out, plan)
			} else {
				err = printPlan(out, snapshot, plan)
			}
			return errors.Join(err, out.Flush())
		},
	}
	flags := command.Flags()
	flags.BoolVar(&asJSON, "json", false, "print the plan as JSON")
	flags.BoolVar(&rebalance, "rebalance", false, "plan as if every topology were rebalanced, and compare with what runs")
	flags.StringVar(&policy, "policy", "auto", "auto (the best by the simulator) or randommove")
	flags.Uint64Var(&options.Seed, "seed", scheduler.DefaultSeed, "seed of the search")
	return command
}

func readSnapshot(path string, stdin io.Reader) (*cluster.Snapshot, error) {
	if path == "-" {
		return cluster.ReadSnapshot("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return cluster.ReadSnapshot(path, file)
}
