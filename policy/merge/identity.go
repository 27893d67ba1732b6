package merge

import (
	"cmp"
	"slices"
	"strconv"

	"stormbridge/cluster"
)

// identity digests an operator with all that is upstream of it, in three ways. It depends on its own job alone.
type identity [3]cluster.Digest

const (
	// actual is equal in operators that are shared.
	actual = iota
	// written leaves placeholders unfilled. Names are made of it, so they tell nothing of a secret.
	written
	// ideal is equal in operators that would be shared, but for bars and names.
	ideal
)

func (id identity) with(salt string) identity {
	for way := range id {
		id[way] = cluster.Hash(id[way], cluster.Digest(salt))
	}
	return id
}

func digestOf(t cluster.Trait, way int) cluster.Digest {
	if way == written {
		return t.Written
	}
	return t.Resolved
}

// own is the identity of an operator without its inputs.
func (o *operator) own() (id identity) {
	parts := make([]cluster.Digest, 0, 8+2*len(o.Traits))
	for way := range id {
		parts = append(parts[:0], cluster.Digest(o.Kind), cluster.Digest(o.Class), "", "", "", "")
		if o.needsItsTasks() {
			parts[2] = cluster.Digest(strconv.Itoa(o.tasks()))
		}
		if way != ideal && o.vouch != Grouped {
			parts[3] = digestOf(o.ConsumerGroup, way)
		}
		if way != ideal && o.bar != "" {
			parts[4] = cluster.Digest(o.label())
		}
		if way != ideal && o.isSplitByName {
			parts[5] = cluster.Digest(o.ID)
		}
		for _, t := range o.Traits {
			parts = append(parts, cluster.Digest(t.Name), digestOf(t, way))
		}
		id[way] = cluster.Hash(parts...)
	}
	return id
}

// withInputs adds the identities that its senders have so far to its own.
func (o *operator) withInputs(operators []operator) (id identity) {
	for way := range id {
		parts := make([]cluster.Digest, 0, len(o.Inputs)+1)
		for i, input := range o.Inputs {
			parts = append(parts, cluster.Hash(operators[o.senders[i]].identity[way], cluster.Digest(input.Stream), cluster.Digest(input.Grouping), digestOf(input.Keys, way)))
		}
		slices.Sort(parts)
		id[way] = cluster.Hash(append(parts, o.identity[way])...)
	}
	return id
}

// identify gives every operator of a job another identity. Twins within a job are told apart by their ids: were they shared,
// a bolt that reads both would get each tuple once and not twice.
func identify(operators []operator) {
	for i := range operators {
		operators[i].identity = operators[i].own()
	}
	knots := knotsOf(operators)
	for len(knots) > 0 {
		level, counts := 0, map[cluster.Digest]int{}
		for ; level < len(knots) && operators[knots[level][0]].depth == operators[knots[0][0]].depth; level++ {
			identifyKnot(operators, knots[level])
			for _, i := range knots[level] {
				counts[operators[i].identity[actual]]++
			}
		}
		for _, knot := range knots[:level] {
			if counts[operators[knot[0]].identity[actual]] > 1 {
				saltWithIDs(operators, knot)
			}
		}
		knots = knots[level:]
	}
}

// identifyKnot refines until no two operators of a cycle look alike. One more step then records who sends to whom, so that
// equal identities mean equal cycles.
func identifyKnot(operators []operator, knot []int) {
	const mostSteps = 8
	next := make([]identity, len(knot))
	step := func() {
		for k, i := range knot {
			next[k] = operators[i].withInputs(operators)
		}
		for k, i := range knot {
			operators[i].identity = next[k]
		}
	}
	if step(); len(knot) == 1 {
		return
	}
	hasTwins := func() bool { return len(slices.Compact(sorted(operators, knot, ideal))) < len(knot) }
	for steps := 0; steps < mostSteps && hasTwins(); steps++ {
		step()
	}
	if hasTwins() {
		saltWithIDs(operators, knot)
	}
	step()
	tie(operators, knot)
}

func sorted(operators []operator, knot []int, way int) (digests []cluster.Digest) {
	for _, i := range knot {
		digests = append(digests, operators[i].identity[way])
	}
	slices.Sort(digests)
	return digests
}

// tie makes each operator's identity depend on all of its knot.
func tie(operators []operator, knot []int) {
	for way := range len(identity{}) {
		all := cluster.Hash(sorted(operators, knot, way)...)
		for _, i := range knot {
			operators[i].identity[way] = cluster.Hash(operators[i].identity[way], all)
		}
	}
}

func saltWithIDs(operators []operator, knot []int) {
	for _, i := range knot {
		operators[i].identity = operators[i].identity.with(operators[i].ID)
	}
	tie(operators, knot)
}

// knotsOf lists the strongly connected parts by depth, which it sets. An operator in no cycle is a part of its own.
func knotsOf(operators []operator) (knots [][]int) {
	const done = 1 << 30
	reach, stack := make([]int, len(operators)), []int{}
	var visit func(i int)
	visit = func(i int) {
		stack = append(stack, i)
		place := len(stack)
		reach[i] = place
		for _, sender := range operators[i].senders {
			if reach[sender] == 0 {
				visit(sender)
			}
			reach[i] = min(reach[i], reach[sender])
		}
		if reach[i] < place {
			return
		}
		knot, depth := slices.Clone(stack[place-1:]), 0
		for _, member := range knot {
			for _, sender := range operators[member].senders {
				if reach[sender] == done {
					depth = max(depth, operators[sender].depth+1)
				}
			}
		}
		for _, member := range knot {
			reach[member], operators[member].depth = done, depth
		}
		knots, stack = append(knots, knot), stack[:place-1]
	}
	for i := range operators {
		if reach[i] == 0 {
			visit(i)
		}
	}
	slices.SortStableFunc(knots, func(a, b []int) int { return cmp.Compare(operators[a[0]].depth, operators[b[0]].depth) })
	return knots
}
