package control

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"stormbridge/cluster"
)

// RefusedError is an order that was understood, and that it would not be right to carry out.
type RefusedError struct{ cluster.Reason }

func (e RefusedError) Error() string { return e.Text }

// The reasons of orders in the log.
const (
	OrderCordon   cluster.Code = "cordon"
	OrderUncordon cluster.Code = "uncordon"
	OrderPin      cluster.Code = "pin"
	OrderUnpin    cluster.Code = "unpin"
	OrderPause    cluster.Code = "pause"
	OrderResume   cluster.Code = "resume"
	OrderMode     cluster.Code = "mode"
)

func (t *Turn) ordered(e Event, code cluster.Code, note Note) {
	e.Reason, e.By = cluster.Reason{Code: code, Text: note.Why}, note.By
	t.log(e)
}

// Cordon closes a host, and with drain has its workers moved off. A cordon does not end a drain.
func (t *Turn) Cordon(host string, drain bool, acceptsLoss []string, note Note) (err error) {
	if _, isCordoned := t.Cordons[host]; !isCordoned {
		if host, err = t.Snapshot.FindHost(host); err != nil {
			return err
		}
	}
	cordon := Cordon{Note: note, Drain: drain || t.Cordons[host].Drain}
	if !drain {
		cordon.AcceptsLoss = t.Cordons[host].AcceptsLoss
	}
	for _, name := range acceptsLoss {
		topology, err := t.Snapshot.FindTopology(name)
		if err != nil {
			return err
		}
		cordon.AcceptsLoss = append(cordon.AcceptsLoss, topology.DisplayName())
	}
	if t.Cordons[host] = cordon; !drain {
		t.ordered(Event{Message: "host cordoned", Host: host}, OrderCordon, note)
		return nil
	}
	for name, record := range t.Records { // Whoever asks again wants it tried again.
		record.Failure, record.Failures = cluster.Reason{}, 0
		t.Records[name] = record
	}
	t.ordered(Event{Message: "host draining", Host: host}, cluster.CauseDrain, note)
	return nil
}

// Uncordon opens a host, and ends its drain.
func (t *Turn) Uncordon(host string, note Note) (err error) {
	if _, isCordoned := t.Cordons[host]; !isCordoned {
		if host, err = t.Snapshot.FindHost(host, slices.Collect(maps.Keys(t.Cordons))...); err != nil {
			return err
		}
	}
	delete(t.Cordons, host)
	t.ordered(Event{Message: "host uncordoned", Host: host}, OrderUncordon, note)
	return nil
}

// order changes those on a topology. One that has orders need not be running, so that they can be taken back.
func (t *Turn) order(name string, change func(*Orders, *cluster.Topology) error) (string, error) {
	topology, err := t.Snapshot.FindTopology(name)
	if _, hasOrders := t.Orders[name]; err != nil && !hasOrders {
		return "", err
	} else if err != nil {
		topology = &cluster.Topology{ID: name}
	}
	name = topology.DisplayName()
	orders := t.Orders[name]
	if err := change(&orders, topology); err != nil {
		return "", err
	}
	if t.Orders[name] = orders; orders.Mode == "" && orders.Paused == nil && len(orders.Pins) == 0 {
		delete(t.Orders, name)
	}
	return name, nil
}

// Pin holds some components, or all, to the hosts that they run on.
func (t *Turn) Pin(name string, components []string, note Note) error {
	name, err := t.order(name, func(orders *Orders, topology *cluster.Topology) error {
		hosts, ids := t.Snapshot.Hosts(), components
		if len(topology.Workers) == 0 {
			return RefusedError{cluster.Because(cluster.DeclinedNotWhole, "%s has no workers, so there is nowhere to pin it", topology.DisplayName())}
		}
		if orders.Pins = made(orders.Pins); len(ids) == 0 {
			ids = slices.Collect(maps.Keys(topology.ComponentsByID()))
		}
		for _, id := range ids {
			if _, err := topology.FindComponent(id); err != nil {
				return err
			}
			var on []string
			for _, worker := range topology.Workers {
				if len(worker.Executors[id]) > 0 {
					on = append(on, hosts.Of(worker.Supervisor))
				}
			}
			if slices.Sort(on); len(on) > 0 {
				orders.Pins[id] = slices.Compact(on)
			}
		}
		return nil
	})
	t.ordered(Event{Message: "pinned " + allOr(components), Topology: name}, OrderPin, note)
	return err
}

func allOr(components []string) string {
	if len(components) == 0 {
		return "every component"
	}
	return cluster.Some(components)
}

// Unpin lets some components, or all, go.
func (t *Turn) Unpin(name string, components []string, note Note) error {
	name, err := t.order(name, func(orders *Orders, topology *cluster.Topology) error {
		if len(components) == 0 {
			orders.Pins = nil
		}
		for _, id := range components {
			if _, err := topology.FindComponent(id); err != nil && orders.Pins[id] == nil {
				return err
			}
			delete(orders.Pins, id)
		}
		return nil
	})
	t.ordered(Event{Message: "unpinned " + allOr(components), Topology: name}, OrderUnpin, note)
	return err
}

// Pause stops the moves of a topology, or of all for no name. Repairs go on.
func (t *Turn) Pause(name string, note Note) (err error) {
	if name == "" {
		t.Paused = &note
	} else {
		name, err = t.order(name, func(orders *Orders, _ *cluster.Topology) error { orders.Paused = &note; return nil })
	}
	t.ordered(Event{Message: "moves paused", Topology: name}, OrderPause, note)
	return err
}

// Resume takes a Pause back. For the cluster it also lifts a freeze.
func (t *Turn) Resume(name string, note Note) (err error) {
	if name == "" {
		t.Paused, t.ThawedAt = nil, t.Now
	} else {
		name, err = t.order(name, func(orders *Orders, _ *cluster.Topology) error { orders.Paused = nil; return nil })
	}
	t.ordered(Event{Message: "moves resumed", Topology: name}, OrderResume, note)
	return err
}

// ModeAsConfigured takes back SetMode.
const ModeAsConfigured cluster.Mode = "configured"

// ErrBadMode is for a mode that a topology cannot have.
var ErrBadMode = errors.New("want propose, auto or configured; shadow is for the whole cluster, by stormbridge.mode in storm.yaml")

// SetMode overrides the one in a topology's conf.
func (t *Turn) SetMode(name string, mode cluster.Mode, note Note) error {
	if !slices.Contains([]cluster.Mode{cluster.Propose, cluster.Auto, ModeAsConfigured}, mode) {
		return fmt.Errorf("mode %q: %w", mode, ErrBadMode)
	}
	name, err := t.order(name, func(orders *Orders, _ *cluster.Topology) error {
		if orders.Mode = mode; mode == ModeAsConfigured {
			orders.Mode = ""
		}
		return nil
	})
	t.ordered(Event{Message: "mode set to " + string(mode), Topology: name}, OrderMode, note)
	return err
}
