package randommove

import (
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// The costs of a machine's load, against edge weights that sum to 1.
const (
	// balanceWeight prices the variance of utilisation: the busiest machine sets a topology's throughput.
	balanceWeight = 2
	// priceWeight is the cost of the whole topology's price, and priceGoalWeight that where price is the goal.
	priceWeight, priceGoalWeight = 0.1, 10
	// overdraftWeight makes declared capacity a strong preference where it is not a limit.
	overdraftWeight = 100
)

// machineCosts prices a change in a machine's load, and guards C1 there.
type machineCosts struct {
	*layout.Layout
	balanceScale, priceScale float64
	maxUtilisation           float64
}

func newMachineCosts(l *layout.Layout, used []int) machineCosts {
	c := machineCosts{Layout: l}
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
	if price = max(price, l.Fleet.MaxUnitPrice*l.Graph.TotalCPU); price > 0 && l.ForPrice {
		c.priceScale = priceGoalWeight / price
	} else if price > 0 {
		c.priceScale = priceWeight / price
	}
	c.maxUtilisation = (1 + imbalance) * utilisation / float64(len(used))
	return c
}

// added is what a change would add to a machine's cost. One that is already past C1 may still shed load. A packed
// layout fills its machines, and does without C1.
func (c *machineCosts) added(machine int, change simulator.Load) (cost float64, allowed bool) {
	if change.Workers != 0 && c.priceScale > 0 {
		if before := c.Fleet.HostWorkers(machine); before == 0 || before+change.Workers == 0 {
			cost = c.priceScale * c.Fleet.Machines[machine].Price * float64(1-2*min(1, before))
		}
	}
	if !c.HardCapacity {
		cost += overdraftWeight * (layout.Overdraft(c.Fleet, machine, change.Request) - layout.Overdraft(c.Fleet, machine, nil))
	}
	if c.Packed {
		return cost, true
	}
	cost += c.balanceScale * change.CPU * (2*c.Fleet.BusyCPU(machine) + change.CPU) / c.Fleet.Machines[machine].CPUPoints
	after := layout.Utilisation(c.Fleet, machine, change)
	return cost, after <= c.maxUtilisation || after <= layout.Utilisation(c.Fleet, machine, simulator.Load{})+simulator.Slack
}
