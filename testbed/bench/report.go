package bench

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

var titles = map[Contender]string{
	Default: "Default", StockRAS: "Stock RAS", TunedRAS: "Tuned RAS", First: "Ours, first", Measured: "Ours, measured",
}

// Report writes the results as Markdown, and gives the targets that the measured placement misses.
func Report(out io.Writer, results Results, scenarios []*Scenario) (missed []string) {
	all := results
	results = slices.DeleteFunc(slices.Clone(all), func(r Result) bool { return r.isApart() })
	stock, noSpin := summary{results, scenarios, false}, summary{results, scenarios, true}
	thousands := func(r *Result) float64 { return throughput(r) / 1000 }
	stock.table(out, "Saturated, in thousands of tuples a second", thousands, 1)
	stock.table(out, "p99 latency at the fixed rate, in ms", p99Millis, 0)
	stock.table(out, "Cores used at the fixed rate", pacedCores, 2)
	noSpin.table(out, "Saturated with spinning off, in thousands", thousands, 1)

	row(out, "Geometric mean", "Target", titles[First], titles[Measured])
	row(out, "---", "---", "---", "---")
	for _, target := range []struct {
		summary
		name  string
		peer  Contender
		pick  quantity
		bound float64 // A floor, or a ceiling if under 1.
	}{
		{stock, "Throughput against the default scheduler", Default, throughput, 2.5},
		{stock, "Against stock RAS", StockRAS, throughput, 3},
		{stock, "Against tuned RAS", TunedRAS, throughput, 1.5},
		{noSpin, "Against the default scheduler, spinning off", Default, throughput, 2},
		{stock, "p99 latency against the default scheduler", Default, p99Millis, 0.5},
	} {
		ratio := target.ratio(Measured, target.peer, target.pick)
		row(out, target.name, show(target.bound, 1)+"x", show(target.ratio(First, target.peer, target.pick), 2)+"x", show(ratio, 2)+"x")
		if (ratio-target.bound)*(target.bound-1) < 0 {
			missed = append(missed, target.name)
		}
	}
	const losses = "Behind a peer by more than the spread"
	row(out, losses, "none", cmp.Or(strings.Join(stock.losses(First), ", "), "none"), cmp.Or(strings.Join(stock.losses(Measured), ", "), "none"))
	if len(stock.losses(Measured)) > 0 {
		missed = append(missed, losses)
	}
	stock.notes(out)
	return slices.Concat(missed, stock.accuracy(out), reportAdvice(out, all, scenarios), reportDRL(out, all, scenarios))
}

func (s summary) accuracy(out io.Writer) (missed []string) {
	const mostError, leastOrdered = 0.15, 0.9
	forecasts := Forecasts(s.results, s.scenarios)
	if medianError, ordered, pairs := Accuracy(forecasts, s.noise()); pairs > 0 {
		fmt.Fprintf(out, "\nThe simulator's throughput is off by %.0f%% at the median of %d runs (target: %.0f%%). Of the %d pairs that differ by more\n"+
			"than the noise of %.0f%%, it orders %.0f%% rightly (target: %.0f%%).\n",
			100*medianError, len(forecasts), 100*mostError, pairs, 100*s.noise(), 100*ordered, 100*leastOrdered)
		if medianError > mostError || ordered < leastOrdered {
			return []string{"The simulator's accuracy"}
		}
	}
	return nil
}

func (s summary) notes(out io.Writer) {
	for _, scenario := range s.scenarios {
		if control, kept := s.figure(scenario, Control, throughput), s.figure(scenario, Default, throughput); len(control) > 0 {
			fmt.Fprintf(out, "\nAs a control, the default scheduler ran %s again, at %.2fx its median above.\n", scenario.Name, control.median()/kept.median())
		}
	}
	for _, key := range s.unsustained() {
		fmt.Fprintf(out, "\n%v did not sustain the fixed rate.\n", key)
	}
}

func (s summary) table(out io.Writer, title string, pick quantity, decimals int) {
	if !slices.ContainsFunc(s.results, func(r Result) bool { return r.NoSpin == s.noSpin }) {
		return
	}
	contenders, head, rule := slices.Concat(Peers, Ours), []string{title}, []string{"---"}
	for _, contender := range contenders {
		head, rule = append(head, titles[contender]), append(rule, "---")
	}
	row(out, head...)
	row(out, rule...)
	for _, scenario := range s.scenarios {
		cells := []string{scenario.Name}
		for _, contender := range contenders {
			f := s.figure(scenario, contender, pick)
			cell := show(f.median(), decimals)
			if len(f) > 1 {
				cell += fmt.Sprintf(" (%.0f%%)", 100*f.spread())
			}
			cells = append(cells, cell)
		}
		row(out, cells...)
	}
	fmt.Fprintln(out)
}

func row(out io.Writer, cells ...string) { fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | ")) }

func show(number float64, decimals int) string {
	if math.IsNaN(number) {
		return "-"
	}
	return fmt.Sprintf("%.*f", decimals, number)
}
