package testbed

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// Jobs are synthetic Flux jobs of the operators in Jobs.java.
type Jobs struct {
	c *Cluster
	// Names are also those of the files, and Vouches is a vouch file for their classes.
	Names, Files []string
	Vouches      string
}

// Output is the count and the sum of the hashes that a sink has had.
type Output struct{ Count, Sum int64 }

// WriteJobs puts bolts of equal cost between a spout and a sink. It gives all jobs the same first bolts, and if there are any such, the same spout.
func (c *Cluster) WriteJobs(count, boltCount, commonBolts, rounds int) (j Jobs, err error) {
	j = Jobs{c: c, Vouches: c.path("vouch.yaml")}
	for job := 1; job <= count; job++ {
		name, own := fmt.Sprint("job", job), func(isCommon bool, value int) int {
			if isCommon {
				return value
			}
			return 100*job + value
		}
		var bolts, streams strings.Builder
		for bolt := 1; bolt <= boltCount+1; bolt++ {
			class, arguments := "Mix", fmt.Sprint(own(bolt <= commonBolts, bolt), ", ", rounds)
			if bolt > boltCount {
				class, arguments = "Sink", name
			}
			fmt.Fprintf(&bolts, "- {id: step%d, className: stormbridge.apps.Jobs$%s, constructorArgs: [%s]}\n", bolt, class, arguments)
			fmt.Fprintf(&streams, "- {from: step%d, to: step%d, grouping: {type: SHUFFLE}}\n", bolt-1, bolt)
		}
		j.Names, j.Files = append(j.Names, name), append(j.Files, c.path(name+".yaml"))
		err = errors.Join(err, os.WriteFile(c.path(name+".yaml"), fmt.Appendf(nil, `name: %s
config: {topology.workers: 1, topology.max.spout.pending: 500, topology.message.timeout.secs: 120, testbed.meter.dir: %q}
spouts:
- {id: step0, className: stormbridge.apps.Jobs$Numbers, constructorArgs: [%d]}
bolts:
%sstreams:
%s`, name, c.Dir, own(commonBolts > 0, 0), &bolts, &streams), 0o600))
	}
	return j, errors.Join(err, os.WriteFile(j.Vouches, []byte("classes:\n  stormbridge.apps.Jobs$Numbers: broadcast\n  stormbridge.apps.Jobs$Mix: pure\n"), 0o600))
}

// Steer has each spout go on to its tuple of that number, at a pace, or flat out for 0.
func (j Jobs) Steer(limit, tuplesPerSec int64) (err error) {
	for name, value := range map[string]int64{"limit": limit, "pace": tuplesPerSec} {
		file, openErr := os.OpenFile(j.c.path(name), os.O_CREATE|os.O_WRONLY, 0o600) // It is mapped, so it must never be cut.
		if openErr != nil {
			return openErr
		}
		err = errors.Join(err, binary.Write(file, binary.LittleEndian, value), file.Close())
	}
	return err
}

// Outputs are by job, in a merged topology, or for "" in each job's own.
func (j Jobs) Outputs(topology string) (outputs []Output, err error) {
	outputs = make([]Output, len(j.Names))
	for i, name := range j.Names {
		text, err := os.ReadFile(j.c.path(cmp.Or(topology, name) + "-" + name + ".output"))
		if err == nil {
			_, err = binary.Decode(text, binary.LittleEndian, &outputs[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

// AwaitOutputs waits until each sink has had at least so many tuples.
func (j Jobs) AwaitOutputs(ctx context.Context, topology string, count int64) (outputs []Output, err error) {
	err = j.c.Await(ctx, "the jobs' output", func() (err error) {
		outputs, err = j.Outputs(topology)
		for _, output := range outputs {
			if output.Count < count {
				return fmt.Errorf("they have %v", outputs)
			}
		}
		return err
	})
	return outputs, err
}

// Merge runs `stormbridge merge` in the cluster's folder.
func (c *Cluster) Merge(ctx context.Context, arguments ...string) (printed string, err error) {
	command := exec.CommandContext(ctx, c.binary, append([]string{"merge"}, arguments...)...)
	command.Dir = c.Dir
	out, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, out)
	}
	return string(out), err
}

// FluxMain is the main class and the arguments that submit a Flux file.
func FluxMain(file string) []string {
	return []string{"org.apache.storm.flux.Flux", "--remote", "--no-splash", "--no-detail", file}
}

// StormJar is `storm jar` in the cluster's folder. For "", the jar is that of the samples.
func (c *Cluster) StormJar(ctx context.Context, jar string, mainAndArgs ...string) error {
	return c.runClient(ctx, append([]string{"-Dstorm.jar=" + cmp.Or(jar, c.samplesJar)}, mainAndArgs...)...)
}

// ReadWithFlux gives what Flux's own parser makes of each file, when it is run in a folder.
func (c *Cluster) ReadWithFlux(ctx context.Context, folder, classpath, filter string, files ...string) (readings []string, err error) {
	command := exec.CommandContext(ctx, javaBinary(), quickStart[0], "-Dfile.encoding=UTF-8", "-cp", c.daemonLib+"/*:"+c.harnessJar+":"+classpath, "stormbridge.harness.FluxReading", filter)
	for i, file := range files {
		command.Args = append(command.Args, file, c.path(fmt.Sprint("reading-", i)))
	}
	command.Dir = folder
	if out, err := command.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, Tail(string(out), 30))
	}
	for i := range files {
		text, readErr := os.ReadFile(c.path(fmt.Sprint("reading-", i)))
		readings, err = append(readings, string(text)), errors.Join(err, readErr)
	}
	return readings, err
}
