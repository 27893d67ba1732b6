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

// slowdown is what busy machines do to service, by the topology's work on each.
func (e *Evaluator) slowdown() (mean float64) {
	for i := range e.machines {
		mean += waitFactor(e.machines[i].utilisation) * e.machines[i].WorkCPU
	}
	return mean / max(e.usage.WorkCPU, Slack)
}

// excessDemand is the share by which work and idling pass a machine's CPU, at a multiple of the input, as a tuple that
// crosses between machines meets it. The threads are then stopped in turn, and idling alone can do that to a small
// quota. With more cores, one comes free sooner.
func (e *Evaluator) excessDemand(input float64) (mean float64) {
	bytesPerSec := 0.0
	for i := range e.machines {
		m := &e.machines[i]
		mean += max(0, m.working*input+m.idling-1) / max(1, m.cores) * (m.in + m.out)
		bytesPerSec += m.in + m.out
	}
	return mean / max(bytesPerSec, Slack)
}

// treeMillis is the time along the slowest path from a spout, through the ackers and back.
func (e *Evaluator) treeMillis(queued bool, slowdown, excessDemand float64) (slowest float64) {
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
		millis := e.components[flow.From].doneMillis + crossing[WorkerLevel]*e.costs.HopMillis + crossing[MachineLevel]*excessDemand*e.costs.StoppedHopMillis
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

// pendingUtilisation is the share of a spout's window that the input fills, by Little's law.
func (e *Evaluator) pendingUtilisation(windowPerMilli, excessDemand float64) float64 {
	if windowPerMilli == 0 {
		return 0
	}
	return windowPerMilli * e.treeMillis(false, 1, excessDemand)
}

// WindowPerMilli is the share of its window that the busiest spout emits in a millisecond. A rate that is only assumed
// says nothing of that. pace is by executor, or nil if each spout keeps its share.
func (g *Graph) WindowPerMilli(pace []float64) (share float64) {
	if g.settings.MaxSpoutPending <= 0 || !g.HasRates {
		return 0
	}
	for i := range g.Flows {
		if flow := &g.Flows[i]; flow.completes {
			spout := &g.Components[flow.To]
			window := g.mostPending(spout) / float64(spout.Executors)
			for i := spout.FirstExecutor; i < spout.FirstExecutor+spout.Executors; i++ {
				tuplesPerSec := flow.TuplesPerSec * g.keyShare[i]
				if pace != nil {
					tuplesPerSec *= pace[i]
				}
				share = max(share, tuplesPerSec/1000/window)
			}
		}
	}
	return share
}

// mostPending is the most tuples that a spout component has in flight. Storm's setting is for each task.
func (g *Graph) mostPending(spout *Component) float64 {
	return g.settings.MaxSpoutPending * float64(max(spout.Tasks, spout.Executors))
}
