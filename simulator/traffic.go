package simulator

// FlowWeight prices one flow.
type FlowWeight struct {
	// Crossing is the cost if all of the flow's tuples cross a boundary.
	Crossing [Boundaries]float64
	// Skew is the cost of a variance of 1 in what its receivers get, against an even share.
	Skew float64
}

// Traffic keeps the cost of a placement as executors come and go. It holds counts of (component, place) and
// no matrix of executors, so a step costs the same however many executors a component has.
//
// A row of counts is a component, or the one executor that a global grouping sends to.
type Traffic struct {
	graph      *Graph
	rows       int
	firstRowOf []int // by component; 0 if it has none
	counts     [wholeCluster + 1][]int32
	pairs      [][]pair // by row
	locals     []localFlow
	localsOf   [][]int // by component
	scopes     [wholeCluster + 1][]scope
	cost       float64
}

// pair joins two rows by all the flows between them that ignore placement. The share of such a flow that stays
// in a place is senders × receivers there, over senders × receivers in all.
type pair struct {
	row    int
	saving [Boundaries]float64 // for each sender and receiver that share a place
}

// localFlow is a flow that prefers nearby receivers.
type localFlow struct {
	*Flow
	receivers float64
	saving    [Boundaries]float64 // for each sender's worth of tuples that stays in a place
	skew      float64
}

// scope is a localFlow in one place. Amounts of tuples are in senders' worths.
type scope struct {
	// served counts the senders that find their receivers here or further in; squares sums, over the receivers
	// here, the square of what each gets from them; kept is what does not leave.
	served, squares, kept float64
	// The same for the places one level in, summed.
	innerServed, innerSquares float64
}

// TrafficCells estimates the memory of a Traffic, in words, so that a caller can refuse an absurd one.
func TrafficCells(g *Graph, places int) int {
	cells := len(g.Components)
	for i := range g.Flows {
		if g.Flows[i].Routing.IsLocal() {
			cells += 5
		}
	}
	return cells * places
}

// NewTraffic starts with no executor placed. It takes a weight for each flow, and the number of places at
// each boundary.
func NewTraffic(g *Graph, weights []FlowWeight, places [Boundaries]int) *Traffic {
	t := &Traffic{graph: g, rows: len(g.Components), firstRowOf: make([]int, len(g.Components)), localsOf: make([][]int, len(g.Components))}
	t.pairs = make([][]pair, 2*len(g.Components))
	for i, weight := range weights {
		flow := &g.Flows[i]
		senders, receivers := float64(g.Components[flow.From].Executors), float64(g.Receivers(flow))
		for _, cost := range weight.Crossing {
			t.cost += cost
		}
		if flow.Routing.IsLocal() {
			t.addLocal(localFlow{flow, receivers, scaled(weight.Crossing, 1/senders), weight.Skew * receivers / (senders * senders)})
			t.cost -= weight.Skew
			continue
		}
		to := flow.To
		if flow.Routing == First && g.Components[to].Executors > 1 {
			to = t.firstRow(to)
		}
		t.addPair(flow.From, to, scaled(weight.Crossing, 1/(senders*receivers)))
		if to != flow.From {
			t.addPair(to, flow.From, scaled(weight.Crossing, 1/(senders*receivers)))
		}
	}
	for level, size := range append(places[:], 1) {
		t.counts[level], t.scopes[level] = make([]int32, size*t.rows), make([]scope, size*len(t.locals))
	}
	return t
}

func scaled(costs [Boundaries]float64, factor float64) [Boundaries]float64 {
	for level := range costs {
		costs[level] *= factor
	}
	return costs
}

func (t *Traffic) firstRow(component int) int {
	if t.firstRowOf[component] == 0 {
		t.firstRowOf[component] = t.rows
		t.rows++
	}
	return t.firstRowOf[component]
}

func (t *Traffic) addPair(row, other int, saving [Boundaries]float64) {
	for i := range t.pairs[row] {
		if existing := &t.pairs[row][i]; existing.row == other {
			for level := range saving {
				existing.saving[level] += saving[level]
			}
			return
		}
	}
	t.pairs[row] = append(t.pairs[row], pair{other, saving})
}

