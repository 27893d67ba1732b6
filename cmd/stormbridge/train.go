package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"stormbridge/cluster"
	"stormbridge/policy/backup"
	"stormbridge/policy/drl"
	"stormbridge/policy/neural"
	"stormbridge/train"
)

// The steps of each training from nothing, which are the shipped models', and of a fine-tuning.
const placerSteps, allocatorSteps, stepsToFineTune, mostSteps = 64_000, 6000, 1000, 100_000_000

type model interface {
	Parts() *neural.Trained
	File() ([]byte, error)
}

type trainingRun[M model] interface {
	SoFar() *train.Progress
	Step() (isValidated bool)
	Reward(M) float64
	HeldOut() string
	Result() M
	Checkpoint() ([]byte, error)
	Resume(io.Reader) error
}

// training is the verb at work on one of the networks.
type training[M model] struct {
	*trainVerb
	// command trains it from nothing, in so many steps.
	command            string
	steps              int
	shipped, untrained M
	read               func(io.Reader) (M, error)
	start              func(M, []*cluster.Snapshot) (trainingRun[M], error)
}

type trainVerb struct {
	*verb
	recipe            train.Recipe
	fromPath, outPath string
}

// trained is the verb's result.
type trained struct {
	Promoted bool    `json:"promoted"`
	Reward   float64 `json:"reward"`
	// ToBeat is the greatest reward of the shipped model, the one that it started from, and the one that it would replace.
	ToBeat     float64 `json:"to_beat"`
	Rival      string  `json:"rival"`
	HeldOut    string  `json:"held_out"`
	Model      string  `json:"model"`
	Checkpoint string  `json:"checkpoint,omitempty"`
	Curve      string  `json:"curve"`
}

func newTrainCommand() *cobra.Command {
	t := &trainVerb{verb: &verb{Command: &cobra.Command{
		Use: "train [SNAPSHOT...]", Short: "Train the placer's or the allocator's network, or fine-tune it on your own snapshots",
		Long: "With no snapshot, train a network from nothing on generated workloads. With snapshots, fine-tune the shipped\n" +
			"model on their topologies. It needs no cluster. A checkpoint and a learning curve are kept beside the model, and the\n" +
			"same command goes on from the checkpoint. A model that does worse on held-out cases than the shipped one, the one that\n" +
			"it started from or the one that it would replace is not written, and the exit code is then 3.",
		Example: "  stormbridge snapshot --daemon -o monday.json\n  stormbridge train monday.json -o ours.json\n  stormbridge serve --policy drl --model ours.json",
	}}}
	flags := t.Flags()
	flags.StringVarP(&t.outPath, "out", "o", "", "the model to write (default: placer.json, or allocator.json)")
	isAllocator := flags.Bool("allocator", false, "train the allocator of backups, and not the placer")
	flags.StringVar(&t.fromPath, "from", "", "a model to fine-tune")
	flags.IntVar(&t.recipe.Steps, "steps", 0, fmt.Sprintf("how many updates (default: %d, %d for the allocator, or %d to fine-tune)", placerSteps, allocatorSteps, stepsToFineTune))
	flags.Uint64Var(&t.recipe.Seed, "seed", 1, "seed of the weights, the cases and the samples")
	flags.BoolVar(&t.asJSON, "json", false, "print the result as JSON")
	return t.run(func(paths []string) error {
		if *isAllocator {
			t.outPath = cmp.Or(t.outPath, "allocator.json")
			start := func(from *backup.Model, s []*cluster.Snapshot) (trainingRun[*backup.Model], error) {
				return train.NewAllocator(from, t.recipe, s)
			}
			return training[*backup.Model]{t, "stormbridge train --allocator", allocatorSteps, backup.Shipped(), backup.Untrained(t.recipe.Seed), backup.Read, start}.train(paths)
		}
		t.outPath = cmp.Or(t.outPath, "placer.json")
		start := func(from *drl.Model, s []*cluster.Snapshot) (trainingRun[*drl.Model], error) {
			return train.New(from, t.recipe, s)
		}
		return training[*drl.Model]{t, "stormbridge train", placerSteps, drl.Shipped(), drl.Untrained(t.recipe.Seed, 0), drl.Read, start}.train(paths)
	})
}

func (t training[M]) train(paths []string) error {
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	stem := strings.TrimSuffix(t.outPath, filepath.Ext(t.outPath))
	result := trained{Model: t.outPath, Checkpoint: stem + ".checkpoint.json", Curve: stem + ".curve.svg"}
	rivals, err := t.rivals()
	if err != nil {
		return err
	}
	run, err := t.newRun(paths, rivals, result.Checkpoint)
	if err != nil {
		return err
	}
	for _, name := range []string{shippedName, t.fromPath, t.outPath} {
		if rival, isNamed := rivals[name]; isNamed {
			if reward := run.Reward(rival); reward > result.ToBeat {
				result.ToBeat, result.Rival = reward, name
			}
		}
	}
	if err := t.finish(ctx, run, result); err != nil {
		return err
	}
	result.Reward, result.HeldOut = run.SoFar().LastReward(), run.HeldOut()
	if result.Promoted = result.Reward >= result.ToBeat; result.Promoted {
		if err := result.promote(run.Result().File()); err != nil {
			return err
		}
	}
	if err := printResult(t.Command, t.asJSON, result, result.print); err != nil || result.Promoted {
		return err
	}
	return exitError{code: exitRefused}
}

