package backup

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"stormbridge/policy/neural"
	"stormbridge/simulator"
)

// Lesson says how to learn from a case that has free copies and open holders.
type Lesson struct {
	*Case
	// Reference is the overhead that earns a reward of 1.
	Reference simulator.Overhead
	// Samples are the network's own. Random ones take any option with equal odds, and Buffer has good ones from before.
	Samples, Random int
	Buffer          []Choices
	Seed            [2]uint64
}

// Reward is the reference's delay over an allocation's, up to 1, and halved if that breaks more rules.
func Reward(reference, found simulator.Overhead) float64 {
	reward := min(1, reference.DelayMillis/max(found.DelayMillis, 1e-12))
	if found.Flaws() > reference.Flaws() {
		return reward / 2
	}
	return reward
}

// Learn sets REINFORCE's gradient for a lesson, and gives its loss and the case's new buffer. The baseline is the mean of the
// network's own samples. Any other counts only where it did better, since the network can always make it less likely still.
func (m *Model) Learn(lesson Lesson, gradient []float32) (loss float64, buffer []Choices) {
	const leastSpread, curiosity, bufferedReward, mostBuffered = 0.01, 0.02, 0.8, 2
	tape, _ := tapes.Get().(*neural.Tape)
	defer tapes.Put(tape)
	clear(gradient)
	rng := rand.New(rand.NewPCG(lesson.Seed[0], lesson.Seed[1]))
	episodes := make([]*episode, lesson.Samples+lesson.Random+len(lesson.Buffer))
	for i := range episodes {
		episodes[i] = &episode{Allocation: lesson.Start.Clone(), pick: sampler(rng)}
		if buffered := i - lesson.Samples - lesson.Random; buffered >= 0 {
			episodes[i].pick = func(step int, _ neural.Choice) int { return int(lesson.Buffer[buffered][step]) }
		} else if i >= lesson.Samples {
			episodes[i].pick = func(_ int, odds neural.Choice) int { return rng.IntN(len(odds.Odds)) }
		}
	}
	m.decode(lesson.Case, episodes, tape, gradient)
	rewardOf := func(e *episode) float64 { return Reward(lesson.Reference, e.Overhead) }
	rewards := make([]float64, len(episodes))
	for i, e := range episodes {
		rewards[i] = rewardOf(e)
	}
	mean, spread := stat.PopMeanStdDev(rewards[:lesson.Samples], nil)
	// The noise of a sum of choices grows as the root of their count.
	weight := 1 / float64(len(episodes)) / math.Sqrt(float64(len(lesson.Free)))
	for i, e := range episodes {
		advantage := (rewards[i] - mean) / (spread + leastSpread)
		if i >= lesson.Samples {
			advantage = max(0, min(1, advantage))
		}
		for step, odds := range e.odds {
			if odds.Odds != nil {
				loss += odds.Reinforce(int(e.taken[step]), float32(weight*advantage), float32(weight*curiosity))
			}
		}
	}
	tape.Backward()
	slices.SortStableFunc(episodes, func(a, b *episode) int { return cmp.Compare(rewardOf(b), rewardOf(a)) })
	for _, e := range episodes {
		if rewardOf(e) > bufferedReward && len(buffer) < mostBuffered && !slices.ContainsFunc(buffer, func(c Choices) bool { return bytes.Equal(c, e.taken) }) {
			buffer = append(buffer, e.taken)
		}
	}
	return loss, buffer
}

// CanLearn is false for a case that leaves nothing to choose.
func (c *Case) CanLearn() bool { return len(c.Free) > 1 && len(c.open) > 2 }
