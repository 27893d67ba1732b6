package merge

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"stormbridge/cluster"
)

// Vouch is a user's word on what a class does.
type Vouch string

// The words. draft.yaml says what each promises.
const (
	Unknown    Vouch = "unknown"
	Apart      Vouch = "apart"
	Pure       Vouch = "pure"
	Idempotent Vouch = "idempotent"
	Broadcast  Vouch = "broadcast"
	Grouped    Vouch = "grouped"

	Keep Vouch = "keep"
	Free Vouch = "free"
)

// Vouches are a vouch file. Those for Storm's own classes stand behind any.
type Vouches struct {
	// Classes is by class, or by job.id for one operator. Names and Offsets are by job.id.
	Classes, Names, Offsets map[string]Vouch
	// Settings names the job whose value all take.
	Settings map[string]string
	// isHopeful takes the best of every class that is not known.
	isHopeful bool
}

var (
	//go:embed storm.yaml
	stormsFile []byte
	//go:embed draft.yaml
	draftHead string

	storms = sync.OnceValue(func() Vouches {
		vouches, err := ReadVouches(stormsFile)
		if err != nil {
			panic(err)
		}
		return vouches
	})
)

func (v Vouches) of(o *operator) Vouch {
	if v.isHopeful && o.Kind == cluster.Spout && o.ConsumerGroup.Resolved != "" {
		return Grouped
	}
	vouch := cmp.Or(v.Classes[o.label()], v.Classes[o.Class], storms().Classes[o.Class], Unknown)
	if v.isHopeful && vouch == Unknown {
		return map[cluster.Kind]Vouch{cluster.Spout: Broadcast, cluster.Bolt: Pure}[o.Kind]
	}
	return vouch
}

// ReadVouches gives an error that goes on from the file's name.
func ReadVouches(text []byte) (v Vouches, err error) {
	root, err := cluster.ParseYAML(text)
	if err != nil {
		return v, err
	}
	v = Vouches{Classes: map[string]Vouch{}, Names: map[string]Vouch{}, Offsets: map[string]Vouch{}, Settings: map[string]string{}}
	word := func(into map[string]Vouch, words ...Vouch) func(key, value *yaml.Node) error {
		return func(key, value *yaml.Node) error {
			if into[key.Value] = Vouch(strings.ToLower(value.Value)); !slices.Contains(words, into[key.Value]) {
				return fmt.Errorf("line %d: %s: want one of %v, got %q", key.Line, key.Value, words, value.Value)
			}
			return nil
		}
	}
	return v, eachPair(root, func(key, value *yaml.Node) error {
		switch key.Value {
		case "classes":
			return eachPair(value, word(v.Classes, Pure, Idempotent, Broadcast, Grouped, Apart, Unknown))
		case "names":
			return eachPair(value, word(v.Names, Keep, Free))
		case "offsets":
			return eachPair(value, word(v.Offsets, Keep))
		case "settings":
			return eachPair(value, func(key, job *yaml.Node) error { v.Settings[key.Value] = job.Value; return nil })
		}
		return fmt.Errorf("line %d: want classes, settings, names or offsets, with their entries indented; got %q", key.Line, key.Value)
	})
}

func eachPair(mapping *yaml.Node, do func(key, value *yaml.Node) error) error {
	if mapping == nil || mapping.Tag == "!!null" {
		return nil
	} else if mapping.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: want lines of `name: value`", mapping.Line)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if line := lines[pair[0].Value]; line > 0 {
			return fmt.Errorf("line %d: %s is on line %d too", pair[0].Line, pair[0].Value, line)
		}
		lines[pair[0].Value] = pair[0].Line
		if err := do(pair[0], pair[1]); err != nil {
			return err
		}
	}
	return nil
}

// Draft is a vouch file that lists the jobs' unknown classes, and changes nothing until it is edited. It is nil if there are none.
func (m *Merged) Draft() []byte {
	users, kinds := map[string][]string{}, map[string]cluster.Kind{}
	for _, job := range m.ByName() {
		for i := range m.operators[job] {
			if o := &m.operators[job][i]; o.vouch == Unknown {
				users[o.Class], kinds[o.Class] = append(users[o.Class], o.label()), o.Kind
			}
		}
	}
	if len(users) == 0 {
		return nil
	}
	draft := bytes.NewBufferString(draftHead)
	for _, class := range slices.Sorted(maps.Keys(users)) {
		line, _ := yaml.Marshal(map[string]Vouch{class: Unknown}) // Strings cannot fail.
		fmt.Fprintf(draft, "  %s # %s of %q\n", bytes.ReplaceAll(bytes.TrimSpace(line), []byte("\n"), []byte("\n  ")), kinds[class], cluster.Some(users[class]))
	}
	return draft.Bytes()
}
