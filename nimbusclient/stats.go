package nimbusclient

import (
	"cmp"
	"context"
	"slices"

	"stormbridge/cluster"
	"stormbridge/nimbusclient/internal/stormthrift"
)

// Stats is what a topology's workers last reported, which is up to a minute old.
type Stats struct {
	// SchedulerStatus is the text in the UI's Scheduler Info.
	SchedulerStatus string
	// Executors are in task order.
	Executors []ExecutorStats
}

// ExecutorStats are one executor's counts. Storm samples them, and has already scaled them up.
type ExecutorStats struct {
	ComponentID string
	FirstTask   int
	Host        string
	Port        int
	HasReported bool
	// UptimeSecs is stamped with the counts. It can be 0 in the first report.
	UptimeSecs int
	// TuplesPerSample is the factor that they were scaled by.
	TuplesPerSample float64
	// Acked counts the tuples of a spout that were fully processed, since its worker started.
	Acked int64
	// AllTime starts with the worker, and Recent covers at most RecentWindowSecs.
	AllTime, Recent Counts
}

// Counts are those of one window.
type Counts struct {
	Executed map[Source]int64
	// Emitted leaves out Storm's own streams.
	Emitted int64
	// BusyMillis is the time spent in execute, whether on the CPU or waiting.
	BusyMillis float64
}

// Source is a stream of a component.
type Source struct{ ComponentID, Stream string }

// RecentWindowSecs is the length of Storm's shortest window.
const RecentWindowSecs = 600

const (
	recentWindow  = "600"
	allTimeWindow = ":all-time"
	noErrors      = 1 // NumErrorsChoice.NONE, which spares Nimbus a ZooKeeper read for each component.
)

// Stats reads the counts of every executor of a topology.
func (n *Nimbus) Stats(ctx context.Context, topologyID string) (*Stats, error) {
	info, err := n.client.GetTopologyInfoWithOpts(ctx, topologyID, &stormthrift.GetInfoOptions{NumErrChoice: noErrors})
	if err != nil {
		return nil, n.fault("getTopologyInfoWithOpts", err)
	}
	stats := &Stats{SchedulerStatus: info.SchedStatus}
	for _, summary := range info.Executors {
		executor := ExecutorStats{ComponentID: summary.ComponentID, Host: summary.Host, Port: int(summary.Port)}
		if summary.ExecutorInfo != nil {
			executor.FirstTask = int(summary.ExecutorInfo.TaskStart)
		}
		if reported := summary.Stats; reported != nil && reported.Specific != nil {
			executor.HasReported, executor.UptimeSecs, executor.TuplesPerSample = true, int(summary.UptimeSecs), reported.Rate
			executor.AllTime, executor.Recent = countsOf(reported, allTimeWindow), countsOf(reported, recentWindow)
			if spout := reported.Specific.Spout; spout != nil {
				for _, count := range spout.Acked[allTimeWindow] {
					executor.Acked += count
				}
			}
		}
		stats.Executors = append(stats.Executors, executor)
	}
	slices.SortFunc(stats.Executors, func(a, b ExecutorStats) int { return cmp.Compare(a.FirstTask, b.FirstTask) })
	return stats, nil
}

func countsOf(stats *stormthrift.ExecutorStats, window string) Counts {
	counts := Counts{Executed: map[Source]int64{}}
	for stream, count := range stats.Emitted[window] {
		if !cluster.IsSystemID(stream) {
			counts.Emitted += count
		}
	}
	if bolt := stats.Specific.Bolt; bolt != nil {
		// The maps' keys are pointers, so one cannot be looked up in the other.
		for source, count := range bolt.Executed[window] {
			counts.Executed[Source{source.ComponentID, source.StreamID}] = count
		}
		for source, meanMillis := range bolt.ExecuteMsAvg[window] {
			counts.BusyMillis += cluster.ClampQuantity(meanMillis) * float64(counts.Executed[Source{source.ComponentID, source.StreamID}])
		}
	}
	return counts
}
