package scheduler

import (
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// findSpecialties looks for what makes some machines worth keeping free. Under default rules, declared room says too
// little to crowd the others for that.
func (r *round) findSpecialties() {
	if r.snapshot.Rules != cluster.RulesRAS {
		return
	}
	owners := map[string]int{}
	for i := range r.snapshot.Supervisors {
		for name, amount := range r.snapshot.Supervisors[i].Resources {
			if amount > 0 {
				owners[name]++
			}
		}
	}
	for name, count := range owners {
		if count < len(r.snapshot.Supervisors) {
			r.scarce = append(r.scarce, name)
		}
	}
	for _, j := range r.jobs {
		r.wantedTags = append(r.wantedTags, j.tags()...)
	}
	slices.Sort(r.wantedTags)
	r.wantedTags = slices.Compact(r.wantedTags)
}

// tags are all that any of its components asks for.
func (j *job) tags() []string {
	tags := slices.Clone(j.needs.Tags)
	for _, needs := range j.needs.Components {
		tags = append(tags, needs.Tags...)
	}
	return tags
}

// standings says how unwilling the job is to use each machine.
func (r *round) standings(j *job, others *simulator.Fleet) []layout.Standing {
	ownTags := j.tags()
	othersTags := slices.DeleteFunc(slices.Clone(r.wantedTags), func(tag string) bool { return slices.Contains(ownTags, tag) })
	othersResources := slices.DeleteFunc(slices.Clone(r.scarce), func(name string) bool {
		return slices.ContainsFunc(j.Components, func(c cluster.Component) bool { return c.Resources[name] > 0 })
	})
	ofHost := map[string]layout.Standing{}
	for _, host := range j.settings.Unfavoured {
		ofHost[host] = layout.Unfavoured
	}
	for _, host := range j.settings.Favoured {
		ofHost[host] = layout.Favoured
	}
	isolated, running := r.isolatedHosts(j, others), map[int]bool{}
	for i := 0; j.ownHosts != nil && i < len(j.Workers); i++ {
		running[others.Machines[others.IndexOf(j.Workers[i].Supervisor)].HostIndex] = true
	}
	standings := make([]layout.Standing, len(others.Machines))
	for machine := range standings {
		m, standing := &others.Machines[machine], &standings[machine]
		if m.Greylisted || m.Quarantined {
			*standing = layout.Greylisted
		} else if len(ofHost) > 0 {
			*standing = ofHost[m.HostName()]
		}
		if m.Price > 0 {
			*standing += layout.Priced
		}
		if slices.ContainsFunc(othersTags, func(tag string) bool { return slices.Contains(m.Tags, tag) }) ||
			slices.ContainsFunc(othersResources, func(name string) bool { return m.Resources[name] > 0 }) {
			*standing += layout.Special
		}
		if len(isolated) > 0 && isolated[m.HostIndex] ||
			j.ownHosts != nil && (!j.ownHosts[m.HostIndex] || others.HostWorkers(machine) > 0 && !running[m.HostIndex]) {
			*standing = layout.Closed
		}
	}
	return standings
}

// confine puts the reserved layout on the fleet as it is now, and closes to its rivals the machines that it did
// without: those of a worse standing, and other zones. A topology that is short of
// headroom may open any that is not suspect or unfavoured. With mayPay, a price closes none.
func (r *round) confine(j *job, others *simulator.Fleet, mayPay bool) candidate {
	reserved := judge(j.layout.On(others))
	standings, isUsed, zones, worst := r.standings(j, others), make([]bool, len(others.Machines)), map[int]bool{}, layout.Favoured
	for index, machine := range reserved.MachineOf {
		if zones[others.Machines[machine].ZoneIndex] = true; reserved.Workers[index].New {
			isUsed[machine], worst = true, max(worst, standings[machine])
		}
	}
	isShort := reserved.lacksMachines()
	for machine, standing := range standings {
		m := &others.Machines[machine]
		if m.Price > 0 && (mayPay || reserved.Fleet.HostWorkers(machine) > 0) {
			standing &^= layout.Priced
		}
		isWorse := standing > worst || standing >= layout.Unfavoured || others.ZonePricePerGB > 0 && !zones[m.ZoneIndex]
		if isShort && standing < layout.Unfavoured {
			standings[machine] &^= layout.Priced | layout.Special
		} else if isWorse && !isUsed[machine] {
			standings[machine] = layout.Closed
		}
	}
	reserved.Standings, reserved.LeaveUsable, reserved.Thrift = standings, nil, 0
	return reserved
}
