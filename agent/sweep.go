package agent

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"stormbridge/agent/copyfile"
	"stormbridge/nimbusclient"
)

// In beats. unlistedTime is how long a copy that no register lists is kept.
const sweepPeriod, unlistedTime, scrubPeriod, damagedTime = 60, 120, 6 * 3600, 7 * 24 * 3600

// forgottenTime, in beats, is far longer than any request or session lasts, so a copy never has two keepers.
const forgottenTime = 7 * 24 * 3600

// compactUntilDone takes one at a time, which bounds the memory.
func (a *Agent) compactUntilDone() {
	for {
		select {
		case <-a.life.Done():
			return
		case k := <-a.compactions:
			err := k.copy.Compact()
			if k.noteDamage(err); err != nil && !errors.Is(err, copyfile.ErrDamaged) && !errors.Is(err, copyfile.ErrAbsent) {
				a.Log.WithError(err).WithField("copy", k.key).Warn("a copy cannot be compacted")
				time.AfterFunc(sweepPeriod*a.Beat, func() { k.isQueued.Store(false) })
			} else {
				k.isQueued.Store(false)
			}
		}
	}
}

// sweepUntilDone removes the copies that no register lists, and reads the others through, to find damage while there is still
// another to mend it from.
func (a *Agent) sweepUntilDone() {
	a.every(sweepPeriod, func() {
		defer a.forgetKeepers(time.Now().Add(-forgottenTime * a.Beat))
		for _, key := range a.filesEnding(copyfile.Suffix) {
			if k := a.keeper(key); a.life.Err() == nil && !k.removeIfUnlisted() {
				k.scrub()
			}
		}
		for _, key := range a.filesEnding(copyfile.DamagedSuffix) {
			path := filepath.Join(a.Dir, key+copyfile.DamagedSuffix)
			if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > damagedTime*a.Beat {
				_ = os.Remove(path) // The next sweep tries again.
			}
		}
	})
}

func (k *keeper) removeIfUnlisted() bool {
	since := time.Now().Add(-unlistedTime * k.Beat)
	if k.copy.TouchedAt().After(since) {
		return false
	}
	var r nimbusclient.Register
	_, err := k.Registry.Read(nimbusclient.RegistersFolder, k.key, &r)
	// The register is missing from a wiped ZooKeeper too, so it must be the same one after the read.
	if err != nil || slices.Contains(r.Hosts, k.Host) || !k.isRegistryKnown() {
		return false
	}
	isRemoved, err := k.copy.RemoveIfIdle(since)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		k.Log.WithError(err).Warn("a copy that is no longer needed cannot be removed")
	} else if isRemoved {
		k.Log.WithField("copy", k.key).Info("a copy is removed, since it has moved or expired")
	}
	return isRemoved
}

func (k *keeper) scrub() {
	if time.Since(k.scrubbedAt) < scrubPeriod*k.Beat {
		return
	}
	k.scrubbedAt = time.Now()
	reader, err := k.copy.Read()
	if err == nil {
		defer reader.Close()
		_, err = reader.WriteTo(io.Discard)
	}
	k.noteDamage(err)
}
