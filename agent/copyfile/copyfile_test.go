package copyfile_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "stormbridge/agent/copyfile" //nolint:revive // It reads better.
)

// state is the naive meaning of frames.
type state struct{ committed, prepared map[string]string }

func (s *state) apply(frame Frame) {
	if s.committed == nil {
		s.committed, s.prepared = map[string]string{}, map[string]string{}
	}
	for entry := range frame.Entries() {
		if s.prepared[string(entry.Key)] = "=" + string(entry.Value); entry.Value == nil {
			delete(s.prepared, string(entry.Key))
		}
	}
	switch frame.Kind() {
	case Commit:
		s.committed = maps.Clone(s.prepared)
	case Rollback:
		s.prepared = maps.Clone(s.committed)
	}
}

func read(c *Copy) (s state, last Position, err error) {
	reader, err := c.Read()
	if err != nil {
		return s, last, err
	}
	defer reader.Close()
	for frame, err := range reader.Frames() {
		if err != nil {
			return s, last, err
		}
		s.apply(frame)
	}
	return s, reader.Last, nil
}

func empty(t *testing.T) (c *Copy, stem string) {
	stem = filepath.Join(t.TempDir(), "task")
	require.NoError(t, At(stem).Replace(1, []byte("label"), 0, strings.NewReader("")))
	return At(stem), stem
}

func commit(seq uint64, key, value string) Frame {
	return NewFrame(Commit, Position{Writer: 7, Seq: seq}, Entry{Key: []byte(key), Value: []byte(value)})
}

func twoCommits(t *testing.T) (c *Copy, stem string) {
	c, stem = empty(t)
	for last := (Position{}); last.Seq < 2; last = (Position{Writer: 7, Seq: last.Seq + 1}) {
		require.NoError(t, c.Append(1, last, commit(last.Seq+1, fmt.Sprint("key-", last.Seq), "value")))
	}
	return c, stem
}

func TestCompactingAndRestartingKeepTheState(t *testing.T) {
	for seed := range uint64(6) {
		rng, want, last := rand.New(rand.NewPCG(seed, 0)), state{}, Position{}
		c, stem := empty(t)
		var compacting sync.WaitGroup
		for range 60 {
			var entries []Entry
			kind := []Kind{Prepare, Prepare, Commit, Commit, Rollback}[rng.IntN(5)]
			for kind != Rollback && rng.IntN(5) > 0 {
				entries = append(entries, Entry{Key: fmt.Append(nil, rng.IntN(12)), Value: [][]byte{nil, {}, fmt.Append(nil, rng.Int()), make([]byte, 300_000)}[rng.IntN(4)]})
			}
			frame := NewFrame(kind, Position{Writer: seed, Seq: last.Seq + 1}, entries...)
			require.NoError(t, c.Append(1, last, frame))
			want.apply(frame)
			switch last = frame.Position(); rng.IntN(8) {
			case 0:
				compacting.Go(func() { assert.NoError(t, c.Compact()) })
			case 1:
				compacting.Wait()
				c = At(stem)
			}
		}
		compacting.Wait()
		require.NoError(t, c.Compact())
		got, at, err := read(At(stem))
		require.NoError(t, err)
		require.Equal(t, last, at)
		require.True(t, maps.Equal(want.committed, got.committed) && maps.Equal(want.prepared, got.prepared), "seed %d", seed)
	}
}

func TestACopyStaysNearTheSizeOfItsState(t *testing.T) {
	c, _ := empty(t)
	for last := (Position{}); last.Seq < 100; last = (Position{Writer: 7, Seq: last.Seq + 1}) {
		require.NoError(t, c.Append(1, last, commit(last.Seq+1, fmt.Sprint(last.Seq%10), strings.Repeat("x", 100_000))))
		if c.WantsCompacting() {
			require.NoError(t, c.Compact())
		}
		status, err := c.Status()
		require.NoError(t, err)
		require.Less(t, status.Bytes, int64(2_200_000))
	}
}

