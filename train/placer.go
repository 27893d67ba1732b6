package train

import (
	"cmp"
	"io"
	"math"
	"slices"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/policy/drl"
	"stormbridge/policy/neural"
)

// Run is a training of the placer in progress, and its checkpoint.
type Run struct {
	Progress
	Model *drl.Model `json:"model"`

	curriculum *curriculum
}

const (
	// samples are those of each case.
	samples = 12
	// mostDecisions bounds a lesson's memory, to about 200 MB: a large topology gets fewer samples.
	mostDecisions = 20_000
)

// New starts from a copy of a model. Snapshots are valid, and may be none.
func New(from *drl.Model, recipe Recipe, snapshots []*cluster.Snapshot) (*Run, error) {
	c, err := newCurriculum(recipe.Seed, snapshots)
	model := *from
	model.Weights, recipe.Inputs = slices.Clone(from.Weights), digest(from.Weights, snapshots)
	return &Run{Progress: newProgress("placer", recipe, len(model.Weights)), Model: &model, curriculum: c}, err
}

// Step makes one update, and reports whether the curve has gained a point.
func (r *Run) Step() bool {
	return r.step(r.mainSteps(), func() { r.Learn(r.Lessons(r.Adam.Steps)) }, func() float64 { return r.Reward(r.Model) })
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

// Learn makes one update from some lessons.
func (r *Run) Learn(lesson func(i int) drl.Lesson) {
	var lessons [CasesInStep]drl.Lesson
	order := make([]int, CasesInStep)
	parallel.Do(CasesInStep, func(i int) { lessons[i], order[i] = lesson(i), i })
	// A large case that started last would leave the other cores idle.
	slices.SortFunc(order, func(a, b int) int { return len(lessons[b].Start.WorkerOf) - len(lessons[a].Start.WorkerOf) })
	parallel.Do(CasesInStep, func(i int) { r.Model.Learn(lessons[order[i]], r.gradients[order[i]]) })
	left, isGentle := r.phase(r.Adam.Steps)
	r.descend(r.Model.Weights, left, isGentle)
}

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

// Result is the model as it stands.
func (r *Run) Result() *drl.Model { return r.Model }

// Checkpoint is the file that Resume reads.
func (r *Run) Checkpoint() ([]byte, error) { return neural.Encode(r.checkpointKind(), r) }

// Resume goes on from a checkpoint of the same recipe. An error goes on from the file's name.
func (r *Run) Resume(file io.Reader) error {
	var saved Run
	if err := neural.Decode(file, r.checkpointKind(), &saved); err != nil {
		return err
	}
	return r.resume(saved.Progress, r.Model.Parts(), cmp.Or(saved.Model, &drl.Model{}).Parts())
}
