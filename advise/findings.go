package advise

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"stormbridge/cluster"
)

// bottleneck names what is the limit once all other advice is followed, and tries what would lift it.
func (a *adviser) bottleneck() []Advice {
	advice := Advice{Reason: cluster.Because(Bottleneck, "at best it is limited by %s, with headroom %s", a.now.Limit, cluster.ShowHeadroom(&a.now))}
	if c := a.limitingComponent(); c != nil && len(c.CPUUsed) > 0 {
		advice.Do = "halve the time that " + c.ID + " takes for a tuple"
		advice.Gain = a.gainOf(a.bench, a.with(c.ID, func(c *cluster.Component) { c.CPUUsed, c.Waiting = c.CPUUsed.Scaled(0.5), c.Waiting/2 }))
	} else if a.now.Limit.Kind == cluster.LimitPending {
		pending := a.setting(cluster.KeyMaxSpoutPending, 2*a.snapshot.Settings(&a.Topology).MaxSpoutPending, advice.Reason)
		advice.Do, advice.Gain = pending.Do, a.gainOf(a.bench, pending.topology)
	} else {
		advice.Do, advice.Gain = "add "+a.moreMachines, a.gainOf(a.roomier, a.Topology)
		if workers := a.snapshot.Settings(&a.Topology).Workers; a.snapshot.Rules == cluster.RulesDefault {
			workers += max(1, workers/4)
			if gain := a.gainOf(a.roomier, a.setting(cluster.KeyWorkers, float64(workers), advice.Reason).topology); gain > leastGain*advice.Gain {
				advice.Do, advice.Gain = fmt.Sprintf("%s, and storm rebalance %s -n %d", advice.Do, cluster.ShellWord(a.DisplayName()), workers), gain
			}
		}
	}
	advice.Gain = max(1, advice.Gain)
	return []Advice{advice}
}

func (a *adviser) with(componentID string, change func(*cluster.Component)) cluster.Topology {
	t := a.Topology
	t.Components = slices.Clone(t.Components)
	change(t.ComponentsByID()[componentID])
	return t
}

func (a *adviser) skew() []Advice {
	hot, warning := a.KeySkew()
	if hot == nil {
		return nil
	}
	even := a.with(hot.ID, func(c *cluster.Component) { c.CPUUsed = cluster.PerExecutor{c.CPUUsed.Total() / float64(c.Executors)} })
	return []Advice{{
		Reason: cluster.Reason{Code: cluster.WarnKeySkew, Text: warning}, Gain: max(1, a.gainOf(a.bench, even)),
		Do: fmt.Sprintf("feed %s by a finer key, or by partialKeyGrouping and merge its halves downstream", hot.ID),
	}}
}

// requests finds declared CPU that is far from the measured, which misleads every scheduler and, under ras rules, binds.
func (a *adviser) requests(triesThem bool) []Advice {
	const tooLow, tooHigh, leastGapCPU, margin = 1.5, 3, 20, 1.25
	var found, overrides []string
	t := a.Topology
	t.Components = slices.Clone(t.Components)
	for i := range t.Components {
		c := &t.Components[i]
		if len(c.CPUUsed) == 0 || cluster.IsSystemID(c.ID) {
			continue
		}
		if used := c.CPUUsed.Total() / float64(len(c.CPUUsed)); math.Abs(used-c.CPU) >= leastGapCPU && (used > tooLow*c.CPU || c.CPU > tooHigh*used) {
			found = append(found, fmt.Sprintf("%s asks for %.0f and uses %.0f", c.ID, c.CPU, used))
			c.CPU = 5 * math.Ceil(max(1, margin*used/5))
			overrides = append(overrides, fmt.Sprintf(`%q: {"topology.component.cpu.pcore.percent": %.0f}`, c.ID, c.CPU))
		}
	}
	if len(found) == 0 {
		return nil
	}
	advice := Advice{
		Reason: cluster.Because(Requests, "its requests of CPU points are far from what each executor uses: %s", cluster.Some(found)), Gain: 1,
		Do: fmt.Sprintf("storm rebalance %s -r %s", cluster.ShellWord(a.DisplayName()), cluster.ShellWord("{"+strings.Join(overrides, ", ")+"}")),
	}
	if triesThem {
		advice.Gain = a.gainOf(a.bench, t)
	}
	return []Advice{advice}
}
