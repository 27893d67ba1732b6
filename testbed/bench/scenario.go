// Package bench runs topologies flat out and at a fixed rate on the testbed, under Storm's schedulers and ours.
package bench

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"math"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"stormbridge/testbed"
)

//go:embed scenarios
var scenarioFiles embed.FS

// Scenario is some topologies on some machines. Every scheduler gets the same.
type Scenario struct {
	Name string `yaml:"-"`
	// Cores is each host's CPU quota. The hosts named far-* are behind a link of LinkMbps each way.
	Cores    map[string]float64
	LinkMbps float64 `yaml:"link_mbps"`
	App      string
	// Copies of the topology run at once, and their throughput is summed. The default is one.
	Copies     int
	Components []Component
	Conf       testbed.Conf
	// PacedTuplesPerSec is each copy's input while latency and CPU are measured.
	PacedTuplesPerSec int `yaml:"paced_tuples_per_s"`
	// RASTunings are what an operator would try. The best in its first run counts as tuned RAS.
	RASTunings map[string]testbed.Conf `yaml:"ras_tunings"`
}

// Component sizes a spout or a bolt. Only a chain reads more than the executors.
type Component struct {
	ID           string `json:"id"`
	Executors    int    `json:"executors"`
	Grouping     string `json:"grouping"`
	Work         int    `json:"work"`
	Copies       int    `json:"copies"`
	PayloadBytes int    `json:"payload_bytes" yaml:"payload_bytes"`
}

// Scenarios reads the benchmark's scenarios, in the order of their names.
func Scenarios() ([]*Scenario, error) {
	paths, err := fs.Glob(scenarioFiles, "scenarios/*.yaml")
	if err != nil {
		return nil, err
	}
	var scenarios []*Scenario
	for _, file := range paths {
		text, err := scenarioFiles.ReadFile(file)
		if err != nil {
			return nil, err
		}
		scenario := &Scenario{Name: strings.TrimSuffix(path.Base(file), ".yaml"), Copies: 1}
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		decoder.KnownFields(true)
		if err := decoder.Decode(scenario); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		scenarios = append(scenarios, scenario)
	}
	return scenarios, nil
}

// TopologyNames names the copies.
func (s *Scenario) TopologyNames() []string {
	var names []string
	for number := range s.Copies {
		names = append(names, fmt.Sprint(s.Name, "-", string(rune('a'+number))))
	}
	return names
}

const (
	// A machine of standardCores declares Storm's default capacity, as a supervisor does whatever its container has.
	// The others declare in proportion.
	standardCores       = 0.45
	standardDeclaredCPU = 400
	slotsEach           = 4
)

func (s *Scenario) supervisors() map[string]testbed.Conf {
	confs := map[string]testbed.Conf{}
	for host, cores := range s.Cores {
		confs[host] = testbed.Conf{"supervisor.cpu.capacity": math.Round(cores / standardCores * standardDeclaredCPU), "supervisor.slots.ports": make([]any, slotsEach)}
	}
	return confs
}
