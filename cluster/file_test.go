package cluster_test

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"stormbridge/cluster"
)

const sample = `format: 1
supervisors:
  - {id: s1, ports: [6700, 6701], meta: {price: "0.30"}}
  - {id: "02", rack: "1.10", ports: [6700], cpu: 0, blacklisted: true}
topologies:
  - id: orders
    config: {topology.workers: 2}
    components:
      - {id: read, kind: spout, executors: 2}
      - {id: parse, executors: 2, cpu_used: [62, 20]}
    streams:
      - {from: read, to: parse}
    workers:
      - {supervisor: s1, port: 6700, executors: {read: [0], parse: [0, 1]}}
`

func read(t *testing.T, name, text string) *cluster.Snapshot {
	t.Helper()
	snapshot, err := cluster.ReadSnapshot(name, strings.NewReader(text))
	require.NoError(t, err)
	return snapshot
}

func edit(t *testing.T, old, replacement string) string {
	t.Helper()
	require.Contains(t, sample, old)
	return strings.Replace(sample, old, replacement, 1)
}

func TestDefaults(t *testing.T) {
	snapshot := read(t, "a.yaml", sample)
	assert.Equal(t, cluster.RulesDefault, snapshot.Rules)
	first, second := snapshot.Supervisors[0], snapshot.Supervisors[1]
	assert.Equal(t, []any{"s1", 400.0, 4096.0, 0.3}, []any{first.HostName(), first.CPU, first.MemoryMB, first.PricePerHour()})
	assert.Zero(t, second.CPU, "a zero that is written stays zero")
	assert.Equal(t, cluster.Component{ID: "parse", Kind: cluster.Bolt, Executors: 2, CPU: 10, OnHeapMB: 128, CPUUsed: []float64{62, 20}},
		snapshot.Topologies[0].Components[1])
	assert.Equal(t, cluster.Stream{From: "read", To: "parse", Name: "default", Grouping: cluster.Shuffle}, snapshot.Topologies[0].Streams[0])
}

func TestWrittenFilesReadBack(t *testing.T) {
	want := read(t, "a.yaml", strings.ReplaceAll(sample, "parse", `"no"`))
	var asJSON, asYAML bytes.Buffer
	require.NoError(t, cluster.WriteJSON(&asJSON, want))
	require.NoError(t, cluster.WriteYAML(&asYAML, want))
	assert.Equal(t, want, read(t, "a.json", asJSON.String()))
	assert.Equal(t, want, read(t, "a.yaml", asYAML.String()))
}

func TestFilesAsPeopleSaveAndTypeThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)
	want := read(t, "a.yaml", sample)
	for name, text := range map[string]string{
		"Windows line ends":   strings.ReplaceAll(sample, "\n", "\r\n"),
		"a byte order mark":   "\ufeff" + sample,
		"UTF-16":              utf16,
		"document markers":    "---\n" + sample + "---\n",
		"nothing quoted":      strings.ReplaceAll(sample, `"`, ""),
		"yes for true":        edit(t, "true", "yes"),
		"a quoted setting":    edit(t, "workers: 2", `workers: "2"`),
		"a field left empty":  edit(t, "executors: 2}", "executors: 2, cpu: }"),
		"a whole conf":        edit(t, "workers: 2", "workers: 2, db.password: hunter2, topology.debug: true"),
		"numbers spelled out": edit(t, "[6700, 6701]", `[6700.0, "6701"]`),
		"capitals":            edit(t, "kind: spout", "kind: SPOUT"),
		"a merge key":         edit(t, "kind: spout,", "<<: {kind: spout},"),
	} {
		assert.Equal(t, want, read(t, "snapshot", text), name)
	}
}

