package main

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"

	"golang.org/x/sync/errgroup"

	"stormbridge/cluster"
	"stormbridge/policy/drl"
	"stormbridge/scheduler"
	"stormbridge/simulator/workload"
	"stormbridge/testbed"
	"stormbridge/testbed/compare"
)

var network = scheduler.Placers{Policy: scheduler.DRL}

func networkOf(m *drl.Model) scheduler.Placers {
	return scheduler.Placers{Policy: scheduler.DRL, Model: m}
}

// unseen has no prices, since no peer heeds them, and allows packing.
func unseen(number, topologies, mostExecutors int) *cluster.Snapshot {
	snapshot := workload.Unseen(rand.New(rand.NewPCG(*firstSeed, uint64(number))), topologies, mostExecutors)
	snapshot.Config[cluster.KeyHeapFollowsPacking] = true
	for i := range snapshot.Supervisors {
		maps.DeleteFunc(snapshot.Supervisors[i].Meta, func(key, _ string) bool { return key == "price" })
	}
	return snapshot
}

func under(rules cluster.Rules, snapshot *cluster.Snapshot) *cluster.Snapshot {
	changed := *snapshot
	changed.Rules = rules
	return &changed
}

var jobCounts = []int{2, 4, 6, 8, 10}

// jobsContender is held against round robin under default rules, and against RAS under ras rules.
type jobsContender struct {
	name  string
	rules cluster.Rules
	// placers is nil for Flink's rule.
	placers *scheduler.Placers
}

// compareJobs is the experiment of the method's source: each cluster takes ever more of its jobs.
func compareJobs(ctx context.Context, _ []input) error {
	const clusters = 300
	tata, ours := briefly(drl.AsTATA), briefly(0)
	contenders := []jobsContender{
		{"Flink's rule", cluster.RulesDefault, nil}, {"TATA's model", cluster.RulesDefault, new(networkOf(tata))},
		{"The network, trained as briefly", cluster.RulesDefault, new(networkOf(ours))},
		{"The network", cluster.RulesDefault, &network}, {"The partitioner", cluster.RulesDefault, &partitioner},
		{"The network, against RAS", cluster.RulesRAS, &network},
	}
	storm, err := testbed.StartOffline(ctx)
	if err != nil {
		return err
	}
	defer func() { _, _ = storm.Close() }()
	titles, cells, kept := []string{"Throughput / latency / CPU / memory"}, make([][]any, len(contenders)), map[cluster.Rules][]any{}
	for _, jobs := range jobCounts {
		mine, theirs := make([][]compare.Outcome, len(contenders)), make([][]compare.Outcome, len(contenders))
		for number := range clusters {
			snapshot := unseen(number, jobCounts[len(jobCounts)-1], 60)
			snapshot.Topologies = snapshot.Topologies[:jobs]
			if err := compareSample(storm, snapshot, contenders, mine, theirs); err != nil {
				return fmt.Errorf("cluster %d with %d jobs: %w", number, jobs, err)
			}
		}
		titles = append(titles, cluster.Plural(jobs, "job"))
		for i := range contenders {
			r := compare.Against(mine[i], theirs[i])
			cells[i] = append(cells[i], fmt.Sprintf("%.2f / %.2f / %.2f / %.2f", r.Headroom, r.LatencyMillis, r.CPU, r.MemoryMB))
		}
		kept[cluster.RulesDefault], kept[cluster.RulesRAS] = append(kept[cluster.RulesDefault], len(mine[0])), append(kept[cluster.RulesRAS], len(mine[len(mine)-1]))
	}
	head(titles...)
	for i, c := range contenders {
		row("%s | %s | %s | %s | %s | %s", append([]any{c.name}, cells[i]...)...)
	}
	row("Samples that round robin places | %d | %d | %d | %d | %d", kept[cluster.RulesDefault]...)
	row("Samples that RAS and we place | %d | %d | %d | %d | %d", kept[cluster.RulesRAS]...)
	return nil
}

// compareSample appends to each contender's outcomes and to its peer's, if both place every job.
func compareSample(storm *testbed.Offline, snapshot *cluster.Snapshot, contenders []jobsContender, mine, theirs [][]compare.Outcome) error {
	peers := map[cluster.Rules]*cluster.Plan{}
	for rules, class := range map[cluster.Rules]string{cluster.RulesDefault: testbed.DefaultScheduler, cluster.RulesRAS: testbed.RAS} {
		round, err := storm.Schedule(class, nil, under(rules, snapshot))
		if err != nil {
			return err
		}
		peers[rules] = &round.Plan
	}
	var group errgroup.Group
	for i, c := range contenders {
		group.Go(func() (err error) {
			posed, plan := under(c.rules, snapshot), compare.UpstreamLocal(snapshot, peers[c.rules])
			peer, isPlaced := compare.OutcomeOf(posed, peers[c.rules])
			if isPlaced && c.placers != nil {
				plan, err = scheduler.CheckedRound(posed, scheduler.Options{Seed: scheduler.DefaultSeed, Placers: *c.placers})
			}
			if !isPlaced || err != nil {
				return err
			}
			if own, isPlaced := compare.OutcomeOf(posed, plan); isPlaced {
				mine[i], theirs[i] = append(mine[i], own), append(theirs[i], peer)
			}
			return nil
		})
	}
	return group.Wait()
}
