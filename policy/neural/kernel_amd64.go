package neural

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2

func mulAddVectors(c []float32, a view, b []float32, rows, inner, cols int) {
	_, _, _ = c[rows*cols-1], a.values[(rows-1)*a.rowStride+(inner-1)*a.colStride], b[inner*cols-1] // The kernels check no bounds.
	row := 0
	for ; row+4 <= rows; row += 4 {
		mulAddFourRows(&c[row*cols], &a.values[row*a.rowStride], &b[0], a.rowStride, a.colStride, inner, cols)
	}
	for ; row < rows; row++ {
		mulAddRow(&c[row*cols], &a.values[row*a.rowStride], &b[0], a.colStride, inner, cols)
	}
}

//go:noescape
func mulAddFourRows(c, a, b *float32, rowStride, colStride, inner, cols int)

//go:noescape
func mulAddRow(c, a, b *float32, colStride, inner, cols int)

//go:noescape
func addScaledVectors(to, from *float32, factor float32, count int)

//go:noescape
func keepVectors(values, gates *float32, count int)
