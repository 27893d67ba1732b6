package flux

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"stormbridge/cluster"
)

// MaxFileBytes is above the 3 Mi characters that Flux's parser takes.
const MaxFileBytes = 4 << 20

// file is one of a job's. Its methods record the job's first fault, and then give harmless values.
type file struct {
	*reading
	path string
}

func (f *file) fail(n *yaml.Node, format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf("%s: line %d: %s", f.path, n.Line, unmask(fmt.Sprintf(format, args...)))
	}
}

const onePlaceholder = "Flux fills only a line's last placeholder, and none with a } after it; give each a line and a string of its own"

var uncommented = regexp.MustCompile(`(?m)^[^#\n]*\$\{`)

// parse gives a tree with no alias, comment or repeated key, whose placeholders Flux will still fill once it is emitted.
func (f *file) parse(content []byte) *yaml.Node {
	text := mask(string(content))
	root, err := cluster.ParseYAML([]byte(text))
	switch {
	case isMasked(string(content)):
		f.fail(&yaml.Node{Line: 1}, "the file may not hold the text %s", maskStart)
	case err != nil && uncommented.MatchString(text):
		f.fail(&yaml.Node{Line: 1 + strings.Count(text[:uncommented.FindStringIndex(text)[0]], "\n")}, "%s (%v)", onePlaceholder, err)
	case err != nil && f.err == nil:
		f.err = fmt.Errorf("%s: %w", f.path, err)
	case root != nil:
		return f.clean(root, false)
	}
	return &yaml.Node{Kind: yaml.MappingNode, Line: 1}
}

// clean copies only what an alias repeats.
func (f *file) clean(n *yaml.Node, mustCopy bool) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return f.clean(n.Alias, true)
	} else if mustCopy = mustCopy || n.Anchor != ""; mustCopy {
		n = new(*n)
		n.Content = slices.Clone(n.Content)
	}
	isMerge := n.Tag == "!!merge"
	if n.Anchor, n.HeadComment, n.LineComment, n.FootComment = "", "", "", ""; n.Style&yaml.TaggedStyle == 0 && !isMerge {
		n.Tag = "" // It is YAML 1.2's.
	}
	for i, child := range n.Content {
		n.Content[i] = f.clean(child, mustCopy)
	}
	if n.Kind == yaml.ScalarNode {
		f.vetScalar(n)
		return n
	}
	if n.Kind == yaml.MappingNode {
		f.flatten(n)
	}
	f.layOut(n)
	return n
}

var structure = regexp.MustCompile(`[\r\n]|^\s*[&*]|\bref(list)?["']?\s*:`)

func (f *file) vetScalar(n *yaml.Node) {
	lines, isBlock := []string{n.Value}, n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
	switch {
	case n.Style == 0 && n.Value == "":
		n.Value = "~" // As a key, the emitter would put it in quotes.
	case isBlock && isMasked(n.Value):
		lines, n.Style = strings.Split(n.Value, "\n"), yaml.LiteralStyle|n.Style&yaml.TaggedStyle
	case isBlock:
		n.Style = yaml.DoubleQuotedStyle | n.Style&yaml.TaggedStyle // The emitter does not keep every block's spaces.
	}
	if !isMasked(n.Value) && !strings.Contains(n.Value, "${") {
		return
	}
	if slices.ContainsFunc(lines, func(line string) bool { return !fitsOneLine(line) }) {
		f.fail(n, onePlaceholder)
	}
	replaceMasked(n.Value, func(name string) string {
		filling, err := f.filter.fill(name)
		if f.Placeholders[name] = filling; err != nil {
			f.fail(n, "%v", err)
		} else if strings.ContainsAny(filling.value, "\r\n") || n.Style == 0 && structure.MatchString(filling.value) {
			f.fail(n, "the value of ${%s} has a line break, an anchor or a reference, which would not survive a merge; move that into the file", name)
		}
		return ""
	})
}

// flatten applies merge keys, and lets the last of a repeated key win, as Flux's parser does.
func (f *file) flatten(n *yaml.Node) {
	pairs, indexOf := n.Content[:0:0], map[string]int{}
	put := func(key, value *yaml.Node, replaces bool) {
		if key.Kind != yaml.ScalarNode {
			f.fail(key, "a key must be a plain value")
		} else if index, isRepeated := indexOf[f.filled(key)]; !isRepeated {
			indexOf[f.filled(key)], pairs = len(pairs), append(pairs, key, value)
		} else if first, second := f.meaning(pairs[index]), f.meaning(key); first != second {
			f.fail(key, "two keys that are spelled %s have different types", key.Value)
		} else if replaces {
			pairs[index+1] = value
		}
	}
	for key, value := range entries(n) {
		if key.Tag != "!!merge" {
			put(key, value, true)
			continue
		}
		merged := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			merged = value.Content
		}
		for _, other := range merged {
			for key, value := range entries(f.mapping(other)) {
				put(key, value, false)
			}
		}
	}
	n.Content = pairs
}

