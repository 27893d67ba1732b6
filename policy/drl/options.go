package drl

import (
	"math"
	"slices"

	"stormbridge/simulator"
)

// The most options of a step: workers, new ones on machines in use, and new ones on others.
const mostWorkers, mostUsedSites, mostNewSites = 14, 2, 4

// glance is how far back the workers are looked through, unless none of those will do.
const glance = 32

// offer lists the slots that a step's executor may take. Only the rules are never given up: first goes the glance, then
// the care for short workers, and then declared capacity where that is a preference.
func (e *episode) offer(step int) []option {
	for _, ask := range []request{{glance, true, true}, {len(e.recent), true, true}, {len(e.recent), true, false}, {len(e.recent), false, true}, {len(e.recent), false, false}} {
		if e.collect(step, ask); len(e.options) > 0 {
			break
		}
	}
	return e.options
}

type request struct {
	workers                  int
	mustFit, mustLeaveEnough bool
}

func (e *episode) collect(step int, ask request) {
	component, left := e.Graph.ComponentOf[e.in.order[step]], len(e.in.order)-step-1
	// owed counts the executors that short and unopened workers need, out of those that are left.
	laterHeapMB := max(1, e.in.toCome[step+1].heapMB/float64(max(1, left)))
	lacks := func(heapMB float64) int {
		return int(math.Ceil(max(0, e.MinHeapMB-simulator.Slack-heapMB) / laterHeapMB))
	}
	forUnopened := max(1, lacks(0))
	owed := forUnopened * max(0, e.in.LeastWorkers-e.InUse)
	for _, worker := range e.short {
		owed += lacks(e.Workers[worker].HeapMB)
	}
	allows := func(worker int) bool {
		heapMB := e.Workers[worker].HeapMB
		paid := lacks(heapMB)
		if len(e.Workers[worker].Members) == 0 {
			paid = forUnopened * min(1, max(0, e.in.LeastWorkers-e.InUse))
		}
		if ask.mustLeaveEnough && owed-paid+lacks(heapMB+e.Graph.Components[component].OnHeapMB) > left {
			return false
		}
		if ask.mustFit {
			return e.Fits(worker, component)
		}
		return e.Refuses(worker, component) == ""
	}
	e.options = e.options[:0]
	join := func(worker int) {
		if len(e.options) < mostWorkers && allows(worker) {
			e.options = append(e.options, option{worker, e.in.siteOf[e.MachineOf[worker]]})
		}
	}
	for _, worker := range e.short {
		join(worker)
	}
	for _, worker := range slices.Backward(e.recent[max(0, len(e.recent)-ask.workers):]) {
		if !e.isShort(worker) {
			join(worker)
		}
	}
	if e.InUse >= e.MaxWorkers || ask.mustLeaveEnough && len(e.short) >= mostWorkers {
		return
	}
	open := func(site int) {
		if allows(e.Spare(e.in.sites[site].machine)) {
			e.options = append(e.options, option{newWorker, site})
		}
	}
	for i, most := len(e.usedSites)-1, len(e.options)+mostUsedSites; i >= 0 && len(e.options) < most; i-- {
		open(e.usedSites[i])
	}
	for site, most := 0, len(e.options)+mostNewSites; site < len(e.sites) && len(e.options) < most; site++ {
		if e.sites[site].executors == 0 {
			open(site)
		}
	}
}
