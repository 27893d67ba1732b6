package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// UnknownError is a name that the cluster lacks.
type UnknownError struct {
	Kind, Name string
	Nearest    []string
}

func (e UnknownError) Error() string {
	if len(e.Nearest) == 0 {
		return fmt.Sprintf("there is no %s %q, and no other", e.Kind, e.Name)
	}
	return fmt.Sprintf("there is no %s %q; the nearest: %s", e.Kind, e.Name, strings.Join(e.Nearest, ", "))
}

// Unknown makes an UnknownError.
func Unknown(kind, name string, known []string) UnknownError {
	const most, longestName = 3, 100 // Edit distance is quadratic.
	lower, distances := strings.ToLower(name[:min(len(name), longestName)]), map[string]int{}
	for _, other := range known {
		if distances[other] = levenshtein.ComputeDistance(lower, strings.ToLower(other)); strings.Contains(strings.ToLower(other), lower) {
			distances[other] = 0
		}
	}
	nearest := slices.Sorted(maps.Keys(distances))
	slices.SortStableFunc(nearest, func(a, b string) int { return distances[a] - distances[b] })
	return UnknownError{kind, name, nearest[:min(most, len(nearest))]}
}

// FindTopology takes a name or an id.
func (s *Snapshot) FindTopology(name string) (*Topology, error) {
	names := s.TopologyNames()
	if i := slices.Index(names, name); i >= 0 {
		return &s.Topologies[i], nil
	}
	if t := s.Topology(name); t != nil {
		return t, nil
	}
	return nil, Unknown("topology", name, names)
}

// TopologyNames are in the snapshot's order.
func (s *Snapshot) TopologyNames() (names []string) {
	for i := range s.Topologies {
		names = append(names, s.Topologies[i].DisplayName())
	}
	return names
}

// FindHost takes a host's name in any case, or a supervisor's id. Others are further names to suggest.
func (s *Snapshot) FindHost(name string, others ...string) (string, error) {
	hosts := s.Hosts()
	if host, isID := hosts[name]; isID {
		return host, nil
	}
	names := slices.AppendSeq(others, maps.Values(hosts))
	if slices.Contains(names, name) {
		return name, nil
	}
	if i := slices.IndexFunc(names, func(host string) bool { return strings.EqualFold(host, name) }); i >= 0 {
		return names[i], nil
	}
	return "", Unknown("host", name, names)
}

// FindComponent takes an id.
func (t *Topology) FindComponent(id string) (*Component, error) {
	components := t.ComponentsByID()
	if components[id] == nil {
		return nil, Unknown("component", id, slices.Collect(maps.Keys(components)))
	}
	return components[id], nil
}
