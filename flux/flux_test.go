package flux

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/policy/merge"
)

// What is read, written and read again has the same operators, and no value of a placeholder.
func FuzzFlux(f *testing.F) {
	for _, path := range []string{"testdata/faithful/job.yaml", "../examples/merge/clicks.yaml"} {
		text, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(string(text))
	}
	properties, err := ReadProperties([]byte("name=job\nsize=4\nhosts=['a', 'b']\nseveral=1, two"))
	require.NoError(f, err)
	const secret = "\u2603secret"
	filter := Filter{Properties: properties, Environment: func(name string) (string, bool) { return secret, name == "SECRET" }}
	f.Fuzz(func(t *testing.T, text string) {
		// Includes would let it open any path.
		text = strings.NewReplacer("- file: defaults.yaml\n", "- {file: /defaults.yaml, resource: true}\n").Replace(text)
		if strings.Count(text, "file") != strings.Count(text, ", resource: true") || strings.Contains(text, "secret") {
			t.Skip()
		}
		folder := os.DirFS("testdata/faithful")
		resources, _ := fs.Sub(folder, "resources")
		job, err := parse("job.yaml", []byte(text), filter, []Root{{FS: folder}, {FS: resources}})
		if err != nil {
			return
		}
		m, err := merge.Merge([]cluster.Job{job.Job}, merge.Vouches{})
		if err != nil {
			return
		}
		written, err := Write("merged", m, []*Job{job})
		require.NoError(t, err)
		again, err := parse("merged.yaml", written, filter, nil)
		require.NoError(t, err, string(written))
		require.Equal(t, digests(job), digests(again), string(written))
		if !slices.ContainsFunc(m.Nodes, func(n *merge.Node) bool { return strings.Contains(n.Name, secret) }) {
			require.NotContains(t, string(written), secret)
		}
	})
}

func digests(job *Job) (all []cluster.Digest) {
	for _, o := range job.Operators {
		all = append(all, whole("", object{class: o.Class, traits: o.Traits}).Resolved)
	}
	for _, s := range job.Settings {
		all = append(all, s.Resolved)
	}
	slices.Sort(all)
	return all
}
