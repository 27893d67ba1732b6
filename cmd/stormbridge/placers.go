package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"stormbridge/policy/drl"
	"stormbridge/policy/layout"
	"stormbridge/scheduler"
)

// published is the partitioner without its additions, which is for comparing and not for a cluster.
const published = "published"

// placerFlags adds --policy and --model, and gives what reads them.
func placerFlags(command *cobra.Command, offersPublished bool) func() (scheduler.Placers, layout.Additions, error) {
	names, usage := []string{string(scheduler.Auto), string(scheduler.RandomMove), string(scheduler.DRL)}, "auto (the best by the simulator), randommove, or drl (the network alone)"
	if offersPublished {
		names, usage = append(names, published), usage+"; published is randommove without our additions"
	}
	policy := command.Flags().String("policy", names[0], usage)
	path := command.Flags().String("model", "", "the file of a model from stormbridge train (default: the one in this binary)")
	_ = command.RegisterFlagCompletionFunc("policy", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // The flag is there.
	return func() (placers scheduler.Placers, without layout.Additions, err error) {
		if !slices.Contains(names, *policy) {
			return placers, 0, fmt.Errorf("--policy: want one of %s, got %q", strings.Join(names, ", "), *policy)
		}
		if placers.Policy = scheduler.Policy(*policy); *policy == published {
			placers.Policy, without = scheduler.RandomMove, layout.AllAdditions
		}
		if *path != "" && !placers.Policy.UsesNetwork() {
			return placers, 0, fmt.Errorf("--model: the policy %s uses none; add --policy drl", *policy)
		}
		if *path != "" {
			placers.Model, err = readModel(*path)
		}
		return placers, without, err
	}
}

func readModel(path string) (*drl.Model, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	model, err := drl.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return model, nil
}
