package cluster

import (
	"fmt"
	"maps"
	"slices"
)

// Constraints are by component.
type Constraints map[string]Constraint

// Constraint keeps a component's executors from others.
type Constraint struct {
	// Incompatible components share no worker with it. One that lists itself has one executor in each.
	Incompatible []string `json:"incompatibleComponents,omitempty"`
	// MostOnSupervisor is 0 for no limit.
	MostOnSupervisor int `json:"maxNodeCoLocationCnt,omitzero"`
}

// constraints joins the two keys. A count of the component's own overrides spreading.
func (l lookup) constraints() Constraints {
	listed, _ := l.value(KeyConstraints).(Constraints)
	spread := l.names(KeySpread)
	if len(spread) == 0 {
		return listed
	}
	joined := Constraints{}
	maps.Copy(joined, listed)
	for _, id := range spread {
		joined[id] = Constraint{joined[id].Incompatible, max(1, joined[id].MostOnSupervisor)}
	}
	return joined
}

// Unknown lists the components that the constraints name and the topology lacks. Storm passes over those.
func (c Constraints) Unknown(t *Topology) []string {
	var names []string
	for id, constraint := range c {
		names = append(append(names, id), constraint.Incompatible...)
	}
	if len(names) == 0 {
		return nil
	}
	components := t.ComponentsByID()
	return slices.Compact(sorted(slices.DeleteFunc(names, func(id string) bool { return components[id] != nil })))
}

// Broken words the first constraint that one of some workers breaks, among all of its topology's, or is empty.
func (c Constraints) Broken(some, all []Worker, hosts func(supervisorID string) string) string {
	for _, id := range slices.Sorted(maps.Keys(c)) {
		constraint, onSupervisor := c[id], map[string]int{}
		for _, worker := range all {
			onSupervisor[worker.Supervisor] += len(worker.Executors[id])
		}
		for _, worker := range some {
			if len(worker.Executors[id]) == 0 {
				continue
			}
			if count := onSupervisor[worker.Supervisor]; constraint.MostOnSupervisor > 0 && count > constraint.MostOnSupervisor {
				return fmt.Sprintf("%s has %d executors of %s, and may have %d", hosts(worker.Supervisor), count, id, constraint.MostOnSupervisor)
			}
			for _, other := range constraint.Incompatible {
				if count := len(worker.Executors[other]); count > 1 || count == 1 && other != id {
					return fmt.Sprintf("%s and %s share the worker on %s:%d", id, other, hosts(worker.Supervisor), worker.Port)
				}
			}
		}
	}
	return ""
}
