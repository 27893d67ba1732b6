package merge

import (
	"cmp"
	"slices"
	"strings"

	"stormbridge/cluster"
)

// Overlap is the work that some jobs all do.
type Overlap struct {
	// Operators has the ids of the first job.
	Jobs, Operators []string
	// SavesCPU is what all but the busiest copy of each were measured to use, in points.
	SavesCPU float64
}

// Discover finds what a merge would share if the user vouched for every class that is not known, the greatest saving first.
func Discover(jobs []cluster.Job) (overlaps []Overlap) {
	m, indexOf := group(jobs, Vouches{isHopeful: true}), map[string]int{}
	for _, n := range m.Nodes {
		if len(n.Members) == 1 || isStorms(m.Operator(n).ID) {
			continue
		}
		names, savesCPU := []string{}, -n.CPUUsed
		for _, member := range n.Members {
			names, savesCPU = append(names, m.Jobs[member.Job].Name), savesCPU+m.at(member).CPUUsed
		}
		key := strings.Join(names, "/") // No topology's name has one.
		if _, isListed := indexOf[key]; !isListed {
			indexOf[key], overlaps = len(overlaps), append(overlaps, Overlap{Jobs: names})
		}
		overlap := &overlaps[indexOf[key]]
		overlap.Operators, overlap.SavesCPU = append(overlap.Operators, m.Operator(n).ID), overlap.SavesCPU+savesCPU
	}
	slices.SortStableFunc(overlaps, func(a, b Overlap) int { return cmp.Compare(b.SavesCPU, a.SavesCPU) })
	return overlaps
}
