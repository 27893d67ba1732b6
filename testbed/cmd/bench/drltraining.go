package main

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/go-json-experiment/json"

	"stormbridge/policy/drl"
	"stormbridge/scheduler"
	"stormbridge/train"
)

var (
	briefSteps = flag.Int("steps", 2000, "how long each network of drl-ablation and drl-jobs is trained")
	python     = flag.String("python", "python3", "one that has PyTorch, for drl-pytorch")
	brief      = map[drl.Additions]*drl.Model{}
)

// briefly trains a variant, once.
func briefly(without drl.Additions) *drl.Model {
	if brief[without] == nil {
		run, _ := train.New(drl.Untrained(1, without), train.Recipe{Seed: 1, Steps: *briefSteps}, nil) // Only snapshots can fail it.
		for !run.IsDone() {
			run.Learn(run.Lessons(run.Adam.Steps))
		}
		brief[without] = run.Model
	}
	return brief[without]
}

// compareNetworks gives the score against that of the first layout by rule, which also stands in for a dead end.
func compareNetworks(context.Context, []input) error {
	bands := [][2]int{{8, 80}, {200, 1000}}
	sets := make([][]*drl.Case, len(bands))
	for i, band := range bands {
		for number := 0; len(sets[i]) < 2**cases; number++ {
			if snapshot := unseen(number, 1, band[1]); snapshot.Topologies[0].ExecutorCount() >= band[0] {
				if c := scheduler.Cases(snapshot)[0]; c != nil {
					sets[i] = append(sets[i], c)
				}
			}
		}
	}
	show := func(name string, m *drl.Model, decodes func(*drl.Case) int) {
		for _, set := range sets {
			gain, deadEnds := 0.0, 0
			for i, c := range set {
				if score := m.Score(c, rand.New(rand.NewPCG(1, uint64(i))), decodes(c)); math.IsInf(score, -1) {
					deadEnds++
				} else {
					gain += score - c.Score(c.Start)
				}
			}
			name += fmt.Sprintf(" | %.2fx; %d", math.Exp(gain/float64(len(set))), deadEnds)
		}
		row("%s", name)
	}
	usual, once := (*drl.Case).Decodes, func(*drl.Case) int { return 1 }
	head("Score against the first layout; dead ends", "8 to 80 executors", "200 to 1,000")
	show("The shipped model", drl.Shipped(), usual)
	show("Trained briefly, as all below", briefly(0), usual)
	show("Without live slots", briefly(drl.LiveSlots), usual)
	show("Without slices", briefly(drl.Slices), usual)
	show("Without scaling", briefly(drl.Scaling), usual)
	show("Without curiosity", briefly(drl.Curiosity), usual)
	show("Without samples", briefly(0), once)
	show("As published, with samples", briefly(drl.AsPublished), usual)
	show("As published", briefly(drl.AsPublished), once)
	show("Untrained", drl.Untrained(1, 0), usual)
	return nil
}

// compareWithPyTorch times whole steps of ours. PyTorch is handed the same steps' features, choices and advantages, and is
// timed on the network alone. It must come to the same gradient.
func compareWithPyTorch(ctx context.Context, _ []input) error {
	const steps = 30
	run, _ := train.New(drl.Shipped(), train.Recipe{Seed: *firstSeed, Steps: steps}, nil) // Only snapshots can fail it.
	work := struct {
		Model    *drl.Model
		Cores    int
		Steps    [steps][train.CasesInStep]drl.Trace
		Gradient []float32 // of the very first lesson
	}{Model: drl.Shipped(), Cores: runtime.GOMAXPROCS(0), Gradient: make([]float32, len(run.Model.Weights))}
	for step := steps - 1; step >= 0; step-- {
		for i := train.CasesInStep - 1; i >= 0; i-- {
			lesson := run.Lessons(step)(i)
			lesson.Trace = &work.Steps[step][i]
			run.Model.Learn(lesson, work.Gradient)
		}
	}
	started := time.Now()
	for !run.IsDone() {
		run.Learn(run.Lessons(run.Adam.Steps))
	}
	ourMillis := 1000 * time.Since(started).Seconds() / steps
	text, err := json.Marshal(work)
	if err != nil {
		return err
	}
	path := filepath.Join(".build", "pytorch-steps.json")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return err
	}
	defer os.Remove(path)
	command := exec.CommandContext(ctx, *python, "testbed/pytorch/placer.py", path)
	command.Stderr = os.Stderr
	if text, err = command.Output(); err != nil {
		return fmt.Errorf("-python: %w", err)
	}
	var theirs struct {
		Version       string
		Millis        map[string]float64
		GradientError float64
	}
	if err := json.Unmarshal(text, &theirs); err != nil {
		return err
	}
	head("A training step", "ms", "Against ours")
	row("Ours | %.1f |", ourMillis)
	for _, way := range []string{"step by step", "all steps at once"} {
		row("PyTorch %s, %s | %.1f | %.1fx", theirs.Version, way, theirs.Millis[way], theirs.Millis[way]/ourMillis)
	}
	fmt.Printf("\nThe gradients differ by %.2f%% of their norm.\n", 100*theirs.GradientError)
	return nil
}
