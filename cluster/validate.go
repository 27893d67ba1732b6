package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Limits on a snapshot, far above the largest clusters known, so that a slip cannot exhaust memory.
const (
	MaxSnapshotBytes         = 128 << 20
	MaxSupervisors           = 100_000
	MaxPortsPerSupervisor    = 1_000
	MaxTopologies            = 10_000
	MaxExecutors             = 1_000_000
	MaxExecutorsPerTopology  = 100_000
	MaxComponentsPerTopology = 2_000
	MaxStreamsPerTopology    = 20_000
	MaxGenericResources      = 64

	maxQuantity = 1e12
)

func isQuantity(number float64) bool { return number >= 0 && number <= maxQuantity }

// Validate returns the first fault in the snapshot's structure, with the path of its field.
func (s *Snapshot) Validate() error {
	switch {
	case s.Format == 0:
		return fmt.Errorf("format: is required; add \"format: %d\"", Format)
	case s.Format != Format:
		return fmt.Errorf("format: this stormbridge reads format %d, not %d", Format, s.Format)
	case s.Rules != RulesDefault && s.Rules != RulesRAS:
		return fmt.Errorf("rules: want default or ras, got %q", s.Rules)
	}
	if err := firstError(s.validateTotals(), validateFactor("cost_factors.idle", s.CostFactors.Idle), validateFactor("cost_factors.transfer", s.CostFactors.Transfer)); err != nil {
		return err
	}
	supervisorIDs := map[string]bool{}
	for i := range s.Supervisors {
		if err := s.Supervisors[i].validate(supervisorIDs); err != nil {
			return within("supervisors", i, s.Supervisors[i].ID, err)
		}
	}
	topologyIDs, usedSlots := map[string]bool{}, map[Slot]string{}
	for i := range s.Topologies {
		if err := s.Topologies[i].validate(topologyIDs, usedSlots); err != nil {
			return within("topologies", i, s.Topologies[i].ID, err)
		}
	}
	return nil
}

func (s *Snapshot) validateTotals() error {
	if len(s.Supervisors) > MaxSupervisors {
		return fmt.Errorf("supervisors: %d is past the limit of %d", len(s.Supervisors), MaxSupervisors)
	}
	if len(s.Topologies) > MaxTopologies {
		return fmt.Errorf("topologies: %d is past the limit of %d", len(s.Topologies), MaxTopologies)
	}
	executors := 0
	for i := range s.Topologies {
		// One topology's own fault has its own message.
		if executors += min(max(0, s.Topologies[i].ExecutorCount()), MaxExecutorsPerTopology); executors > MaxExecutors {
			return fmt.Errorf("topologies: more than the limit of %d executors", MaxExecutors)
		}
	}
	if names := s.RequestedResources(); len(names) > MaxGenericResources {
		return fmt.Errorf("topologies: %d kinds of generic resource is past the limit of %d", len(names), MaxGenericResources)
	}
	return nil
}

