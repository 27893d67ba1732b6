package main

import (
	"bytes"
	"fmt"
	"os"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"stormbridge/bridge"
	"stormbridge/bridge/measure"
	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

func newSnapshotCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "snapshot",
		Short: "Save a live cluster for `plan`; it only reads, and needs no shim",
		Long: "Save a live cluster for `plan` and `simulate`, through Thrift and ZooKeeper, with Nimbus's stats of the last\n" +
			"ten minutes. It only reads, needs no shim, and keeps scheduling keys alone of each topology's configuration.\n" +
			"With --daemon it saves the daemon's last round instead, which has racks, profiles and the probe's measurements.",
		Example: "  stormbridge snapshot --storm-conf /opt/storm/conf/storm.yaml -o cluster.yaml\n  stormbridge snapshot --daemon | stormbridge simulate -",
		Args:    cobra.NoArgs,
	}
	readConf := stormConfFlag(command)
	output := command.Flags().StringP("output", "o", "", "file to write: YAML if it is named so, else JSON (default: JSON on standard output)")
	rules := command.Flags().String("rules", "", "default or ras (default: those of the scheduler that Nimbus runs)")
	fromDaemon := command.Flags().Bool("daemon", false, "ask the daemon at stormbridge.url, and not Storm")
	command.MarkFlagsMutuallyExclusive("daemon", "rules")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *rules != "" && *rules != string(cluster.RulesDefault) && *rules != string(cluster.RulesRAS) {
			return fmt.Errorf("--rules: want default or ras, got %q", *rules)
		}
		conf, err := readConf()
		if err != nil {
			return err
		}
		var snapshot *cluster.Snapshot
		var notes []string
		if *fromDaemon {
			snapshot, err = bridge.Client{Conf: conf}.Snapshot(command.Context())
		} else {
			snapshot, notes, err = nimbusclient.TakeSnapshot(command.Context(), conf, cluster.Rules(*rules), measure.FillRecent)
		}
		if err != nil {
			return err
		}
		for _, note := range notes {
			command.PrintErrln("note:", printable(note))
		}
		if *output == "" || *output == "-" {
			return cluster.WriteJSON(command.OutOrStdout(), snapshot)
		}
		return saveSnapshot(*output, snapshot)
	}
	return command
}

func saveSnapshot(path string, snapshot *cluster.Snapshot) (err error) {
	var text bytes.Buffer
	if cluster.IsYAMLName(path) {
		err = cluster.WriteYAML(&text, snapshot)
	} else {
		err = cluster.WriteJSON(&text, snapshot)
	}
	if err != nil {
		return err
	}
	return saveFile(path, text.Bytes())
}

// saveFile replaces a file only once the new one is whole.
func saveFile(path string, content []byte) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, content, 0o644) // A device, a pipe or a link must not be replaced.
	}
	return renameio.WriteFile(path, content, 0o644)
}
