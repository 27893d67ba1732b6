// Package flux reads Flux files as jobs to merge, and writes the merged topology as one. What it writes has the
// placeholders of what it read, and never their values.
package flux

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"stormbridge/cluster"
)

// Job is a Flux file with its includes.
type Job struct {
	cluster.Job
	// Files are all that were read for it.
	Files []string
	// Placeholders are by name.
	Placeholders map[string]Filling
	// Notes say what Flux, and so the merge, leaves out.
	Notes []string

	components section
	// built is by component, operators by operator, and settings by setting.
	built     []object
	operators []part
	settings  []part
	// loose indexes the components that nothing uses. They stay, since building one can have an effect.
	loose []int
}

// part is what a merge may copy.
type part struct {
	item
	refers []int
	// groupings is by input.
	groupings []*yaml.Node
	// fromStorm has the groupings of streams such as the ticks of __system, each after its sender.
	fromStorm []*yaml.Node
}

// Root is a jar or a folder in which resources are looked for.
type Root struct {
	fs.FS
	Path string
}

type reading struct {
	*Job
	filter     Filter
	classpath  []Root
	isOperator map[string]bool
	renamed    []reference
	err        error
}

type reference struct {
	node *yaml.Node
	id   string
}

// Read gives an error with the file and the line, and with no value that could be a secret.
func Read(path string, filter Filter, classpath []Root) (*Job, error) {
	content, err := ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, cmp.Or(pathless(err), err))
	}
	return parse(path, content, filter, classpath)
}

func pathless(err error) error {
	if pathError, isOne := err.(*fs.PathError); isOne { //nolint:errorlint // A wrapped one has more to say.
		return pathError.Err
	}
	return nil
}

func parse(path string, content []byte, filter Filter, classpath []Root) (*Job, error) {
	r := &reading{Job: &Job{Files: []string{path}, Placeholders: map[string]Filling{}}, filter: filter, classpath: classpath, isOperator: map[string]bool{}}
	d, top := r.define(path, content)
	r.Name, r.components = cmp.Or(d.name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))), d.components
	if !cluster.IsTopologyName(r.Name) {
		top.fail(top.node, `Storm allows none of / . : \ in a name, and the job's is %s`, r.Name)
	} else if len(d.spouts.items) == 0 {
		top.fail(top.node, "it has no spout, and so is no topology")
	}
	for _, it := range slices.Concat(d.spouts.items, d.bolts.items) {
		if r.isOperator[it.id] {
			it.fail(it.node, "%s is the id of a spout too", it.id)
		}
		r.isOperator[it.id] = true
	}
	for _, it := range d.components.items {
		r.built = append(r.built, it.object(it.node, componentKeys))
	}
	r.addOperators(&d)
	r.addSettings(&d)
	if r.err != nil {
		return nil, r.err
	}
	r.findLoose()
	for _, ref := range r.renamed {
		*ref.node = *quoted(r.Name + "." + ref.id)
	}
	return r.Job, nil
}

func (r *reading) addOperators(d *definition) {
	isFed, indexOf := map[string]bool{}, map[string]int{}
	for _, s := range d.streams {
		isFed[s.required(s.mapping(s.node, "name", "from", "to", "grouping"), "to")] = true
	}
	var mentions [][]string
	for i, it := range slices.Concat(d.spouts.items, d.bolts.items) {
		built, kind := it.object(it.node, operatorKeys), cluster.Bolt
		if i < len(d.spouts.items) {
			kind = cluster.Spout
		} else if !isFed[it.id] {
			r.Notes = append(r.Notes, fmt.Sprintf("no stream leads to %s.%s, so it is left out, as in Flux", r.Name, it.id))
			continue
		}
		indexOf[it.id], mentions = len(r.Operators), append(mentions, built.mentions)
		r.Operators, r.operators = append(r.Operators, it.operator(kind, built)), append(r.operators, part{item: it, refers: built.refers})
	}
	for _, s := range d.streams {
		from, to := s.required(s.node, "from"), s.required(s.node, "to")
		index, isKnown := indexOf[to]
		if _, isSender := indexOf[from]; !isSender && !cluster.IsSystemID(from) {
			s.fail(s.node, "from: %s is no spout, and no bolt that a stream leads to", from)
		} else if !isKnown || r.Operators[index].Kind != cluster.Bolt {
			s.fail(s.node, "to: no bolt has the id %s", to)
		} else {
			s.addInput(from, &r.Operators[index], &r.operators[index])
		}
	}
	for i := range r.Operators {
		r.operators[i].setSystemInputsAside(&r.Operators[i])
	}
	if slices.ContainsFunc(mentions, func(ids []string) bool { return len(ids) > 0 }) {
		neighbours := r.Neighbours()
		for i := range r.Operators {
			r.Operators[i].Mentions = slices.DeleteFunc(mentions[i], func(id string) bool { return !slices.Contains(neighbours[r.Operators[i].ID], id) })
		}
	}
}

func (it item) operator(kind cluster.Kind, built object) cluster.Operator {
	size := func(key string) float64 { return float64(max(0, it.number(it.node, key))) }
	o := cluster.Operator{ID: it.id, Class: built.class, Kind: kind, Traits: built.traits, Size: cluster.Size{
		Executors: max(1, int(size("parallelism"))), Tasks: int(size("numTasks")), CPU: size("cpuLoad"), OnHeapMB: size("onHeapMemoryLoad"),
	}}
	if it.number(it.node, "parallelism") == 0 {
		it.fail(it.node, "parallelism: want at least 1")
	} else if it.number(it.node, "onHeapMemoryLoad") >= 0 {
		o.OffHeapMB = size("offHeapMemoryLoad")
	}
	if len(built.groups) > 0 {
		o.ConsumerGroup = whole(cluster.KeyConsumerGroup, object{groups: built.groups})
	}
	for key, value := range entries(it.mapping(get(it.node, "config"))) {
		trait, _ := it.digest("the setting "+it.word(key), value)
		o.Traits = append(o.Traits, trait)
	}
	slices.SortFunc(o.Traits[len(built.traits):], func(a, b cluster.Trait) int { return cmp.Compare(a.Name, b.Name) })
	return o
}

