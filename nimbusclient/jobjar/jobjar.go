// Package jobjar reads the jars that stormbridge.merge.Capture leaves, and writes the one that stormbridge.merge.Submit
// runs. Each is a topology's own jar, with its name, conf and built StormTopology added.
package jobjar

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
	"stormbridge/nimbusclient/internal/stormthrift"
)

// The entries. JobJar.java has the same.
const (
	folder        = "META-INF/stormbridge/"
	nameEntry     = folder + "name"
	confEntry     = folder + "conf.json"
	topologyEntry = folder + "topology.thrift"
)

// maxEntryBytes is far above the 1 MiB that Nimbus takes in a call by default.
const maxEntryBytes = 64 << 20

// Job is a captured topology.
type Job struct {
	cluster.Job
	jar      *zip.Reader
	topology *stormthrift.StormTopology
	// values is by setting: JSON, or a serialised worker hook.
	values [][]byte
}

// Read needs the jar to stay open until Write is done.
func Read(jar *zip.Reader) (*Job, error) {
	name, err := readEntry(jar, nameEntry)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it holds no topology; make one with `storm jar JAR stormbridge.merge.Capture MAIN-CLASS ARGS`")
	}
	confText, confErr := readEntry(jar, confEntry)
	built, builtErr := readEntry(jar, topologyEntry)
	conf, parseErr := nimbusclient.ParseRawConf(string(confText))
	if err := cmp.Or(err, confErr, builtErr, parseErr); err != nil {
		return nil, err
	}
	j := &Job{Job: cluster.Job{Name: string(name)}, jar: jar, topology: &stormthrift.StormTopology{}}
	protocol := thrift.NewTBinaryProtocolConf(thrift.NewTMemoryBuffer(), &thrift.TConfiguration{MaxMessageSize: int32(len(built) + 1)})
	_, _ = protocol.Transport().Write(built) // It is memory.
	if err := j.topology.Read(context.Background(), protocol); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", topologyEntry, err)
	}
	j.Operators = nimbusclient.Operators(j.topology)
	j.addSettings(conf)
	return j, j.check()
}

func readEntry(jar *zip.Reader, name string) ([]byte, error) {
	entry, err := jar.Open(name)
	if err != nil {
		return nil, err
	}
	defer entry.Close()
	content, err := io.ReadAll(io.LimitReader(entry, maxEntryBytes+1))
	if len(content) > maxEntryBytes {
		return nil, fmt.Errorf("%s is past the limit of %d MiB", name, maxEntryBytes>>20)
	}
	return content, err
}

func (j *Job) check() error {
	specs := nimbusclient.Specs(j.topology)
	if len(j.topology.Spouts) == 0 || len(j.topology.StateSpouts) > 0 || len(specs) != len(j.topology.Spouts)+len(j.topology.Bolts) {
		return errors.New("its topology has no spout, or a component that Storm would refuse")
	}
	for _, o := range j.Operators {
		if strings.HasPrefix(o.ID, "$mastercoord-") {
			return errors.New("it is a Trident topology, whose batches and state depend on its components' names, and so cannot be merged")
		} else if specs[o.ID].ComponentObject == nil {
			return fmt.Errorf("its component %s has no object", o.ID)
		}
		for source := range specs[o.ID].Common.Inputs {
			if specs[source.ComponentID] == nil && !cluster.IsSystemID(source.ComponentID) {
				return fmt.Errorf("its bolt %s reads %s, which it does not have", o.ID, source.ComponentID)
			}
		}
	}
	return nil
}

func (j *Job) addSettings(conf nimbusclient.RawConf) {
	isTaken := map[string]bool{}
	add := func(name, list string, value []byte) {
		if !isTaken[name] {
			isTaken[name], j.values = true, append(j.values, value)
			j.Settings = append(j.Settings, cluster.Setting{Trait: cluster.NewTrait(name, string(value)), List: list})
		}
	}
	j.Workers, j.Ackers = *cmp.Or(conf.Count(cluster.KeyWorkers), new(0)), conf.Count(cluster.KeyAckers)
	for _, key := range slices.Sorted(maps.Keys(conf)) {
		var items []jsontext.Value
		switch {
		case cluster.SizesTopology(key), strings.HasPrefix(key, "storm.zookeeper.topology.auth."): // Each submit draws a new secret.
		case cluster.IsAddedTo(key) && json.Unmarshal(conf[key], &items) == nil:
			for _, item := range items {
				class, _, _ := strings.Cut(strings.TrimLeft(string(item), `{"`), `"`)
				add(key+" "+class, key, item)
			}
		default:
			add(key, "", conf[key])
			for i := range j.Operators {
				o := &j.Operators[i]
				o.IsConstrained = o.IsConstrained || cluster.NamesComponents(key) && strings.Contains(string(conf[key]), `"`+o.ID+`"`)
			}
		}
	}
	for _, hook := range j.topology.WorkerHooks {
		add(fmt.Sprintf("%s %x", cluster.WorkerHooks, cluster.Hash(string(hook))[:5]), cluster.WorkerHooks, hook)
	}
}
