// Package train teaches the placer's and the allocator's networks, on generated workloads and on an operator's own snapshots. It
// is pure: a recipe gives the same weights on any number of cores, whether or not it is stopped and resumed.
package train

import (
	"errors"
	"fmt"

	"stormbridge/policy/neural"
)

// Recipe is all that a run's result follows from, but the weights that it starts with.
type Recipe struct {
	Seed  uint64 `json:"seed"`
	Steps int    `json:"steps"`
	// FineTunes lowers the rate and the curiosity, for weights that are good already.
	FineTunes bool `json:"fine_tunes,omitzero"`
	// Inputs is a digest of those weights and of the snapshots.
	Inputs string `json:"inputs"`
}

// Progress is how far a run of either network has come.
type Progress struct {
	Recipe Recipe       `json:"recipe"`
	Adam   *neural.Adam `json:"adam"`
	Curve  []Point      `json:"curve"`

	// subject names the network.
	subject   string
	gradients [CasesInStep][]float32
}

// Point is the mean reward on the validation cases, after so many steps.
type Point struct {
	Step   int     `json:"step"`
	Reward float64 `json:"reward"`
}

const (
	// CasesInStep are learned from side by side.
	CasesInStep = 8
	// points is about how many the curve has.
	points = 40
)

func newProgress(subject string, recipe Recipe, weights int) Progress {
	p := Progress{Recipe: recipe, Adam: neural.NewAdam(weights), subject: subject}
	for i := range p.gradients {
		p.gradients[i] = make([]float32, weights)
	}
	return p
}

// SoFar gives the struct itself, to code that takes any run.
func (p *Progress) SoFar() *Progress { return p }

// IsDone reports whether it has made all of its steps.
func (p *Progress) IsDone() bool { return p.Adam.Steps >= p.Recipe.Steps }

// LastReward needs a step to have been made.
func (p *Progress) LastReward() float64 { return p.Curve[len(p.Curve)-1].Reward }

// step makes one update, and reports whether the curve has gained a point, as it does about so often in so many steps.
func (p *Progress) step(steps int, learn func(), reward func() float64) (isValidated bool) {
	if len(p.Curve) == 0 {
		p.Curve = append(p.Curve, Point{p.Adam.Steps, reward()})
	}
	learn()
	if isValidated = p.IsDone() || p.Adam.Steps%max(20, steps/points) == 0; isValidated {
		p.Curve = append(p.Curve, Point{p.Adam.Steps, reward()})
	}
	return isValidated
}

// descend sums the gradients in their order, so that timing cannot change the result. The rate falls with the share that is left.
func (p *Progress) descend(weights []float32, left float64, isGentle bool) {
	const highestRate, warmUpSteps, mostNorm = 6e-3, 30, 4
	for _, other := range p.gradients[1:] {
		neural.AddScaled(p.gradients[0], other, 1)
	}
	rate := highestRate * left * min(1, float64(p.Adam.Steps+1)/warmUpSteps)
	if isGentle {
		rate /= 10
	}
	p.Adam.Step(weights, p.gradients[0], rate, mostNorm)
}

func (p *Progress) checkpointKind() string { return p.subject + " checkpoint" }

// resume takes over a checkpoint's progress and weights, if it is of the same recipe.
func (p *Progress) resume(saved Progress, weights, savedWeights *neural.Trained) error {
	if saved.Recipe != p.Recipe {
		return fmt.Errorf("is of another training, with seed %d, %d steps and inputs %q, where this has %d, %d and %q",
			saved.Recipe.Seed, saved.Recipe.Steps, saved.Recipe.Inputs, p.Recipe.Seed, p.Recipe.Steps, p.Recipe.Inputs)
	}
	if saved.Adam == nil || len(saved.Adam.Mean) != len(p.Adam.Mean) || len(saved.Adam.Square) != len(p.Adam.Square) || len(saved.Curve) == 0 {
		return errDamaged
	}
	if err := weights.Layers.Fits(savedWeights.Layers, savedWeights.Weights); err != nil {
		return err
	}
	weights.Weights, p.Adam, p.Curve = savedWeights.Weights, saved.Adam, saved.Curve
	return nil
}

var errDamaged = errors.New("is damaged: the optimiser's state does not fit the model")
