package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"stormbridge/bridge/page"
	"stormbridge/cluster"
	"stormbridge/flux"
	"stormbridge/insight"
	"stormbridge/policy/merge"
)

type mergeOptions struct {
	fluxOptions
	output, name, vouchFile, snapshot, drawing string
	workers                                    int
	asJSON                                     bool
}

func newMergeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "merge JOB... -o FILE",
		Short: "Join Flux files, or captured jars, into one topology that does their common work once",
		Long: "Join Flux files, or jars from stormbridge.merge.Capture, into one topology that does their common work once.\n" +
			"It shares only the classes that are vouched for, and drafts a vouch file if there is none. It submits nothing.",
		Example: "  stormbridge merge examples/merge/{clicks,fraud}.yaml --vouch examples/merge/vouch.yaml -o merged.yaml\n" +
			"  stormbridge merge clicks.job.jar fraud.job.jar -o merged.jar",
		Args: cobra.MinimumNArgs(1),
	}
	var o mergeOptions
	flags := command.Flags()
	flags.StringVarP(&o.output, "output", "o", "", "the merged Flux file or jar")
	flags.StringVar(&o.name, "name", "", "the merged topology's name (default: the output's, without its extension)")
	flags.StringVar(&o.vouchFile, "vouch", "", "the vouch file (default: NAME.vouch.yaml beside the output)")
	flags.StringArrayVar(&o.filters, "filter", nil, "a properties file for placeholders; JOB.yaml=FILE gives one job its own")
	flags.BoolVar(&o.usesEnv, "env-filter", false, "fill ${ENV-NAME} from the environment")
	flags.StringVar(&o.classpath, "classpath", "", "jars and folders, with : between, for includes that are resources")
	flags.StringVar(&o.snapshot, "snapshot", "", "a snapshot in which the jobs run, for their measured load")
	flags.IntVar(&o.workers, "workers", 0, "topology.workers (default: as many executors for each worker as the jobs had)")
	flags.StringVar(&o.drawing, "draw", "", "draw before and after in this HTML file")
	flags.BoolVar(&o.asJSON, "json", false, "print the result as JSON")
	_ = command.MarkFlagRequired("output") // It exists.
	command.RunE = func(command *cobra.Command, args []string) error {
		defer debug.SetGCPercent(debug.SetGCPercent(400)) // Nearly all that it reads stays in use.
		report, err := o.run(args, command.InOrStdin())
		if err != nil {
			return oneToALine(command.ErrOrStderr(), err)
		}
		return printResult(command, o.asJSON, report, func(out io.Writer) error { return printMerge(out, report) })
	}
	return command
}

func (o *mergeOptions) run(paths []string, stdin io.Reader) (*insight.Merge, error) {
	stem := strings.TrimSuffix(o.output, filepath.Ext(o.output))
	name, vouchFile := cmp.Or(o.name, filepath.Base(stem)), cmp.Or(o.vouchFile, stem+".vouch.yaml")
	var files jobFiles
	defer files.close()
	var err error
	switch {
	case !cluster.IsTopologyName(name):
		err = fmt.Errorf(`Storm allows none of / . : \ in a name; give --name in place of %s`, name) //nolint:staticcheck // Storm is a name.
	case o.workers < 0:
		err = errors.New("--workers: want at least 1")
	case slices.ContainsFunc(paths, func(path string) bool { return isJar(path) != isJar(o.output) }):
		err = errors.New("the jobs and the output must all be jars, or all Flux files; stormbridge.merge.Capture makes a jar of a Flux job too")
	case isJar(o.output):
		err = files.readJars(paths)
	default:
		err = files.readFlux(paths, o.fluxOptions)
	}
	outputs := slices.DeleteFunc([]string{o.output, o.drawing}, func(path string) bool { return path == "" })
	if err = cmp.Or(err, refuseToOverwrite(outputs, append(files.paths, vouchFile, o.snapshot))); err != nil {
		return nil, err
	} else if err := o.measure(&files, stdin); err != nil {
		return nil, err
	}
	vouches, isThere, err := readVouches(vouchFile)
	if err != nil {
		return nil, err
	}
	m, err := merge.Merge(files.jobs, vouches)
	if err != nil {
		return nil, err
	}
	m.Workers = cmp.Or(o.workers, m.Workers)
	described := make(chan *insight.Merge, 1)
	go func() { described <- insight.DescribeMerge(name, m) }()
	if err := files.save(o.output, name, m); err != nil {
		return nil, err
	}
	report := <-described
	if len(m.Nodes) > cluster.MaxComponentsPerTopology {
		files.notes = append(files.notes, fmt.Sprintf("the daemon places no topology of more than %d components; merge fewer jobs", cluster.MaxComponentsPerTopology))
	}
	if len(m.Jobs) > 1 && len(report.Shared) == 0 && m.Workers > 1 {
		files.notes = append(files.notes, "nothing is shared, and acks now cross between workers, so these jobs may well do better apart")
	}
	slices.Sort(files.notes)
	report.Output, report.Notes = o.output, slices.Compact(files.notes)
	if !isThere {
		if draft := m.Draft(); draft != nil {
			report.Notes, err = append(report.Notes, "drafted "+vouchFile+"; say there what each class does, and run this again"), saveFile(vouchFile, draft)
		}
	}
	if err == nil && o.drawing != "" {
		var drawing bytes.Buffer
		err = cmp.Or(page.WriteMerge(&drawing, report), saveFile(o.drawing, drawing.Bytes()))
	}
	return report, err
}

func (o *mergeOptions) measure(files *jobFiles, stdin io.Reader) error {
	if o.snapshot == "" {
		return nil
	}
	snapshot, err := readSnapshot(o.snapshot, stdin)
	if err != nil {
		return err
	}
	running, missing := map[string]*cluster.Topology{}, []string{}
	for i := range snapshot.Topologies {
		running[snapshot.Topologies[i].DisplayName()] = &snapshot.Topologies[i]
	}
	for i := range files.jobs {
		if t := running[files.jobs[i].Name]; t != nil {
			files.jobs[i].Measure(t)
		} else {
			missing = append(missing, files.jobs[i].Name)
		}
	}
	if slices.Sort(missing); len(missing) > 0 {
		files.notes = append(files.notes, "the snapshot has no topology named "+cluster.Some(missing))
	}
	return nil
}

func readVouches(path string) (vouches merge.Vouches, isThere bool, err error) {
	text, err := flux.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return vouches, false, nil
	} else if err == nil {
		vouches, err = merge.ReadVouches(text)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return vouches, true, err
}

// oneToALine prints the first few of joined errors, and returns one that sums them up.
func oneToALine(out io.Writer, err error) error {
	const mostPrinted = 20
	var all []error
	var flatten func(error)
	flatten = func(err error) {
		if joined, isJoined := err.(interface{ Unwrap() []error }); isJoined {
			for _, part := range joined.Unwrap() {
				flatten(part)
			}
		} else {
			all = append(all, err)
		}
	}
	if flatten(err); len(all) == 1 {
		return err
	}
	for _, part := range all[:min(len(all), mostPrinted)] {
		fmt.Fprintln(out, "stormbridge:", printable(part.Error()))
	}
	return fmt.Errorf("%d errors; nothing was written", len(all))
}
