package layout

import (
	"stormbridge/cluster"
	"stormbridge/simulator"
)

// Crowding counts Storm's own executors that are in a worker beyond their component's even share. Ackers are free to
// go where they cost least once it is known what they cost. Counts is scratch, with a place for every worker.
func Crowding(g *simulator.Graph, p simulator.Placement, workers int, counts []int) (crowding int) {
	for i := range g.Components {
		c := &g.Components[i]
		if !cluster.IsSystemID(c.ID) || c.ID == cluster.AckerID && g.IsMeasured() {
			continue
		}
		clear(counts)
		for _, worker := range p.WorkerOf[c.FirstExecutor:][:c.Executors] {
			if counts[worker]++; counts[worker] > (c.Executors+workers-1)/workers {
				crowding++
			}
		}
	}
	return crowding
}
