package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

const fluxJob = `%s
spouts:
- {id: read, className: Read, %s}
bolts:
- {id: parse, className: Parse, %s}
- {id: write, className: Write}
streams:
- {from: read, to: parse, grouping: {type: SHUFFLE}}
- {from: parse, to: write, grouping: {type: SHUFFLE}}
`

func TestMerges(t *testing.T) {
	var cases []struct {
		Name, A, B, Vouch                    string
		Added                                map[string]string `yaml:",inline"`
		Files, Leaves                        map[string]string
		Args, Prints, Refuses, Writes, Never []string
	}
	text, err := os.ReadFile("testdata/merges.yaml")
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &cases))
	t.Setenv("SECRET", "hunter2")
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			files := map[string]string{
				"a.yaml": fmt.Sprintf(fluxJob, c.A, c.Added["read_a"], c.Added["parse_a"]), "b.yaml": fmt.Sprintf(fluxJob, c.B, c.Added["read_b"], c.Added["parse_b"]),
			}
			if c.Vouch != "none" {
				files["merged.vouch.yaml"] = cmp.Or(c.Vouch, "classes: {Read: broadcast, Parse: pure}")
			}
			for _, all := range []map[string]string{files, c.Files} {
				for name, content := range all {
					require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
				}
			}
			printed, err := run(t, "", append([]string{"merge", "a.yaml", "b.yaml", "-o", "merged.yaml"}, c.Args...)...)
			written, _ := os.ReadFile("merged.yaml")
			if len(c.Refuses) > 0 {
				require.Error(t, err)
				printed += err.Error()
				after, _ := filepath.Glob("*")
				assert.Len(t, after, len(files)+len(c.Files), "nothing is written")
			} else {
				require.NoError(t, err)
				reversed, err := run(t, "", append([]string{"merge", "b.yaml", "a.yaml", "-o", "merged.yaml"}, c.Args...)...)
				require.NoError(t, err, reversed)
				again, _ := os.ReadFile("merged.yaml")
				assert.Equal(t, string(written), string(again), "the order of the jobs does not matter")
			}
			for _, words := range append(c.Prints, c.Refuses...) {
				assert.Contains(t, printed, words)
			}
			for _, words := range c.Writes {
				assert.Contains(t, string(written), words)
			}
			for _, words := range c.Never {
				assert.NotContains(t, printed+string(written), words)
			}
			for name, words := range c.Leaves {
				left, _ := os.ReadFile(name)
				assert.Contains(t, string(left), words)
			}
		})
	}
}

func TestTheDocsShowWhatAMergePrints(t *testing.T) {
	page, err := os.ReadFile("../../docs/merge.md")
	require.NoError(t, err)
	out := filepath.Join(t.TempDir(), "merged.yaml")
	t.Chdir("../../examples/merge")
	printed, err := run(t, "", "merge", "clicks.yaml", "fraud.yaml", "--vouch", "vouch.yaml", "-o", out)
	require.NoError(t, err)
	assert.Contains(t, string(page), strings.ReplaceAll(printed, out, "merged.yaml"))
}
