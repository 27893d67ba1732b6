// Command bench-backup audits and times the backups on real Storm, beside its Redis provider. It needs root and redis-server.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"stormbridge/testbed"
	"stormbridge/testbed/bench"
)

func main() {
	chosen := flag.String("parts", "faults,recovery,throughput,sizes", "which to run")
	faults, seed := flag.Int("faults", 50, "how many faults"), flag.Uint64("seed", 1, "their seed")
	repeats := flag.Int("repeats", 2, "how often to time each recovery and throughput")
	keeps := flag.Bool("keep", false, "make the costs that sizes fits the simulator's")
	flag.Parse()
	parts := map[string]func(context.Context) error{
		"faults":     func(ctx context.Context) error { return bench.Faults(ctx, os.Stdout, os.Stderr, *faults, *seed) },
		"recovery":   func(ctx context.Context) error { return bench.Recoveries(ctx, os.Stdout, *repeats) },
		"throughput": func(ctx context.Context) error { return bench.Throughputs(ctx, os.Stdout, *repeats) },
		"sizes":      func(ctx context.Context) error { return sizes(ctx, *keeps) },
	}
	testbed.MainIsolated("bench-backup", func(ctx context.Context) (err error) {
		for name := range strings.SplitSeq(*chosen, ",") {
			if parts[name] == nil {
				return fmt.Errorf("-parts: there is none named %q", name)
			}
			err = errors.Join(err, parts[name](ctx))
			fmt.Println()
		}
		return err
	})
}

func sizes(ctx context.Context, keeps bool) error {
	costs, err := bench.Sizes(ctx, os.Stdout)
	if err != nil {
		return err
	}
	text, err := json.Marshal(costs, jsontext.WithIndent("  "))
	if fmt.Printf("\n%s\n", text); err != nil || !keeps {
		return err
	}
	return os.WriteFile("simulator/backup-costs.json", append(text, '\n'), 0o600)
}
