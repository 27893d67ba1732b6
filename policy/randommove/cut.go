package randommove

import (
	"slices"

	"stormbridge/simulator"
)

// cut keeps the cost of a placement's traffic as executors move. It holds counts of (component, place) and no matrix
// of executors, so a move costs the same however many executors a component has.
//
// A row of counts is a component, or the one executor that a global grouping sends to.
type cut struct {
	graph      *simulator.Graph
	rows       int
	firstRowOf []int // by component; 0 if it has none
	// levels go from the workers out. Boundaries that enclose the same executors are one level.
	levels []level
	cost   float64
}

type level struct {
	// placeOf is by machine in reach, and nil for the level of workers.
	placeOf []int
	counts  []float64     // by place, then row
	pairs   [][]pair      // by row
	locals  [][]localFlow // by row
}

// pair joins two rows by all the flows between them that ignore placement. The share of such a flow that stays
// in a place is senders × receivers there, over senders × receivers in all.
type pair struct {
	row    int
	saving float64 // for each sender and receiver that share a place
}

// localFlow is a flow that prefers nearby receivers. It counts as staying in a place only as far as those have the
// share to take it, so that starving the others saves nothing.
type localFlow struct {
	from, to               int
	perSender, perReceiver float64
	saving                 float64
	skewWeight
}

func (f *localFlow) cost(senders, receivers float64) float64 {
	sent, share := senders*f.perSender, receivers*f.perReceiver
	switch {
	case sent <= share:
		return -f.saving * sent
	case receivers == 0:
		return 0
	case sent <= f.mostLoad*share+simulator.Slack:
		return f.skew*(sent-share)*(sent-share)/share - f.saving*share
	}
	// Past an overload, it falls with the receivers, so that the search can take them all away.
	return (f.skew*(f.mostLoad-1)*(f.mostLoad-1)-f.saving)*share + overloadWeight*receivers*(2-f.mostLoad*share/sent)
}

// newCut starts with no executor placed.
func newCut(g *simulator.Graph, weights []flowWeight, machines []*simulator.Machine, workers int) *cut {
	c := &cut{graph: g, rows: len(g.Components), firstRowOf: make([]int, len(g.Components))}
	for _, flow := range g.Flows {
		if flow.Routing == simulator.First && g.Components[flow.To].Executors > 1 && c.firstRowOf[flow.To] == 0 {
			c.firstRowOf[flow.To] = c.rows
			c.rows++
		}
	}
	for b := range boundaries {
		placeOf, places := b.number(machines)
		if b == acrossWorkers {
			placeOf, places = nil, workers
		} else if places == 1 {
			continue
		}
		index := slices.IndexFunc(c.levels, func(l level) bool { return slices.Equal(l.placeOf, placeOf) })
		if index < 0 {
			index, c.levels = len(c.levels), append(c.levels, level{placeOf, make([]float64, places*c.rows), make([][]pair, c.rows), make([][]localFlow, c.rows)})
		}
		for i := range g.Flows {
			c.addFlow(&c.levels[index], b, &g.Flows[i], &weights[i])
		}
	}
	return c
}

// number gives each machine its place within the boundary, in order of first sight.
func (b boundary) number(machines []*simulator.Machine) (placeOf []int, places int) {
	numbers := map[int]int{}
	for index, m := range machines {
		key := [...]int{acrossSupervisors: index, acrossHosts: m.HostIndex, acrossRacks: m.RackIndex, acrossZones: m.ZoneIndex}[b]
		if _, known := numbers[key]; !known {
			numbers[key] = len(numbers)
		}
		placeOf = append(placeOf, numbers[key])
	}
	return placeOf, len(numbers)
}

func (c *cut) addFlow(l *level, b boundary, flow *simulator.Flow, weight *flowWeight) {
	senders, receivers, crossing := float64(c.graph.Components[flow.From].Executors), float64(c.graph.Receivers(flow)), weight.crossing[b]
	if flow.Routing == simulator.Nearest || flow.Routing == simulator.WorkerOrAll && b == acrossWorkers {
		if flow.From != flow.To { // Otherwise each sender has a receiver at hand.
			c.cost += crossing
			local := localFlow{flow.From, flow.To, 1 / senders, 1 / receivers, crossing, skewWeight{mostLoad: senders * receivers}}
			if b.isScope() {
				local.skewWeight = weight.skewWeight
			}
			l.addLocal(flow.From, local)
			l.addLocal(flow.To, local)
		}
		return
	}
	to := flow.To
	if flow.Routing == simulator.First && c.firstRowOf[to] != 0 {
		to = c.firstRowOf[to]
	}
	c.cost += crossing
	if l.addPair(flow.From, to, crossing/(senders*receivers)); to != flow.From {
		l.addPair(to, flow.From, crossing/(senders*receivers))
	}
}

