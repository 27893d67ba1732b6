//go:build !amd64

package neural

// With this false, none of the vector kernels is called.
var hasVectors = false

var (
	mulAddVectors    func(c []float32, a view, b []float32, rows, inner, cols int)
	addScaledVectors func(to, from *float32, factor float32, count int)
	keepVectors      func(values, gates *float32, count int)
)
