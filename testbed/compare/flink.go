package compare

import (
	"slices"

	"stormbridge/cluster"
)

// UpstreamLocal is Flink's rule, in the slots of another plan. Operators go in their order, and slots are shared: each takes
// an even share of an operator at most. A task takes the slot with most of its upstream tasks, where one in the same
// process counts as ten on the same host.
func UpstreamLocal(snapshot *cluster.Snapshot, slots *cluster.Plan) *cluster.Plan {
	plan := &cluster.Plan{Format: cluster.Format}
	for i := range snapshot.Topologies {
		t, workers := &snapshot.Topologies[i], slices.Clone(slots.Topologies[i].Workers)
		for w := range workers {
			workers[w].Executors = cluster.Executors{}
		}
		for _, c := range t.Components {
			for number := 0; len(workers) > 0 && number < c.Executors; number++ {
				best, mostNear := 0, -1
				for w := range workers {
					if near := upstreamNear(t, c.ID, workers, w); near > mostNear && len(workers[w].Executors[c.ID])*len(workers) < c.Executors {
						best, mostNear = w, near
					}
				}
				workers[best].Executors[c.ID] = append(workers[best].Executors[c.ID], number)
			}
		}
		plan.Topologies = append(plan.Topologies, cluster.TopologyPlan{ID: t.ID, Workers: slices.DeleteFunc(workers, func(w cluster.Worker) bool { return len(w.Executors) == 0 })})
	}
	return plan
}

func upstreamNear(t *cluster.Topology, componentID string, workers []cluster.Worker, at int) (near int) {
	for _, stream := range t.Streams {
		for w := 0; stream.To == componentID && w < len(workers); w++ {
			if tasks := len(workers[w].Executors[stream.From]); w == at {
				near += 11 * tasks
			} else if workers[w].Supervisor == workers[at].Supervisor {
				near += tasks
			}
		}
	}
	return near
}
