// Command bench compares plans, and what they take to make, with no cluster. It prints Markdown.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"stormbridge/cluster"
	"stormbridge/simulator/workload"
)

var (
	folder    = flag.String("snapshots", "", "a folder of snapshot files to use as well")
	generated = flag.Bool("generated", true, "use the generated clusters")
	only      = flag.String("only", "clusters,scale,running,small,ablation", "the parts to run, with commas between; "+
		"for the network there are also drl-jobs, drl-small, drl-auto, drl-clusters, drl-ablation, drl-public and drl-pytorch, and for the allocator there is backups")
	patience  = flag.Duration("patience", time.Minute, "how long each of RAS's strategies may take")
	cases     = flag.Int("cases", 100, "how many small cases of each size")
	firstSeed = flag.Uint64("seed", 1000, "the seed of the first generated input")
)

// input is a cluster with nothing placed.
type input struct {
	name string
	*cluster.Snapshot
}

var parts = []struct {
	name string
	run  func(context.Context, []input) error
}{
	{"clusters", compareSchedulers}, {"scale", compareSizes}, {"running", compareRounds}, {"small", comparePartitioners}, {"ablation", compareAdditions},
	{"drl-jobs", compareJobs}, {"drl-small", compareControls}, {"drl-auto", compareStarts}, {"drl-clusters", compareOnClusters},
	{"drl-ablation", compareNetworks}, {"drl-public", compareOnPublicSets}, {"drl-pytorch", compareWithPyTorch},
	{"backups", compareAllocators},
}

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	inputs, err := readInputs()
	ran := false
	for _, part := range parts {
		if err == nil && slices.Contains(strings.Split(*only, ","), part.name) {
			ran, err = true, part.run(ctx, inputs)
			fmt.Println()
		}
	}
	if err == nil && !ran {
		return fmt.Errorf("-only: %q names no part", *only)
	}
	return err
}

func readInputs() (inputs []input, err error) {
	if *generated {
		inputs = []input{{"generated-100", workload.Site(*firstSeed, 100, 0.8, true)}, {"generated-1000", workload.Site(*firstSeed, 1000, 0.7, true)}}
	}
	if *folder == "" {
		return inputs, nil
	}
	files, err := os.ReadDir(*folder)
	for _, file := range files {
		name := file.Name()
		if filepath.Ext(name) != ".json" && !cluster.IsYAMLName(name) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(*folder, name))
		if err != nil {
			return nil, err
		}
		snapshot, err := cluster.ReadSnapshot(name, strings.NewReader(string(text)))
		if err != nil {
			return nil, err
		}
		for i := range snapshot.Topologies {
			snapshot.Topologies[i].Workers, snapshot.Topologies[i].FormerWorkers = nil, nil
		}
		snapshot.Rules, inputs = cluster.RulesRAS, append(inputs, input{strings.TrimSuffix(name, filepath.Ext(name)), snapshot})
	}
	return inputs, err
}

func head(titles ...string) {
	fmt.Printf("| %s |\n|%s\n", strings.Join(titles, " | "), strings.Repeat("---|", len(titles)))
}

func row(format string, cells ...any) { fmt.Printf("| "+format+" |\n", cells...) }
