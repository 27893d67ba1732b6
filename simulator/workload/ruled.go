package workload

import (
	"fmt"
	"math/rand/v2"

	"stormbridge/cluster"
)

// Ruled makes a small cluster under ras rules, about full, whose topologies use every rule that RAS has.
func Ruled(seed uint64) *cluster.Snapshot {
	rng := rand.New(rand.NewPCG(seed, 2))
	snapshot := &cluster.Snapshot{Format: cluster.Format, Rules: cluster.RulesRAS, Config: cluster.Config{}}
	if rng.IntN(4) == 0 {
		snapshot.Config[cluster.KeyMinWorkerCPU] = pick(rng, 30.0, 50, 100)
	}
	if rng.IntN(3) == 0 {
		snapshot.Config[cluster.KeyUserPools] = cluster.Pools{"user-0": {"cpu": pick(rng, 203.0, 811), "memory": pick(rng, 2011.0, 9001)}}
	}
	snapshot.Config[cluster.KeyPriorityStrategy] = "org.apache.storm.scheduler.resource.strategies.priority." +
		pick(rng, "Default", "Default", "Default", "GenericResourceAware") + "SchedulingPriorityStrategy"
	hosts := 2 + rng.IntN(7)
	for host := range hosts {
		s := supervisor(rng, host, 1+hosts/4, seed%3 == 0)
		s.CPU, s.Host, s.Blacklisted, s.Greylisted = min(s.CPU, 800), fmt.Sprint("host-", host), rng.IntN(12) == 0, rng.IntN(12) == 0
		if snapshot.Supervisors = append(snapshot.Supervisors, s); rng.IntN(6) == 0 {
			s.ID, s.Ports = s.ID+"-numa-1", []int{6800, 6801}
			snapshot.Supervisors = append(snapshot.Supervisors, s)
		}
	}
	for i := range 1 + rng.IntN(hosts) {
		snapshot.Topologies = append(snapshot.Topologies, RuledTopology(rng, i, hosts))
	}
	return snapshot
}

// RuledTopology is one of those, the younger the greater its number.
func RuledTopology(rng *rand.Rand, number, hosts int) cluster.Topology {
	t := Topology(rng, fmt.Sprint("topology-", number), Size{Components: 5, ExecutorsOfComponent: 5})
	t.Owner, t.LaunchTimeSecs = fmt.Sprint("user-", rng.IntN(3)), int64(1_000_000+100*number)
	t.Config[cluster.KeyPriority], t.Config[cluster.KeyOneExecutorPerWorker] = pick(rng, 29.0, 29, 20, 5), rng.IntN(20) == 0
	anyID := func() string { return t.Components[rng.IntN(len(t.Components))].ID }
	if rng.IntN(3) == 0 {
		constraints := cluster.Constraints{anyID(): {Incompatible: []string{anyID()}}}
		constraints[anyID()] = cluster.Constraint{Incompatible: []string{pick(rng, anyID(), anyID(), "ghost")}, MostOnSupervisor: rng.IntN(3)}
		t.Config[cluster.KeyConstraints] = constraints
	}
	if rng.IntN(8) == 0 {
		t.Config[cluster.KeySpread] = []string{anyID()}
	}
	if rng.IntN(5) == 0 {
		t.Config[pick(rng, cluster.KeyFavoured, cluster.KeyUnfavoured)] = []string{fmt.Sprint("host-", rng.IntN(hosts))}
	}
	regions := []cluster.SharedMemory{{Name: "heap", OnHeapMB: 200}, {Name: "worker", OffHeapWorkerMB: 300}, {Name: "node", OffHeapNodeMB: 1000}}
	for i, shares := 0, rng.IntN(4) == 0; i < len(t.Components); i++ {
		c := &t.Components[i]
		c.CPU, c.OnHeapMB = c.CPU-float64(number)/128, c.OnHeapMB+float64(number) // No two topologies are of one size.
		if shares && c.ID != cluster.AckerID && rng.IntN(2) == 0 {
			c.SharedMemory = []cluster.SharedMemory{pick(rng, regions...)}
		}
	}
	return t
}
