// Package scenariofile runs the scenario files of a package's tests.
package scenariofile

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// RunAll makes a subtest of each YAML document in testdata. An unknown field fails.
func RunAll[T any](t *testing.T, subtest func(*T) (name string, run func(*testing.T))) {
	paths, err := filepath.Glob("testdata/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		for document := range bytes.SplitSeq(text, []byte("\n---\n")) {
			var scenario T
			decoder := yaml.NewDecoder(bytes.NewReader(document))
			decoder.KnownFields(true)
			require.NoError(t, decoder.Decode(&scenario), path)
			name, run := subtest(&scenario)
			t.Run(strings.TrimSuffix(filepath.Base(path), ".yaml")+"/"+name, run)
		}
	}
}
