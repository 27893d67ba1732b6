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
	demand := func(copy int) float64 {
		g := a.GroupOf(copy)
		return a.Copies[copy].Weight * (g.ChangeMB + 0.1) / g.CheckpointSecs
	}
	slices.SortStableFunc(order, func(x, y int) int { return cmp.Compare(demand(y), demand(x)) })
	var options []option
	for _, copy := range order {
		if options = c.options(a, copy, 0, options); len(options) > 0 {
			a.Put(copy, options[0].holder)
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
			if copy := c.Free[rng.IntN(len(c.Free))]; !slices.Contains(taken, copy) {
				taken = append(taken, copy)
			}
		}
		for _, copy := range taken {
			holders = append(holders, a.HolderOf[copy])
			a.Put(copy, simulator.Unplaced)
		}
		for i, copy := range taken {
			if options = c.options(a, copy, steps+1, options); i == 0 && len(taken) > 1 && len(options) > 0 {
				a.Put(copy, options[rng.IntN(len(options))].holder) // Else the first would mostly go back.
			} else if len(options) > 0 {
				a.Put(copy, options[0].holder)
			}
		}
		if !a.Overhead.Less(before) {
			for i, copy := range taken {
				a.Put(copy, holders[i])
			}
		}
	}
	return a
}

// Mend gives a copy another holder if that breaks fewer rules, and reports whether it did.
func (c *Case) Mend(a *simulator.Allocation, copy int) bool {
	holder, before := a.HolderOf[copy], a.Overhead
	a.Put(copy, simulator.Unplaced)
	options := c.options(a, copy, 0, nil)
	isMended := len(options) > 0 && a.Overhead.Plus(options[0].added, 1).Flaws() < before.Flaws()
	if isMended {
		holder = options[0].holder
	}
	a.Put(copy, holder)
	return isMended
}
