package scheduler_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/policy/drl"
	"stormbridge/scheduler"
	"stormbridge/simulator/workload"
)

var histories = flag.Int("histories", 150, "how many random clusters TestRandomHistories shakes")

var bothRules = []cluster.Rules{cluster.RulesDefault, cluster.RulesRAS}

// placersOf takes turns. An untrained network strays everywhere, so only the masks keep it to the rules.
func placersOf(seed uint64) scheduler.Placers {
	return []scheduler.Placers{{}, {Policy: scheduler.DRL}, {Policy: scheduler.RandomMove}, {Policy: scheduler.DRL, Model: untrained}, {}}[seed%5]
}

var untrained = drl.Untrained(1, 0)

// TestRandomHistories shakes random clusters. nimbus.round holds every plan to the checker.
func TestRandomHistories(t *testing.T) {
	causes := map[cluster.Code]int{}
	for seed := range uint64(*histories) {
		rng := rand.New(rand.NewPCG(seed, 1))
		size := workload.Size{Supervisors: 1 + rng.IntN(7), Topologies: 1 + rng.IntN(3), Components: 5, ExecutorsOfComponent: 6}
		n := &nimbus{Snapshot: workload.Snapshot(seed, bothRules[seed%2], size), placers: placersOf(seed)}
		if seed%3 == 0 {
			n.Snapshot = withOurRules(workload.Ruled(seed), bothRules[seed%2], rng)
		}
		for step := range 8 {
			before, hidden := slices.Clone(n.Topologies), n.hidden
			plan := n.round(t)
			for i, p := range plan.Topologies {
				checkPromises(t, n.Snapshot, hidden, &before[i], p, fmt.Sprintf("seed %d, step %d, %s", seed, step, p.ID))
				causes[p.Code]++
				for _, change := range p.Changes {
					causes[change.Cause]++
				}
			}
			shake(n, rng, size, step)
		}
		n.round(t)
		for range len(n.Topologies) + 1 { // Hidden ports return, and each topology that moves can make room for another.
			n.round(t)
		}
		require.Zero(t, changeCount(n.round(t)), "seed %d does not settle", seed)
	}
	for _, code := range []cluster.Code{
		cluster.CauseNew, cluster.CauseWorkerLost, cluster.CauseSupervisorLost, cluster.CauseRebalance, cluster.CauseNoOtherRoom,
		cluster.UnplacedNoSlots, cluster.UnplacedShortage, cluster.UnplacedPortsHidden, cluster.CauseEvicted,
		cluster.UnplacedConstraint, cluster.UnplacedTags, cluster.UnplacedIsolation, cluster.UnplacedFragmented,
	} {
		require.Positive(t, causes[code], "the histories never reach %s", code)
	}
}

// withOurRules adds what RAS does not have: tags, zones, limits for each host, isolation and the goal of price.
func withOurRules(snapshot *cluster.Snapshot, rules cluster.Rules, rng *rand.Rand) *cluster.Snapshot {
	snapshot.Rules, snapshot.Config[cluster.KeyZonePricePerGB] = rules, 0.01*float64(rng.IntN(2))
	for i := range snapshot.Supervisors {
		s := &snapshot.Supervisors[i]
		s.Meta = map[string]string{"price": cmp.Or(s.Meta["price"], "0"), "zone": s.Rack, "tags": []string{"", "ssd", "gpu, ssd"}[rng.IntN(3)]}
	}
	for _, topology := range snapshot.Topologies {
		switch rng.IntN(10) {
		case 0:
			topology.Config[cluster.KeyTags] = []string{"ssd"}
		case 1, 2:
			topology.Components[0].Config = cluster.Config{cluster.KeyTags: []string{"gpu"}}
		case 3:
			topology.Config[cluster.KeyMaxWorkersPerHost] = float64(1 + rng.IntN(2))
		case 4:
			topology.Config[cluster.KeyIsolatedHosts] = float64(1 + rng.IntN(2))
		case 5:
			snapshot.Config[cluster.KeyIsolatedTopologies] = map[string]int{topology.ID: 1 + rng.IntN(2)}
		case 6:
			topology.Config[cluster.KeyGoal] = "price"
		}
	}
	return snapshot
}

