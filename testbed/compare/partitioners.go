package compare

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Partitioner is a program that reads a graph in METIS's format, and writes a block for each vertex.
type Partitioner struct {
	Name, Program string
	arguments     func(graph, blocks, output string) []string
}

// Partitioners are the peers. Each keeps its own bound on imbalance, of 3%.
var Partitioners = []Partitioner{
	{"KaHIP, strong", "kaffpa", func(graph, blocks, output string) []string {
		return []string{graph, "--k=" + blocks, "--preconfiguration=strong", "--output_filename=" + output}
	}},
	{"METIS", "gpmetis", func(graph, blocks, _ string) []string { return []string{graph, blocks} }},
}

// Partition tries every count of blocks, and keeps the best by the simulator. The time is that of the slowest call.
func (p Partitioner) Partition(ctx context.Context, c *Case) (best Quality, took time.Duration, err error) {
	folder, err := os.MkdirTemp("", "stormbridge-graph-")
	if err != nil {
		return best, 0, err
	}
	defer os.RemoveAll(folder)
	graph := filepath.Join(folder, "graph")
	if err := os.WriteFile(graph, c.executorGraph(), 0o600); err != nil {
		return best, 0, err
	}
	best = c.onMachines(make([]int, len(c.Graph.CPU)))
	for blocks := 2; blocks <= len(c.Fleet.Machines); blocks++ {
		output, started := fmt.Sprint(graph, ".part.", blocks), time.Now()
		if said, err := exec.CommandContext(ctx, p.Program, p.arguments(graph, strconv.Itoa(blocks), output)...).CombinedOutput(); err != nil {
			return best, 0, fmt.Errorf("%s: %w: %s", p.Program, err, said)
		}
		took = max(took, time.Since(started))
		blockOf, err := readBlocks(output)
		if err != nil {
			return best, 0, err
		}
		best = best.best(c.onMachines(blockOf))
	}
	return best, took, nil
}

func readBlocks(path string) (blockOf []int, err error) {
	text, err := os.ReadFile(path)
	for word := range strings.FieldsSeq(string(text)) {
		block, err := strconv.Atoi(word)
		if err != nil {
			return nil, err
		}
		blockOf = append(blockOf, block)
	}
	return blockOf, err
}

// executorGraph weighs each vertex by its CPU, and each edge by its even share of the tuples between two components.
func (c *Case) executorGraph() []byte {
	g := c.Graph
	between, heaviest := map[[2]int]float64{}, 0.0
	for _, flow := range g.Flows {
		pair := [2]int{min(flow.From, flow.To), max(flow.From, flow.To)}
		between[pair] += flow.TuplesPerSec / float64(g.Components[flow.From].Executors*g.Components[flow.To].Executors)
		heaviest = max(heaviest, between[pair])
	}
	var lines []byte
	ends := 0
	for executor, from := range g.ComponentOf {
		lines = fmt.Append(lines, 1+int(10*g.CPU[executor]))
		for other, to := range g.ComponentOf {
			if weight := between[[2]int{min(from, to), max(from, to)}]; weight > 0 && other != executor {
				lines, ends = fmt.Appendf(lines, " %d %d", other+1, 1+int(1000*weight/heaviest)), ends+1
			}
		}
		lines = append(lines, '\n')
	}
	return fmt.Appendf(nil, "%d %d 11\n%s", len(g.CPU), ends/2, lines)
}
