package cluster

import "strings"

// MaxHeadroom stands for a headroom that nothing limits.
const MaxHeadroom = 1000

// Prediction is what the simulator expects of a placement. Nothing in it is measured.
type Prediction struct {
	// Headroom is the factor by which the input could grow before something saturates, if that of the topologies on
	// the same machines grew with it. Under 1, back-pressure holds the input to that share.
	Headroom float64 `json:"headroom"`
	Limit    Limit   `json:"limit,omitzero"`
	// OverloadedExecutors counts those that routing would push past a core.
	OverloadedExecutors int `json:"overloaded_executors"`
	// StarvedExecutors counts those that it would give next to nothing.
	StarvedExecutors int `json:"starved_executors"`
	// LatencyMillis is the mean time from a spout's emit to its ack, or to the last bolt where nothing acks.
	LatencyMillis float64 `json:"latency_ms"`
	// The shares of all tuples that leave their worker, supervisor and rack.
	AcrossWorkers     float64 `json:"across_workers"`
	AcrossSupervisors float64 `json:"across_supervisors"`
	AcrossRacks       float64 `json:"across_racks"`
	// PricePerHour is that of the hosts which run for this topology alone, and of its traffic between zones.
	PricePerHour float64 `json:"price_per_hour"`
}

// Limit is what saturates first.
type Limit struct {
	Kind LimitKind `json:"kind"`
	// Where names the executor, host or rack.
	Where string `json:"where,omitempty"`
}

// LimitKind is a kind of thing that can saturate.
type LimitKind string

// The kinds of limit.
const (
	LimitExecutor LimitKind = "executor"
	LimitCPU      LimitKind = "cpu"
	LimitLink     LimitKind = "link"
	LimitRackLink LimitKind = "rack_link"
	LimitPending  LimitKind = "max_spout_pending"
)

func (l Limit) String() string {
	switch l.Kind {
	case LimitExecutor:
		return "the thread of " + l.Where
	case LimitCPU:
		return "the CPU of " + l.Where
	case LimitLink:
		return "the link of " + l.Where
	case LimitRackLink:
		return "the link of rack " + l.Where
	case LimitPending:
		return KeyMaxSpoutPending
	}
	return "nothing"
}

// Simulation predicts the placement that a snapshot holds.
type Simulation struct {
	Format      int                   `json:"format"`
	Topologies  []SimulatedTopology   `json:"topologies"`
	Supervisors []SimulatedSupervisor `json:"supervisors"`
}

// SimulatedTopology has a prediction if all of the topology is placed, and else a reason and no headroom.
type SimulatedTopology struct {
	ID string `json:"id"`
	Prediction
	Reason
	Basis Reason `json:"basis"`
	// InputPerSec is what its sources emit, and SustainablePerSec that times the headroom. Both are 0 where no
	// rate is measured.
	InputPerSec       float64 `json:"input_tuples_per_s"`
	SustainablePerSec float64 `json:"sustainable_tuples_per_s"`
	// FlatOutPerSec is the input when each spout goes at its own pace, as with a backlog on every partition.
	FlatOutPerSec float64           `json:"flat_out_tuples_per_s"`
	Traffic       TrafficMBPerSec   `json:"traffic_mb_per_s"`
	Workers       []SimulatedWorker `json:"workers"`
	Warnings      []Reason          `json:"warnings,omitempty"`
}

// TrafficMBPerSec is what crosses each boundary.
type TrafficMBPerSec struct {
	Workers     float64 `json:"across_workers"`
	Supervisors float64 `json:"across_supervisors"`
	Racks       float64 `json:"across_racks"`
}

// SimulatedCPU is in a machine's own points, at the measured input. IdleCPU is the part that would be spent with
// next to no input: spinning, waking and flushing.
type SimulatedCPU struct {
	CPU     float64 `json:"cpu"`
	IdleCPU float64 `json:"idle_cpu"`
}

// SimulatedWorker is what a worker asks of its machine.
type SimulatedWorker struct {
	Slot
	SimulatedCPU
}

// SimulatedSupervisor sums the workers of all topologies.
type SimulatedSupervisor struct {
	ID string `json:"id"`
	SimulatedCPU
	UsableCPU float64 `json:"usable_cpu"`
}

// ComponentID is that of the executor that is the limit, if one is.
func (l Limit) ComponentID() (id string, isExecutor bool) {
	if l.Kind != LimitExecutor {
		return "", false
	}
	return l.Where[:strings.LastIndex(l.Where, "[")], true
}
