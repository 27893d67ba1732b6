// Command stormbridge is the scheduler's daemon and its command line.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// version is set by the Makefile.
var version = "unreleased"

func main() {
	if err := newRootCommand().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "stormbridge:", printable(err.Error()))
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "stormbridge",
		Short:         "A scheduler for Apache Storm",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newPlanCommand(), newSimulateCommand(), newSnapshotCommand(), newServeCommand())
	return root
}
