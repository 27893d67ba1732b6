package cluster

import (
	"cmp"
	"maps"
	"slices"
)

// With gives the snapshot that follows a sorted one: what has changed, also sorted and valid, in place of the old, and
// without what is gone. It shares what it can with both.
func (s *Snapshot) With(changed *Snapshot, goneSupervisors, goneTopologies []string) (*Snapshot, error) {
	next := *changed
	next.Supervisors = merged(s.Supervisors, changed.Supervisors, goneSupervisors, func(s *Supervisor) string { return s.ID })
	next.Topologies = merged(s.Topologies, changed.Topologies, goneTopologies, func(t *Topology) string { return t.ID })
	return &next, next.validateTotals()
}

func merged[T any](old, changed []T, gone []string, idOf func(*T) string) []T {
	all, isGone := make([]T, 0, len(old)+len(changed)), map[string]bool{}
	for _, id := range gone {
		isGone[id] = true
	}
	for len(old) > 0 {
		order := 1
		if len(changed) > 0 {
			order = cmp.Compare(idOf(&changed[0]), idOf(&old[0]))
		}
		if order <= 0 {
			all, changed = append(all, changed[0]), changed[1:]
		} else if !isGone[idOf(&old[0])] {
			all = append(all, old[0])
		}
		if order >= 0 {
			old = old[1:]
		}
	}
	return append(all, changed...)
}

// ForMeasurements gives a copy that they can be written into.
func (s *Snapshot) ForMeasurements() *Snapshot {
	own := *s
	own.Config, own.Supervisors, own.Topologies = maps.Clone(s.Config), slices.Clone(s.Supervisors), slices.Clone(s.Topologies)
	for i := range own.Topologies {
		t := &own.Topologies[i]
		t.Components, t.Streams = slices.Clone(t.Components), slices.Clone(t.Streams)
	}
	return &own
}
