package copyfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// draft is a file that will replace a copy's.
type draft struct {
	loaded
	file *os.File
	out  *bufio.Writer
}

func (c *Copy) newDraft(label []byte) (*draft, error) {
	if len(label) > maxLabelBytes {
		return nil, fmt.Errorf("the task's names are past the limit of %d bytes", maxLabelBytes)
	}
	file, err := os.CreateTemp(filepath.Dir(c.stem), filepath.Base(c.stem)+".*"+PartialSuffix)
	if err != nil {
		return nil, err
	}
	d := &draft{loaded: loaded{header: header{LabelBytes: uint32(len(label))}, label: label}, file: file}
	d.End = d.firstFrame()
	d.out = bufio.NewWriterSize(io.NewOffsetWriter(file, d.End), 1<<16)
	return d, nil
}

func (d *draft) write(frame Frame) error {
	d.add(frame)
	_, err := d.out.Write(frame)
	return err
}

func (d *draft) sync() error { return cmp.Or(d.out.Flush(), d.writeHeader(d.file), d.file.Sync()) }

// discard does no harm after install.
func (d *draft) discard() {
	_ = d.file.Close()
	_ = os.Remove(d.file.Name())
}

// install needs the lock, and a draft that is on disk.
func (c *Copy) install(d *draft) error {
	if err := os.Rename(d.file.Name(), c.stem+Suffix); err != nil {
		return err
	}
	installed := d.loaded
	c.loaded = &installed
	folder, err := os.Open(filepath.Dir(c.stem))
	if err == nil {
		err = errors.Join(folder.Sync(), folder.Close())
	}
	return err
}

// Replace takes a whole copy, of so many bytes. Until it has all of that, the old one stands.
func (c *Copy) Replace(epoch uint64, label []byte, frameBytes int64, frames io.Reader) error {
	d, err := c.newDraft(label)
	if err != nil {
		return err
	}
	defer d.discard()
	for frame, err := range Frames(frames) {
		if err == nil {
			err = d.write(frame)
		}
		if err != nil {
			return err
		}
	}
	if got := d.status().Bytes; got != frameBytes {
		return fmt.Errorf("%w: the copy has %d of its %d bytes", ErrBadFrame, got, frameBytes)
	}
	d.Fence, d.writtenIn, d.CompactedEnd = epoch, epoch, d.End
	if err := d.sync(); err != nil {
		return err
	}
	if _, err := c.Status(); err != nil && !errors.Is(err, ErrAbsent) && !errors.Is(err, ErrDamaged) {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// Within an epoch a copy only goes forward, whatever the order in which requests arrive.
	if c.loaded != nil && epoch < c.Fence {
		return ErrSuperseded
	} else if c.loaded != nil && epoch == c.writtenIn && c.Last.Seq > d.Last.Seq {
		return ErrElsewhere
	}
	c.touchedAt = time.Now()
	return c.install(d)
}

// WantsCompacting holds once the file has doubled, so that each byte is rewritten a bounded number of times.
func (c *Copy) WantsCompacting() bool {
	const leastBytes = 1 << 20
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.loaded != nil && c.End > max(leastBytes, 2*c.CompactedEnd)
}

// Compact rewrites the copy with each key once. Appends wait only while those made meanwhile are carried over.
func (c *Copy) Compact() error {
	r, err := c.Read()
	if err != nil {
		return err
	}
	defer r.Close()
	d, err := c.newDraft(r.from.label)
	if err != nil {
		return err
	}
	defer d.discard()
	settledEnd, err := r.writeLatest(d)
	if err = cmp.Or(err, d.sync()); err != nil {
		return err
	}
	return c.use(func(file *os.File) error {
		if c.loaded != r.from {
			return nil // It has been replaced.
		}
		for frame, err := range Frames(bufio.NewReader(io.NewSectionReader(file, settledEnd, c.End-settledEnd))) {
			if err != nil {
				return c.setAside(err)
			} else if err := d.write(frame); err != nil {
				return err
			}
		}
		d.Fence, d.writtenIn, d.CompactedEnd = c.Fence, c.writtenIn, d.End
		if err := d.sync(); err != nil {
			return err
		}
		return c.install(d)
	})
}

// settled lists the starts of the frames up to the last commit or rollback, and gives that frame's mark.
func (r *Reader) settled() (starts []int64, last mark, err error) {
	head, count := make(Frame, headBytes), 0
	last.end = r.start
	for start := r.start; start < r.start+r.Bytes; start += head.size() {
		if _, err := r.file.ReadAt(head, start); err != nil {
			return nil, last, r.judge(err)
		}
		if starts = append(starts, start); head.Kind() != Prepare {
			count, last = len(starts), mark{head.Position(), start + head.size()}
		}
	}
	return starts[:count], last, nil
}

// writeLatest goes back from the last settled frame, so the first value that it meets of a key is the latest. It holds
// a hash of each key, and no values.
func (r *Reader) writeLatest(d *draft) (settledEnd int64, err error) {
	const frameBytes = 1 << 20
	starts, last, err := r.settled()
	if err != nil || len(starts) == 0 {
		return last.end, err
	}
	seen, seeds := map[[2]uint64]struct{}{}, [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}
	var entries []Entry
	kept, buffer, isCommitted := make([]byte, headBytes), new(bytes.Buffer), false
	for _, start := range slices.Backward(starts) {
		frame, err := readFrame(io.NewSectionReader(r.file, start, last.end-start), buffer)
		if err != nil {
			return 0, r.judge(err)
		}
		if isCommitted = frame.Kind() == Commit || frame.Kind() == Prepare && isCommitted; !isCommitted {
			continue
		}
		entries = slices.AppendSeq(entries[:0], frame.Entries())
		for _, entry := range slices.Backward(entries) {
			before := len(seen)
			if seen[[2]uint64{maphash.Bytes(seeds[0], entry.Key), maphash.Bytes(seeds[1], entry.Key)}] = struct{}{}; len(seen) == before || entry.Value == nil {
				continue
			}
			if kept = entry.appendTo(kept); len(kept) >= frameBytes {
				if err := d.write(seal(kept, Commit, last.Position)); err != nil {
					return 0, err
				}
				kept = kept[:headBytes]
			}
		}
	}
	return last.end, d.write(seal(kept, Commit, last.Position))
}
