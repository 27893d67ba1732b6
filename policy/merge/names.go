package merge

import (
	"errors"
	"fmt"
	"strings"
)

// keeper is a member that must keep its id, or nil.
func (m *Merged) keeper(n *Node) *operator {
	for _, member := range n.Members {
		if o := m.at(member); o.nameReader != "" {
			return o
		}
	}
	return nil
}

// splitByName parts equal operators that must keep different ids, and reports whether there were any.
func (m *Merged) splitByName() (isAny bool) {
	for _, n := range m.Nodes {
		keeper, isSplit := m.keeper(n), false
		for _, member := range n.Members {
			isSplit = isSplit || m.at(member).nameReader != "" && m.at(member).ID != keeper.ID
		}
		for _, member := range n.Members {
			if o := m.at(member); isSplit && o.nameReader != "" {
				o.isSplitByName, isAny = true, true
			}
		}
	}
	return isAny
}

// name gives what may be shared a name from its identity, and the rest one from its job. Neither depends on the other jobs.
func (m *Merged) name() (err error) {
	const digestBytes = 5
	isOwn, named := m.ownNodes(), make(map[string]*operator, len(m.Nodes))
	for _, n := range m.Nodes {
		o := m.keeper(n)
		if o != nil {
			n.Name = o.ID
		} else if o = m.at(n.Members[0]); isOwn[n] {
			n.Name = o.label()
		} else {
			n.Name = fmt.Sprintf("%s-%x", strings.TrimLeft(o.Class[strings.LastIndexAny(o.Class, ".$")+1:], "_"), o.identity[written][:digestBytes])
		}
		if other := named[n.Name]; other != nil {
			err = errors.Join(err, fmt.Errorf("%s and %s are not shared, and both need the name %s, since %s; rename one, or if no code depends on that name, add `%s: free` under names in the vouch file",
				other.label(), o.label(), n.Name, o.nameReader, o.label()))
		}
		named[n.Name] = o
	}
	return err
}

// ownNodes are those with a bar, and all downstream of them.
func (m *Merged) ownNodes() map[*Node]bool {
	isOwn, receivers := map[*Node]bool{}, map[*Node][]*Node{}
	var queue []*Node
	for _, n := range m.Nodes {
		for _, sender := range n.Senders {
			receivers[sender] = append(receivers[sender], n)
		}
		if m.at(n.Members[0]).bar != "" {
			queue = append(queue, n)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !isOwn[n] {
			isOwn[n], queue = true, append(queue, receivers[n]...)
		}
	}
	return isOwn
}
