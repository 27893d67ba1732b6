// Package train teaches the placer's network, on generated workloads and on an operator's own snapshots. It is pure: a
// recipe gives the same weights on any number of cores, whether or not it is stopped and resumed.
package train

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/policy/drl"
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

// Run is a training in progress, and its checkpoint.
type Run struct {
	Recipe Recipe       `json:"recipe"`
	Model  *drl.Model   `json:"model"`
	Adam   *neural.Adam `json:"adam"`
	Curve  []Point      `json:"curve"`

	curriculum *curriculum
	gradients  [CasesInStep][]float32
}

// Point is the mean reward on the validation cases, after so many steps.
type Point struct {
	Step   int     `json:"step"`
	Reward float64 `json:"reward"`
}

const (
	// CasesInStep are learned from side by side, with so many samples of each.
	CasesInStep, samples = 8, 12
	// mostDecisions bounds a lesson's memory, to about 200 MB: a large topology gets fewer samples.
	mostDecisions = 20_000
	// points is about how many the curve has.
	points = 40
)

// New starts from a copy of a model. Snapshots are valid, and may be none.
func New(from *drl.Model, recipe Recipe, snapshots []*cluster.Snapshot) (*Run, error) {
	c, err := newCurriculum(recipe.Seed, snapshots)
	model := *from
	model.Weights, recipe.Inputs = slices.Clone(from.Weights), digest(from.Weights, snapshots)
	return &Run{Recipe: recipe, Model: &model, Adam: neural.NewAdam(len(model.Weights)), curriculum: c}, err
}

// IsDone reports whether it has made all of its steps.
func (r *Run) IsDone() bool { return r.Adam.Steps >= r.Recipe.Steps }

// Step makes one update, and reports whether the curve has gained a point.
func (r *Run) Step() (isValidated bool) {
	if len(r.Curve) == 0 {
		r.validate()
	}
	r.Learn(r.Lessons(r.Adam.Steps))
	if isValidated = r.IsDone() || r.Adam.Steps%max(20, r.mainSteps()/points) == 0; isValidated {
		r.validate()
	}
	return isValidated
}

// Lessons are those of a step, each made when it is called for.
func (r *Run) Lessons(step int) func(i int) drl.Lesson {
	// Some curiosity stays to the end, since the best of many samples needs them to differ. A large case gets few.
	const firstCuriosity, lastCuriosity, largeCuriosity, largeSamples = 0.1, 0.05, 0.01, 4
	left, isGentle := r.phase(step)
	curiosity := max(lastCuriosity, firstCuriosity*left)
	if isGentle {
		curiosity = lastCuriosity
	}
	return func(i int) drl.Lesson {
		lesson := drl.Lesson{Samples: samples, Curiosity: curiosity, Seed: [2]uint64{r.Recipe.Seed, uint64(step*CasesInStep + i)}}
		isLarge := step >= r.mainSteps() && i < CasesInStep/2
		if lesson.Case = r.curriculum.lesson(lesson.Seed[1], isLarge); isLarge {
			lesson.Samples, lesson.Curiosity = largeSamples, largeCuriosity
		}
		lesson.Samples = max(2, min(lesson.Samples, mostDecisions/len(lesson.Start.WorkerOf)))
		return lesson
	}
}

// mainSteps leaves the end of a training from nothing to large topologies, which are slow to learn from.
func (r *Run) mainSteps() int {
	if r.Recipe.FineTunes {
		return r.Recipe.Steps
	}
	return r.Recipe.Steps - r.Recipe.Steps/16
}

// phase gives the share of a step's phase that is left, and whether that only adjusts good weights.
func (r *Run) phase(step int) (left float64, isGentle bool) {
	if main := r.mainSteps(); step >= main {
		return 1 - float64(step-main)/float64(r.Recipe.Steps-main), true
	}
	return 1 - float64(step)/float64(r.mainSteps()), r.Recipe.FineTunes
}

// Learn sums the lessons' gradients in their order, so that timing cannot change the result.
func (r *Run) Learn(lesson func(i int) drl.Lesson) {
	const highestRate, warmUpSteps, mostNorm = 6e-3, 30, 4
	var lessons [CasesInStep]drl.Lesson
	order := make([]int, CasesInStep)
	parallel.Do(CasesInStep, func(i int) {
		if lessons[i], order[i] = lesson(i), i; r.gradients[i] == nil {
			r.gradients[i] = make([]float32, len(r.Model.Weights))
		}
	})
	// A large case that started last would leave the other cores idle.
	slices.SortFunc(order, func(a, b int) int { return len(lessons[b].Start.WorkerOf) - len(lessons[a].Start.WorkerOf) })
	parallel.Do(CasesInStep, func(i int) { r.Model.Learn(lessons[order[i]], r.gradients[order[i]]) })
	gradient := r.gradients[0]
	for _, other := range r.gradients[1:] {
		neural.AddScaled(gradient, other, 1)
	}
	left, isGentle := r.phase(r.Adam.Steps)
	rate := highestRate * left * min(1, float64(r.Adam.Steps+1)/warmUpSteps)
	if isGentle {
		rate /= 10
	}
	r.Adam.Step(r.Model.Weights, gradient, rate, mostNorm)
}

func (r *Run) validate() { r.Curve = append(r.Curve, Point{r.Adam.Steps, r.Reward(r.Model)}) }

// Reward is a model's mean on the held-out cases, as the scheduler runs it. A case gives a half for a layout as good as its
// first one by rule, about two thirds for one with twice the headroom, and 0 for none.
func (r *Run) Reward(m *drl.Model) (mean float64) {
	cases := r.curriculum.heldOut()
	rewards := make([]float64, len(cases))
	parallel.Do(len(cases), func(i int) { rewards[i] = 1 / (1 + math.Exp(cases[i].Score(cases[i].Start)-score(m, cases[i], i))) })
	for _, reward := range rewards {
		mean += reward / float64(len(cases))
	}
	return mean
}

// HeldOut says what those cases are.
func (r *Run) HeldOut() string { return r.curriculum.describe() }

const checkpointKind = "placer checkpoint"

// Checkpoint is the file that Resume reads.
func (r *Run) Checkpoint() ([]byte, error) { return neural.Encode(checkpointKind, r) }

// Resume goes on from a checkpoint of the same recipe. An error goes on from the file's name.
func (r *Run) Resume(file io.Reader) error {
	saved := Run{Model: &drl.Model{}, Adam: &neural.Adam{}}
	if err := neural.Decode(file, checkpointKind, &saved); err != nil {
		return err
	}
	if saved.Recipe != r.Recipe {
		return fmt.Errorf("is of another training, with seed %d, %d steps and inputs %q, where this has %d, %d and %q",
			saved.Recipe.Seed, saved.Recipe.Steps, saved.Recipe.Inputs, r.Recipe.Seed, r.Recipe.Steps, r.Recipe.Inputs)
	}
	if saved.Model == nil || saved.Adam == nil || len(saved.Adam.Mean) != len(r.Adam.Mean) || len(saved.Adam.Square) != len(r.Adam.Square) || len(saved.Curve) == 0 {
		return errDamaged
	}
	if err := saved.Model.Check(); err != nil {
		return err
	}
	r.Model.Weights, r.Adam, r.Curve = saved.Model.Weights, saved.Adam, saved.Curve
	return nil
}

var errDamaged = errors.New("is damaged: the optimiser's state does not fit the model")
