package drl

import (
	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/policy/neural"
	"stormbridge/simulator"
)

// The counts of features. All are shares and ratios, so that what is learned at one size holds at another.
const componentFeatures, machineFeatures, stepFeatures, optionFeatures = 29, 12, 16, 48

// versus is from -1 to 1, and 0 for equal amounts.
func versus(amount, other float64) float32 {
	return float32((amount - other) / (amount + other + simulator.Slack))
}

// part is from 0 to 1, and a half for equal amounts.
func part(amount, other float64) float32 { return float32(amount / (amount + other + simulator.Slack)) }

// signed takes any number to one from -1 to 1.
func signed(amount float64) float32 {
	if amount < 0 {
		return float32(amount / (1 - amount))
	}
	return float32(amount / (1 + amount))
}

func flag(isSet bool) float32 {
	if isSet {
		return 1
	}
	return 0
}

func (in *instance) graphs() (g Graphs) {
	g.Components, g.Near, g.AllComponents = in.taskGraph()
	g.Machines = in.slotGraph()
	inRack := make([]float32, in.racks)
	for _, s := range in.sites {
		inRack[s.rack]++
	}
	for i, s := range in.sites {
		g.ToRack, g.FromRack = append(g.ToRack, neural.Edge{From: i, To: s.rack, Weight: 1 / inRack[s.rack]}), append(g.FromRack, neural.Edge{From: s.rack, To: i, Weight: 1})
		g.AllMachines = append(g.AllMachines, neural.Edge{From: i, Weight: 1 / float32(len(in.sites))})
	}
	return g
}

// taskGraph has a node for each component, whose executors are alike but for their CPU. Neighbours weigh by their traffic.
func (in *instance) taskGraph() (features []float32, near [2][]neural.Edge, whole []neural.Edge) {
	g, executors := in.Graph, float64(len(in.Graph.CPU))
	rackUtilisation := 0.0
	if link := in.Others.RackLinkBytesPerSec(); link > 0 {
		rackUtilisation = g.BytesPerSec() / link
	}
	shared := []float32{
		versus(executors, 32), versus(in.idleCPU, in.meanCPU), versus(in.idleCPU, in.Others.Costs.WorkerCPU), flag(in.isPriced), flag(in.ForPrice),
		versus(in.goal*in.EnoughHeadroom, 1), versus(in.goal, in.busiestThread), versus(float64(in.MaxWorkers), 6), flag(in.LeastWorkers >= in.MaxWorkers),
		part(in.toCome[0].heapMB/in.MaxHeapMB, 3), part(5*g.WindowPerMilli(nil), in.goal), part(rackUtilisation, 4*in.goal),
	}
	for component := range g.Components {
		c := &g.Components[component]
		var cpu, peers [2][2]float64 // by whether it is in, then near
		for _, l := range in.links[component] {
			cpu[int(flag(l.isIn))][int(flag(l.isNear))] += l.cpu
			peers[int(flag(l.isIn))][int(flag(l.isNear))] += l.cpu * float64(g.Components[l.peer].Executors)
		}
		isSink, own := true, float64(c.Executors)
		for _, l := range in.links[component] {
			side := int(flag(l.isIn))
			near[side] = append(near[side], neural.Edge{From: l.peer, To: component, Weight: float32(l.cpu / (cpu[side][0] + cpu[side][1]))})
			isSink = isSink && (l.isIn || isAcker(&g.Components[l.peer]))
		}
		features = append(features,
			flag(c.Kind == cluster.Spout), flag(isSink), flag(isAcker(c)), flag(layout.StaysSpread(g, c)), flag(in.Needs.Components[component].IsChoosy()),
			versus(own, 4), float32(own/executors), float32(c.MeanCPU*own/g.TotalCPU), versus(c.MeanCPU/simulator.CoreCPU, in.goal/2), part(c.MeanCPU, simulator.CoreCPU/2),
			part(c.OnHeapMB, in.MaxHeapMB/4), part(cpu[0][0], in.meanCPU/4), part(cpu[0][1], in.meanCPU/4), part(cpu[1][0], in.meanCPU/4), part(cpu[1][1], in.meanCPU/4),
			versus(peers[0][1], own*cpu[0][1]), versus(peers[1][1], own*cpu[1][1]))
		features = append(features, shared...)
		whole = append(whole, neural.Edge{From: component, Weight: float32(own/executors+c.MeanCPU*own/g.TotalCPU) / 2})
	}
	return features, near, whole
}

