package simulator

import (
	"cmp"
	_ "embed"

	"github.com/go-json-experiment/json"

	"stormbridge/cluster"
)

// CoreCPU is all that an executor can use, since it is one thread. CPU is in points throughout.
const CoreCPU = 100

// Costs are Storm's own, on a core of speed 1. `make calibrate` fits them; docs/simulator.md has the model.
type Costs struct {
	// RoundNanos is what the probe's fixed piece of work takes on such a core.
	RoundNanos float64 `json:"round_ns"`

	// WorkerCPU is an idle JVM's. An idle executor costs SpinCPU while it spins, and SleepCPU while it wakes each millisecond.
	WorkerCPU float64 `json:"worker_cpu"`
	SpinCPU   float64 `json:"spin_cpu"`
	SleepCPU  float64 `json:"sleep_cpu"`
	// TupleMicros is what Storm spends on a tuple that an executor does nothing with, as an acker nearly does.
	TupleMicros float64 `json:"tuple_us"`

	// A tuple that leaves its worker is serialised on its sender's thread.
	SerialiseMicros        float64 `json:"serialise_us"`
	SerialiseMicrosPerByte float64 `json:"serialise_us_per_byte"`
	// Other threads then send it, and receive and deserialise it. These are for each end.
	TransferMicros        float64 `json:"transfer_us"`
	TransferMicrosPerByte float64 `json:"transfer_us_per_byte"`
	// FlushMicros is what each end pays for a write to a connection, however many tuples it holds.
	FlushMicros float64 `json:"flush_us"`

	// MachineCPU is what a full machine loses before any work: to its supervisor, and to being stopped and started.
	MachineCPU float64 `json:"machine_cpu"`
	// On a full machine, idling goes on for AwakeFactor times as long as a topology's busiest thread works, for as long
	// as all the work would take at AwakeCPU, and for AwakeForAcks of the time that its spouts wait for acks.
	AwakeFactor  float64 `json:"awake_factor"`
	AwakeCPU     float64 `json:"awake_cpu"`
	AwakeForAcks float64 `json:"awake_for_acks"`
	// HopMillis is the wait for the next flush. Between machines that are asked for twice their CPU, it is StoppedHopMillis more.
	HopMillis        float64 `json:"hop_ms"`
	StoppedHopMillis float64 `json:"stopped_hop_ms"`
}

//go:embed costs.json
var calibratedCosts []byte

// Calibrated is what the testbed showed.
var Calibrated = func() (costs Costs) {
	if err := json.Unmarshal(calibratedCosts, &costs, json.RejectUnknownMembers(true)); err != nil {
		panic(err)
	}
	return costs
}()

// Refined scales the costs to what a cluster has shown.
func (c Costs) Refined(factors cluster.CostFactors) Costs {
	for _, cost := range []*float64{&c.SpinCPU, &c.SleepCPU} {
		*cost *= cmp.Or(factors.Idle, 1)
	}
	for _, cost := range []*float64{&c.TransferMicros, &c.TransferMicrosPerByte, &c.FlushMicros} {
		*cost *= cmp.Or(factors.Transfer, 1)
	}
	return c
}

const pointsPerMicro = CoreCPU / 1e6 // for each tuple a second

// TupleCPU is the least that an executor with this rate uses.
func (c *Costs) TupleCPU(tuplesPerSec float64) float64 {
	return tuplesPerSec * c.TupleMicros * pointsPerMicro
}

// SerialiseCPU is what a sender's thread pays for tuples that leave its worker.
func (c *Costs) SerialiseCPU(tuplesPerSec, bytesPerTuple float64) float64 {
	return tuplesPerSec * (c.SerialiseMicros + c.SerialiseMicrosPerByte*bytesPerTuple) * pointsPerMicro
}

// TransferCPU is what each end's other threads pay for them.
func (c *Costs) TransferCPU(tuplesPerSec, bytesPerTuple float64) float64 {
	return tuplesPerSec * (c.TransferMicros + c.TransferMicrosPerByte*bytesPerTuple) * pointsPerMicro
}

// flushesPerSec is how often a worker's sender wakes.
const flushesPerSec = 930

// FlushCPU is what one end pays to carry so many tuples a second on so many connections.
func (c *Costs) FlushCPU(tuplesPerSec, connections float64) float64 {
	if connections == 0 {
		return 0
	}
	most := connections * flushesPerSec
	return most * tuplesPerSec / (most + tuplesPerSec) * c.FlushMicros * pointsPerMicro
}
