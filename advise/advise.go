// Package advise finds what placement cannot cure, and answers "what if". It is pure: each piece of advice is a change
// to the snapshot, placed by the scheduler and judged by the simulator.
package advise

import (
	"cmp"
	"slices"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/scheduler"
)

// What advice is about.
const (
	Bottleneck       cluster.Code = "bottleneck"
	TooFewExecutors  cluster.Code = "few_executors"
	TooManyExecutors cluster.Code = "many_executors"
	Ackers           cluster.Code = "ackers"
	Workers          cluster.Code = "workers"
	Spinning         cluster.Code = "spinning"
	SpoutPending     cluster.Code = "max_spout_pending"
	Requests         cluster.Code = "requests"
	SpareMachines    cluster.Code = "spare_machines"
	DuplicatedWork   cluster.Code = "duplicated_work"
)

// Advice is one change, and what it is predicted to give.
type Advice struct {
	// Topology is empty for advice on the cluster.
	Topology string `json:"topology,omitempty"`
	cluster.Reason
	// Do is the command or the setting, for people.
	Do string `json:"do"`
	// Gain multiplies the headroom of the best placement. With Config or Executors, it is on top of the topology's
	// earlier advice that has those; the rest is on top of all of that.
	Gain         float64 `json:"gain,omitzero"`
	SavesPerHour float64 `json:"saves_per_hour,omitzero"`
	// SavesCPU is measured, in points: 100 is one core.
	SavesCPU float64 `json:"saves_cpu,omitzero"`
	// Config, Executors, Hosts and Topologies say the same as Do, for programs.
	Config     map[string]float64 `json:"config,omitempty"`
	Executors  map[string]int     `json:"executors,omitempty"`
	Hosts      []string           `json:"hosts,omitempty"`
	Topologies []string           `json:"topologies,omitempty"`
}

const (
	// leastGain is above what two searches of the same topology differ by.
	leastGain = 1.04
	// ampleHeadroom is that from which more is of no use.
	ampleHeadroom = 4
)

// Cluster advises on each topology that runs, and on the machines. It calls done after each topology, from any core.
func Cluster(snapshot *cluster.Snapshot, options scheduler.Options, done func()) []Advice {
	more, machines := withMoreMachines(snapshot)
	bench, roomier := scheduler.NewWorkbench(snapshot, options), scheduler.NewWorkbench(more, options)
	pieces := make([][]Advice, len(snapshot.Topologies))
	parallel.Do(len(pieces), func(i int) {
		if t := &snapshot.Topologies[i]; len(t.Workers) > 0 && t.UnplacedCount(t.Workers) == 0 {
			a := adviser{snapshot: snapshot, bench: bench, roomier: roomier, moreMachines: machines, Topology: *t, now: bench.Predict(t.ID, t.Workers)}
			pieces[i] = a.advise()
		}
		done()
	})
	return append(slices.Concat(pieces...), spareMachines(snapshot, options)...)
}

// adviser holds a topology with the advice so far followed, and its prediction.
type adviser struct {
	cluster.Topology
	now            cluster.Prediction
	snapshot       *cluster.Snapshot
	bench, roomier scheduler.Workbench
	// moreMachines words what roomier has beyond the cluster.
	moreMachines string
}

// change is advice that has not been tried yet.
type change struct {
	Advice
	topology cluster.Topology
}

func (a *adviser) advise() (all []Advice) {
	if basis := a.Basis(); basis.Code != cluster.BasisMeasured {
		return []Advice{{Topology: a.DisplayName(), Reason: cluster.Because(basis.Code, "advice would rest on %s", basis.Text), Do: "let it run under load, with the probe if you can"}}
	}
	isNeedy := a.now.Headroom < ampleHeadroom
	if isNeedy {
		if placed, fits := a.bench.Replace(a.Topology, 1); fits && placed.Headroom > a.now.Headroom {
			a.now = placed
		}
		all = slices.Concat(a.tune(), a.bottleneck(), a.skew())
	}
	all = append(all, a.requests(isNeedy)...)
	for i := range all {
		all[i].Topology = a.DisplayName()
	}
	return all
}

// tune follows the best change, and then the best on top of that, with at most one of each kind.
func (a *adviser) tune() (followed []Advice) {
	const mostRounds, executorsForAllRounds, screeningShare = 5, 1000, 0.1
	for range max(1, min(mostRounds, executorsForAllRounds/a.ExecutorCount())) {
		var best change
		var bestPrediction cluster.Prediction
		for _, c := range a.changes() {
			if slices.ContainsFunc(followed, func(earlier Advice) bool { return earlier.Code == c.Code && c.Code != TooFewExecutors }) {
				continue
			}
			if placed, fits := a.bench.Replace(c.topology, screeningShare); fits && placed.Headroom > bestPrediction.Headroom {
				best, bestPrediction = c, placed
			}
		}
		if best.Code != "" { // A brief search chose it, and a whole one says what it gains.
			bestPrediction, _ = a.bench.Replace(best.topology, 1)
		}
		if best.Gain = bestPrediction.Headroom / a.now.Headroom; best.Gain < leastGain {
			break
		}
		followed, a.Topology, a.now = append(followed, best.Advice), best.topology, bestPrediction
	}
	return followed
}

// gainOf is 1 where the topology would not fit.
func (a *adviser) gainOf(bench scheduler.Workbench, t cluster.Topology) float64 {
	placed, _ := bench.Replace(t, 1)
	return cmp.Or(placed.Headroom/a.now.Headroom, 1)
}
