package testbed_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/advise"
	"stormbridge/flux"
	"stormbridge/testbed"
)

func TestMerge(t *testing.T) {
	t.Parallel()
	const tuples = 500
	l := newLiveWith(t, testbed.Options{Supervisors: map[string]testbed.Conf{"only": {"supervisor.slots.ports": make([]any, 4)}}})
	l.DaemonConf = testbed.Conf{"executor.metrics.frequency.secs": 1}
	jobs, err := l.WriteJobs(2, 4, 2, 10)
	l.must(errors.Join(err, jobs.Steer(tuples, 0), l.StartDaemon(l.ctx), l.Start(l.ctx, nil)))
	var apart []testbed.Output

	l.step("the daemon finds the work that two running jobs both do", func() {
		for _, file := range jobs.Files {
			l.must(l.StormJar(l.ctx, "", testbed.FluxMain(file)...))
		}
		apart, err = jobs.AwaitOutputs(l.ctx, "", tuples)
		l.must(err)
		assert.NotEqual(l.t, apart[0], apart[1])
		l.await("advice on it", func() error {
			all, err := testbed.VerbJSON[[]advise.Advice](l.ctx, l.Cluster, "advise")
			if i := slices.IndexFunc(all, func(a advise.Advice) bool { return a.Code == advise.DuplicatedWork }); i >= 0 {
				assert.Contains(l.t, all[i].Text, "job1, job2 each run the same step0, step1, step2;")
				return nil
			}
			return errors.Join(err, fmt.Errorf("there is %v", all))
		})
	})
	merge := func(output string, inputs ...string) {
		printed, err := l.Merge(l.ctx, append(inputs, "-o", output, "--vouch", jobs.Vouches, "--workers", "1")...)
		l.must(err)
		assert.Contains(l.t, printed, "Operators 12->9")
	}
	l.step("Flux runs their merged file, and each job's output is the same", func() {
		merge("flux.yaml", jobs.Files...)
		l.must(l.StormJar(l.ctx, "", testbed.FluxMain("flux.yaml")...))
		merged, err := jobs.AwaitOutputs(l.ctx, "flux", tuples)
		l.must(err)
		assert.Equal(l.t, apart, merged)
	})
	l.step("so it is when they are captured as jars and merged", func() {
		for _, file := range jobs.Files {
			l.must(l.StormJar(l.ctx, "", append([]string{"stormbridge.merge.Capture"}, testbed.FluxMain(file)...)...))
		}
		merge("java.jar", "job1.job.jar", "job2.job.jar")
		for _, jar := range []string{"job1.job.jar", "java.jar"} {
			info, err := os.Stat(filepath.Join(l.Dir, jar))
			l.must(err)
			assert.Equal(l.t, fs.FileMode(0o600), info.Mode(), "it holds the conf")
		}
		l.must(l.StormJar(l.ctx, "java.jar", "stormbridge.merge.Submit"))
		merged, err := jobs.AwaitOutputs(l.ctx, "java", tuples)
		l.must(err)
		assert.Equal(l.t, apart, merged)
	})
}

var fluxFolder = flag.String("flux", "../flux/testdata/faithful", "a folder of Flux files for TestFluxReadsAMergeAsItReadsTheJob")

// The filter has the folder's own properties, and 1 for any other placeholder. Files of another folder may be refused.
func TestFluxReadsAMergeAsItReadsTheJob(t *testing.T) {
	l, isOurs := newLive(t, nil), strings.HasPrefix(*fluxFolder, "../flux/")
	t.Setenv("SECRET", "hunter2")
	folder, err := filepath.Abs(*fluxFolder)
	require.NoError(t, err)
	var files, resources []string
	var filter []byte
	isJob, placeholder := regexp.MustCompile(`(?m)^(spouts|includes|topologySource):`), regexp.MustCompile(`\$\{([\w.-]+)}`)
	require.NoError(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		text, _ := flux.ReadFile(path)
		switch {
		case entry.IsDir() && entry.Name() == "resources":
			resources = append(resources, path)
		case filepath.Ext(path) == ".properties" && !strings.Contains(string(text), "{{"):
			filter = fmt.Appendf(filter, "\n%s\n\n", text)
		case isJob.Match(text):
			files = append(files, path)
			for _, found := range placeholder.FindAllSubmatch(text, -1) {
				filter = append(fmt.Appendf(nil, "%s=1\n", found[1]), filter...)
			}
		}
		return err
	}))
	require.NotEmpty(t, files)
	filterFile, merged, classpath := filepath.Join(l.Dir, "filter"), filepath.Join(l.Dir, "merged.yaml"), strings.Join(resources, ":")
	require.NoError(t, os.WriteFile(filterFile, filter, 0o600))
	for _, file := range files {
		t.Run(strings.TrimPrefix(file, folder+"/"), func(t *testing.T) {
			_, err := l.Merge(l.ctx, file, "-o", merged, "--filter", filterFile, "--env-filter", "--classpath", classpath)
			if err != nil && !isOurs {
				t.Skip("refused: ", err)
			}
			require.NoError(t, err)
			readings, err := l.ReadWithFlux(l.ctx, filepath.Dir(file), classpath, filterFile, file, merged)
			if err != nil && !isOurs && strings.Contains(err.Error(), "Unable to find property 'config'") {
				t.Skip("merged, but only Storm 3's Flux reads a component's config")
			}
			require.NoError(t, err)
			assert.Contains(t, readings[0], "spout ")
			assert.Equal(t, readings[0], readings[1])
		})
	}
}
