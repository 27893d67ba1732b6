package backup

import (
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"

	"stormbridge/policy/neural"
)

// Model is the network's weights.
type Model struct{ neural.Trained }

const (
	// viewWidth is that of each of the encoder's views, and width that of both.
	viewWidth, width = 16, 32
	rounds           = 2
)

// view is one direction of the encoder.
type view struct {
	embed               neural.Layer
	neighbours, combine [rounds]neural.Layer
}

type network struct {
	neural.Shape
	upstream, downstream                                       view
	join, graph, holder, gates, query, key, option, mlp, score neural.Layer
}

var net = func() (n network) {
	newView := func(name string) (v view) {
		v.embed = n.Add(name, copyFeatures, viewWidth)
		for i := range rounds {
			v.neighbours[i] = n.Add(fmt.Sprint(name, "-neighbours-", i+1), viewWidth, viewWidth)
			v.combine[i] = n.Add(fmt.Sprint(name, "-", i+1), 2*viewWidth, viewWidth)
		}
		return v
	}
	n.upstream, n.downstream = newView("upstream"), newView("downstream")
	n.join, n.graph = n.Add("join", width, width), n.Add("graph", width, width)
	n.holder = n.Add("holder", width+holderFeatures, width)
	n.gates = n.Add("gates", 4*width+stepFeatures, 4*width)
	n.query = n.Add("query", 3*width+stepFeatures, width)
	n.key, n.option = n.Add("key", width, width), n.Add("option", optionFeatures, width)
	n.mlp, n.score = n.Add("mlp", width, width), n.Add("score", width, 1)
	return n
}()

// Untrained has random weights.
func Untrained(seed uint64) *Model {
	return &Model{neural.Trained{Layers: net.Shape, Weights: net.Random(rand.New(rand.NewPCG(seed, 0)))}}
}

const fileKind = "allocator model"

// Read opens a model's file. An error goes on from the file's name.
func Read(file io.Reader) (*Model, error) {
	var m Model
	if err := neural.Decode(file, fileKind, &m); err != nil {
		return nil, err
	}
	return &m, m.Check()
}

// Check says why a model is not one for this network.
func (m *Model) Check() error { return net.Fits(m.Layers, m.Weights) }

// File is what Read opens.
func (m *Model) File() ([]byte, error) { return neural.Encode(fileKind, m) }

//go:embed allocator.json
var shippedFile []byte

// Shipped is the model in the binary.
var Shipped = sync.OnceValue(func() *Model {
	m, err := Read(bytes.NewReader(shippedFile))
	if err != nil {
		panic(err)
	}
	return m
})
