package main

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"stormbridge/bridge/page"
	"stormbridge/insight"
	"stormbridge/policy/layout"
	"stormbridge/scheduler"
)

const leastEffort, mostEffort = 0.01, 1000

type planVerb struct {
	*verb
	options    scheduler.Options
	rebalance  bool
	htmlPath   string
	placers    func() (scheduler.Placers, layout.Additions, error)
	allocators func() (scheduler.Allocators, error)
}

func newPlanCommand() *cobra.Command {
	p := &planVerb{verb: newVerb("plan [FILE]", "Show what would change in the live cluster, or plan a round from a snapshot file", cobra.MaximumNArgs(1))}
	p.Long = "With no file, show each move that the daemon proposes, as a diff against the live cluster. It exits 2 if there is one.\n" +
		"With a snapshot file (JSON or YAML; - reads standard input), plan one round without touching any cluster. That\n" +
		"exits 0 whenever it made a plan, even one that leaves a topology unplaced."
	p.Example = "  stormbridge plan\n  stormbridge plan examples/orders.yaml --html plan.html\n  stormbridge snapshot | stormbridge plan --rebalance -"
	p.ValidArgsFunction, p.options = nil, scheduler.Options{PredictAll: true, Review: true}
	flags := p.Flags()
	flags.StringVar(&p.htmlPath, "html", "", "also write the web page, as this one file")
	flags.BoolVar(&p.rebalance, "rebalance", false, "plan as if every topology were rebalanced, and compare with what runs")
	p.placers, p.allocators = placerFlags(p.Command, true), allocatorFlags(p.Command)
	flags.Float64Var(&p.options.Effort, "effort", 1, "how many times as long to search as the daemon does")
	flags.Uint64Var(&p.options.Seed, "seed", scheduler.DefaultSeed, "seed of the search")
	return p.run(func(args []string) error {
		if len(args) == 1 {
			return p.planFile(args[0])
		}
		for _, name := range []string{"rebalance", "policy", "model", "backup-policy", "backup-model", "effort", "seed"} {
			if flags.Changed(name) {
				return fmt.Errorf("--%s needs a snapshot file; try `stormbridge snapshot --daemon | stormbridge plan -`", name)
			}
		}
		return p.planLive()
	})
}

func (p *planVerb) planFile(path string) (err error) {
	if p.options.Placers, p.options.Without, err = p.placers(); err != nil {
		return err
	}
	allocators, err := p.allocators()
	if err != nil {
		return err
	}
	if !(p.options.Effort >= leastEffort && p.options.Effort <= mostEffort) {
		return fmt.Errorf("--effort: want %g to %d, got %g", leastEffort, mostEffort, p.options.Effort)
	}
	snapshot, err := readSnapshot(path, p.InOrStdin())
	if err != nil {
		return err
	}
	for i := 0; p.rebalance && i < len(snapshot.Topologies); i++ {
		snapshot.Topologies[i].Rebalance()
	}
	spinner := p.progress(-1, "planning")
	plan, err := scheduler.CheckedRound(snapshot, p.options)
	if err == nil {
		plan, err = scheduler.BackUp(snapshot, plan, allocators, p.options.Seed)
	}
	if _ = spinner.Finish(); err == nil && p.htmlPath != "" {
		var html bytes.Buffer
		if err = page.Write(&html, page.Request{View: insight.OfPlan(snapshot, plan), IsFile: true}); err == nil {
			err = saveFile(p.htmlPath, html.Bytes())
		}
	}
	if err != nil {
		return err
	}
	return printResult(p.Command, p.asJSON, plan, func(out io.Writer) error { return printPlan(out, snapshot, plan) })
}

func (p *planVerb) planLive() error {
	spinner := p.progress(-1, "reviewing")
	topologies, err := get[[]insight.Topology](p.verb, "plan", nil)
	if _ = spinner.Finish(); err == nil && p.htmlPath != "" {
		client, _ := p.client() // It has just worked.
		var html []byte
		if html, err = client.Get(p.Context(), "/?file=true"); err == nil {
			err = saveFile(p.htmlPath, html)
		}
	}
	if err != nil {
		return err
	}
	proposes := slices.ContainsFunc(topologies, func(t insight.Topology) bool { return t.Proposal != nil })
	return lookIf(proposes, p.print(topologies, func(out *table) {
		for _, t := range topologies {
			out.line("%s: %s", t.Name, t.Summary)
			printVerdict(out, t.Verdict)
			out.row()
		}
		if !proposes {
			out.line("No change.")
		}
	}))
}
