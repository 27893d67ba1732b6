package insight

import (
	"fmt"
	"slices"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/policy/merge"
	"stormbridge/scheduler"
)

// SharedFate is what every merge costs.
const SharedFate = "Merged jobs share acks and back-pressure: a tuple that fails in one is replayed to all that share its spout, and the slowest sets the pace."

// Merge says what a merge did.
type Merge struct {
	Output string           `json:"output"`
	Before Footprint        `json:"before"`
	After  Footprint        `json:"after"`
	Shared []Shared         `json:"shared"`
	Apart  []merge.Unshared `json:"apart"`
	// IsMeasured is set if the simulated CPU of every job rests on measurements.
	IsMeasured bool     `json:"measured"`
	Orphans    []string `json:"orphans"`
	Notes      []string `json:"notes"`

	Jobs     []cluster.Topology `json:"-"`
	Topology cluster.Topology   `json:"-"`
}

// Footprint counts no acker.
type Footprint struct {
	Operators int `json:"operators"`
	Executors int `json:"executors"`
	Workers   int `json:"workers"`
	// SimulatedCPU is in points. It has each topology in one worker, and so does not depend on a placement.
	SimulatedCPU float64 `json:"simulated_cpu"`
}

// Shared is an operator that stands for several.
type Shared struct {
	Name      string   `json:"name"`
	Executors int      `json:"executors"`
	Operators []string `json:"operators"`
}

// DescribeMerge leaves Output and Notes to the caller.
func DescribeMerge(name string, m *merge.Merged) *Merge {
	d := &Merge{Apart: m.Unshared(), Orphans: m.Orphans(), After: Footprint{Operators: len(m.Nodes), Workers: m.Workers}}
	d.Jobs, d.Topology = m.Topologies(name)
	d.Before.Executors, d.After.Executors = m.Executors()
	for i := range m.Jobs {
		d.Before.Operators, d.Before.Workers = d.Before.Operators+len(m.Jobs[i].Operators), d.Before.Workers+max(1, m.Jobs[i].Workers)
	}
	for _, n := range m.Nodes {
		if len(n.Members) > 1 {
			shared := Shared{Name: n.Name, Executors: n.Executors}
			for _, member := range n.Members {
				shared.Operators = append(shared.Operators, m.Label(member))
			}
			slices.Sort(shared.Operators)
			d.Shared = append(d.Shared, shared)
		}
	}
	d.IsMeasured = !slices.ContainsFunc(d.Jobs, func(t cluster.Topology) bool { return t.Basis().Code != cluster.BasisMeasured })
	topologies := append([]cluster.Topology{d.Topology}, d.Jobs...)
	points := make([]float64, len(topologies))
	parallel.Do(len(topologies), func(i int) { points[i] = simulatedCPU(topologies[i]) })
	d.Before.SimulatedCPU, d.After.SimulatedCPU = cluster.PerExecutor(points[1:]).Total(), points[0]
	return d
}

func simulatedCPU(t cluster.Topology) (points float64) {
	const ample = 1e9
	worker := cluster.Worker{Slot: cluster.Slot{Supervisor: "any", Port: 1}, Executors: make(cluster.Executors, len(t.Components))}
	t.Components = slices.Clone(t.Components)
	for i := range t.Components {
		c := &t.Components[i]
		if c.ID == cluster.AckerID {
			c.Executors = 1 // As Storm gives one worker.
		}
		for executor := range c.Executors {
			worker.Executors[c.ID] = append(worker.Executors[c.ID], executor)
		}
	}
	t.Workers = []cluster.Worker{worker}
	return scheduler.SimulateBriefly(&cluster.Snapshot{
		Format: cluster.Format, Rules: cluster.RulesDefault, Topologies: []cluster.Topology{t},
		Supervisors: []cluster.Supervisor{{ID: worker.Supervisor, Ports: []int{worker.Port}, CPU: ample, MemoryMB: ample}},
	}).Supervisors[0].CPU
}

// Summary is for people.
func (m *Merge) Summary() string {
	basis := "declared figures; --snapshot gives measured ones"
	if m.IsMeasured {
		basis = "measurements"
	}
	return fmt.Sprintf("Operators %d->%d, executors %d->%d, workers %d->%d. Simulated CPU %.0f->%.0f points, a saving of %.0f%%, from %s.",
		m.Before.Operators, m.After.Operators, m.Before.Executors, m.After.Executors, m.Before.Workers, m.After.Workers,
		m.Before.SimulatedCPU, m.After.SimulatedCPU, 100*(1-m.After.SimulatedCPU/max(m.Before.SimulatedCPU, 1e-9)), basis)
}
