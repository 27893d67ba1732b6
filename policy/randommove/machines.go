package randommove

import (
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// The costs of a machine's load, against edge weights that sum to 1.
const (
	// balanceWeight prices the variance of utilisation: the busiest machine sets a topology's throughput.
	balanceWeight = 2
	// priceWeight is the cost of the whole topology's price.
	priceWeight = 0.1
	// overdraftWeight makes declared capacity a strong preference where it is not a limit.
	overdraftWeight = 100
)

// machineCosts prices shifting a load from one machine to another, and guards capacity and C1 there.
type machineCosts struct {
	*layout.Layout
	balanceScale, priceScale float64
	maxUtilisation           float64
	// shifted and returned are scratch: the net load that goes to the target, and its negative.
	shifted, returned simulator.Load
}

func newMachineCosts(l *layout.Layout, used []int) machineCosts {
	c := machineCosts{Layout: l, shifted: l.Fleet.NewLoad(), returned: l.Fleet.NewLoad()}
	var busyCPU, capacityCPU, utilisation, price float64
	for _, machine := range used {
		busyCPU += l.Fleet.BusyCPU(machine)
		capacityCPU += l.Fleet.Machines[machine].CPUPoints
		utilisation += layout.Utilisation(l.Fleet, machine, simulator.Load{})
		price += l.Fleet.Machines[machine].Price
	}
	if !l.Packed {
		c.balanceScale = balanceWeight / (l.Graph.TotalCPU * busyCPU / capacityCPU)
	}
	if price = max(price, l.Fleet.MaxUnitPrice*l.Graph.TotalCPU); price > 0 {
		c.priceScale = priceWeight / price
	}
	c.maxUtilisation = (1 + imbalance) * utilisation / float64(len(used))
	return c
}

// gain is what the machines save when one load goes to the target and another comes back.
func (c *machineCosts) gain(from, to int, going, coming simulator.Load) (gain float64, allowed bool) {
	if from == to {
		return 0, true
	}
	difference(&c.shifted, going, coming)
	difference(&c.returned, coming, going)
	if !c.allows(to, c.shifted) || !c.allows(from, c.returned) {
		return 0, false
	}
	gain = -c.loadCost(to, c.shifted) - c.loadCost(from, c.returned)
	if c.shifted.Workers > 0 && c.Fleet.Machines[from].HostIndex != c.Fleet.Machines[to].HostIndex {
		if c.Fleet.HostWorkers(from) == 1 {
			gain += c.priceScale * c.Fleet.Machines[from].Price
		}
		if c.Fleet.HostWorkers(to) == 0 {
			gain -= c.priceScale * c.Fleet.Machines[to].Price
		}
	}
	return gain, true
}

func difference(result *simulator.Load, a, b simulator.Load) {
	clear(result.Request)
	result.CPU, result.Workers = 0, 0
	result.Add(a, 1)
	result.Add(b, -1)
}

// allows holds a change against the machine's slots, its capacity and C1. A machine that is already past C1 may
// still shed load.
func (c *machineCosts) allows(machine int, change simulator.Load) bool {
	if change.Workers > 0 && c.Fleet.FreeSlots(machine) < change.Workers || c.HardCapacity && !c.Fleet.Free(machine).Holds(change.Request) {
		return false
	}
	after := layout.Utilisation(c.Fleet, machine, change)
	return after <= c.maxUtilisation || after <= layout.Utilisation(c.Fleet, machine, simulator.Load{})+simulator.Slack
}

func (c *machineCosts) loadCost(machine int, change simulator.Load) float64 {
	cost := c.balanceScale * change.CPU * (2*c.Fleet.BusyCPU(machine) + change.CPU) / c.Fleet.Machines[machine].CPUPoints
	if !c.HardCapacity {
		cost += overdraftWeight * (layout.Overdraft(c.Fleet, machine, change.Request) - layout.Overdraft(c.Fleet, machine, nil))
	}
	return cost
}
