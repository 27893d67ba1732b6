// Command bench-verbs times the verbs, endpoints and pages of a real daemon, which is sent a snapshot as its round, and the
// verbs that read that snapshot from a file.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"stormbridge/bridge"
	"stormbridge/cluster"
	"stormbridge/insight"
	"stormbridge/scheduler"
	"stormbridge/simulator/workload"
	"stormbridge/testbed"
	"stormbridge/testbed/compare"
)

// Words in capitals stand for names in the cluster. The first of a call that waits for a search is timed apart.
var calls = []string{
	"first plan", "first advise", "plan", "advise", "status", "explain TOPOLOGY", "explain TOPOLOGY EXECUTOR", "explain HOST", "history", "backups", "doctor",
	"snapshot --daemon", "what-if --lose-host HOST", "what-if --lose-rack RACK", "what-if --add 10", "what-if --load 2", "replay PLAN",
	"/", "/?topology=TOPOLOGY", "/?host=HOST", "/?file=true", "/metrics", "/readyz", "/v1/openapi.json", "/v1/rounds",
	"mode TOPOLOGY propose", "pause", "resume", "pin TOPOLOGY", "unpin TOPOLOGY", "cordon HOST", "drain HOST --detach", "uncordon HOST",
	"simulate FILE", "what-if FILE --lose-host HOST", "first plan FILE", "first advise FILE",
}

const repeats = 5

func main() {
	small, large := flag.String("small", "", "a snapshot file (default: 50 synthetic machines)"), flag.String("large", "", "another, which is also timed at ten times its size (default: 1,000)")
	flag.Parse()
	if err := run(context.Background(), *small, *large); err != nil {
		fmt.Fprintln(os.Stderr, "bench-verbs:", err)
		os.Exit(1)
	}
}

func read(path string, machines int) (*cluster.Snapshot, error) {
	if path == "" {
		return workload.Site(1, machines, 0.7, true), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return cluster.ReadSnapshot(path, file)
}

func run(ctx context.Context, smallPath, largePath string) error {
	small, err := read(smallPath, 50)
	large, unread := read(largePath, 1000)
	if err := errors.Join(err, unread); err != nil {
		return err
	}
	head, rows := "| Milliseconds |", make([]string, len(calls))
	for _, snapshot := range []*cluster.Snapshot{small, large, compare.Tiled(large, 10)} {
		times, err := timeAll(ctx, snapshot.After(scheduler.Round(snapshot, scheduler.Options{Seed: scheduler.DefaultSeed})))
		if err != nil {
			return err
		}
		head += fmt.Sprintf(" %d machines |", len(snapshot.Supervisors))
		for i := range rows {
			rows[i] += fmt.Sprintf(" %d |", times[i].Milliseconds())
		}
	}
	fmt.Println(head + "\n|---|---|---|---|")
	for i, call := range calls {
		fmt.Printf("| `%s` |%s\n", call, rows[i])
	}
	return nil
}

// site is a daemon beside a real ZooKeeper, and a Nimbus that does not call it.
type site struct {
	*testbed.Cluster
	snapshot *cluster.Snapshot
	path     string
}

func timeAll(ctx context.Context, snapshot *cluster.Snapshot) (medians []time.Duration, err error) {
	c, err := testbed.New(ctx, testbed.Options{Supervisors: map[string]testbed.Conf{}})
	if err != nil {
		return nil, err
	}
	defer c.Close()
	s := site{c, snapshot, filepath.Join(c.Dir, "snapshot.json")}
	if err := cmp.Or(os.WriteFile(s.path, insight.Encoded(snapshot), 0o600), c.Start(ctx, testbed.Conf{"storm.scheduler": "org.apache.storm.scheduler.DefaultScheduler"}), c.StartDaemon(ctx)); err != nil {
		return nil, err
	}
	for _, call := range calls {
		call, isFirst := strings.CutPrefix(call, "first ")
		if strings.HasSuffix(call, "simulate FILE") {
			c.Daemon.Kill() // The orders have started another review.
		}
		words, err := s.spell(ctx, call)
		var times []time.Duration
		for err == nil && len(times) < repeats && (!isFirst || len(times) == 0) {
			var took time.Duration
			took, err = s.time(ctx, words)
			times = append(times, took)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", call, err)
		}
		medians = append(medians, slices.Sorted(slices.Values(times))[len(times)/2])
	}
	return medians, nil
}

func (s site) spell(ctx context.Context, call string) ([]string, error) {
	largest, planID := slices.MaxFunc(s.snapshot.Topologies, func(a, b cluster.Topology) int { return a.ExecutorCount() - b.ExecutorCount() }), ""
	if strings.Contains(call, "PLAN") {
		topologies, err := testbed.VerbJSON[[]insight.Topology](ctx, s.Cluster, "plan")
		index := slices.IndexFunc(topologies, func(t insight.Topology) bool { return t.Proposal != nil })
		if index < 0 {
			return nil, cmp.Or(err, errors.New("nothing is proposed"))
		}
		planID = topologies[index].Proposal.ID
	}
	host := s.snapshot.SupervisorsByID()[largest.Workers[0].Supervisor]
	return strings.Fields(strings.NewReplacer("TOPOLOGY", largest.DisplayName(), "EXECUTOR", largest.Components[0].ID+"[0]", "HOST", host.HostName(),
		"RACK", host.Rack, "PLAN", planID, "FILE", s.path).Replace(call)), nil
}

// time has a call follow a new round, so that it has nothing left over from the last.
func (s site) time(ctx context.Context, words []string) (took time.Duration, err error) {
	client, startedAt, exitCode := bridge.Client{Conf: s.ClientConf()}, time.Now(), 0
	if s.Daemon.Running() {
		if _, err = client.Post(ctx, "/v1/rounds", s.snapshot); err != nil || words[0] == "/v1/rounds" {
			return time.Since(startedAt), err
		}
	}
	// Nimbus would go on calling, and a daemon that it does not call refuses to answer.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for ticks := time.Tick(30 * time.Second); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				_, _ = client.Post(ctx, "/v1/rounds", s.snapshot) // The call itself shows a failure.
			}
		}
	}()
	switch startedAt = time.Now(); {
	case strings.HasPrefix(words[0], "/"):
		_, err = client.Get(ctx, words[0])
	case slices.Contains(words, s.path):
		command := exec.CommandContext(ctx, s.Binary(), words...)
		err, exitCode = command.Run(), command.ProcessState.ExitCode()
	default:
		_, exitCode, err = s.Verb(ctx, words...)
	}
	if exitCode == 2 { // It has findings.
		err = nil
	}
	return time.Since(startedAt), err
}
