package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"stormbridge/nimbusclient"
)

// stormConfFlag adds --storm-conf to a command, and returns what reads the file.
func stormConfFlag(command *cobra.Command) func() (nimbusclient.Conf, error) {
	path := command.Flags().String("storm-conf", "",
		"Nimbus's storm.yaml (default: the one in $STORM_CONF_DIR, or else Storm's defaults, on localhost)")
	return func() (nimbusclient.Conf, error) {
		if folder := os.Getenv("STORM_CONF_DIR"); *path == "" && folder != "" {
			*path = filepath.Join(folder, "storm.yaml")
		}
		if *path == "" {
			return nimbusclient.DefaultConf(), nil
		}
		return nimbusclient.ReadConf(*path)
	}
}
