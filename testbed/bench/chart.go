package bench

import (
	"image/color"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

var colours = map[Contender]color.RGBA{
	Default: {90, 90, 90, 255}, StockRAS: {190, 190, 190, 255}, TunedRAS: {230, 159, 0, 255}, First: {86, 180, 233, 255}, Measured: {0, 90, 160, 255},
}

// SaveChart draws saturated throughput, with the range of the repeats. The path's extension picks the format.
func SaveChart(path string, results Results, scenarios []*Scenario) error {
	s, chart := summary{results, scenarios, false}, plot.New()
	chart.Title.Text = "Saturated throughput on four small machines: the median, and the range of the repeats"
	chart.Y.Label.Text, chart.Legend.Top = "Thousands of tuples a second", true
	contenders := slices.Concat(Peers, Ours)
	var ticks plot.ConstantTicks
	for group, scenario := range scenarios {
		ticks = append(ticks, plot.Tick{Value: float64(group*(len(contenders)+1) + len(contenders)/2), Label: scenario.Name})
		for i, contender := range contenders {
			f := s.figure(scenario, contender, func(r *Result) float64 { return throughput(r) / 1000 })
			if len(f) == 0 {
				continue
			}
			x := float64(group*(len(contenders)+1) + i)
			bar, err := plotter.NewBarChart(plotter.Values{f.median()}, vg.Points(12))
			if err != nil {
				return err
			}
			bar.XMin, bar.Color, bar.LineStyle.Width = x, colours[contender], 0
			whisker, err := plotter.NewLine(plotter.XYs{{X: x, Y: slices.Min(f)}, {X: x, Y: slices.Max(f)}})
			if err != nil {
				return err
			}
			if chart.Add(bar, whisker); group == 0 {
				chart.Legend.Add(titles[contender], bar)
			}
		}
	}
	var steps plot.ConstantTicks
	for value := 0; float64(value) <= chart.Y.Max; value += 25 {
		steps = append(steps, plot.Tick{Value: float64(value), Label: strconv.Itoa(value)})
	}
	chart.X.Tick.Marker, chart.Y.Tick.Marker = ticks, steps
	return chart.Save(vg.Points(float64(140+76*max(5, len(scenarios)))), vg.Points(320), path)
}
