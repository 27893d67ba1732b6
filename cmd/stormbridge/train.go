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
	"stormbridge/policy/drl"
	"stormbridge/train"
)

// The steps of a training from nothing, which are the shipped model's, and of a fine-tuning.
const stepsFromNothing, stepsToFineTune, mostSteps = 64_000, 1000, 100_000_000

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
		Use: "train [SNAPSHOT...]", Short: "Train the placer's network, or fine-tune it on your own snapshots",
		Long: "With no snapshot, train the placer's network from nothing on generated workloads. With snapshots, fine-tune the shipped\n" +
			"model on their topologies. It needs no cluster. A checkpoint and a learning curve are kept beside the model, and the\n" +
			"same command goes on from the checkpoint. A model that does worse on held-out cases than the shipped one, the one that\n" +
			"it started from or the one that it would replace is not written, and the exit code is then 3.",
		Example: "  stormbridge snapshot --daemon -o monday.json\n  stormbridge train monday.json -o ours.json\n  stormbridge serve --policy drl --model ours.json",
	}}}
	flags := t.Flags()
	flags.StringVarP(&t.outPath, "out", "o", "placer.json", "the model to write")
	flags.StringVar(&t.fromPath, "from", "", "a model to fine-tune")
	flags.IntVar(&t.recipe.Steps, "steps", 0, fmt.Sprintf("how many updates (default: %d, or %d to fine-tune)", stepsFromNothing, stepsToFineTune))
	flags.Uint64Var(&t.recipe.Seed, "seed", 1, "seed of the weights, the cases and the samples")
	flags.BoolVar(&t.asJSON, "json", false, "print the result as JSON")
	return t.run(t.train)
}

func (t *trainVerb) train(paths []string) error {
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
		if rival := rivals[name]; rival != nil {
			if reward := run.Reward(rival); reward > result.ToBeat {
				result.ToBeat, result.Rival = reward, name
			}
		}
	}
	if err := t.finish(ctx, run, result); err != nil {
		return err
	}
	result.Reward, result.HeldOut = run.Curve[len(run.Curve)-1].Reward, run.HeldOut()
	if result.Promoted = result.Reward >= result.ToBeat; result.Promoted {
		if err := result.promote(run.Model); err != nil {
			return err
		}
	}
	if err := printResult(t.Command, t.asJSON, result, result.print); err != nil || result.Promoted {
		return err
	}
	return exitError{code: exitRefused}
}

// promote also clears the way for the next training.
func (r *trained) promote(model *drl.Model) error {
	file, err := model.File()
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
func (t *trainVerb) rivals() (rivals map[string]*drl.Model, err error) {
	rivals = map[string]*drl.Model{shippedName: drl.Shipped()}
	if t.fromPath != "" {
		if rivals[t.fromPath], err = readModel(t.fromPath); err != nil {
			return nil, fmt.Errorf("--from: %w", err)
		}
	}
	if rivals[t.outPath], err = readModel(t.outPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("--out: %w; remove it, or name another file", err)
	}
	return rivals, nil
}

func (t *trainVerb) newRun(paths []string, rivals map[string]*drl.Model, checkpointPath string) (*train.Run, error) {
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
	from, steps := drl.Untrained(t.recipe.Seed, 0), stepsFromNothing
	if t.recipe.FineTunes = len(paths) > 0 || t.fromPath != ""; t.recipe.FineTunes {
		from, steps = rivals[cmp.Or(t.fromPath, shippedName)], stepsToFineTune
	}
	t.recipe.Steps = cmp.Or(t.recipe.Steps, steps)
	run, err := train.New(from, t.recipe, snapshots)
	if err != nil {
		return nil, err
	}
	if run.Model.MadeBy = fmt.Sprintf("stormbridge train --seed %d --steps %d", t.recipe.Seed, t.recipe.Steps); t.recipe.FineTunes {
		run.Model.MadeBy += fmt.Sprintf(" on %s, after %s", cluster.Plural(len(paths), "snapshot"), from.MadeBy)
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
	fmt.Fprintf(t.ErrOrStderr(), "Going on from step %d of %s\n", run.Adam.Steps, printable(checkpointPath))
	return run, nil
}

// finish saves after the first step too, so that a folder that cannot be written costs no time.
func (t *trainVerb) finish(ctx context.Context, run *train.Run, result trained) error {
	bar := t.progress(run.Recipe.Steps, "training")
	defer func() { _ = bar.Clear() }()
	for isFirst := true; !run.IsDone(); isFirst = false {
		isValidated, isStopped := run.Step(), ctx.Err() != nil
		if _ = bar.Set(run.Adam.Steps); !isValidated && !isStopped && !isFirst {
			continue
		}
		bar.Describe(fmt.Sprintf("reward %.3f, to beat %.3f", run.Curve[len(run.Curve)-1].Reward, result.ToBeat))
		checkpoint, err := run.Checkpoint()
		curve, plotErr := run.Plot(result.ToBeat)
		if err := cmp.Or(err, plotErr); err != nil {
			return err
		}
		if err := cmp.Or(saveFile(result.Checkpoint, checkpoint), saveFile(result.Curve, curve)); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		if isStopped && !run.IsDone() {
			return fmt.Errorf("stopped at step %d of %d; the same command goes on from there", run.Adam.Steps, run.Recipe.Steps)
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