// slotGraph has a node for each machine, whose free slots are alike.
func (in *instance) slotGraph() (features []float32) {
	meanSpareCPU, meanPrice := 0.0, 0.0
	for _, s := range in.sites {
		meanSpareCPU += in.spareCPU(s.machine) / float64(len(in.sites))
		meanPrice += in.Others.Machines[s.machine].UnitPrice() / float64(len(in.sites))
	}
	for _, s := range in.sites {
		m, usage, free := &in.Others.Machines[s.machine], in.Others.Usage(s.machine), in.Others.Free(s.machine)
		cpu, link := in.Others.UtilisationWith(s.machine, in.workCPU, in.idleCPU*float64(len(in.Graph.CPU)), in.busiestThread, in.Graph.BytesPerSec()/4)
		features = append(features,
			versus(cpu, 2*in.goal), part(link, 2*in.goal), versus(in.spareCPU(s.machine), meanSpareCPU), versus(m.CPUPoints, 2*simulator.CoreCPU), 4*versus(m.CoreSpeed, 1),
			part(usage.WorkCPU/m.CPUPoints, in.goal), part(usage.IdleCPU, m.CPUPoints), part(max(0, free[simulator.CPU]), in.toCome[0].cpu),
			part(max(0, free[simulator.MemoryMB]), in.toCome[0].memoryMB), part(float64(max(0, in.Others.FreeSlots(s.machine))), 2),
			versus(m.UnitPrice(), meanPrice), flag(m.Price > 0 && in.Others.HostWorkers(s.machine) == 0))
	}
	return features
}

// describeStep appends what is known of the executor at hand, and of the placement so far.
func (e *episode) describeStep(features []float32, step int) []float32 {
	in, executor := e.in, e.in.order[step]
	component, done := e.Graph.ComponentOf[executor], float64(step+1)/float64(len(in.order))
	c, placed, toCome := &e.Graph.Components[component], float64(e.all.shares[component]), in.toCome[step]
	features = append(features, versus(e.Graph.CPU[executor], in.meanCPU), versus(e.Graph.CPU[executor], c.MeanCPU))
	if in.without&LiveSlots != 0 {
		return append(features, make([]float32, stepFeatures-2)...)
	}
	var unserved, weight float64
	for _, l := range in.links[component] {
		if l.isIn && l.isNear {
			unserved, weight = unserved+l.cpu*e.unserved[l.flow], weight+l.cpu
		}
	}
	return append(features,
		float32(done), part(float64(len(in.order)-step-1), 4), float32(placed), part(max(0, 1-placed-in.share[executor])*float64(c.Executors), 1),
		float32(e.InUse)/float32(e.MaxWorkers), part(float64(e.MaxWorkers-e.InUse), 2), part(float64(len(e.usedSites)), 3),
		float32(unserved/(weight+simulator.Slack)), flag(unserved > 1e-4*weight), versus(e.busiest, in.goal), versus(e.spareCPU*in.goal, in.workCPU),
		versus(max(0, e.room.cpu), toCome.cpu), versus(max(0, e.room.memoryMB), toCome.memoryMB),
		versus(float64(e.MaxWorkers)*e.MaxHeapMB*done, in.toCome[0].heapMB))
}

// company sums, over an executor's links of one kind and by their cost, what it would find of its peers in a slot.
type company struct {
	cpu float64
	// These are the peers' shares.
	placed, inWorker, onMachine, inRack float64
	// These are whether there are any.
	anyInWorker, anyOnMachine float64
}

