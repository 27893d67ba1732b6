package testbed

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"math/bits"
	"os"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// Stateful has what Storm needs to send its checkpoints between workers, and BackedUp names our provider too.
var (
	Stateful = Conf{"topology.kryo.register": []string{"org.apache.storm.spout.CheckPointState$Action"}}
	BackedUp = Stateful.With(Conf{"topology.state.provider": "stormbridge.state.BackupStateProvider"})
)

// Tally compares the states of Tally.java with what the spouts were told is done.
type Tally struct {
	// Lost counts the acked numbers that a stage's state lacks, and Doubled the updates beyond one for each number.
	Acked, Lost, Doubled int64
}

// AwaitAcks waits until so many more tuples have been acked.
func (l *Ledger) AwaitAcks(ctx context.Context, more int64) error {
	before, err := l.Read()
	if err != nil {
		return err
	}
	return l.cluster.Await(ctx, "acks", func() error {
		now, err := l.Read()
		if err == nil && now.Acked < before.Acked+more {
			err = fmt.Errorf("%d of %d have come; %+v", now.Acked-before.Acked, more, now)
		}
		return err
	})
}

// CrashIn has one task's worker die in its next "prepare" or "commit".
func (l *Ledger) CrashIn(ctx context.Context, step string) error {
	path := l.cluster.path(l.name + ".crash-in-" + step)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	return l.cluster.Await(ctx, "a crash in "+step, func() error {
		if _, err := os.Stat(path); err == nil {
			return os.ErrExist
		}
		return nil
	})
}

// Tally takes the acks first and the states after, so tuples may flow meanwhile. They must, to push the last out of any window.
func (l *Ledger) Tally(ctx context.Context) (t Tally, err error) {
	marks := make([][]byte, len(l.paths))
	for spout, path := range l.paths {
		if _, marks[spout], err = readLedger(path, true); err != nil {
			return t, err
		}
	}
	if slices.ContainsFunc(l.stages, func(s Stage) bool { return s.Kind == "window-tally" }) {
		if err := l.AwaitAcks(ctx, 1000); err != nil {
			return t, err
		}
	}
	request := rand.Text()
	if err := renameio.WriteFile(l.cluster.path(l.name+".request"), []byte(request), 0o600); err != nil {
		return t, err
	}
	for _, stage := range l.stages {
		if !strings.HasSuffix(stage.Kind, "tally") {
			continue
		}
		blocks, doubled, err := l.readDumps(ctx, stage, request)
		if err != nil {
			return t, err
		}
		t.Acked, t.Doubled = 0, t.Doubled+doubled
		for spout := range marks {
			for number := range len(marks[spout]) / 2 {
				if marks[spout][2*number+1] != 0 {
					t.Acked, t.Lost = t.Acked+1, t.Lost+int64(1-blocks[uint64(spout<<32|number>>6)]>>(number%64)&1)
				}
			}
		}
	}
	return t, nil
}

func (l *Ledger) readDumps(ctx context.Context, stage Stage, request string) (blocks map[uint64]uint64, doubled int64, err error) {
	blocks = map[uint64]uint64{}
	for task := range stage.Executors {
		var dump []byte
		path := l.cluster.path(fmt.Sprint(l.name, "-", stage.ID, "-", task, ".", request, ".dump"))
		if err := l.cluster.Await(ctx, "a task's state", func() (err error) { dump, err = os.ReadFile(path); return err }); err != nil {
			return nil, 0, err
		}
		for entry := range slices.Chunk(dump, 24) {
			block, numbers, updates := binary.BigEndian.Uint64(entry), binary.BigEndian.Uint64(entry[8:]), binary.BigEndian.Uint64(entry[16:])
			blocks[block], doubled = blocks[block]|numbers, doubled+int64(updates)-int64(bits.OnesCount64(numbers))
		}
	}
	return blocks, doubled, nil
}
