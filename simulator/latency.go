package simulator

const (
	// fullUtilisation stands for any that is higher, so that waits stay finite.
	fullUtilisation = 0.95
	// spinWakeMillis is half of the kernel's timer slack, which is the shortest sleep.
	spinWakeMillis = 0.04
	// A spout that has emitted sleeps, and sees no ack until it wakes.
	spoutWakeMillis = 1
)

// waitFactor is a tuple's time in a queue and in service, against that in service alone (M/D/1).
func waitFactor(utilisation float64) float64 {
	utilisation = min(utilisation, fullUtilisation)
	return 1 + utilisation/(2*(1-utilisation))
}

// treeMillis is the time along the slowest path from a spout, through the ackers and back. Slowdown is what full
// machines do to service, and throttled the share of time for which quotas stop them.
func (e *Evaluator) treeMillis(queued bool, slowdown, throttled float64) (slowest float64) {
	g := e.graph
	wakeMillis := g.settings.BoltSleepMillis / 2
	if g.settings.BoltsSpin {
		wakeMillis = spinWakeMillis
	}
	for i := range e.components {
		e.components[i].doneMillis = 0
	}
	for i := range g.Flows {
		flow, crossing := &g.Flows[i], &e.flowHops[i]
		to := &e.components[flow.To]
		millis := e.components[flow.From].doneMillis + crossing[WorkerLevel]*e.costs.HopMillis + crossing[MachineLevel]*throttled*e.costs.ThrottledHopMillis
		if flow.completes {
			millis += spoutWakeMillis
		} else {
			service := to.serviceMillis * slowdown
			if queued {
				service *= waitFactor(to.busiest)
			}
			millis += wakeMillis + service
			to.doneMillis = max(to.doneMillis, millis)
		}
		slowest = max(slowest, millis)
	}
	return slowest
}

// pendingUtilisation is the share of a spout's window that the input fills, by Little's law. A rate that is only
// assumed says nothing of that.
func (e *Evaluator) pendingUtilisation(treeMillis float64) (utilisation float64) {
	g := e.graph
	for i := range g.Flows {
		if flow := &g.Flows[i]; flow.completes && g.settings.MaxSpoutPending > 0 && g.HasRates {
			spout := &g.Components[flow.To]
			window := g.mostPending(spout) / float64(spout.Executors)
			for i := spout.FirstExecutor; i < spout.FirstExecutor+spout.Executors; i++ {
				utilisation = max(utilisation, flow.TuplesPerSec*g.keyShare[i]*e.pace[i]*treeMillis/1000/window)
			}
		}
	}
	return utilisation
}

// mostPending is the most tuples that a spout component has in flight. Storm's setting is for each task.
func (g *Graph) mostPending(spout *Component) float64 {
	return g.settings.MaxSpoutPending * float64(max(spout.Tasks, spout.Executors))
}
