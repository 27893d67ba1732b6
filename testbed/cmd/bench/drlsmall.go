package main

import (
	"context"
	"flag"
	"fmt"
	"time"

	"stormbridge/cluster"
	"stormbridge/policy/drl"
	"stormbridge/scheduler"
	"stormbridge/simulator/workload"
	"stormbridge/testbed"
	"stormbridge/testbed/compare"
)

var (
	dreamFolder = flag.String("dream", "", "a clone of xiangni/DREAM, for drl-public")
	tataFolder  = flag.String("tata", "", "a clone of Shawn-Hx/TATA, for drl-public")
)

// onePass leaves the network only its likeliest choices.
const onePass = 1e-6

type namedSolver struct {
	name string
	solver
}

func metis(ctx context.Context) solver {
	return func(c *compare.Case) (compare.Quality, time.Duration, error) {
		return compare.Partitioners[1].Partition(ctx, c)
	}
}

// unseenCases are of shapes that no training saw.
func (s size) unseenCases() (all []*compare.Case) {
	for seed := *firstSeed; len(all) < 2**cases; seed++ {
		if c := s.newCase(seed, len(all)); workload.SplitOf(&c.Snapshot.Topologies[0]) == workload.Test {
			all = append(all, c)
		}
	}
	return all
}

// compareControls holds the network alone, and its controls, against METIS and the optimum.
func compareControls(ctx context.Context, _ []input) error {
	head("Cases", "Placer", "ms", "Merit, headroom against the optimum", "Against METIS", "As good as METIS or better")
	for _, s := range sizes {
		cases := s.unseenCases()
		theirs, _, err := metis(ctx).all(cases)
		if err != nil {
			return err
		}
		var optima []compare.Quality
		for i := 0; s == sizes[0] && i < len(cases); i++ {
			optima = append(optima, cases[i].Optimum())
		}
		alone := ours(scheduler.Options{Placers: network})
		for _, placer := range []namedSolver{
			{"The network", alone}, {"Its first decode alone", ours(scheduler.Options{Placers: network, Effort: onePass})},
			{"The untrained network", ours(scheduler.Options{Placers: networkOf(drl.Untrained(1, 0))})},
			{"Random draws, for as much CPU", func(c *compare.Case) (compare.Quality, time.Duration, error) {
				_, took, err := alone(c)
				return c.ByChance(2 * took), 2 * took, err // The network has two cores.
			}},
			{"The partitioner", ours(scheduler.Options{Placers: partitioner})},
		} {
			mine, millis, err := placer.all(cases)
			if err != nil {
				return err
			}
			ofOptimum := "-"
			if optima != nil {
				ratio, _ := against(mine, optima)
				ofOptimum = fmt.Sprintf("%.3fx, %.3fx", ratio.Merit, ratio.Headroom)
			}
			ratio, asGood := against(mine, theirs)
			row("%v | %s | %.1f | %s | %.2fx, %.2fx | %.0f%%, %.0f%%", s, placer.name, millis, ofOptimum, ratio.Merit, ratio.Headroom, asGood.Merit, asGood.Headroom)
		}
	}
	return nil
}

func compareOnPublicSets(ctx context.Context, _ []input) error {
	dream, err := compare.DREAM(*dreamFolder)
	if err != nil {
		return fmt.Errorf("-dream: %w", err)
	}
	tata, err := compare.TATA(*tataFolder)
	if err != nil {
		return fmt.Errorf("-tata: %w", err)
	}
	storm, err := testbed.StartOffline(ctx)
	if err != nil {
		return err
	}
	defer func() { _, _ = storm.Close() }()
	roundRobin := func(change func(*cluster.Snapshot, *cluster.Plan) *cluster.Plan) solver {
		return timed(func(c *compare.Case) (compare.Quality, error) {
			round, err := storm.Schedule(testbed.DefaultScheduler, nil, c.Snapshot)
			if err != nil {
				return compare.Quality{}, err
			}
			return c.Of(change(c.Snapshot, &round.Plan)), nil
		})
	}
	head("Set", "Peer", "The network's headroom against its", "As good or better")
	for i, cases := range [][]*compare.Case{dream, tata} {
		mine, _, err := ours(scheduler.Options{Placers: network}).all(cases)
		if err != nil {
			return err
		}
		for _, peer := range []namedSolver{
			{"Round robin", roundRobin(func(_ *cluster.Snapshot, plan *cluster.Plan) *cluster.Plan { return plan })},
			{"Flink's rule", roundRobin(compare.UpstreamLocal)}, {"METIS", metis(ctx)}, {"The partitioner", ours(scheduler.Options{Placers: partitioner})},
		} {
			theirs, _, err := peer.all(cases)
			if err != nil {
				return err
			}
			ratio, asGood := against(mine, theirs)
			row("%s, %d cases | %s | %.2fx | %.0f%%", []string{"DREAM", "TATA"}[i], len(cases), peer.name, ratio.Headroom, asGood.Headroom)
		}
	}
	return nil
}
