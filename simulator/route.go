package simulator

// scopeState is one flow in one place. Amounts are shares of the flow.
type scopeState struct {
	// receivers is the weight of those that are here.
	receivers float64
	// pooled is what senders spread over the receivers here, and escaping what those here spread more widely.
	pooled, escaping float64
	// The workers of those receivers, and of the pooled senders.
	receiving, sending peers
}

// zoneScope is the part of a scope that lies in one zone. Shuffle knows nothing of zones.
type zoneScope struct {
	level    Level
	at, zone int
}

func (e *Evaluator) inZone(level Level, place *Place) zoneScope {
	return zoneScope{level, place[level], e.fleet.Machines[e.machines[place[MachineLevel]].index].ZoneIndex}
}

// hops are the shares of a flow that cross each boundary.
type hops [Boundaries]float64

// leastBusyShare is the share of the input below which a flow keeps no connection busy.
const leastBusyShare = 0.02

// route sends a flow as Storm would, and books what that costs each executor, worker, machine and rack. It works
// from counts in each place, so its time follows the executors and not their pairs.
func (e *Evaluator) route(index int) {
	g := e.graph
	flow := &g.Flows[index]
	from, to := &g.Components[flow.From], &g.Components[flow.To]
	senders, receivers := e.executors[from.FirstExecutor:][:from.Executors], e.executors[to.FirstExecutor:][:g.Receivers(flow)]
	evenShare := 1 / float64(len(receivers))
	weightOf := func(receiver int) float64 {
		switch {
		case flow.completes:
			return g.keyShare[to.FirstExecutor+receiver] * e.pace[to.FirstExecutor+receiver]
		case flow.keyed:
			return g.keyShare[to.FirstExecutor+receiver]
		}
		return evenShare
	}
	for i := range receivers {
		place, weight := &receivers[i].place, weightOf(i)
		for level := range Boundaries {
			scope := &e.scopes[level][place[level]]
			scope.receivers += weight
			scope.receiving |= 1 << (place[WorkerLevel] & 63)
		}
		e.scopes[wholeCluster][0].receiving |= 1 << (place[WorkerLevel] & 63)
	}
	e.scopes[wholeCluster][0].receivers = 1
	if e.zoneReceivers != nil {
		clear(e.zoneReceivers)
		for i := range receivers {
			e.zoneReceivers[e.inZone(RackLevel, &receivers[i].place)] += weightOf(i)
			e.zoneReceivers[e.inZone(wholeCluster, &receivers[i].place)] += weightOf(i)
		}
	}

	costs := flowCosts{
		flow.TuplesPerSec, flow.TuplesPerSec * flow.BytesPerTuple,
		e.costs.SerialiseCPU(flow.TuplesPerSec, flow.BytesPerTuple), e.costs.TransferCPU(flow.TuplesPerSec, flow.BytesPerTuple), 0,
	}
	if flow.TuplesPerSec >= leastBusyShare*g.InputPerSec {
		costs.busy = ^peers(0)
	}
	var crossing hops
	inflow := e.components[flow.From].inflow
	for i := range senders {
		// An executor emits in proportion to what it gets.
		share := g.keyShare[from.FirstExecutor+i] * e.pace[from.FirstExecutor+i]
		if inflow > 0 && !e.EvenSenders {
			share = senders[i].inflow / inflow
		}
		if share > 0 {
			e.send(&senders[i], share, flow.Routing, &costs, &crossing)
		}
	}
	for i := range receivers {
		share := e.receive(&receivers[i], weightOf(i), &costs)
		if !flow.completes {
			receivers[i].inflow += share * flow.TuplesPerSec
		}
		if flow.Routing.IsLocal() && !flow.completes {
			receivers[i].loadFactor += (share/evenShare - 1) * flow.TuplesPerSec / to.Inflow
		}
	}
	if !flow.completes {
		e.components[flow.To].inflow += flow.TuplesPerSec
	}
	e.flowHops[index] = crossing
	e.TransferCPU += 2 * crossing[WorkerLevel] * costs.transferCPU
	e.forget(senders)
	e.forget(receivers)
}

// flowCosts are for the whole flow, were all of it to leave its workers.
type flowCosts struct {
	tuplesPerSec, bytesPerSec float64
	serialiseCPU, transferCPU float64
	// busy is all workers, or none if the flow is too thin to keep a connection busy.
	busy peers
}

func (e *Evaluator) send(sender *executorState, share float64, routing Routing, costs *flowCosts, crossing *hops) {
	place, reach := &sender.place, WorkerLevel
	for !routing.stopsAt(reach) || e.scopes[reach][place[reach]].receivers == 0 {
		reach++
	}
	pool := &e.scopes[reach][place[reach]]
	pool.pooled += share
	if reach == WorkerLevel {
		return
	}
	var leaving hops
	perReceiver := share / pool.receivers
	for level := range reach {
		scope := &e.scopes[level][place[level]]
		scope.escaping += share
		leaving[level] = max(0, share-perReceiver*scope.receivers)
		crossing[level] += leaving[level]
	}
	if e.zoneReceivers != nil && reach >= RackLevel {
		e.zoneBytesPerSec += max(0, share-perReceiver*e.zoneReceivers[e.inZone(reach, place)]) * costs.bytesPerSec
	}
	worker := &e.workers[place[WorkerLevel]]
	pool.sending |= 1 << (place[WorkerLevel] & 63)
	worker.to |= pool.receiving & costs.busy
	worker.sent += leaving[WorkerLevel] * costs.tuplesPerSec
	worker.WorkCPU += leaving[WorkerLevel] * costs.transferCPU
	sender.serialiseCPU += leaving[WorkerLevel] * costs.serialiseCPU
	e.machines[place[MachineLevel]].out += leaving[MachineLevel] * costs.bytesPerSec
	e.racks[place[RackLevel]].out += leaving[RackLevel] * costs.bytesPerSec
}

// receive gives the executor's share of the flow.
func (e *Evaluator) receive(receiver *executorState, weight float64, costs *flowCosts) (share float64) {
	if weight == 0 {
		return 0
	}
	place := &receiver.place
	worker := &e.workers[place[WorkerLevel]]
	var entering hops
	for level := wholeCluster; level >= WorkerLevel; level-- {
		scope := &e.scopes[level][place[level]]
		if level != wholeCluster {
			entering[level] = max(0, share-weight*scope.escaping)
		}
		if scope.pooled > 0 {
			share += weight * scope.pooled / scope.receivers
			worker.from |= scope.sending & costs.busy
		}
	}
	worker.received += entering[WorkerLevel] * costs.tuplesPerSec
	worker.WorkCPU += entering[WorkerLevel] * costs.transferCPU
	e.machines[place[MachineLevel]].in += entering[MachineLevel] * costs.bytesPerSec
	e.racks[place[RackLevel]].in += entering[RackLevel] * costs.bytesPerSec
	return share
}

func (e *Evaluator) forget(executors []executorState) {
	for i := range executors {
		for level, at := range &executors[i].place {
			e.scopes[level][at] = scopeState{}
		}
	}
}
