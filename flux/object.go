package flux

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"stormbridge/cluster"
)

// object is what Flux builds from a class name, with all that it refers to.
type object struct {
	class  string
	traits []cluster.Trait
	// groups are the consumer groups that traits leave out.
	groups []cluster.Trait
	// mentions are the ids of operators among its values.
	mentions []string
	// refers indexes the components that it names itself.
	refers []int
}

var (
	objectKeys    = []string{"className", "constructorArgs", "factory", "factoryArgs", "properties", "configMethods"}
	componentKeys = append([]string{"id"}, objectKeys...)
	sizeKeys      = []string{"parallelism", "numTasks", "cpuLoad", "onHeapMemoryLoad", "offHeapMemoryLoad"}
	operatorKeys  = slices.Concat(componentKeys, sizeKeys, []string{"config"})
)

// walk digests values, and gathers what it meets on the way. It also gives each reference its name in the merged file.
type walk struct {
	*file
	object
	resolved, written []string
}

func (w *walk) note(parts ...string) {
	w.resolved, w.written = append(w.resolved, parts...), append(w.written, parts...)
}

// trait ends one.
func (w *walk) trait(name string) cluster.Trait {
	t := cluster.Trait{Name: name, Resolved: cluster.Hash(w.resolved...)}
	if t.Written = t.Resolved; !slices.Equal(w.resolved, w.written) {
		t.Written = cluster.Hash(w.written...)
	}
	w.resolved, w.written = w.resolved[:0], w.written[:0]
	return t
}

func (w *walk) noteTraits(traits []cluster.Trait) {
	for _, t := range traits {
		w.resolved, w.written = append(w.resolved, t.Name, string(t.Resolved)), append(w.written, t.Name, string(t.Written))
	}
}

func (w *walk) value(n *yaml.Node) {
	if n.Kind != yaml.ScalarNode {
		w.note(strconv.Itoa(int(n.Kind)), n.Tag, strconv.Itoa(len(n.Content)))
		w.each(n.Content, w.value)
		return
	}
	s := w.meaning(n)
	if w.note(string(s.kind), s.value); isMasked(n.Value) {
		w.written = append(w.written[:len(w.written)-2], "placeholder", n.Value)
	}
	if id := w.filled(n); w.isOperator[id] {
		w.mentions = append(w.mentions, id)
	}
}

// each takes what follows "group.id", as in a map or in a call of put, for a consumer group.
func (w *walk) each(nodes []*yaml.Node, visit func(*yaml.Node)) {
	for i, n := range nodes {
		if i > 0 && nodes[i-1].Value == cluster.KeyConsumerGroup && n.Kind == yaml.ScalarNode {
			w.group(n)
		} else {
			visit(n)
		}
	}
}

func (w *walk) group(n *yaml.Node) {
	own := walk{file: w.file}
	own.value(n)
	w.groups = append(w.groups, own.trait(cluster.KeyConsumerGroup))
	w.note(cluster.KeyConsumerGroup)
}

func (w *walk) argument(n *yaml.Node) {
	switch isOnly := n.Kind == yaml.MappingNode && len(n.Content) == 2; {
	case isOnly && n.Content[0].Value == "ref":
		w.reference(n.Content[1])
	case isOnly && n.Content[0].Value == "reflist":
		ids := w.list(n, "reflist")
		w.note("reflist", strconv.Itoa(len(ids)))
		for _, id := range ids {
			w.reference(id)
		}
	default:
		w.value(n)
	}
}

func (w *walk) reference(n *yaml.Node) {
	id := w.word(n)
	index, isDefined := w.components.indexOf[id]
	if !isDefined {
		w.fail(n, "no component has the id %q", id)
		return
	} else if index >= len(w.built) {
		w.fail(n, "the component %s comes later, and Flux builds them in order; move it up", id)
		return
	}
	other := &w.built[index]
	w.note("ref", other.class, strconv.Itoa(len(other.traits)))
	w.noteTraits(other.traits)
	w.refers, w.groups, w.mentions = append(w.refers, index), union(w.groups, other.groups), union(w.mentions, other.mentions)
	w.renamed = append(w.renamed, reference{n, id})
}

func union[T comparable](some, more []T) []T {
	for _, item := range more {
		if !slices.Contains(some, item) {
			some = append(some, item)
		}
	}
	return some
}

func (f *file) object(n *yaml.Node, keys []string) object {
	n = f.mapping(n, keys...)
	w := walk{file: f}
	w.class = f.required(n, "className")
	call := func(name string, args []*yaml.Node) {
		w.each(args, w.argument)
		w.traits = append(w.traits, w.trait(name))
	}
	if args := f.list(n, "constructorArgs"); len(args) > 0 {
		call("constructorArgs", args)
	}
	if factory, args := f.word(get(n, "factory")), f.list(n, "factoryArgs"); factory != "" || len(args) > 0 {
		call("the factory "+factory, args)
	}
	for _, property := range f.list(n, "properties") {
		property = f.mapping(property, "name", "value", "ref")
		name, value, id := f.required(property, "name"), get(property, "value"), get(property, "ref")
		switch {
		case f.isNull(value) == f.isNull(id):
			f.fail(property, "the property %s needs a value or a ref, and not both", name)
		case f.isNull(value):
			w.reference(id)
		case name == "groupId":
			w.group(value)
		default:
			w.value(value)
		}
		call("the property "+name, nil)
	}
	for _, method := range f.list(n, "configMethods") {
		method = f.mapping(method, "name", "args")
		name, args := f.required(method, "name"), f.list(method, "args")
		if name == "setGroupId" && len(args) == 1 && args[0].Kind == yaml.ScalarNode {
			w.group(args[0])
			args = nil
		}
		call("the call of "+name, args)
	}
	return w.object
}

// digest is of a value that has no references.
func (f *file) digest(name string, n *yaml.Node) (cluster.Trait, object) {
	w := walk{file: f}
	w.value(n)
	w.noteTraits(w.groups)
	return w.trait(name), w.object
}

// whole digests objects as one trait.
func whole(name string, objects ...object) cluster.Trait {
	var w walk
	for _, o := range objects {
		w.note(o.class)
		w.noteTraits(o.traits)
		w.noteTraits(o.groups)
	}
	return w.trait(name)
}
