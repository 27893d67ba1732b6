package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Slot is a port of a supervisor. It holds one worker.
type Slot struct {
	Supervisor string `json:"supervisor"`
	Port       int    `json:"port"`
}

func (s Slot) String() string { return fmt.Sprintf("%s:%d", s.Supervisor, s.Port) }

// Compare orders slots by supervisor, then port.
func (s Slot) Compare(other Slot) int {
	return cmp.Or(cmp.Compare(s.Supervisor, other.Supervisor), cmp.Compare(s.Port, other.Port))
}

// Worker is one JVM. Storm restarts it whenever its executors change.
type Worker struct {
	Slot
	Executors Executors `json:"executors"`
}

// SortWorkers orders workers by slot.
func SortWorkers(workers []Worker) {
	slices.SortFunc(workers, func(a, b Worker) int { return a.Compare(b.Slot) })
}

// FormerWorker is a worker that Nimbus no longer shows as assigned.
type FormerWorker struct {
	Worker
	// Regrouped is set when a rebalance dissolved some of its executors, so it cannot keep running.
	// Executors then lists those that still exist.
	Regrouped bool `json:"regrouped,omitzero"`
	// Awaited is set if it timed out in a mass failure, and so is to have its slot back.
	Awaited bool `json:"awaited,omitzero"`
	// Abandoned is set if Nimbus still shows it, and its host is known to be dead.
	Abandoned bool `json:"abandoned,omitzero"`
}

// Executors maps a component to some of its executors, counted from 0 in task order.
type Executors map[string][]int

// Count is the number of executors.
func (e Executors) Count() int {
	total := 0
	for _, numbers := range e {
		total += len(numbers)
	}
	return total
}

// Request sums the executors' declared CPU and heap, with what they share of it, in an order that gives the same
// rounding every time.
func (e Executors) Request(components map[string]*Component) (cpu, onHeapMB float64) {
	var few [8]string
	ids, shares := few[:0], false
	for id := range e {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	for _, id := range ids {
		c, count := components[id], float64(len(e[id]))
		cpu, onHeapMB, shares = cpu+c.CPU*count, onHeapMB+c.OnHeapMB*count, shares || len(c.SharedMemory) > 0
	}
	if shares {
		for _, region := range e.regions(components) {
			onHeapMB += region.OnHeapMB
		}
	}
	return cpu, onHeapMB
}

// regions lists the shared memory that the executors use, each region once.
func (e Executors) regions(components map[string]*Component) (regions []SharedMemory) {
	for id, numbers := range e {
		if len(numbers) > 0 {
			regions = append(regions, components[id].SharedMemory...)
		}
	}
	slices.SortFunc(regions, func(a, b SharedMemory) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(regions)
}

// Equal reports whether both hold the same executors, in any order.
func (e Executors) Equal(other Executors) bool {
	for component, numbers := range e {
		theirs := other[component]
		if !slices.Equal(numbers, theirs) && !slices.Equal(sorted(numbers), sorted(theirs)) {
			return false
		}
	}
	return e.Count() == other.Count()
}

// Overlaps reports whether both hold some executor.
func (e Executors) Overlaps(other Executors) bool {
	for component, numbers := range e {
		if slices.ContainsFunc(other[component], func(number int) bool { return slices.Contains(numbers, number) }) {
			return true
		}
	}
	return false
}

// String gives runs of executors, the user's components first: parse[0-3,6],__acker[1].
func (e Executors) String() string {
	components := slices.SortedFunc(maps.Keys(e), func(a, b string) int {
		if IsSystemID(a) != IsSystemID(b) {
			if IsSystemID(a) {
				return 1
			}
			return -1
		}
		return cmp.Compare(a, b)
	})
	var parts []string
	for _, component := range components {
		if len(e[component]) > 0 {
			parts = append(parts, component+"["+runs(sorted(e[component]))+"]")
		}
	}
	return strings.Join(parts, ",")
}

func runs(numbers []int) string {
	var parts []string
	for first := 0; first < len(numbers); {
		last := first
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		part := fmt.Sprint(numbers[first])
		if last > first {
			part += fmt.Sprint("-", numbers[last])
		}
		parts = append(parts, part)
		first = last + 1
	}
	return strings.Join(parts, ",")
}

func (e Executors) sort() {
	for _, numbers := range e {
		slices.Sort(numbers)
	}
}

func sorted[T cmp.Ordered](items []T) []T { return slices.Sorted(slices.Values(items)) }
