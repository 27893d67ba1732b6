package scheduler

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/policy/start"
	"stormbridge/simulator"
)

// fitsWith tries the job with other settings.
func (d *diagnosis) fitsWith(change func(*cluster.Settings)) bool {
	j := *d.job
	change(&j.settings)
	j.needs, j.ownHosts = layout.NewNeeds(j.graph, &j.settings), nil
	return d.round.fits(j, d.Others)
}

// ruleInTheWay finds a rule of the job's own without which it would fit.
func (d *diagnosis) ruleInTheWay() (reason cluster.Reason, found bool) {
	s := &d.job.settings
	switch {
	case len(s.Constraints) > 0 && d.fitsWith(func(s *cluster.Settings) { s.Constraints = nil }):
		return cluster.Because(cluster.UnplacedConstraint, "would fit but for its constraints: %s", d.describeConstraints()), true
	case s.MaxWorkersPerHost > 0 && d.fitsWith(func(s *cluster.Settings) { s.MaxWorkersPerHost = 0 }):
		return cluster.Because(cluster.UnplacedHostLimit, "would fit but for %s: %d", cluster.KeyMaxWorkersPerHost, s.MaxWorkersPerHost), true
	case s.Isolation.Hosts > 0 && d.fitsWith(func(s *cluster.Settings) { s.Isolation = cluster.Isolation{} }):
		return cluster.Because(cluster.UnplacedIsolation, "does not fit on %s of its own", cluster.Plural(s.Isolation.Hosts, "host")), true
	}
	if tags := s.TagsOf(d.Graph.Components[d.stuck].Component); len(tags) > 0 && d.refusals()[cluster.RuleTags] > 0 {
		return cluster.Because(cluster.UnplacedTags, "finds too little room for %s on the supervisors with the tags %s", d.Graph.Components[d.stuck].ID, strings.Join(tags, ", ")), true
	}
	return reason, false
}

// describeConstraints words the one constraint that is in the way, if it is one, and else the first few.
func (d *diagnosis) describeConstraints() string {
	const mostNamed = 5
	var parts []string
	all := d.job.settings.Constraints
	for _, id := range slices.Sorted(maps.Keys(all)) {
		var own []string
		if most := all[id].MostOnSupervisor; most > 0 {
			own = append(own, fmt.Sprintf("at most %d of %s on a supervisor", most, id))
		}
		if others := all[id].Incompatible; len(others) > 0 {
			own = append(own, fmt.Sprintf("%s in no worker with %s", id, strings.Join(others, " or ")))
		}
		if len(parts) >= mostNamed {
			return strings.Join(parts, ", ") + ", and more"
		}
		if len(all) > 1 && d.advises && d.fitsWith(func(s *cluster.Settings) {
			s.Constraints = maps.Clone(all)
			delete(s.Constraints, id)
		}) {
			return strings.Join(own, ", ")
		}
		parts = append(parts, own...)
	}
	return strings.Join(parts, ", ")
}

// remedies lists changes to the cluster, each tried out, with which the job would fit.
func (d *diagnosis) remedies() (remedies []string) {
	if !d.advises {
		return nil
	}
	if like, count := d.supervisorsToAdd(); count > 0 {
		remedies = append(remedies, fmt.Sprintf("with %s like %s", cluster.Plural(count, "more supervisor"), d.Others.Machines[like].HostName()))
	}
	if count := d.job.plan.Refused[cluster.RuleBlacklist]; count > 0 && d.round.fits(*d.job, d.Others.WithoutBlacklist()) {
		remedies = append(remedies, fmt.Sprintf("with the %s back", cluster.Plural(count, "blacklisted supervisor")))
	}
	return remedies
}

// supervisorsToAdd finds how many more of the largest suitable machine would do. The count is 0 if it finds none.
func (d *diagnosis) supervisorsToAdd() (like, count int) {
	_, _, request := d.Unplaced()
	like, least := -1, math.Inf(1)
	for machine := range d.round.snapshot.Supervisors {
		m := &d.Others.Machines[machine]
		if share := m.Capacity.DominantShare(request[:simulator.MemoryMB+1]); share < least && d.suits(m, d.stuck) {
			like, least = machine, share
		}
	}
	if like < 0 {
		return 0, 0
	}
	tooFew, most := 0, len(d.Graph.CPU)+d.job.settings.Isolation.Hosts
	if request.Add(start.FreeResources(d.Others), -1); d.HardCapacity {
		tooFew = max(0, int(min(float64(most), math.Ceil(d.Others.Machines[like].Capacity.DominantShare(request))))-1)
	}
	fits := func(count int) bool { return d.round.fits(*d.job, d.Others.WithMore(like, count)) }
	for step := 1; tooFew < most; step *= 2 {
		if count = min(most, tooFew+step); fits(count) {
			// Within a twentieth is near enough.
			for count-tooFew > 1+count/20 {
				if middle := (tooFew + count) / 2; fits(middle) {
					count = middle
				} else {
					tooFew = middle
				}
			}
			return like, count
		}
		tooFew = count
	}
	return 0, 0
}
