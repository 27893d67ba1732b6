package drl

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"

	"stormbridge/policy/neural"
)

// tapes keep their memory from one case to the next, and there are only as many as run at once.
var tapes = sync.Pool{New: func() any { return new(neural.Tape) }}

// Lesson says how to learn from a case.
type Lesson struct {
	*Case
	Samples int
	// Curiosity is the worth of entropy, against an advantage of one standard deviation.
	Curiosity float64
	Seed      [2]uint64
	// Trace, if set, is filled.
	Trace *Trace
}

// Learn sets REINFORCE's gradient for a lesson, and gives its loss. The reward is from 0, for a dead end, to 1, for the best of
// the samples, and the baseline is their mean.
func (m *Model) Learn(lesson Lesson, gradient []float32) (loss float64) {
	tape, _ := tapes.Get().(*neural.Tape)
	defer tapes.Put(tape)
	clear(gradient)
	d := decoder{Model: m, instance: newInstance(lesson.Case, m.Without), rng: rand.New(rand.NewPCG(lesson.Seed[0], lesson.Seed[1])), trace: lesson.Trace}
	d.tapes = [3]*neural.Tape{tape, tape, tape}
	d.decode(lesson.Samples, gradient)
	// The noise of a sum of choices grows as the root of their count.
	weight := 1 / float64(lesson.Samples) / math.Sqrt(float64(len(d.order)))
	advantages, curiosity := d.advantages(weight), float32(weight*lesson.Curiosity)
	if m.Without&Curiosity != 0 {
		curiosity = 0
	}
	for _, c := range d.choices {
		loss += c.Reinforce(c.taken, advantages[c.episode], curiosity)
	}
	if tape.Backward(); lesson.Trace != nil {
		lesson.Trace.Advantages, lesson.Trace.Curiosity = advantages, curiosity
	}
	if slices.ContainsFunc(gradient, func(g float32) bool { return math.IsNaN(float64(g * 0)) }) {
		clear(gradient) // A snapshot's absurd figures must not spoil the weights.
	}
	return loss
}

func (d *decoder) advantages(weight float64) []float32 {
	best, rewards, advantages := -math.MaxFloat64, make([]float64, len(d.episodes)), make([]float32, len(d.episodes))
	for _, e := range d.episodes {
		best = max(best, e.score)
	}
	for i, e := range d.episodes {
		rewards[i] = math.Exp(e.score - best)
	}
	mean, spread := stat.PopMeanStdDev(rewards, nil)
	if d.Without&Scaling == 0 {
		const leastSpread = 0.03 // What differs by less is hardly worth learning.
		weight /= spread + leastSpread
	}
	for i, reward := range rewards {
		advantages[i] = float32(weight * (reward - mean))
	}
	return advantages
}
