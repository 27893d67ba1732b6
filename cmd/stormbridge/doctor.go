package main

import (
	"slices"

	"github.com/spf13/cobra"

	"stormbridge/bridge/doctor"
)

func newDoctorCommand() *cobra.Command {
	v := &verb{Command: &cobra.Command{
		Use: "doctor", Short: "Check an install before Nimbus is restarted on it", Args: cobra.NoArgs,
		Long:    "Check an install before Nimbus is restarted on it. Run it on Nimbus's host, with Nimbus's environment.\nIt only reads, and exits 2 if it finds a fault.",
		Example: "  stormbridge doctor --storm-conf /opt/storm/conf/storm.yaml",
	}}
	confPath := stormConfPathFlag(v.Command)
	home := v.Flags().String("storm-home", "", "where Storm is installed (default: $STORM_HOME, or else the folder above the conf's)")
	isRemoval := v.Flags().Bool("removal", false, "in place of that, list what to do before stormbridge is removed")
	v.Flags().BoolVar(&v.asJSON, "json", false, "print the result as JSON")
	return v.run(func([]string) error {
		var checks []doctor.Check
		if *isRemoval {
			checks = doctor.BeforeRemoval(v.Context(), confPath())
		} else {
			checks = doctor.Examine(v.Context(), confPath(), *home, doctor.Self{Version: version, AskDaemon: askVersions})
		}
		return lookIf(slices.ContainsFunc(checks, func(c doctor.Check) bool { return c.Verdict == doctor.Fault }), v.print(checks, func(out *table) {
			for _, check := range checks {
				out.row(string(check.Verdict), check.Name, check.Text)
			}
		}))
	})
}
