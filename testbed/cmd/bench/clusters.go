package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"stormbridge/cluster"
	"stormbridge/testbed"
	"stormbridge/testbed/compare"
)

func compareSchedulers(ctx context.Context, inputs []input) error {
	head("Cluster", "Scheduler", "Seconds", "MB", "Unplaced", "MB/s across workers / hosts / racks", "Overloaded", "Price")
	for _, in := range inputs {
		show := func(scheduler string, attempt compare.Attempt) {
			s := compare.ScoreOf(in.Snapshot, attempt.Plan)
			row("%s | %s | %.2f | %.0f | %d | %s | %d | %.0f", in.name, scheduler, attempt.Secs, attempt.PeakMB, s.Unplaced, s.Traffic(), s.Overloaded, s.PricePerHour)
		}
		rasSecs, err := showRAS(ctx, in, show)
		if err == nil {
			err = showOurs(ctx, in, rasSecs, show)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// showRAS gives the time of the usual strategy, in its quicker order.
func showRAS(ctx context.Context, in input, show func(string, compare.Attempt)) (secs float64, err error) {
	secs = patience.Seconds()
	for _, strategy := range compare.Strategies {
		for _, order := range []string{"", ", by proximity"} {
			limited, cancel := context.WithTimeout(ctx, *patience)
			attempt, err := compare.ByRAS(limited, in.Snapshot, strategy, order != "")
			if cancel(); errors.Is(err, context.DeadlineExceeded) {
				row("%s | %s | over %.0f | | | | |", in.name, strategy+order, patience.Seconds())
				continue
			} else if err != nil {
				return 0, err
			}
			if show(strategy+order, attempt); strategy == compare.Strategies[0] {
				secs = min(secs, attempt.Secs)
			}
		}
	}
	return secs, nil
}

func showOurs(ctx context.Context, in input, rasSecs float64, show func(string, compare.Attempt)) (err error) {
	plan := func(name string, snapshot *cluster.Snapshot, flags ...string) (attempt compare.Attempt) {
		if err == nil {
			attempt, err = compare.ByCommand(ctx, snapshot, flags...)
		}
		if err == nil && name != "" {
			show(name, attempt)
		}
		return attempt
	}
	usual := plan("stormbridge", in.Snapshot)
	// Time is about linear in effort, so one more point finds the effort that takes as long as RAS.
	const trial, margin = 4, 0.9
	secsForEach := max(plan("", in.Snapshot, fmt.Sprint("--effort=", trial)).Secs-usual.Secs, 0.1) / (trial - 1)
	if effort := min(100, int(1+margin*(rasSecs-usual.Secs)/secsForEach)); effort > 1 {
		plan(fmt.Sprintf("`--effort %d`", effort), in.Snapshot, fmt.Sprint("--effort=", effort))
	}
	plan("`stormbridge.goal: price`", compare.With(in.Snapshot, cluster.Config{cluster.KeyGoal: "price"}))
	return err
}

// large keeps the clusters on which a round takes any time to speak of.
func large(inputs []input) []input {
	return slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return len(in.Supervisors) < 500 })
}

func compareSizes(ctx context.Context, inputs []input) error {
	head("Ten copies side by side", "Seconds", "Against one", "MB", "Against one", "Unplaced")
	for _, in := range large(inputs) {
		one, err := compare.ByCommand(ctx, in.Snapshot)
		if err != nil {
			return err
		}
		tiled := compare.Tiled(in.Snapshot, 10)
		ten, err := compare.ByCommand(ctx, tiled)
		if err != nil {
			return err
		}
		row("%s | %.1f | %.1fx | %.0f | %.1fx | %d", in.name, ten.Secs, ten.Secs/one.Secs, ten.PeakMB, ten.PeakMB/one.PeakMB, compare.ScoreOf(tiled, ten.Plan).Unplaced)
	}
	return nil
}

func compareRounds(ctx context.Context, inputs []input) error {
	head("Running", "Scheduler", "Idle, ms", "A lost host, ms", "Healthy workers stopped", "Unplaced")
	for _, in := range large(inputs) {
		placed, err := compare.ByCommand(ctx, in.Snapshot)
		if err != nil {
			return err
		}
		for _, scheduler := range [][2]string{{"RAS", testbed.RAS}, {"stormbridge", testbed.Shim}} {
			r, err := compare.RunRounds(ctx, scheduler[1], compare.Applied(in.Snapshot, placed.Plan))
			if err != nil {
				return err
			}
			row("%s | %s | %.1f | %.0f | %d | %d", in.name, scheduler[0], r.IdleMillis, r.RepairMillis, r.Stopped, r.Unplaced)
		}
	}
	return nil
}
