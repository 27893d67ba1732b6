package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"stormbridge/policy/layout"
	"stormbridge/scheduler"
	"stormbridge/testbed/compare"
)

// size is that of some small cases. Only the first can be searched whole.
type size struct{ leastExecutors, mostExecutors, leastMachines, mostMachines int }

var sizes = []size{{8, 14, 2, 3}, {20, 80, 3, 6}}

func (s size) String() string {
	return fmt.Sprintf("%d to %d executors", s.leastExecutors, s.mostExecutors)
}

func (s size) cases() (all []*compare.Case) {
	for i := range *cases {
		all = append(all, s.newCase(*firstSeed+uint64(i), i))
	}
	return all
}

func (s size) newCase(seed uint64, number int) *compare.Case {
	return compare.NewCase(seed, s.leastExecutors+number*13%(s.mostExecutors-s.leastExecutors+1), s.leastMachines+number/2%(s.mostMachines-s.leastMachines+1))
}

// solver gives a quality for a case, and the time that counts.
type solver func(*compare.Case) (compare.Quality, time.Duration, error)

func timed(solve func(*compare.Case) (compare.Quality, error)) solver {
	return func(c *compare.Case) (compare.Quality, time.Duration, error) {
		started := time.Now()
		quality, err := solve(c)
		return quality, time.Since(started), err
	}
}

func ours(options scheduler.Options) solver {
	return timed(func(c *compare.Case) (compare.Quality, error) { return c.Ours(options) })
}

func (solve solver) all(cases []*compare.Case) (qualities []compare.Quality, meanMillis float64, err error) {
	for _, c := range cases {
		quality, took, err := solve(c)
		if err != nil {
			return nil, 0, err
		}
		qualities, meanMillis = append(qualities, quality), meanMillis+1000*took.Seconds()/float64(len(cases))
	}
	return qualities, meanMillis, nil
}

// against gives the mean ratio of some qualities to others, and the percentage that are as good or better.
func against(mine, theirs []compare.Quality) (ratio, asGood compare.Quality) {
	const tie = 1 - 1e-9
	each := 1 / float64(len(mine))
	for i := range mine {
		merit, headroom := mine[i].Merit/theirs[i].Merit, mine[i].Headroom/theirs[i].Headroom
		if ratio.Merit, ratio.Headroom = ratio.Merit+each*merit, ratio.Headroom+each*headroom; merit >= tie {
			asGood.Merit += 100 * each
		}
		if headroom >= tie {
			asGood.Headroom += 100 * each
		}
	}
	return ratio, asGood
}

func comparePartitioners(ctx context.Context, _ []input) error {
	head("Cases", "Peer", "Its ms", "Our ms", "Our merit against its", "As good or better", "Our headroom against its", "As good or better")
	for _, s := range sizes {
		cases := s.cases()
		mine, myMillis, err := ours(scheduler.Options{}).all(cases)
		show := func(name string, peer solver) {
			var theirs []compare.Quality
			var millis float64
			if err == nil {
				theirs, millis, err = peer.all(cases)
			}
			if err == nil {
				ratio, asGood := against(mine, theirs)
				row("%v | %s | %.0f | %.0f | %.3fx | %.0f%% | %.3fx | %.0f%%", s, name, millis, myMillis, ratio.Merit, asGood.Merit, ratio.Headroom, asGood.Headroom)
			}
		}
		if s == sizes[0] {
			show("The exact optimum", timed(func(c *compare.Case) (compare.Quality, error) { return c.Optimum(), nil }))
		}
		for _, p := range compare.Partitioners {
			show(p.Name, func(c *compare.Case) (compare.Quality, time.Duration, error) { return p.Partition(ctx, c) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var partitioner = scheduler.Placers{Policy: scheduler.RandomMove}

var ablations = []struct {
	name    string
	without layout.Additions
}{
	{"Nothing", 0}, {"Slices", layout.Slices}, {"Swaps", layout.Swaps}, {"Groups", layout.Groups}, {"Annealing", layout.Annealing},
	{"Refining", layout.Refining}, {"Packing across", layout.PackingAcross}, {"All: as published", layout.AllAdditions},
}

func compareAdditions(_ context.Context, inputs []input) error {
	titles, cases := []string{"Without", "Merit, " + sizes[1].String()}, sizes[1].cases()
	for _, in := range inputs {
		titles = append(titles, in.name)
	}
	head(titles...)
	var whole []compare.Quality
	for _, a := range ablations {
		qualities, _, err := ours(scheduler.Options{Placers: partitioner, Without: a.without}).all(cases)
		if err != nil {
			return err
		}
		if whole == nil {
			whole = qualities
		}
		ratio, _ := against(qualities, whole)
		cells := []string{fmt.Sprintf("%s | %.3fx", a.name, ratio.Merit)}
		for _, in := range inputs {
			plan, err := scheduler.CheckedRound(in.Snapshot, scheduler.Options{Seed: scheduler.DefaultSeed, Placers: partitioner, Without: a.without})
			if err != nil {
				return err
			}
			score := compare.ScoreOf(in.Snapshot, plan)
			if cells = append(cells, fmt.Sprintf("%s; %d", score.Traffic(), score.Overloaded)); score.Unplaced > 0 {
				cells[len(cells)-1] += fmt.Sprintf("; %d unplaced", score.Unplaced)
			}
		}
		row("%s", strings.Join(cells, " | "))
	}
	return nil
}
