package flux

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"stormbridge/cluster"
)

// item is an entry of a section, with the file that it stands in.
type item struct {
	*file
	id   string
	node *yaml.Node
	// key is set for a setting.
	key *yaml.Node
}

// section keeps its items in the order in which their ids first came.
type section struct {
	items   []item
	indexOf map[string]int
}

func (s *section) put(it item, overrides bool) {
	if s.indexOf == nil {
		s.indexOf = map[string]int{}
	}
	if index, isThere := s.indexOf[it.id]; !isThere {
		s.indexOf[it.id], s.items = len(s.items), append(s.items, it)
	} else if overrides {
		s.items[index] = it
	}
}

// definition is a job's file with its includes, joined as FluxParser#processIncludes does.
type definition struct {
	name                                     string
	config, components, spouts, bolts, hooks section
	streams                                  []item
}

var topKeys = []string{"name", "config", "components", "spouts", "bolts", "streams", "workerHooks", "includes", "topologySource"}

func (d *definition) add(f *file, root *yaml.Node, overrides bool) {
	if name := f.word(get(root, "name")); name != "" && (d.name == "" || overrides) {
		d.name = name
	}
	for key, value := range entries(f.mapping(get(root, "config"))) {
		d.config.put(item{f, f.word(key), value, key}, overrides)
	}
	d.components.add(f, f.list(root, "components"), overrides)
	d.spouts.add(f, f.list(root, "spouts"), overrides)
	d.bolts.add(f, f.list(root, "bolts"), overrides)
	for _, n := range f.list(root, "streams") {
		d.streams = append(d.streams, item{file: f, node: n})
	}
}

func (s *section) add(f *file, nodes []*yaml.Node, overrides bool) {
	lines := make(map[string]int, len(nodes))
	for _, n := range nodes {
		id := f.required(f.mapping(n), "id")
		if line, isRepeated := lines[id]; isRepeated {
			f.fail(n, "the id %s is on line %d too, and Flux would drop that one", id, line)
		}
		lines[id] = n.Line
		s.put(item{file: f, id: id, node: n}, overrides)
	}
}

func (r *reading) define(path string, content []byte) (d definition, top item) {
	f := &file{reading: r, path: path}
	root := f.mapping(f.parse(content), topKeys...)
	if source := get(root, "topologySource"); !f.isNull(source) {
		f.fail(source, "a topologySource builds its graph in Java; run Flux under stormbridge.merge.Capture, and merge the jars that this leaves")
	}
	d.add(f, root, false)
	d.hooks.add(f, f.list(root, "workerHooks"), false)
	for _, include := range f.list(root, "includes") {
		included, itsRoot := f.include(include, []string{absolute(path)})
		if r.err != nil {
			break
		}
		d.add(included, itsRoot, f.flag(include, "override"))
		if len(included.list(itsRoot, "includes"))+len(included.list(itsRoot, "workerHooks")) > 0 {
			r.Notes = append(r.Notes, included.path+" is included, so its own includes and workerHooks are ignored, as in Flux")
		}
	}
	return d, item{file: f, node: root}
}

// include reads a file, and follows that one's includes only to find a loop.
func (f *file) include(n *yaml.Node, chain []string) (included *file, root *yaml.Node) {
	n = f.mapping(n, "file", "resource", "override")
	name, isNested := f.required(n, "file"), len(chain) > 1
	find := f.findFile
	if f.flag(n, "resource") {
		find = f.findResource
	}
	found, content, err := find(name)
	if slices.Contains(chain, absolute(found)) && err == nil {
		f.fail(n, "the includes make a loop: %s is included from within itself", found)
	} else if err != nil && !isNested {
		f.fail(n, "cannot include %s: %v", name, err)
	}
	if f.err != nil || err != nil || isNested && slices.Contains(f.Files, found) {
		return nil, nil
	}
	included, f.Files = &file{reading: f.reading, path: found}, append(f.Files, found)
	root = included.mapping(included.parse(content), topKeys...)
	for _, nested := range included.list(root, "includes") {
		included.include(nested, append(slices.Clip(chain), absolute(found)))
	}
	return included, root
}

func absolute(path string) string {
	resolved, _ := filepath.Abs(path) // It is only compared.
	return resolved
}

// findFile looks in the working folder, as Flux does, and beside the including file, where Flux may be run from.
func (f *file) findFile(name string) (found string, content []byte, err error) {
	content, err = ReadFile(name)
	beside := filepath.Join(filepath.Dir(f.path), name)
	if filepath.IsAbs(name) || beside == filepath.Clean(name) {
		return name, content, err
	}
	switch other, otherErr := ReadFile(beside); {
	case errors.Is(err, fs.ErrNotExist) && !errors.Is(otherErr, fs.ErrNotExist):
		return beside, other, otherErr
	case err == nil && otherErr == nil && !bytes.Equal(content, other):
		return name, nil, fmt.Errorf("%s differs from it, and either could be meant; give its whole path", beside)
	}
	return name, content, err
}

func (f *file) findResource(name string) (found string, content []byte, err error) {
	if !strings.HasPrefix(name, "/") {
		name = "/org/apache/storm/flux/parser/" + name
	}
	for _, entry := range f.classpath {
		if content, err = read(entry.Open(path.Clean(name)[1:])); !errors.Is(err, fs.ErrNotExist) {
			return filepath.Join(entry.Path, name), content, err
		}
	}
	return "", nil, errors.New("it is a resource, and no jar or folder of --classpath has it")
}

// ReadFile reads a text of at most MaxFileBytes.
func ReadFile(path string) ([]byte, error) { return read(os.Open(path)) }

func read(opened fs.File, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return cluster.ReadText(opened, MaxFileBytes)
}
