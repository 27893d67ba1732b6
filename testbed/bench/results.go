package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"

	"stormbridge/cluster"
)

// Result is one run and what it measured.
type Result struct {
	Key
	Outcome
}

// Results is a file of them, one JSON object to a line.
type Results []Result

// ReadLines reads a file of one JSON object to a line. One that is missing is empty.
func ReadLines[T any](path string) ([]T, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var values []T
	for line := range bytes.Lines(text) {
		var value T
		if err := json.Unmarshal(line, &value); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, len(values)+1, err)
		}
		values = append(values, value)
	}
	return values, nil
}

// WriteLines replaces such a file whole, so that a benchmark stopped at any point resumes from it.
func WriteLines[T any](path string, values []T) error {
	var text bytes.Buffer
	for _, value := range values {
		if err := cluster.WriteJSON(&text, value); err != nil {
			return err
		}
	}
	return renameio.WriteFile(path, text.Bytes(), 0o644)
}

func (r Results) has(key Key) bool {
	return slices.ContainsFunc(r, func(result Result) bool { return result.Key == key })
}

// bestTuning is the one with the most throughput in the first repeat.
func (r Results) bestTuning(scenario string) string {
	best, most := "", -1.0
	for _, result := range r {
		if result.Key == (Key{Scenario: scenario, Contender: TunedRAS, Tuning: result.Tuning, Repeat: 1}) && result.Saturated().Total() > most {
			best, most = result.Tuning, result.Saturated().Total()
		}
	}
	return best
}

// Total sums the topologies' throughput.
func (p *Phase) Total() float64 {
	total := 0.0
	for _, tuplesPerSec := range p.TuplesPerSec {
		total += tuplesPerSec
	}
	return total
}

// Saturated is the phase in which the spouts ran flat out.
func (o *Outcome) Saturated() *Phase { return &o.Phases[0] }

// Paced is the phase at the scenario's fixed rate, which a run with spinning off lacks.
func (o *Outcome) Paced() *Phase { return &o.Phases[1] }
