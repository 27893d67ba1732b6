package merge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"stormbridge/cluster"
)

// Chosen indexes a job and its setting.
type Chosen struct{ Job, Setting int }

func (m *Merged) setting(c Chosen) *cluster.Setting { return &m.Jobs[c.Job].Settings[c.Setting] }

// chooseSettings wants them alike in all jobs, since every operator will see every one. To leave one out is to differ.
func (m *Merged) chooseSettings(vouches Vouches) (err error) {
	order, setters := m.ByName(), map[string][]Chosen{}
	for _, job := range order {
		for i, s := range m.Jobs[job].Settings {
			setters[s.Name] = append(setters[s.Name], Chosen{job, i})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(setters)) {
		all := setters[name]
		if job, isVouched := vouches.Settings[name]; isVouched {
			if !slices.ContainsFunc(order, func(i int) bool { return m.Jobs[i].Name == job }) {
				err = errors.Join(err, fmt.Errorf("the vouch file takes the setting %s from %s, which is not among the jobs", name, job))
			}
			all = slices.DeleteFunc(all, func(c Chosen) bool { return m.Jobs[c.Job].Name != job })
		} else if conflict := m.conflict(all, order); conflict != "" {
			err = errors.Join(err, fmt.Errorf("the setting %s %s; make it the same in all jobs, or if one value suits them all, add `%[1]s: %[3]s` under settings in the vouch file",
				name, conflict, m.Jobs[all[0].Job].Name))
		}
		if len(all) > 0 {
			m.Settings = append(m.Settings, all[max(0, slices.IndexFunc(all, func(c Chosen) bool { return m.setting(c).Resolved != m.setting(c).Written }))])
		}
	}
	return err
}

// conflict never shows a value, which could be a password.
func (m *Merged) conflict(setters []Chosen, order []int) string {
	first, name := m.setting(setters[0]), m.Jobs[setters[0].Job].Name
	for _, other := range setters {
		if m.setting(other).Resolved != first.Resolved {
			return fmt.Sprintf("differs between %s and %s", name, m.Jobs[other.Job].Name)
		}
	}
	for i, job := range order {
		if first.List == "" && (i == len(setters) || setters[i].Job != job) {
			return fmt.Sprintf("is set in %s and not in %s, whose operators would see it", name, m.Jobs[job].Name)
		}
	}
	return ""
}

// sizeTopology keeps the executors for each worker and each acker as they were, so that heaps still fit.
func (m *Merged) sizeTopology() error {
	before, after := m.Executors()
	var workers, ackers []int
	acked, unacked := "", ""
	for _, i := range m.ByName() {
		job := &m.Jobs[i]
		workers, ackers = append(workers, max(1, job.Workers)), append(ackers, *cmp.Or(job.Ackers, new(max(1, job.Workers))))
		if ackers[len(ackers)-1] == 0 {
			unacked = job.Name
		} else {
			acked = job.Name
		}
	}
	if acked != "" && unacked != "" {
		return fmt.Errorf("the setting %s is 0 in %s and not in %s; a topology acks all of its tuples or none, so make it the same, or merge each kind by itself", cluster.KeyAckers, unacked, acked)
	}
	scaled := func(counts []int) (most int) {
		sum := 0
		for _, count := range counts {
			sum, most = sum+count, max(most, count)
		}
		return max(most, (sum*after+before-1)/max(1, before))
	}
	if m.Workers = scaled(workers); slices.ContainsFunc(m.Jobs, func(job cluster.Job) bool { return job.Ackers != nil }) {
		m.Ackers = new(scaled(ackers))
	}
	return nil
}

// Executors counts those of the jobs, and those of the merged topology.
func (m *Merged) Executors() (before, after int) {
	for _, n := range m.Nodes {
		after += n.Executors
		for _, member := range n.Members {
			before += m.at(member).Executors
		}
	}
	return before, after
}
