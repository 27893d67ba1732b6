package scheduler

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"stormbridge/cluster"
)

func (j *job) addWarning(code cluster.Code, format string, args ...any) {
	j.plan.Warnings = append(j.plan.Warnings, cluster.Because(code, format, args...))
}

// warn says what an operator should know about the topology as the round leaves it.
func (r *round) warn(j *job) {
	if ignored := r.snapshot.IgnoredRules(j.Topology); len(ignored) > 0 {
		j.addWarning(cluster.WarnIgnoredRule, "stormbridge does not enforce %s", strings.Join(ignored, ", "))
	}
	if unknown := j.settings.Constraints.Unknown(j.Topology); len(unknown) > 0 {
		j.addWarning(cluster.WarnUnknownComponent, "its constraints name %s, which it does not have%s; that part is passed over, as Storm does",
			strings.Join(unknown, ", "), cluster.Suggestion(unknown[0], slices.Sorted(maps.Keys(j.ComponentsByID()))))
	}
	j.warnOfMeasurements()
	if len(j.plan.Workers) == 0 {
		return
	}
	if i := slices.IndexFunc(j.plan.Workers, func(w cluster.Worker) bool { return r.supervisors[w.Supervisor] == nil }); i >= 0 {
		j.addWarning(cluster.WarnSupervisorGone, "the supervisor of %s is gone; its workers count as healthy until Nimbus finds them dead", r.snapshot.GoneHosts.Of(j.plan.Workers[i].Supervisor))
	}
	if j.plan.Code != "" {
		return
	}
	r.warnBrokenRules(j)
	r.warnPinLeft(j)
	var largestMB, totalMB float64
	if r.snapshot.Rules == cluster.RulesDefault || j.settings.Heap.FixedMB > 0 {
		largestMB, totalMB = j.workerHeaps()
		j.warnFixedHeap(r.snapshot.Rules, largestMB, totalMB)
	}
	if r.snapshot.Rules == cluster.RulesRAS {
		j.warnFewAckers()
		return
	}
	wanted := min(j.settings.Workers, j.ExecutorCount())
	if len(j.plan.Workers) < wanted && (!j.mayPack() || j.shortOfSlots || largestMB > j.settings.PackedHeapMB) {
		j.addWarning(cluster.WarnFewWorkers, "runs degraded, in %d of %d workers; when slots are free, `stormbridge plan` shows the move that spreads it again",
			len(j.plan.Workers), wanted)
	}
	if j.overdrawn && len(j.plan.Changes) > 0 {
		j.addWarning(cluster.WarnOverCapacity, "no placement was found within the supervisors' declared capacity, so some are asked for more than they declare")
	}
}

// warnBrokenRules covers what another scheduler placed, and rules that gave way because they do not bind.
func (r *round) warnBrokenRules(j *job) {
	if broken := j.settings.Constraints.Broken(j.plan.Workers, j.plan.Workers, r.hostOf); broken != "" {
		j.addWarning(cluster.WarnBrokenRule, "it runs against its constraints: %s", broken)
	} else if shared := r.sharedHost(j); shared != "" {
		j.addWarning(cluster.WarnBrokenRule, "it asks for hosts of its own, and shares %s", shared)
	}
}

func (r *round) warnPinLeft(j *job) {
	for i := range j.Components {
		c := &j.Components[i]
		for w := 0; len(c.PinnedTo) > 0 && w < len(j.plan.Workers); w++ {
			if host := r.hostOf(j.plan.Workers[w].Supervisor); len(j.plan.Workers[w].Executors[c.ID]) > 0 && !slices.Contains(c.PinnedTo, host) {
				j.addWarning(cluster.WarnPinLeft, "%s is pinned to %s, and runs on %s for want of room there", c.ID, cluster.Some(c.PinnedTo), host)
				return
			}
		}
	}
}

const tightHeapShare = 0.85

// warnOfMeasurements names what they show and no placement can cure.
func (j *job) warnOfMeasurements() {
	if j.Measured.HeapUsed > tightHeapShare {
		j.addWarning(cluster.WarnHeapTight, "%.0f%% of a worker's heap is still live after a collection; raise its components' on-heap requests", 100*j.Measured.HeapUsed)
	}
	if hot, finding := j.KeySkew(); hot != nil {
		j.addWarning(cluster.WarnKeySkew, "%s; use a finer key, or partial key grouping", finding)
	}
}

func (j *job) workerHeaps() (largestMB, totalMB float64) {
	components := j.ComponentsByID()
	for _, worker := range j.plan.Workers {
		_, heapMB := worker.Executors.Request(components)
		largestMB, totalMB = max(largestMB, heapMB), totalMB+heapMB
	}
	return largestMB, totalMB
}

func workersFor(heapMB, heapOfWorkerMB float64) int {
	return int(min(math.Ceil(heapMB/max(heapOfWorkerMB, 1)), cluster.MaxExecutorsPerTopology))
}

func (j *job) warnFixedHeap(rules cluster.Rules, largestMB, totalMB float64) {
	heap := j.settings.Heap
	if heap.FixedMB == 0 || largestMB <= heap.FixedMB {
		return
	}
	advice := "remove it, so that the heap follows the requests"
	if rules == cluster.RulesDefault {
		advice += fmt.Sprintf(", or raise %s to %d", cluster.KeyWorkers, workersFor(totalMB, heap.FixedMB))
	}
	j.addWarning(cluster.WarnFixedHeap, "a worker's executors ask for %g MB of heap, and the -Xmx in %s gives it %g; %s",
		largestMB, heap.FixedBy, heap.FixedMB, advice)
}

// warnFewAckers covers a topology that was submitted under another scheduler, where Nimbus adds no acker for each worker.
func (j *job) warnFewAckers() {
	ackers := j.ComponentsByID()[cluster.AckerID]
	if ackers == nil || ackers.Executors == 0 || j.settings.AckersChosen || 2*ackers.Executors > len(j.plan.Workers) {
		return
	}
	// A resubmit gives an acker for each worker's worth of heap.
	if _, totalMB := j.workerHeaps(); 2*ackers.Executors <= workersFor(totalMB, j.settings.MaxHeapMB) {
		j.addWarning(cluster.WarnFewAckers, "%d workers share %d of Storm's ackers, a count that is fixed at submit; resubmit it",
			len(j.plan.Workers), ackers.Executors)
	}
}

func (j *job) warnPackingOff(even, packed candidate) {
	j.addWarning(cluster.WarnPackingOff,
		"packing into %s would take simulated headroom from %.2f to %.2f, and tuples that leave their worker from %.0f%% to %.0f%%; "+
			"set %s: true once no supervisor's worker.childopts has a literal -Xmx",
		cluster.Plural(len(packed.Workers), "worker"), even.prediction.Headroom, packed.prediction.Headroom,
		100*even.prediction.AcrossWorkers, 100*packed.prediction.AcrossWorkers, cluster.KeyHeapFollowsPacking)
}
