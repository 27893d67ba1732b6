package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/renameio/v2"

	"stormbridge/cluster"
	"stormbridge/flux"
	"stormbridge/internal/parallel"
	"stormbridge/nimbusclient/jobjar"
	"stormbridge/policy/merge"
)

// jobFiles are Flux files or captured jars, once read.
type jobFiles struct {
	jobs []cluster.Job
	// paths are all that were read.
	paths, notes []string
	opened       []io.Closer
	save         func(path, name string, m *merge.Merged) error
}

func (f *jobFiles) close() {
	for _, file := range f.opened {
		file.Close()
	}
}

func (f *jobFiles) openJar(path string) (*zip.Reader, error) {
	jar, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return nil, fmt.Errorf("%s: it is not a jar, or is cut short", path)
	} else if err != nil {
		return nil, err
	}
	f.paths, f.opened = append(f.paths, path), append(f.opened, jar)
	return &jar.Reader, nil
}

func isJar(path string) bool { return strings.EqualFold(filepath.Ext(path), ".jar") }

func (f *jobFiles) readJars(paths []string) error {
	var jobs []*jobjar.Job
	for _, path := range paths {
		jar, err := f.openJar(path)
		if err != nil {
			return err
		}
		job, err := jobjar.Read(jar)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		jobs, f.jobs = append(jobs, job), append(f.jobs, job.Job)
	}
	f.save = func(path, name string, m *merge.Merged) error {
		file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o600)) // It holds the jobs' conf.
		if err != nil {
			return err
		}
		defer file.Cleanup() //nolint:errcheck // It only matters after another error.
		if err := jobjar.Write(file, name, m, jobs); err != nil {
			return err
		}
		return file.CloseAtomicallyReplace()
	}
	return nil
}

// fluxOptions are Flux's own.
type fluxOptions struct {
	filters   []string
	usesEnv   bool
	classpath string
}

// readFilters gives properties by job file, with "" for the rest.
func (f *jobFiles) readFilters(filters, paths []string) (map[string]map[string]string, error) {
	byJob := map[string]map[string]string{}
	for _, filter := range filters {
		job, path, isForOne := strings.Cut(filter, "=")
		if _, err := os.Stat(filter); !isForOne || err == nil {
			job, path = "", filter
		} else if job = filepath.Clean(job); !slices.ContainsFunc(paths, func(other string) bool { return filepath.Clean(other) == job }) {
			return nil, fmt.Errorf("--filter %s: %s is not among the jobs", filter, job)
		}
		if byJob[job] != nil {
			return nil, fmt.Errorf("--filter %s: a job has one filter; give each its own as JOB.yaml=FILE", filter)
		}
		text, err := flux.ReadFile(path)
		if err == nil {
			byJob[job], err = flux.ReadProperties(text)
		}
		if f.paths = append(f.paths, path); err != nil {
			return nil, fmt.Errorf("--filter %s: %w", filter, err)
		}
	}
	return byJob, nil
}

func (f *jobFiles) readFlux(paths []string, options fluxOptions) error {
	filters, err := f.readFilters(options.filters, paths)
	if err != nil {
		return err
	}
	var classpath []flux.Root
	for _, path := range filepath.SplitList(options.classpath) {
		root := flux.Root{FS: os.DirFS(path), Path: path}
		if isJar(path) {
			if root.FS, err = f.openJar(path); err != nil {
				return err
			}
		}
		classpath = append(classpath, root)
	}
	jobs, errs := make([]*flux.Job, len(paths)), make([]error, len(paths))
	parallel.Do(len(paths), func(i int) {
		filter := flux.Filter{Properties: filters[""]}
		if own := filters[filepath.Clean(paths[i])]; own != nil {
			filter.Properties = own
		}
		if options.usesEnv {
			filter.Environment = os.LookupEnv
		}
		jobs[i], errs[i] = flux.Read(paths[i], filter, classpath)
	})
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for _, job := range jobs {
		f.jobs, f.paths, f.notes = append(f.jobs, job.Job), append(f.paths, job.Files...), append(f.notes, job.Notes...)
	}
	unfilled, err := flux.Unfilled(jobs)
	if len(unfilled) > 0 {
		f.notes = append(f.notes, "these have no value here, and are taken to have one for all jobs: "+cluster.Some(unfilled))
	}
	f.save = func(path, name string, m *merge.Merged) error {
		text, err := flux.Write(name, m, jobs)
		if err != nil {
			return err
		} else if utf8.RuneCount(bytes.TrimSpace(text)) > flux.MaxCharacters {
			f.notes = append(f.notes, fmt.Sprintf("Flux will not read a file of more than %d characters; merge fewer jobs", flux.MaxCharacters))
		}
		return saveFile(path, text)
	}
	return err
}

// refuseToOverwrite also knows an input by a link, or by another spelling.
func refuseToOverwrite(outputs, inputs []string) error {
	for i, output := range outputs {
		existing, err := os.Stat(output)
		for _, other := range slices.Concat(inputs, outputs[:i]) {
			isSame := filepath.Clean(other) == filepath.Clean(output)
			if err == nil && !isSame {
				info, err := os.Stat(other)
				isSame = err == nil && os.SameFile(existing, info)
			}
			if isSame {
				return fmt.Errorf("%s would overwrite %s, which the merge needs; choose another name", output, other)
			}
		}
	}
	return nil
}
