package backup

import (
	"math"

	"stormbridge/simulator"
)

const copyFeatures, holderFeatures, stepFeatures, optionFeatures = 8, 5, 4, 12

// logOf brings figures that span many orders of magnitude to about -2 to 2.
func logOf(figure, usual float64) float32 { return float32(math.Log(max(figure/usual, 1e-4)) / 4) }

func flag(isSet bool) float32 {
	if isSet {
		return 1
	}
	return 0
}

// totals sum the free copies: how often their tuples wait, and what they ship.
type totals struct{ weight, changeMB float64 }

func (c *Case) totalOf(number int) totals {
	g := c.Start.GroupOf(number)
	return totals{c.Start.Copies[number].Weight / g.CheckpointSecs, g.ChangeMB + 1e-6}
}

func (c *Case) total() (all totals) {
	for _, number := range c.Free {
		all.weight, all.changeMB = all.weight+c.totalOf(number).weight, all.changeMB+c.totalOf(number).changeMB
	}
	return all
}

// appendCopy has its demand, its mean recovery time and the delay that backing it up adds, alone and against the mean.
func (c *Case) appendCopy(values []float32, number int, all totals) []float32 {
	g, own, count, costs := c.Start.GroupOf(number), c.totalOf(number), float64(len(c.Free)), c.Start.Costs
	return append(values, logOf(own.weight, all.weight/count), logOf(own.changeMB, all.changeMB/count), logOf(g.ChangeMB/costs.CommitMBPerSec, costs.CommitMillis/1000),
		logOf(g.StateMB/costs.RestoreMBPerSec, 1), logOf(g.CheckpointSecs, 1), logOf(count, float64(max(1, len(c.open)))), flag(g.RestoreSecs > 0), flag(len(g.Upstream) > 0))
}

func (c *Case) appendHolder(values []float32, holder int) []float32 {
	h := &c.Start.Holders[holder]
	return append(values, logOf(h.Slowness, 1), logOf(h.Slowness, c.Start.Holders[c.open[0]].Slowness), logOf(1+h.LinkSecsPerMB*c.Start.Costs.CommitMBPerSec, 1),
		flag(h.HasSlot), flag(math.IsInf(h.RoomMB, 1)))
}

// appendStep says how much is still to come, which is what a greedy choice cannot see.
func (c *Case) appendStep(values []float32, step int, left, all totals) []float32 {
	return append(values, float32(step)/float32(len(c.Free)), float32(left.weight/all.weight), float32(left.changeMB/all.changeMB),
		logOf(float64(len(c.Free)-step), float64(len(c.open))))
}

func (c *Case) appendOption(values []float32, a *simulator.Allocation, number int, o, best option, left totals) []float32 {
	h, own, holders := &a.Holders[o.holder], c.totalOf(number), float64(len(c.open))
	secs, weight := a.Load(o.holder)
	commitSecs, restoreSecs := a.WaitsAt(number, o.holder)
	dearer := math.Log(max(o.added.DelayMillis, 1e-12) / max(best.added.DelayMillis, 1e-12))
	// Against what an even share of the copies to come would bring it.
	comingSecs, comingWeight := left.changeMB/holders*h.Slowness/a.Costs.CommitMBPerSec, left.weight/holders
	return append(values, float32(min(dearer, 4)), float32(min(4*dearer, 2)), logOf(commitSecs, 0.05), logOf(restoreSecs, 1),
		float32(secs/(secs+comingSecs+1e-12)), float32(weight/(weight+comingWeight+1e-12)), logOf(secs+1e-3, 0.01), logOf(weight+own.weight, own.weight),
		flag(weight < 1e-12), flag(h.Rack == a.Holders[a.Copies[number].Host].Rack), float32(min(1, (a.UsedMB[o.holder]+a.GroupOf(number).StateMB)/max(h.RoomMB, 1e-9))),
		logOf(max(o.added.DelayMillis, 1e-12), max(a.Overhead.DelayMillis, 1e-12)+max(best.added.DelayMillis, 1e-12)))
}
