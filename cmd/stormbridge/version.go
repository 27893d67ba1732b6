package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"stormbridge/bridge"
	"stormbridge/bridge/doctor"
	"stormbridge/nimbusclient"
)

func askVersions(ctx context.Context, conf nimbusclient.Conf) (doctor.Versions, error) {
	return bridge.Client{Conf: conf}.Versions(ctx)
}

// addVersionFlag also reports the daemon and the shim, if the daemon answers at once.
func addVersionFlag(root *cobra.Command) {
	isAsked := root.Flags().BoolP("version", "v", false, "print this binary's version, and those of a running daemon and its shim")
	readConf := stormConfFlag(root)
	root.RunE = func(*cobra.Command, []string) error {
		if !*isAsked {
			return root.Help()
		}
		out := newTable(root.OutOrStdout())
		out.line("stormbridge version %s", version)
		ctx, cancel := context.WithTimeout(root.Context(), time.Second)
		defer cancel()
		conf, err := readConf()
		var running doctor.Versions
		if err == nil {
			running, err = askVersions(ctx, conf)
		}
		switch {
		case err != nil: // `doctor` says why.
		case running.Mismatch() != nil:
			out.line("mismatch: %v", running.Mismatch())
		case running.Shim != "":
			out.line("the running daemon and shim are %s", running.Daemon)
		default:
			out.line("the running daemon is %s, and no shim has called it", running.Daemon)
		}
		return out.Flush()
	}
}
