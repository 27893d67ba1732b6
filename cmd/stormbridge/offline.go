package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"stormbridge/cluster"
)

// oneSnapshot vets the arguments of a verb that works on a snapshot file.
func oneSnapshot(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one snapshot file, or - for standard input", command.Name())
	}
	return nil
}

func readSnapshot(path string, stdin io.Reader) (*cluster.Snapshot, error) {
	if path == "-" {
		return cluster.ReadSnapshot("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return cluster.ReadSnapshot(path, file)
}

func printResult(command *cobra.Command, asJSON bool, result any, forPeople func(io.Writer) error) error {
	out := bufio.NewWriter(command.OutOrStdout())
	if asJSON {
		return errors.Join(cluster.WriteJSON(out, result), out.Flush())
	}
	return errors.Join(forPeople(out), out.Flush())
}
