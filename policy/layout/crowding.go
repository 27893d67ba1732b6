package layout

import (
	"stormbridge/cluster"
	"stormbridge/simulator"
)

// StaysSpread reports whether a component is one of Storm's own, which share no worker while another has none. Ackers
// are free to go where they cost least once it is known what they cost.
func StaysSpread(g *simulator.Graph, c *simulator.Component) bool {
	return cluster.IsSystemID(c.ID) && (c.ID != cluster.AckerID || !g.IsMeasured())
}

// Crowding counts such executors that are in a worker beyond their component's even share.
func (l *Layout) Crowding() (crowding int) {
	for component := range l.Graph.Components {
		if c := &l.Graph.Components[component]; StaysSpread(l.Graph, c) {
			for worker := range l.Workers {
				crowding += max(0, l.Count(worker, component)-(c.Executors+l.InUse-1)/l.InUse)
			}
		}
	}
	return crowding
}
