package jobjar

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
	"stormbridge/nimbusclient/internal/stormthrift"
	"stormbridge/policy/merge"
)

// Write makes the jar of a merge of these jobs, in the same order.
func Write(out io.Writer, name string, m *merge.Merged, jobs []*Job) error {
	copied, made, err := union(m.ByName(), jobs)
	if err != nil {
		return err
	}
	topology := mergedTopology(m, jobs)
	made[nameEntry], made[confEntry] = []byte(name), []byte(addSettings(m, jobs, topology).String())
	if made[topologyEntry], err = thrift.NewTSerializer().Write(context.Background(), topology); err != nil {
		return err
	}
	jar := zip.NewWriter(out)
	for _, entry := range copied {
		if err := jar.Copy(entry); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(made)) {
		entry, err := jar.Create(name)
		if err == nil {
			_, err = entry.Write(made[name])
		}
		if err != nil {
			return err
		}
	}
	return jar.Close()
}

var (
	// dropped are ours, and signatures, which no longer hold.
	dropped = regexp.MustCompile(`^` + folder + `|^META-INF/[^/]*\.(SF|RSA|DSA|EC)$`)
	// paperwork is read by no topology, so the first jar's will do.
	paperwork = regexp.MustCompile(`(?i)^META-INF/(maven/|MANIFEST\.MF$|INDEX\.LIST$)|(^|/)module-info\.class$|^(META-INF/)?(licen[cs]e|notice|dependencies|readme)[^/]*$`)
)

// union refuses a class or a resource that two jars disagree on, since one job would run with the other's.
func union(order []int, jobs []*Job) (copied []*zip.File, services map[string][]byte, err error) {
	type origin struct {
		*zip.File
		job string
	}
	firsts, services := map[string]origin{}, map[string][]byte{}
	var conflicts []string
	for _, i := range order {
		for _, entry := range jobs[i].jar.File {
			switch first, isThere := firsts[entry.Name]; {
			case dropped.MatchString(entry.Name):
			case strings.HasPrefix(entry.Name, "META-INF/services/") && !strings.HasSuffix(entry.Name, "/"):
				providers, err := readEntry(jobs[i].jar, entry.Name)
				if err != nil {
					return nil, nil, fmt.Errorf("the jar of %s: %w", jobs[i].Name, err)
				} else if providers = append(providers, '\n'); !bytes.Contains(append([]byte("\n"), services[entry.Name]...), append([]byte("\n"), providers...)) {
					services[entry.Name] = append(services[entry.Name], providers...)
				}
			case !isThere:
				firsts[entry.Name], copied = origin{entry, jobs[i].Name}, append(copied, entry)
			case (first.CRC32 != entry.CRC32 || first.UncompressedSize64 != entry.UncompressedSize64) && !paperwork.MatchString(entry.Name):
				conflicts = append(conflicts, fmt.Sprintf("%s (%s and %s)", entry.Name, first.job, jobs[i].Name))
			}
		}
	}
	if len(conflicts) > 0 {
		return nil, nil, fmt.Errorf("a topology has one jar, and these differ between the jobs' jars: %s; build them with the same versions", cluster.Some(conflicts))
	}
	return copied, services, nil
}

func mergedTopology(m *merge.Merged, jobs []*Job) *stormthrift.StormTopology {
	merged := &stormthrift.StormTopology{
		Spouts: map[string]*stormthrift.ComponentSpec{}, Bolts: map[string]*stormthrift.ComponentSpec{},
		ComponentToSharedMemory: map[string][]string{}, SharedMemory: map[string]*stormthrift.SharedMemory{},
	}
	for _, n := range m.Nodes {
		own, o := jobs[n.Members[0].Job].topology, m.Operator(n)
		spec, into := own.Bolts[o.ID], merged.Bolts
		if o.Kind == cluster.Spout {
			spec, into = own.Spouts[o.ID], merged.Spouts
		}
		common, names := *spec.Common, map[string]string{}
		for i, input := range o.Inputs {
			names[input.From] = n.Senders[i].Name
		}
		common.Inputs = map[*stormthrift.GlobalStreamId]*stormthrift.Grouping{}
		for source, grouping := range spec.Common.Inputs {
			if name, isOwn := names[source.ComponentID]; isOwn {
				source = &stormthrift.GlobalStreamId{ComponentID: name, StreamID: source.StreamID}
			}
			common.Inputs[source] = grouping
		}
		if n.Size != o.Size {
			nimbusclient.Resize(&common, n.Size)
		}
		into[n.Name] = &stormthrift.ComponentSpec{ComponentObject: spec.ComponentObject, Common: &common}
		for _, name := range own.ComponentToSharedMemory[o.ID] {
			region, other := own.SharedMemory[name], merged.SharedMemory[name]
			if region == nil {
				continue
			} else if other != nil {
				region = &stormthrift.SharedMemory{
					Name: name, OnHeap: max(region.OnHeap, other.OnHeap),
					OffHeapWorker: max(region.OffHeapWorker, other.OffHeapWorker), OffHeapNode: max(region.OffHeapNode, other.OffHeapNode),
				}
			}
			merged.SharedMemory[name], merged.ComponentToSharedMemory[n.Name] = region, append(merged.ComponentToSharedMemory[n.Name], name)
		}
	}
	return merged
}

// addSettings puts worker hooks in the topology, and returns the rest.
func addSettings(m *merge.Merged, jobs []*Job, topology *stormthrift.StormTopology) nimbusclient.RawConf {
	conf, lists := nimbusclient.RawConf{cluster.KeyWorkers: []byte(strconv.Itoa(m.Workers))}, map[string][][]byte{}
	if m.Ackers != nil {
		conf[cluster.KeyAckers] = []byte(strconv.Itoa(*m.Ackers))
	}
	for _, chosen := range m.Settings {
		s, value := jobs[chosen.Job].Settings[chosen.Setting], jobs[chosen.Job].values[chosen.Setting]
		switch s.List {
		case "":
			conf[s.Name] = value
		case cluster.WorkerHooks:
			topology.WorkerHooks = append(topology.WorkerHooks, value)
		default:
			lists[s.List] = append(lists[s.List], value)
		}
	}
	for key, items := range lists {
		conf[key] = fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(",")))
	}
	return conf
}