// layOut puts each value on a line of its own, but for a list in brackets whose placeholder may bring several items.
func (f *file) layOut(n *yaml.Node) {
	wasFlow := n.Style&yaml.FlowStyle != 0
	if n.Style &^= yaml.FlowStyle; !wasFlow {
		return
	}
	var line strings.Builder
	var bare []*yaml.Node
	fits := n.Kind == yaml.SequenceNode
	for _, item := range n.Content {
		if line.WriteString(item.Value + " "); item.Style == 0 && isMasked(item.Value) {
			bare = append(bare, item)
		}
		fits = fits && item.Kind == yaml.ScalarNode
	}
	if len(bare) > 0 && fits && fitsOneLine(line.String()) {
		n.Style |= yaml.FlowStyle
	} else if i := slices.IndexFunc(bare, func(item *yaml.Node) bool { return f.meaning(item).kind == spelled }); i >= 0 {
		f.fail(bare[i], "%s brings YAML of its own into brackets that hold other placeholders or objects; give it a list of its own", bare[i].Value)
	}
}

func (f *file) filled(n *yaml.Node) string {
	return replaceMasked(n.Value, func(name string) string { return f.Placeholders[name].value })
}

type scalar struct {
	kind  kind
	value string
}

func (f *file) meaning(n *yaml.Node) (s scalar) {
	s.kind, s.value = meaning(n, f.filled(n))
	return s
}

func (f *file) isNull(n *yaml.Node) bool {
	return n == nil || n.Kind == yaml.ScalarNode && f.meaning(n).kind == null
}

// mapping takes a null for an empty one. Any keys that are given are the only ones allowed.
func (f *file) mapping(n *yaml.Node, keys ...string) *yaml.Node {
	if f.isNull(n) {
		return &yaml.Node{}
	} else if n.Kind != yaml.MappingNode {
		f.fail(n, "want lines of `name: value`")
		return &yaml.Node{Line: n.Line}
	}
	for key := range entries(n) {
		if len(keys) > 0 && !slices.Contains(keys, key.Value) {
			f.fail(key, "Flux has no key %q here, but only %s", key.Value, strings.Join(keys, ", "))
		}
	}
	return n
}

func (f *file) list(parent *yaml.Node, key string) []*yaml.Node {
	n := get(parent, key)
	if f.isNull(n) {
		return nil
	} else if n.Kind != yaml.SequenceNode {
		f.fail(n, "%s: want a list", key)
		return nil
	}
	return n.Content
}

// word is a value that Flux takes as text whatever it looks like, such as an id. It is "" if there is none.
func (f *file) word(n *yaml.Node) string {
	if f.isNull(n) {
		return ""
	}
	word := f.filled(n)
	if n.Kind != yaml.ScalarNode {
		f.fail(n, "want one value, not a list or an object")
	} else if strings.Contains(word, "${") || isMasked(n.Value) && f.meaning(n).kind == spelled {
		f.fail(n, "the merge needs a plain value for %s, and the filter has none", n.Value)
	}
	return word
}

func (f *file) required(parent *yaml.Node, key string) string {
	word := f.word(get(parent, key))
	if word == "" {
		f.fail(parent, "%s is missing", key)
	}
	return word
}

// number is -1 if there is none, as in Flux.
func (f *file) number(parent *yaml.Node, key string) int {
	n := get(parent, key)
	if f.isNull(n) {
		return -1
	}
	kind, digits := typed(strings.TrimSpace(f.word(n)))
	number, err := strconv.Atoi(digits)
	if kind != integer || err != nil || number > math.MaxInt32 {
		f.fail(n, "%s: want a whole number", key)
	}
	return max(-1, number)
}

func (f *file) flag(parent *yaml.Node, key string) bool {
	n := get(parent, key)
	kind, value := typed(strings.ToLower(f.word(n)))
	if kind != boolean && kind != null {
		f.fail(n, "%s: want true or false", key)
	}
	return value == "true"
}

func entries(mapping *yaml.Node) func(yield func(key, value *yaml.Node) bool) {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; i+1 < len(mapping.Content) && yield(mapping.Content[i], mapping.Content[i+1]); {
			i += 2
		}
	}
}

func get(mapping *yaml.Node, key string) *yaml.Node {
	for k, value := range entries(mapping) {
		if k.Value == key {
			return value
		}
	}
	return nil
}