// RequestedResources names, in order, the generic resources that any component asks for.
func (s *Snapshot) RequestedResources() []string {
	names := map[string]float64{}
	for i := range s.Topologies {
		for j := range s.Topologies[i].Components {
			maps.Copy(names, s.Topologies[i].Components[j].Resources)
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// within puts an item of a list in front of the path: by its id, which people can search for, if it has one.
func within(list string, index int, id string, err error) error {
	if id == "" {
		return fmt.Errorf("%s[%d].%w", list, index, err)
	}
	return fmt.Errorf("%s[%q].%w", list, id, err)
}

func claimID(id string, seen map[string]bool) error {
	if id == "" {
		return errors.New("id: is required")
	}
	if seen[id] {
		return errors.New("id: is used twice")
	}
	seen[id] = true
	return nil
}

func validateQuantities(field string, numbers ...float64) error {
	for _, number := range numbers {
		if !isQuantity(number) {
			return fmt.Errorf("%s: want a number from 0 to %g, got %v", field, maxQuantity, number)
		}
	}
	return nil
}

// validateFactor lets 0 through, which stands for 1.
func validateFactor(field string, factor float64) error {
	if factor != 0 && (factor < 0.01 || factor > 100) {
		return fmt.Errorf("%s: want a factor from 0.01 to 100, got %v", field, factor)
	}
	return nil
}

func validateOptional(field string, number *float64) error {
	if number == nil {
		return nil
	}
	return validateQuantities(field, *number)
}

func validateResources(resources map[string]float64) error {
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		if err := validateQuantities("resources."+name, resources[name]); err != nil {
			return err
		}
	}
	return nil
}

func validatePort(field string, port int) error {
	if port < 1 || port > 65535 {
		return fmt.Errorf("%s: want a port from 1 to 65535, got %d", field, port)
	}
	return nil
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Supervisor) validate(ids map[string]bool) error {
	if err := claimID(s.ID, ids); err != nil {
		return err
	}
	if s.Ports == nil {
		return errors.New("ports: is required, such as [6700, 6701]")
	}
	if len(s.Ports) > MaxPortsPerSupervisor {
		return fmt.Errorf("ports: %d is past the limit of %d", len(s.Ports), MaxPortsPerSupervisor)
	}
	ports := sorted(s.Ports)
	for i, port := range ports {
		if err := validatePort("ports", port); err != nil {
			return err
		}
		if i > 0 && port == ports[i-1] {
			return fmt.Errorf("ports: %d is listed twice", port)
		}
	}
	return firstError(validateQuantities("cpu", s.CPU), validateQuantities("memory_mb", s.MemoryMB), validateResources(s.Resources),
		validateQuantities("measured.cpu", s.Measured.CPU), validateFactor("measured.speed", s.Measured.Speed), validateOptional("backup_mb", s.BackupMB))
}

func (t *Topology) validate(ids map[string]bool, usedSlots map[Slot]string) error {
	if err := firstError(claimID(t.ID, ids), t.Measured.validate()); err != nil {
		return err
	}
	if t.Components == nil {
		return errors.New("components: is required")
	}
	if len(t.Components) > MaxComponentsPerTopology {
		return fmt.Errorf("components: %d is past the limit of %d", len(t.Components), MaxComponentsPerTopology)
	}
	if len(t.Streams) > MaxStreamsPerTopology {
		return fmt.Errorf("streams: %d is past the limit of %d", len(t.Streams), MaxStreamsPerTopology)
	}
	componentIDs, regions := map[string]bool{}, map[string]SharedMemory{}
	for i := range t.Components {
		if err := firstError(t.Components[i].validate(componentIDs), t.Components[i].validateRegions(regions)); err != nil {
			return within("components", i, t.Components[i].ID, err)
		}
	}
	if count := t.ExecutorCount(); count > MaxExecutorsPerTopology {
		return fmt.Errorf("components: %d executors is past the limit of %d", count, MaxExecutorsPerTopology)
	}
	components := t.ComponentsByID()
	for i := range t.Streams {
		if err := t.Streams[i].validate(components); err != nil {
			return within("streams", i, "", err)
		}
	}
	placed := placedExecutors{}
	for i, worker := range t.Workers {
		if owner, used := usedSlots[worker.Slot]; used {
			return within("workers", i, "", fmt.Errorf("port: %s already holds a worker of %q", worker.Slot, owner))
		}
		usedSlots[worker.Slot] = t.ID
		if err := firstError(worker.validate(components, placed), worker.validateNotEmpty()); err != nil {
			return within("workers", i, "", err)
		}
	}
	for i, worker := range t.FormerWorkers {
		if err := worker.validate(components, placed); err != nil {
			return within("former_workers", i, "", err)
		}
	}
	for i, backup := range t.Backups {
		if err := backup.validate(components); err != nil {
			return within("backups", i, "", err)
		}
	}
	return nil
}

func (c *Component) validate(ids map[string]bool) error {
	if err := claimID(c.ID, ids); err != nil {
		return err
	}
	switch {
	case c.Kind != Spout && c.Kind != Bolt:
		return fmt.Errorf("kind: want spout or bolt, got %q", c.Kind)
	case c.Executors == missingCount:
		return errors.New("executors: is required")
	case c.Executors < 0 || c.Executors > MaxExecutorsPerTopology:
		return fmt.Errorf("executors: want 0 to %d, got %d", MaxExecutorsPerTopology, c.Executors)
	case c.Tasks != 0 && c.Tasks < c.Executors:
		return fmt.Errorf("tasks: %d is fewer than its %d executors", c.Tasks, c.Executors)
	case len(c.CPUUsed) > 1 && len(c.CPUUsed) != c.Executors:
		return fmt.Errorf("cpu_used: want one number, or one for each of its %d executors, got %d", c.Executors, len(c.CPUUsed))
	}
	return firstError(validateQuantities("cpu", c.CPU), validateQuantities("on_heap_mb", c.OnHeapMB),
		validateQuantities("off_heap_mb", c.OffHeapMB), validateQuantities("cpu_used", c.CPUUsed...),
		validateQuantities("waiting", c.Waiting), validateOptional("state_mb", c.StateMB), validateOptional("state_change_mb", c.StateChangeMB),
		validateResources(c.Resources))
}

func (c *Component) validateRegions(known map[string]SharedMemory) error {
	for i, region := range c.SharedMemory {
		err := firstError(validateQuantities("on_heap_mb", region.OnHeapMB), validateQuantities("off_heap_worker_mb", region.OffHeapWorkerMB),
			validateQuantities("off_heap_node_mb", region.OffHeapNodeMB))
		if first, isKnown := known[region.Name]; isKnown && first != region {
			err = errors.New("name: is used elsewhere with other sizes")
		}
		if known[region.Name] = region; err != nil {
			return within("shared_memory", i, region.Name, err)
		}
	}
	return nil
}

func validateComponentID(field, id string, components map[string]*Component) error {
	if components[id] == nil {
		return fmt.Errorf("%s: the topology has no component %q%s", field, id, Suggestion(id, slices.Sorted(maps.Keys(components))))
	}
	return nil
}

func (s *Stream) validate(components map[string]*Component) error {
	if !slices.Contains(Groupings, s.Grouping) {
		return fmt.Errorf("grouping: want one of %v, got %q", Groupings, s.Grouping)
	}
	return firstError(validateComponentID("from", s.From, components), validateComponentID("to", s.To, components),
		validateOptional("tuples_per_s", s.TuplesPerSec), validateOptional("bytes_per_tuple", s.BytesPerTuple))
}

// placedExecutors marks, for each component, the executors seen so far.
type placedExecutors map[string][]bool

func (w Worker) validate(components map[string]*Component, placed placedExecutors) error {
	if w.Supervisor == "" {
		return errors.New("supervisor: is required")
	}
	if err := validatePort("port", w.Port); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(w.Executors)) {
		if err := validateComponentID("executors", id, components); err != nil {
			return err
		}
		count := components[id].Executors
		if placed[id] == nil {
			placed[id] = make([]bool, count)
		}
		for _, number := range w.Executors[id] {
			if number < 0 || number >= count {
				return fmt.Errorf("executors: %q has %d executors, counted from 0, so there is no number %d", id, count, number)
			}
			if placed[id][number] {
				return fmt.Errorf("executors: number %d of %q is placed twice", number, id)
			}
			placed[id][number] = true
		}
	}
	return nil
}

func (w Worker) validateNotEmpty() error {
	if w.Executors.Count() == 0 {
		return errors.New("executors: a worker needs at least one")
	}
	return nil
}

// ClampQuantity brings a figure from a live cluster, where Storm lets any through, into a snapshot's range.
func ClampQuantity(number float64) float64 {
	if number > 0 {
		return min(number, maxQuantity)
	}
	return 0
}
