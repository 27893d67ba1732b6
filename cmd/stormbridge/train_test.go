package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/policy/drl"
)

func TestAWorseModelIsNotPromoted(t *testing.T) {
	folder := t.TempDir()
	from, out := filepath.Join(folder, "untrained.json"), filepath.Join(folder, "ours.json")
	file, err := drl.Untrained(1, 0).File()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(from, file, 0o600))
	const wide = `{"format": 1, "supervisors": [{"id": "a", "ports": [1, 2, 3]}, {"id": "b", "ports": [1, 2, 3]}, {"id": "c", "cpu": 1600, "ports": [1, 2, 3]}],
		"topologies": [{"id": "t", "config": {"topology.workers": 8}, "components": [{"id": "x", "kind": "spout", "executors": 12}, {"id": "y", "executors": 40}], "streams": [{"from": "x", "to": "y"}]}]}`
	text, err := run(t, wide, "train", "-", "--from", from, "--steps", "1", "-o", out)
	assert.Equal(t, exitRefused, exitCode(err))
	assert.Contains(t, text, "where the shipped model has")
	assert.NoFileExists(t, out)
	assert.FileExists(t, filepath.Join(folder, "ours.curve.svg"))

	text, err = run(t, wide, "train", "-", "--from", from, "--steps", "1", "-o", out)
	assert.Equal(t, exitRefused, exitCode(err), err)
	assert.Contains(t, text, "Going on from step 1")
	_, err = run(t, wide, "train", "-", "--from", from, "--steps", "2", "-o", out)
	require.ErrorContains(t, err, "ours.checkpoint.json is of another training")
}

func TestAModelThatIsNoWorseIsWrittenAndPlaces(t *testing.T) {
	const tiny = `{"format": 1, "supervisors": [{"id": "a", "ports": [1]}], "topologies": [{"id": "t", "components": [{"id": "x", "executors": 4}]}]}`
	out := filepath.Join(t.TempDir(), "ours.json")
	text, err := run(t, tiny, "train", "-", "--steps", "1", "-o", out, "--json")
	require.NoError(t, err)
	var result trained
	require.NoError(t, json.Unmarshal([]byte(text), &result))
	assert.True(t, result.Promoted)
	assert.NoFileExists(t, filepath.Join(filepath.Dir(out), "ours.checkpoint.json"))
	model, err := readModel(out, drl.Read)
	require.NoError(t, err)
	assert.NotEqual(t, drl.Shipped().Weights, model.Weights)
	assert.Contains(t, model.MadeBy, "--steps 1 on 1 snapshot, after "+drl.Shipped().MadeBy)
	text, err = run(t, "", "plan", example, "--policy", "drl", "--model", out)
	require.NoError(t, err)
	assert.Contains(t, text, "why: drl")
}

func TestTrainingAndModelsRefuseWithTheCause(t *testing.T) {
	out := filepath.Join(t.TempDir(), "ours.json")
	for want, args := range map[string][]string{
		"orders.yaml is no placer model":  {"plan", example, "--policy", "drl", "--model", example},
		"the policy randommove uses none": {"serve", "--policy", "randommove", "--model", out},
		`got "published"`:                 {"serve", "--policy", "published"},
		"remove it, or name another file": {"train", "-o", example},
		"--steps: want 1 to":              {"train", "--steps", "0", "-o", out},
		"no topology to learn from":       {"train", "-", "-o", out},
		"--out: ":                         {"train", example, "-o", filepath.Join(out, "no", "folder.json")},
	} {
		_, err := run(t, "format: 1", args...)
		require.ErrorContains(t, err, want)
	}
}
