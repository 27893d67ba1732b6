package copyfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// What a copy can refuse with.
var (
	ErrAbsent     = errors.New("there is no copy")
	ErrSuperseded = errors.New("a later epoch has fenced the copy")
	ErrElsewhere  = errors.New("the copy is at another position")
	ErrDamaged    = errors.New("is damaged, and has been set aside")
)

// The endings of a copy's file, of one that was found damaged, and of one that is being written.
const (
	Suffix        = ".copy"
	DamagedSuffix = ".damaged"
	PartialSuffix = ".partial"
)

// Copy is the place of one file, which may be absent. It is safe for concurrent use.
type Copy struct {
	stem string

	mu sync.Mutex
	// loaded is nil until the file has been read, and while there is none.
	*loaded
	touchedAt time.Time
}

// loaded is replaced whenever the file is.
type loaded struct {
	header
	label []byte
	// marks has where the last frames end, so that a holder that is a little behind needs only those after it.
	marks []mark
	// writtenIn is the epoch of the last frame, or 0 if that came before this process.
	writtenIn uint64
}

type mark struct {
	Position
	end int64
}

const keptMarks = 1024

// At takes a file's path without its suffix. Only one Copy may have it.
func At(stem string) *Copy { return &Copy{stem: stem, touchedAt: time.Now()} }

// Status is a copy in brief.
type Status struct {
	Last  Position
	Bytes int64
	Fence uint64
	// Label says whose state it is.
	Label []byte
}

// use runs work on the open file, under the lock.
func (c *Copy) use(work func(*os.File) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	file, err := os.OpenFile(c.stem+Suffix, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		c.loaded = nil
		return ErrAbsent
	} else if err != nil {
		return err
	}
	defer file.Close()
	if c.loaded == nil {
		if err := c.load(file); err != nil {
			return err
		}
	}
	if info, err := file.Stat(); err == nil && info.Size() < c.End {
		return c.setAside(fmt.Errorf("it has %d of its %d bytes", info.Size(), c.End))
	}
	return work(file)
}

// load takes in the sound frames past the header's end, which a crash may have left.
func (c *Copy) load(file *os.File) error {
	h, label, err := readHeader(file)
	if errors.Is(err, errBadHeader) {
		return c.setAside(err)
	} else if err != nil {
		return err
	}
	l := &loaded{header: h, label: label, marks: []mark{{h.Last, h.End}}}
	for frame, err := range Frames(io.NewSectionReader(file, h.End, 1<<62)) {
		if err != nil && !errors.Is(err, ErrBadFrame) {
			return err
		} else if err != nil || frame.Position().Seq != l.Last.Seq+1 {
			break
		}
		l.add(frame)
	}
	if info, err := file.Stat(); err == nil && info.Size() > h.End {
		if err := cmp.Or(file.Truncate(l.End), file.Sync()); err != nil {
			return err
		}
	}
	c.loaded = l
	return nil
}

func (l *loaded) add(frame Frame) {
	l.Last, l.End = frame.Position(), l.End+int64(len(frame))
	l.marks = append(l.marks[max(0, len(l.marks)+1-keptMarks):], mark{l.Last, l.End})
}

func (l *loaded) writeHeader(file *os.File) error {
	_, err := file.WriteAt(l.encode(l.label), 0)
	return err
}

func (c *Copy) setAside(cause error) error {
	c.loaded = nil
	if err := os.Rename(c.stem+Suffix, c.stem+DamagedSuffix); err != nil {
		return err
	}
	return fmt.Errorf("%s %w as %s: %v", c.stem+Suffix, ErrDamaged, filepath.Base(c.stem)+DamagedSuffix, cause) //nolint:errorlint // It must not pass for a bad request.
}

func (l *loaded) status() Status { return Status{l.Last, l.End - l.firstFrame(), l.Fence, l.label} }

// Status does not count as a use.
func (c *Copy) Status() (status Status, err error) {
	err = c.use(func(*os.File) error { status = c.status(); return nil })
	return status, err
}

