package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// MeasuredMachine is what the probe found a supervisor's machine to be, whatever it declares.
type MeasuredMachine struct {
	// CPU is what its workers can use, in points, after any cgroup quota.
	CPU float64 `json:"cpu,omitzero"`
	// Speed is that of one core, where 1 is the machine that the simulator was calibrated on.
	Speed float64 `json:"speed,omitzero"`
}

// CostFactors scale the simulator's calibrated costs to what a cluster has shown. 0 stands for 1.
type CostFactors struct {
	Idle     float64 `json:"idle,omitzero"`
	Transfer float64 `json:"transfer,omitzero"`
}

// Source is where a topology's measurements come from.
type Source string

// The sources. A file need not name one.
const (
	SourceProbe  Source = "probe"
	SourceThrift Source = "thrift"
)

// MeasuredTopology describes the measurements in a topology's components and streams.
type MeasuredTopology struct {
	Source Source `json:"source,omitempty"`
	// HeapUsed is the greatest share of any worker's heap that was still live after a collection.
	HeapUsed float64 `json:"heap_used,omitzero"`
	// StaleDays is the age of a profile that was too old to fill them in from.
	StaleDays int `json:"stale_days,omitzero"`
}

// Which figures a decision or a prediction rests on.
const (
	BasisMeasured   Code = "measured"
	BasisUnmeasured Code = "unmeasured"
	BasisStale      Code = "stale"
	BasisIdle       Code = "idle"
	BasisAbsurd     Code = "absurd"
)

// No executor comes near these, even with threads of its own.
const (
	mostExecutorCPU          = 100 * 100
	mostTuplesPerSecReceived = 1e8
	mostBytesPerTuple        = 1 << 30
)

// Basis says whether a topology's measurements can be used, and if not, why its declared figures are.
func (t *Topology) Basis() Reason {
	if absurd := t.absurdFigure(); absurd != "" {
		return Because(BasisAbsurd, "declared figures, since %s cannot be a true measurement", absurd)
	}
	hasRates := slices.ContainsFunc(t.Streams, func(s Stream) bool { return s.TuplesPerSec != nil })
	isZero := !slices.ContainsFunc(t.Streams, func(s Stream) bool { return s.TuplesPerSec != nil && *s.TuplesPerSec > 0 })
	var declared []string
	if isZero && len(t.Streams) > 0 {
		declared = append(declared, "rates")
	}
	hasCPU := slices.ContainsFunc(t.Components, func(c Component) bool { return len(c.CPUUsed) > 0 })
	if t.UsesCPU() {
		if lacking := t.componentsWithoutCPU(); lacking != "" {
			declared = append(declared, "the CPU of "+lacking)
		}
	} else {
		declared = append(declared, "CPU")
	}
	switch {
	case !isZero || t.UsesCPU():
		text := cmp.Or(map[Source]string{SourceProbe: "the probe's measurements", SourceThrift: "Nimbus's stats, with busy time for CPU"}[t.Measured.Source], "measurements")
		if len(declared) > 0 {
			text += ", and declared figures for " + strings.Join(declared, " and ")
		}
		return Reason{BasisMeasured, text}
	case hasRates || hasCPU:
		return Because(BasisIdle, "declared figures, since every measurement is zero")
	case t.Measured.StaleDays > 0:
		return Because(BasisStale, "declared figures, since its last measurements are %s old", Plural(t.Measured.StaleDays, "day"))
	}
	return Because(BasisUnmeasured, "declared figures, since nothing is measured yet")
}

// UsesCPU reports whether any executor was measured to use some.
func (t *Topology) UsesCPU() bool {
	return slices.ContainsFunc(t.Components, func(c Component) bool { return len(c.CPUUsed) > 0 && slices.Max(c.CPUUsed) > 0 })
}

func (t *Topology) componentsWithoutCPU() string {
	const mostNamed = 3
	var ids []string
	for i := range t.Components {
		if c := &t.Components[i]; len(c.CPUUsed) == 0 && c.Executors > 0 && !IsSystemID(c.ID) {
			ids = append(ids, c.ID)
		}
	}
	if len(ids) > mostNamed {
		return Plural(len(ids), "component")
	}
	return strings.Join(ids, ", ")
}

func (t *Topology) absurdFigure() string {
	executors := map[string]int{}
	for i := range t.Components {
		c := &t.Components[i]
		if executors[c.ID] = c.Executors; len(c.CPUUsed) > 0 && slices.Max(c.CPUUsed) > mostExecutorCPU {
			return fmt.Sprintf("%g CPU points in one executor of %s", slices.Max(c.CPUUsed), c.ID)
		}
	}
	for _, s := range t.Streams {
		if s.TuplesPerSec != nil && *s.TuplesPerSec > mostTuplesPerSecReceived*float64(max(1, executors[s.To])) {
			return fmt.Sprintf("%g tuples a second from %s to %s", *s.TuplesPerSec, s.From, s.To)
		}
		if s.BytesPerTuple != nil && *s.BytesPerTuple > mostBytesPerTuple {
			return fmt.Sprintf("%g bytes in a tuple from %s to %s", *s.BytesPerTuple, s.From, s.To)
		}
	}
	return ""
}

func (m MeasuredTopology) validate() error {
	if m.Source != "" && m.Source != SourceProbe && m.Source != SourceThrift {
		return fmt.Errorf("measured.source: want probe or thrift, got %q", m.Source)
	}
	return validateQuantities("measured.heap_used", m.HeapUsed)
}

// MedianKnown leaves out zeros, which stand for figures that are not known. It reorders the rest.
func MedianKnown(figures []float64) float64 {
	if figures = slices.DeleteFunc(figures, func(figure float64) bool { return figure == 0 }); len(figures) == 0 {
		return 0
	}
	slices.Sort(figures)
	return figures[len(figures)/2]
}

// Scaled gives a copy with each figure multiplied.
func (p PerExecutor) Scaled(factor float64) PerExecutor {
	scaled := slices.Clone(p)
	for i := range scaled {
		scaled[i] *= factor
	}
	return scaled
}

// ScaleLoad multiplies every rate and CPU, and changes nothing that the topology shares with a copy. It takes declared CPU
// for the use of a component that is not measured, as the simulator does.
func (t *Topology) ScaleLoad(factor float64) {
	t.Components, t.Streams = slices.Clone(t.Components), slices.Clone(t.Streams)
	for i := range t.Components {
		c := &t.Components[i]
		if len(c.CPUUsed) == 0 && c.ID != AckerID {
			c.CPUUsed = PerExecutor{c.CPU}
		}
		c.CPUUsed, c.Waiting = c.CPUUsed.Scaled(factor), factor*c.Waiting
	}
	for i, stream := range t.Streams {
		if stream.TuplesPerSec != nil {
			t.Streams[i].TuplesPerSec = new(factor * *stream.TuplesPerSec)
		}
	}
}
