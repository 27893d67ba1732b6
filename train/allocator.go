package train

import (
	"cmp"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/policy/backup"
	"stormbridge/policy/neural"
	"stormbridge/scheduler"
	"stormbridge/simulator"
	"stormbridge/simulator/workload"
)

// AllocatorRun is a training of the backup allocator in progress, and its checkpoint.
type AllocatorRun struct {
	Progress
	Model *backup.Model `json:"model"`
	// Buffers has each case's best samples, by its number.
	Buffers map[int][]backup.Choices `json:"buffers"`

	// A buffer helps only if its case comes again, so the cases are a fixed pool. Each is made when it is first needed.
	lessons, heldOut []func() referenced
	isOwn            bool
}

// referenced is a case, with the overhead that the greedy rule and local search reach.
type referenced struct {
	*backup.Case
	reference simulator.Overhead
}

func refer(pose func() *backup.Case) func() referenced {
	return sync.OnceValue(func() referenced {
		c := pose()
		found, _ := backup.Allocate(c, backup.Greedy, nil, 1)
		return referenced{c, found.Overhead}
	})
}

// mostCopies bounds a lesson's time and memory.
const mostCopies = 2000

// NewAllocator starts from a copy of a model. Snapshots are valid, and may be none.
func NewAllocator(from *backup.Model, recipe Recipe, snapshots []*cluster.Snapshot) (*AllocatorRun, error) {
	const poolSize, heldOutSize = 6000, 200
	model := *from
	model.Weights, recipe.Inputs = slices.Clone(from.Weights), digest(from.Weights, snapshots)
	r := &AllocatorRun{Progress: newProgress("allocator", recipe, len(model.Weights)), Model: &model, Buffers: map[int][]backup.Choices{}, isOwn: len(snapshots) > 0}
	for _, snapshot := range snapshots {
		r.lessons, r.heldOut = append(r.lessons, ownBackupCases(snapshot, lessonLoads)...), append(r.heldOut, ownBackupCases(snapshot, heldOutLoads)...)
	}
	if r.isOwn && len(r.heldOut) == 0 {
		return nil, errors.New("the snapshots have nothing to learn from: none has three hosts that take copies, and 2 to 2,000 copies of running executors with state_mb")
	}
	for number := range uint64(poolSize) {
		if !r.isOwn {
			r.lessons = append(r.lessons, refer(func() *backup.Case {
				return BackupCase(rand.New(rand.NewPCG(recipe.Seed, lessonStream+number)), workload.Training, 100)
			}))
		}
		if !r.isOwn && number < heldOutSize {
			r.heldOut = append(r.heldOut, refer(func() *backup.Case {
				return BackupCase(rand.New(rand.NewPCG(validationSeed, number)), workload.Validation, 100)
			}))
		}
	}
	return r, nil
}

func ownBackupCases(snapshot *cluster.Snapshot, loads []float64) (cases []func() referenced) {
	for _, load := range loads {
		if c := scheduler.BackupCase(loaded(snapshot, load)); c.CanLearn() && len(c.Free) <= mostCopies {
			cases = append(cases, refer(func() *backup.Case { return c }))
		}
	}
	return cases
}

// BackupCase generates topologies of one split of shapes, places them as the scheduler would with little effort, and poses their copies.
func BackupCase(rng *rand.Rand, split workload.Split, mostExecutors int) *backup.Case {
	for {
		snapshot := workload.OfSplit(rng, split, 1+rng.IntN(3), mostExecutors)
		if len(snapshot.Supervisors) < 4 {
			continue
		}
		workload.AddState(rng, snapshot)
		plan := scheduler.Round(snapshot, scheduler.Options{Seed: 1, Effort: 0.02, Placers: scheduler.Placers{Policy: scheduler.RandomMove}})
		if c := scheduler.BackupCase(snapshot.After(plan)); c.CanLearn() {
			return c
		}
	}
}

// Step makes one update, and reports whether the curve has gained a point.
func (r *AllocatorRun) Step() bool {
	return r.step(r.Recipe.Steps, r.learn, func() float64 { return r.Reward(r.Model) })
}

func (r *AllocatorRun) learn() {
	// The random samples fall to a third in each twentieth of the run. A case with an empty buffer gets more.
	const samples, firstRandom, decays, randomForEmpty = 8, 8, 20, 2
	step, done := r.Adam.Steps, float64(r.Adam.Steps)/float64(r.Recipe.Steps)
	var numbers [CasesInStep]int
	var buffers [CasesInStep][]backup.Choices
	parallel.Do(CasesInStep, func(i int) {
		numbers[i] = (step*CasesInStep + i) % len(r.lessons)
		c := r.lessons[numbers[i]]()
		lesson := backup.Lesson{
			Case: c.Case, Reference: c.reference, Samples: samples, Random: int(firstRandom * math.Exp(-decays*done)),
			Buffer: r.Buffers[numbers[i]], Seed: [2]uint64{r.Recipe.Seed, uint64(step*CasesInStep + i)},
		}
		if len(lesson.Buffer) == 0 {
			lesson.Random += randomForEmpty
		}
		_, buffers[i] = r.Model.Learn(lesson, r.gradients[i])
	})
	for i, number := range numbers {
		r.Buffers[number] = buffers[i]
	}
	r.descend(r.Model.Weights, 1-done, r.Recipe.FineTunes)
}

// Reward is a model's mean on the held-out cases, run alone: 1 where it does as well as the greedy rule with local search.
func (r *AllocatorRun) Reward(m *backup.Model) (mean float64) {
	rewards := make([]float64, len(r.heldOut))
	parallel.Do(len(rewards), func(i int) {
		c := r.heldOut[i]()
		found, _ := backup.Allocate(c.Case, backup.DRL, m, validationSeed+uint64(i))
		rewards[i] = backup.Reward(c.reference, found.Overhead)
	})
	for _, reward := range rewards {
		mean += reward / float64(len(rewards))
	}
	return mean
}

// HeldOut says what those cases are.
func (r *AllocatorRun) HeldOut() string {
	if r.isOwn {
		return cluster.Plural(len(r.heldOut), "case") + " of your clusters at loads that training never saw"
	}
	return cluster.Plural(len(r.heldOut), "case") + " of generated shapes that training never saw"
}

// Result is the model as it stands.
func (r *AllocatorRun) Result() *backup.Model { return r.Model }

// Checkpoint is the file that Resume reads.
func (r *AllocatorRun) Checkpoint() ([]byte, error) { return neural.Encode(r.checkpointKind(), r) }

// Resume goes on from a checkpoint of the same recipe. An error goes on from the file's name.
func (r *AllocatorRun) Resume(file io.Reader) error {
	saved := AllocatorRun{Buffers: map[int][]backup.Choices{}}
	if err := neural.Decode(file, r.checkpointKind(), &saved); err != nil {
		return err
	}
	if err := r.resume(saved.Progress, r.Model.Parts(), cmp.Or(saved.Model, &backup.Model{}).Parts()); err != nil {
		return err
	}
	r.Buffers = saved.Buffers
	return nil
}
