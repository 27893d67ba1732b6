package backup

import (
	"slices"

	"stormbridge/simulator"
)

// option is a holder that a copy could have, and what that would add.
type option struct {
	holder int
	added  simulator.Overhead
}

// mostTried bounds the holders that are weighed for a copy, and mostOptions those that are offered.
const mostTried, mostOptions = 32, 8

// options lists the best holders for a copy that has none, the best first, and only those that break no more rules than that.
// Of a large cluster it tries a sample, which leans to the quick hosts and differs with the salt.
func (c *Case) options(a *simulator.Allocation, number, salt int, into []option) []option {
	into = into[:0]
	try := func(holder int) {
		if !a.Allows(number, holder) || slices.ContainsFunc(into, func(o option) bool { return o.holder == holder }) {
			return
		}
		// The rack alone decides between these, which spares the rest of the work.
		if len(into) > 0 && into[0].added.InRack == 0 && a.IsInRack(number, holder) {
			return
		}
		o := option{holder, a.Added(number, holder)}
		if len(into) > 0 && o.added.Flaws() > into[0].added.Flaws() {
			return
		} else if len(into) > 0 && o.added.Flaws() < into[0].added.Flaws() {
			into = into[:0]
		}
		at := len(into)
		for at > 0 && o.added.DelayMillis < into[at-1].added.DelayMillis {
			at--
		}
		into = slices.Insert(into, at, o)
		into = into[:min(len(into), mostOptions)]
	}
	if len(c.open) <= mostTried {
		for _, holder := range c.open {
			try(holder)
		}
		return into
	}
	draw := uint64(number)<<20 + uint64(salt)
	for range mostTried {
		draw = (draw + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
		uniform := float64((draw^draw>>31)>>11) / (1 << 53)
		try(c.open[int(uniform*uniform*float64(len(c.open)))])
	}
	// A hard rule gives way only if no holder at all can keep it.
	for i := 0; i < len(c.open) && (len(into) == 0 || into[0].added.InRack > 0); i++ {
		if holder := c.open[(i+number)%len(c.open)]; len(into) == 0 || !a.IsInRack(number, holder) {
			try(holder)
		}
	}
	return into
}
