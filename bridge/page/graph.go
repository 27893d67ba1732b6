package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"stormbridge/cluster"
)

// The sizes of a graph, in pixels.
const nodeWidth, nodeHeight, columnStep, rowStep, margin = 140, 44, 215, 64, 24

// heavyShare is the share of the busiest edge's traffic from which one counts as heavy.
const heavyShare = 0.6

// graph is a topology's own components, in columns from its spouts on.
type graph struct {
	Width, Height int
	Nodes         []*node
	Edges         []edge
}

type node struct {
	X, Y                      int
	Label, Title, Note, Class string
	id                        string
	column                    int
	senders, receivers        []*node
}

type edge struct {
	Path, Title, Label, Class string
	Width                     float64
	LabelX, LabelY            int
}

func newGraph(t *cluster.Topology, simulated *cluster.Prediction) *graph {
	g, nodes := &graph{}, map[string]*node{}
	for i := range t.Components {
		if c := &t.Components[i]; !cluster.IsSystemID(c.ID) {
			nodes[c.ID] = newNode(c, simulated)
			g.Nodes = append(g.Nodes, nodes[c.ID])
		}
	}
	streams := slices.DeleteFunc(slices.Clone(t.Streams), func(s cluster.Stream) bool { return nodes[s.From] == nil || nodes[s.To] == nil })
	for _, s := range streams {
		nodes[s.From].receivers = append(nodes[s.From].receivers, nodes[s.To])
	}
	g.arrange()
	most := 0.0
	for _, s := range streams {
		most = max(most, traffic(s))
	}
	slices.SortStableFunc(streams, func(a, b cluster.Stream) int { return cmp.Compare(traffic(a), traffic(b)) }) // The heaviest is drawn on top.
	const mostLabelled = 12
	for _, s := range streams {
		e := newEdge(s, nodes[s.From], nodes[s.To], traffic(s)/cmp.Or(most, 1))
		if len(streams) > mostLabelled && e.Class != "heavy" {
			e.Label = ""
		}
		g.Edges = append(g.Edges, e)
	}
	return g
}

func traffic(s cluster.Stream) float64 {
	const usualBytes = 100
	return *cmp.Or(s.TuplesPerSec, new(0.0)) * *cmp.Or(s.BytesPerTuple, new(float64(usualBytes)))
}

func newNode(c *cluster.Component, simulated *cluster.Prediction) *node {
	const longestLabel = 17
	n := &node{id: c.ID, Label: c.ID, Title: c.ID, Note: fmt.Sprint("×", c.Executors), Class: string(c.Kind)}
	if letters := []rune(c.ID); len(letters) > longestLabel {
		n.Label = string(letters[:longestLabel-1]) + "…"
	}
	if len(c.CPUUsed) > 0 {
		n.Note += fmt.Sprintf(" · CPU %.0f%%", slices.Max(c.CPUUsed))
		n.Title += fmt.Sprintf(": its busiest executor uses %.0f%% of a core", slices.Max(c.CPUUsed))
	}
	if id, isExecutor := cmp.Or(simulated, &cluster.Prediction{}).Limit.ComponentID(); isExecutor && id == c.ID {
		n.Class, n.Title = "limit", n.Title+"; it is the bottleneck"
	}
	return n
}

// arrange puts each node to the right of its senders, but for those that close a cycle, and level with them.
func (g *graph) arrange() {
	var order []*node
	isSeen := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if !isSeen[n] {
			isSeen[n] = true
			for _, receiver := range n.receivers {
				visit(receiver)
			}
			order = append(order, n)
		}
	}
	for _, spoutsOnly := range []bool{true, false} {
		for _, n := range g.Nodes {
			if !spoutsOnly || n.Class == string(cluster.Spout) {
				visit(n)
			}
		}
	}
	var columns [][]*node
	for _, n := range slices.Backward(order) {
		isSeen[n] = false
		for _, receiver := range n.receivers {
			if isSeen[receiver] {
				receiver.column, receiver.senders = max(receiver.column, n.column+1), append(receiver.senders, n)
			}
		}
		if n.column == len(columns) {
			columns = append(columns, nil)
		}
		columns[n.column] = append(columns[n.column], n)
		g.Height = max(g.Height, len(columns[n.column])*rowStep-(rowStep-nodeHeight)+2*margin)
	}
	const heightInView = 540 // A taller graph scrolls, and must show its spouts before it does.
	for index, column := range columns {
		slices.SortStableFunc(column, func(a, b *node) int { return cmp.Or(a.sendersY()-b.sendersY(), cmp.Compare(a.Title, b.Title)) })
		for row, n := range column {
			n.X, n.Y = margin+index*columnStep, max(margin, (min(g.Height, heightInView)-len(column)*rowStep+rowStep-nodeHeight)/2)+row*rowStep
		}
	}
	g.Width = max(0, len(columns)-1)*columnStep + nodeWidth + 2*margin
}

func (n *node) sendersY() (mean int) {
	for _, sender := range n.senders {
		mean += sender.Y / len(n.senders)
	}
	return mean
}

func newEdge(s cluster.Stream, from, to *node, share float64) edge {
	x1, y1, x2, y2 := from.X+nodeWidth, from.Y+nodeHeight/2, to.X, to.Y+nodeHeight/2
	const reach = (columnStep - nodeWidth) / 2
	lift := 0
	if to.column != from.column+1 { // It would pass behind other nodes.
		lift = nodeHeight + nodeHeight/4
	}
	e := edge{
		Path:  fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x1, y1, x1+reach, y1-lift, x2-reach, y2-lift, x2, y2),
		Width: math.Round(15+55*share) / 10, LabelX: (x1 + x2) / 2, LabelY: (y1+y2)/2 - 3*lift/4 - 8,
		Title: fmt.Sprintf("%s to %s, stream %s, %s grouping", s.From, s.To, s.Name, s.Grouping),
	}
	if s.TuplesPerSec != nil {
		e.Label = perSecond(*s.TuplesPerSec)
		e.Title += ": " + e.Label
	}
	if share >= heavyShare {
		e.Class = "heavy"
	}
	return e
}

func perSecond(tuples float64) string {
	switch {
	case tuples >= 1e6:
		return fmt.Sprintf("%.1fM/s", tuples/1e6)
	case tuples >= 1e3:
		return fmt.Sprintf("%.0fk/s", tuples/1e3)
	}
	return fmt.Sprintf("%.0f/s", tuples)
}
