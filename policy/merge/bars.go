package merge

import (
	"slices"
	"strings"

	"stormbridge/cluster"
)

// bar is why an operator is not shared even with an equal one.
type bar = cluster.Code

// Why operators are left apart.
const (
	Unvouched    cluster.Code = "unvouched"
	VouchedApart cluster.Code = "vouched_apart"
	Sink         cluster.Code = "sink"
	SplitsFeed   cluster.Code = "splits_feed"
	EmitsDirect  cluster.Code = "emits_direct"
	NeedsName    cluster.Code = "needs_name"
	InputsApart  cluster.Code = "inputs_apart"
	Differs      cluster.Code = "differs"
)

func consumerGroupUsers(jobs []cluster.Job) map[cluster.Digest]int {
	users := map[cluster.Digest]int{}
	for i := range jobs {
		for k := range jobs[i].Operators {
			if o := &jobs[i].Operators[k]; o.Kind == cluster.Spout && o.ConsumerGroup.Resolved != "" {
				users[o.ConsumerGroup.Resolved]++
			}
		}
	}
	return users
}

// judge finds which of a job's operators may be shared, and which must keep their ids.
func judge(job *cluster.Job, vouches Vouches, groupUsers map[cluster.Digest]int) []operator {
	operators, indexOf := make([]operator, len(job.Operators)), make(map[string]int, len(job.Operators))
	for i := range operators {
		operators[i], indexOf[job.Operators[i].ID] = operator{Operator: &job.Operators[i], job: job}, i
		operators[i].vouch = vouches.of(&operators[i])
	}
	hasReceivers, emitsDirect := make([]bool, len(operators)), make([]bool, len(operators))
	for i := range operators {
		o := &operators[i]
		for _, input := range o.Inputs {
			sender := indexOf[input.From]
			if o.senders, hasReceivers[sender] = append(o.senders, sender), true; input.Grouping == cluster.Direct {
				emitsDirect[sender], o.nameReader = true, input.From+" emits to it directly"
			}
		}
		for _, id := range o.Mentions {
			operators[indexOf[id]].nameReader = "the arguments of " + o.ID + " name it"
		}
	}
	for i := range operators {
		o := &operators[i]
		o.bar = barOf(o, hasReceivers[i], emitsDirect[i], groupUsers[o.ConsumerGroup.Resolved])
		// Such a bolt often tells its inputs apart by getSourceComponent.
		senders := slices.DeleteFunc(slices.Clone(o.senders), func(sender int) bool { return isStorms(operators[sender].ID) })
		if slices.Sort(senders); o.vouch == Unknown && len(slices.Compact(senders)) > 1 {
			for _, sender := range senders {
				operators[sender].nameReader = o.ID + " has several inputs, and nobody has vouched for " + o.Class
			}
		}
	}
	for i := range operators {
		switch o := &operators[i]; {
		case isStorms(o.ID):
			o.nameReader = "Storm needs it"
		case vouches.Names[o.label()] == Keep:
			o.nameReader = "the vouch file says so"
		case vouches.Names[o.label()] == Free:
			o.nameReader = ""
		case o.IsConstrained:
			o.nameReader = "a setting names it"
		}
	}
	return operators
}

// isStorms reports whether TopologyBuilder added a component, as it does the checkpoint spout.
func isStorms(id string) bool { return strings.HasPrefix(id, "$") }

func barOf(o *operator, hasReceivers, emitsDirect bool, groupUsers int) bar {
	switch {
	case o.Kind == cluster.Spout && (groupUsers > 1 || o.vouch == Grouped && groupUsers == 0):
		return SplitsFeed
	case emitsDirect:
		return EmitsDirect
	case o.vouch == Apart:
		return VouchedApart
	case o.Kind == cluster.Bolt && !hasReceivers && o.vouch != Idempotent:
		return Sink
	case o.Kind == cluster.Spout && (o.vouch == Broadcast || o.vouch == Grouped), o.Kind == cluster.Bolt && (o.vouch == Pure || o.vouch == Idempotent):
		return ""
	}
	return Unvouched
}