func shake(n *nimbus, rng *rand.Rand, size workload.Size, step int) {
	for range 1 + rng.IntN(2) {
		if len(n.Supervisors) == 0 || len(n.Topologies) == 0 {
			return
		}
		supervisor, topology := &n.Supervisors[rng.IntN(len(n.Supervisors))], &n.Topologies[rng.IntN(len(n.Topologies))]
		switch rng.IntN(9) {
		case 0:
			n.loseHost(supervisor.ID)
		case 1:
			n.stopSupervisor(supervisor.ID)
		case 2, 3:
			n.killWorkers(func(cluster.Slot) bool { return rng.IntN(4) == 0 })
		case 4:
			supervisor.Blacklisted = !supervisor.Blacklisted
		case 5:
			n.rebalance(topology.ID, rng.IntN(5), nil)
		case 6:
			n.rebalance(topology.ID, 0, map[string]int{"c0": 1 + rng.IntN(8)})
		case 7:
			n.killTopology(topology.ID)
		default:
			n.Topologies = append(n.Topologies, workload.Topology(rng, fmt.Sprint("late-", step, "-", rng.Int()), size))
		}
	}
}

// checkPromises holds a plan to what the checker cannot see. The snapshot already has the plan applied.
func checkPromises(t *testing.T, after *cluster.Snapshot, hidden []cluster.Slot, before *cluster.Topology, plan cluster.TopologyPlan, where string) {
	freeSlots := 0
	for _, supervisor := range after.Supervisors {
		for _, port := range supervisor.Ports {
			holds := func(t cluster.Topology) bool {
				return slices.ContainsFunc(t.Workers, func(w cluster.Worker) bool { return w.Slot == cluster.Slot{Supervisor: supervisor.ID, Port: port} })
			}
			wasHidden := slices.Contains(hidden, cluster.Slot{Supervisor: supervisor.ID, Port: port})
			if !supervisor.Blacklisted && !wasHidden && !slices.ContainsFunc(after.Topologies, holds) {
				freeSlots++
			}
		}
	}
	if before.UnplacedCount(before.Workers) == 0 && len(plan.Evictions) == 0 {
		require.Empty(t, plan.Changes, "%s: a healthy topology is changed", where)
	}
	for _, change := range plan.Changes {
		if len(change.Stops) > 0 && change.Cause != cluster.CauseRebalance {
			require.Equal(t, cluster.CauseNoOtherRoom, change.Cause, where)
		}
	}
	if after.Rules == cluster.RulesDefault && plan.Code == cluster.UnplacedNoSlots && len(plan.Workers) == 0 && plan.Refused[cluster.RuleIsolation]+plan.Refused[cluster.RuleTags] == 0 {
		require.Zero(t, freeSlots, "%s: Storm's default scheduler would have placed it", where)
	}
}

// TestTheAdviceWorks adds the supervisors that a reason asks for.
func TestTheAdviceWorks(t *testing.T) {
	advice, followed := regexp.MustCompile(`it would fit with (\d+) more supervisors? like host-(\d+)`), 0
	for seed := range uint64(*histories) {
		n := &nimbus{Snapshot: workload.Ruled(seed)}
		plan := n.round(t)
		waiting := slices.DeleteFunc(slices.Clone(plan.Topologies), func(p cluster.TopologyPlan) bool { return p.Code == "" })
		if len(waiting) != 1 || !advice.MatchString(waiting[0].Text) {
			continue
		}
		words := advice.FindStringSubmatch(waiting[0].Text)
		count, _ := strconv.Atoi(words[1])
		for i := range count {
			added := *n.SupervisorsByID()["supervisor-"+words[2]]
			added.ID, added.Host, added.Blacklisted = fmt.Sprint("added-", i), "", false
			n.Supervisors = append(n.Supervisors, added)
		}
		n.round(t)
		topology := n.topology(waiting[0].ID)
		require.Zero(t, topology.UnplacedCount(topology.Workers), "seed %d: %s", seed, waiting[0].Text)
		followed++
	}
	require.Greater(t, followed, 10)
}

