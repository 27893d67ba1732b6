package jobjar

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"maps"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/nimbusclient/internal/stormthrift"
	"stormbridge/policy/merge"
)

// object is in Java's stream format as far as a merge looks: tags, and texts after their lengths.
func object(classes []string, texts ...string) *stormthrift.ComponentObject {
	stream := []byte{0xac, 0xed, 0, 5}
	for _, class := range classes {
		stream = append(binary.BigEndian.AppendUint16(append(stream, 0x73, 0x72), uint16(len(class))), class...)
	}
	for _, text := range texts {
		stream = append(binary.BigEndian.AppendUint16(append(stream, 0x74), uint16(len(text))), text...)
	}
	return &stormthrift.ComponentObject{SerializedJava: stream}
}

func built(t testing.TB, group, parseConf string) string {
	from := func(id, conf string) *stormthrift.ComponentCommon {
		return &stormthrift.ComponentCommon{
			Inputs: map[*stormthrift.GlobalStreamId]*stormthrift.Grouping{{ComponentID: id, StreamID: "default"}: {Fields: []string{}}}, JSONConf: &conf,
		}
	}
	text, err := thrift.NewTSerializer().WriteString(t.Context(), &stormthrift.StormTopology{
		Spouts: map[string]*stormthrift.ComponentSpec{"read": {ComponentObject: object([]string{"Read"}, "group.id", group), Common: &stormthrift.ComponentCommon{}}},
		Bolts: map[string]*stormthrift.ComponentSpec{
			"parse": {ComponentObject: object([]string{"org.apache.storm.topology.BasicBoltExecutor", "Parse"}), Common: from("read", parseConf)},
			"write": {ComponentObject: object([]string{"org.apache.storm.topology.StatefulBoltExecutor", "Write"}), Common: from("parse", "{}")},
		},
	})
	require.NoError(t, err)
	return text
}

func jarOf(t testing.TB, entries ...map[string]string) *zip.Reader {
	var out bytes.Buffer
	jar, all := zip.NewWriter(&out), map[string]string{}
	for _, some := range entries {
		maps.Copy(all, some)
	}
	for name, content := range all {
		entry, err := jar.Create(name)
		require.NoError(t, err)
		_, _ = entry.Write([]byte(content))
	}
	require.NoError(t, jar.Close())
	return open(t, out.Bytes())
}

func open(t testing.TB, content []byte) *zip.Reader {
	jar, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	return jar
}

func mergeJars(t *testing.T, a, b map[string]string) (*merge.Merged, *zip.Reader, error) {
	var jobs []*Job
	for name, entries := range map[string]map[string]string{"a": a, "b": b} {
		job, err := Read(jarOf(t, map[string]string{nameEntry: name, confEntry: "{}", topologyEntry: built(t, name, "{}")}, entries))
		require.NoError(t, err)
		jobs = append(jobs, job)
	}
	m, err := merge.Merge([]cluster.Job{jobs[0].Job, jobs[1].Job}, merge.Vouches{
		Classes: map[string]merge.Vouch{"Read": merge.Grouped, "Parse": merge.Pure}, Offsets: map[string]merge.Vouch{"b.read": merge.Keep},
	})
	require.NoError(t, err)
	var out bytes.Buffer
	if err := Write(&out, "merged", m, jobs); err != nil {
		return nil, nil, err
	}
	return m, open(t, out.Bytes()), nil
}

func entry(t *testing.T, jar *zip.Reader, name string) string {
	content, err := readEntry(jar, name)
	require.NoError(t, err)
	return string(content)
}

func TestAMergedJarHasOneTopologyAndAllClasses(t *testing.T) {
	m, jar, err := mergeJars(t, map[string]string{
		confEntry: `{"id": 9007199254740993, "ratio": 1.0, "storm.zookeeper.topology.auth.payload": "1:2", "topology.kryo.register": ["A"]}`,
		"A.class": "a", "Both.class": "same", "META-INF/services/Codec": "A", "META-INF/MANIFEST.MF": "a", "META-INF/A.SF": "signed",
	}, map[string]string{
		confEntry:     `{"id": 9007199254740993, "ratio": 1.0, "storm.zookeeper.topology.auth.payload": "3:4", "topology.kryo.register": [{"B": "S"}]}`,
		topologyEntry: built(t, "b", `{"topology.component.resources.map": {"onheap.memory.mb": 512}}`),
		"B.class":     "b", "Both.class": "same", "META-INF/services/Codec": "B", "META-INF/MANIFEST.MF": "b",
	})
	require.NoError(t, err)
	assert.Equal(t, `{"id":9007199254740993,"ratio":1.0,"topology.kryo.register":["A",{"B":"S"}],"topology.workers":2}`, entry(t, jar, confEntry)) //nolint:testifylint // The spelling matters.
	assert.Equal(t, "a b A\nB\n", entry(t, jar, "A.class")+" "+entry(t, jar, "B.class")+" "+entry(t, jar, "META-INF/services/Codec"))
	_, err = jar.Open("META-INF/A.SF")
	require.Error(t, err)
	assert.Contains(t, m.Orphans(), "the checkpointed state of a.write, b.write, which is kept by component name and task id")

	merged, err := Read(jar)
	require.NoError(t, err)
	require.Len(t, merged.Operators, 4)
	parse, read := merged.Operators[0], merged.Operators[1]
	assert.Equal(t, cluster.NewTrait("group.id", "b"), read.ConsumerGroup)
	assert.Equal(t, cluster.Size{Executors: 1, OnHeapMB: 512}, parse.Size)
	assert.Equal(t, []any{read.ID, cluster.Global, parse.ID}, []any{parse.Inputs[0].From, parse.Inputs[0].Grouping, merged.Operators[3].Inputs[0].From})
}

func TestJarsThatDisagreeAreRefused(t *testing.T) {
	_, _, err := mergeJars(t, map[string]string{"com/Lib.class": "1.0"}, map[string]string{"com/Lib.class": "2.0"})
	require.ErrorContains(t, err, "com/Lib.class (a and b)")
	_, err = Read(jarOf(t, map[string]string{"A.class": "a"}))
	require.ErrorContains(t, err, "stormbridge.merge.Capture")
}

func FuzzTopology(f *testing.F) {
	f.Add(built(f, "a", `{"topology.tasks": 2}`), `{"topology.kryo.register": ["A"]}`)
	f.Fuzz(func(t *testing.T, topology, conf string) {
		job, err := Read(jarOf(t, map[string]string{nameEntry: "a", confEntry: conf, topologyEntry: topology}))
		if err != nil {
			return
		}
		if m, err := merge.Merge([]cluster.Job{job.Job}, merge.Vouches{}); err == nil {
			var out bytes.Buffer
			require.NoError(t, Write(&out, "merged", m, []*Job{job}))
			again, err := Read(open(t, out.Bytes()))
			require.NoError(t, err)
			require.Len(t, again.Operators, len(job.Operators))
		}
	})
}
