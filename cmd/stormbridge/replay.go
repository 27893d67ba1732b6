package main

import (
	"os"

	"github.com/spf13/cobra"

	"stormbridge/bridge"
	"stormbridge/insight"
)

func newReplayCommand() *cobra.Command {
	v := newVerb("replay PLAN | FILE", "Make a logged decision again from its snapshot, and compare it to the byte", cobra.ExactArgs(1))
	v.Long = v.Short + ".\nIt needs no cluster: a plan's file is in the state folder, under decisions. If it is not there, the daemon is asked.\n" +
		"It exits 2 if the result differs, as it may under another release."
	stateDir := v.Flags().String("state-dir", "", "the daemon's (default: as for serve)")
	v.ValidArgsFunction = nil
	replay := func(name string) (*insight.Replay, error) {
		if !bridge.IsPlanID(name) {
			return bridge.ReplayPath(name)
		}
		folder, _ := findStateDir(*stateDir) // With no home there is still the daemon.
		if _, err := os.Stat(bridge.DecisionPath(folder, name)); err == nil || *stateDir != "" {
			return bridge.ReplayPath(bridge.DecisionPath(folder, name))
		}
		return get[*insight.Replay](v, "replay/"+name, nil)
	}
	return v.run(func(args []string) error {
		replayed, err := replay(args[0])
		if err != nil {
			return err
		}
		return lookIf(!replayed.IsSame, v.print(replayed, func(out *table) {
			if replayed.IsSame {
				out.line("The same to the byte. --json shows it.")
			} else {
				out.line("It differs. Release %s made it, and this is %s. --json shows both.", replayed.Version, version)
			}
		}))
	})
}
