package drl

import (
	"math"
	"math/rand/v2"

	"stormbridge/policy/neural"
)

// decoder runs a case's episodes in step, so that each layer is one product for all of them.
type decoder struct {
	*Model
	*instance
	rng *rand.Rand
	// places is set unless it learns, and decoding then numbers the episodes.
	decoding Decoding
	places   bool
	// tapes are the encoders', and two that the steps take in turn. For learning, all three are one.
	tapes    [3]*neural.Tape
	episodes []*episode
	// choices is kept only for learning, and trace only if it is set.
	choices []choice
	trace   *Trace

	// contexts has a row for each component. slots and keys have one for each site.
	contexts, slots, keys *neural.Matrix
	hidden, cell          *neural.Matrix
	step                  Step
}

type choice struct {
	neural.Choice
	episode, taken int
}

// decode adds to the gradient, unless that is nil.
func (d *decoder) decode(episodes int, gradient []float32) {
	d.tapes[0].Reset(d.Weights, gradient)
	d.encode(d.tapes[0])
	d.hidden = d.tapes[0].Input(width, make([]float32, episodes*width))
	d.cell = d.hidden
	for range episodes {
		d.episodes = append(d.episodes, newEpisode(d.instance))
	}
	for step := range d.order {
		t := d.tapes[1+step%2]
		if d.places {
			t.Reset(d.Weights, nil)
		}
		d.observe(step)
		d.choose(t, step, d.attend(t))
	}
	for _, e := range d.episodes {
		e.finish()
	}
}

func (d *decoder) encode(t *neural.Tape) {
	encode := func(s sage, nodes *neural.Matrix, means func(nodes *neural.Matrix) (a, b *neural.Matrix)) *neural.Matrix {
		nodes = t.Dense(s.embed, neural.Rectified, []*neural.Matrix{nodes})
		for _, layer := range s.rounds {
			a, b := means(nodes)
			nodes = t.Dense(layer, neural.Rectified, []*neural.Matrix{nodes, a, b})
		}
		return nodes
	}
	// meanOver gives each of so many rows the mean of all nodes.
	meanOver := func(nodes *neural.Matrix, whole []neural.Edge, rows int) *neural.Matrix {
		toAll := make([]neural.Edge, rows)
		for row := range toAll {
			toAll[row] = neural.Edge{To: row, Weight: 1}
		}
		return t.Pool(t.Pool(nodes, 1, whole), rows, toAll)
	}
	g := d.graphs()
	tasks := encode(net.tasks, t.Input(componentFeatures, g.Components), func(nodes *neural.Matrix) (a, b *neural.Matrix) {
		return t.Pool(nodes, nodes.Rows, g.Near[0]), t.Pool(nodes, nodes.Rows, g.Near[1])
	})
	d.slots = encode(net.slots, t.Input(machineFeatures, g.Machines), func(nodes *neural.Matrix) (a, b *neural.Matrix) {
		return t.Pool(t.Pool(nodes, d.racks, g.ToRack), nodes.Rows, g.FromRack), meanOver(nodes, g.AllMachines, nodes.Rows)
	})
	d.contexts = t.Dense(net.context, neural.Rectified, []*neural.Matrix{tasks, meanOver(tasks, g.AllComponents, tasks.Rows), meanOver(d.slots, g.AllMachines, tasks.Rows)})
	if d.keys = t.Dense(net.key, neural.Linear, []*neural.Matrix{d.slots}); d.trace != nil {
		d.trace.Graphs = g
	}
}

// observe gathers a step's inputs. An episode with one option or none has no rows among the options.
func (d *decoder) observe(step int) {
	const mostUpstream = 3
	s, component := &d.step, d.Graph.ComponentOf[d.order[step]]
	// The tape copies the features, and holds on to the rest.
	*s = Step{
		Features: s.Features[:0], Options: s.Options[:0], Own: make([]neural.Edge, 0, len(d.episodes)), Upstream: make([]neural.Edge, 0, len(s.Upstream)),
		Episodes: make([]int, 0, len(s.Sites)+len(d.episodes)), Sites: make([]int, 0, len(s.Sites)+len(d.episodes)),
	}
	for i, e := range d.episodes {
		s.Features, s.Own = e.describeStep(s.Features, step), append(s.Own, neural.Edge{From: component, To: i, Weight: 1})
		first, upstream := len(s.Upstream), 0
		for _, l := range d.links[component] {
			if l.isIn && upstream < mostUpstream {
				upstream++
				for _, site := range e.lastSites[l.peer] {
					s.Upstream = append(s.Upstream, neural.Edge{From: site, To: i})
				}
			}
		}
		for j := first; j < len(s.Upstream); j++ {
			s.Upstream[j].Weight = 1 / float32(len(s.Upstream)-first)
		}
		if e.placed < step || len(e.offer(step)) < 2 {
			continue
		}
		for _, o := range e.options {
			s.Options, s.Episodes, s.Sites = e.describeOption(s.Options, step, o), append(s.Episodes, i), append(s.Sites, o.site)
		}
	}
}

// attend steps the LSTM, and scores the options.
func (d *decoder) attend(t *neural.Tape) *neural.Matrix {
	s, rows := &d.step, len(d.episodes)
	features, context := t.Input(stepFeatures, s.Features), t.Pool(d.contexts, rows, s.Own)
	d.hidden, d.cell = t.LSTM(t.Dense(net.gates, neural.Linear, []*neural.Matrix{context, t.Pool(d.slots, rows, s.Upstream), d.hidden, features}), d.cell)
	query := t.Dense(net.query, neural.Linear, []*neural.Matrix{context, d.hidden, features})
	options := t.Dense(net.option, neural.Rectified, []*neural.Matrix{t.Input(optionFeatures, s.Options)},
		neural.Picked{From: query, Rows: s.Episodes}, neural.Picked{From: d.keys, Rows: s.Sites})
	return t.Dense(net.score, neural.Linear, []*neural.Matrix{t.Dense(net.attention, neural.Rectified, []*neural.Matrix{options})})
}

func (d *decoder) choose(t *neural.Tape, step int, scores *neural.Matrix) {
	first := 0
	for i, e := range d.episodes {
		if len(e.options) == 0 {
			continue
		}
		taken, number := 0, d.decoding.First+i*d.decoding.Stride
		if len(e.options) > 1 {
			if d.places {
				heat := d.temperature(number)
				for row := range e.options {
					scores.Values[first+row] /= heat
				}
			}
			c := t.Choice(scores, first, first+len(e.options))
			if taken = c.Draw(d.rng.Float32()); number == 0 && d.places {
				taken = c.Likeliest()
			}
			if !d.places {
				d.choices = append(d.choices, choice{c, i, taken})
			}
			if d.trace != nil {
				d.step.Taken = append(d.step.Taken, first+taken)
			}
			first += len(e.options)
		}
		e.take(step, e.options[taken])
	}
	if d.trace != nil {
		d.trace.Steps, d.step = append(d.trace.Steps, d.step), Step{}
	}
}

// temperature lets the last of many samples stray further. A long placement strays less, since its slips add up.
func (d *decoder) temperature(episode int) float32 {
	const forEachEpisode, fewExecutors = 0.07, 16
	return (1 + forEachEpisode*float32(episode)) * float32(min(1, math.Sqrt(fewExecutors/float64(len(d.order)))))
}
