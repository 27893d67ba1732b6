package randommove

import (
	"slices"

	"stormbridge/policy/layout"
)

// How often each kind of draw is made, in 16.
const (
	// A move away from the neighbours can relieve a saturated receiver, or make room.
	anywhereOdds = 2
	// A neighbour's machine is worth reaching too, where its worker is full or takes no other component.
	nearbyOdds = 3
	swapOdds   = 8
	groupOdds  = 4
	workerOdds = 2
)

// mostPartners bounds the vertices that join a move in order to make room.
const mostPartners = 6

func (s *search) happens(odds int) bool { return s.below(16) < odds }

// drawExecutor draws a move of an executor toward one of its neighbours, and reports whether it has room.
func (s *search) drawExecutor(executor int) bool {
	from, to := s.WorkerOf[executor], s.targetWorker(executor)
	if to == from {
		return false
	}
	s.move.reset(site{from, s.siteOf[from]}, site{to, s.siteOf[to]})
	s.add(executor, goes)
	isGroup := s.Uses(layout.Groups) && s.happens(groupOdds)
	if isGroup {
		s.addGroup(executor, goes)
	}
	if members := s.Workers[to].Members; len(members) > 0 && s.Uses(layout.Swaps) && !s.OneComponentPerWorker && (s.happens(swapOdds) || s.overflows(goes)) {
		partner := s.pick(members)
		if s.Graph.ComponentOf[partner] == s.Graph.ComponentOf[executor] && s.Graph.CPU[partner] == s.Graph.CPU[executor] &&
			s.cut.firstRowOf[s.Graph.ComponentOf[executor]] == 0 {
			if partner = s.pick(members); s.Graph.ComponentOf[partner] == s.Graph.ComponentOf[executor] {
				return false
			}
		}
		if s.add(partner, comes); isGroup && s.happens(swapOdds) {
			s.addGroup(partner, comes)
		}
	}
	return s.makeRoom(s.Workers[from].Members, s.Workers[to].Members)
}

// targetWorker is a new worker, or a spare one.
func (s *search) targetWorker(executor int) int {
	own, to := s.WorkerOf[executor], s.neighbourWorker(executor)
	if to == own || s.happens(anywhereOdds) {
		to = s.WorkerOf[s.pick(s.vertices.all)]
	}
	component := s.Graph.ComponentOf[executor]
	if s.Workers[to].New && (!s.OneComponentPerWorker || s.Count(to, component) > 0) && (!s.resizes || !s.happens(nearbyOdds)) {
		return to
	}
	at := s.siteOf[to]
	residents := s.residents[at]
	if index := s.below(len(residents) + 1); s.OneComponentPerWorker {
		if index = slices.IndexFunc(residents, func(worker int) bool { return worker != own && s.Count(worker, component) > 0 }); index >= 0 {
			return residents[index]
		}
	} else if index < len(residents) {
		return residents[index]
	}
	if len(s.spares) == 0 || s.Fleet.FreeSlots(s.machines[at]) == 0 {
		return own
	}
	spare := s.spares[len(s.spares)-1]
	s.siteOf[spare], s.MachineOf[spare] = at, s.machines[at]
	return spare
}

// addGroup adds more of an executor's worker: some or all of its component, its neighbours there, or everything.
func (s *search) addGroup(executor, sign int) {
	worker, component := s.WorkerOf[executor], s.Graph.ComponentOf[executor]
	members, most, other := s.Workers[worker].Members, s.Count(worker, component)-1, component
	switch roll := s.below(8); {
	case roll < 3 && most > 0:
		most = 1 + s.below(most)
	case roll < 5 && most > 0:
	case roll < 7 || !s.resizes:
		other, most = s.Graph.ComponentOf[s.pick(members)], 1+s.below(4)
	default:
		other, most = -1, len(members)
	}
	for _, member := range members {
		if its := s.Graph.ComponentOf[member]; most > 0 && member != executor && (its == other || other < 0) {
			s.add(member, sign)
			most--
		}
	}
}

// drawWorker draws a move of a worker toward the machine of a neighbour, and reports whether it has room.
func (s *search) drawWorker(executor int) bool {
	worker := s.WorkerOf[executor]
	from, to := s.siteOf[worker], s.siteOf[s.neighbourWorker(executor)]
	if to == from || s.happens(anywhereOdds) {
		if to = s.below(len(s.machines)); to == from {
			return false
		}
	}
	s.move.reset(site{worker, from}, site{worker, to})
	s.add(worker, goes)
	if residents := s.residents[from]; s.Uses(layout.Groups) && s.happens(groupOdds) {
		// A worker that follows it, or the machine's whole share, which may belong in another rack.
		second, takesAll := s.pick(residents), s.happens(groupOdds)
		for _, other := range residents {
			if other != worker && (takesAll || other == second) {
				s.add(other, goes)
			}
		}
	}
	if residents := s.residents[to]; len(residents) > 0 && s.Uses(layout.Swaps) && (s.happens(swapOdds) || s.overflows(goes)) {
		s.add(s.pick(residents), comes)
	}
	return s.makeRoom(s.residents[from], s.residents[to])
}

// makeRoom has a block that overflows give up more of what it holds, since sizes differ.
func (s *search) makeRoom(source, target []int) bool {
	for partners := 0; ; partners++ {
		sign, block, chosen := comes, target, s.move.coming
		if !s.overflows(goes) {
			if sign, block, chosen = goes, source, s.move.going; !s.overflows(comes) {
				return true
			}
		}
		if partners == mostPartners || len(chosen) == 0 || len(chosen) == len(block) || !s.Uses(layout.Groups) {
			return false
		}
		s.add(s.another(block, chosen), sign)
	}
}

// another picks a vertex that is not chosen yet: for executors, one like the last if there is one.
func (s *search) another(block, chosen []int) int {
	found, start := -1, s.below(len(block))
	for i := range block {
		if i += start; i >= len(block) {
			i -= len(block)
		}
		vertex := block[i]
		isLike := s.move.isOfWorkers() || s.Graph.ComponentOf[vertex] == s.Graph.ComponentOf[chosen[len(chosen)-1]]
		if (isLike || found < 0) && !slices.Contains(chosen, vertex) {
			if found = vertex; isLike {
				break
			}
		}
	}
	return found
}
