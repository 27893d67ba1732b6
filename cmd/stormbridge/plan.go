package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"stormbridge/policy/layout"
	"stormbridge/scheduler"
)

const leastEffort, mostEffort = 0.01, 1000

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
		Args:    oneSnapshot,
		RunE: func(command *cobra.Command, args []string) error {
			switch policy {
			case "auto", "randommove":
			case "published":
				options.Without = layout.AllAdditions
			default:
				return fmt.Errorf("--policy: want auto, randommove or published, got %q", policy)
			}
			if !(options.Effort >= leastEffort && options.Effort <= mostEffort) {
				return fmt.Errorf("--effort: want %g to %d, got %g", leastEffort, mostEffort, options.Effort)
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
			return printResult(command, asJSON, plan, func(out io.Writer) error { return printPlan(out, snapshot, plan) })
		},
	}
	flags := command.Flags()
	flags.BoolVar(&asJSON, "json", false, "print the plan as JSON")
	flags.BoolVar(&rebalance, "rebalance", false, "plan as if every topology were rebalanced, and compare with what runs")
	flags.StringVar(&policy, "policy", "auto", "auto (the best by the simulator), randommove, or published (randommove without our additions)")
	flags.Float64Var(&options.Effort, "effort", 1, "how many times as long to search as the daemon does")
	flags.Uint64Var(&options.Seed, "seed", scheduler.DefaultSeed, "seed of the search")
	return command
}
