package simulator

// What the simulator assumes where it has no measurement. These are orders of magnitude, not calibrated
// figures: they rank placements, and predict no absolute throughput. CPU is in points, 100 to a core.
const (
	// CoreCPU is all that an executor can use, since it is one thread.
	CoreCPU = 100
	// WorkerCPU is a worker JVM's own cost: its collector, heartbeats and transfer threads.
	WorkerCPU = 10

	idleExecutorCPU = 1

	// microsPerTuple turns declared CPU into a rate of tuples.
	microsPerTuple = 10
	// A tuple that leaves its worker costs this much at each end, for Kryo and TCP.
	transferMicrosPerTuple = 2
	transferMicrosPerByte  = 0.002

	dataTupleBytes = 200
	ackTupleBytes  = 30
	// controlRateShare is the rate of checkpoint and coordination streams, against that of data.
	controlRateShare = 0.01
)

// TransferCPU is what each end of the flow would pay if all of its tuples left their workers.
func (f *Flow) TransferCPU() float64 {
	return f.TuplesPerSec * (transferMicrosPerTuple + transferMicrosPerByte*f.BytesPerTuple) / 1e6 * CoreCPU
}
