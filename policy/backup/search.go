package backup

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"stormbridge/simulator"
)

// Greedy gives each copy the holder that adds least, the most demanding first.
func (c *Case) Greedy() *simulator.Allocation {
	a, order := c.Start.Clone(), slices.Clone(c.Free)
	demand := func(number int) float64 {
		g := a.GroupOf(number)
		return a.Copies[number].Weight * (g.ChangeMB + 0.1) / g.CheckpointSecs
	}
	slices.SortStableFunc(order, func(x, y int) int { return cmp.Compare(demand(y), demand(x)) })
	var options []option
	for _, number := range order {
		if options = c.options(a, number, 0, options); len(options) > 0 {
			a.Put(number, options[0].holder)
		}
	}
	return a
}

// Search takes a few copies from their holders and gives each the best again, and keeps that if it is better. One copy is a
// move, and two can be a swap. Its work is counted, so it does not depend on the machine. It changes the allocation.
func (c *Case) Search(a *simulator.Allocation, rng *rand.Rand) *simulator.Allocation {
	const mostSteps, stepsForCopy, mostTaken = 25_000, 150, 4
	var options []option
	var taken, holders []int
	for steps := 0; steps < min(mostSteps, stepsForCopy*len(c.Free)); steps += len(taken) {
		before := a.Overhead
		taken, holders = taken[:0], holders[:0]
		// While every copy has not had a turn of its own, it goes through them.
		if steps < len(c.Free) {
			taken = append(taken, c.Free[steps])
		}
		for count := 1 + rng.IntN(mostTaken); steps >= len(c.Free) && count > 0; count-- {
			if number := c.Free[rng.IntN(len(c.Free))]; !slices.Contains(taken, number) {
				taken = append(taken, number)
			}
		}
		for _, number := range taken {
			holders = append(holders, a.HolderOf[number])
			a.Put(number, simulator.Unplaced)
		}
		for i, number := range taken {
			if options = c.options(a, number, steps+1, options); i == 0 && len(taken) > 1 && len(options) > 0 {
				a.Put(number, options[rng.IntN(len(options))].holder) // Else the first would mostly go back.
			} else if len(options) > 0 {
				a.Put(number, options[0].holder)
			}
		}
		if !a.Overhead.Less(before) {
			for i, number := range taken {
				a.Put(number, holders[i])
			}
		}
	}
	return a
}

// Mend gives a copy another holder if that breaks fewer rules, and reports whether it did.
func (c *Case) Mend(a *simulator.Allocation, number int) bool {
	holder, before := a.HolderOf[number], a.Overhead
	a.Put(number, simulator.Unplaced)
	options := c.options(a, number, 0, nil)
	isMended := len(options) > 0 && a.Overhead.Plus(options[0].added, 1).Flaws() < before.Flaws()
	if isMended {
		holder = options[0].holder
	}
	a.Put(number, holder)
	return isMended
}
