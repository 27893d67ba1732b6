package cluster

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"
)

// Job is a topology as a merge sees it. Of its code and settings it has only digests, since those can hold secrets.
type Job struct {
	Name      string
	Operators []Operator
	// Settings are all but those of SizesTopology.
	Settings []Setting
	// Workers is 0, and Ackers nil, if the job leaves it to Storm.
	Workers int
	Ackers  *int
}

// Operator is a spout or a bolt of a job.
type Operator struct {
	ID, Class string
	Kind      Kind
	// Traits are all else that decides what it does, in an order that equal operators share.
	Traits []Trait
	Inputs []Input
	Size
	// ConsumerGroup is zero unless it names one of Kafka's. Traits leave it out.
	ConsumerGroup Trait
	// Mentions lists the senders and receivers whose ids are among its arguments.
	Mentions []string
	// IsConstrained is set if a setting of the topology names it.
	IsConstrained bool
	// IsStateful is set if Storm checkpoints it, which a Flux file does not show.
	IsStateful bool
	// CPUUsed is what all of its executors were measured to use, in points.
	CPUUsed float64
}

// Size is what an operator asks for. All but Executors are 0 where it does not say.
type Size struct {
	Executors, Tasks         int
	CPU, OnHeapMB, OffHeapMB float64
}

// Input is a stream that a bolt reads.
type Input struct {
	From, Stream string
	Grouping     Grouping
	// Keys are the grouping's fields or its object.
	Keys         Trait
	TuplesPerSec *float64
}

// Trait is a named value. Resolved decides equality, and Written is the same with placeholders left unfilled.
type Trait struct {
	Name              string
	Resolved, Written Digest
}

// NewTrait is for a value that has no placeholders.
func NewTrait(name string, value ...string) Trait {
	digest := Hash(value...)
	return Trait{name, digest, digest}
}

// Setting is a topology's.
type Setting struct {
	Trait
	// List is set if this is one item of a list that jobs may each add to.
	List string
}

// Keys of a conf that a merge does not compare whole.
const (
	// KeyConsumerGroup is Kafka's.
	KeyConsumerGroup = "group.id"
	// WorkerHooks is the List of those.
	WorkerHooks = "workerHooks"
)

// IsTopologyName reports whether Storm takes a name, and Flux would leave it alone.
func IsTopologyName(name string) bool {
	return name != "" && !strings.ContainsAny(name, `/.:\`) && !strings.Contains(name, "${")
}

// SizesTopology reports whether a merge sets a key anew.
func SizesTopology(key string) bool {
	return key == KeyWorkers || key == KeyAckers || key == "topology.name"
}

// IsAddedTo reports whether a key's value is a list that one job's items can join without harm to another.
func IsAddedTo(key string) bool { return key == "topology.kryo.register" }

// NamesComponents reports whether a key's value has ids of components.
func NamesComponents(key string) bool {
	return key == "topology.ras.constraints" || key == "topology.spread.components" || strings.HasPrefix(key, "topology.stormbridge.")
}

// Neighbours lists each operator's senders and receivers, by id.
func (j *Job) Neighbours() map[string][]string {
	neighbours := make(map[string][]string, len(j.Operators))
	for i := range j.Operators {
		id := j.Operators[i].ID
		for _, input := range j.Operators[i].Inputs {
			neighbours[id], neighbours[input.From] = append(neighbours[id], input.From), append(neighbours[input.From], id)
		}
	}
	return neighbours
}

// Measure takes CPU and rates from the job as it runs.
func (j *Job) Measure(running *Topology) {
	components, rates := running.ComponentsByID(), map[[3]string]*float64{}
	for _, s := range running.Streams {
		rates[[3]string{s.From, s.To, s.Name}] = s.TuplesPerSec
	}
	operators := make([]Operator, len(j.Operators)) // Its own may be shared with a copy.
	for i, o := range j.Operators {
		if c := components[o.ID]; c != nil && len(c.CPUUsed) > 0 {
			o.CPUUsed = c.CPUUsed.Total() / float64(len(c.CPUUsed)) * float64(c.Executors)
		}
		o.Inputs = append([]Input(nil), o.Inputs...)
		for k, input := range o.Inputs {
			o.Inputs[k].TuplesPerSec = rates[[3]string{input.From, o.ID, input.Stream}]
		}
		operators[i] = o
	}
	j.Operators = operators
}

// Digest is a SHA-256, as a string of its bytes.
type Digest string

// Hash gives different digests for different lists.
func Hash[T ~string](parts ...T) Digest {
	text := make([]byte, 0, 512)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return Digest(sum[:])
}
