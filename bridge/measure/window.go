package measure

import (
	"cmp"
	"slices"

	"stormbridge/cluster"
	"stormbridge/simulator"
)

// workerWindow is what a worker did between two reports. CPU is in points, on a core of speed 1.
type workerWindow struct {
	secs      float64
	executors []executorWindow
	// contended is set if its threads waited for a core: for a quota, for other workers, or for other guests.
	contended bool
	// resized is set if the cores that it may use have changed.
	resized bool
	// transferCPU is that of Netty's threads and the worker's sender. otherCPU is the collector's, timers' and the
	// user's own threads.
	transferCPU, otherCPU float64
	// spinCPU is that of an executor which did little but spin, or 0 if none did.
	spinCPU  float64
	heapUsed float64
}

type executorWindow struct {
	componentID string
	taskIndex   int
	// tuplesPerSec is a bolt's input, or a spout's output.
	tuplesPerSec float64
	// cpu is the thread's. ownCPU is without idling and serialisation; those are estimates, so it can be below 0.
	cpu, ownCPU               float64
	spinsPerSec, sleepsPerSec float64
	sent                      []sentWindow
}

type sentWindow struct {
	Edge
	remotePerSec float64
}

// mostQueuedShare is the share of its time that the mean executor waits for a core on a machine with room.
const mostQueuedShare = 0.15

// mostJITShare is the share of a window that the JIT may take. Past it the code is not yet what it will be.
const mostJITShare = 0.1

// isWarmStretch reports whether two reports are from one JVM, whose code was compiled before the first.
func isWarmStretch(before, now *Report, wasWarm bool) bool {
	millis := now.UptimeMillis - before.UptimeMillis
	continues := func(a, b ExecutorReport) bool { // No thread uses two cores, so a clock that says so is wrong.
		return a.ComponentID == b.ComponentID && a.TaskIndex == b.TaskIndex && a.CPUNanos <= b.CPUNanos && b.CPUNanos-a.CPUNanos < 2e6*millis
	}
	mostJITMillis := mostJITShare * millis
	if wasWarm { // The JIT is timed by the wall clock, so on a full machine the little that is left looks like much.
		mostJITMillis = max(mostJITMillis, mostJITShare*(now.QueuedNanos-before.QueuedNanos)/1e6)
	}
	return before.StartedMillis == now.StartedMillis && millis >= 500 && now.JITMillis-before.JITMillis <= mostJITMillis &&
		slices.EqualFunc(before.Executors, now.Executors, continues)
}

func newWorkerWindow(before, now *Report, machine Machine) *workerWindow {
	secs := (now.UptimeMillis - before.UptimeMillis) / 1000
	pointsPerNano := simulator.CoreCPU * machine.Speed / 1e9
	w := &workerWindow{
		secs: secs, resized: now.Cores != before.Cores, contended: (now.QueuedNanos-before.QueuedNanos)/1e9 > mostQueuedShare*secs*float64(len(now.Executors)),
		transferCPU: max(0, now.TransferCPUNanos-before.TransferCPUNanos) / secs * pointsPerNano, heapUsed: now.HeapLiveBytes / now.HeapMaxBytes,
	}
	w.otherCPU = (now.ProcessCPUNanos-before.ProcessCPUNanos)/secs*pointsPerNano - w.transferCPU
	for i, thread := range now.Executors {
		e := newExecutorWindow(before.Executors[i], thread, secs)
		nanosPerSec := (thread.CPUNanos - before.Executors[i].CPUNanos) / secs
		e.cpu = nanosPerSec * pointsPerNano
		e.spinsPerSec, e.sleepsPerSec = splitWaits(max(0, thread.Waits-before.Executors[i].Waits)/secs, 1-nanosPerSec/1e9)
		w.otherCPU -= e.cpu
		w.executors = append(w.executors, e)
	}
	w.takeOutIdling(machine.SpinNanos*pointsPerNano, machine.SleepNanos*pointsPerNano)
	return w
}

// splitWaits tells spins from sleeps by how many fit in the idle share of a second.
func splitWaits(waitsPerSec, idleShare float64) (spinsPerSec, sleepsPerSec float64) {
	const sleepSecs, spinSecs = 1.07e-3, 55e-6 // With Linux's timer slack.
	sleepsPerSec = max(0, min(waitsPerSec, (idleShare-waitsPerSec*spinSecs)/(sleepSecs-spinSecs)))
	return waitsPerSec - sleepsPerSec, sleepsPerSec
}

// takeOutIdling leaves each executor its useful CPU. The probe's own timing of a spin is rough, and at a light load
// the spins are nearly all of the CPU. So where executors do little but spin, they are the better yardstick.
func (w *workerWindow) takeOutIdling(cpuOfSpin, cpuOfSleep float64) {
	const spinsForEachTuple, plausible = 4, 1.5
	var ofSpin, ofSpinner []float64
	for _, e := range w.executors {
		idleCPU := e.cpu - simulator.Calibrated.TupleCPU(e.tuplesPerSec) - e.sleepsPerSec*cpuOfSleep
		if e.spinsPerSec > spinsForEachTuple*max(e.tuplesPerSec, e.sleepsPerSec) && idleCPU < plausible*e.spinsPerSec*cpuOfSpin {
			ofSpin, ofSpinner = append(ofSpin, max(0, idleCPU)/e.spinsPerSec), append(ofSpinner, e.cpu)
		}
	}
	cpuOfSpin, w.spinCPU = cmp.Or(cluster.MedianKnown(ofSpin), cpuOfSpin), cluster.MedianKnown(ofSpinner)
	for i := range w.executors {
		e := &w.executors[i]
		e.ownCPU = e.cpu - e.spinsPerSec*cpuOfSpin - e.sleepsPerSec*cpuOfSleep
		for _, sent := range e.sent {
			e.ownCPU -= simulator.Calibrated.SerialiseCPU(sent.remotePerSec, sent.BytesPerTuple)
		}
	}
}

func newExecutorWindow(before, now ExecutorReport, secs float64) executorWindow {
	e := executorWindow{componentID: now.ComponentID, taskIndex: now.TaskIndex}
	totals, emitted := sentByEdge(before), map[string]float64{}
	for edge, total := range sentByEdge(now) {
		earlier := totals[edge]
		edge.TuplesPerSec = max(0, total.Tuples-earlier.Tuples) / secs
		edge.BytesPerTuple = max(0, total.SizedBytes) / max(1, total.Sized)
		e.sent = append(e.sent, sentWindow{edge, max(0, total.Remote-earlier.Remote) / secs})
		if !cluster.IsSystemID(edge.Stream) {
			emitted[edge.Stream] = max(emitted[edge.Stream], edge.TuplesPerSec)
		}
	}
	slices.SortFunc(e.sent, func(a, b sentWindow) int { return a.compare(b.Edge) })
	spoutRate := 0.0
	for _, rate := range emitted {
		spoutRate += rate
	}
	e.tuplesPerSec = cmp.Or(max(0, now.Executed-before.Executed)/secs, spoutRate)
	return e
}

// sentByEdge sums an executor's tasks.
func sentByEdge(executor ExecutorReport) map[Edge]Sent {
	totals := map[Edge]Sent{}
	for _, sent := range executor.Sent {
		edge := Edge{From: executor.ComponentID, To: sent.To, Stream: sent.Stream}
		total := totals[edge]
		totals[edge] = Sent{Tuples: total.Tuples + sent.Tuples, Remote: total.Remote + sent.Remote, Sized: total.Sized + sent.Sized, SizedBytes: total.SizedBytes + sent.SizedBytes}
	}
	return totals
}