func TestErrorsNameFileFieldAndCause(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"", "is empty"},
		{"- a list", "the top level: want a map, got a list"},
		{sample + "---\nformat: 1", "line 15: a second YAML document"},
		{sample + "format: 1", `line 15: mapping key "format" already defined at line 1`},
		{"```yaml\nformat: 1\n```", "line 1 is a Markdown fence"},
		{edit(t, "  - id: orders", "\t- id: orders"), "line 6 is indented with a tab"},
		{edit(t, "format: 1", "format:\u00a01"), "line 1 has a non-breaking space"},
		{"{\n\"format\": 1,\n\"rules\": \"ras\",\n}", "line 3, in the top level: not valid JSON"},
		{edit(t, "format: 1", ""), "format: is required"},
		{edit(t, "format: 1", "format: 2\nnovelty: 1"), "format: this stormbridge reads format 1, not 2"},
		{edit(t, "format: 1", "format: 1\nrules: fair"), `rules: want default or ras, got "fair"`},
		{edit(t, "cpu: 0", "cpus: 0"), `supervisors[1].cpus: unknown field (did you mean "cpu"?)`},
		{edit(t, "cpu: 0", "cpu: four"), "supervisors[1].cpu: want a number, got \"four\""},
		{edit(t, "cpu: 0", "cpu: -1"), `supervisors["02"].cpu: want a number from 0`},
		{edit(t, "cpu: 0", "cpu: .inf"), "line 4: cpu: want a finite number"},
		{edit(t, `"02"`, "s1"), `supervisors["s1"].id: is used twice`},
		{edit(t, "ports: [6700], ", ""), `supervisors["02"].ports: is required`},
		{edit(t, "6701", "6700"), "ports: 6700 is listed twice"},
		{edit(t, "6701", "~"), "supervisors[0].ports[1]: want a whole number, got no value"},
		{edit(t, "0.30", "0,30"), `supervisors["s1"].meta.price: want a price per hour such as 0.34, got "0,30"`},
		{edit(t, "workers: 2", "workers: many"), `topologies["orders"].config.topology.workers: want a number`},
		{edit(t, "workers: 2", "worker: 2"), `config.topology.worker: unknown setting (did you mean "topology.workers"?)`},
		{edit(t, "topology.workers: 2", "topology: {workers: 2}"), "keys are flat"},
		{edit(t, "topology.workers: 2", "stormbridge.heap.follows.packing: false"), "move it to the top-level config"},
		{edit(t, "spout, executors: 2", "spout"), `components["read"].executors: is required`},
		{edit(t, "spout, executors: 2", "spout, executors: 2.5"), "components[0].executors: want a whole number, got 2.5"},
		{edit(t, "spout, executors: 2", "spout, executors: 2000000000"), "executors: want 0 to 100000"},
		{edit(t, "spout, executors: 2", "spout, executors: 2, tasks: 1"), "tasks: 1 is fewer than its 2 executors"},
		{edit(t, "[62, 20]", "[62, 20, 1]"), "cpu_used: want one number, or one for each of its 2 executors, got 3"},
		{edit(t, "to: parse", "to: prase"), `streams[0].to: the topology has no component "prase" (did you mean "parse"?)`},
		{edit(t, "to: parse", "to: parse, grouping: hash"), "streams[0].grouping: want one of"},
		{edit(t, "read: [0]", "read: [2]"), "workers[0].executors: \"read\" has 2 executors, counted from 0, so there is no number 2"},
		{edit(t, "read: [0]", "read: [0, 0]"), "is placed twice"},
		{sample + "      - {supervisor: s1, port: 6700, executors: {read: [1]}}", `workers[1].port: s1:6700 already holds a worker of "orders"`},
	} {
		_, err := cluster.ReadSnapshot("what-if", strings.NewReader(c.text))
		if assert.ErrorContains(t, err, c.want) {
			assert.True(t, strings.HasPrefix(err.Error(), "what-if: "), err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestInputPastTheLimitIsRefused(t *testing.T) {
	_, err := cluster.ReadText(io.Reader(endless{}), 1<<20)
	require.EqualError(t, err, "is past the limit of 1 MiB")

	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for level := '1'; level <= '9'; level++ {
		bomb += strings.NewReplacer("N", string(level), "P", string(level-1)).Replace("aN: &aN [*aP, *aP, *aP, *aP, *aP, *aP, *aP, *aP]\n")
	}
	var keys strings.Builder
	for number := range 5001 {
		fmt.Fprintln(&keys, number, ": 1")
	}
	for name, c := range map[string]struct{ text, want string }{
		"aliases.yaml":     {bomb, "3000000 values"},
		"long-text.yaml":   {"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 9000) + "]", "16 MiB"},
		"own-alias.yaml":   {"a: &a [*a]", "100 levels"},
		"list.yaml":        {"[" + strings.Repeat("1,", 3_000_001) + "]", "3000000 values"},
		"keys.yaml":        {keys.String(), "line 1: 5001 keys in one map"},
		"supervisors.json": {`{"supervisors": [` + strings.Repeat("{},", 500_000), "500000 maps"},
		"ports.json":       {`{"supervisors": [{"ports": [` + strings.Repeat("1,", 5_000_001), "5000000 values"},
		"topologies.json":  {`{"format": 1, "topologies": [` + strings.Repeat("{},", 10_000) + "{}]}", "topologies: 10001 is past"},
		"streams.json":     {`{"format": 1, "topologies": [{"id": "t", "components": [], "streams": [` + strings.Repeat("{},", 20_000) + "{}]}]}", "streams: 20001 is past"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := cluster.ReadSnapshot(name, strings.NewReader(c.text))
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, err, c.want, name)
		assert.Less(t, (after.TotalAlloc-before.TotalAlloc)>>20, uint64(100), "%s, in MiB", name)
	}
}