// TestOddFigures puts zeros, crumbs and giants wherever a snapshot has a number.
func TestOddFigures(t *testing.T) {
	for seed := range uint64(*histories) {
		rng := rand.New(rand.NewPCG(seed, 8))
		n := &nimbus{Snapshot: workload.Snapshot(seed, bothRules[seed%2], workload.Size{Supervisors: 4, Topologies: 2, Components: 4, ExecutorsOfComponent: 5}), placers: placersOf(seed)}
		spoil := func(figures ...*float64) {
			for _, figure := range figures {
				if figure != nil && rng.IntN(4) == 0 {
					*figure = []float64{0, 0, 1e-320, 1e-7, 0.1, 1e9 + 0.1, 1e12}[rng.IntN(7)]
				}
			}
		}
		for i := range n.Supervisors {
			spoil(&n.Supervisors[i].CPU, &n.Supervisors[i].MemoryMB, &n.Supervisors[i].Measured.CPU)
		}
		for _, topology := range n.Topologies {
			heapMB := 768.0
			spoil(&heapMB)
			topology.Config[cluster.KeyMaxHeapMB], topology.Config[cluster.KeyPackedHeapMB] = heapMB, heapMB
			for i := range topology.Components {
				spoil(&topology.Components[i].CPU, &topology.Components[i].OnHeapMB, &topology.Components[i].OffHeapMB, &topology.Components[i].Waiting)
				for j := range topology.Components[i].CPUUsed {
					spoil(&topology.Components[i].CPUUsed[j])
				}
			}
			for _, stream := range topology.Streams {
				spoil(stream.TuplesPerSec, stream.BytesPerTuple)
			}
		}
		n.round(t)
		encode(t, scheduler.Simulate(n.Snapshot))
		n.loseHost("supervisor-0")
		n.rebalance("topology-1", 0, nil)
		n.round(t)
	}
}

func TestSamePlanOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	seedMatters := false
	for seed := range uint64(12) {
		snapshot := workload.Snapshot(seed, bothRules[seed%2], workload.Size{Supervisors: 20, Topologies: 4, Components: 6, ExecutorsOfComponent: 12})
		if seed == 0 {
			snapshot = workload.Site(seed, 12, 0.7, true) // Its topologies are searched side by side.
		}
		placers := placersOf(seed)
		planWith := func(cores int, seed uint64) string {
			runtime.GOMAXPROCS(cores)
			return encode(t, scheduler.Round(snapshot, scheduler.Options{Seed: seed, Placers: placers}).Topologies)
		}
		require.Equal(t, planWith(1, 7), planWith(2, 7))
		seedMatters = seedMatters || planWith(2, 7) != planWith(2, 8)
	}
	require.True(t, seedMatters)
}

// FuzzSnapshotFile wants any file to be refused, or else planned within the rules.
func FuzzSnapshotFile(f *testing.F) {
	example, err := os.ReadFile("../examples/orders.yaml")
	require.NoError(f, err)
	f.Add(example)
	for seed := range uint64(6) {
		n := &nimbus{Snapshot: workload.Snapshot(seed, bothRules[seed%2], workload.Size{Supervisors: 2, Topologies: 1, Components: 3, ExecutorsOfComponent: 3})}
		f.Add([]byte(encode(f, n.Snapshot)))
		n.round(f)
		n.loseHost("supervisor-0")
		f.Add([]byte(encode(f, n.Snapshot)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		snapshot, err := cluster.ReadSnapshot("fuzzed", bytes.NewReader(text))
		if err != nil || slices.ContainsFunc(snapshot.Topologies, func(t cluster.Topology) bool { return t.ExecutorCount() > 200 }) {
			return
		}
		plan, err := scheduler.CheckedRound(snapshot, scheduler.Options{PredictAll: true})
		require.NoError(t, err)
		encode(t, plan)
		encode(t, scheduler.Simulate(snapshot))
	})
}

func BenchmarkRound(b *testing.B) {
	for _, supervisors := range []int{10, 200, 2000, 20_000} {
		for _, rules := range bothRules {
			size := workload.Size{Supervisors: supervisors, Topologies: supervisors/40 + 1, Components: 10, ExecutorsOfComponent: min(supervisors*2, 100)}
			n := &nimbus{Snapshot: workload.Snapshot(1, rules, size)}
			executors := 0
			for _, topology := range n.Topologies {
				executors += topology.ExecutorCount()
			}
			measure := func(name string) {
				b.Run(fmt.Sprintf("%s/%d-supervisors/%d-executors/%s", rules, supervisors, executors, name), func(b *testing.B) {
					for b.Loop() {
						_, err := scheduler.CheckedRound(n.Snapshot, scheduler.Options{})
						require.NoError(b, err)
					}
				})
			}
			measure("place")
			n.round(b)
			measure("idle")
			n.loseHost(n.Topologies[slices.IndexFunc(n.Topologies, func(t cluster.Topology) bool { return len(t.Workers) > 0 })].Workers[0].Supervisor)
			measure("repair")
		}
	}
}