func (t *Traffic) addLocal(flow localFlow) {
	t.localsOf[flow.From] = append(t.localsOf[flow.From], len(t.locals))
	if flow.To != flow.From {
		t.localsOf[flow.To] = append(t.localsOf[flow.To], len(t.locals))
	}
	t.locals = append(t.locals, flow)
}

// Cost is the weighted sum of crossings and skew, once every executor is placed.
func (t *Traffic) Cost() float64 { return t.cost }

// Count is the number of a component's executors in a worker.
func (t *Traffic) Count(component, worker int) int {
	return int(t.counts[WorkerLevel][worker*t.rows+component])
}

// Add places an executor for the first time.
func (t *Traffic) Add(executor int, at Place) {
	for level := range wholeCluster + 1 {
		t.shift(executor, level, at[level], 1)
	}
	t.reroute(executor, at)
}

// Move takes an executor from one place to another.
func (t *Traffic) Move(executor int, from, to Place) {
	t.recount(executor, from, to)
	t.reroute(executor, from)
	t.reroute(executor, to)
}

// MoveWorker takes a worker, with all of its executors, to another machine.
func (t *Traffic) MoveWorker(executors []int, from, to Place) {
	for _, executor := range executors {
		t.recount(executor, from, to)
	}
	for index := range t.locals {
		worker := t.scopes[WorkerLevel][from[WorkerLevel]*len(t.locals)+index]
		t.refresh(index, from, MachineLevel, -worker.served, -worker.squares)
		t.refresh(index, to, MachineLevel, worker.served, worker.squares)
	}
}

func (t *Traffic) recount(executor int, from, to Place) {
	for level := range Boundaries {
		if from[level] != to[level] {
			t.shift(executor, level, from[level], -1)
			t.shift(executor, level, to[level], 1)
		}
	}
}

func (t *Traffic) shift(executor int, level Level, at int, step int32) {
	component := t.graph.ComponentOf[executor]
	t.shiftRow(component, level, at, step)
	if row := t.firstRowOf[component]; row != 0 && executor == t.graph.Components[component].FirstExecutor {
		t.shiftRow(row, level, at, step)
	}
}

func (t *Traffic) shiftRow(row int, level Level, at int, step int32) {
	counts := t.counts[level][at*t.rows:][:t.rows]
	if level != wholeCluster {
		saving := 0.0
		for i := range t.pairs[row] {
			p := &t.pairs[row][i]
			partners := counts[p.row]
			if p.row == row {
				partners = 2*partners + step // A self-edge counts n², which changes by step × (2n + step).
			}
			saving += p.saving[level] * float64(partners)
		}
		t.cost -= saving * float64(step)
	}
	counts[row] += step
}

func (t *Traffic) reroute(executor int, path Place) {
	for _, index := range t.localsOf[t.graph.ComponentOf[executor]] {
		t.refresh(index, path, WorkerLevel, 0, 0)
	}
}

// refresh brings a local flow up to date along one path out to the cluster, after a change further in.
func (t *Traffic) refresh(index int, path Place, first Level, servedChange, squaresChange float64) {
	flow := &t.locals[index]
	for level := first; level <= wholeCluster; level++ {
		counts := t.counts[level][path[level]*t.rows:]
		senders, receivers := float64(counts[flow.From]), float64(counts[flow.To])
		s := &t.scopes[level][path[level]*len(t.locals)+index]
		s.innerServed += servedChange
		s.innerSquares += squaresChange
		served, squares, kept := s.innerServed, s.innerSquares, s.innerServed
		if unserved := senders - s.innerServed; receivers > 0 && flow.Routing.stopsAt(level) {
			each := unserved / receivers
			served, squares, kept = senders, squares+each*(2*s.innerServed+unserved), senders
		} else {
			kept += unserved * receivers / flow.receivers
		}
		servedChange, squaresChange = served-s.served, squares-s.squares
		if level != wholeCluster {
			t.cost -= flow.saving[level] * (kept - s.kept)
		}
		s.served, s.squares, s.kept = served, squares, kept
	}
	t.cost += flow.skew * squaresChange
}
