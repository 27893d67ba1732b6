package bench

import (
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// reportDRL holds the network against the default scheduler of its own pass, which ran within minutes of it.
func reportDRL(out io.Writer, all Results, scenarios []*Scenario) (missed []string) {
	const target = 1.5
	if !slices.ContainsFunc(all, func(r Result) bool { return r.DRL }) {
		return nil
	}
	head(out, "Saturated under `--policy drl`, in thousands", "Default", "Network, first", "Network, measured", "First against default", "Measured against default")
	var ratios [2][]float64
	for _, scenario := range scenarios {
		of := func(contender Contender) float64 {
			if i := slices.IndexFunc(all, func(r Result) bool { return r.DRL && r.Scenario == scenario.Name && r.Contender == contender }); i >= 0 {
				return throughput(&all[i])
			}
			return math.NaN()
		}
		cells := []string{scenario.Name, show(of(Control)/1000, 1), show(of(First)/1000, 1), show(of(Measured)/1000, 1)}
		for column, contender := range Ours {
			ratio := of(contender) / of(Control)
			if cells = append(cells, show(ratio, 2)); !math.IsNaN(ratio) {
				ratios[column] = append(ratios[column], ratio)
			}
		}
		row(out, cells...)
	}
	measured := stat.GeometricMean(ratios[1], nil)
	if row(out, "Geometric mean; the target is "+show(target, 1), "", "", "", show(stat.GeometricMean(ratios[0], nil), 2), show(measured, 2)); measured < target {
		return []string{"The network alone"}
	}
	return nil
}
