package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"stormbridge/cluster"
	"stormbridge/scheduler"
	"stormbridge/simulator"
	"stormbridge/testbed"
	"stormbridge/testbed/compare"
)

// compareOnClusters leaves out the topologies that RAS does not place. A cluster's prices make us stop at enough headroom, so each is
// also planned without them.
func compareOnClusters(ctx context.Context, inputs []input) error {
	head("Cluster", "Policy", "Seconds", "MB", "By the network", "Headroom against RAS", "Against round robin", "MB/s across workers / hosts / racks", "Overloaded", "Price")
	for _, in := range inputs {
		ras, err := compare.ByRAS(ctx, in.Snapshot, compare.Strategies[0], false)
		if err != nil {
			return err
		}
		in.Snapshot, ras.Plan = placedAlone(in.Snapshot, ras.Plan)
		roundRobin, err := spreadByDefault(ctx, in.Snapshot, ras.Plan)
		if err != nil {
			return err
		}
		headroom := func(plan *cluster.Plan) float64 {
			if outcome, isPlaced := compare.OutcomeOf(in.Snapshot, plan); isPlaced {
				return outcome.Headroom
			}
			return math.NaN()
		}
		unpriced := *in.Snapshot
		unpriced.Supervisors = slices.Clone(in.Supervisors)
		for i := range unpriced.Supervisors {
			unpriced.Supervisors[i].Meta = nil
		}
		for _, run := range []struct {
			name, policy string
			snapshot     *cluster.Snapshot
		}{{"`drl`", "drl", in.Snapshot}, {"`randommove`", "randommove", in.Snapshot}, {"`drl`, no prices", "drl", &unpriced}, {"`randommove`, no prices", "randommove", &unpriced}} {
			attempt, err := compare.ByCommand(ctx, run.snapshot, "--policy", run.policy)
			if err != nil {
				return err
			}
			decoded := slices.DeleteFunc(slices.Clone(attempt.Plan.Topologies), func(t cluster.TopologyPlan) bool { return !strings.HasPrefix(t.Why, "drl") })
			score, own := compare.ScoreOf(in.Snapshot, attempt.Plan), headroom(attempt.Plan)
			row("%s | %s | %.2f | %.0f | %d of %d | %.2fx | %.2fx | %s | %d | %.0f", in.name, run.name, attempt.Secs, attempt.PeakMB, len(decoded), len(in.Topologies),
				own/headroom(ras.Plan), own/headroom(roundRobin), score.Traffic(), score.Overloaded, score.PricePerHour)
		}
	}
	return nil
}

func placedAlone(snapshot *cluster.Snapshot, plan *cluster.Plan) (*cluster.Snapshot, *cluster.Plan) {
	kept, keptPlan := *snapshot, &cluster.Plan{}
	kept.Topologies = nil
	for i, t := range snapshot.Topologies {
		if t.UnplacedCount(plan.Topologies[i].Workers) == 0 {
			kept.Topologies, keptPlan.Topologies = append(kept.Topologies, t), append(keptPlan.Topologies, plan.Topologies[i])
		}
	}
	return &kept, keptPlan
}

// spreadByDefault gives Storm's default scheduler as many workers as RAS used, since these topologies ask for no count.
func spreadByDefault(ctx context.Context, snapshot *cluster.Snapshot, ras *cluster.Plan) (*cluster.Plan, error) {
	storm, err := testbed.StartOffline(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = storm.Close() }()
	asked := compare.With(snapshot, nil)
	for i := range asked.Topologies {
		asked.Topologies[i].Config[cluster.KeyWorkers] = float64(max(1, len(ras.Topologies[i].Workers)))
	}
	round, err := storm.Schedule(testbed.DefaultScheduler, nil, under(cluster.RulesDefault, asked))
	return &round.Plan, err
}

// compareStarts asks whether the network earns its place in the default policy. Each case is timed under every policy in turn.
func compareStarts(context.Context, []input) error {
	runs := []struct {
		name string
		scheduler.Options
	}{
		{"`randommove`", scheduler.Options{Placers: partitioner}},
		{"`randommove --effort 0.5`", scheduler.Options{Placers: partitioner, Effort: 0.5}},
		{"`auto`", scheduler.Options{}}, {"`auto --effort 0.5`", scheduler.Options{Effort: 0.5}},
		{"`drl`", scheduler.Options{Placers: network}},
	}
	bands := [][2]int{{8, 40}, {90, 110}, {200, 500}, {501, 2000}}
	titles, cells := []string{"Merit against the first; ms"}, make([][]string, len(runs))
	for _, band := range bands {
		merits, took, count := make([]float64, len(runs)), make([]time.Duration, len(runs)), 0
		for number := 0; count < *cases; number++ {
			snapshot := unseen(number, 1, band[1])
			if executors := snapshot.Topologies[0].ExecutorCount(); executors < band[0] || executors > band[1] || scheduler.Cases(snapshot)[0] == nil {
				continue
			}
			count++
			for i, run := range runs {
				run.Seed = scheduler.DefaultSeed
				started := time.Now()
				plan, err := scheduler.CheckedRound(snapshot, run.Options)
				if took[i] += time.Since(started); err != nil {
					return err
				}
				merits[i] += meritOf(snapshot, plan)
			}
		}
		titles = append(titles, fmt.Sprintf("%d to %d executors", band[0], band[1]))
		for i := range runs {
			cells[i] = append(cells[i], fmt.Sprintf("%.3fx; %.1f", math.Exp((merits[i]-merits[0])/float64(count)), 1000*took[i].Seconds()/float64(count)))
		}
	}
	head(titles...)
	for i, run := range runs {
		row("%s | %s", run.name, strings.Join(cells[i], " | "))
	}
	return nil
}

func meritOf(snapshot *cluster.Snapshot, plan *cluster.Plan) float64 {
	t, fleet, workers := &snapshot.Topologies[0], simulator.NewFleet(snapshot), plan.Topologies[0].Workers
	g := simulator.NewGraph(t, snapshot.Settings(t), fleet)
	return simulator.NewEvaluator(g, fleet, len(workers)).Evaluate(simulator.NewPlacement(g, fleet, workers)).Merit()
}
