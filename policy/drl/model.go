package drl

import (
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"

	"stormbridge/policy/neural"
)

// Additions is a set of the things that the placer adds to its published form.
type Additions uint

// The additions, which docs/placer.md describes.
const (
	LiveSlots Additions = 1 << iota
	Slices
	Scaling
	Curiosity
	// Thrift is the CPU and memory of the reward. The published form has it, and TATA does not.
	Thrift

	AsPublished = LiveSlots | Slices | Scaling | Curiosity
	AsTATA      = AsPublished | Thrift
)

// Model is a network's weights.
type Model struct {
	neural.Trained
	// Without lists what it does without.
	Without Additions `json:"without,omitzero"`
}

const (
	// width is that of every embedding, and attentionWidth that of an option's first layer.
	width, attentionWidth = 32, 64
	// rounds is GraphSAGE's K.
	rounds = 2
)

// sage is one graph's encoder. A node sees two means of others: upstream and downstream, or its rack and all.
type sage struct {
	embed  neural.Layer
	rounds [rounds]neural.Layer
}

type network struct {
	neural.Shape
	tasks, slots                                         sage
	context, gates, query, key, option, attention, score neural.Layer
}

var net = func() (n network) {
	encoder := func(name string, features int) (s sage) {
		s.embed = n.Add(name, features, width)
		for i := range s.rounds {
			s.rounds[i] = n.Add(fmt.Sprint(name, "-", i+1), 3*width, width)
		}
		return s
	}
	n.tasks, n.slots = encoder("tasks", componentFeatures), encoder("slots", machineFeatures)
	n.context = n.Add("context", 3*width, width)
	n.gates = n.Add("gates", 3*width+stepFeatures, 4*width)
	n.query = n.Add("query", 2*width+stepFeatures, attentionWidth)
	n.key = n.Add("key", width, attentionWidth)
	n.option = n.Add("option", optionFeatures, attentionWidth)
	n.attention = n.Add("attention", attentionWidth, width)
	n.score = n.Add("score", width, 1)
	return n
}()

// Untrained has random weights.
func Untrained(seed uint64, without Additions) *Model {
	return &Model{neural.Trained{Layers: net.Shape, Weights: net.Random(rand.New(rand.NewPCG(seed, 0)))}, without}
}

const fileKind = "placer model"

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

//go:embed placer.json
var shippedFile []byte

// Shipped is the model in the binary.
var Shipped = sync.OnceValue(func() *Model {
	m, err := Read(bytes.NewReader(shippedFile))
	if err != nil {
		panic(err)
	}
	return m
})
