package measure

import (
	"slices"

	"stormbridge/cluster"
	"stormbridge/simulator"
)

// StaleAfterDays is the age at which a profile is no longer used.
const StaleAfterDays = 7

// leastWaiting is the waiting of one executor, in points, below which it is taken for noise.
const leastWaiting = 5

// Fill writes the profile into a topology of its name, which may be a later submission with other sizes or
// components. What the profile does not know keeps its declared figures.
func (p *Profile) Fill(t *cluster.Topology, nowSecs int64) {
	if ageDays := (nowSecs - p.AtSecs) / secsInADay; ageDays >= StaleAfterDays {
		t.Measured = cluster.MeasuredTopology{StaleDays: int(ageDays)}
		return
	}
	t.Measured = cluster.MeasuredTopology{Source: p.Source}
	if t.ID == p.TopologyID {
		t.Measured.HeapUsed = round(p.HeapUsed)
	}
	for i := range t.Components {
		if c := &t.Components[i]; c.Executors > 0 {
			p.Components[c.ID].fill(c)
		}
	}
	ids := t.ComponentsByID()
	t.Streams = slices.DeleteFunc(t.Streams, simulator.IsAckStream)
	for i := range t.Streams {
		stream := &t.Streams[i]
		_, knowsSender := p.Components[stream.From]
		_, knowsReceiver := p.Components[stream.To]
		if edge := p.edge(Edge{From: stream.From, To: stream.To, Stream: stream.Name}); knowsSender && knowsReceiver {
			edge.fill(stream)
		}
	}
	// The graph lacks the ackers' streams, which the simulator would otherwise assume. Only the probe sees all of them.
	for _, edge := range p.Edges {
		stream := cluster.Stream{From: edge.From, To: edge.To, Name: edge.Stream, Grouping: cluster.Fields}
		if p.Source == cluster.SourceProbe && simulator.IsAckStream(stream) && ids[edge.From] != nil && ids[edge.To] != nil {
			if edge.fill(&stream); edge.From == cluster.AckerID {
				stream.Grouping = cluster.Direct
			}
			t.Streams = append(t.Streams, stream)
		}
	}
}

func (e Edge) fill(stream *cluster.Stream) {
	if stream.TuplesPerSec = new(round(e.TuplesPerSec)); e.BytesPerTuple > 0 {
		stream.BytesPerTuple = new(round(e.BytesPerTuple))
	}
}

func (l Load) fill(c *cluster.Component) {
	if l.CPU == 0 {
		return
	}
	executors := float64(c.Executors)
	c.CPUUsed = cluster.PerExecutor{round(l.CPU / executors)}
	if l.isSkewed(c.Executors) {
		c.CPUUsed = nil
		for _, share := range l.Shares {
			c.CPUUsed = append(c.CPUUsed, round(l.CPU*share))
		}
	}
	// Busy time also holds serialisation and pauses, so only a wide gap shows a bolt that waits for something.
	if waiting := (l.Busy - l.CPU) / executors; l.Busy > 2*l.CPU && waiting > leastWaiting {
		c.Waiting = round(waiting)
	}
}
