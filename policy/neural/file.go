package neural

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	fileFormat = 1
	// MaxFileBytes is far above any model or checkpoint of ours.
	MaxFileBytes = 32 << 20
)

// Floats are written as the Base64 of their little-endian bits.
type Floats []float32

// MarshalText implements encoding.TextMarshaler.
func (f Floats) MarshalText() ([]byte, error) {
	bits, err := binary.Append(nil, binary.LittleEndian, []float32(f))
	return base64.StdEncoding.AppendEncode(nil, bits), err
}

// UnmarshalText refuses all but finite numbers.
func (f *Floats) UnmarshalText(text []byte) error {
	bits, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	*f = make(Floats, len(bits)/4)
	if _, err := binary.Decode(bits, binary.LittleEndian, []float32(*f)); err != nil {
		return err
	}
	if slices.ContainsFunc(*f, func(value float32) bool { return math.IsNaN(float64(value * 0)) }) {
		return errors.New("a number is not finite")
	}
	return nil
}

// envelope is a file. Its sum is that of the content's canonical form, so that an editor's spacing does no harm.
type envelope struct {
	Format  int            `json:"format"`
	Kind    string         `json:"kind"`
	SHA256  string         `json:"sha256"`
	Content jsontext.Value `json:"content"`
}

func (e *envelope) sum() (string, error) {
	canonical := e.Content.Clone()
	err := canonical.Canonicalize()
	return fmt.Sprintf("%x", sha256.Sum256(canonical)), err
}

// Encode gives the file of a model or a checkpoint.
func Encode(kind string, content any) (file []byte, err error) {
	e := envelope{Format: fileFormat, Kind: kind}
	if e.Content, err = json.Marshal(content); err != nil {
		return nil, err
	}
	if e.SHA256, err = e.sum(); err != nil {
		return nil, err
	}
	file, err = json.Marshal(e, jsontext.WithIndent(" "))
	return append(file, '\n'), err
}

// Decode reads such a file. An error goes on from the file's name.
func Decode(file io.Reader, kind string, content any) error {
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, MaxFileBytes+1), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	if len(text) > MaxFileBytes {
		return fmt.Errorf("is larger than %d MB, which no %s is", MaxFileBytes>>20, kind)
	}
	var e envelope
	switch err := json.Unmarshal(text, &e); {
	case err != nil:
		return fmt.Errorf("is no %s, or is cut short or damaged: %w", kind, err)
	case e.Kind == "":
		return fmt.Errorf("is no %s", kind)
	case e.Format != fileFormat:
		return fmt.Errorf("has format %d, and this stormbridge reads %d", e.Format, fileFormat)
	case e.Kind != kind:
		return fmt.Errorf("is of the kind %q, and no %s", e.Kind, kind)
	}
	if sum, err := e.sum(); err != nil || sum != e.SHA256 {
		return errors.New("is damaged: its content does not match its checksum")
	}
	if err := json.Unmarshal(e.Content, content, json.RejectUnknownMembers(true)); err != nil {
		return fmt.Errorf("does not match this stormbridge: %w", err)
	}
	return nil
}

// Fits says why a file's layers and weights are not those of a shape.
func (s Shape) Fits(layers Shape, weights []float32) error {
	if len(layers) != len(s) {
		return fmt.Errorf("does not match this stormbridge: it has %d layers, and needs %d", len(layers), len(s))
	}
	for i, want := range s {
		if got := layers[i]; got.Name != want.Name || got.In != want.In || got.Out != want.Out {
			return fmt.Errorf("does not match this stormbridge: it has the layer %q of %d by %d, in place of %q of %d by %d", got.Name, got.In, got.Out, want.Name, want.In, want.Out)
		}
	}
	if len(weights) != s.Size() {
		return fmt.Errorf("is damaged: it has %d weights, and its layers need %d", len(weights), s.Size())
	}
	return nil
}
