package advise

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"stormbridge/cluster"
	"stormbridge/simulator"
)

// changes are those worth a try that a command or a setting makes.
func (a *adviser) changes() (changes []change) {
	settings, hosts := a.snapshot.Settings(&a.Topology), a.usableHosts()
	if settings.BoltsSpin {
		changes = append(changes, a.setting(cluster.KeyBoltSpins, 0,
			cluster.Because(Spinning, "idle bolts spin, on CPU that the busy ones lack; without that, a tuple can wait a millisecond more at each bolt")))
	}
	if settings.MaxSpoutPending > 0 && a.HasAckers() {
		const factor = 4
		changes = append(changes, a.setting(cluster.KeyMaxSpoutPending, factor*settings.MaxSpoutPending,
			cluster.Because(SpoutPending, "its spouts wait for acks at %g tuples each; more in flight also makes each wait longer under a backlog", settings.MaxSpoutPending)))
	}
	for _, count := range distinct(settings.Workers, hosts, settings.Workers/2, 2*settings.Workers) {
		if a.snapshot.Rules == cluster.RulesDefault && count <= a.ExecutorCount() {
			c := a.setting(cluster.KeyWorkers, float64(count), cluster.Because(Workers, "%d workers would do better than the %d that it asks for", count, settings.Workers))
			c.Do = fmt.Sprintf("storm rebalance %s -n %d", cluster.ShellWord(a.DisplayName()), count)
			changes = append(changes, c)
		}
	}
	if ackers := a.ComponentsByID()[cluster.AckerID]; a.HasAckers() {
		for _, count := range distinct(ackers.Executors, 1, hosts, 2*ackers.Executors) {
			c := a.setting(cluster.KeyAckers, float64(count), cluster.Because(Ackers, "%s would do better than %d", cluster.Plural(count, "acker"), ackers.Executors))
			c.topology = resized(c.topology, map[string]int{cluster.AckerID: count})
			changes = append(changes, c)
		}
	}
	return slices.Concat(changes, a.moreExecutors(), a.fewerExecutors(hosts))
}

// usableHosts is how many it runs on, or could on a small cluster.
func (a *adviser) usableHosts() int {
	const few = 8
	used := map[string]bool{}
	for _, worker := range a.snapshot.Topology(a.ID).Workers {
		used[worker.Supervisor] = true
	}
	if len(a.snapshot.Supervisors) <= few {
		return len(a.snapshot.Supervisors)
	}
	return len(used)
}

// distinct keeps the positive counts that differ from the present one.
func distinct(present int, counts ...int) []int {
	slices.Sort(counts)
	return slices.DeleteFunc(slices.Compact(counts), func(count int) bool { return count < 1 || count == present })
}

func (a *adviser) setting(key string, value float64, reason cluster.Reason) change {
	c := change{Advice{Reason: reason, Config: map[string]float64{key: value}, Do: fmt.Sprintf("submit it with -c %s=%.0f", key, value)}, a.Topology}
	c.topology.Config = cluster.Config{}
	maps.Copy(c.topology.Config, a.Config)
	c.topology.Config[key] = value
	return c
}

// isResizable leaves out spouts, whose source decides, and bolts whose grouping or code does.
func (a *adviser) isResizable(c *cluster.Component) bool {
	return c.Kind == cluster.Bolt && c.Executors > 0 && len(c.CPUUsed) > 0 && !cluster.IsSystemID(c.ID) &&
		!slices.ContainsFunc(a.Streams, func(s cluster.Stream) bool {
			return s.To == c.ID && !slices.Contains([]cluster.Grouping{cluster.Shuffle, cluster.LocalOrShuffle, cluster.Fields, cluster.None}, s.Grouping)
		})
}

// busyCPU sums the time that a component's threads are taken.
func busyCPU(c *cluster.Component) float64 {
	return (c.CPUUsed.Total()/float64(len(c.CPUUsed)) + c.Waiting) * float64(c.Executors)
}

