package neural

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func random(rng *rand.Rand, count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(rng.NormFloat64())
	}
	return values
}

func TestKernelsGiveTheSameBitsAndTheNaiveSums(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		rows, inner, cols := rng.IntN(11), rng.IntN(40), []int{1, 5, 16, 32, 48}[rng.IntN(5)]
		a := view{random(rng, rows*inner), inner, 1}
		if rng.IntN(2) == 0 {
			a.rowStride, a.colStride = 1, rows
		}
		b, start := random(rng, inner*cols), random(rng, rows*cols)
		fast, portable := slices.Clone(start), slices.Clone(start)
		mulAdd(fast, a, b, rows, inner, cols)
		mulAddPortable(portable, a, b, rows, inner, cols)
		require.Equal(t, portable, fast)
		for i, got := range fast {
			want := float64(start[i])
			for k := range inner {
				want += float64(a.values[i/cols*a.rowStride+k*a.colStride]) * float64(b[k*cols+i%cols])
			}
			require.InDelta(t, want, got, 1e-4)
		}
	}
}

func TestTanh(t *testing.T) {
	for x := -20.0; x < 20; x += 0.01 {
		require.InDelta(t, math.Tanh(x), tanh(float32(x)), 1e-4)
	}
}

// everyOperation is a small network, and its loss.
func everyOperation() (weights []float32, loss func(weights, gradient []float32) float64) {
	var shape Shape
	embed, shared, gates, score := shape.Add("embed", 3, 16), shape.Add("shared", 16, 16), shape.Add("gates", 16+16+4, 16), shape.Add("score", 4, 1)
	rng := rand.New(rand.NewPCG(2, 2))
	features := random(rng, 5*3)
	return shape.Random(rng), func(weights, gradient []float32) float64 {
		var t Tape
		t.Reset(weights, gradient)
		nodes := t.Dense(embed, Rectified, []*Matrix{t.Input(3, features)})
		near := t.Pool(nodes, 5, []Edge{{0, 1, 0.5}, {2, 1, 0.5}, {1, 1, 1}, {4, 3, -2}})
		extra := t.Dense(shared, Linear, []*Matrix{nodes})
		hidden, cell := t.Input(4, make([]float32, 20)), t.Input(4, make([]float32, 20))
		for range 3 {
			hidden, cell = t.LSTM(t.Dense(gates, Linear, []*Matrix{nodes, near, hidden}, Picked{extra, []int{0, 0, 3, 2, 3}}), cell)
		}
		scores := t.Dense(score, Linear, []*Matrix{hidden},
			Picked{t.Pool(t.Dense(score, Linear, []*Matrix{t.Max(hidden)}), 2, []Edge{{0, 1, 1}}), []int{0, 1, 0, 1, 0}})
		loss := t.Choice(scores, 0, 3).Reinforce(1, 2, 0.7) + t.Choice(scores, 3, 5).Reinforce(0, -1.5, 3)
		t.Backward()
		return loss
	}
}

func TestEveryGradientByFiniteDifferences(t *testing.T) {
	const step = 2e-3
	weights, loss := everyOperation()
	gradient, unused := make([]float32, len(weights)), make([]float32, len(weights))
	loss(weights, gradient)
	telling := 0
	for i, weight := range weights {
		weights[i] = weight + step
		above := loss(weights, unused)
		weights[i] = weight - step
		below := loss(weights, unused)
		weights[i] = weight
		require.InDelta(t, (above-below)/(2*step), gradient[i], 5e-4, "weight %d", i)
		if math.Abs(float64(gradient[i])) > 5e-3 {
			telling++
		}
	}
	assert.Greater(t, telling, len(weights)/4)
}

func TestThePortablePathLearnsTheSameBits(t *testing.T) {
	learn := func() (weights []float32, first, last float64) {
		weights, loss := everyOperation()
		adam := NewAdam(len(weights))
		for step := range 30 {
			gradient := make([]float32, len(weights))
			if last = loss(weights, gradient); step == 0 {
				first = last
			}
			adam.Step(weights, gradient, 0.01, 1)
		}
		return weights, first, last
	}
	fast, first, last := learn()
	assert.Less(t, last, first-0.5)
	defer func(had bool) { hasVectors = had }(hasVectors)
	hasVectors = false
	portable, _, _ := learn()
	assert.Equal(t, fast, portable)
}

func TestAFileOpensAsSavedOrSaysWhyNot(t *testing.T) {
	type model struct{ Weights Floats }
	file, err := Encode("model", model{Floats{1, -2.5}})
	require.NoError(t, err)
	text := string(file)
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n ", "\n\t\t")} {
		var read model
		require.NoError(t, Decode(strings.NewReader(saved), "model", &read))
		assert.Equal(t, Floats{1, -2.5}, read.Weights)
	}
	infinite, err := Encode("model", model{Floats{float32(math.Inf(1))}})
	require.NoError(t, err)
	for want, damaged := range map[string]string{
		"cut short":        text[:len(text)/2],
		"checksum":         strings.Replace(text, "AACAP", "AACAQ", 1),
		"has format 2":     strings.Replace(text, `"format": 1`, `"format": 2`, 1),
		`the kind "other"`: strings.Replace(text, `"model"`, `"other"`, 1),
		"is no model":      `{"format": 1, "supervisors": []}`,
		"not finite":       string(infinite),
		"larger than":      strings.Repeat(" ", MaxFileBytes+1),
	} {
		require.ErrorContains(t, Decode(strings.NewReader(damaged), "model", &model{}), want)
	}
}

func FuzzFile(f *testing.F) {
	file, _ := Encode("model", Floats{1, 2})
	f.Add(file)
	f.Fuzz(func(t *testing.T, file []byte) {
		var weights Floats
		if Decode(bytes.NewReader(file), "model", &weights) == nil {
			_, err := Encode("model", weights)
			require.NoError(t, err)
		}
	})
}
