package control_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/control"
)

var chaosRounds = flag.Int("rounds", 600, "how many simulated rounds TestChaos runs")

func chaosTopology(rng *rand.Rand, id string) cluster.Topology {
	component := func(id string, kind cluster.Kind) cluster.Component {
		return cluster.Component{ID: id, Kind: kind, Executors: 1 + rng.IntN(4), CPU: 10, OnHeapMB: 128, CPUUsed: cluster.PerExecutor{5 + 60*rng.Float64()}}
	}
	return cluster.Topology{
		ID: id, Config: cluster.Config{cluster.KeyWorkers: float64(1 + rng.IntN(3)), cluster.KeyMode: []string{"auto", "propose"}[rng.IntN(2)]},
		Components: []cluster.Component{component(cluster.AckerID, cluster.Bolt), component("read", cluster.Spout), component("work", cluster.Bolt)},
		Streams:    []cluster.Stream{{From: "read", To: "work", Name: "default", Grouping: cluster.Shuffle, TuplesPerSec: new(1000.0)}},
	}
}

// upset does one thing to the world, at any moment of a move.
func (w *world) upset(rng *rand.Rand, turn int) {
	host, all := w.nimbus.Supervisors[rng.IntN(len(w.nimbus.Supervisors))].ID, w.nimbus.Topologies
	victim := rng.IntN(len(all))
	order := func(words string) {
		_ = w.transact(func(t *control.Turn) error { return give(t, words) }) // It may be refused.
	}
	switch rng.IntN(10) {
	case 0:
		step{TimeOutOn: []string{host}}.apply(w)
	case 1:
		if len(w.away) == 0 {
			step{LoseHost: host}.apply(w)
		} else {
			w.nimbus.Supervisors, w.away = append(w.nimbus.Supervisors, w.away...), nil
		}
	case 2:
		step{NewLeader: true, NewDaemon: true}.apply(w)
	case 3:
		if len(all) < 4 {
			w.nimbus.Topologies = append(w.nimbus.Topologies, chaosTopology(rng, fmt.Sprint("t", turn)))
		} else {
			delete(w.inactiveAt, all[victim].ID)
			w.nimbus.Topologies = slices.Delete(slices.Clone(all), victim, victim+1)
		}
		w.round()
	case 4:
		if len(w.state().Cordons) == 0 {
			order("drain " + host)
		}
	case 5:
		for host := range w.state().Cordons {
			order("uncordon " + host)
		}
	case 6:
		order("apply " + all[victim].ID)
	case 7:
		w.faults = []faults{{}, {}, {BadHost: []string{host}}, {Stuck: []string{all[victim].ID}}, {Harmed: []string{all[victim].ID}}, {NoProbe: []string{all[victim].ID}}}[rng.IntN(6)]
	}
}

// Each round also passes the checker of plans, which refuses a shared slot, and a restart with no cause.
func TestChaos(t *testing.T) {
	const turns = 40
	rounds, moves := 0, 0
	for seed := uint64(0); rounds < *chaosRounds; seed++ {
		rng := rand.New(rand.NewPCG(seed, 0))
		snapshot := &cluster.Snapshot{Format: cluster.Format, Rules: cluster.RulesDefault, Config: cluster.Config{cluster.KeyCooldownSecs: 60.0}, Topologies: []cluster.Topology{chaosTopology(rng, "first")}}
		for _, host := range []string{"a", "b", "c", "d"} {
			snapshot.Supervisors = append(snapshot.Supervisors, cluster.Supervisor{ID: host, Ports: []int{1, 2, 3, 4, 5, 6}, CPU: float64(100 * (1 + rng.IntN(4))), MemoryMB: 8192})
		}
		w := newWorld(t, snapshot)
		if seed%100 > 0 { // What must hold does not depend on how well a search does.
			w.effort = 0.02
		}
		for turn := range turns {
			w.upset(rng, turn)
			w.run(time.Duration(1+rng.IntN(40))*time.Second, roundPeriod)
			for id, since := range w.inactiveAt {
				require.Less(t, w.now.Sub(since), 10*time.Minute, "seed %d: %s stays paused", seed, id)
			}
		}
		w.faults, w.nimbus.Supervisors = faults{}, append(w.nimbus.Supervisors, w.away...)
		w.run(3*time.Hour, 5*time.Minute)
		moves, w.startedAt = moves+len(w.moves), map[cluster.Slot]time.Time{}
		w.run(time.Hour, 5*time.Minute)
		require.Empty(t, w.startedAt, "seed %d: it does not settle", seed)
		require.Empty(t, w.inactiveAt, "seed %d", seed)
		for _, topology := range w.nimbus.Topologies {
			require.Zero(t, topology.UnplacedCount(topology.Workers), "seed %d: %s", seed, topology.ID)
		}
		rounds += w.rounds
	}
	t.Logf("%d rounds and %d moves", rounds, moves)
	require.Positive(t, moves)
}
