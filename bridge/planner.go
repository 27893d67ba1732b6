package bridge

import (
	"fmt"
	"sync"

	"stormbridge/cluster"
	"stormbridge/scheduler"
)

// planner makes checked plans, and remembers the last. A plan follows from its snapshot alone, so one that was
// prepared for the very snapshot that the shim then sends is the plan, and any other is simply not used.
type planner struct {
	placers scheduler.Placers
	mu      sync.Mutex
	last    *memo
}

type memo struct {
	id     string
	ahead  bool // made before the shim asked
	result func() (*cluster.Plan, error)
}

func (p *planner) plan(snapshot *cluster.Snapshot) (plan *cluster.Plan, prepared bool, err error) {
	if snapshot.Mode() == cluster.Shadow {
		return scheduler.Shadowed(snapshot), false, nil
	}
	if !scheduler.HasWork(snapshot) {
		plan, err = p.checkedRound(snapshot, "")
		return plan, false, err
	}
	m := p.memoFor(snapshot, false)
	plan, err = m.result()
	return plan, m.ahead, err
}

func (p *planner) prepare(snapshot *cluster.Snapshot) {
	if scheduler.HasWork(snapshot) && snapshot.Mode() != cluster.Shadow {
		_, _ = p.memoFor(snapshot, true).result() // A round that asks for it gets the same error.
	}
}

func (p *planner) memoFor(snapshot *cluster.Snapshot, ahead bool) *memo {
	id := cluster.PlanID(snapshot, scheduler.DefaultSeed)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last == nil || p.last.id != id {
		p.last = &memo{id, ahead, sync.OnceValues(func() (*cluster.Plan, error) { return p.checkedRound(snapshot, id) })}
	}
	return p.last
}

// checkedRound turns a bug into a failed round, which the shim's fallback then covers.
func (p *planner) checkedRound(snapshot *cluster.Snapshot, id string) (plan *cluster.Plan, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("planning failed, which is a bug in stormbridge: %v", fault)
		}
	}()
	return scheduler.CheckedRound(snapshot, scheduler.Options{Seed: scheduler.DefaultSeed, Placers: p.placers, ID: id})
}
