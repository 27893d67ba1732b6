// Command bench-move audits moves on real Storm, with its stock timeouts. It needs root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"stormbridge/testbed"
	"stormbridge/testbed/bench"
)

func main() {
	chosen := flag.String("parts", "take-over,drains,joins", "which to run")
	named := flag.String("named", "", "drain only the topologies whose names hold this")
	flag.Parse()
	parts := map[string]func(context.Context, io.Writer) error{
		"take-over": bench.TakeOver, "joins": bench.Joins,
		"drains": func(ctx context.Context, out io.Writer) error { return bench.Drains(ctx, out, *named) },
	}
	testbed.MainIsolated("bench-move", func(ctx context.Context) (err error) {
		for name := range strings.SplitSeq(*chosen, ",") {
			if parts[name] == nil {
				return fmt.Errorf("-parts: there is none named %q", name)
			}
			err = errors.Join(err, parts[name](ctx, os.Stdout))
		}
		return err
	})
}
