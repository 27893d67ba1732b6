package advise

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"stormbridge/cluster"
	"stormbridge/scheduler"
)

// Question changes a cluster in any of these ways at once.
type Question struct {
	LoseHosts, LoseRacks []string
	// Add counts further supervisors like that of the host Like, which defaults to the largest.
	Add  int
	Like string
	// Load multiplies every measured rate and CPU. 0 stands for 1.
	Load float64
}

// Answer lists the topologies that would notice, the worst off first.
type Answer struct {
	Topologies []Effect `json:"topologies"`
	Unaffected int      `json:"unaffected"`
}

// Effect is that on one topology, after the repairs. It has a reason if it would not be placed.
type Effect struct {
	Topology string              `json:"topology"`
	Before   *cluster.Prediction `json:"simulated_before,omitzero"`
	After    *cluster.Prediction `json:"simulated,omitzero"`
	Started  int                 `json:"started"`
	Restarts int                 `json:"restarts"`
	cluster.Reason
	// Proposal is the move that would then be proposed, if it would want one.
	Proposal *cluster.Move `json:"proposal,omitzero"`
}

// ErrBadQuestion wraps what is wrong with one.
var ErrBadQuestion = errors.New("what-if")

const (
	mostAdded, mostLoad = 10_000, 1000
	// mostMoved bounds the topologies for which a move is looked for.
	mostMoved = 3
	// The effort is a tenth of the daemon's on a large cluster, since someone waits for the answer.
	largeEffort, largeExecutors = 0.1, 2000
)

// WhatIf answers a question. It changes nothing.
func WhatIf(snapshot *cluster.Snapshot, q Question) (*Answer, error) {
	changed, err := q.applyTo(snapshot)
	if err != nil {
		return nil, err
	}
	effort, executors := 1.0, 0
	for i := range snapshot.Topologies {
		if executors += snapshot.Topologies[i].ExecutorCount(); executors > largeExecutors {
			effort = largeEffort
		}
	}
	options := scheduler.Options{Seed: scheduler.DefaultSeed, PredictAll: true, ID: "what-if", Effort: effort}
	before, plan := scheduler.SimulateBriefly(snapshot), scheduler.Round(changed, options)
	answer := &Answer{Topologies: []Effect{}}
	for i, p := range plan.Topologies {
		effect := Effect{Topology: snapshot.Topologies[i].DisplayName(), After: p.After, Started: len(p.Changes), Restarts: p.Restarts(), Reason: p.Reason}
		if before.Topologies[i].Code == "" {
			effect.Before = &before.Topologies[i].Prediction
		}
		answer.Topologies = append(answer.Topologies, effect)
	}
	slices.SortStableFunc(answer.Topologies, func(a, b Effect) int { return cmp.Compare(a.headroom(), b.headroom()) })
	if q.Add > 0 || q.Load > 1 {
		after := changed.After(plan)
		bench := scheduler.NewWorkbench(after, options)
		var searches sync.WaitGroup
		for i := range min(mostMoved, len(plan.Topologies)) {
			t, _ := after.FindTopology(answer.Topologies[i].Topology) // The name is its own.
			searches.Go(func() { answer.Topologies[i].Proposal = bench.Propose(t.ID).Proposal })
		}
		searches.Wait()
	}
	answer.Topologies = slices.DeleteFunc(answer.Topologies, func(e Effect) bool {
		return e.Started == 0 && e.Proposal == nil && e.Before != nil && e.After != nil && math.Abs(e.After.Headroom/e.Before.Headroom-1) < 0.01
	})
	answer.Unaffected = len(plan.Topologies) - len(answer.Topologies)
	return answer, nil
}

func (e *Effect) headroom() float64 { return cmp.Or(e.After, &cluster.Prediction{}).Headroom }

func (q Question) applyTo(snapshot *cluster.Snapshot) (*cluster.Snapshot, error) {
	switch {
	case q.Add < 0 || q.Add > mostAdded:
		return nil, fmt.Errorf("%w: want 0 to %d machines to add, got %d", ErrBadQuestion, mostAdded, q.Add)
	case !(q.Load >= 0 && q.Load <= mostLoad):
		return nil, fmt.Errorf("%w: want a load from 0 to %d times today's, got %g", ErrBadQuestion, mostLoad, q.Load)
	case len(q.LoseHosts)+len(q.LoseRacks)+q.Add == 0 && q.Load == 0:
		return nil, fmt.Errorf("%w: name a host or a rack to lose, machines to add, or a load", ErrBadQuestion)
	case len(snapshot.Supervisors) == 0:
		return nil, fmt.Errorf("%w: the cluster has no supervisor", ErrBadQuestion)
	}
	lost, err := q.lostHosts(snapshot)
	if err != nil {
		return nil, err
	}
	like := largest(snapshot)
	if q.Like != "" {
		host, err := snapshot.FindHost(q.Like)
		index := slices.IndexFunc(snapshot.Supervisors, func(s cluster.Supervisor) bool { return s.HostName() == host })
		if index < 0 {
			return nil, cmp.Or(err, fmt.Errorf("%w: the supervisor of %s is gone", ErrBadQuestion, host))
		}
		like = snapshot.Supervisors[index]
	}
	changed := without(withCopies(snapshot, like, q.Add), lost)
	for i := 0; q.Load > 0 && i < len(changed.Topologies); i++ {
		changed.Topologies[i].ScaleLoad(q.Load)
	}
	return changed, nil
}

func (q Question) lostHosts(snapshot *cluster.Snapshot) (lost []string, err error) {
	for _, name := range q.LoseHosts {
		host, err := snapshot.FindHost(name)
		if err != nil {
			return nil, err
		}
		lost = append(lost, host)
	}
	for _, rack := range q.LoseRacks {
		var racks []string
		for i := range snapshot.Supervisors {
			if s := &snapshot.Supervisors[i]; s.Rack == rack {
				lost = append(lost, s.HostName())
			}
			racks = append(racks, snapshot.Supervisors[i].Rack)
		}
		if !slices.Contains(racks, rack) {
			return nil, cluster.Unknown("rack", rack, slices.DeleteFunc(racks, func(name string) bool { return name == "" }))
		}
	}
	return lost, nil
}
