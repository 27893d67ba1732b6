package main

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"stormbridge/insight"
)

func newHistoryCommand() *cobra.Command {
	v := newVerb("history [TOPOLOGY | HOST]", "Show the last decisions and orders", cobra.MaximumNArgs(1))
	count := v.Flags().IntP("count", "n", 50, "how many, up to 10000")
	v.complete(topologyNames|hostNames, 0)
	return v.run(func(args []string) error {
		events, err := get[[]insight.Event](v, "history", url.Values{"name": {append(args, "")[0]}, "count": {fmt.Sprint(*count)}})
		if err != nil {
			return err
		}
		return v.print(events, func(out *table) {
			out.row("TIME", "PLAN", "OF", "EVENT", "REASON", "DETAIL")
			for _, e := range events {
				out.row(e.Time.Local().Format(time.DateTime), cmp.Or(e.Fields["plan"], "-"), cmp.Or(e.Subject(), "-"), e.Message, cmp.Or(e.Fields["reason"], "-"), e.Detail())
			}
		})
	})
}
