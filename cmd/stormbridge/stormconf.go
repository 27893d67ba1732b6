package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"stormbridge/nimbusclient"
)

// stormConfPathFlag adds --storm-conf to a command, and returns what gives the path, or nothing.
func stormConfPathFlag(command *cobra.Command) func() string {
	path := command.Flags().String("storm-conf", "",
		"Nimbus's storm.yaml (default: the one in $STORM_CONF_DIR, or else Storm's defaults, on localhost)")
	return func() string {
		if folder := os.Getenv("STORM_CONF_DIR"); *path == "" && folder != "" {
			return filepath.Join(folder, "storm.yaml")
		}
		return *path
	}
}

// stormConfFlag adds it too, and returns what reads the file.
func stormConfFlag(command *cobra.Command) func() (nimbusclient.Conf, error) {
	path := stormConfPathFlag(command)
	return func() (nimbusclient.Conf, error) {
		if path() == "" {
			return nimbusclient.DefaultConf(), nil
		}
		return nimbusclient.ReadConf(path())
	}
}
