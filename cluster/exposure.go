package cluster

import (
	"fmt"
	"slices"
	"strings"
)

const (
	checkpointSpoutID     = "$checkpointspout"
	inMemoryStateProvider = "org.apache.storm.state.InMemoryKeyValueStateProvider"
)

// HasAckers reports whether Storm can track its tuples. Only its spouts can show that it does.
func (t *Topology) HasAckers() bool {
	return slices.ContainsFunc(t.Components, func(c Component) bool { return c.ID == AckerID && c.Executors > 0 })
}

// Timed names the bolts that hold tuples in a window, or that a clock drives. Pausing the spouts does not empty them.
func (t *Topology) Timed() string {
	return t.nameBolts(func(c *Component) bool {
		l := lookup{c.Config, t.Config}
		return l.number(KeyWindowTuples, 0)+l.number(KeyWindowMillis, 0)+l.number(KeyTickSecs, 0) > 0
	})
}

// exposure words what stopping some workers is known to lose, and what it may.
func (t *Topology) exposure(stopped []Worker) (loses, atRisk string) {
	restarts := func(c *Component) bool {
		return slices.ContainsFunc(stopped, func(w Worker) bool { return len(w.Executors[c.ID]) > 0 })
	}
	// Storm wraps every bolt of a stateful topology, so which of them have state cannot be seen.
	volatile := t.nameBolts(func(c *Component) bool {
		provider := lookup{c.Config, t.Config}.text(KeyStateProvider)
		return restarts(c) && (provider == "" || provider == inMemoryStateProvider)
	})
	timed := t.Timed()
	switch {
	case t.ComponentsByID()[checkpointSpoutID] != nil && volatile != "":
		loses = fmt.Sprintf("any state of %s, which %s keeps in memory alone", volatile, KeyStateProvider)
	case timed != "" && !t.HasAckers():
		loses = fmt.Sprintf("what %s hold in windows or emit on a timer, since nothing acks it", timed)
	}
	if bolts := t.nameBolts(restarts); bolts != "" {
		atRisk = "whatever " + bolts + " keep in memory"
	}
	if timed != "" && loses == "" {
		atRisk = strings.TrimPrefix(atRisk+", and unanchored tuples that "+timed+" emit on a timer during the move", ", and ")
	}
	return loses, atRisk
}

func (t *Topology) nameBolts(isChosen func(*Component) bool) string {
	var ids []string
	for i := range t.Components {
		if c := &t.Components[i]; c.Kind == Bolt && c.Executors > 0 && !IsSystemID(c.ID) && isChosen(c) {
			ids = append(ids, c.ID)
		}
	}
	if len(ids) == 0 {
		return ""
	}
	return "the executors of " + Some(ids)
}
