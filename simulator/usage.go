package simulator

import "slices"

// Usage is what a worker or a machine is asked for at the measured input. CPU is on cores of speed 1.
type Usage struct {
	// WorkCPU grows with the input. IdleCPU follows the clock: spinning, waking and flushing.
	WorkCPU, IdleCPU float64
	// leastIdleCPU is what is left of the idling on a machine that is full. It grows with the input.
	leastIdleCPU float64
	bytesPerSec
}

type bytesPerSec struct{ in, out float64 }

func (u *Usage) add(other Usage, times float64) {
	u.WorkCPU += times * other.WorkCPU
	u.IdleCPU += times * other.IdleCPU
	u.bytesPerSec.add(other.bytesPerSec, times)
	u.leastIdleCPU += times * other.leastIdleCPU
}

func (b *bytesPerSec) add(other bytesPerSec, times float64) {
	b.in += times * other.in
	b.out += times * other.out
}

// Footprint is what one topology asks of a fleet, which the others' estimates must allow for.
type Footprint struct {
	machines []machineState
	racks    []rackState
}

// NewFootprint simulates a placement. One that is incomplete is taken to send nothing.
func NewFootprint(g *Graph, f *Fleet, p Placement) (footprint Footprint) {
	if len(p.MachineOf) > 0 && p.Complete() {
		e := NewEvaluator(g, f, len(p.MachineOf))
		e.Evaluate(p)
		return Footprint{e.machines, e.racks}
	}
	for executor, worker := range p.WorkerOf {
		if worker != Unplaced {
			footprint.machines = append(footprint.machines, machineState{Usage: Usage{WorkCPU: g.CPU[executor], IdleCPU: f.Costs.SleepCPU}, index: p.MachineOf[worker]})
		}
	}
	return footprint
}

// AddFootprints puts them on the fleet, or takes them off for a sign of -1.
func (f *Fleet) AddFootprints(sign int, footprints ...Footprint) {
	f.usage, f.rackBytes = slices.Clone(f.usage), slices.Clone(f.rackBytes)
	for _, footprint := range footprints {
		for _, machine := range footprint.machines {
			f.usage[machine.index].add(machine.Usage, float64(sign))
		}
		for _, rack := range footprint.racks {
			f.rackBytes[rack.index].add(rack.bytesPerSec, float64(sign))
		}
	}
}

// UtilisationWith is that of a machine's CPU and link with more on them, for a placement that is not complete. busiest is
// the utilisation of the busiest thread.
func (f *Fleet) UtilisationWith(machine int, workCPU, idleCPU, busiest, bytesEachWay float64) (cpu, link float64) {
	m, all := &f.Machines[machine], f.usage[machine]
	all.add(Usage{workCPU, idleCPU, idleCPU * busiest * f.Costs.AwakeFactor, bytesPerSec{bytesEachWay, bytesEachWay}}, 1)
	if m.linkBytesPerSec > 0 {
		link = max(all.in, all.out) / m.linkBytesPerSec
	}
	return f.Costs.utilisation(&all, m.CPUPoints), link
}

// RackLinkBytesPerSec is 0 unless a rack's link can fill.
func (f *Fleet) RackLinkBytesPerSec() float64 { return f.rackLinkBytesPerSec }

// Usage sums the footprints on a machine.
func (f *Fleet) Usage(machine int) Usage { return f.usage[machine] }
