package measure

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
)

// orders has a shuffled bolt and a keyed one, in two workers.
func orders(t *testing.T) (*cluster.Snapshot, *cluster.Topology) {
	snapshot, err := cluster.ReadSnapshot("orders.yaml", strings.NewReader(`
format: 1
supervisors: [{id: a, ports: [1]}, {id: b, ports: [2]}]
topologies:
  - id: orders-1
    name: orders
    components: [{id: read, kind: spout, executors: 1}, {id: parse, executors: 2}, {id: total, executors: 2, tasks: 3}]
    streams: [{from: read, to: parse}, {from: parse, to: total, grouping: fields}]
    workers:
      - {supervisor: a, port: 1, executors: {read: [0], parse: [0], total: [0]}}
      - {supervisor: b, port: 2, executors: {parse: [1], total: [1]}}`))
	require.NoError(t, err)
	return snapshot, &snapshot.Topologies[0]
}

func filled(t *testing.T, p *Profile) *cluster.Topology {
	require.NotNil(t, p)
	snapshot, topology := orders(t)
	p.Fill(topology, p.AtSecs)
	require.NoError(t, snapshot.Validate())
	return topology
}

func rates(t *cluster.Topology) (all []float64) {
	for _, stream := range t.Streams {
		all = append(all, *stream.TuplesPerSec)
	}
	return all
}