// describeOption appends what the executor would find in a slot, and do to it.
func (e *episode) describeOption(features []float32, step int, o option) []float32 {
	in, executor := e.in, e.in.order[step]
	if features = append(features, flag(o.worker == newWorker)); in.without&LiveSlots != 0 {
		return append(features, make([]float32, optionFeatures-1)...)
	}
	component, index := e.Graph.ComponentOf[executor], in.sites[o.site].machine
	c, m := &e.Graph.Components[component], &e.Fleet.Machines[index]
	worker, machine, rack := e.places(o)
	var even, senders, receivers company
	for i := range in.links[component] {
		l, kind := &in.links[component][i], &even
		if l.isNear && l.isIn {
			kind = &senders
		} else if l.isNear {
			kind = &receivers
		}
		kind.cpu += l.cpu
		kind.placed += l.cpu * float64(e.all.shares[l.peer])
		kind.inRack += l.cpu * float64(rack.shares[l.peer])
		if share := machine.shares[l.peer]; share > 0 {
			kind.onMachine, kind.anyOnMachine = kind.onMachine+l.cpu*float64(share), kind.anyOnMachine+l.cpu
		}
		if share := worker.shares[l.peer]; share > 0 {
			kind.inWorker, kind.anyInWorker = kind.inWorker+l.cpu*float64(share), kind.anyInWorker+l.cpu
		}
	}
	own, inWorker, onMachine := float64(c.Executors), float64(worker.shares[component]), float64(machine.shares[component])
	features = append(features,
		part(even.inWorker, in.meanCPU/16), float32(even.inWorker/(even.placed+simulator.Slack)), float32(even.onMachine/(even.placed+simulator.Slack)),
		float32((even.inRack+senders.inRack)/(even.placed+senders.placed+simulator.Slack)))
	for _, kind := range [...]*company{&senders, &receivers} {
		each, has := 1/(kind.cpu+simulator.Slack), flag(kind.cpu > 0)
		// A shuffle is even when each place has as large a share of the receivers as of the senders.
		features = append(features, float32(kind.inWorker*each), float32(kind.anyInWorker*each), float32(kind.anyOnMachine*each),
			has*signed((kind.inWorker*each-inWorker)*own-0.5), has*signed((kind.onMachine*each-onMachine)*own-0.5))
	}
	threadCPU, sendersHere := e.Graph.CPU[executor]/m.CoreSpeed, senders.inWorker/(senders.cpu+simulator.Slack)
	features = append(features, flag(inWorker == 0), flag(onMachine == 0), part(inWorker*own, 2), float32(inWorker),
		signed(own*(float64(worker.executors)/float64(e.all.executors+1)*float64(e.all.shares[component])-inWorker)),
		versus(threadCPU/simulator.CoreCPU, in.goal), part(threadCPU*sendersHere/(inWorker+in.share[executor])/simulator.CoreCPU, in.goal),
		part(threadCPU*sendersHere/(inWorker+1e-3)/simulator.CoreCPU, in.goal))

	heapMB, isLast := c.OnHeapMB, false
	if o.worker != newWorker {
		heapMB, isLast = heapMB+e.Workers[o.worker].HeapMB, o.worker == e.recent[len(e.recent)-1]
	}
	features = append(features, flag(isLast), part(float64(worker.executors), 6), part(float64(worker.executors*e.MaxWorkers), float64(len(e.WorkerOf))),
		float32(heapMB/max(e.MaxHeapMB, 1)), flag(heapMB < e.MinHeapMB), float32(worker.executors+1)/float32(e.MaxExecutorsPerWorker))

	workCPU, idleCPU, bytesPerSec := e.burden(executor, worker, machine)
	cpu, link := e.Others.UtilisationWith(index, machine.workCPU+workCPU, machine.idleCPU+idleCPU, in.busiestThread, machine.bytesPerSec+bytesPerSec)
	free, spareCPU, toCome := e.Fleet.Free(index), in.spareCPU(index), in.toCome[step]
	fairShare := spareCPU / (e.spareCPU + spareCPU*float64(flag(machine.executors == 0)))
	return append(features, flag(machine.executors == 0), flag(rack.executors == 0), float32(rack.executors)/float32(e.all.executors+1),
		2*versus(cpu, in.goal), 2*versus(max(cpu, link), e.busiest), 2*versus(cpu*in.EnoughHeadroom, 1), part(link, in.goal),
		versus(cpu*in.workCPU, in.goal*(e.all.workCPU+workCPU)), part(workCPU/m.CPUPoints, in.goal/8), part(machine.idleCPU+idleCPU, spareCPU),
		2*versus(machine.workCPU+workCPU, fairShare*(e.all.workCPU+workCPU)), versus(machine.workCPU+workCPU, fairShare*in.workCPU), float32(fairShare),
		part(workCPU-e.Graph.CPU[executor], in.meanCPU/4), part(float64(max(0, e.Fleet.FreeSlots(index))), 2),
		min(part(max(0, free[simulator.CPU]), toCome.cpu), part(max(0, free[simulator.MemoryMB]), toCome.memoryMB)),
		min(part(max(0, free[simulator.CPU]), 4*c.Request[simulator.CPU]), part(max(0, free[simulator.MemoryMB]), 4*c.Request[simulator.MemoryMB])),
		flag(m.Price > 0 && e.Fleet.HostWorkers(index) == 0), 4*versus(m.CoreSpeed, 1))
}
