package scheduler

import (
	"cmp"
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/policy/layout"
	"stormbridge/policy/randommove"
)

// quickDraws, for each executor, are enough to tell a good start from a bad one.
const quickDraws, leastQuickDraws = 20, 1000

// spareMachines is how many of the fittest unused machines a worker may move to.
const spareMachines = 16

// search improves each layout by its cut.
func (r *round) search(j *job, layouts []*layout.Layout) []candidate {
	return r.sideBySide(j, len(layouts), func(i int, rng *rand.Rand) candidate {
		movable, _, _ := layouts[i].Unplaced()
		result := randommove.Improve(layouts[i], rng, randommove.Effort{
			Draws: int(r.options.Effort * float64(max(leastQuickDraws, quickDraws*movable))), Spares: randommove.FittestSpares(layouts[i], spareMachines),
			Courtesy: r.options.Courtesy,
		})
		found := judge(result.Layout)
		if merged := found.Merged(); merged != nil {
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

func (r *round) refineWork() int {
	return int(r.options.Effort * refineWork * refinedAtOnce / float64(max(refinedAtOnce, r.toPlace)))
}

func (r *round) canRefine(p *layout.Problem) bool { return randommove.CanRefine(p, r.refineWork()) }

// refine searches on the simulator, from the candidates with the most merit.
func (r *round) refine(j *job, candidates []candidate, maxWorkers int) []candidate {
	winner := best(candidates)
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return winner.saving(c) > 0 })
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.overdraft, b.overdraft), cmp.Compare(b.merit, a.merit))
	})
	candidates = slices.CompactFunc(candidates, func(a, b candidate) bool { return a.merit == b.merit })
	bounds := randommove.Bounds{Work: r.refineWork()}
	if r.choosesWorkers(j) {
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

// choosesWorkers reports whether the count of workers is open. A repair replaces like with like.
func (r *round) choosesWorkers(j *job) bool {
	return len(j.Workers) == 0 && (r.snapshot.Rules == cluster.RulesRAS || j.mayPack())
}

// sideBySide gives each search a random stream of its own, so that timing cannot change the result.
func (r *round) sideBySide(j *job, count int, search func(i int, rng *rand.Rand) candidate) []candidate {
	candidates := make([]candidate, count)
	parallel.Do(count, func(i int) { candidates[i] = search(i, r.beginSearch(j, i)) })
	return candidates
}

// beginSearch gives way to more urgent work, and then gives the search its random stream.
func (r *round) beginSearch(j *job, stream int) *rand.Rand {
	r.options.GiveWay()
	name := fnv.New64a()
	name.Write([]byte(j.DisplayName()))
	return rand.New(rand.NewPCG(r.options.Seed, name.Sum64()+uint64(stream)))
}
