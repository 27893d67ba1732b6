package start

import (
	"cmp"
	"slices"

	"stormbridge/policy/layout"
)

// TopUp puts the unplaced executors into as few healthy workers as the limits allow, which restarts those.
// It returns nil if they do not fit.
func TopUp(p *layout.Problem) *layout.Layout {
	l := layout.New(p, "")
	q := newQueue(l)
	if p.Needs.AnyChoosy() {
		q.hardestFirst(l)
	}
	topUp(l, q)
	return finish(l, q)
}

// topUp only adds: a tuple still on its way to a task that has left would kill the restarted worker.
func topUp(l *layout.Layout, q *queue) {
	l.Start = "healthy workers topped up"
	emptiestFirst := slices.SortedStableFunc(slices.Values(l.Reopenable), func(a, b int) int {
		return cmp.Compare(l.Workers[a].HeapMB, l.Workers[b].HeapMB)
	})
	for _, worker := range emptiestFirst {
		q.takeWhile(func(executor int) bool {
			if l.Refuses(worker, l.Graph.ComponentOf[executor]) != "" {
				return false
			}
			l.Put(executor, worker)
			return true
		})
	}
}
