package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

// BeforeRemoval finds what would restart, or fail to, once stormbridge is gone. It only reads.
func BeforeRemoval(ctx context.Context, confPath string) []Check {
	e := begin(confPath)
	if len(e.checks) > 0 {
		return e.checks
	}
	if err := e.checkTopologies(ctx); err != nil {
		e.find("cluster", Fault, "it cannot be read, so take the counts of workers from Storm's UI, and keep the worker jar: %v", err)
	} else if len(e.checks) == 0 {
		e.find("cluster", OK, "no topology is packed, or in need of the worker jar")
	}
	return e.checks
}

func (e *examination) checkTopologies(ctx context.Context) error {
	state, err := nimbusclient.ReadState(ctx, e.conf)
	if err != nil {
		return err
	}
	nimbus, err := nimbusclient.DialLeader(ctx, e.conf, state)
	if err != nil {
		return err
	}
	defer nimbus.Close()
	for _, id := range slices.Sorted(maps.Keys(state.Topologies)) {
		t := state.Topologies[id]
		graph, err := nimbus.Graph(ctx, id)
		if errors.Is(err, nimbusclient.ErrNotAlive) {
			continue
		} else if err != nil {
			return err
		}
		workers := map[cluster.Slot]bool{}
		for _, slot := range state.Assignments[id].Slots {
			workers[slot] = true
		}
		// RAS ignores the count. Storm's other schedulers respread a topology that has fewer workers than it asks for.
		if e.conf.Replaces != "ras" && len(workers) > 0 && len(workers) < t.Workers {
			e.find("packed", Fault, "it has %d of its %d workers, and would be spread again; to keep it as it is, run: storm rebalance %s -n %[1]d", len(workers), t.Workers, cluster.ShellWord(t.Name))
		}
		if len(graph.WorkerJarUses) > 0 {
			e.find("worker jar", Warning, "%s needs it for %s; keep it until that is submitted without", t.Name, strings.Join(graph.WorkerJarUses, " and "))
		}
	}
	return nil
}
