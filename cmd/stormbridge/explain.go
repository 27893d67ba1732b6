package main

import (
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"stormbridge/insight"
	"stormbridge/scheduler"
)

func newExplainCommand() *cobra.Command {
	v := newVerb("explain TOPOLOGY [EXECUTOR] | HOST", "Say why something is where it is, is not placed, or is not moved", cobra.RangeArgs(1, 2))
	v.Example = "  stormbridge explain orders\n  stormbridge explain orders 'parse[3]'\n  stormbridge explain node-7"
	isHost := v.Flags().Bool("host", false, "the name is a host's, even if a topology has it too")
	file := v.Flags().StringP("file", "f", "", "explain the plan of a snapshot file, and not the live cluster")
	v.complete(topologyNames|hostNames, componentNames)
	explain := func(name, executor string) (*insight.Explanation, error) {
		if *file == "" {
			return get[*insight.Explanation](v, "explain", url.Values{"name": {name}, "executor": {executor}, "host": {fmt.Sprint(*isHost)}})
		}
		snapshot, err := readSnapshot(*file, v.InOrStdin())
		if err != nil {
			return nil, err
		}
		plan, err := scheduler.CheckedRound(snapshot, scheduler.Options{Seed: scheduler.DefaultSeed, Review: true})
		if err == nil {
			plan, err = scheduler.BackUp(snapshot, plan, scheduler.Allocators{}, scheduler.DefaultSeed)
		}
		if err != nil {
			return nil, err
		}
		return insight.OfPlan(snapshot, plan).Explain(name, executor, *isHost)
	}
	return v.run(func(args []string) error {
		explanation, err := explain(args[0], append(args, "")[1])
		if err != nil {
			return err
		}
		return v.print(explanation, func(out *table) {
			for _, answer := range explanation.Answers {
				if answer.Code != "" {
					answer.Text += " (" + string(answer.Code) + ")"
				}
				out.row(answer.Question+":", answer.Text)
			}
			if len(explanation.Workers) > 0 {
				out.row()
				out.row("SLOT", "TOPOLOGY", "CPU", "EXECUTORS")
			}
			for _, w := range explanation.Workers {
				out.row(fmt.Sprint(w.Host, ":", w.Port), w.Topology, fmt.Sprintf("%.0f", w.CPU), w.Executors)
			}
		})
	})
}
