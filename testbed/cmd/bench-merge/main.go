// Command bench-merge times `stormbridge merge`, and runs ten synthetic jobs on real Storm, apart and merged.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"stormbridge/testbed"
)

var (
	parts  = flag.String("parts", "speed,live", "which to run")
	levels = flag.String("common", "0,1,2,3,4", "how many of each job's four bolts are common to all")
	spins  = flag.Bool("spin", false, "let idle executors spin, and wake every millisecond, as Storm ships them")
	rounds = flag.Int("rounds", 50_000, "the rounds of a hash that each bolt does for a tuple")
	pace   = flag.Int64("pace", 100, "the fixed rate of each spout, in tuples a second; it must be well below what the jobs carry apart")
)

const (
	jobCount, comparedTuples = 10, 3000
	warmUp, window           = 10 * time.Second, 15 * time.Second
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if strings.Contains(*parts, "speed") {
		err = speed(ctx)
	}
	if err == nil && strings.Contains(*parts, "live") {
		err = live(ctx)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench-merge:", err)
		os.Exit(1)
	}
}

// speed takes the median of five runs of the whole command.
func speed(ctx context.Context) error {
	const bolts = 18
	fmt.Print("| Jobs of 20 operators | Nothing in common, s | Half, s | All but the sink, s |\n|---|---|---|---|\n")
	for _, count := range []int{10, 1000, 10_000} {
		fmt.Print("| ", count, " |")
		for _, common := range []int{0, bolts / 2, bolts} {
			c, err := testbed.New(ctx, testbed.Options{})
			if err != nil {
				return err
			}
			jobs, err := c.WriteJobs(count, bolts, common, *rounds)
			var secs []float64
			for i := range jobs.Files {
				jobs.Files[i] = filepath.Base(jobs.Files[i])
			}
			for err == nil && len(secs) < 5 {
				startedAt := time.Now()
				_, err = c.Merge(ctx, append(jobs.Files, "--vouch", jobs.Vouches, "-o", "merged.yaml")...)
				secs = append(secs, time.Since(startedAt).Seconds())
			}
			if c.Close(); err != nil {
				return err
			}
			slices.Sort(secs)
			fmt.Printf(" %.2f |", secs[2])
		}
		fmt.Println()
	}
	fmt.Println()
	return nil
}

// way is how the jobs are run.
type way struct {
	name, policy string
	isMerged     bool
	// workers is 0 for the merge's own choice.
	workers int
}

type result struct {
	outputs             []testbed.Output
	workers             int
	cores, tuplesPerSec float64
}

func live(ctx context.Context) error {
	const bolts = 4
	fmt.Print("| In common | Run | Workers | Cores at the fixed rate | Against apart | Tuples/s for each job, flat out | Against apart | Same output |\n|---|---|---|---|---|---|---|---|\n")
	for common := range bolts + 1 {
		if !strings.Contains(*levels, fmt.Sprint(common)) {
			continue
		}
		ways := []way{{name: "apart"}, {name: "merged", isMerged: true}}
		if common == 0 || common == 2 || common == 3 {
			ways = append(ways, way{name: "merged, with `--workers 1`", isMerged: true, workers: 1})
		}
		if common == 2 || common == 3 {
			ways = append(ways, way{name: "merged, placed by `drl`", isMerged: true, policy: "drl"})
		}
		var results []result
		for _, w := range ways {
			r, err := run(ctx, w, bolts, common)
			if results = append(results, r); err != nil {
				return fmt.Errorf("%d in common, %s: %w", common, w.name, err)
			}
			apart := results[0]
			fmt.Printf("| %d%% | %s | %d | %.2f | %.2fx | %.0f | %.2fx | %v |\n", 100*common/bolts, w.name, r.workers,
				r.cores, r.cores/apart.cores, r.tuplesPerSec, r.tuplesPerSec/apart.tuplesPerSec, map[bool]string{true: "yes", false: "NO"}[slices.Equal(r.outputs, apart.outputs)])
		}
	}
	return nil
}

func run(ctx context.Context, w way, bolts, common int) (r result, err error) {
	// A nil puts Storm's own value back, where the testbed has a quicker one.
	conf := testbed.Conf{
		"nimbus.task.timeout.secs": nil, "nimbus.task.launch.secs": nil, "executor.metrics.frequency.secs": nil, "topology.stats.sample.rate": nil, "task.refresh.poll.secs": nil,
	}
	if !*spins { // Otherwise 70 idle executors alone fill two cores.
		maps.Copy(conf, testbed.Sleepy)
	}
	// Workers have only the quick compiler: ten JVMs would keep two cores busy with the other for minutes.
	c, err := testbed.New(ctx, testbed.Options{Policy: w.policy, Conf: conf})
	if err != nil {
		return r, err
	}
	defer c.Close()
	jobs, err := c.WriteJobs(jobCount, bolts, common, *rounds)
	if err = errors.Join(err, c.StartDaemon(ctx), c.Start(ctx, nil), jobs.Steer(0, 0)); err != nil {
		return r, err
	}
	files, names, merged := jobs.Files, jobs.Names, ""
	if w.isMerged {
		files, names, merged = []string{"merged.yaml"}, []string{"merged"}, "merged"
		_, err = c.Merge(ctx, append(jobs.Files, "--vouch", jobs.Vouches, "--workers", fmt.Sprint(w.workers), "-o", files[0])...)
	}
	for _, file := range files {
		err = errors.Join(err, c.StormJar(ctx, "", testbed.FluxMain(file)...))
	}
	for _, limit := range []int64{1, comparedTuples} { // The first tuple shows that every worker is up.
		if err = errors.Join(err, jobs.Steer(limit, 0)); err == nil {
			r.outputs, err = jobs.AwaitOutputs(ctx, merged, limit)
		}
	}
	var workers []testbed.Worker
	for _, name := range names {
		own, listErr := c.Workers(name)
		workers, err = append(workers, own...), errors.Join(err, listErr)
	}
	if r.workers = len(workers); err != nil {
		return r, err
	}
	if _, r.tuplesPerSec, err = measure(ctx, jobs, merged, workers, 0, warmUp); err != nil {
		return r, err
	}
	cores, rate, err := measure(ctx, jobs, merged, workers, *pace, warmUp)
	if r.cores = cores; err == nil && math.Abs(rate/float64(*pace)-1) > 0.05 {
		err = fmt.Errorf("it carried %.0f tuples a second, and not the fixed rate", rate)
	}
	return r, err
}

// measure gives the cores that the workers use, and the mean rate of the jobs' sinks.
func measure(ctx context.Context, jobs testbed.Jobs, merged string, workers []testbed.Worker, pace int64, settle time.Duration) (cores, tuplesPerSec float64, err error) {
	err = jobs.Steer(math.MaxInt64, pace)
	var startedAt time.Time
	for _, step := range []struct {
		wait time.Duration
		sign float64
	}{{settle, -1}, {window, 1}} {
		startedAt = time.Now()
		select {
		case <-ctx.Done():
			return 0, 0, ctx.Err()
		case <-time.After(step.wait):
		}
		outputs, readErr := jobs.Outputs(merged)
		for _, output := range outputs {
			tuplesPerSec += step.sign * float64(output.Count) / float64(len(outputs))
		}
		for _, worker := range workers {
			used, cpuErr := worker.CPU()
			cores, err = cores+step.sign*used.Seconds(), errors.Join(err, cpuErr)
		}
		err = errors.Join(err, readErr)
	}
	secs := time.Since(startedAt).Seconds()
	return cores / secs, tuplesPerSec / secs, err
}
