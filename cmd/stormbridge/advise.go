package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"stormbridge/advise"
	"stormbridge/scheduler"
)

func newAdviseCommand() *cobra.Command {
	v := newVerb("advise [FILE]", "Find what placement cannot cure, in the live cluster or a snapshot file", cobra.MaximumNArgs(1))
	v.Long = v.Short + ".\nEach piece has its simulated gain, and the command or the setting. It changes nothing."
	v.Example = "  stormbridge advise\n  stormbridge advise examples/hot-key.yaml"
	v.ValidArgsFunction = nil
	find := func(args []string) ([]advise.Advice, error) {
		if len(args) == 0 {
			defer v.progress(-1, "simulating").Finish() //nolint:errcheck // It only draws.
			return get[[]advise.Advice](v, "advise", nil)
		}
		snapshot, err := readSnapshot(args[0], v.InOrStdin())
		if err != nil {
			return nil, err
		}
		bar := v.progress(len(snapshot.Topologies), "simulating")
		placed := snapshot.After(scheduler.Round(snapshot, scheduler.Options{Seed: scheduler.DefaultSeed}))
		return append([]advise.Advice{}, advise.Cluster(placed, scheduler.Options{Seed: scheduler.DefaultSeed}, func() { _ = bar.Add(1) })...), nil
	}
	return v.run(func(args []string) error {
		pieces, err := find(args)
		if err != nil {
			return err
		}
		return v.print(pieces, func(out *table) {
			for _, piece := range pieces {
				gain := ""
				if piece.Gain > 0 {
					gain = fmt.Sprintf(", %.2fx", piece.Gain)
				} else if piece.SavesPerHour > 0 {
					gain = fmt.Sprintf(", saves %.2f an hour", piece.SavesPerHour)
				}
				out.line("%s (%s%s): %s", cmp.Or(piece.Topology, "the cluster"), piece.Code, gain, piece.Text)
				out.line("  do: %s", piece.Do)
			}
			if len(pieces) == 0 {
				out.line("Nothing to advise.")
			} else {
				out.line("Gains are simulated, and multiply the headroom of the best placement, in turn.")
			}
		})
	})
}
