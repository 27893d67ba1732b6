// Command stormbridge is the scheduler's daemon and its command line.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// version is set by the Makefile.
var version = "unreleased"

func main() {
	err := newRootCommand().Execute()
	if err != nil && err.Error() != "" {
		fmt.Fprintln(os.Stderr, "stormbridge:", printable(err.Error()))
	}
	os.Exit(exitCode(err))
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	} else if err != nil {
		return 1
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "stormbridge",
		Short:         "A scheduler for Apache Storm",
		Long:          "A scheduler for Apache Storm.\n\nExit codes: 0 done; 1 an error; 2 it found something to look at; 3 an order was refused, or a move was not made.",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addVersionFlag(root)
	root.AddCommand(newPlanCommand(), newSimulateCommand(), newSnapshotCommand(), newServeCommand(), newStatusCommand(), newApplyCommand(),
		newExplainCommand(), newDrainCommand(), newHistoryCommand(), newReplayCommand(), newAdviseCommand(), newWhatIfCommand(), newDoctorCommand(), newTrainCommand(),
		newAgentCommand(), newBackupsCommand(), newForgetCommand(), newMergeCommand())
	root.AddCommand(newOrderCommands()...)
	return root
}
