package measure

import "slices"

// edgeSums adds up an edge over executors.
type edgeSums map[Edge]*edgeSum

type edgeSum struct{ tuplesPerSec, sizedPerSec, bytesPerSec float64 }

func (s edgeSums) add(key Edge, tuplesPerSec, bytesPerTuple float64) {
	if s[key] == nil {
		s[key] = &edgeSum{}
	}
	if s[key].tuplesPerSec += tuplesPerSec; bytesPerTuple > 0 {
		s[key].sizedPerSec += tuplesPerSec
		s[key].bytesPerSec += tuplesPerSec * bytesPerTuple
	}
}

func (s edgeSums) edges() (edges []Edge) {
	for edge, sum := range s {
		if edge.TuplesPerSec = sum.tuplesPerSec; sum.sizedPerSec > 0 {
			edge.BytesPerTuple = sum.bytesPerSec / sum.sizedPerSec
		}
		if edge.TuplesPerSec > 0 {
			edges = append(edges, edge)
		}
	}
	slices.SortFunc(edges, Edge.compare)
	return edges
}
