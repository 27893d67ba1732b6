package compare

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"stormbridge/cluster"
)

func readAll[T any](folder, pattern string) (all []T, err error) {
	paths, err := filepath.Glob(filepath.Join(folder, pattern))
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s has no %s", folder, pattern)
	}
	all = make([]T, len(paths))
	for i := 0; err == nil && i < len(paths); i++ {
		var text []byte
		if text, err = os.ReadFile(paths[i]); err == nil {
			if err = json.Unmarshal(text, &all[i]); err != nil {
				err = fmt.Errorf("%s: %w", paths[i], err)
			}
		}
	}
	return all, err
}

// publicCase has a slot on each machine, and neither ackers, nor spinning, nor a lack of memory.
func publicCase(t cluster.Topology, machinesCPU []float64) *Case {
	t.ID, t.Config = "graph", cluster.Config{cluster.KeyWorkers: float64(len(machinesCPU)), cluster.KeyPackedHeapMB: 1e6, cluster.KeyBoltSpins: 0.0}
	snapshot := &cluster.Snapshot{Format: cluster.Format, Rules: cluster.RulesDefault, Topologies: []cluster.Topology{t}}
	for i, cpu := range machinesCPU {
		snapshot.Supervisors = append(snapshot.Supervisors, cluster.Supervisor{
			ID: fmt.Sprint("machine-", i), Ports: []int{6700}, CPU: 400, MemoryMB: 1e6, Measured: cluster.MeasuredMachine{CPU: cpu},
		})
	}
	return caseOf(snapshot)
}

func operator(number int, isSource bool, cpu float64) cluster.Component {
	c := cluster.Component{ID: fmt.Sprint("operator-", number), Kind: cluster.Bolt, Executors: 1, CPU: 1, OnHeapMB: 256, CPUUsed: cluster.PerExecutor{cpu}}
	if isSource {
		c.Kind = cluster.Spout
	}
	return c
}

// DREAM reads a clone of xiangni/DREAM. A device is one core, and a payload is taken to be in KB.
func DREAM(folder string) (cases []*Case, err error) {
	const deviceLoad = 250_000
	graphs, err := readAll[struct {
		Operators []struct {
			IsSource bool    `json:"is_source"`
			CPU      float64 `json:"cpu"`
			Payload  float64 `json:"payload"`
			Weight   float64 `json:"weight"`
		} `json:"operators"`
		Connections []struct {
			From        int     `json:"from_vertex"`
			To          int     `json:"to_vertex"`
			Selectivity float64 `json:"selectivity"`
		} `json:"connections"`
		TuplesPerSec float64 `json:"event_rate"`
		Devices      int     `json:"num_vms"`
	}](folder, "dataset/graph_*.json")
	if err != nil {
		return nil, err
	}
	for _, g := range graphs {
		var t cluster.Topology
		for i, o := range g.Operators {
			t.Components = append(t.Components, operator(i, o.IsSource, 100*o.CPU*o.Weight/deviceLoad))
		}
		for _, c := range g.Connections {
			from := g.Operators[c.From]
			t.Streams = append(t.Streams, cluster.Stream{
				From: t.Components[c.From].ID, To: t.Components[c.To].ID, Name: fmt.Sprint("to-", c.To), Grouping: cluster.None,
				TuplesPerSec: new(g.TuplesPerSec * from.Weight * c.Selectivity), BytesPerTuple: new(1000 * from.Payload),
			})
		}
		cases = append(cases, publicCase(t, slices.Repeat([]float64{100}, g.Devices)))
	}
	return cases, nil
}

// TATA reads a clone of Shawn-Hx/TATA, and pairs each validation graph with the clusters that have as many slots as its widest
// operator has tasks, or a few more. A slot is a machine. The set has no rates, so each stream gets 1,000 tuples a second.
func TATA(folder string) (cases []*Case, err error) {
	const mostSpareSlots = 3
	graphs, err := readAll[struct {
		Tasks []struct {
			Operator int     `json:"vertex_id"`
			IsSource bool    `json:"is_source"`
			CPU      float64 `json:"cpu"`
		} `json:"operators"`
		Edges []struct {
			From int `json:"from_id"`
			To   int `json:"to_id"`
		} `json:"edges"`
	}](folder, "dsp_dataset/valid/graph_*.json")
	if err != nil {
		return nil, err
	}
	clusters, err := readAll[[]struct {
		CPU float64 `json:"cpu"`
	}](folder, "resource_dataset/resource_*.json")
	if err != nil {
		return nil, err
	}
	for _, g := range graphs {
		var t cluster.Topology
		indexOf, isJoined, widest := map[int]int{}, map[[2]int]bool{}, 1
		for _, task := range g.Tasks {
			if index, isKnown := indexOf[task.Operator]; isKnown {
				t.Components[index].Executors++
				widest = max(widest, t.Components[index].Executors)
			} else {
				indexOf[task.Operator], t.Components = len(t.Components), append(t.Components, operator(task.Operator, task.IsSource, task.CPU))
			}
		}
		for _, edge := range g.Edges {
			if pair := [2]int{indexOf[g.Tasks[edge.From].Operator], indexOf[g.Tasks[edge.To].Operator]}; !isJoined[pair] {
				isJoined[pair] = true
				t.Streams = append(t.Streams, cluster.Stream{From: t.Components[pair[0]].ID, To: t.Components[pair[1]].ID, Name: "default", Grouping: cluster.None, TuplesPerSec: new(1000.0)})
			}
		}
		for _, slots := range clusters {
			var machinesCPU []float64
			for _, slot := range slots {
				machinesCPU = append(machinesCPU, slot.CPU)
			}
			if len(slots) >= widest && len(slots) <= widest+mostSpareSlots {
				cases = append(cases, publicCase(t, machinesCPU))
			}
		}
	}
	return cases, nil
}
