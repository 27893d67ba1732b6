// Command bench-verbs times the read verbs and the pages of a real daemon, which is sent a snapshot as its round.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"stormbridge/bridge"
	"stormbridge/cluster"
	"stormbridge/scheduler"
	"stormbridge/simulator/workload"
	"stormbridge/testbed"
)

const target, repeats = 200 * time.Millisecond, 5

func main() {
	path := flag.String("snapshot", "", "a snapshot file (default: a synthetic cluster of 1,000 machines)")
	flag.Parse()
	if err := run(context.Background(), *path); err != nil {
		fmt.Fprintln(os.Stderr, "bench-verbs:", err)
		os.Exit(1)
	}
}

func read(path string) (*cluster.Snapshot, error) {
	if path == "" {
		return workload.Site(1, 1000, 0.7, true), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return cluster.ReadSnapshot(path, file)
}

func run(ctx context.Context, path string) error {
	snapshot, err := read(path)
	if err != nil {
		return err
	}
	snapshot = snapshot.After(scheduler.Round(snapshot, scheduler.Options{Seed: scheduler.DefaultSeed}))
	c, err := testbed.New(ctx, testbed.Options{})
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.StartDaemon(ctx); err != nil {
		return err
	}
	client := bridge.Client{Conf: c.ClientConf()}
	largest := slices.MaxFunc(snapshot.Topologies, func(a, b cluster.Topology) int { return a.ExecutorCount() - b.ExecutorCount() })
	name, host := largest.DisplayName(), snapshot.SupervisorsByID()[largest.Workers[0].Supervisor]
	var missed []string
	fmt.Println("| Milliseconds | First | Median |\n|---|---|---|")
	for _, call := range []string{
		"plan", "advise", "status", "explain " + name, "explain " + name + " " + largest.Components[0].ID + "[0]", "explain " + host.HostName(), "history",
		"what-if --lose-host " + host.HostName(), "what-if --lose-rack " + host.Rack, "what-if --add 10", "what-if --load 2",
		"/", "/?topology=" + name, "/?host=" + host.HostName(), "/?file=true", "/metrics",
	} {
		var times []time.Duration
		for range 1 + repeats {
			// Each call follows a new round, so that it has nothing left over from the last.
			if _, err := client.Post(ctx, "/v1/rounds", snapshot); err != nil {
				return err
			}
			startedAt, exitCode := time.Now(), 0
			if strings.HasPrefix(call, "/") {
				_, err = client.Get(ctx, call)
			} else {
				_, exitCode, err = c.Verb(ctx, strings.Fields(call)...)
			}
			if times = append(times, time.Since(startedAt)); err != nil && exitCode != 2 {
				return err
			}
		}
		median := slices.SortedFunc(slices.Values(times[1:]), cmp.Compare)[repeats/2]
		if fmt.Printf("| `%s` | %d | %d |\n", call, times[0].Milliseconds(), median.Milliseconds()); median > target {
			missed = append(missed, call)
		}
	}
	if len(missed) > 0 {
		return errors.New("over 200 ms: " + strings.Join(missed, "; "))
	}
	return nil
}
