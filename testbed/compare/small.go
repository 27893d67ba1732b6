package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"stormbridge/cluster"
	"stormbridge/policy/drl"
	"stormbridge/scheduler"
	"stormbridge/simulator"
	"stormbridge/simulator/workload"
)

// Case is one synthetic pipeline, on machines that have a slot each and memory to spare. So a placement is a
// partition of its executors, and any partition is allowed.
type Case struct {
	Snapshot  *cluster.Snapshot
	Graph     *simulator.Graph
	Fleet     *simulator.Fleet
	evaluator *simulator.Evaluator
}

// Quality is a placement's, by the simulator. Merit is the exponential of the search's goal, so that it has ratios.
type Quality struct{ Merit, Headroom float64 }

// NewCase gives an odd seed unequal machines.
func NewCase(seed uint64, executors, machines int) *Case {
	rng := rand.New(rand.NewPCG(seed, 4))
	t := workload.Pipeline(rng, "pipeline", executors)
	t.Config[cluster.KeyWorkers], t.Config[cluster.KeyPackedHeapMB] = float64(machines), 1e6
	for i := range t.Components {
		t.Components[i].CPU, t.Components[i].OnHeapMB = 1, 256
	}
	snapshot := &cluster.Snapshot{Format: cluster.Format, Rules: cluster.RulesDefault, Topologies: []cluster.Topology{t}}
	for machine, cores := 0, 1+rng.IntN(4); machine < machines; machine++ {
		if seed%2 == 1 {
			cores = 1 + rng.IntN(4)
		}
		snapshot.Supervisors = append(snapshot.Supervisors, cluster.Supervisor{ID: fmt.Sprint("machine-", machine), Ports: []int{6700}, CPU: float64(100 * cores), MemoryMB: 1e6})
	}
	return caseOf(snapshot)
}

func caseOf(snapshot *cluster.Snapshot) *Case {
	c := &Case{Snapshot: snapshot, Fleet: simulator.NewFleet(snapshot)}
	c.Graph = simulator.NewGraph(&snapshot.Topologies[0], snapshot.Settings(&snapshot.Topologies[0]), c.Fleet)
	c.evaluator = simulator.NewEvaluator(c.Graph, c.Fleet, len(snapshot.Supervisors))
	return c
}

func (c *Case) judge(p simulator.Placement) Quality {
	estimate := c.evaluator.Evaluate(p)
	return Quality{math.Exp(estimate.Merit()), estimate.Headroom}
}

func (q Quality) best(other Quality) Quality {
	return Quality{max(q.Merit, other.Merit), max(q.Headroom, other.Headroom)}
}

// Ours is the quality of a round's plan.
func (c *Case) Ours(options scheduler.Options) (Quality, error) {
	options.Seed = scheduler.DefaultSeed
	plan, err := scheduler.CheckedRound(c.Snapshot, options)
	if err != nil {
		return Quality{}, err
	}
	return c.Of(plan), nil
}

// Of is the quality of a plan that places it.
func (c *Case) Of(plan *cluster.Plan) Quality {
	return c.judge(simulator.NewPlacement(c.Graph, c.Fleet, plan.Topologies[0].Workers))
}

// ByChance is the best of the placements that are drawn in so long, at random among the network's options.
func (c *Case) ByChance(allowed time.Duration) Quality {
	started := time.Now()
	best := drl.BestOfRandom(scheduler.Cases(c.Snapshot)[0], rand.New(rand.NewPCG(1, 1)), func() bool { return time.Since(started) < allowed })
	return c.judge(best.Placement)
}

// Optimum tries every placement, but for the order of executors that are alike. The two figures may be those of
// different placements.
func (c *Case) Optimum() (best Quality) {
	p := simulator.Placement{WorkerOf: make([]int, len(c.Graph.CPU))}
	for machine := range c.Fleet.Machines {
		p.MachineOf = append(p.MachineOf, machine)
	}
	var place func(executor int)
	place = func(executor int) {
		if executor == len(p.WorkerOf) {
			best = best.best(c.judge(p))
			return
		}
		first := 0
		if executor > 0 && c.Graph.ComponentOf[executor] == c.Graph.ComponentOf[executor-1] && c.Graph.CPU[executor] == c.Graph.CPU[executor-1] {
			first = p.WorkerOf[executor-1]
		}
		for worker := first; worker < len(p.MachineOf); worker++ {
			p.WorkerOf[executor] = worker
			place(executor + 1)
		}
	}
	place(0)
	return best
}

// onMachines puts the heaviest block on the largest machine, and so on down.
func (c *Case) onMachines(blockOf []int) Quality {
	count := len(c.Fleet.Machines)
	cpu, blocks, machines := make([]float64, count), make([]int, count), make([]int, count)
	for executor, block := range blockOf {
		cpu[block] += c.Graph.CPU[executor]
	}
	for i := range count {
		blocks[i], machines[i] = i, i
	}
	slices.SortStableFunc(blocks, func(a, b int) int { return int(1000 * (cpu[b] - cpu[a])) })
	slices.SortStableFunc(machines, func(a, b int) int { return int(c.Fleet.Machines[b].CPU - c.Fleet.Machines[a].CPU) })
	p := simulator.Placement{WorkerOf: blockOf, MachineOf: make([]int, count)}
	for i, block := range blocks {
		p.MachineOf[block] = machines[i]
	}
	return c.judge(p)
}
