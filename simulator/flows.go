package simulator

import (
	"slices"
	"strings"

	"stormbridge/cluster"
)

// addFlows gives each stream a rate: the measured one, or else the same nominal rate for every data stream.
func (g *Graph) addFlows(t *cluster.Topology, loadAware bool) {
	streams := slices.DeleteFunc(slices.Clone(t.Streams), func(s cluster.Stream) bool { return !g.has(s.From) || !g.has(s.To) })
	nominal, measured := g.nominalRate(streams)
	rateOf := func(s cluster.Stream, assumed float64) float64 {
		if measured && s.TuplesPerSec != nil {
			return *s.TuplesPerSec
		}
		return assumed
	}
	// A spout starts one ack tree for each tuple that it emits, and a bolt acks each tuple that it executes.
	acks := make([]float64, len(g.Components))
	for _, stream := range streams {
		if isAckStream(stream) {
			continue
		}
		rate := rateOf(stream, nominal)
		if !isDataStream(stream) {
			rate = rateOf(stream, nominal*controlRateShare)
		}
		g.addFlow(stream, rate, dataTupleBytes, loadAware)
		acks[g.indexOf[stream.To]] += rate
		if from := g.indexOf[stream.From]; g.Components[from].Kind == cluster.Spout {
			acks[from] = max(acks[from], rate)
		}
	}
	for _, stream := range g.ackStreams(streams) {
		peer := stream.From
		if peer == cluster.AckerID {
			peer = stream.To
		}
		assumed := acks[g.indexOf[peer]]
		if stream.Name == "__ack_fail" || stream.Name == "__ack_reset_timeout" {
			assumed = 0
		}
		g.addFlow(stream, rateOf(stream, assumed), ackTupleBytes, loadAware)
	}
}

func (g *Graph) has(componentID string) bool {
	_, found := g.indexOf[componentID]
	return found
}

func isAckStream(s cluster.Stream) bool { return s.From == cluster.AckerID || s.To == cluster.AckerID }

// isDataStream leaves out Storm's own streams, and those of checkpoints and Trident, which begin with $.
func isDataStream(s cluster.Stream) bool {
	return !cluster.IsSystemID(s.To) && !cluster.IsSystemID(s.From) && !cluster.IsSystemID(s.Name) && !strings.HasPrefix(s.Name, "$")
}

// nominalRate is the mean measured rate of the data streams. With none, or only zeros, as an idle topology
// shows, it is the rate that the executors' CPU would sustain.
func (g *Graph) nominalRate(streams []cluster.Stream) (tuplesPerSec float64, measured bool) {
	var dataStreams, measuredStreams, total float64
	for _, stream := range streams {
		if isDataStream(stream) {
			dataStreams++
			if stream.TuplesPerSec != nil {
				measuredStreams++
				total += *stream.TuplesPerSec
			}
		}
	}
	if total > 0 {
		return total / measuredStreams, true
	}
	return g.TotalCPU / CoreCPU * 1e6 / microsPerTuple / (dataStreams + 1), false
}

// ackStreams are the ackers' listed streams or, with none listed, those that Storm adds (StormCommon#addAcker).
func (g *Graph) ackStreams(streams []cluster.Stream) []cluster.Stream {
	listed := slices.DeleteFunc(slices.Clone(streams), func(s cluster.Stream) bool { return !isAckStream(s) })
	if len(listed) > 0 || !g.has(cluster.AckerID) {
		return listed
	}
	var implied []cluster.Stream
	for _, component := range g.Components {
		if cluster.IsSystemID(component.ID) {
			continue
		}
		implied = append(implied, cluster.Stream{From: component.ID, To: cluster.AckerID, Grouping: cluster.Fields})
		if component.Kind == cluster.Spout {
			implied = append(implied, cluster.Stream{From: cluster.AckerID, To: component.ID, Grouping: cluster.Direct})
		}
	}
	return implied
}

func (g *Graph) addFlow(stream cluster.Stream, tuplesPerSec, assumedBytes float64, loadAware bool) {
	if tuplesPerSec == 0 {
		return
	}
	flow := Flow{From: g.indexOf[stream.From], To: g.indexOf[stream.To], TuplesPerSec: tuplesPerSec, BytesPerTuple: assumedBytes}
	if stream.BytesPerTuple != nil {
		flow.BytesPerTuple = *stream.BytesPerTuple
	}
	switch grouping := stream.Grouping; {
	case grouping == cluster.Global:
		flow.Routing = First
	case loadAware && (grouping == cluster.Shuffle || grouping == cluster.LocalOrShuffle):
		flow.Routing = Nearest
	case grouping == cluster.LocalOrShuffle:
		flow.Routing = WorkerOrAll
	}
	if flow.Routing != First {
		g.Components[flow.To].Inflow += tuplesPerSec
	}
	g.Flows = append(g.Flows, flow)
}
