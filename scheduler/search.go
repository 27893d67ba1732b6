package scheduler

import (
	"cmp"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"sync"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/policy/randommove"
)

// search improves each layout by its cut.
func (r *round) search(j *job, layouts []*layout.Layout) []candidate {
	return r.sideBySide(j, len(layouts), func(i int, rng *rand.Rand) candidate {
		result := randommove.Improve(layouts[i], rng)
		found := judge(layouts[i])
		if merged := layouts[i].Merged(); merged != nil {
			if fewer := judge(merged); !found.beats(fewer) {
				found = fewer
			}
		}
		found.search = result
		return found
	})
}

const (
	// refinements is how many of the best layouts are refined.
	refinements = 2
	// refineWork bounds each, to about 10 ms of one core. More than refinedAtOnce topologies share theirs.
	refineWork    = 600_000
	refinedAtOnce = 4
)

// refine searches on the simulator, from the candidates with the most merit.
func (r *round) refine(j *job, candidates []candidate, maxWorkers int) []candidate {
	candidates = slices.SortedStableFunc(slices.Values(candidates), func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.overdraft, b.overdraft), cmp.Compare(b.merit, a.merit))
	})
	candidates = slices.CompactFunc(candidates, func(a, b candidate) bool { return a.merit == b.merit })
	underRAS := r.snapshot.Rules == cluster.RulesRAS
	bounds := randommove.Bounds{Work: refineWork * refinedAtOnce / max(refinedAtOnce, r.toPlace), OpensPriced: !underRAS}
	if len(j.Workers) == 0 && (underRAS || j.mayPack()) { // A repair replaces like with like.
		bounds.MaxWorkers = maxWorkers
	}
	return r.sideBySide(j, refinements, func(i int, rng *rand.Rand) candidate {
		from := candidates[i%len(candidates)]
		if refined := randommove.Refine(from.Layout, rng, bounds); refined != nil {
			from = judge(refined)
			from.refined = true
		}
		return from
	})
}

// sideBySide gives each search a random stream of its own, so that timing cannot change the result.
func (r *round) sideBySide(j *job, count int, search func(i int, rng *rand.Rand) candidate) []candidate {
	name := fnv.New64a()
	name.Write([]byte(j.DisplayName()))
	candidates := make([]candidate, count)
	var searches sync.WaitGroup
	panics := make([]any, count)
	for i := range count {
		searches.Go(func() {
			defer func() { panics[i] = recover() }()
			candidates[i] = search(i, rand.New(rand.NewPCG(r.options.Seed, name.Sum64()+uint64(i))))
		})
	}
	searches.Wait()
	// A fault must reach the caller, who can fail one round, and not end the process from here.
	if i := slices.IndexFunc(panics, func(value any) bool { return value != nil }); i >= 0 {
		panic(panics[i])
	}
	return candidates
}
