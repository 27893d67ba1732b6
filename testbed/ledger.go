package testbed

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

// Stage is one of an audited chain. The first is its spout.
type Stage struct {
	ID           string `json:"id"`
	Executors    int    `json:"executors"`
	Kind         string `json:"kind,omitempty"`
	Grouping     string `json:"grouping,omitempty"`
	Work         int    `json:"work,omitzero"`
	PayloadBytes int    `json:"payload_bytes,omitzero"`
}

// Ledger follows every sequence number of a topology's spouts, in the files of Ledger.java.
type Ledger struct {
	cluster *Cluster
	name    string
	stages  []Stage
	paths   []string
}

// FlatOut is a pace.
const FlatOut = -1

type ledgerHeader struct {
	Pace, Emitted, Replayed, AskedMillis, LongestPauseMillis, Acked int64
	_                                                               [2]int64
}

const longestPauseOffset = 32

// SubmitAudited submits a chain whose spouts each emit at a pace, in tuples a second.
func (c *Cluster) SubmitAudited(ctx context.Context, name string, stages []Stage, pace int, conf Conf) (*Ledger, error) {
	l := &Ledger{cluster: c, name: name, stages: slices.Clone(stages)}
	for spout := range stages[0].Executors {
		l.paths = append(l.paths, c.path(fmt.Sprint(name, "-", spout, ".ledger")))
	}
	if err := errors.Join(l.set(int64(binary.Size(ledgerHeader{}))-8, 0), l.SetPace(pace)); err != nil {
		return nil, err
	}
	return l, c.SubmitApp(ctx, "audit", name, conf.With(Conf{"testbed.components": stages, "testbed.meter.dir": c.Dir}))
}

func (l *Ledger) set(offset int64, value int) (err error) {
	for _, path := range l.paths {
		file, unopened := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
		if unopened != nil {
			return unopened
		}
		err = errors.Join(err, binary.Write(io.NewOffsetWriter(file, offset), binary.LittleEndian, int64(value)), file.Close())
	}
	return err
}

// SetPace takes 0 for none.
func (l *Ledger) SetPace(tuplesPerSec int) error { return l.set(0, tuplesPerSec) }

// ForgetPauses starts the watch on the longest pause again.
func (l *Ledger) ForgetPauses() error { return l.set(longestPauseOffset, 0) }

// Account sums the spouts.
type Account struct {
	Emitted, Replayed, Acked int64
	// Unseen counts the numbers that have not reached the last stage. Read leaves it 0.
	Unseen int64
	// LongestPause is the longest that a spout went without being asked for a tuple.
	LongestPause time.Duration
	// AskedAt is when the spout that has waited longest last was.
	AskedAt time.Time
}

// Read is quick.
func (l *Ledger) Read() (Account, error) { return l.read(false) }

func (l *Ledger) read(countsUnseen bool) (Account, error) {
	account := Account{AskedAt: time.Now()}
	for _, path := range l.paths {
		header, marks, err := readLedger(path, countsUnseen)
		if err != nil {
			return account, err
		}
		for i := 0; i < len(marks); i += 2 {
			account.Unseen += int64(1 - marks[i])
		}
		account.Emitted, account.Replayed, account.Acked = account.Emitted+header.Emitted, account.Replayed+header.Replayed, account.Acked+header.Acked
		account.LongestPause = max(account.LongestPause, time.Duration(header.LongestPauseMillis)*time.Millisecond)
		if askedAt := time.UnixMilli(header.AskedMillis); askedAt.Before(account.AskedAt) {
			account.AskedAt = askedAt
		}
	}
	return account, nil
}

// readLedger gives two marks for each number: whether it was seen, and whether it was acked.
func readLedger(path string, withMarks bool) (header ledgerHeader, marks []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return header, nil, err
	}
	if err = binary.Read(file, binary.LittleEndian, &header); err == nil && withMarks {
		marks = make([]byte, 2*header.Emitted)
		_, err = io.ReadFull(file, marks)
	}
	return header, marks, errors.Join(err, file.Close())
}

// AwaitActive waits until every spout is asked for tuples.
func (l *Ledger) AwaitActive(ctx context.Context) error {
	since := time.Now()
	return l.cluster.Await(ctx, "the spouts to be active", func() error {
		account, err := l.Read()
		if err == nil && account.AskedAt.Before(since) {
			err = fmt.Errorf("one was last asked at %v", account.AskedAt)
		}
		return err
	})
}

// Audit stops the spouts, and waits until every number has been seen, or no more has for so long. Those that are then
// unseen are lost. It sets a pace again.
func (l *Ledger) Audit(ctx context.Context, patience time.Duration, pace int) (account Account, err error) {
	if err := errors.Join(l.AwaitActive(ctx), l.SetPace(0)); err != nil {
		return account, err
	}
	last, changedAt := Account{Emitted: -1}, time.Now()
	err = l.cluster.Await(ctx, "the last tuples", func() error {
		if account, err = l.read(true); err != nil {
			return err
		}
		isSame := account.Unseen == last.Unseen && account.Emitted == last.Emitted
		if last = account; !isSame {
			changedAt = time.Now()
		}
		if !isSame || account.Unseen > 0 && time.Since(changedAt) < patience {
			return fmt.Errorf("%d are unseen", account.Unseen)
		}
		return nil
	})
	return account, errors.Join(err, l.SetPace(pace))
}
