// Package merge joins jobs into one topology in which the operators that they have in common run once. It is pure, and
// knows jobs only by their digests. docs/merge.md gives the rules.
package merge

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
)

// Merged is the one topology. Nothing in it but the indexes of jobs depends on their order.
type Merged struct {
	// Nodes are in the order of their depth, and then of their names.
	Nodes []*Node
	// Settings are in the order of their names.
	Settings []Chosen
	Workers  int
	// Ackers is nil if no job sets it.
	Ackers *int
	Jobs   []cluster.Job

	// operators is by job and operator.
	operators [][]operator
}

// Node is an operator of the merged topology.
type Node struct {
	Name string
	// Members are those that it stands for, at most one of each job. The first is the one to copy.
	Members []Member
	// Senders has the node behind each of the first member's inputs.
	Senders []*Node
	cluster.Size
	// CPUUsed is measured, in points, or 0.
	CPUUsed float64
}

// Member indexes a job and its operator.
type Member struct{ Job, Operator int }

// operator is a job's, with what the merge has found out.
type operator struct {
	*cluster.Operator
	job     *cluster.Job
	senders []int
	// depth counts the steps from the spouts, with a cycle as one.
	depth int
	vouch Vouch
	// bar is why it is never shared, if so.
	bar bar
	// nameReader says who may depend on its id, which then stays.
	nameReader string
	// isSplitByName is set once an equal operator is found to need another name.
	isSplitByName bool
	identity      identity
	node          *Node
}

func (o *operator) label() string { return o.job.Name + "." + o.ID }

// Merge needs jobs whose inputs name their own operators. The error lists all that stands in the way.
func Merge(jobs []cluster.Job, vouches Vouches) (*Merged, error) {
	if err := checkJobNames(jobs); err != nil {
		return nil, err
	}
	m := group(jobs, vouches)
	if before, _ := m.Executors(); before > cluster.MaxExecutors {
		return nil, fmt.Errorf("the jobs have %d executors, which is past the limit of %d", before, cluster.MaxExecutors)
	}
	if err := errors.Join(m.name(), m.checkOffsets(vouches), m.chooseSettings(vouches), m.sizeTopology()); err != nil {
		return nil, err
	}
	slices.SortFunc(m.Nodes, func(a, b *Node) int {
		return cmp.Or(m.at(a.Members[0]).depth-m.at(b.Members[0]).depth, cmp.Compare(a.Name, b.Name))
	})
	return m, nil
}

func checkJobNames(jobs []cluster.Job) error {
	isTaken := map[string]bool{}
	for i := range jobs {
		if isTaken[jobs[i].Name] {
			return fmt.Errorf("two jobs are named %s; give each a name of its own", jobs[i].Name)
		}
		isTaken[jobs[i].Name] = true
	}
	return nil
}

// checkOffsets leaves the choice of a consumer group to the user. By any rule of ours, adding or removing a job could change
// it, and the spout would skip or repeat all that lies between the two groups' offsets.
func (m *Merged) checkOffsets(vouches Vouches) (err error) {
	for _, n := range m.Nodes {
		var labels []string
		kept, differs := 0, false
		for _, member := range n.Members {
			labels, differs = append(labels, m.Label(member)), differs || m.at(member).ConsumerGroup.Resolved != m.Operator(n).ConsumerGroup.Resolved
			if vouches.Offsets[m.Label(member)] == Keep {
				kept++
			}
		}
		if differs && kept != 1 {
			err = errors.Join(err, fmt.Errorf("%s become one spout, with one consumer group; choose whose, with one line such as `%s: keep` under offsets in the vouch file", cluster.Some(labels), labels[0]))
		}
	}
	return err
}

func (m *Merged) at(member Member) *operator { return &m.operators[member.Job][member.Operator] }

// Operator is the one that a node copies.
func (m *Merged) Operator(n *Node) *cluster.Operator { return m.at(n.Members[0]).Operator }

// Label names an operator as the vouch file does.
func (m *Merged) Label(member Member) string { return m.at(member).label() }

