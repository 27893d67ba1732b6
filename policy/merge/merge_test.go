package merge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
	"stormbridge/policy/merge"
)

// Few classes and arguments make equal operators, twins and equal cycles common.
var vouches = merge.Vouches{Classes: map[string]merge.Vouch{
	"Feed": merge.Broadcast, "Queue": merge.Apart, "Map": merge.Pure, "Upsert": merge.Idempotent, "Append": merge.Apart,
}}

func pick[T any](rng *rand.Rand, all ...T) T { return all[rng.IntN(len(all))] }

func randomInput(rng *rand.Rand, senders int) cluster.Input {
	return cluster.Input{
		From: fmt.Sprint("o", rng.IntN(senders)), Stream: pick(rng, "default", "default", "default", "side"), Grouping: pick(rng, cluster.Shuffle, cluster.Shuffle, cluster.Shuffle, cluster.All),
	}
}

func addInput(o *cluster.Operator, input cluster.Input) {
	if !slices.ContainsFunc(o.Inputs, func(other cluster.Input) bool { return other.From == input.From && other.Stream == input.Stream }) {
		o.Inputs = append(o.Inputs, input)
	}
}

// randomJobs are variations on one graph, each with ids of its own.
func randomJobs(rng *rand.Rand) (jobs []cluster.Job) {
	base, spouts, size := rng.Uint64(), 1+rng.IntN(2), 4+rng.IntN(5)
	for range 2 + rng.IntN(3) {
		job := cluster.Job{Name: fmt.Sprint("job", len(jobs))}
		for i := range size {
			own := rand.New(rand.NewPCG(base, uint64(i)))
			if rng.IntN(8) == 0 {
				own = rng
			}
			o := cluster.Operator{ID: fmt.Sprint("o", i), Kind: cluster.Spout, Class: pick(own, "Feed", "Feed", "Feed", "Queue"), Size: cluster.Size{Executors: pick(own, 1, 1, 1, 2)}}
			if o.Traits = []cluster.Trait{cluster.NewTrait("argument", pick(own, "a", "a", "b"))}; i >= spouts {
				o.Kind, o.Class = cluster.Bolt, pick(own, "Map", "Map", "Map", "Map", "Upsert", "Append")
				addInput(&o, randomInput(own, i))
				if own.IntN(2) == 0 {
					addInput(&o, randomInput(own, size))
				}
			}
			job.Operators = append(job.Operators, o)
		}
		rng.Shuffle(size, func(a, b int) { job.Operators[a], job.Operators[b] = job.Operators[b], job.Operators[a] })
		ids := rng.Perm(size)
		rename := func(id string) string { return fmt.Sprint("o", ids[id[1]-'0']) }
		for i := range job.Operators {
			o := &job.Operators[i]
			for k := range o.Inputs {
				o.Inputs[k].From = rename(o.Inputs[k].From)
			}
			o.ID = rename(o.ID)
		}
		jobs = append(jobs, job)
	}
	return jobs
}

type runner struct {
	*cluster.Operator
	executors int
	senders   []string
}

// run gives what each operator emits, by name. A tuple spells its whole path, and ends after some hops.
func run(operators map[string]runner, queueOf func(name string) string) map[string][]string {
	emitted, last := map[string][]string{}, map[string][]string{}
	for hop := range 6 {
		next := map[string][]string{}
		for name, o := range operators {
			mark := fmt.Sprintf("%s%x", o.Class, o.Traits[0].Resolved[:1])
			if o.Class == "Queue" {
				mark += queueOf(name)
			}
			if hop == 0 && o.Kind == cluster.Spout {
				next[name] = slices.Repeat([]string{mark}, o.executors)
			}
			for i, input := range o.Inputs {
				for _, tuple := range last[o.senders[i]] {
					copies := map[cluster.Grouping]int{cluster.Shuffle: 1, cluster.All: o.executors}[input.Grouping]
					next[name] = append(next[name], slices.Repeat([]string{tuple + " " + input.Stream + " " + mark}, copies)...)
				}
			}
			emitted[name] = append(emitted[name], next[name]...)
			slices.Sort(emitted[name])
		}
		last = next
	}
	return emitted
}

func namesOf(t *testing.T, jobs []cluster.Job) (m *merge.Merged, names map[string]string) {
	m, err := merge.Merge(jobs, vouches)
	require.NoError(t, err)
	names = map[string]string{}
	for _, n := range m.Nodes {
		for _, member := range n.Members {
			names[m.Label(member)] = n.Name
		}
	}
	return m, names
}

