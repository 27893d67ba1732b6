package nimbusclient

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/cluster"
)

// wire lays out Thrift's binary protocol. The live tests read what a real Nimbus writes, which is always gzip.
func wire(parts ...any) []byte {
	var out []byte
	for _, part := range parts {
		if text, isText := part.(string); isText {
			out = append(binary.BigEndian.AppendUint32(out, uint32(len(text))), text...)
		} else {
			out, _ = binary.Append(out, binary.BigEndian, part)
		}
	}
	return out
}

const (
	tStop, tI64, tString, tStruct, tMap, tSet, tList byte = 0, 10, 11, 12, 13, 14, 15
)

var plainAssignment = wire(
	tString, int16(1), "/data",
	tMap, int16(2), tString, tString, int32(1), "s1", "node-1",
	tMap, int16(3), tList, tStruct, int32(1),
	tI64, int32(2), int64(3), int64(4), tString, int16(1), "s1", tSet, int16(2), tI64, int32(1), int64(6700), tStop,
	tMap, int16(4), tList, tI64, int32(1), tI64, int32(2), int64(3), int64(4), int64(1700000000),
	tStop,
)

func gzipped(plain []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(plain)
	_ = writer.Close()
	return packed.Bytes()
}

func zstded(plain []byte) []byte {
	writer, _ := zstd.NewWriter(nil)
	return writer.EncodeAll(plain, nil)
}

func TestEachEncodingOfAnAssignment(t *testing.T) {
	for _, payload := range [][]byte{plainAssignment, gzipped(plainAssignment), zstded(plainAssignment)} {
		var got Assignment
		require.NoError(t, decodePayload(payload, &got))
		assert.Equal(t, Assignment{
			Hosts: map[string]string{"s1": "node-1"}, Slots: map[TaskRange]cluster.Slot{{3, 4}: {Supervisor: "s1", Port: 6700}},
		}, got)
		require.Error(t, decodePayload(payload[:len(payload)/2], &got))
	}
}

func TestAPayloadCannotExhaustMemory(t *testing.T) {
	require.ErrorContains(t, decodePayload(gzipped(make([]byte, maxPayloadBytes+1)), new(Assignment)), "limit of 64 MiB")
	require.Error(t, newState().put(supervisorsFolder, "s1", wire(tList, int16(5), tI64, int32(10_000_000)), Revision{}))
}

func FuzzPayload(f *testing.F) {
	f.Add(plainAssignment)
	f.Add(zstded(plainAssignment))
	f.Add(wire(tString, int16(2), "node-1", tList, int16(5), tI64, int32(2), int64(6700), int64(6700), tStop))
	f.Fuzz(func(t *testing.T, payload []byte) {
		state := newState()
		for _, folder := range []string{topologiesFolder, assignmentsFolder, nimbusesFolder} {
			_ = state.put(folder, "node", payload, Revision{})
		}
		if state.put(supervisorsFolder, "node", payload, Revision{}) == nil {
			snapshot := cluster.Snapshot{Format: cluster.Format, Rules: cluster.RulesRAS, Supervisors: []cluster.Supervisor{state.Supervisors["node"]}}
			require.NoError(t, snapshot.Validate())
		}
	})
}

func TestRequestsFollowStormsOrder(t *testing.T) {
	topology := map[string]any{
		"topology.component.cpu.pcore.percent": 10.0, "topology.component.resources.onheap.memory.mb": 128.0,
		"topology.component.resources.map": map[string]any{"onheap.memory.mb": 200.0, "gpu.count": 1.0},
		"topology.acker.cpu.pcore.percent": 5.0, "topology.metrics.consumer.resources.offheap.memory.mb": 64.0,
	}
	own := map[string]any{"topology.component.cpu.pcore.percent": -3.0, "topology.component.resources.map": map[string]any{"gpu.count": 2.0}}
	assert.Equal(t, resourceMap{cpuResource: 0, onHeapResource: 200, "gpu.count": 2}, requests("bolt", own, topology))
	assert.Equal(t, resourceMap{cpuResource: 5, onHeapResource: 200, "gpu.count": 1}, requests("__acker", nil, topology))
	assert.Equal(t, resourceMap{cpuResource: 10, onHeapResource: 200, offHeapResource: 64, "gpu.count": 1}, requests("__metrics_log", nil, topology))
}
