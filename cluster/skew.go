package cluster

import (
	"fmt"
	"slices"
)

// KeySkew finds the component with the hottest executor that is so because of its keys, and words that. It gives nil
// if there is none.
func (t *Topology) KeySkew() (hottest *Component, finding string) {
	// An executor is hot if it uses leastSkew times its component's mean, and at least leastHotCPU.
	const leastSkew, leastHotCPU = 1.5, 10
	for i := range t.Components {
		if c := &t.Components[i]; len(c.CPUUsed) > 1 && slices.Max(c.CPUUsed) >= max(leastHotCPU, leastSkew*c.CPUUsed.Total()/float64(c.Executors)) &&
			(hottest == nil || slices.Max(c.CPUUsed) > slices.Max(hottest.CPUUsed)) && t.isFedByKeysAlone(c.ID) {
			hottest = c
		}
	}
	if hottest == nil || t.Basis().Code != BasisMeasured {
		return nil, ""
	}
	most := slices.Max(hottest.CPUUsed)
	return hottest, fmt.Sprintf("key skew: %s[%d] does %.0f%% of the work of its %d executors, and no placement can split it",
		hottest.ID, slices.Index(hottest.CPUUsed, most), 100*most/hottest.CPUUsed.Total(), hottest.Executors)
}

func (t *Topology) isFedByKeysAlone(componentID string) (isKeyed bool) {
	for _, stream := range t.Streams {
		if stream.To == componentID && !IsSystemID(componentID) {
			if stream.Grouping.PrefersNear() {
				return false
			}
			isKeyed = isKeyed || stream.Grouping.IsKeyed()
		}
	}
	return isKeyed
}
