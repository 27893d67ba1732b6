package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"stormbridge/policy/backup"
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
			placers.Model, err = readModel(*path, drl.Read)
		}
		return placers, without, err
	}
}

// allocatorFlags adds --backup-policy and --backup-model, and gives what reads them.
func allocatorFlags(command *cobra.Command) func() (scheduler.Allocators, error) {
	names := []string{string(backup.Auto), string(backup.Greedy), string(backup.DRL)}
	policy := command.Flags().String("backup-policy", names[0], "what chooses the holders of copies: auto (the best by the simulator), greedy, or drl (the network alone)")
	path := command.Flags().String("backup-model", "", "the file of a model from stormbridge train --allocator (default: the one in this binary)")
	_ = command.RegisterFlagCompletionFunc("backup-policy", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // The flag is there.
	return func() (allocators scheduler.Allocators, err error) {
		switch allocators.Policy = backup.Policy(*policy); {
		case !slices.Contains(names, *policy):
			err = fmt.Errorf("--backup-policy: want one of %s, got %q", strings.Join(names, ", "), *policy)
		case *path != "" && allocators.Policy == backup.Greedy:
			err = errors.New("--backup-model: the policy greedy uses none; add --backup-policy drl")
		case *path != "":
			allocators.Model, err = readModel(*path, backup.Read)
		}
		return allocators, err
	}
}

func readModel[M any](path string, read func(io.Reader) (M, error)) (model M, err error) {
	file, err := os.Open(path)
	if err != nil {
		return model, err
	}
	defer file.Close()
	if model, err = read(file); err != nil {
		err = fmt.Errorf("%s %w", path, err)
	}
	return model, err
}