func TestEachOperatorEmitsTheSameApartAndMerged(t *testing.T) {
	shared, sharedInCycles := 0, 0
	for seed := range uint64(1500) {
		jobs := randomJobs(rand.New(rand.NewPCG(seed, 0)))
		m, names := namesOf(t, jobs)
		apart, merged, queues := map[string]runner{}, map[string]runner{}, map[string]string{}
		for _, job := range jobs {
			for i := range job.Operators {
				r := runner{Operator: &job.Operators[i], executors: job.Operators[i].Executors}
				for _, input := range r.Inputs {
					r.senders = append(r.senders, job.Name+"."+input.From)
				}
				apart[job.Name+"."+r.ID] = r
			}
		}
		for _, n := range m.Nodes {
			r := runner{Operator: m.Operator(n), executors: n.Executors}
			for i, sender := range n.Senders {
				r.senders = append(r.senders, sender.Name)
				for k := range i {
					require.False(t, sender == n.Senders[k] && r.Inputs[i].Stream == r.Inputs[k].Stream, "seed %d: Storm keeps one grouping for each stream", seed)
				}
			}
			if merged[n.Name], queues[n.Name] = r, m.Label(n.Members[0]); len(n.Members) > 1 {
				require.NotContains(t, []string{"Append", "Queue"}, r.Class, "seed %d", seed)
				if shared++; slices.ContainsFunc(n.Senders, func(sender *merge.Node) bool { return sender != n && slices.Contains(sender.Senders, n) }) {
					sharedInCycles++
				}
			}
		}
		before, after := run(apart, func(name string) string { return name }), run(merged, func(name string) string { return queues[name] })
		for label, tuples := range before {
			require.Equal(t, tuples, after[names[label]], "seed %d: %s", seed, label)
		}
	}
	assert.Greater(t, shared, 1500)
	assert.Greater(t, sharedInCycles, 30)
}

func TestNamesDependOnNoOtherJobAndOnNoOrder(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		jobs := randomJobs(rng)
		m, names := namesOf(t, jobs)
		shuffled := slices.Clone(jobs)
		rng.Shuffle(len(jobs), func(a, b int) { shuffled[a], shuffled[b] = shuffled[b], shuffled[a] })
		again, _ := namesOf(t, shuffled)
		_, topology := m.Topologies("merged")
		_, other := again.Topologies("merged")
		require.Equal(t, topology, other, "seed %d", seed)
		require.Equal(t, m.Unshared(), again.Unshared(), "seed %d", seed)
		_, fewer := namesOf(t, shuffled[1:])
		require.Subset(t, names, fewer, "seed %d", seed)
	}
}

func chain(name string, cpu float64, classes ...string) cluster.Job {
	job := cluster.Job{Name: name}
	for i, class := range classes {
		o := cluster.Operator{ID: strings.ToLower(class), Class: class, Kind: cluster.Spout, Size: cluster.Size{Executors: 1}, CPUUsed: cpu}
		if i > 0 {
			o.Kind, o.Inputs = cluster.Bolt, []cluster.Input{{From: job.Operators[i-1].ID, Stream: "default", Grouping: cluster.Shuffle}}
		}
		job.Operators = append(job.Operators, o)
	}
	return job
}

func TestASharedBoltIsSizedForItsMeasuredLoad(t *testing.T) {
	m, _ := namesOf(t, []cluster.Job{chain("a", 95, "Feed", "Map", "Append"), chain("b", 40, "Feed", "Map", "Append")})
	var executors []int
	for _, n := range m.Nodes {
		executors = append(executors, n.Executors)
	}
	assert.Equal(t, []int{1, 2, 1, 1}, executors, "another spout would repeat the feed")
}

func TestDiscoveryCountsAllButTheBusiestCopy(t *testing.T) {
	overlaps := merge.Discover([]cluster.Job{
		chain("a", 10, "Read", "Parse", "Enrich", "Write"), chain("b", 20, "Read", "Parse", "Enrich", "Write"),
		chain("c", 30, "Read", "Parse", "Score", "Write"), chain("d", 40, "Other", "Parse", "Write"),
	})
	assert.Equal(t, []merge.Overlap{
		{Jobs: []string{"a", "b", "c"}, Operators: []string{"read", "parse"}, SavesCPU: 60},
		{Jobs: []string{"a", "b"}, Operators: []string{"enrich"}, SavesCPU: 10},
	}, overlaps)
}
