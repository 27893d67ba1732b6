package simulator

import (
	"slices"
	"strings"

	"stormbridge/cluster"
)

// What is assumed where nothing is measured.
const (
	// microsPerTuple turns declared CPU into a rate of tuples.
	microsPerTuple = 10
	dataTupleBytes = 200
	ackTupleBytes  = 45
	// controlRateShare is the rate of checkpoint and coordination streams, against that of data.
	controlRateShare = 0.01
)

// addFlows gives each stream a rate: the measured one, or else the same nominal rate for every data stream.
func (g *Graph) addFlows(t *cluster.Topology) {
	streams := slices.DeleteFunc(slices.Clone(t.Streams), func(s cluster.Stream) bool { return !g.has(s.From) || !g.has(s.To) })
	for i := 0; !g.IsMeasured() && i < len(streams); i++ {
		if streams[i].TuplesPerSec = nil; g.Basis.Code == cluster.BasisAbsurd {
			streams[i].BytesPerTuple = nil
		}
	}
	nominal, measured := g.nominalRate(streams)
	g.HasRates = measured
	rateOf := func(s cluster.Stream, assumed float64) float64 {
		if measured && s.TuplesPerSec != nil {
			return *s.TuplesPerSec
		}
		return assumed
	}
	// A spout starts one ack tree for each tuple that it emits, and a bolt acks each tuple that it executes.
	acks := make([]float64, len(g.Components))
	emitted, fed := map[[2]string]float64{}, map[string]bool{}
	for _, stream := range streams {
		if IsAckStream(stream) {
			continue
		}
		rate := rateOf(stream, nominal)
		if !isDataStream(stream) {
			rate = rateOf(stream, nominal*controlRateShare)
		} else if outlet := [2]string{stream.From, stream.Name}; stream.Grouping == cluster.All {
			emitted[outlet], fed[stream.To] = max(emitted[outlet], rate/float64(g.Components[g.indexOf[stream.To]].Executors)), true
		} else {
			emitted[outlet], fed[stream.To] = max(emitted[outlet], rate), true
		}
		g.addFlow(stream, rate, dataTupleBytes)
		acks[g.indexOf[stream.To]] += rate
		if from := g.indexOf[stream.From]; g.Components[from].Kind == cluster.Spout {
			acks[from] = max(acks[from], rate)
		}
	}
	for _, stream := range streams { // A Trident spout is a bolt that only control streams feed.
		if outlet := [2]string{stream.From, stream.Name}; !fed[stream.From] {
			g.InputPerSec += emitted[outlet]
			delete(emitted, outlet)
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
		g.addFlow(stream, rateOf(stream, assumed), ackTupleBytes)
	}
	g.sortFlows()
}

// sortFlows puts senders in reverse postorder, and what goes to or from the ackers after all else.
func (g *Graph) sortFlows() {
	acker, hasAcker := g.indexOf[cluster.AckerID]
	receivers, rank, next := make([][]int, len(g.Components)), make([]int, len(g.Components)), 0
	for _, flow := range g.Flows {
		if !hasAcker || flow.From != acker && flow.To != acker {
			receivers[flow.From] = append(receivers[flow.From], flow.To)
		}
	}
	var visit func(component int)
	visit = func(component int) {
		if rank[component] == 0 {
			rank[component] = 1
			for _, receiver := range receivers[component] {
				visit(receiver)
			}
			next--
			rank[component] = next
		}
	}
	for component := range g.Components {
		visit(component)
	}
	if hasAcker {
		rank[acker] = 0
	}
	slices.SortStableFunc(g.Flows, func(a, b Flow) int { return rank[a.From] - rank[b.From] })
}

func (g *Graph) has(componentID string) bool {
	_, found := g.indexOf[componentID]
	return found
}

// IsAckStream reports whether the stream goes to or from the ackers.
func IsAckStream(s cluster.Stream) bool { return s.From == cluster.AckerID || s.To == cluster.AckerID }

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
	if total > Slack {
		return total / measuredStreams, true
	}
	return g.TotalCPU / CoreCPU * 1e6 / microsPerTuple / (dataStreams + 1), false
}

// ackStreams are the ackers' listed streams or, with none listed, those that Storm adds (StormCommon#addAcker).
func (g *Graph) ackStreams(streams []cluster.Stream) []cluster.Stream {
	listed := slices.DeleteFunc(slices.Clone(streams), func(s cluster.Stream) bool { return !IsAckStream(s) })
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

func (g *Graph) addFlow(stream cluster.Stream, tuplesPerSec, assumedBytes float64) {
	if tuplesPerSec < Slack {
		return
	}
	flow := Flow{From: g.indexOf[stream.From], To: g.indexOf[stream.To], TuplesPerSec: tuplesPerSec, BytesPerTuple: assumedBytes}
	if stream.BytesPerTuple != nil {
		flow.BytesPerTuple = *stream.BytesPerTuple
	}
	switch grouping := stream.Grouping; {
	case grouping == cluster.Global:
		flow.Routing = First
	case g.settings.LoadAware && grouping.PrefersNear():
		flow.Routing = Nearest
	case grouping == cluster.LocalOrShuffle:
		flow.Routing = WorkerOrAll
	case grouping.IsKeyed():
		flow.keyed = true
	}
	flow.completes = stream.From == cluster.AckerID && g.Components[flow.To].Kind == cluster.Spout
	if flow.Routing != First && !flow.completes {
		g.Components[flow.To].Inflow += tuplesPerSec
	}
	g.Flows = append(g.Flows, flow)
}
