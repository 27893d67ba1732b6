package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errEmpty = errors.New("is empty")

// ReadSnapshot reads a snapshot file, JSON or YAML. Errors begin with the name.
func ReadSnapshot(name string, file io.Reader) (*Snapshot, error) {
	snapshot, err := readSnapshot(name, file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return snapshot, nil
}

func readSnapshot(name string, file io.Reader) (*Snapshot, error) {
	text, err := ReadText(file, MaxSnapshotBytes)
	if err != nil {
		return nil, err
	}
	isJSON := strings.EqualFold(filepath.Ext(name), ".json") || !IsYAMLName(name) && bytes.HasPrefix(bytes.TrimSpace(text), []byte("{"))
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errEmpty
	}
	if !isJSON {
		if text, err = yamlToJSON(text); err != nil {
			return nil, err
		}
	}
	snapshot, err := DecodeSnapshot(text)
	if err != nil {
		return nil, err
	}
	return snapshot, firstError(snapshot.DropBadSettings()...)
}

// IsYAMLName reports whether a file's name asks for YAML.
func IsYAMLName(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return extension == ".yaml" || extension == ".yml"
}

// ReadText reads a file that people edit, as UTF-8 unless a byte order mark says otherwise.
func ReadText(file io.Reader, maxBytes int) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(file, int64(maxBytes)+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxBytes {
		return nil, fmt.Errorf("is past the limit of %d MiB", maxBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}

// DecodeSnapshot reads and validates JSON. The caller decides what DropBadSettings' findings mean.
func DecodeSnapshot(text []byte) (*Snapshot, error) {
	// A value takes up to a hundred times the memory of its text, so this cannot wait for Validate.
	const mostValues, mostMaps = 5_000_000, 500_000
	if bytes.Count(text, []byte(",")) > mostValues || bytes.Count(text, []byte("{")) > mostMaps {
		return nil, fmt.Errorf("is past the limit of %d values, or %d maps", mostValues, mostMaps)
	}
	snapshot := &Snapshot{Rules: RulesDefault}
	if err := json.Unmarshal(text, snapshot, json.RejectUnknownMembers(true), asPeopleType); err != nil {
		// A later format may well have fields that this one lacks, and then the version is the cause.
		var header struct {
			Format int `json:"format"`
		}
		if json.Unmarshal(text, &header) == nil && header.Format > Format {
			return nil, (&Snapshot{Format: header.Format}).Validate()
		}
		return nil, describeJSONError(text, err)
	}
	return snapshot, snapshot.Validate()
}

// WriteJSON writes a snapshot or a plan, with map keys in order so that equal values give equal bytes.
func WriteJSON(out io.Writer, value any) error {
	return json.MarshalEncode(jsontext.NewEncoder(out, jsontext.AllowInvalidUTF8(true)), value, json.Deterministic(true))
}

// missingCount marks a required count that the file left out.
const missingCount = -1 << 31

// UnmarshalJSONFrom fills in the defaults of fields that are left out.
func (s *Supervisor) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	type plain Supervisor
	*s = Supervisor{CPU: DefaultSupervisorCPU, MemoryMB: DefaultSupervisorMemoryMB}
	return json.UnmarshalDecode(decoder, (*plain)(s))
}

// UnmarshalJSONFrom fills in the defaults of fields that are left out.
func (c *Component) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	type plain Component
	*c = Component{Kind: Bolt, Executors: missingCount, CPU: DefaultExecutorCPU, OnHeapMB: DefaultExecutorOnHeapMB}
	return json.UnmarshalDecode(decoder, (*plain)(c))
}

// UnmarshalJSONFrom fills in the defaults of fields that are left out.
func (s *Stream) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	type plain Stream
	*s = Stream{Name: "default", Grouping: Shuffle}
	return json.UnmarshalDecode(decoder, (*plain)(s))
}

// UnmarshalJSONFrom takes one number or a list.
func (p *PerExecutor) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if kind := decoder.PeekKind(); kind == '[' || kind == 'n' {
		return json.UnmarshalDecode(decoder, (*[]float64)(p))
	}
	*p = PerExecutor{0}
	return json.UnmarshalDecode(decoder, &(*p)[0])
}

// MarshalJSONTo writes a figure that all executors share as one number.
func (p PerExecutor) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if len(p) == 1 {
		return json.MarshalEncode(encoder, p[0])
	}
	return json.MarshalEncode(encoder, []float64(p))
}
