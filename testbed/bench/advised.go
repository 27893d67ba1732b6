package bench

import (
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// advised finds a contender's run in the pass with advice, or gives nil.
func (r Results) advised(scenario *Scenario, contender Contender) *Result {
	index := slices.IndexFunc(r, func(run Result) bool {
		return run.Advised && run.Scenario == scenario.Name && run.Contender == contender
	})
	if index < 0 {
		return nil
	}
	return &r[index]
}

// advisedThroughput is the greatest of some contenders' in that pass, or NaN.
func (r Results) advisedThroughput(scenario *Scenario, contenders ...Contender) float64 {
	most := math.NaN()
	for _, contender := range contenders {
		if run := r.advised(scenario, contender); run != nil && !(throughput(run) < most) {
			most = throughput(run)
		}
	}
	return most
}

// bestPeer is the one with the most throughput, unadvised.
func (s summary) bestPeer(scenario *Scenario, among []Contender) Contender {
	best, most := among[0], 0.0
	for _, peer := range among {
		if median := s.figure(scenario, peer, throughput).median(); median > most {
			best, most = peer, median
		}
	}
	return best
}

// reportAdvice takes each ratio within one pass, since the machine's speed changes between them.
func reportAdvice(out io.Writer, all Results, scenarios []*Scenario) (missed []string) {
	const target = 2
	if !slices.ContainsFunc(all, func(r Result) bool { return r.Advised }) {
		return nil
	}
	head(out, "Against the best peer, unadvised", "That peer", "Its thousands", "Placement alone", "A peer, advised", "Ours, advised", "Advice")
	stock, ratios := summary{results: all}, make([][]float64, 3)
	for _, scenario := range scenarios {
		peer, control := stock.bestPeer(scenario, Peers), all.advisedThroughput(scenario, Control)
		// Later runs of the first pass can make a peer the best that did not run in this one.
		ran := slices.DeleteFunc(slices.Clone(Peers), func(c Contender) bool { return all.advised(scenario, c) == nil })
		if len(ran) == 0 {
			ran = Peers
		}
		cells := []string{scenario.Name, titles[stock.bestPeer(scenario, ran)], show(control/1000, 1)}
		for column, ratio := range []float64{
			stock.figure(scenario, Measured, throughput).median() / stock.figure(scenario, peer, throughput).median(),
			all.advisedThroughput(scenario, Peers...) / control, all.advisedThroughput(scenario, Measured) / control,
		} {
			if cells = append(cells, show(ratio, 2)); !math.IsNaN(ratio) {
				ratios[column] = append(ratios[column], ratio)
			}
		}
		var codes []string
		if first := all.advised(scenario, First); first != nil {
			for _, piece := range first.Advice {
				codes = append(codes, string(piece.Code))
			}
		}
		row(out, append(cells, strings.Join(slices.Compact(slices.Sorted(slices.Values(codes))), ", "))...)
	}
	cells := []string{"Geometric mean", "", ""}
	for _, column := range ratios {
		cells = append(cells, show(stat.GeometricMean(column, nil), 2))
	}
	if row(out, append(cells, "Target: "+show(target, 0))...); stat.GeometricMean(ratios[len(ratios)-1], nil) < target {
		return []string{"Following the advice"}
	}
	return nil
}
