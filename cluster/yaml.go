package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"
)

// These are lower than the limits on JSON, since YAML's tree takes some 50 times the size of its text.
const maxYAMLBytes, mostSnapshotYAMLValues = 16 << 20, 3_000_000

// textFields hold names. People leave them unquoted, and `rack: 01` must stay "01".
var textFields = []string{"id", "name", "host", "rack", "from", "to", "supervisor"}

// yamlToJSON lets one decoder, with one set of defaults and messages, read both forms.
func yamlToJSON(text []byte) ([]byte, error) {
	if len(text) > maxYAMLBytes {
		return nil, fmt.Errorf("is past the limit of %d MiB for YAML; use JSON", maxYAMLBytes>>20)
	}
	root, err := parseYAML(text, mostSnapshotYAMLValues)
	if err != nil {
		return nil, err
	}
	if root == nil {
		return nil, errEmpty
	}
	if err := keepAsTyped(root, ""); err != nil {
		return nil, err
	}
	var value any
	if err := root.Decode(&value); err != nil {
		return nil, yamlError(err)
	}
	return json.Marshal(value, json.Deterministic(true))
}

// The library takes quadratic time over the keys of one map.
const mostYAMLLevels, mostYAMLKeys = 100, 5000

// ParseYAML returns the root of a file's one document, or nil if it has none.
func ParseYAML(text []byte) (*yaml.Node, error) { return parseYAML(text, 1_000_000) }

func parseYAML(text []byte, mostValues int) (*yaml.Node, error) {
	size := yamlSize{mostValues: mostValues}
	// This much shows before the tree is built.
	if bytes.Count(text, []byte(","))+bytes.Count(text, []byte("- "))+bytes.Count(text, []byte(": ")) > mostValues {
		return nil, size.refusal()
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, size.add(root, 0)
		case err != nil:
			return nil, fmt.Errorf("%w%s", yamlError(err), likelyCause(text))
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("line %d: a second YAML document starts here; the file must hold one", document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// yamlSize counts what aliases stand for, since they let a small file mean a huge one.
type yamlSize struct{ mostValues, values, bytes int }

func (s *yamlSize) refusal() error {
	return fmt.Errorf("with its aliases spelled out, it is past the limit of %d values, %d levels or %d MiB", s.mostValues, mostYAMLLevels, maxYAMLBytes>>20)
}

func (s *yamlSize) add(node *yaml.Node, level int) error {
	if node == nil {
		return nil
	}
	if s.values, s.bytes = s.values+1, s.bytes+len(node.Value); s.values > s.mostValues || s.bytes > maxYAMLBytes || level > mostYAMLLevels {
		return s.refusal()
	}
	if node.Kind == yaml.MappingNode && len(node.Content) > 2*mostYAMLKeys {
		return fmt.Errorf("line %d: %d keys in one map is past the limit of %d", node.Line, len(node.Content)/2, mostYAMLKeys)
	}
	err := s.add(node.Alias, level+1)
	for i := 0; err == nil && i < len(node.Content); i++ {
		err = s.add(node.Content[i], level+1)
	}
	return err
}

// likelyCause names what the parser's message does not.
func likelyCause(text []byte) string {
	for number, line := range bytes.Split(text, []byte("\n")) {
		switch line = bytes.TrimLeft(line, " "); {
		case bytes.HasPrefix(line, []byte("\t")):
			return fmt.Sprintf("; line %d is indented with a tab, and YAML wants spaces", number+1)
		case bytes.HasPrefix(line, []byte("```")):
			return fmt.Sprintf("; line %d is a Markdown fence, so remove it", number+1)
		case bytes.Contains(line, []byte("\u00a0")):
			return fmt.Sprintf("; line %d has a non-breaking space", number+1)
		}
	}
	return ""
}

func yamlError(err error) error {
	if typeError, ok := errors.AsType[*yaml.TypeError](err); ok {
		return errors.New(typeError.Errors[0])
	}
	if strings.Contains(err.Error(), "unknown anchor") { // The library quotes it, and it is likely to be a password.
		return errors.New("not valid YAML: a value that starts with * names no anchor; put it in quotes")
	}
	return fmt.Errorf("not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
}

// keepAsTyped stops YAML from turning keys and names into numbers or dates.
func keepAsTyped(node *yaml.Node, parentKey string) error {
	if node.Kind != yaml.MappingNode {
		for _, child := range node.Content {
			if err := keepAsTyped(child, ""); err != nil {
				return err
			}
		}
		return nil
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if key.Kind != yaml.ScalarNode {
			return fmt.Errorf("line %d: a key must be plain text", key.Line)
		}
		if key.Tag != "!!merge" {
			key.Tag = "!!str"
		}
		switch isText := parentKey == "meta" || slices.Contains(textFields, key.Value); {
		case value.Kind != yaml.ScalarNode || value.Tag == "!!null":
		case isText:
			value.Tag = "!!str"
		case value.Tag == "!!float" && strings.ContainsAny(value.Value, "nN"):
			return fmt.Errorf("line %d: %s: want a finite number, got %s", value.Line, key.Value, value.Value)
		case key.Value == "blacklisted":
			var flag bool // Only a typed target takes YAML 1.1's yes and no, which Storm's own files use.
			if value.Decode(&flag) == nil {
				value.Tag, value.Value = "!!bool", fmt.Sprint(flag)
			}
		}
		if err := keepAsTyped(value, key.Value); err != nil {
			return err
		}
	}
	return nil
}

// WriteYAML writes a snapshot for people to edit, with its innermost lists and maps on one line.
func WriteYAML(out io.Writer, snapshot *Snapshot) error {
	var text bytes.Buffer
	if err := WriteJSON(&text, snapshot); err != nil {
		return err
	}
	root, err := parseYAML(text.Bytes(), mostSnapshotYAMLValues)
	if err != nil {
		return fmt.Errorf("the snapshot is too large for YAML, so save it as JSON: %w", err)
	}
	restyle(root, 0)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(root), encoder.Close())
}

func restyle(node *yaml.Node, depth int) {
	const componentDepth = 4
	node.Style = 0
	if node.Kind != yaml.ScalarNode && (depth >= componentDepth || depth == 3 && node.Kind == yaml.SequenceNode &&
		len(node.Content) > 0 && node.Content[0].Kind == yaml.ScalarNode) {
		node.Style = yaml.FlowStyle
	}
	for _, child := range node.Content {
		restyle(child, depth+1)
	}
}
