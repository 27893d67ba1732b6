package randommove

// θ of C2: the search has settled when no more than this share of the vertices drew a gain. A few vertices can draw
// nothing by chance, so that must hold over settledDraws in a row, and two sweeps.
const restlessShare, settledDraws = 0.005, 200

// spinWheel is the method as published, at one level and then the other. Every vertex draws a move, and one of those
// that gain is made, with a chance in proportion to g × f.
func (s *search) spinWheel(effort Effort) (moves int, total float64) {
	firstOfWorkers := func() (executors []int) {
		for _, residents := range s.residents {
			for _, worker := range residents {
				executors = append(executors, s.pick(s.Workers[worker].Members))
			}
		}
		return executors
	}
	for _, level := range []struct {
		vertices func() []int
		draw     func(executor int) bool
	}{{func() []int { return s.vertices.all }, s.drawExecutor}, {firstOfWorkers, s.drawWorker}} {
		for left, quietSweeps, quietDraws := effort.Draws/2, 0, 0; left > 0 && (quietSweeps < 2 || quietDraws < settledDraws); {
			vertices := level.vertices()
			restless, gain := s.sweep(vertices, level.draw)
			if gain > 0 {
				moves, total = moves+1, total+gain
			}
			if left, quietSweeps, quietDraws = left-len(vertices), quietSweeps+1, quietDraws+len(vertices); float64(restless) > restlessShare*float64(len(vertices)) {
				quietSweeps, quietDraws = 0, 0
			}
		}
	}
	return moves, total
}

// sweep counts the vertices that drew a gain, and makes one of their moves.
func (s *search) sweep(vertices []int, draw func(executor int) bool) (restless int, gain float64) {
	var wheel float64
	var winner int
	var winnersDice dice
	for _, vertex := range vertices {
		before := s.dice
		if !draw(vertex) {
			continue
		}
		if gain, allowed := s.gain(); allowed {
			if s.drop(); gain > minGain {
				chance := fitness(s.Fleet, s.machines[s.move.to.machine]) * gain
				if restless, wheel = restless+1, wheel+chance; s.share()*wheel <= chance {
					winner, winnersDice = vertex, before
				}
			}
		}
	}
	if restless == 0 {
		return 0, 0
	}
	// Nothing has changed since, so the same dice draw the same move.
	s.dice, winnersDice = winnersDice, s.dice
	draw(winner)
	s.dice = winnersDice
	if gain, _ = s.gain(); !s.keep() {
		return restless, 0
	}
	return restless, gain
}
