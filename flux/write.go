package flux

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/policy/merge"
)

// MaxCharacters is the most that Flux's parser reads.
const MaxCharacters = 3 << 20

// Unfilled lists the placeholders that have no value. It fails if one has two, since the merged file is filled only once.
func Unfilled(jobs []*Job) (names []string, err error) {
	firstUser := map[string]*Job{}
	for _, job := range jobs {
		for _, name := range slices.Sorted(maps.Keys(job.Placeholders)) {
			if first := firstUser[name]; first == nil {
				if firstUser[name] = job; !job.Placeholders[name].IsFilled {
					names = append(names, "${"+name+"}")
				}
			} else if first.Placeholders[name] != job.Placeholders[name] {
				err = errors.Join(err, fmt.Errorf("${%s} differs between %s and %s, and the merged file is filled from one filter; rename it in one of them", name, first.Files[0], job.Files[0]))
			}
		}
	}
	slices.Sort(names)
	return names, err
}

// Write gives the Flux file of a merge of these jobs, in the same order.
func Write(name string, m *merge.Merged, jobs []*Job) ([]byte, error) {
	w := writer{jobs: jobs, isUsed: make([][]bool, len(jobs)), sections: map[string][]*yaml.Node{}}
	for i, job := range jobs {
		w.isUsed[i] = make([]bool, len(job.built))
		job.use(w.isUsed[i], job.loose)
	}
	head := mappingOf("name", quoted(name))
	head.HeadComment = "Made by `stormbridge merge`. Change the jobs' own files, and run that again."
	set(head, "config", w.config(m))
	for _, n := range m.Nodes {
		w.addOperator(n)
	}
	for _, i := range m.ByName() {
		for k, it := range jobs[i].components.items {
			if w.isUsed[i][k] {
				w.add("components", withID(jobs[i].Name+"."+it.id, it.node))
			}
		}
	}
	return w.emit(head)
}

type writer struct {
	jobs []*Job
	// isUsed is by job and component.
	isUsed   [][]bool
	sections map[string][]*yaml.Node
	// plainStreams have only a type. They are most of a file's lines, and need no emitter.
	plainStreams []byte
}

func (w *writer) add(section string, n *yaml.Node) {
	w.sections[section] = append(w.sections[section], n)
}

func (w *writer) config(m *merge.Merged) *yaml.Node {
	config := mappingOf(cluster.KeyWorkers, plain(strconv.Itoa(m.Workers)))
	if m.Ackers != nil {
		set(config, cluster.KeyAckers, plain(strconv.Itoa(*m.Ackers)))
	}
	for _, chosen := range m.Settings {
		job := w.jobs[chosen.Job]
		p, list := job.settings[chosen.Setting], job.Settings[chosen.Setting].List
		switch job.use(w.isUsed[chosen.Job], p.refers); list {
		case "":
			config.Content = append(config.Content, p.key, p.node)
		case cluster.WorkerHooks:
			w.add(list, withID(job.Name+"."+p.id, p.node))
		default:
			if get(config, list) == nil {
				set(config, list, &yaml.Node{Kind: yaml.SequenceNode})
			}
			get(config, list).Content = append(get(config, list).Content, p.node)
		}
	}
	return config
}

func (w *writer) addOperator(n *merge.Node) {
	job := w.jobs[n.Members[0].Job]
	o, p := &job.Operators[n.Members[0].Operator], job.operators[n.Members[0].Operator]
	job.use(w.isUsed[n.Members[0].Job], p.refers)
	copied := withID(n.Name, p.node)
	if n.Size != o.Size {
		if n.OffHeapMB > 0 { // Flux ignores it alone.
			n = new(*n)
			n.OnHeapMB = cmp.Or(n.OnHeapMB, cluster.DefaultExecutorOnHeapMB)
		}
		for i, size := range []float64{float64(n.Executors), float64(n.Tasks), n.CPU, n.OnHeapMB, n.OffHeapMB} {
			if size > 0 || get(copied, sizeKeys[i]) != nil {
				set(copied, sizeKeys[i], plain(strconv.Itoa(cmp.Or(int(size), -1))))
			}
		}
	}
	w.add(string(o.Kind)+"s", copied)
	addStream := func(from, grouping *yaml.Node) {
		w.add("streams", &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{plain("from"), from, plain("to"), quoted(n.Name), plain("grouping"), grouping}})
	}
	for i, sender := range n.Senders {
		if grouping := p.groupings[i]; len(grouping.Content) > 2 || isMasked(grouping.Content[1].Value) {
			addStream(quoted(sender.Name), grouping)
		} else { // Go's escapes are all YAML's too.
			w.plainStreams = fmt.Appendf(w.plainStreams, "- {from: %q, to: %q, grouping: {type: %s}}\n", sender.Name, n.Name, grouping.Content[1].Value)
		}
	}
	for pair := range slices.Chunk(p.fromStorm, 2) {
		addStream(pair[0], pair[1])
	}
}

// emit goes in pieces, since the emitter is the slowest step of a merge.
func (w *writer) emit(head *yaml.Node) ([]byte, error) {
	const itemsPerPiece = 16
	titles, pieces := []string{""}, []*yaml.Node{head}
	for _, section := range []string{"components", "spouts", "bolts", cluster.WorkerHooks, "streams"} {
		title := "\n" + section + ":\n"
		for items := range slices.Chunk(w.sections[section], itemsPerPiece) {
			titles, pieces, title = append(titles, title), append(pieces, &yaml.Node{Kind: yaml.SequenceNode, Content: items}), ""
		}
	}
	texts, errs := make([][]byte, len(pieces)), make([]error, len(pieces))
	parallel.Do(len(pieces), func(i int) {
		var out strings.Builder
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		errs[i] = errors.Join(encoder.Encode(pieces[i]), encoder.Close())
		texts[i] = []byte(titles[i] + unmask(out.String()))
	})
	if len(w.sections["streams"]) == 0 && len(w.plainStreams) > 0 {
		texts = append(texts, []byte("\nstreams:\n"))
	}
	return bytes.Join(append(texts, w.plainStreams), nil), errors.Join(errs...)
}

func plain(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

func quoted(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: value, Style: yaml.DoubleQuotedStyle}
}

func mappingOf(key string, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{plain(key), value}}
}

func set(mapping *yaml.Node, key string, value *yaml.Node) {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			mapping.Content[i+1] = value
			return
		}
	}
	mapping.Content = append(mapping.Content, plain(key), value)
}

func withID(id string, n *yaml.Node) *yaml.Node {
	copied := &yaml.Node{Kind: yaml.MappingNode, Content: slices.Clone(n.Content)}
	set(copied, "id", quoted(id))
	return copied
}
