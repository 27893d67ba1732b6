package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"stormbridge/testbed"
)

const (
	warmUpStep = 3 * time.Second
	// The workers are warm once their compilers have used less than quietCores, and quietCoresEach for each
	// thread, for quietSteps in a row. Throughput has levelled off by then.
	quietCores     = 0.02
	quietCoresEach = 0.005
	quietSteps     = 2
	longestWarmUp  = 150 * time.Second
)

// compilers are the folders in /proc of the workers' JIT threads, by host.
type compilers map[string][]string

func findCompilers(workers []testbed.Worker) compilers {
	found := compilers{}
	for _, worker := range workers {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", worker.PID)) // The pattern is well formed.
		for _, thread := range threads {
			name, _ := os.ReadFile(filepath.Join(thread, "comm")) // A thread that has ended is no compiler.
			if strings.Contains(string(name), " CompilerThre") {
				found[worker.Host] = append(found[worker.Host], thread)
			}
		}
	}
	return found
}

func (c compilers) setNice(nice int) {
	for _, threads := range c {
		for _, thread := range threads {
			id, _ := strconv.Atoi(filepath.Base(thread))            // It is a thread's folder.
			_ = syscall.Setpriority(syscall.PRIO_PROCESS, id, nice) // It may have ended.
		}
	}
}

// watch gives what tells, from then on, the mean cores that each host's compilers have used.
func (c compilers) watch() func() map[string]float64 {
	used := func() map[string]float64 {
		secs := map[string]float64{}
		for host, threads := range c {
			for _, thread := range threads {
				var used time.Duration
				text, _ := os.ReadFile(filepath.Join(thread, "schedstat")) // The JVM ends spare compiler threads.
				_, _ = fmt.Sscan(string(text), &used)
				secs[host] += used.Seconds()
			}
		}
		return secs
	}
	before, started := used(), time.Now()
	return func() map[string]float64 {
		cores := used()
		for host := range cores {
			cores[host] = (cores[host] - before[host]) / time.Since(started).Seconds()
		}
		return cores
	}
}

// awaitQuiet waits as long as the placement needs, so that one with many JVMs is not measured cold.
func (c compilers) awaitQuiet(ctx context.Context, steps int) error {
	// Going ahead of the spinning executors shortens the wait and changes no code. In a stage it would stall them.
	c.setNice(-20)
	defer c.setNice(0)
	deadline := time.Now().Add(longestWarmUp)
	for quiet := 0; quiet < steps && time.Now().Before(deadline); {
		cores := c.watch()
		if err := sleep(ctx, warmUpStep); err != nil {
			return err
		}
		excess := -quietCores
		for host, used := range cores() {
			excess += used - quietCoresEach*float64(len(c[host]))
		}
		if quiet++; excess > 0 {
			quiet = 0
		}
	}
	return nil
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
