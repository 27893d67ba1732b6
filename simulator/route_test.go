package simulator

import "slices"

func (w world) placeOfWorker(worker int) Place {
	return Place{worker, w.MachineOf[worker], w.fleet.Machines[w.MachineOf[worker]].RackIndex}
}

func (w world) place(executor int) Place { return w.placeOfWorker(w.WorkerOf[executor]) }

func (w world) executors(component int) []int {
	var executors []int
	for executor, owner := range w.graph.ComponentOf {
		if owner == component {
			executors = append(executors, executor)
		}
	}
	return executors
}

// naiveRoute follows every pair of executors, as GrouperFactory reads. It gives the flow's share for each pair.
func (w world) naiveRoute(flow Flow, visit func(sender, receiver int, share float64)) {
	senders, receivers := w.executors(flow.From), w.executors(flow.To)
	scopes := map[Routing][]Level{
		Nearest:     {WorkerLevel, MachineLevel, RackLevel},
		WorkerOrAll: {WorkerLevel},
	}[flow.Routing]
	if flow.Routing == First {
		receivers = receivers[:1]
	}
	for _, sender := range senders {
		targets := receivers
		for _, level := range scopes {
			if near := slices.DeleteFunc(slices.Clone(receivers), func(r int) bool { return w.place(r)[level] != w.place(sender)[level] }); len(near) > 0 {
				targets = near
				break
			}
		}
		for _, receiver := range targets {
			visit(sender, receiver, 1/float64(len(senders)*len(targets)))
		}
	}
}