// promote also clears the way for the next training.
func (r *trained) promote(file []byte, err error) error {
	if err == nil {
		err = saveFile(r.Model, file)
	}
	if err == nil {
		r.Checkpoint, err = "", os.Remove(r.Checkpoint)
	}
	return err
}

const shippedName = "the shipped model"

// rivals is by name. It also keeps the verb from replacing a file that is no model.
func (t training[M]) rivals() (rivals map[string]M, err error) {
	rivals = map[string]M{shippedName: t.shipped}
	if t.fromPath != "" {
		if rivals[t.fromPath], err = readModel(t.fromPath, t.read); err != nil {
			return nil, fmt.Errorf("--from: %w", err)
		}
	}
	if rivals[t.outPath], err = readModel(t.outPath, t.read); errors.Is(err, fs.ErrNotExist) {
		delete(rivals, t.outPath)
	} else if err != nil {
		return nil, fmt.Errorf("--out: %w; remove it, or name another file", err)
	}
	return rivals, nil
}

func (t training[M]) newRun(paths []string, rivals map[string]M, checkpointPath string) (trainingRun[M], error) {
	if t.Flags().Changed("steps") && (t.recipe.Steps < 1 || t.recipe.Steps > mostSteps) {
		return nil, fmt.Errorf("--steps: want 1 to %d, got %d", mostSteps, t.recipe.Steps)
	}
	var snapshots []*cluster.Snapshot
	for _, path := range paths {
		snapshot, err := readSnapshot(path, t.InOrStdin())
		if err != nil {
			return nil, err
		}
		snapshots = append(snapshots, snapshot)
	}
	from, steps := t.untrained, t.steps
	if t.recipe.FineTunes = len(paths) > 0 || t.fromPath != ""; t.recipe.FineTunes {
		from, steps = rivals[cmp.Or(t.fromPath, shippedName)], stepsToFineTune
	}
	t.recipe.Steps = cmp.Or(t.recipe.Steps, steps)
	run, err := t.start(from, snapshots)
	if err != nil {
		return nil, err
	}
	parts := run.Result().Parts()
	if parts.MadeBy = fmt.Sprintf("%s --seed %d --steps %d", t.command, t.recipe.Seed, t.recipe.Steps); t.recipe.FineTunes {
		parts.MadeBy += fmt.Sprintf(" on %s, after %s", cluster.Plural(len(paths), "snapshot"), from.Parts().MadeBy)
	}
	file, err := os.Open(checkpointPath)
	if errors.Is(err, fs.ErrNotExist) {
		return run, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := run.Resume(file); err != nil {
		return nil, fmt.Errorf("%s %w; remove it to start afresh, or name another --out", checkpointPath, err)
	}
	fmt.Fprintf(t.ErrOrStderr(), "Going on from step %d of %s\n", run.SoFar().Adam.Steps, printable(checkpointPath))
	return run, nil
}

// finish saves after the first step too, so that a folder that cannot be written costs no time.
func (t training[M]) finish(ctx context.Context, run trainingRun[M], result trained) error {
	soFar := run.SoFar()
	bar := t.progress(soFar.Recipe.Steps, "training")
	defer func() { _ = bar.Clear() }()
	for isFirst := true; !soFar.IsDone(); isFirst = false {
		isValidated, isStopped := run.Step(), ctx.Err() != nil
		if _ = bar.Set(soFar.Adam.Steps); !isValidated && !isStopped && !isFirst {
			continue
		}
		bar.Describe(fmt.Sprintf("reward %.3f, to beat %.3f", soFar.LastReward(), result.ToBeat))
		checkpoint, err := run.Checkpoint()
		curve, plotErr := soFar.Plot(result.ToBeat)
		if err := cmp.Or(err, plotErr); err != nil {
			return err
		}
		if err := cmp.Or(saveFile(result.Checkpoint, checkpoint), saveFile(result.Curve, curve)); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		if isStopped && !soFar.IsDone() {
			return fmt.Errorf("stopped at step %d of %d; the same command goes on from there", soFar.Adam.Steps, soFar.Recipe.Steps)
		}
	}
	return nil
}

func (r trained) print(w io.Writer) error {
	out := newTable(w)
	out.line("Simulated reward: %.4f, where %s has %.4f, on %s.", r.Reward, r.Rival, r.ToBeat, r.HeldOut)
	if r.Promoted {
		out.line("Wrote %s. The learning curve is %s.", r.Model, r.Curve)
	} else {
		out.line("That is worse, so %s is not written. The learning curve is %s. To try more --steps, remove %s.", r.Model, r.Curve, r.Checkpoint)
	}
	return out.Flush()
}
