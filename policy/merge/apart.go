package merge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"stormbridge/cluster"
)

// Unshared is some operators of one class, at one depth, that were left apart from the first of them for one reason.
type Unshared struct {
	Operators []string `json:"operators"`
	cluster.Reason
	// Do is what would let them merge.
	Do string `json:"do"`
}

// Unshared compares each node with the one before it that is most like it. That covers every pair, in a list that is no
// longer than the nodes.
func (m *Merged) Unshared() (all []Unshared) {
	type place struct {
		class string
		depth int
	}
	type entry struct {
		first  *operator
		reason cluster.Reason
	}
	alike, placed, indexOf := map[cluster.Digest]*operator{}, map[place]*operator{}, map[entry]int{}
	for _, n := range m.Nodes {
		o := m.at(n.Members[0])
		at := place{o.Class, o.depth}
		first := cmp.Or(alike[o.identity[ideal]], placed[at])
		alike[o.identity[ideal]], placed[at] = cmp.Or(alike[o.identity[ideal]], o), cmp.Or(placed[at], o)
		if first == nil || first.job == o.job {
			continue
		}
		reason, do := whyApart(first, o)
		if index, isListed := indexOf[entry{first, reason}]; isListed {
			all[index].Operators = append(all[index].Operators, o.label())
		} else {
			indexOf[entry{first, reason}], all = len(all), append(all, Unshared{[]string{first.label(), o.label()}, reason, do})
		}
	}
	return all
}

func whyApart(a, b *operator) (reason cluster.Reason, do string) {
	if differences := differences(a, b); len(differences) > 0 {
		return cluster.Because(Differs, "they differ in %s", strings.Join(differences, ", ")), "make that the same, if they are meant to do the same"
	}
	if a.identity[ideal] != b.identity[ideal] {
		return cluster.Because(InputsApart, "they read different operators"), "let those merge"
	}
	barred := a
	if a.bar == "" || b.bar == SplitsFeed {
		barred = b
	}
	vouchAs := func(vouch Vouch, condition string) string {
		return fmt.Sprintf("if %s, vouch `%s: %s`", condition, a.Class, vouch)
	}
	switch {
	case barred.bar == SplitsFeed:
		return cluster.Because(SplitsFeed, "they split one feed, or no consumer group of their own shows"), "nothing, unless each job should read all of it; then give each its own " + cluster.KeyConsumerGroup
	case barred.bar == EmitsDirect:
		return cluster.Because(EmitsDirect, "each picks the tasks of its own job"), "use another grouping"
	case a.ConsumerGroup.Resolved != b.ConsumerGroup.Resolved && (a.vouch != Grouped || b.vouch != Grouped):
		return cluster.Because(Unvouched, "they differ only in their consumer group"), vouchAs(Grouped, "all can go on from one group's offsets")
	case barred.bar == VouchedApart:
		return cluster.Because(VouchedApart, "%s is vouched to stay apart", a.Class), "nothing, unless that vouch is wrong for them"
	case barred.bar == Sink:
		return cluster.Because(Sink, "they are sinks, and their writes would become one"), vouchAs(Idempotent, "one write is as good as several")
	case barred.bar == Unvouched && a.Kind == cluster.Spout:
		return cluster.Because(Unvouched, "they are equal, but may split one feed"), vouchAs(Broadcast, "each gets all of it")
	case barred.bar == Unvouched:
		return cluster.Because(Unvouched, "they are equal, but may have side effects"), vouchAs(Pure, "its input alone decides its output, and it does nothing else")
	case a.isSplitByName || b.isSplitByName:
		return cluster.Because(NeedsName, "they must keep different ids, since %s", cmp.Or(a.nameReader, b.nameReader)), "give them the same id"
	}
	return cluster.Because(InputsApart, "they are equal, but what they read is not shared"), "let that merge"
}

// differences names traits, and never shows their values.
func differences(a, b *operator) (names []string) {
	for _, pair := range [][2]*operator{{a, b}, {b, a}} {
		for _, t := range pair[0].Traits {
			isEqual := func(other cluster.Trait) bool { return other.Name == t.Name && other.Resolved == t.Resolved }
			if !slices.ContainsFunc(pair[1].Traits, isEqual) && !slices.Contains(names, t.Name) {
				names = append(names, t.Name)
			}
		}
	}
	if len(names) == 0 && !slices.EqualFunc(a.Traits, b.Traits, func(x, y cluster.Trait) bool { return x.Name == y.Name && x.Resolved == y.Resolved }) {
		names = append(names, "the order of their properties or calls")
	}
	groupings := func(o *operator) (all []cluster.Digest) {
		for _, input := range o.Inputs {
			all = append(all, cluster.Hash(input.Stream, string(input.Grouping), string(input.Keys.Resolved)))
		}
		slices.Sort(all)
		return all
	}
	if !slices.Equal(groupings(a), groupings(b)) {
		return append(names, "their streams or groupings")
	} else if a.needsItsTasks() && a.tasks() != b.tasks() {
		return append(names, fmt.Sprintf("their tasks (%d and %d)", a.tasks(), b.tasks()))
	}
	return names
}

// Orphans says what is stored for the jobs that the merged topology will not find.
func (m *Merged) Orphans() (orphans []string) {
	var stateful, mayBe []string
	for _, n := range m.Nodes {
		for _, member := range n.Members {
			o := m.at(member)
			if o.IsStateful {
				stateful = append(stateful, o.label())
			}
			if o.ConsumerGroup.Resolved != m.Operator(n).ConsumerGroup.Resolved {
				orphans = append(orphans, fmt.Sprintf("the offsets of %s: it goes on from those of %s", o.label(), m.Label(n.Members[0])))
			}
		}
	}
	for _, i := range m.ByName() {
		if slices.ContainsFunc(m.Jobs[i].Settings, func(s cluster.Setting) bool { return s.Name == "topology.state.provider" }) {
			mayBe = append(mayBe, m.Jobs[i].Name)
		}
	}
	const why = ", which is kept by component name and task id"
	if len(stateful) > 0 {
		return append(orphans, "the checkpointed state of "+cluster.Some(stateful)+why)
	} else if len(mayBe) > 0 {
		return append(orphans, "the checkpointed state of any stateful bolt of "+cluster.Some(mayBe)+why)
	}
	return orphans
}
