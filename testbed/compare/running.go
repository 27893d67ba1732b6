package compare

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"stormbridge/cluster"
	"stormbridge/testbed"
)

// Running is what a scheduler's rounds take on a cluster that runs. The times are medians.
type Running struct {
	IdleMillis, RepairMillis float64
	// Stopped counts the healthy workers that the repairs stopped, and Unplaced the topologies that they left waiting.
	Stopped, Unplaced int
}

// A Nimbus has had thousands of rounds, so the first few here only warm the JVM.
const warmUpRounds, idleRounds, lostHosts = 12, 9, 7

// RunRounds calls a scheduler's class in a JVM, as Nimbus does: idle, and then after the loss of one host after another.
// The shim gets a real daemon.
func RunRounds(ctx context.Context, class string, running *cluster.Snapshot) (result Running, err error) {
	conf := testbed.Conf{}
	if class == testbed.Shim {
		daemon, err := testbed.New(ctx, testbed.Options{})
		if err != nil {
			return result, err
		}
		defer daemon.Close()
		if err := daemon.StartDaemon(ctx); err != nil {
			return result, err
		}
		conf = testbed.Conf{"stormbridge.replaces": running.Rules, "stormbridge.url": "http://" + daemon.DaemonAddress(), "stormbridge.token.file": daemon.ClientConf().TokenFile}
	}
	storm, err := testbed.StartOffline(ctx)
	if err != nil {
		return result, err
	}
	defer storm.Close()
	round, err := storm.Schedule(class, conf, running)
	var idle, repairs []float64
	for i := 0; err == nil && i < warmUpRounds+idleRounds; i++ {
		round, err = storm.Again(Applied(running, &round.Plan))
		idle = append(idle, round.Millis)
	}
	for i := 0; err == nil && i < lostHosts; i++ {
		running = withoutHost(Applied(running, &round.Plan), i)
		if round, err = storm.Again(running); err != nil {
			break
		}
		if status := round.Plan.Topologies[0].Why; strings.Contains(status, "fallback") {
			return result, fmt.Errorf("the times are not the daemon's: %s", status)
		}
		repairs, result.Stopped = append(repairs, round.Millis), result.Stopped+stopped(running, &round.Plan)
		running = Applied(running, &round.Plan)
		round, err = storm.Again(running)
	}
	if err != nil {
		return result, err
	}
	result.IdleMillis, result.RepairMillis = cluster.MedianKnown(idle[warmUpRounds:]), cluster.MedianKnown(repairs)
	result.Unplaced = ScoreOf(running, &round.Plan).Unplaced
	return result, nil
}

// withoutHost takes away a host of the topology with the nth most workers.
func withoutHost(snapshot *cluster.Snapshot, nth int) *cluster.Snapshot {
	largest := slices.SortedStableFunc(slices.Values(snapshot.Topologies), func(a, b cluster.Topology) int { return len(b.Workers) - len(a.Workers) })
	hosts := snapshot.Hosts()
	lost := hosts.Of(slices.MinFunc(largest[nth%len(largest)].Workers, func(a, b cluster.Worker) int { return a.Compare(b.Slot) }).Supervisor)
	snapshot.Supervisors = slices.DeleteFunc(slices.Clone(snapshot.Supervisors), func(s cluster.Supervisor) bool { return s.HostName() == lost })
	for i := range snapshot.Topologies {
		t := &snapshot.Topologies[i]
		t.Workers = slices.DeleteFunc(slices.Clone(t.Workers), func(w cluster.Worker) bool { return hosts.Of(w.Supervisor) == lost })
	}
	return snapshot
}

func stopped(before *cluster.Snapshot, plan *cluster.Plan) (count int) {
	for i := range before.Topologies {
		after := map[cluster.Slot]cluster.Executors{}
		for _, worker := range plan.Topologies[i].Workers {
			after[worker.Slot] = worker.Executors
		}
		for _, worker := range before.Topologies[i].Workers {
			if !worker.Executors.Equal(after[worker.Slot]) {
				count++
			}
		}
	}
	return count
}
