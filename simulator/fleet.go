package simulator

import (
	"cmp"
	"slices"

	"stormbridge/cluster"
)

// Machine is a supervisor, with its host and rack numbered.
type Machine struct {
	*cluster.Supervisor
	HostIndex, RackIndex int
	Capacity             Resources
	Slots                int
	Price                float64 // per hour
	// CPUPoints is what its workers can really use, counted on cores of speed 1. It is above zero.
	CPUPoints float64
	// CoreSpeed is that of one core.
	CoreSpeed       float64
	linkBytesPerSec float64
	// Assignable is false for a blacklisted supervisor, and for one that is gone while its workers run on.
	Assignable bool
}

// Fleet is the machines and what is placed on them.
type Fleet struct {
	Machines []Machine
	// ResourceNames names each place of a Resources.
	ResourceNames []string
	Racks, Slots  int
	// Capacity sums that of all machines.
	Capacity Resources
	// MaxUnitPrice is the highest price of a CPU point.
	MaxUnitPrice float64
	Costs        Costs

	rackLinkBytesPerSec float64
	// usage is by machine, and rackBytes by rack. Clones share them, so they are replaced and never changed.
	usage       []Usage
	rackBytes   []bytesPerSec
	indexOf     map[string]int
	free        []float64 // by machine, then resource
	busyCPU     []float64
	workers     []int
	hostWorkers []int
}

// NewFleet numbers the snapshot's machines, with nothing placed on them yet.
func NewFleet(snapshot *cluster.Snapshot) *Fleet {
	f := &Fleet{indexOf: map[string]int{}, ResourceNames: append([]string{"cpu", "memory_mb"}, snapshot.RequestedResources()...)}
	f.Costs, f.rackLinkBytesPerSec = Calibrated.Refined(snapshot.CostFactors), snapshot.RackLinkMbps()*bytesPerMegabit
	usual := usualMachine(snapshot)
	hosts, racks := map[string]int{}, map[string]int{}
	add := func(s *cluster.Supervisor, assignable bool) {
		f.indexOf[s.ID] = len(f.Machines)
		machine := Machine{
			Supervisor: s, HostIndex: number(hosts, s.HostName()), RackIndex: number(racks, s.Rack),
			Capacity: newResources(s.CPU, s.MemoryMB, s.Resources, f.GenericNames()),
			Slots:    len(s.Ports), Price: s.PricePerHour(), Assignable: assignable,
			CoreSpeed: cmp.Or(s.Measured.Speed, usual.speed), linkBytesPerSec: s.LinkMbps() * bytesPerMegabit,
		}
		machine.CPUPoints = max(1, cmp.Or(s.Measured.CPU, s.CPU*usual.realShare)*machine.CoreSpeed)
		f.Machines, f.free = append(f.Machines, machine), append(f.free, machine.Capacity...)
		f.MaxUnitPrice = max(f.MaxUnitPrice, machine.UnitPrice())
	}
	for i := range snapshot.Supervisors {
		add(&snapshot.Supervisors[i], !snapshot.Supervisors[i].Blacklisted)
	}
	for i := range snapshot.Topologies {
		for _, worker := range snapshot.Topologies[i].Workers {
			if _, known := f.indexOf[worker.Supervisor]; !known {
				add(&cluster.Supervisor{ID: worker.Supervisor, CPU: cluster.DefaultSupervisorCPU, MemoryMB: cluster.DefaultSupervisorMemoryMB}, false)
			}
			// A worker on a port that is no longer offered takes none of the ports that are.
			if machine := &f.Machines[f.indexOf[worker.Supervisor]]; !slices.Contains(machine.Ports, worker.Port) {
				machine.Slots++
			}
		}
	}
	f.Racks, f.Capacity = len(racks), f.NewLoad().Request
	for _, machine := range f.Machines {
		f.Slots += machine.Slots
		f.Capacity.Add(machine.Capacity, 1)
	}
	f.busyCPU, f.workers, f.hostWorkers = make([]float64, len(f.Machines)), make([]int, len(f.Machines)), make([]int, len(hosts))
	f.usage, f.rackBytes = make([]Usage, len(f.Machines)), make([]bytesPerSec, f.Racks)
	return f
}

