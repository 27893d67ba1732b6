package neural

import "slices"

// Matrix has a row for each thing, and a column for each feature. It lives until its tape is reset.
type Matrix struct {
	Rows, Cols int
	Values     []float32
	// grads is nil for an input, and on a tape that does not learn.
	grads []float32
}

// Row is a view of one.
func (m *Matrix) Row(row int) []float32 { return m.Values[row*m.Cols:][:m.Cols] }

func (m *Matrix) gradRow(row int) []float32 { return m.grads[row*m.Cols:][:m.Cols] }

// Tape runs operations and, if it learns, records how to take their gradients. It reuses its memory, and is not safe for
// concurrent use.
type Tape struct {
	weights []float32
	// gradient is nil unless it learns. transposed then has each block of weights that has been needed, by its offset.
	gradient   []float32
	transposed map[int][]float32
	backward   []func()

	blocks      [][]float32
	block, used int
}

// Reset forgets all matrices. From now on it uses these weights, and Backward adds to this gradient, unless that is nil.
func (t *Tape) Reset(weights, gradient []float32) {
	clear(t.backward)
	t.weights, t.gradient, t.backward, t.block, t.used = weights, gradient, t.backward[:0], 0, 0
	if gradient != nil {
		t.transposed = map[int][]float32{}
	}
}

// Backward carries the gradients of the choices back to the weights.
func (t *Tape) Backward() {
	for _, step := range slices.Backward(t.backward) {
		step()
	}
}

func (t *Tape) record(step func()) {
	if t.gradient != nil {
		t.backward = append(t.backward, step)
	}
}

// take gives memory that may hold anything.
func (t *Tape) take(count int) []float32 {
	const blockSize = 1 << 15
	for t.block < len(t.blocks) && t.used+count > len(t.blocks[t.block]) {
		t.block, t.used = t.block+1, 0
	}
	if t.block == len(t.blocks) {
		t.blocks = append(t.blocks, make([]float32, max(blockSize, count)))
	}
	t.used += count
	return t.blocks[t.block][t.used-count : t.used : t.used]
}

func (t *Tape) zeros(count int) []float32 {
	values := t.take(count)
	clear(values)
	return values
}

// Input copies values, so many to a row, into a matrix that no gradient reaches.
func (t *Tape) Input(cols int, values []float32) *Matrix {
	return &Matrix{Rows: len(values) / cols, Cols: cols, Values: append(t.take(len(values))[:0], values...)}
}

// output's values are yet to be set.
func (t *Tape) output(rows, cols int) *Matrix {
	m := &Matrix{Rows: rows, Cols: cols, Values: t.take(rows * cols)}
	if t.gradient != nil {
		m.grads = t.zeros(rows * cols)
	}
	return m
}

// transposedRows turns so many of a layer's rows, from one on, into columns.
func (t *Tape) transposedRows(layer Layer, first, count int) []float32 {
	offset := layer.offset + first*layer.Out
	if t.transposed[offset] == nil {
		turned := t.take(count * layer.Out)
		for i, weight := range t.weights[offset:][:len(turned)] {
			turned[i%layer.Out*count+i/layer.Out] = weight
		}
		t.transposed[offset] = turned
	}
	return t.transposed[offset]
}