func TestAnyChangedOrMissingByteIsDamage(t *testing.T) {
	_, stem := twoCommits(t)
	sound, err := os.ReadFile(stem + Suffix)
	require.NoError(t, err)
	for at := range sound {
		flipped := bytes.Clone(sound)
		flipped[at] ^= 0x10
		for _, damaged := range [][]byte{flipped, sound[:at]} {
			require.NoError(t, os.WriteFile(stem+Suffix, damaged, 0o600))
			c := At(stem)
			_, _, err := read(c)
			require.ErrorIs(t, err, ErrDamaged, "at byte %d of %d", at, len(damaged))
			require.ErrorContains(t, err, stem)
			_, err = c.Status()
			require.ErrorIs(t, err, ErrAbsent)
		}
	}
}

func TestAWriteThatNeverFinishedIsDroppedAndOneThatDidIsKept(t *testing.T) {
	_, stem := twoCommits(t)
	sound, err := os.ReadFile(stem + Suffix)
	require.NoError(t, err)
	next := commit(3, "late", "value")
	for length := range len(next) + 1 {
		require.NoError(t, os.WriteFile(stem+Suffix, append(bytes.Clone(sound), next[:length]...), 0o600))
		_, last, err := read(At(stem))
		require.NoError(t, err)
		require.Equal(t, uint64(2+length/len(next)), last.Seq)
	}
}

func TestAWriteThatTheDiskCutsShortChangesNothing(t *testing.T) {
	c, stem := twoCommits(t)
	var before syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	last, large := Position{Writer: 7, Seq: 2}, commit(3, "large", strings.Repeat("x", 2<<20))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: before.Max}))
	appended, replaced := c.Append(1, last, large), c.Replace(1, nil, int64(len(large)), bytes.NewReader(large))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before))
	require.ErrorIs(t, appended, syscall.EFBIG)
	require.ErrorIs(t, replaced, syscall.EFBIG)
	files, _ := filepath.Glob(stem + "*")
	assert.Len(t, files, 1)
	require.NoError(t, c.Append(1, last, large))
	got, _, err := read(At(stem))
	require.NoError(t, err)
	assert.Len(t, got.committed, 3)
}

func TestAFenceOutlastsARestartAndCompaction(t *testing.T) {
	c, stem := twoCommits(t)
	_, err := c.Raise(5)
	require.NoError(t, err)
	require.NoError(t, c.Compact())
	c, last := At(stem), Position{Writer: 7, Seq: 2}
	require.ErrorIs(t, c.Append(4, last, commit(3, "a", "b")), ErrSuperseded)
	require.ErrorIs(t, c.Replace(4, nil, 0, strings.NewReader("")), ErrSuperseded)
	require.ErrorIs(t, c.Append(5, Position{Writer: 8, Seq: 2}, commit(3, "a", "b")), ErrElsewhere)
	require.NoError(t, c.Append(5, last, commit(3, "a", "b")))
	require.ErrorIs(t, c.Replace(5, nil, 0, strings.NewReader("")), ErrElsewhere, "a request that was delayed must not take the copy back")
}

func TestPartOfACopyReplacesNothing(t *testing.T) {
	c, _ := twoCommits(t)
	first := commit(9, "a", "b")
	require.ErrorIs(t, c.Replace(2, nil, 2*int64(len(first)), bytes.NewReader(first)), ErrBadFrame)
	got, _, err := read(c)
	require.NoError(t, err)
	assert.Len(t, got.committed, 2)
}

// TaskStateTest.java has the same bytes.
func TestTheFormatOfAFrame(t *testing.T) {
	frame := NewFrame(Prepare, Position{Writer: 1, Seq: 2}, Entry{Key: []byte("\x00k"), Value: []byte("v")}, Entry{Key: []byte("\x00d")})
	assert.Equal(t, "00000015010000000000000001000000000000000200000002006b0000000176000000020064ffffffff29578aea", hex.EncodeToString(frame))
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte(append(commit(1, "a", "b"), commit(2, "", "")...)))
	f.Fuzz(func(t *testing.T, stream []byte) {
		for frame, err := range Frames(io.MultiReader(bytes.NewReader(stream))) {
			if err != nil {
				require.ErrorIs(t, err, ErrBadFrame)
				return
			}
			var entries []Entry
			for entry := range frame.Entries() {
				entries = append(entries, entry)
			}
			require.Equal(t, frame, NewFrame(frame.Kind(), frame.Position(), entries...))
		}
	})
}