const bytesPerMegabit = 1e6 / 8

// usual is the median of the probed machines: their real CPU against what they declare, and their speed.
type usual struct{ realShare, speed float64 }

// usualMachine stands for those that no probe has run on. Were they taken at their word, a cluster that declares
// too much would see all new work flee to them.
func usualMachine(snapshot *cluster.Snapshot) usual {
	var realShares, speeds []float64
	for i := range snapshot.Supervisors {
		if s := &snapshot.Supervisors[i]; s.CPU >= 1 {
			realShares, speeds = append(realShares, s.Measured.CPU/s.CPU), append(speeds, s.Measured.Speed)
		}
	}
	return usual{cmp.Or(cluster.MedianKnown(realShares), 1), cmp.Or(cluster.MedianKnown(speeds), 1)}
}

func number(numbers map[string]int, name string) int {
	if _, known := numbers[name]; !known {
		numbers[name] = len(numbers)
	}
	return numbers[name]
}

// UnitPrice is the hourly price of one CPU point.
func (m *Machine) UnitPrice() float64 { return m.Price / m.CPUPoints }

// GenericNames names the generic resources.
func (f *Fleet) GenericNames() []string { return f.ResourceNames[firstGeneric:] }

// NewLoad is a load of nothing.
func (f *Fleet) NewLoad() Load { return Load{Request: make(Resources, len(f.ResourceNames))} }

// Clone copies what is placed, and shares the machines.
func (f *Fleet) Clone() *Fleet {
	clone := *f
	clone.free, clone.busyCPU = slices.Clone(f.free), slices.Clone(f.busyCPU)
	clone.workers, clone.hostWorkers = slices.Clone(f.workers), slices.Clone(f.hostWorkers)
	return &clone
}

// Free is the declared room on a machine, negative where it is overdrawn. It is a view, not a copy.
func (f *Fleet) Free(machine int) Resources {
	size := len(f.ResourceNames)
	return f.free[machine*size : (machine+1)*size]
}

// BusyCPU is the expected use of a machine, for starts to go by.
func (f *Fleet) BusyCPU(machine int) float64 { return f.busyCPU[machine] }

// Workers counts the workers on a machine.
func (f *Fleet) Workers(machine int) int { return f.workers[machine] }

// HostWorkers counts the workers on a machine's host, which is what has a price.
func (f *Fleet) HostWorkers(machine int) int { return f.hostWorkers[f.Machines[machine].HostIndex] }

// FreeSlots counts the workers that a machine could still take.
func (f *Fleet) FreeSlots(machine int) int {
	if !f.Machines[machine].Assignable {
		return 0
	}
	return f.Machines[machine].Slots - f.workers[machine]
}

// WithFreeSlots lists the machines that could still take a worker.
func (f *Fleet) WithFreeSlots() []int {
	machines := make([]int, 0, len(f.Machines))
	for machine := range f.Machines {
		if f.FreeSlots(machine) > 0 {
			machines = append(machines, machine)
		}
	}
	return machines
}

// TotalFreeSlots counts the workers that the fleet could still take.
func (f *Fleet) TotalFreeSlots() int {
	total := 0
	for machine := range f.Machines {
		total += f.FreeSlots(machine)
	}
	return total
}

// Add puts a load on a machine, or takes it off for a sign of -1.
func (f *Fleet) Add(machine int, load Load, sign int) {
	f.Free(machine).Add(load.Request, float64(-sign))
	f.busyCPU[machine] += float64(sign) * load.CPU
	f.workers[machine] += sign * load.Workers
	f.hostWorkers[f.Machines[machine].HostIndex] += sign * load.Workers
}

// AddPlacement puts a topology on the fleet, or takes it off for a sign of -1.
func (f *Fleet) AddPlacement(g *Graph, p Placement, sign int) {
	for _, machine := range p.MachineOf {
		f.Add(machine, EmptyWorker, sign)
	}
	for executor, worker := range p.WorkerOf {
		if worker != Unplaced {
			f.Add(p.MachineOf[worker], g.Load(executor), sign)
		}
	}
}
