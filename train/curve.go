package train

import (
	"bytes"
	"fmt"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

// Plot draws the learning curve as SVG, beside the reward that there is to beat.
func (p *Progress) Plot(toBeat float64) ([]byte, error) {
	chart, learned := plot.New(), plotter.XYs{}
	chart.Title.Text, chart.X.Label.Text, chart.Y.Label.Text = fmt.Sprint("The ", p.subject, "'s training, with seed ", p.Recipe.Seed), "Steps", "Simulated reward on held-out cases"
	for _, point := range p.Curve {
		learned = append(learned, plotter.XY{X: float64(point.Step), Y: point.Reward})
	}
	curve, err := plotter.NewLine(learned)
	if err != nil {
		return nil, err
	}
	bar, err := plotter.NewLine(plotter.XYs{{Y: toBeat}, {X: float64(p.Recipe.Steps), Y: toBeat}})
	if err != nil {
		return nil, err
	}
	curve.Color, curve.Width, bar.Dashes = color.RGBA{0, 90, 160, 255}, vg.Points(1.5), []vg.Length{3, 3}
	chart.Add(curve, bar)
	chart.Legend.Add("This training", curve)
	chart.Legend.Add("The model to beat", bar)
	svg, err := chart.WriterTo(vg.Points(480), vg.Points(260), "svg")
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	_, err = svg.WriteTo(&text)
	return text.Bytes(), err
}