// raiseFence needs the lock.
func (c *Copy) raiseFence(file *os.File, epoch uint64) error {
	if epoch < c.Fence {
		return ErrSuperseded
	}
	if c.touchedAt = time.Now(); epoch == c.Fence {
		return nil
	}
	raised := *c.loaded
	raised.Fence = epoch
	if err := cmp.Or(raised.writeHeader(file), file.Sync()); err != nil {
		return err
	}
	c.Fence = epoch
	return nil
}

// Raise shuts out every earlier epoch for good.
func (c *Copy) Raise(epoch uint64) (status Status, err error) {
	err = c.use(func(file *os.File) error { status = c.status(); return c.raiseFence(file, epoch) })
	return status, err
}

// Append returns once the frame is on disk. If it fails, the copy is as it was.
func (c *Copy) Append(epoch uint64, after Position, frame Frame) error {
	return c.use(func(file *os.File) error {
		if err := c.raiseFence(file, epoch); err != nil {
			return err
		}
		if c.Last != after || frame.Position().Seq != after.Seq+1 {
			return ErrElsewhere
		}
		_, err := file.WriteAt(frame, c.End)
		if err = cmp.Or(err, file.Sync()); err != nil {
			return errors.Join(err, file.Truncate(c.End))
		}
		c.add(frame)
		c.writtenIn = epoch
		_ = c.writeHeader(file) // The frame is found without it.
		return nil
	})
}

// Reader has a run of frames as they were when it was made. It must be closed.
type Reader struct {
	Last  Position
	Bytes int64

	of    *Copy
	from  *loaded
	file  *os.File
	start int64
}

// Read gives every frame.
func (c *Copy) Read() (*Reader, error) {
	return c.read(func() (int64, error) { return c.firstFrame(), nil })
}

// ReadAfter gives the frames after a position, or ErrElsewhere if that is not among the last.
func (c *Copy) ReadAfter(position Position) (*Reader, error) {
	return c.read(func() (int64, error) {
		for _, m := range slices.Backward(c.marks) {
			if m.Position == position {
				return m.end, nil
			}
		}
		return 0, ErrElsewhere
	})
}

func (c *Copy) read(start func() (int64, error)) (*Reader, error) {
	r := &Reader{of: c}
	return r, c.use(func(*os.File) (err error) {
		if r.start, err = start(); err == nil {
			r.Last, r.Bytes, r.from = c.Last, c.End-r.start, c.loaded
			r.file, err = os.Open(c.stem + Suffix)
		}
		return err
	})
}

// Close ends it.
func (r *Reader) Close() error { return r.file.Close() }

// Frames sets the copy aside if one is bad.
func (r *Reader) Frames() iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		for frame, err := range Frames(bufio.NewReader(io.NewSectionReader(r.file, r.start, r.Bytes))) {
			if !yield(frame, r.judge(err)) {
				return
			}
		}
	}
}

// judge takes any failure to read what was written for damage.
func (r *Reader) judge(err error) error {
	if err == nil {
		return nil
	}
	r.of.mu.Lock()
	defer r.of.mu.Unlock()
	if r.of.loaded != r.from {
		return ErrElsewhere
	}
	return r.of.setAside(err)
}

// WriteTo writes only sound frames.
func (r *Reader) WriteTo(out io.Writer) (written int64, err error) {
	for frame, err := range r.Frames() {
		if err == nil {
			_, err = out.Write(frame)
		}
		if err != nil {
			return written, err
		}
		written += int64(len(frame))
	}
	return written, nil
}

// RemoveIfIdle deletes the file unless it has been written or fenced since a time.
func (c *Copy) RemoveIfIdle(since time.Time) (isRemoved bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.touchedAt.After(since) {
		return false, nil
	}
	c.loaded = nil
	return true, os.Remove(c.stem + Suffix)
}

// TouchedAt is when it was last written or fenced, or else first looked at.
func (c *Copy) TouchedAt() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.touchedAt
}