var groupings = []cluster.Grouping{cluster.All, cluster.Custom, cluster.Direct, cluster.Shuffle, cluster.LocalOrShuffle, cluster.Fields, cluster.Global, cluster.None}

func (it item) addInput(from string, o *cluster.Operator, p *part) {
	if it.isNull(get(it.node, "grouping")) {
		it.fail(it.node, "grouping is missing")
	}
	n := it.mapping(get(it.node, "grouping"), "type", "streamId", "args", "customClass")
	spelling := it.required(n, "type")
	input := cluster.Input{From: from, Stream: cmp.Or(it.word(get(n, "streamId")), "default"), Grouping: cluster.Grouping(strings.ToLower(spelling))}
	w, args := walk{file: it.file}, it.list(n, "args")
	switch {
	case !slices.Contains(groupings, input.Grouping) || spelling != strings.ToUpper(spelling):
		it.fail(n, "type: want one of %s", strings.ToUpper(fmt.Sprint(groupings)))
	case input.Grouping == cluster.Fields && len(args) == 0, input.Grouping == cluster.Custom && it.isNull(get(n, "customClass")):
		it.fail(n, "FIELDS needs args, and CUSTOM a customClass")
	case input.Grouping == cluster.Fields:
		w.each(args, w.value)
		input.Keys = w.trait("fields")
	case input.Grouping == cluster.Custom:
		built := it.object(get(n, "customClass"), objectKeys)
		input.Keys, p.refers = whole("customClass", built), append(p.refers, built.refers...)
	}
	// Storm keeps one grouping for each stream, the last.
	if i := slices.IndexFunc(o.Inputs, func(other cluster.Input) bool { return other.From == from && other.Stream == input.Stream }); i >= 0 {
		o.Inputs[i], p.groupings[i] = input, n
	} else {
		o.Inputs, p.groupings = append(o.Inputs, input), append(p.groupings, n)
	}
}

// setSystemInputsAside makes them traits, since their senders are no operators.
func (p *part) setSystemInputsAside(o *cluster.Operator) {
	for i, input := range slices.Backward(slices.Clone(o.Inputs)) {
		if cluster.IsSystemID(input.From) {
			o.Traits = append(o.Traits, whole("their inputs from Storm", object{class: string(input.Grouping), traits: []cluster.Trait{cluster.NewTrait(input.From, input.Stream), input.Keys}}))
			p.fromStorm = append(p.fromStorm, quoted(input.From), p.groupings[i])
			o.Inputs, p.groupings = slices.Delete(o.Inputs, i, i+1), slices.Delete(p.groupings, i, i+1)
		}
	}
}

func (r *reading) addSettings(d *definition) {
	isTaken := map[string]bool{}
	add := func(s cluster.Setting, p part) {
		if !isTaken[s.Name] {
			isTaken[s.Name], r.Settings, r.settings = true, append(r.Settings, s), append(r.settings, p)
		}
	}
	for _, it := range d.config.items {
		switch own := mappingOf(it.id, it.node); {
		case it.id == cluster.KeyWorkers:
			r.Workers = max(0, it.number(own, it.id))
		case it.id == cluster.KeyAckers && !it.isNull(it.node):
			r.Ackers = new(max(0, it.number(own, it.id)))
		case cluster.SizesTopology(it.id):
		case cluster.IsAddedTo(it.id) && it.node.Kind == yaml.SequenceNode:
			for _, entry := range it.node.Content {
				class := entry
				if len(entry.Content) > 0 {
					class = entry.Content[0]
				}
				trait, _ := it.digest(it.id+" "+unmask(class.Value), entry)
				add(cluster.Setting{Trait: trait, List: it.id}, part{item: item{node: entry}})
			}
		default:
			trait, found := it.digest(it.id, it.node)
			add(cluster.Setting{Trait: trait}, part{item: it})
			for i := range r.Operators {
				o := &r.Operators[i]
				o.IsConstrained = o.IsConstrained || cluster.NamesComponents(it.id) && slices.Contains(found.mentions, o.ID)
			}
		}
	}
	for _, it := range d.hooks.items {
		built := it.object(it.node, componentKeys)
		trait := whole("", built)
		trait.Name = fmt.Sprintf("%s %s-%x", cluster.WorkerHooks, built.class, trait.Written[:5])
		add(cluster.Setting{Trait: trait, List: cluster.WorkerHooks}, part{item: it, refers: built.refers})
	}
}

// findLoose also makes those loose components that refer to others a trait, since they are likely to change those.
func (j *Job) findLoose() {
	isUsed := make([]bool, len(j.built))
	for _, p := range slices.Concat(j.operators, j.settings) {
		j.use(isUsed, p.refers)
	}
	var changers []object
	for i, built := range j.built {
		if !isUsed[i] {
			if j.loose = append(j.loose, i); len(built.refers) > 0 {
				changers = append(changers, built)
			}
		}
	}
	for i := range j.Operators {
		if len(changers) > 0 && len(j.operators[i].refers) > 0 {
			j.Operators[i].Traits = append(j.Operators[i].Traits, whole("the unused components that refer to others", changers...))
		}
	}
}

func (j *Job) use(isUsed []bool, components []int) {
	for _, i := range components {
		if !isUsed[i] {
			isUsed[i] = true
			j.use(isUsed, j.built[i].refers)
		}
	}
}
