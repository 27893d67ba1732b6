package neural

// view reads a matrix, or its transpose, through strides.
type view struct {
	values               []float32
	rowStride, colStride int
}

// mulAdd adds a × b to c, which is rows × cols. b is inner × cols.
func mulAdd(c []float32, a view, b []float32, rows, inner, cols int) {
	switch {
	case rows == 0 || inner == 0:
	case hasVectors && cols%tileCols == 0:
		mulAddVectors(c, a, b, rows, inner, cols)
	default:
		mulAddPortable(c, a, b, rows, inner, cols)
	}
}

// tileCols is the width of the vector kernel. Layers are fastest at a multiple of it.
const tileCols = 16

// mulAddPortable rounds as the vector kernel does, which is why neither fuses a multiply with its add.
func mulAddPortable(c []float32, a view, b []float32, rows, inner, cols int) {
	for i := range rows {
		out := c[i*cols:][:cols]
		if cols == 1 {
			sum := out[0]
			for k, weight := range b[:inner] {
				sum += float32(a.values[i*a.rowStride+k*a.colStride] * weight)
			}
			out[0] = sum
			continue
		}
		for k := range inner {
			factor := a.values[i*a.rowStride+k*a.colStride]
			for j, weight := range b[k*cols:][:cols] {
				out[j] += float32(factor * weight)
			}
		}
	}
}

// inVectors is how many of so many values the vector kernels take.
func inVectors(count int) int {
	if !hasVectors {
		return 0
	}
	return count &^ 7
}

// AddScaled adds factor × from to to.
func AddScaled(to, from []float32, factor float32) {
	from, done := from[:len(to)], inVectors(len(to))
	if done > 0 {
		addScaledVectors(&to[0], &from[0], factor, done)
	}
	for i := done; i < len(to); i++ {
		to[i] += float32(factor * from[i])
	}
}

// keepWherePositive zeroes the values whose gates are not above zero.
func keepWherePositive(values, gates []float32) {
	gates, done := gates[:len(values)], inVectors(len(values))
	if done > 0 {
		keepVectors(&values[0], &gates[0], done)
	}
	for i := done; i < len(values); i++ {
		if !(gates[i] > 0) {
			values[i] = 0
		}
	}
}

// tanh is Lambert's continued fraction, which is within 1e-4 and far faster than an exponential.
func tanh(x float32) float32 {
	const saturated = 4.97
	if x > saturated {
		return 1
	} else if x < -saturated {
		return -1
	}
	s := x * x
	return x * (135135 + s*(17325+s*(378+s))) / (135135 + s*(62370+s*(3150+28*s)))
}

func sigmoid(x float32) float32 { return 0.5 + 0.5*tanh(0.5*x) }
