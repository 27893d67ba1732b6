package scheduler

import (
	"fmt"
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/simulator"
)

// How many of the busiest machines a worker may leave, and to how many of the idlest it may go, in one step.
const relocationSources, relocationTargets = 3, 4

// relocations move whole workers from busy machines to idle ones, one by one, and give an option for each count.
// With evenOnly, a worker goes only where there are clearly fewer.
func (p *proposer) relocations(evenOnly bool) (options []option) {
	const mostSteps, leastGain, workFactor = 16, 0.002, 16
	l := p.now.Loosened()
	l.HardCapacity = true
	evaluator := simulator.NewEvaluator(p.graph, p.others, len(l.Workers))
	var affordable option
	simulations := workFactor * p.refineWork() / simulator.Work(p.graph)
	for steps, merit := 1, p.now.merit; steps <= mostSteps && simulations > 0; steps++ {
		var best layout.Move
		bestMerit := merit + leastGain
		for _, move := range p.likelyRelocations(l, evaluator) {
			if simulations <= 0 || evenOnly && l.Fleet.Workers(move.To)+2 > l.Fleet.Workers(l.MachineOf[move.What]) || !l.Try(nil, []layout.Move{move}) {
				continue
			}
			p.options.GiveWay()
			if merit := evaluator.Evaluate(l.Placement).Merit(); merit > bestMerit {
				best, bestMerit = move, merit
			}
			l.Undo()
			simulations--
		}
		if bestMerit == merit+leastGain || !l.Try(nil, []layout.Move{best}) {
			break
		}
		merit = bestMerit
		o := p.option(p.now.Rearranged(l.Placement), "whole workers go from busy machines to idle ones")
		if steps <= p.budget {
			affordable = o
		} else if affordable.Move != nil {
			step := *affordable.Move
			step.IsStep, step.Why, o.Move = true, step.Why+fmt.Sprintf("; the restart budget makes this a step toward headroom %s, in %d restarts", cluster.ShowHeadroom(&o.After), steps), &step
		}
		options = append(options, o)
	}
	return options
}

func (p *proposer) likelyRelocations(l *layout.Layout, evaluator *simulator.Evaluator) (moves []layout.Move) {
	evaluator.Evaluate(l.Placement)
	ownCPU := map[int]float64{}
	for worker, machine := range l.MachineOf {
		usage := evaluator.WorkerUsage(worker)
		ownCPU[machine] += usage.WorkCPU + usage.IdleCPU
	}
	busy := func(machine int) float64 {
		return 1 - (p.others.SpareCPU(machine, 1)-ownCPU[machine])/p.others.Machines[machine].CPUPoints
	}
	idle := func(machine int) float64 { return -busy(machine) }
	open := l.Open()
	for _, source := range layout.Fittest(l.Machines(), relocationSources, busy) {
		inRack := slices.DeleteFunc(slices.Clone(open), func(machine int) bool {
			return p.others.Machines[machine].RackIndex != p.others.Machines[source].RackIndex
		})
		targets := slices.Concat(layout.Fittest(open, relocationTargets, idle), layout.Fittest(inRack, relocationTargets, idle))
		slices.Sort(targets)
		for _, target := range slices.Compact(targets) {
			for worker := len(l.Running.MachineOf); worker < len(l.Workers); worker++ {
				// One that has moved already stays, so that each step is one restart.
				if l.MachineOf[worker] == source && source == p.now.MachineOf[worker] && target != source {
					moves = append(moves, layout.Move{What: worker, To: target})
				}
			}
		}
	}
	return moves
}