// ByName lists the indexes of the jobs, in the order of their names.
func (m *Merged) ByName() []int {
	order := make([]int, len(m.Jobs))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(m.Jobs[a].Name, m.Jobs[b].Name) })
	return order
}

// group makes a node of each set of equal operators.
func group(jobs []cluster.Job, vouches Vouches) *Merged {
	m, groupUsers := &Merged{Jobs: jobs, operators: make([][]operator, len(jobs))}, consumerGroupUsers(jobs)
	parallel.Do(len(jobs), func(i int) { m.operators[i] = judge(&jobs[i], vouches, groupUsers) })
	for isSettled := false; !isSettled; isSettled = !m.splitByName() {
		parallel.Do(len(jobs), func(i int) { identify(m.operators[i]) })
		m.collect()
	}
	for _, n := range m.Nodes {
		// Of members that are spelled differently, one with placeholders is copied, so that no secret spreads.
		first := max(0, slices.IndexFunc(n.Members, func(member Member) bool { return m.at(member).hasPlaceholders() }))
		if kept := slices.IndexFunc(n.Members, func(member Member) bool { return vouches.Offsets[m.Label(member)] == Keep }); kept >= 0 {
			first = kept
		}
		n.Members[0], n.Members[first] = n.Members[first], n.Members[0]
		for _, sender := range m.at(n.Members[0]).senders {
			n.Senders = append(n.Senders, m.operators[n.Members[0].Job][sender].node)
		}
		m.size(n)
	}
	return m
}

func (o *operator) hasPlaceholders() bool {
	return slices.ContainsFunc(o.Traits, func(t cluster.Trait) bool { return t.Resolved != t.Written })
}

func (m *Merged) collect() {
	nodes := map[cluster.Digest]*Node{}
	m.Nodes = nil
	for _, job := range m.ByName() {
		for i := range m.operators[job] {
			o := &m.operators[job][i]
			if o.node = nodes[o.identity[actual]]; o.node == nil {
				o.node = &Node{}
				nodes[o.identity[actual]], m.Nodes = o.node, append(m.Nodes, o.node)
			}
			o.node.Members = append(o.node.Members, Member{job, i})
		}
	}
}

// size gives a node the most that any member has. It reads the same stream as each of them did, not their sum.
func (m *Merged) size(n *Node) {
	const busiestCPU = 70
	first := m.at(n.Members[0])
	n.Size = first.Size
	for _, member := range n.Members {
		o := m.at(member)
		n.Executors, n.Tasks, n.CPUUsed = max(n.Executors, o.Executors), max(n.Tasks, o.Tasks), max(n.CPUUsed, o.CPUUsed)
		n.CPU, n.OnHeapMB = most(n.CPU, o.CPU, cluster.DefaultExecutorCPU), most(n.OnHeapMB, o.OnHeapMB, cluster.DefaultExecutorOnHeapMB)
		n.OffHeapMB = max(n.OffHeapMB, o.OffHeapMB)
	}
	if len(n.Members) == 1 {
		return
	}
	if n.Executors = max(n.Executors, int(math.Ceil(n.CPUUsed/busiestCPU))); first.needsItsTasks() {
		n.Executors = min(n.Executors, first.tasks())
	} else if n.Tasks > 0 {
		n.Tasks = max(n.Tasks, n.Executors)
	}
}

// most takes 0 for the default, and keeps it if both are.
func most(a, b, byDefault float64) float64 {
	if a == b {
		return a
	}
	return max(cmp.Or(a, byDefault), cmp.Or(b, byDefault))
}

func (o *operator) tasks() int { return cmp.Or(o.Tasks, o.Executors) }

// needsItsTasks reports whether another count of tasks could change what it emits.
func (o *operator) needsItsTasks() bool {
	return o.Kind == cluster.Spout || slices.ContainsFunc(o.Inputs, func(input cluster.Input) bool { return input.Grouping.IsKeyed() || input.Grouping == cluster.All })
}
