package start

import (
	"math"

	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// SendersApart poses the problem again, for starts that keep narrow senders away from their receivers. It
// returns nil if there are none.
//
// Shuffle feeds only the nearest receivers. With too few senders to put one in each worker, the receivers that
// share a place with one take everything and the rest starve. No single move cures that, since each receiver
// that leaves makes it worse for those that stay, until the last.
func SendersApart(p *layout.Problem, workers int) *layout.Problem {
	apart, found := *p, false
	apart.Apart = make([]layout.Apart, len(p.Graph.Components))
	for _, flow := range p.Graph.Flows {
		senders, receivers := p.Graph.Components[flow.From].Executors, p.Graph.Components[flow.To].Executors
		if flow.Routing.IsLocal() && senders < workers && 2*senders <= receivers {
			from, to := &apart.Apart[flow.From], &apart.Apart[flow.To]
			from.Components, to.Components = append(from.Components, flow.To), append(to.Components, flow.From)
			from.IsSender, found = true, true
		}
	}
	if !found || !p.Uses(layout.Slices) {
		return nil
	}
	return &apart
}

// LeastMachines is how many of the largest machines the topology would fill.
func LeastMachines(p *layout.Problem) int {
	_, _, request := p.Unplaced()
	least := float64(layout.NoLimit)
	for i := range p.Others.Machines {
		least = min(least, p.Others.Machines[i].Capacity.DominantShare(request[:simulator.MemoryMB+1]))
	}
	return int(math.Ceil(least))
}
