// Command chaos deals seeded faults to a real cluster with two Nimbuses. It needs root.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"time"

	"stormbridge/testbed"
	"stormbridge/testbed/chaos"
)

func main() {
	length, seed := flag.Duration("for", 30*time.Minute, "how long to deal faults"), flag.Uint64("seed", 1, "their seed")
	flag.Parse()
	testbed.MainIsolated("chaos", func(ctx context.Context) error {
		summary, err := chaos.Run(ctx, *length, *seed, os.Stderr)
		fmt.Print(summary)
		return err
	})
}
