package main

import (
	"bytes"
	"fmt"
	"os"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

func newSnapshotCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "snapshot",
		Short: "Save a live cluster for `plan`; it only reads, and needs no shim",
		Long: "Save a live cluster for `plan`, through Thrift and ZooKeeper. It only reads, needs no shim,\n" +
			"and keeps scheduling keys alone of each topology's configuration.",
		Example: "  stormbridge snapshot --storm-conf /opt/storm/conf/storm.yaml -o cluster.yaml",
		Args:    cobra.NoArgs,
	}
	readConf := stormConfFlag(command)
	output := command.Flags().StringP("output", "o", "", "file to write: YAML if it is named so, else JSON (default: JSON on standard output)")
	rules := command.Flags().String("rules", "", "default or ras (default: those of the scheduler that Nimbus runs)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *rules != "" && *rules != string(cluster.RulesDefault) && *rules != string(cluster.RulesRAS) {
			return fmt.Errorf("--rules: want default or ras, got %q", *rules)
		}
		conf, err := readConf()
		if err != nil {
			return err
		}
		snapshot, notes, err := nimbusclient.TakeSnapshot(command.Context(), conf, cluster.Rules(*rules))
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

// saveSnapshot replaces the file only once the new one is whole.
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
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, text.Bytes(), 0o644) // A device, a pipe or a link must not be replaced.
	}
	return renameio.WriteFile(path, text.Bytes(), 0o644)
}
