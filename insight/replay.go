package insight

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"stormbridge/cluster"
	"stormbridge/scheduler"
)

// decisionFormat is the version of a Decision's file.
const decisionFormat = 1

// Decision is a round's plan or a move, with all that it follows from.
type Decision struct {
	Format  int    `json:"format"`
	Version string `json:"version"`
	// Placers are those of a round. A model other than the shipped one is there whole.
	Placers scheduler.Placers `json:"placers,omitzero"`
	// TopologyID is set for a move, and Undoes for one that takes another back.
	TopologyID string         `json:"topology_id,omitempty"`
	Undoes     *cluster.Move  `json:"undoes,omitzero"`
	Result     jsontext.Value `json:"result"`
}

// Encoded is a value as the product writes it.
func Encoded(value any) jsontext.Value {
	var text bytes.Buffer
	_ = cluster.WriteJSON(&text, value) // The model always encodes.
	return bytes.TrimSpace(text.Bytes())
}

// Grounds are the end of a decision's file, with its snapshot. A review's hundred proposals share them, since gzip
// reads joined parts as one.
type Grounds []byte

// NewGrounds packs a snapshot.
func NewGrounds(snapshot *cluster.Snapshot) Grounds {
	return packed([]byte(`,"snapshot":`), Encoded(snapshot), []byte("}\n"))
}

// Pack gives the decision's file.
func (d Decision) Pack(grounds Grounds) []byte {
	d.Format = decisionFormat
	return append(packed(bytes.TrimSuffix(Encoded(d), []byte("}"))), grounds...)
}

func packed(texts ...[]byte) []byte {
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed) // The level is valid, and a buffer takes every write.
	for _, text := range texts {
		_, _ = writer.Write(text)
	}
	_ = writer.Close()
	return out.Bytes()
}

// Replay is a decision made again.
type Replay struct {
	IsSame bool `json:"same"`
	// Version is that of the stormbridge that made it first.
	Version string `json:"version"`
	// Result is a plan or a move. Logged is there only if it differs.
	Result any `json:"result"`
	Logged any `json:"logged,omitzero"`
}

// ReplayFile makes the decision in a file again, from its snapshot alone.
func ReplayFile(file io.Reader) (*Replay, error) {
	var d struct {
		Decision
		Snapshot jsontext.Value `json:"snapshot"`
	}
	var text []byte
	unpacked, err := gzip.NewReader(file)
	if err == nil {
		text, err = cluster.ReadText(unpacked, 2*cluster.MaxSnapshotBytes)
	}
	if err == nil {
		err = json.Unmarshal(text, &d)
	}
	if err != nil {
		return nil, fmt.Errorf("is not a decision, or is damaged: %w", err)
	}
	if d.Format != decisionFormat {
		return nil, fmt.Errorf("has format %d, and this stormbridge reads %d", d.Format, decisionFormat)
	}
	snapshot, err := cluster.DecodeSnapshot(d.Snapshot)
	if err == nil {
		err = errors.Join(snapshot.DropBadSettings()...)
	}
	if err != nil {
		return nil, err
	}
	result, err := d.again(snapshot)
	if err != nil {
		return nil, err
	}
	replay := &Replay{IsSame: bytes.Equal(Encoded(result), d.Result), Version: d.Version, Result: result}
	if !replay.IsSame {
		err = json.Unmarshal(d.Result, &replay.Logged)
	}
	return replay, err
}

func (d Decision) again(snapshot *cluster.Snapshot) (any, error) {
	options := scheduler.Options{Seed: scheduler.DefaultSeed, Placers: d.Placers}
	if d.Placers.Model != nil {
		if err := d.Placers.Model.Check(); err != nil {
			return nil, fmt.Errorf("has a model that %w", err)
		}
	}
	switch {
	case d.TopologyID == "":
		return scheduler.CheckedRound(snapshot, options)
	case snapshot.Topology(d.TopologyID) == nil:
		return nil, fmt.Errorf("is damaged: its snapshot lacks the topology %q", d.TopologyID)
	case d.Undoes != nil:
		return scheduler.NewWorkbench(snapshot, options).Undo(d.Undoes)
	}
	return scheduler.NewWorkbench(snapshot, options).Propose(d.TopologyID).Proposal, nil
}
