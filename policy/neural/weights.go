// Package neural has the parts of the learned policies' networks: a tape with a few fused operations and their
// gradients, Adam, and the model file. All of it is float32, and gives the same bits with and without AVX2.
package neural

import (
	"math"
	"math/rand/v2"
)

// Layer is a dense layer's place among a network's weights: In rows of Out weights, and then a row of biases.
type Layer struct {
	Name   string `json:"name"`
	In     int    `json:"in"`
	Out    int    `json:"out"`
	offset int
}

func (l Layer) end() int { return l.offset + (l.In+1)*l.Out }

// rows gives the layer's part of weights or gradients, from one of its rows on.
func (l Layer) rows(all []float32, first int) []float32 { return all[l.offset+first*l.Out : l.end()] }

// Shape lists a network's layers.
type Shape []Layer

// Add appends a layer.
func (s *Shape) Add(name string, in, out int) Layer {
	layer := Layer{name, in, out, s.Size()}
	*s = append(*s, layer)
	return layer
}

// Size counts the weights.
func (s Shape) Size() (size int) {
	for _, layer := range s { // One that was read from a file has no offsets.
		size += (layer.In + 1) * layer.Out
	}
	return size
}

// Random gives weights that keep the scale of their inputs, and biases of zero.
func (s Shape) Random(rng *rand.Rand) []float32 {
	weights := make([]float32, s.Size())
	for _, layer := range s {
		for i := range layer.In * layer.Out {
			weights[layer.offset+i] = float32((2*rng.Float64() - 1) * math.Sqrt(3/float64(layer.In)))
		}
	}
	return weights
}

// Trained is what every model's file holds. Nothing changes one while it is used.
type Trained struct {
	// MadeBy is the command that trained it.
	MadeBy  string `json:"made_by"`
	Layers  Shape  `json:"layers"`
	Weights Floats `json:"weights"`
}

// Parts gives the struct itself, to code that takes any model.
func (t *Trained) Parts() *Trained { return t }

// Adam is that optimiser's memory.
type Adam struct {
	Steps  int    `json:"steps"`
	Mean   Floats `json:"mean"`
	Square Floats `json:"square"`
}

// NewAdam has seen no gradient.
func NewAdam(weights int) *Adam {
	return &Adam{Mean: make(Floats, weights), Square: make(Floats, weights)}
}

// Step moves weights against a gradient, whose norm it first cuts down to at most mostNorm.
func (a *Adam) Step(weights, gradient []float32, rate, mostNorm float64) {
	const meanDecay, squareDecay, least = 0.9, 0.99, 1e-8
	norm := 0.0
	for _, g := range gradient {
		norm += float64(g) * float64(g)
	}
	a.Steps++
	scale := float32(mostNorm / max(mostNorm, math.Sqrt(norm)))
	rate *= math.Sqrt(1-math.Pow(squareDecay, float64(a.Steps))) / (1 - math.Pow(meanDecay, float64(a.Steps)))
	for i, g := range gradient {
		g *= scale
		a.Mean[i] += (1 - meanDecay) * (g - a.Mean[i])
		a.Square[i] += (1 - squareDecay) * (g*g - a.Square[i])
		weights[i] -= float32(rate * float64(a.Mean[i]) / (math.Sqrt(float64(a.Square[i])) + least))
	}
}
