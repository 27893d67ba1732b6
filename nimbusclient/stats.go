package nimbusclient

import (
	"context"

	"stormbridge/cluster"
	"stormbridge/nimbusclient/internal/stormthrift"
)

// Stats is what a topology's workers last reported, which is up to a minute old.
type Stats struct {
	// SchedulerStatus is the text in the UI's Scheduler Info.
	SchedulerStatus string
	Executors       []ExecutorStats
}

// ExecutorStats are one executor's counts. Storm samples them, and has already scaled them up.
type ExecutorStats struct {
	ComponentID string
	Host        string
	Port        int
	// UptimeSecs is 0 for an executor that has not reported yet.
	UptimeSecs int
	// Acked counts the tuples of a spout that were fully processed, since its worker started.
	Acked int64
	// RecentlyExecuted counts a bolt's input over the last ten minutes.
	RecentlyExecuted map[Source]int64
}

// Source is a stream of a component.
type Source struct{ ComponentID, Stream string }

const (
	recentWindow     = "600"
	recentWindowSecs = 600
	noErrors         = 1 // NumErrorsChoice.NONE, which spares Nimbus a ZooKeeper read for each component.
)

// Stats reads the counts of every executor of a topology.
func (n *Nimbus) Stats(ctx context.Context, topologyID string) (*Stats, error) {
	info, err := n.client.GetTopologyInfoWithOpts(ctx, topologyID, &stormthrift.GetInfoOptions{NumErrChoice: noErrors})
	if err != nil {
		return nil, n.fault("getTopologyInfoWithOpts", err)
	}
	stats := &Stats{SchedulerStatus: info.SchedStatus}
	for _, summary := range info.Executors {
		executor := ExecutorStats{ComponentID: summary.ComponentID, Host: summary.Host, Port: int(summary.Port), RecentlyExecuted: map[Source]int64{}}
		if summary.Stats != nil && summary.Stats.Specific != nil {
			executor.UptimeSecs = int(summary.UptimeSecs)
			if spout := summary.Stats.Specific.Spout; spout != nil {
				for _, count := range spout.Acked[":all-time"] {
					executor.Acked += count
				}
			}
			if bolt := summary.Stats.Specific.Bolt; bolt != nil {
				for source, count := range bolt.Executed[recentWindow] {
					executor.RecentlyExecuted[Source{source.ComponentID, source.StreamID}] = count
				}
			}
		}
		stats.Executors = append(stats.Executors, executor)
	}
	return stats, nil
}

// fillRates sets the rate of each stream whose receivers have all reported.
func (s *Stats) fillRates(t *cluster.Topology) {
	reported := map[string][]ExecutorStats{}
	for _, executor := range s.Executors {
		if executor.UptimeSecs > 0 {
			reported[executor.ComponentID] = append(reported[executor.ComponentID], executor)
		}
	}
	components := t.ComponentsByID()
	for i := range t.Streams {
		stream := &t.Streams[i]
		if len(reported[stream.To]) != components[stream.To].Executors {
			continue
		}
		rate := 0.0
		for _, executor := range reported[stream.To] {
			rate += float64(executor.RecentlyExecuted[Source{stream.From, stream.Name}]) / float64(min(executor.UptimeSecs, recentWindowSecs))
		}
		stream.TuplesPerSec = new(cluster.ClampQuantity(rate))
	}
}
