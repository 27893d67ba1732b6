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
	// ZoneIndex is 0 throughout unless traffic between zones has a price.
	ZoneIndex int
	Tags      []string
	Capacity  Resources
	Slots     int
	Price     float64 // per hour
	// CPUPoints is what its workers can really use, counted on cores of speed 1. It is above zero.
	CPUPoints float64
	// CoreSpeed is that of one core.
	CoreSpeed       float64
	linkBytesPerSec float64
	// Assignable is false for a blacklisted or cordoned supervisor, and for one that is gone while its workers run on.
	Assignable bool
}

// Fleet is the machines and what is placed on them.
type Fleet struct {
	Machines []Machine
	// ResourceNames names each place of a Resources.
	ResourceNames []string
	Racks, Slots  int
	// ZonePricePerGB is 0 if there is one zone.
	ZonePricePerGB float64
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
	hosts, racks, zones := map[string]int{}, map[string]int{}, map[string]int{}
	zonePrice, pinTags := snapshot.ZonePricePerGB(), pinTagsByHost(snapshot)
	add := func(s *cluster.Supervisor, assignable bool) {
		f.indexOf[s.ID] = len(f.Machines)
		machine := Machine{
			Supervisor: s, HostIndex: number(hosts, s.HostName()), RackIndex: number(racks, s.Rack),
			Capacity: newResources(s.CPU, s.MemoryMB, s.Resources, f.GenericNames()),
			Slots:    len(s.Ports), Price: s.PricePerHour(), Tags: append(s.Tags(), pinTags[s.HostName()]...), Assignable: assignable,
			CoreSpeed: cmp.Or(s.Measured.Speed, usual.speed), linkBytesPerSec: s.LinkMbps() * bytesPerMegabit,
		}
		if zonePrice > 0 {
			machine.ZoneIndex = number(zones, s.Zone())
		}
		machine.CPUPoints = max(1, cmp.Or(s.Measured.CPU, s.CPU*usual.realShare)*machine.CoreSpeed)
		f.Machines, f.free = append(f.Machines, machine), append(f.free, machine.Capacity...)
		f.MaxUnitPrice = max(f.MaxUnitPrice, machine.UnitPrice())
	}
	for i := range snapshot.Supervisors {
		add(&snapshot.Supervisors[i], !snapshot.Supervisors[i].Blacklisted && !snapshot.Supervisors[i].IsCordoned())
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
	if len(zones) > 1 {
		f.ZonePricePerGB = zonePrice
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

func pinTagsByHost(snapshot *cluster.Snapshot) map[string][]string {
	tags := map[string][]string{}
	for i := range snapshot.Topologies {
		for j := range snapshot.Topologies[i].Components {
			hosts, tag := snapshot.Topologies[i].KeptTo(&snapshot.Topologies[i].Components[j])
			for _, host := range hosts {
				tags[host] = append(tags[host], tag)
			}
		}
	}
	return tags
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

// Add puts a load on a machine, or takes it off for a sign of -1.
func (f *Fleet) Add(machine int, load Load, sign int) {
	f.Free(machine).Add(load.Request, float64(-sign))
	f.busyCPU[machine] += float64(sign) * load.CPU
	f.workers[machine] += sign * load.Workers
	f.hostWorkers[f.Machines[machine].HostIndex] += sign * load.Workers
}

// SpareCPU is what a machine really has left, were the input of all that runs there so many times as much.
func (f *Fleet) SpareCPU(machine int, headroom float64) float64 {
	return f.Machines[machine].CPUPoints - headroom*f.usage[machine].WorkCPU - f.usage[machine].IdleCPU
}

// WithMore gives a fleet that also has so many empty machines like one of its own, each a host in the same rack.
func (f *Fleet) WithMore(like, count int) *Fleet {
	more := f.Clone()
	more.Machines, more.usage, more.Capacity = slices.Clip(f.Machines), slices.Clip(f.usage), slices.Clone(f.Capacity)
	for range count {
		machine := f.Machines[like]
		machine.HostIndex, machine.Slots, machine.Assignable = len(more.hostWorkers), len(machine.Ports), true
		more.Machines, more.usage, more.free = append(more.Machines, machine), append(more.usage, Usage{}), append(more.free, machine.Capacity...)
		more.busyCPU, more.workers, more.hostWorkers = append(more.busyCPU, 0), append(more.workers, 0), append(more.hostWorkers, 0)
		more.Slots += machine.Slots
		more.Capacity.Add(machine.Capacity, 1)
	}
	return more
}

// WithoutBlacklist gives a fleet in which no host is blacklisted.
func (f *Fleet) WithoutBlacklist() *Fleet {
	open := *f
	open.Machines = slices.Clone(f.Machines)
	for i := range open.Machines {
		open.Machines[i].Assignable = f.Machines[i].Assignable || f.Machines[i].Blacklisted && !f.Machines[i].IsCordoned()
	}
	return &open
}

// SharesHosts reports whether any host has several machines, as with NUMA zones.
func (f *Fleet) SharesHosts() bool { return len(f.hostWorkers) < len(f.Machines) }

// IndexOf gives the number of a supervisor's machine.
func (f *Fleet) IndexOf(supervisorID string) int { return f.indexOf[supervisorID] }
