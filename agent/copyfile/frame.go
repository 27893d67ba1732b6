// Package copyfile keeps one copy of a task's state on disk: a log of checksummed frames, which are the same on the
// wire. docs/backup.md has the format.
package copyfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"math"
)

// Position names a frame, and the state that it leaves. The zero value is that of an empty copy.
type Position struct {
	// Writer is random for each start of a task. Seq goes on from one start to the next.
	Writer, Seq uint64
}

func (p Position) String() string { return fmt.Sprint(p.Writer, ".", p.Seq) }

// ParsePosition reads what String gives.
func ParsePosition(text string) (p Position, err error) {
	if _, err = fmt.Sscanf(text, "%d.%d", &p.Writer, &p.Seq); err != nil {
		return p, fmt.Errorf("%q is not a position", text)
	}
	return p, nil
}

// Kind is what a frame does.
type Kind byte

// A Prepare holds changes. A Commit makes those before it final, with any of its own, and a Rollback drops them.
const (
	Prepare Kind = 1 + iota
	Commit
	Rollback
)

const (
	// A frame begins with the length of its entries, its kind and its position, and ends with a CRC-32 of all that.
	headBytes, sumBytes = 4 + 1 + 8 + 8, 4
	// MaxFrameBytes leaves room for the largest key and value that a task may put, after a usual frame's worth of others.
	MaxFrameBytes = 160 << 20
	// deleted stands for the length of a value that is gone.
	deleted = math.MaxUint32
)

var order = binary.BigEndian

// ErrBadFrame is for bytes that are not a whole and sound frame.
var ErrBadFrame = errors.New("a frame is cut short or does not match its checksum")

// Frame has been checked.
type Frame []byte

// Entry is a change to one key.
type Entry struct {
	Key []byte
	// Value is nil if the key is deleted.
	Value []byte
}

// NewFrame encodes one.
func NewFrame(kind Kind, position Position, entries ...Entry) Frame {
	frame := make(Frame, headBytes)
	for _, entry := range entries {
		frame = entry.appendTo(frame)
	}
	return seal(frame, kind, position)
}

func (e Entry) appendTo(frame []byte) []byte {
	frame = append(order.AppendUint32(frame, uint32(len(e.Key))), e.Key...)
	if e.Value == nil {
		return order.AppendUint32(frame, deleted)
	}
	return append(order.AppendUint32(frame, uint32(len(e.Value))), e.Value...)
}

// seal finishes a frame whose entries follow room for its head.
func seal(frame []byte, kind Kind, position Position) Frame {
	order.AppendUint64(order.AppendUint64(append(order.AppendUint32(frame[:0], uint32(len(frame)-headBytes)), byte(kind)), position.Writer), position.Seq)
	return order.AppendUint32(frame, crc32.ChecksumIEEE(frame))
}

// Kind needs only the frame's head, as do Position and size.
func (f Frame) Kind() Kind { return Kind(f[4]) }

// Position is the frame's.
func (f Frame) Position() Position { return Position{order.Uint64(f[5:]), order.Uint64(f[13:])} }

func (f Frame) size() int64 { return headBytes + int64(order.Uint32(f)) + sumBytes }

// Entries are views of the frame.
func (f Frame) Entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) { f.walk(yield) }
}

// walk reports whether the entries fill the frame exactly.
func (f Frame) walk(yield func(Entry) bool) bool {
	rest, isWhole := []byte(f[headBytes:len(f)-sumBytes]), true
	next := func(mayBeDeleted bool) (field []byte) {
		if isWhole = isWhole && len(rest) >= 4; !isWhole {
			return nil
		}
		length := int64(order.Uint32(rest))
		if rest = rest[4:]; mayBeDeleted && length == deleted {
			return nil
		}
		if isWhole = length <= int64(len(rest)); isWhole {
			field, rest = rest[:length], rest[length:]
		}
		return field
	}
	for len(rest) > 0 {
		if entry := (Entry{next(false), next(true)}); !isWhole || !yield(entry) {
			return false
		}
	}
	return true
}

// Frames reads to the end or the first error. A frame lasts until the next is read.
func Frames(from io.Reader) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		for buffer := new(bytes.Buffer); ; {
			frame, err := readFrame(from, buffer)
			if err == io.EOF || !yield(frame, err) || err != nil { //nolint:errorlint // Only a clean end gives io.EOF itself.
				return
			}
		}
	}
}

// readFrame lets the buffer grow as bytes come, so that a false length costs no memory.
func readFrame(from io.Reader, buffer *bytes.Buffer) (Frame, error) {
	buffer.Reset()
	_, err := io.CopyN(buffer, from, headBytes)
	if buffer.Len() == 0 {
		return nil, err
	}
	if err == nil {
		size := Frame(buffer.Bytes()).size()
		if size > MaxFrameBytes {
			return nil, fmt.Errorf("%w: it is past the limit of %d MiB", ErrBadFrame, MaxFrameBytes>>20)
		}
		_, err = io.CopyN(buffer, from, size-headBytes)
	}
	if errors.Is(err, io.EOF) {
		return nil, ErrBadFrame
	} else if err != nil {
		return nil, err
	}
	frame := Frame(buffer.Bytes())
	end := len(frame) - sumBytes
	if crc32.ChecksumIEEE(frame[:end]) != order.Uint32(frame[end:]) || frame.Kind() < Prepare || frame.Kind() > Rollback || !frame.walk(func(Entry) bool { return true }) {
		return nil, ErrBadFrame
	}
	return frame, nil
}
