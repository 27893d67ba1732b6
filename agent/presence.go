package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"stormbridge/agent/copyfile"
	"stormbridge/internal/tokenfile"
	"stormbridge/nimbusclient"
)

// birthFile has the birth of the registry that the folder's copies are listed in.
const birthFile = "registry"

func (a *Agent) announceUntilDone() {
	presence, lastFault := nimbusclient.Presence{Host: a.Host, Address: a.Address}, "it has only just started"
	a.every(1, func() {
		// Each change wakes the daemon, so only a large one is told.
		if roomMB := a.roomMB(); isFarFrom(roomMB, presence.RoomMB) {
			presence.RoomMB = roomMB
		}
		token, err := tokenfile.Read(a.TokenFile)
		if presence.Proof = proof(token, presence); err == nil {
			err = a.join()
		}
		if err == nil {
			err = a.Registry.Announce(presence)
		}
		if err == nil && lastFault != "" {
			a.Log.WithField("room_mb", presence.RoomMB).Info("the agent has joined")
			lastFault = ""
		} else if err != nil && err.Error() != lastFault && a.life.Err() == nil {
			a.Log.WithError(err).Warn("the agent cannot announce itself; tasks that run go on while their holders answer")
			lastFault = err.Error()
		}
	})
}

func isFarFrom[N int64 | float64](now, told N) bool { return 4*now > 5*told || 5*now < 4*told }

func (a *Agent) freeBytes() int64 {
	var disk unix.Statfs_t
	_ = unix.Statfs(a.Dir, &disk) // Then there is no room.
	return int64(disk.Bavail) * disk.Bsize
}

// roomMB is the state that it could hold in all. A copy is up to twice its state, and a third while it is compacted.
func (a *Agent) roomMB() float64 {
	bytes := a.freeBytes()
	for _, key := range a.filesEnding(copyfile.Suffix) {
		if info, err := os.Stat(filepath.Join(a.Dir, key+copyfile.Suffix)); err == nil {
			bytes += info.Size()
		}
	}
	return float64(bytes / 3 >> 20)
}

// join has the registry list this agent's copies if it is not the one that they were made under. Otherwise a wiped ZooKeeper
// would have every task start empty, and then the copies swept away.
func (a *Agent) join() error {
	birth, err := a.Registry.Birth()
	if err != nil {
		return err
	}
	path, now := filepath.Join(a.Dir, birthFile), fmt.Sprintln(birth)
	if known, _ := os.ReadFile(path); string(known) != now { // One that cannot be read is not known.
		a.hasJoined.Store(false)
		for _, key := range a.filesEnding(copyfile.Suffix) {
			if err := a.keeper(key).adopt(); err != nil {
				return err
			}
		}
		if err := renameio.WriteFile(path, []byte(now), 0o600, renameio.WithTempDir(a.Dir)); err != nil {
			return err
		}
	}
	a.hasJoined.Store(true)
	return nil
}

func (k *keeper) adopt() error {
	var own label
	status, err := k.copy.Status()
	if k.noteDamage(err); errors.Is(err, copyfile.ErrDamaged) {
		return nil
	} else if err == nil {
		err = json.Unmarshal(status.Label, &own)
	}
	if err != nil {
		return err
	}
	r := nimbusclient.Register{Task: own.Task, Tasks: own.Tasks, Adopted: true, StateBytes: status.Bytes}
	revision, err := k.Registry.Read(nimbusclient.RegistersFolder, k.key, &r)
	if err != nil || slices.Contains(r.Hosts, k.Host) {
		return err
	} else if !r.Adopted {
		k.logOf(own.Task).Warn("the task has started since ZooKeeper was wiped, without this host's copy, which will be removed")
		return nil
	}
	r.Hosts, r.Epoch = append(r.Hosts, k.Host), max(r.Epoch, status.Fence)
	if _, err = k.Registry.Write(nimbusclient.RegistersFolder, k.key, r, revision); err == nil {
		k.logOf(own.Task).Warn("ZooKeeper did not know of this copy, and now lists it")
	}
	return err
}

func (a *Agent) isRegistryKnown() bool {
	known, _ := os.ReadFile(filepath.Join(a.Dir, birthFile)) // As in join.
	birth, err := a.Registry.Birth()
	return err == nil && string(known) == fmt.Sprintln(birth)
}
