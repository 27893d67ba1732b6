package neural

import "math"

// Activation follows a dense layer.
type Activation bool

// The activations.
const (
	Linear    Activation = false
	Rectified Activation = true
)

// Picked is a matrix of which the i-th row is Rows[i] of another.
type Picked struct {
	From *Matrix
	Rows []int
}

// Dense applies a layer to its inputs, joined side by side. It adds the picked rows before the activation, so that what
// many rows share is multiplied once.
func (t *Tape) Dense(layer Layer, activation Activation, inputs []*Matrix, plus ...Picked) *Matrix {
	out, first := t.output(inputs[0].Rows, layer.Out), 0
	for row := range out.Rows {
		copy(out.Row(row), layer.rows(t.weights, layer.In))
		for _, picked := range plus {
			AddScaled(out.Row(row), picked.From.Row(picked.Rows[row]), 1)
		}
	}
	for _, in := range inputs {
		mulAdd(out.Values, view{in.Values, in.Cols, 1}, layer.rows(t.weights, first), in.Rows, in.Cols, out.Cols)
		first += in.Cols
	}
	if first != layer.In {
		panic("the inputs are not as wide as the layer " + layer.Name)
	}
	if activation == Rectified {
		keepWherePositive(out.Values, out.Values)
	}
	t.record(func() {
		if activation == Rectified {
			keepWherePositive(out.grads, out.Values)
		}
		for row := range out.Rows {
			AddScaled(layer.rows(t.gradient, layer.In), out.gradRow(row), 1)
			for _, picked := range plus {
				AddScaled(picked.From.gradRow(picked.Rows[row]), out.gradRow(row), 1)
			}
		}
		first := 0
		for _, in := range inputs {
			mulAdd(layer.rows(t.gradient, first), view{in.Values, 1, in.Cols}, out.grads, in.Cols, in.Rows, out.Cols)
			if in.grads != nil {
				mulAdd(in.grads, view{out.grads, out.Cols, 1}, t.transposedRows(layer, first, in.Cols), in.Rows, out.Cols, in.Cols)
			}
			first += in.Cols
		}
	})
	return out
}

// Edge adds a row of one matrix, times a weight, to a row of another.
type Edge struct {
	From, To int
	Weight   float32
}

// Pool gives so many rows, each the sum along its edges. That serves for the mean of a node's neighbours, and of a graph.
func (t *Tape) Pool(in *Matrix, rows int, edges []Edge) *Matrix {
	out := t.output(rows, in.Cols)
	clear(out.Values)
	for _, edge := range edges {
		AddScaled(out.Row(edge.To), in.Row(edge.From), edge.Weight)
	}
	t.record(func() {
		for _, edge := range edges {
			AddScaled(in.gradRow(edge.From), out.gradRow(edge.To), edge.Weight)
		}
	})
	return out
}

// Max gives one row, with the greatest of each column.
func (t *Tape) Max(in *Matrix) *Matrix {
	out, from := t.output(1, in.Cols), make([]int, in.Cols)
	copy(out.Values, in.Row(0))
	for at, value := range in.Values {
		if col := at % in.Cols; value > out.Values[col] {
			out.Values[col], from[col] = value, at-col
		}
	}
	t.record(func() {
		for col, rowStart := range from {
			in.grads[rowStart+col] += out.grads[col]
		}
	})
	return out
}

// LSTM is that cell after its dense layer, whose columns are the input, forget and output gates and then the candidate.
// It overwrites their values.
func (t *Tape) LSTM(gates, lastCell *Matrix) (hidden, cell *Matrix) {
	width := lastCell.Cols
	hidden, cell = t.output(gates.Rows, width), t.output(gates.Rows, width)
	squashed := t.take(len(cell.Values))
	for row := range gates.Rows {
		g := gates.Row(row)
		for j := range width {
			at, in, forget, out, candidate := row*width+j, sigmoid(g[j]), sigmoid(g[width+j]), sigmoid(g[2*width+j]), tanh(g[3*width+j])
			g[j], g[width+j], g[2*width+j], g[3*width+j] = in, forget, out, candidate
			cell.Values[at] = forget*lastCell.Values[at] + in*candidate
			squashed[at] = tanh(cell.Values[at])
			hidden.Values[at] = out * squashed[at]
		}
	}
	t.record(func() {
		for row := range gates.Rows {
			g, grads := gates.Row(row), gates.gradRow(row)
			for j := range width {
				at, in, forget, out, candidate := row*width+j, g[j], g[width+j], g[2*width+j], g[3*width+j]
				toCell := cell.grads[at] + hidden.grads[at]*out*(1-squashed[at]*squashed[at])
				grads[j] += toCell * candidate * in * (1 - in)
				grads[width+j] += toCell * lastCell.Values[at] * forget * (1 - forget)
				grads[2*width+j] += hidden.grads[at] * squashed[at] * out * (1 - out)
				grads[3*width+j] += toCell * in * (1 - candidate*candidate)
				if lastCell.grads != nil {
					lastCell.grads[at] += toCell * forget
				}
			}
		}
	})
	return hidden, cell
}

// Choice is a softmax over a run of scores.
type Choice struct {
	Odds           []float32
	logOdds, grads []float32
}

// Choice takes the rows of a column of scores from first up to end, of which there is at least one. It overwrites their values.
func (t *Tape) Choice(scores *Matrix, first, end int) Choice {
	c := Choice{Odds: t.take(end - first), logOdds: scores.Values[first:end]}
	if scores.grads != nil {
		c.grads = scores.grads[first:end]
	}
	highest, total := c.logOdds[0], float32(0)
	for _, score := range c.logOdds {
		highest = max(highest, score)
	}
	const negligible = -40 // Smaller odds would make denormal gradients, which are slow.
	for i, score := range c.logOdds {
		if c.Odds[i] = 0; score-highest > negligible {
			c.Odds[i] = float32(math.Exp(float64(score - highest)))
		}
		total += c.Odds[i]
	}
	logTotal := highest + float32(math.Log(float64(total)))
	for i := range c.Odds {
		c.Odds[i], c.logOdds[i] = c.Odds[i]/total, c.logOdds[i]-logTotal
	}
	return c
}

// Likeliest is the first of those with the greatest odds.
func (c Choice) Likeliest() (option int) {
	for i, odds := range c.Odds {
		if odds > c.Odds[option] {
			option = i
		}
	}
	return option
}

// Draw samples an option, from a number between 0 and 1.
func (c Choice) Draw(uniform float32) int {
	for i, odds := range c.Odds {
		if uniform -= odds; uniform < 0 {
			return i
		}
	}
	return c.Likeliest() // Rounding left a little over.
}

// Reinforce gives the loss, −advantage × the log of the taken option's odds − curiosity × the entropy, and sets its gradient.
func (c Choice) Reinforce(taken int, advantage, curiosity float32) float64 {
	entropy := float32(0)
	for i, odds := range c.Odds {
		entropy -= odds * c.logOdds[i]
	}
	for i, odds := range c.Odds {
		c.grads[i] += odds * (advantage + curiosity*(c.logOdds[i]+entropy))
	}
	c.grads[taken] -= advantage
	return float64(-advantage*c.logOdds[taken] - curiosity*entropy)
}
