package start

import (
	"slices"

	"stormbridge/policy/layout"
)

// dealt is Even for a topology with choosy components. It deals them out first, each to the emptiest worker that
// takes it, and opens workers as they are needed. The workers are as even as the rules allow.
func dealt(p *layout.Problem, workers int) *layout.Layout {
	uneven := *p
	uneven.MaxWorkers, uneven.MaxExecutorsPerWorker, uneven.MaxHeapMB = len(p.Running.MachineOf)+workers, layout.NoLimit, layout.NoLimit
	for _, sparing := range []bool{false, true} {
		d := dealer{Layout: layout.New(&uneven, "workers as even as the rules allow"), workers: workers, sparing: sparing}
		if d.FixedWorkers = true; d.deal() {
			return d.Copy(p)
		}
	}
	if l := backtrack(&uneven, false); l != nil {
		return l.Copy(p)
	}
	return nil
}

type dealer struct {
	*layout.Layout
	workers int
	// sparing has choosy components use as few workers as they can, and not their share.
	sparing bool
}

func (d *dealer) deal() bool {
	q := newQueue(d.Layout)
	q.hardestFirst(d.Layout)
	size, load, machines := (q.leftCount+d.workers-1)/d.workers, q.share(d.workers), d.Open()
	for executor, found := q.next(nil); found; executor, found = q.next(nil) {
		component := d.Graph.ComponentOf[executor]
		needs, worker := &d.Needs.Components[component], d.emptiest(component)
		// A component that keeps others away fills a worker before it takes another.
		stays := worker >= 0 && (needs.IsChoosy() && d.sparing || len(needs.Incompatible) > 0 && len(d.Workers[worker].Members) < size)
		if !stays && d.InUse < d.MaxWorkers {
			suitable := slices.DeleteFunc(slices.Clone(machines), func(machine int) bool {
				return d.RefusesWorker(machine) != "" || d.RefusesOn(machine, component) != ""
			})
			for _, machine := range layout.Fittest(suitable, 1, suitability(d.Layout, load, racksOf(d.Layout))) {
				worker = d.AddWorker(machine)
			}
		}
		if worker < 0 {
			return false
		}
		d.Put(executor, worker)
		q.take(executor)
	}
	return true
}

// emptiest finds the new worker with the fewest executors that takes a component, or gives -1.
func (d *dealer) emptiest(component int) int {
	best := -1
	for worker := len(d.Running.MachineOf); worker < len(d.Workers); worker++ {
		if (best < 0 || len(d.Workers[worker].Members) < len(d.Workers[best].Members)) && d.Refuses(worker, component) == "" {
			best = worker
		}
	}
	return best
}
