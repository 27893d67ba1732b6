package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"stormbridge/cluster"
	"stormbridge/policy/backup"
	"stormbridge/scheduler"
	"stormbridge/simulator"
	"stormbridge/simulator/workload"
	"stormbridge/testbed/compare"
	"stormbridge/train"
)

type allocator struct {
	name     string
	allocate func(c *backup.Case, rng *rand.Rand) *simulator.Allocation
}

func byPolicy(policy backup.Policy, model func() *backup.Model) func(*backup.Case, *rand.Rand) *simulator.Allocation {
	return func(c *backup.Case, rng *rand.Rand) *simulator.Allocation {
		a, _ := backup.Allocate(c, policy, model(), rng.Uint64())
		return a
	}
}

var allocators = []allocator{
	{"Default", byPolicy(backup.Auto, backup.Shipped)},
	{"The network alone", byPolicy(backup.DRL, backup.Shipped)},
	{"The network, one decode", func(c *backup.Case, rng *rand.Rand) *simulator.Allocation {
		return backup.Shipped().Allocate(c, rng, 1)
	}},
	{"The untrained network", byPolicy(backup.DRL, func() *backup.Model { return backup.Untrained(1) })},
	{"The greedy rule", func(c *backup.Case, _ *rand.Rand) *simulator.Allocation { return c.Greedy() }},
	{"The greedy rule and local search", byPolicy(backup.Greedy, backup.Shipped)},
	{"Nearest upstream", func(c *backup.Case, _ *rand.Rand) *simulator.Allocation { return compare.NearestUpstream(c) }},
	{"Round robin", func(c *backup.Case, _ *rand.Rand) *simulator.Allocation { return compare.RoundRobinHolders(c) }},
	{"Random", compare.RandomHolders},
}

// ratios compare overheads with a reference's, where both break as many rules.
type ratios struct {
	all          []float64
	worse, fewer int
}

func (r *ratios) add(found, reference simulator.Overhead) {
	switch {
	case found.Flaws() > reference.Flaws():
		r.worse++
	case found.Flaws() < reference.Flaws():
		r.fewer++
	default:
		r.all = append(r.all, found.DelayMillis/reference.DelayMillis)
	}
}

func (r *ratios) String() string {
	logSum := 0.0
	for _, ratio := range r.all {
		logSum += math.Log(ratio)
	}
	text := fmt.Sprintf("%.3f (median %.2f, worst %.2f)", math.Exp(logSum/float64(len(r.all))), cluster.MedianKnown(r.all), slices.Max(r.all))
	if r.worse+r.fewer > 0 {
		text += fmt.Sprintf("; %d break more rules, %d fewer", r.worse, r.fewer)
	}
	return text
}

// compareAllocators runs on shapes that training never saw.
func compareAllocators(ctx context.Context, inputs []input) error {
	const mostSmallCopies, mostSmallHosts = 10, 7
	rng := rand.New(rand.NewPCG(*firstSeed, 0))
	small, large := make([]ratios, len(allocators)), make([]ratios, len(allocators))
	for done := 0; done < 2**cases && ctx.Err() == nil; {
		if c := train.BackupCase(rng, workload.Test, 16); len(c.Free) <= mostSmallCopies && len(c.Start.Holders) <= mostSmallHosts {
			best := compare.BestHolders(c)
			for i, a := range allocators {
				small[i].add(a.allocate(c, rng).Overhead, best)
			}
			done++
		}
	}
	for range 2 * *cases {
		c := train.BackupCase(rng, workload.Test, 200)
		ours := allocators[0].allocate(c, rng).Overhead
		for i, a := range allocators[1:] {
			large[i+1].add(a.allocate(c, rng).Overhead, ours)
		}
		large[0].add(ours, ours)
	}
	head("Simulated overhead", fmt.Sprint("Against the optimum, in ", 2**cases, " small cases"), fmt.Sprint("Against the default, in ", 2**cases, " larger ones"))
	for i, a := range allocators {
		row("%s | %v | %v", a.name, &small[i], &large[i])
	}
	fmt.Println()
	return timeAllocators(inputs, rng)
}

// timeAllocators gives state to bolts until 10,000 executors have it, or all do.
func timeAllocators(inputs []input, rng *rand.Rand) error {
	head("Cluster", "Stateful executors", "Default, s", "The network alone, s", "With nothing to change, s", "The network's overhead against the default's", "Round robin's", "Random's")
	for _, in := range inputs {
		snapshot := in.ForMeasurements()
		snapshot = snapshot.After(scheduler.Round(snapshot, scheduler.Options{Seed: 1}))
		workload.AddStateTo(rng, snapshot, 10_000)
		asItRuns, secs := scheduler.Shadowed(snapshot), []float64{}
		var plan *cluster.Plan
		for _, policy := range []backup.Policy{backup.Auto, backup.DRL, ""} {
			posed, startedAt := snapshot, time.Now()
			if policy == "" {
				posed = snapshot.After(plan)
			}
			var err error
			if plan, err = scheduler.BackUp(posed, asItRuns, scheduler.Allocators{Policy: policy}, 1); err != nil {
				return err
			}
			secs = append(secs, time.Since(startedAt).Seconds())
		}
		c := scheduler.BackupCase(snapshot)
		against := func(a *simulator.Allocation) float64 { return a.Overhead.DelayMillis }
		ours := against(allocators[0].allocate(c, rng))
		row("%s | %d | %.2f | %.2f | %.2f | %.2fx | %.2fx | %.2fx", in.name, len(c.Free), secs[0], secs[1], secs[2],
			against(allocators[1].allocate(c, rng))/ours, against(compare.RoundRobinHolders(c))/ours, against(compare.RandomHolders(c, rng))/ours)
	}
	return nil
}
