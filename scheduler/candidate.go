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
	return candidate{
		Layout: l, prediction: evaluator.Prediction(), merit: merit, overdraft: l.Overdraft(),
		crowding: layout.Crowding(l.Graph, l.Placement, len(l.Workers), make([]int, len(l.Workers))),
	}
}

func best(candidates []candidate) candidate {
	winner := candidates[0]
	for _, c := range candidates[1:] {
		if c.beats(winner) {
			winner = c
		}
	}
	return winner
}

// clearMargin is the least difference that the simulator is trusted to tell. It knows latency less well.
const clearMargin, clearLatencyMargin = 0.05, 0.2

// beats compares in the order of the goals: nothing overloaded, then headroom, then latency, then price. A draw
// goes to the other.
func (c candidate) beats(other candidate) bool {
	mine, theirs := c.prediction, other.prediction
	for _, goal := range []struct{ gain, margin float64 }{
		{other.overdraft - c.overdraft, simulator.Slack},
		{float64(theirs.OverloadedExecutors - mine.OverloadedExecutors), 0},
		{float64(other.crowding - c.crowding), 0},
		{c.merit - other.merit, clearMargin},
		{theirs.LatencyMillis - mine.LatencyMillis, clearLatencyMargin * min(mine.LatencyMillis, theirs.LatencyMillis)},
		{theirs.PricePerHour - mine.PricePerHour, clearMargin * min(mine.PricePerHour, theirs.PricePerHour)},
	} {
		if goal.gain > goal.margin || goal.gain < -goal.margin {
			return goal.gain > 0
		}
	}
	return false
}

// isWorthRestarts is beats, but for crowding, which is a preference and no reason to stop a worker.
func (c candidate) isWorthRestarts(running candidate) bool {
	running.crowding = c.crowding
	return c.beats(running)
}
