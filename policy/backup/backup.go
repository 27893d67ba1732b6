// Package backup chooses the holder of each copy of a stateful executor's state: by a network, and by a greedy rule, each with
// local search after it. docs/allocator.md describes them.
package backup

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"stormbridge/internal/parallel"
	"stormbridge/simulator"
)

// Policy names an allocator. It is Auto if it is empty.
type Policy string

// The policies.
const (
	Auto   Policy = "auto"
	Greedy Policy = "greedy"
	DRL    Policy = "drl"
)

// Case is some copies to find holders for.
type Case struct {
	// Start has the copies that stay put. It is never changed.
	Start *simulator.Allocation
	// Free lists the others, in breadth-first order, and then the most demanding first.
	Free []int
	// open lists the holders that take copies, the quickest first.
	open []int
}

// NewCase frees every copy that has no holder.
func NewCase(start *simulator.Allocation) *Case {
	c := &Case{Start: start}
	for number, holder := range start.HolderOf {
		if holder == simulator.Unplaced {
			c.Free = append(c.Free, number)
		}
	}
	slices.SortStableFunc(c.Free, func(a, b int) int {
		return cmp.Or(start.GroupOf(a).Depth-start.GroupOf(b).Depth, start.Copies[a].Group-start.Copies[b].Group, cmp.Compare(start.Copies[b].Weight, start.Copies[a].Weight))
	})
	for holder := range start.Holders {
		if start.Takes(holder) {
			c.open = append(c.open, holder)
		}
	}
	slices.SortStableFunc(c.open, func(a, b int) int { return cmp.Compare(start.Holders[a].Slowness, start.Holders[b].Slowness) })
	return c
}

// Allocate gives the best allocation that a policy finds, and says how it was found.
func Allocate(c *Case, policy Policy, model *Model, seed uint64) (best *simulator.Allocation, how string) {
	rng := func(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, stream)) }
	if policy == DRL {
		return model.Allocate(c, rng(1), c.Decodes()), "the network alone"
	}
	starts := []func() *simulator.Allocation{c.Greedy, func() *simulator.Allocation { return model.Allocate(c, rng(1), c.Decodes()) }}
	if policy == Greedy {
		starts = starts[:1]
	}
	found := make([]*simulator.Allocation, len(starts))
	parallel.Do(len(starts), func(i int) { found[i] = c.Search(starts[i](), rng(2+uint64(i))) })
	if len(found) > 1 && found[1].Overhead.Less(found[0].Overhead) {
		return found[1], "the network, and local search"
	}
	return found[0], "the greedy rule, and local search"
}