func (l *level) addPair(row, other int, saving float64) {
	if i := slices.IndexFunc(l.pairs[row], func(p pair) bool { return p.row == other }); i >= 0 {
		l.pairs[row][i].saving += saving
	} else {
		l.pairs[row] = append(l.pairs[row], pair{other, saving})
	}
}

// addLocal joins the flows between two components, which Storm routes alike.
func (l *level) addLocal(row int, flow localFlow) {
	if i := slices.IndexFunc(l.locals[row], func(f localFlow) bool { return f.from == flow.from && f.to == flow.to }); i >= 0 {
		known := &l.locals[row][i]
		known.saving, known.skew, known.mostLoad = known.saving+flow.saving, known.skew+flow.skew, min(known.mostLoad, flow.mostLoad)
	} else {
		l.locals[row] = append(l.locals[row], flow)
	}
}

// step is a change in one row's count.
type step struct {
	row   int
	count float64
}

// addStep counts an executor in, or out for a sign of -1.
func (c *cut) addStep(steps []step, executor int, sign float64) []step {
	component := c.graph.ComponentOf[executor]
	if row := c.firstRowOf[component]; row != 0 && executor == c.graph.Components[component].FirstExecutor {
		steps = append(steps, step{row, sign})
	}
	for i := range steps {
		if steps[i].row == component {
			steps[i].count += sign
			return steps
		}
	}
	return append(steps, step{component, sign})
}

// site is a worker and a machine in reach.
type site struct{ worker, machine int }

func (l *level) at(s site, rows int) []float64 {
	if l.placeOf == nil {
		return l.counts[s.worker*rows:][:rows]
	}
	return l.counts[l.placeOf[s.machine]*rows:][:rows]
}

func (l *level) parts(a, b site) bool {
	if l.placeOf == nil {
		return a.worker != b.worker
	}
	return l.placeOf[a.machine] != l.placeOf[b.machine]
}

// add places executors for the first time.
func (c *cut) add(steps []step, at site) {
	for i := range c.levels {
		c.cost += c.levels[i].shift(c.levels[i].at(at, c.rows), steps, 1)
	}
}

// move makes the steps in one site, and their opposite in another, and returns what that adds to the cost.
func (c *cut) move(steps []step, from, to site) (added float64) {
	for i := range c.levels {
		if l := &c.levels[i]; l.parts(from, to) {
			added += l.shift(l.at(from, c.rows), steps, -1) + l.shift(l.at(to, c.rows), steps, 1)
		}
	}
	c.cost += added
	return added
}

// undo takes back a move, given what it added.
func (c *cut) undo(steps []step, from, to site, added float64) {
	c.cost -= added
	for i := range c.levels {
		if l := &c.levels[i]; l.parts(from, to) {
			source, target := l.at(from, c.rows), l.at(to, c.rows)
			for _, s := range steps {
				source[s.row] += s.count
				target[s.row] -= s.count
			}
		}
	}
}

func (l *level) shift(counts []float64, steps []step, sign float64) (added float64) {
	for _, s := range steps {
		change, locals := sign*s.count, l.locals[s.row]
		if change == 0 {
			continue
		}
		for _, p := range l.pairs[s.row] {
			partners := counts[p.row]
			if p.row == s.row {
				partners = 2*partners + change // A self-edge counts n², which changes by change × (2n + change).
			}
			added -= p.saving * partners * change
		}
		for i := range locals {
			f := &locals[i]
			if senders, receivers := counts[f.from], counts[f.to]; f.from != s.row {
				added += f.cost(senders, receivers+change) - f.cost(senders, receivers)
			} else if receivers > 0 {
				added += f.cost(senders+change, receivers) - f.cost(senders, receivers)
			}
		}
		counts[s.row] += change
	}
	return added
}