// executorsNeeded would keep each half busy at twice the input that the topology sustains now.
func (a *adviser) executorsNeeded(c *cluster.Component) int {
	return int(math.Ceil(2 * max(1, a.now.Headroom) * busyCPU(c) / (simulator.CoreCPU / 2)))
}

func (a *adviser) limitingComponent() *cluster.Component {
	if id, isExecutor := a.now.Limit.ComponentID(); isExecutor {
		return a.ComponentsByID()[id]
	}
	return nil
}

func (a *adviser) moreExecutors() (changes []change) {
	c := a.limitingComponent()
	if c == nil || !a.isResizable(c) {
		return nil
	}
	for _, count := range distinct(c.Executors, 2*c.Executors, max(c.Executors, min(c.Tasks, 2*c.Executors))) {
		changes = append(changes, a.resizing(map[string]int{c.ID: count}, cluster.Because(TooFewExecutors, "%s is the limit, with %s", a.now.Limit, cluster.Plural(c.Executors, "executor"))))
	}
	return changes
}

func (a *adviser) fewerExecutors(hosts int) (changes []change) {
	// Counts that divide among the hosts load them evenly.
	for _, multiple := range distinct(0, 1, hosts/2, hosts) {
		counts, spared := map[string]int{}, 0
		for i := range a.Components {
			c := &a.Components[i]
			if !a.isResizable(c) {
				continue
			}
			if count := multiple * (1 + max(0, a.executorsNeeded(c)-1)/multiple); count < c.Executors {
				counts[c.ID], spared = count, spared+c.Executors-count
			}
		}
		if spared > 0 && (len(changes) == 0 || !maps.Equal(counts, changes[len(changes)-1].Executors)) {
			changes = append(changes, a.resizing(counts, cluster.Because(TooManyExecutors, "it has %s more than its work needs, and each costs CPU and splits its traffic", cluster.Plural(spared, "executor"))))
		}
	}
	return changes
}

func (a *adviser) resizing(counts map[string]int, reason cluster.Reason) change {
	c := change{Advice{Reason: reason, Executors: counts, Do: "storm rebalance " + cluster.ShellWord(a.DisplayName())}, resized(a.Topology, counts)}
	components := a.ComponentsByID()
	for _, id := range slices.Sorted(maps.Keys(counts)) {
		if c.Do += " -e " + cluster.ShellWord(fmt.Sprint(id, "=", counts[id])); counts[id] > max(components[id].Tasks, components[id].Executors) {
			c.Do = fmt.Sprintf("submit it with a parallelism of %d for %s, which has too few tasks for a rebalance", counts[id], id)
			break
		}
	}
	return c
}

// resized spreads components' work over other counts of executors. What a hot key adds stays on one.
func resized(t cluster.Topology, counts map[string]int) cluster.Topology {
	t.Components, t.Workers, t.FormerWorkers = slices.Clone(t.Components), nil, nil
	for i := range t.Components {
		c := &t.Components[i]
		count, isResized := counts[c.ID]
		if !isResized {
			continue
		}
		thinning := float64(c.Executors) / float64(count)
		if len(c.CPUUsed) > 0 {
			hotCPU := slices.Max(c.CPUUsed) - slices.Sorted(slices.Values(c.CPUUsed))[(len(c.CPUUsed)-1)/2]
			evenCPU := (c.CPUUsed.Total()/float64(len(c.CPUUsed)) - hotCPU/float64(c.Executors)) * thinning
			if c.CPUUsed = (cluster.PerExecutor{evenCPU}); hotCPU > 0 {
				c.CPUUsed = slices.Repeat(c.CPUUsed, count)
				c.CPUUsed[0] += hotCPU
			}
		}
		c.Waiting, c.Tasks, c.Executors = c.Waiting*thinning, max(c.Tasks, c.Executors, count), count
	}
	return t
}
