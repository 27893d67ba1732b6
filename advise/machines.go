package advise

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"

	"stormbridge/cluster"
	"stormbridge/scheduler"
)

// withMoreMachines gives the cluster a quarter more, and words that.
func withMoreMachines(snapshot *cluster.Snapshot) (*cluster.Snapshot, string) {
	count := max(1, len(snapshot.Supervisors)/4)
	if len(snapshot.Supervisors) == 0 {
		return snapshot, ""
	}
	like := largest(snapshot)
	return withCopies(snapshot, like, count), fmt.Sprint(cluster.Plural(count, "supervisor"), " like ", like.HostName())
}

func largest(snapshot *cluster.Snapshot) cluster.Supervisor {
	return slices.MaxFunc(snapshot.Supervisors, func(a, b cluster.Supervisor) int { return cmp.Compare(a.UsableCPU(), b.UsableCPU()) })
}

func withCopies(snapshot *cluster.Snapshot, like cluster.Supervisor, count int) *cluster.Snapshot {
	more, taken := snapshot.ForMeasurements(), snapshot.Hosts()
	for number := 1; count > 0; number++ {
		if id := fmt.Sprint("new-", number); taken[id] == "" {
			more.Supervisors, count = append(more.Supervisors, cluster.Supervisor{
				ID: id, Rack: like.Rack, Ports: like.Ports, CPU: like.CPU, MemoryMB: like.MemoryMB, Resources: like.Resources, Meta: like.Meta, Measured: like.Measured,
			}), count-1
		}
	}
	return more
}

// without is the round in which Nimbus finds some hosts dead.
func without(snapshot *cluster.Snapshot, hosts []string) *cluster.Snapshot {
	left, isGone := snapshot.ForMeasurements(), map[string]bool{}
	for _, host := range hosts {
		isGone[host] = true
	}
	left.GoneHosts = snapshot.Hosts()
	left.Supervisors = slices.DeleteFunc(left.Supervisors, func(s cluster.Supervisor) bool { return isGone[s.HostName()] })
	for i := range left.Topologies {
		t := &left.Topologies[i]
		t.Workers = slices.DeleteFunc(slices.Clone(t.Workers), func(w cluster.Worker) bool {
			if isGone[left.GoneHosts.Of(w.Supervisor)] {
				t.FormerWorkers = append(slices.Clip(t.FormerWorkers), cluster.FormerWorker{Worker: w})
			}
			return isGone[left.GoneHosts.Of(w.Supervisor)]
		})
	}
	return left
}

// spareMachines finds the most hosts, the least used first, that the cluster could do without. Where some have a
// price, only those count.
func spareMachines(snapshot *cluster.Snapshot, options scheduler.Options) []Advice {
	const enoughHeadroom = 1.25
	if len(snapshot.Topologies) == 0 || scheduler.HasWork(snapshot) ||
		slices.ContainsFunc(snapshot.Topologies, func(t cluster.Topology) bool { return t.Basis().Code != cluster.BasisMeasured }) {
		return nil
	}
	before, prices, busy := scheduler.SimulateBriefly(snapshot), map[string]float64{}, map[string]float64{}
	if slices.ContainsFunc(before.Topologies, func(t cluster.SimulatedTopology) bool {
		return t.Headroom < enoughHeadroom && t.Limit.Kind == cluster.LimitCPU
	}) {
		return nil // It may need them.
	}
	isPriced := slices.ContainsFunc(snapshot.Supervisors, func(s cluster.Supervisor) bool { return s.PricePerHour() > 0 })
	for i := range snapshot.Supervisors {
		if s := &snapshot.Supervisors[i]; !isPriced || s.PricePerHour() > 0 {
			prices[s.HostName()], busy[s.HostName()] = s.PricePerHour(), busy[s.HostName()]+before.Supervisors[i].CPU
		}
	}
	hosts := slices.Sorted(maps.Keys(prices))
	slices.SortStableFunc(hosts, func(a, b string) int { return cmp.Compare(busy[a]/cmp.Or(prices[a], 1), busy[b]/cmp.Or(prices[b], 1)) })
	options.PredictAll, options.ID = true, "advice"
	hurts := func(count int) bool {
		left := without(snapshot, hosts[:count])
		plan := scheduler.Round(left, options)
		for i, p := range plan.Topologies {
			if p.After == nil || p.Restarts() > 0 || p.After.Headroom < min(enoughHeadroom, 0.99*before.Topologies[i].Headroom) {
				return true
			}
		}
		return false
	}
	idle := sort.Search(len(hosts), func(i int) bool { return busy[hosts[i]] > 0 })
	count := idle
	for step := 1; count+step <= len(hosts) && !hurts(count+step); step *= 2 {
		count += step
	}
	if count == 0 {
		return nil
	}
	advice := Advice{Hosts: hosts[:count], Do: "stormbridge drain"}
	for _, host := range advice.Hosts {
		advice.SavesPerHour, advice.Do = advice.SavesPerHour+prices[host], advice.Do+" "+cluster.ShellWord(host)
	}
	advice.Reason = cluster.Because(SpareMachines, "%s could be switched off, %d of them empty now, and each topology would keep headroom %.2fx or what it has; that leaves no room for a failure: %s",
		cluster.Plural(count, "host"), idle, enoughHeadroom, cluster.Some(advice.Hosts))
	return []Advice{advice}
}
