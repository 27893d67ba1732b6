package scheduler

import (
	"stormbridge/cluster"
	"stormbridge/policy/layout"
	"stormbridge/policy/randommove"
	"stormbridge/simulator"
)

// candidate is a complete layout, and what it would do.
type candidate struct {
	*layout.Layout
	search           randommove.Result
	refined          bool
	prediction       cluster.Prediction
	merit, overdraft float64
	crowding         int
}

func judge(l *layout.Layout) candidate {
	evaluator := simulator.NewEvaluator(l.Graph, l.Others, len(l.MachineOf))
	merit := evaluator.Evaluate(l.Placement).Merit()
	return candidate{Layout: l, prediction: evaluator.Prediction(), merit: merit, overdraft: l.Overdraft(), crowding: l.Crowding()}
}

func best(candidates []candidate) candidate {
	winner := candidates[0]
	for _, c := range candidates[1:] {
		// None of them runs yet, so even a gain that is not clear is worth taking, if it rests on measurements.
		if c.beats(winner) || c.Graph.IsMeasured() && c.merit > winner.merit+simulator.Slack && !winner.beats(c) {
			winner = c
		}
	}
	return winner
}

// clearMargin is the least difference that the simulator is trusted to tell. It knows latency less well.
const clearMargin, clearLatencyMargin = 0.05, 0.2

// beats compares in the order of the goals: nothing overloaded, no price that is not earned, then headroom, then
// latency. A draw goes to the other.
func (c candidate) beats(other candidate) bool {
	mine, theirs := c.prediction, other.prediction
	for _, goal := range []struct{ gain, margin float64 }{
		{other.overdraft - c.overdraft, simulator.Slack},
		{float64(theirs.OverloadedExecutors - mine.OverloadedExecutors), 0},
		{c.saving(other) - other.saving(c), 0},
		{float64(other.crowding - c.crowding), 0},
		{c.merit - other.merit, clearMargin},
		{theirs.LatencyMillis - mine.LatencyMillis, clearLatencyMargin * min(mine.LatencyMillis, theirs.LatencyMillis)},
	} {
		if goal.gain > goal.margin || goal.gain < -goal.margin {
			return goal.gain > 0
		}
	}
	return false
}

// isShort reports whether measurements show it to have less than enough headroom.
func (c candidate) isShort() bool {
	return c.Graph.IsMeasured() && c.prediction.Headroom < c.EnoughHeadroom
}

// lacksMachines reports whether it is short of headroom that more machines would give. In a packed layout, which the
// search may still even out, the sum of their CPU decides.
func (c candidate) lacksMachines() bool {
	if !c.Packed || !c.isShort() {
		return c.isShort()
	}
	shortCPU := 0.0
	for executor := range c.WorkerOf {
		shortCPU += c.DemandCPU(executor)
	}
	for _, machine := range c.Machines() {
		shortCPU -= c.SpareCPU(machine)
	}
	return shortCPU > 0 || c.prediction.Limit.Kind == cluster.LimitLink
}

// saving is what it clearly costs less than another, unless that one earns its price with headroom that this one lacks.
func (c candidate) saving(dearer candidate) float64 {
	saving := dearer.prediction.PricePerHour - c.prediction.PricePerHour
	if saving <= clearMargin*c.prediction.PricePerHour+simulator.Slack || c.isShort() && dearer.prediction.Headroom > (1+clearMargin)*c.prediction.Headroom {
		return 0
	}
	return saving
}

// isWorthRestarts is beats, but for crowding, which is a preference and no reason to stop a worker.
func (c candidate) isWorthRestarts(running candidate) bool {
	running.crowding = c.crowding
	return c.beats(running)
}
