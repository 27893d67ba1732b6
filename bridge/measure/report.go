package measure

import (
	"errors"
	"fmt"
)

// ProbeProtocol is the version of a Report, which ReportWriter.java writes.
const ProbeProtocol = 1

// Report is one worker's running totals.
type Report struct {
	Protocol   int    `json:"protocol"`
	TopologyID string `json:"topology"`
	Port       int    `json:"port"`

	Cores float64 `json:"cores"`
	// RoundNanos times a fixed piece of work, and the others an idle turn of each of Storm's two kinds.
	RoundNanos float64 `json:"round_ns"`
	SpinNanos  float64 `json:"spin_ns"`
	SleepNanos float64 `json:"sleep_ns"`

	StartedMillis    int64   `json:"started_ms"`
	UptimeMillis     float64 `json:"uptime_ms"`
	ProcessCPUNanos  float64 `json:"process_cpu_ns"`
	TransferCPUNanos float64 `json:"transfer_cpu_ns"`
	// QueuedNanos sums the time for which its threads were ready to run and had no core.
	QueuedNanos float64 `json:"queued_ns"`
	JITMillis   float64 `json:"jit_ms"`

	HeapLiveBytes float64 `json:"heap_live_bytes"`
	HeapMaxBytes  float64 `json:"heap_max_bytes"`
	// HeapFollows is set when the supervisor's own conf has no literal -Xmx.
	HeapFollows bool `json:"heap_follows"`

	Executors []ExecutorReport `json:"executors"`
}

// ExecutorReport is one executor's thread.
type ExecutorReport struct {
	ComponentID string `json:"component"`
	// TaskIndex is that of its first task, within the component.
	TaskIndex int     `json:"task_index"`
	CPUNanos  float64 `json:"cpu_ns"`
	// Waits counts the times that it parked or slept.
	Waits    float64 `json:"waits"`
	Executed float64 `json:"executed"`
	Sent     []Sent  `json:"sent"`
}

// Sent counts one task's tuples on one edge. A few of them were sized.
type Sent struct {
	Stream     string  `json:"stream"`
	To         string  `json:"to"`
	Tuples     float64 `json:"tuples"`
	Remote     float64 `json:"remote"`
	Sized      float64 `json:"sized"`
	SizedBytes float64 `json:"sized_bytes"`
}

func (r *Report) validate() error {
	if r.Protocol != ProbeProtocol {
		return fmt.Errorf("protocol: this daemon reads %d, and the probe sent %d; install matching versions", ProbeProtocol, r.Protocol)
	}
	const mostCores, mostNanos = 10_000, 1e7
	if r.Cores <= 0 || r.Cores > mostCores || r.RoundNanos <= 0 || max(r.RoundNanos, r.SpinNanos, r.SleepNanos) > mostNanos ||
		min(r.SpinNanos, r.SleepNanos, r.HeapLiveBytes) < 0 || r.HeapMaxBytes <= 0 {
		return errors.New("its figures for the machine cannot be true")
	}
	return nil
}
