package advise

import (
	"fmt"

	"stormbridge/cluster"
	"stormbridge/policy/merge"
)

// Duplicates finds the work that running topologies have in common. Operators are by topology id.
func Duplicates(snapshot *cluster.Snapshot, operators map[string][]cluster.Operator) (all []Advice) {
	const mostListed = 20
	byOwner, owners := map[string][]cluster.Job{}, []string{}
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		job := cluster.Job{Name: t.DisplayName(), Operators: operators[t.ID]}
		if job.Measure(t); byOwner[t.Owner] == nil {
			owners = append(owners, t.Owner)
		}
		byOwner[t.Owner] = append(byOwner[t.Owner], job)
	}
	// One topology has one owner, and a match across owners would tell each what the other's arguments are.
	for _, owner := range owners {
		overlaps := merge.Discover(byOwner[owner])
		for _, overlap := range overlaps[:min(len(overlaps), mostListed)] {
			saving := "their CPU is not measured yet"
			if overlap.SavesCPU > 0 {
				saving = fmt.Sprintf("the spare copies were measured to use %.2f cores", overlap.SavesCPU/100)
			}
			all = append(all, Advice{
				Reason:   cluster.Because(DuplicatedWork, "%s each run the same %s; %s", cluster.Some(overlap.Jobs), cluster.Some(overlap.Operators), saving),
				Do:       "if each gets all of the feed, and those have no side effects, join them with `stormbridge merge`",
				SavesCPU: overlap.SavesCPU, Topologies: overlap.Jobs,
			})
		}
	}
	return all
}
