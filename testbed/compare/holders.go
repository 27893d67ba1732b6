package compare

import (
	"math"
	"math/rand/v2"
	"slices"

	"stormbridge/policy/backup"
	"stormbridge/simulator"
)

// byRule gives each free copy the holder that a rule picks among those that keep the hard rules, as ours must. It is told them in
// the order of the hosts.
func byRule(c *backup.Case, pick func(a *simulator.Allocation, number int, allowed []int) int) *simulator.Allocation {
	a := c.Start.Clone()
	for _, number := range c.Free {
		var allowed, inRack []int
		for holder := range a.Holders {
			if a.Allows(number, holder) && a.IsInRack(number, holder) {
				inRack = append(inRack, holder)
			} else if a.Allows(number, holder) {
				allowed = append(allowed, holder)
			}
		}
		if len(allowed) == 0 {
			allowed = inRack
		}
		if len(allowed) > 0 {
			a.Put(number, pick(a, number, allowed))
		}
	}
	return a
}

// RandomHolders draws with equal odds.
func RandomHolders(c *backup.Case, rng *rand.Rand) *simulator.Allocation {
	return byRule(c, func(_ *simulator.Allocation, _ int, allowed []int) int { return allowed[rng.IntN(len(allowed))] })
}

// RoundRobinHolders gives each copy the allowed host that has had the fewest turns.
func RoundRobinHolders(c *backup.Case) *simulator.Allocation {
	turns := newTurns(c)
	return byRule(c, func(_ *simulator.Allocation, _ int, allowed []int) int { return turns.next(allowed) })
}

// NearestUpstream takes the hosts of the executors that feed a task in turn, and any other only if none of those is allowed.
func NearestUpstream(c *backup.Case) *simulator.Allocation {
	turns := newTurns(c)
	return byRule(c, func(a *simulator.Allocation, number int, allowed []int) int {
		if feeders := slices.DeleteFunc(slices.Clone(allowed), func(holder int) bool { return !slices.Contains(a.GroupOf(number).Feeders, holder) }); len(feeders) > 0 {
			return turns.next(feeders)
		}
		return turns.next(allowed)
	})
}

// turns counts each host's.
type turns []int

func newTurns(c *backup.Case) turns { return make(turns, len(c.Start.Holders)) }

func (t turns) next(hosts []int) int {
	host := slices.MinFunc(hosts, func(a, b int) int { return t[a] - t[b] })
	t[host]++
	return host
}

// BestHolders tries every allocation that could still win. No copy lowers the overhead, so a part that is no better is given up.
func BestHolders(c *backup.Case) simulator.Overhead {
	a, best := c.Start.Clone(), simulator.Overhead{Unheld: len(c.Free), DelayMillis: math.MaxFloat64}
	var try func(step int)
	try = func(step int) {
		soFar := a.Overhead
		if soFar.Unheld -= len(c.Free) - step; !soFar.Less(best) {
			return
		} else if step == len(c.Free) {
			best = soFar
			return
		}
		number := c.Free[step]
		for holder := range a.Holders {
			if a.Allows(number, holder) {
				a.Put(number, holder)
				try(step + 1)
				a.Put(number, simulator.Unplaced)
			}
		}
		try(step + 1)
	}
	try(0)
	return best
}
