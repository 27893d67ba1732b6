package train

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/policy/drl"
	"stormbridge/scheduler"
	"stormbridge/simulator/workload"
)

// curriculum gives each lesson its case by number.
type curriculum struct {
	seed uint64
	// own are the operator's cases to learn from, and ownHeldOut those to judge by.
	own, ownHeldOut []*drl.Case
	// sharesTopologies is set if there are too few to keep any apart, and only their loads differ.
	sharesTopologies bool
	heldOut          func() []*drl.Case
}

// The streams of random numbers. Validation has a seed of its own, so that all runs are judged alike.
const lessonStream, validationSeed = 1 << 32, 1 << 63

// The multiples of the measured load at which an operator's topologies are posed.
var lessonLoads, heldOutLoads = []float64{0.7, 1.2, 2}, []float64{1, 1.5}

const (
	// One topology in so many is held out.
	heldOutEvery = 4
	// MaxExecutors is that of the largest topology that is learned from.
	MaxExecutors = mostDecisions / 2
)

func newCurriculum(seed uint64, snapshots []*cluster.Snapshot) (*curriculum, error) {
	c := &curriculum{seed: seed}
	c.heldOut = sync.OnceValue(c.pickHeldOut)
	if len(snapshots) == 0 {
		return c, nil
	}
	// A name is one topology, in however many snapshots.
	var names []string
	lessons, heldOut := map[string][]*drl.Case{}, map[string][]*drl.Case{}
	for _, snapshot := range snapshots {
		pose(snapshot, lessonLoads, lessons)
		pose(snapshot, heldOutLoads, heldOut)
		for i := range snapshot.Topologies {
			if name := snapshot.Topologies[i].DisplayName(); len(lessons[name]) > 0 && len(heldOut[name]) > 0 {
				names = append(names, name)
			}
		}
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) == 0 {
		return nil, fmt.Errorf("the snapshots have no topology to learn from: none fits its cluster with at most %d executors; `stormbridge plan` says why", MaxExecutors)
	}
	c.sharesTopologies = len(names) < heldOutEvery
	for i, name := range names {
		isHeldOut := i%heldOutEvery == heldOutEvery-1
		if isHeldOut || c.sharesTopologies {
			c.ownHeldOut = append(c.ownHeldOut, heldOut[name]...)
		}
		if !isHeldOut {
			c.own = append(c.own, lessons[name]...)
		}
	}
	return c, nil
}

func loaded(snapshot *cluster.Snapshot, load float64) *cluster.Snapshot {
	scaled := *snapshot
	scaled.Topologies = slices.Clone(snapshot.Topologies)
	for i := range scaled.Topologies {
		scaled.Topologies[i].ScaleLoad(load)
	}
	return &scaled
}

func pose(snapshot *cluster.Snapshot, loads []float64, byName map[string][]*drl.Case) {
	for _, load := range loads {
		for i, c := range scheduler.Cases(loaded(snapshot, load)) {
			if name := snapshot.Topologies[i].DisplayName(); c != nil && len(c.Start.WorkerOf) <= MaxExecutors {
				byName[name] = append(byName[name], c)
			}
		}
	}
}

// lesson is generated every other time even for an operator, so that the network stays fit for topologies to come.
func (c *curriculum) lesson(number uint64, isLarge bool) *drl.Case {
	rng := rand.New(rand.NewPCG(c.seed, lessonStream+number))
	if isLarge {
		return large(rng)
	}
	if len(c.own) > 0 && number%2 == 0 {
		return c.own[rng.IntN(len(c.own))]
	}
	return generated(rng, workload.Training)
}

// generated is a topology that others may have taken some room from. Now and then it is large, or on a site of large machines.
func generated(rng *rand.Rand, split workload.Split) *drl.Case {
	for {
		var snapshot *cluster.Snapshot
		switch rng.IntN(12) {
		case 0:
			snapshot = workload.Site(rng.Uint64(), 8+rng.IntN(70), 0.1+0.4*rng.Float64(), rng.IntN(3) > 0)
			snapshot.Topologies = snapshot.Topologies[:min(len(snapshot.Topologies), 1+rng.IntN(4))]
		case 1:
			snapshot = workload.Varied(rng, 1, 400)
		default:
			snapshot = workload.Varied(rng, max(1, rng.IntN(6)-2), 80)
		}
		if c := lastCase(snapshot, split, 0); c != nil {
			return c
		}
	}
}

// large has 200 to about 1,200 executors.
func large(rng *rand.Rand) *drl.Case {
	for isOnSite := rng.IntN(2) == 0; ; {
		snapshot := workload.Varied(rng, 1, 1000)
		if isOnSite {
			snapshot = workload.Site(rng.Uint64(), 60+rng.IntN(150), 0.2+0.4*rng.Float64(), rng.IntN(3) > 0)
			snapshot.Topologies = snapshot.Topologies[:min(len(snapshot.Topologies), 1+rng.IntN(3))]
		}
		if c := lastCase(snapshot, workload.Training, 200); c != nil {
			return c
		}
	}
}

// lastCase is nil unless the last topology is of the split, is large enough and fits.
func lastCase(snapshot *cluster.Snapshot, split workload.Split, leastExecutors int) *drl.Case {
	last := len(snapshot.Topologies) - 1
	if last < 0 || workload.SplitOf(&snapshot.Topologies[last]) != split || snapshot.Topologies[last].ExecutorCount() < leastExecutors {
		return nil
	}
	return scheduler.Cases(snapshot)[last]
}

func (c *curriculum) pickHeldOut() []*drl.Case {
	if len(c.ownHeldOut) > 0 {
		return c.ownHeldOut
	}
	cases := make([]*drl.Case, 400)
	parallel.Do(len(cases), func(i int) {
		cases[i] = generated(rand.New(rand.NewPCG(validationSeed, uint64(i))), workload.Validation)
	})
	return cases
}

func (c *curriculum) describe() string {
	count := cluster.Plural(len(c.heldOut()), "case")
	switch {
	case len(c.own) == 0:
		return count + " of generated shapes that training never saw"
	case c.sharesTopologies:
		return count + " of your topologies at loads that training never saw; they are too few to keep any apart"
	}
	return count + " of those of your topologies that training never saw"
}

func score(m *drl.Model, c *drl.Case, number int) float64 {
	return m.Score(c, rand.New(rand.NewPCG(validationSeed, math.MaxUint32+uint64(number))), c.Decodes())
}

func digest(weights []float32, snapshots []*cluster.Snapshot) string {
	sum := sha256.New()
	_ = cluster.WriteJSON(sum, []any{weights, snapshots}) // These always encode.
	return fmt.Sprintf("%x", sum.Sum(nil)[:6])
}
