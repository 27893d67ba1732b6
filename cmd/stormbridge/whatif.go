package main

import (
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"stormbridge/advise"
	"stormbridge/cluster"
	"stormbridge/scheduler"
)

func newWhatIfCommand() *cobra.Command {
	v := newVerb("what-if [FILE]", "Simulate a lost host or rack, more machines or more load", cobra.MaximumNArgs(1))
	v.Long = v.Short + ", on the live cluster or a snapshot file. It changes nothing."
	v.Example = "  stormbridge what-if --lose-host node-7\n  stormbridge what-if --load 2 --add 3"
	v.ValidArgsFunction = nil
	var q advise.Question
	flags := v.Flags()
	flags.StringSliceVar(&q.LoseHosts, "lose-host", nil, "hosts that die")
	flags.StringSliceVar(&q.LoseRacks, "lose-rack", nil, "racks that die")
	flags.IntVar(&q.Add, "add", 0, "how many supervisors join")
	flags.StringVar(&q.Like, "like", "", "the host that those are like (default: the largest)")
	flags.Float64Var(&q.Load, "load", 0, "a factor on all input, such as 2")
	ask := func(args []string) (*advise.Answer, error) {
		defer v.progress(-1, "simulating").Finish() //nolint:errcheck // It only draws.
		if len(args) == 0 {
			return get[*advise.Answer](v, "what-if", url.Values{"lose_host": q.LoseHosts, "lose_rack": q.LoseRacks, "add": {fmt.Sprint(q.Add)}, "like": {q.Like}, "load": {fmt.Sprint(q.Load)}})
		}
		snapshot, err := readSnapshot(args[0], v.InOrStdin())
		if err != nil {
			return nil, err
		}
		return advise.WhatIf(snapshot.After(scheduler.Round(snapshot, scheduler.Options{Seed: scheduler.DefaultSeed})), q)
	}
	return v.run(func(args []string) error {
		answer, err := ask(args)
		if err != nil {
			return err
		}
		return v.print(answer, func(out *table) {
			for _, e := range answer.Topologies {
				if e.After == nil {
					out.line("%s: not placed (%s): %s", e.Topology, e.Code, e.Text)
					continue
				}
				out.line("%s: headroom %s, limited by %s; %s to start, %d healthy to stop", e.Topology, cluster.Trend(e.Before, e.After, cluster.ShowHeadroom),
					e.After.Limit, cluster.Plural(e.Started, "worker"), e.Restarts)
				if e.Proposal != nil {
					out.line("  a move would then %s", e.Proposal.Summary())
				}
			}
			out.line("%s would not notice. All figures are simulated.", cluster.Plural(answer.Unaffected, "topology"))
		})
	})
}
