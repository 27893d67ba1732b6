package agent

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/sirupsen/logrus"

	"stormbridge/agent/copyfile"
	"stormbridge/nimbusclient"
)

// keeper is all that an agent has of one task: its copy, and a session if the agent serves the task.
type keeper struct {
	*Agent
	key  string
	copy *copyfile.Copy
	// isTended is set while upkeep is at work on it, and isQueued while it waits to be compacted.
	isTended, isQueued atomic.Bool
	scrubbedAt         time.Time
	// askedForAt needs the agent's lock.
	askedForAt time.Time
	// fault is what last held the task up, or nil. Only the turn's holder sets it.
	fault atomic.Pointer[error]

	// turn is a lock on the rest, which can be waited for with a deadline.
	turn     chan struct{}
	session  *session
	loggedAt time.Time
}

// claim is what a task says of itself in each request.
type claim struct {
	nimbusclient.Task
	tasks, copies int
	writer        uint64
	stateBytes    int64
}

// session lasts for one epoch.
type session struct {
	claim
	register nimbusclient.Register
	revision nimbusclient.Revision
	label    []byte
	// peers is by host. shunnedAt has when each last failed to take a copy.
	peers     map[string]*peer
	shunnedAt map[string]time.Time
	heardAt   time.Time
	// changedBytes and commits are counted since countedAt.
	changedBytes, commits int64
	countedAt             time.Time
}

func (k *keeper) store(epoch uint64, after copyfile.Position, frame copyfile.Frame) error {
	err := k.copy.Append(epoch, after, frame)
	if err == nil && k.copy.WantsCompacting() && k.isQueued.CompareAndSwap(false, true) {
		select {
		case k.compactions <- k:
		default:
			k.isQueued.Store(false)
		}
	}
	return err
}

// replace refuses at once what cannot fit, so that it does not fill the disk on the way.
func (k *keeper) replace(epoch uint64, label []byte, bytes int64, frames io.Reader) error {
	if free := k.freeBytes(); bytes > free {
		return refusal{statusOwnDisk, fmt.Errorf("the disk of %s on %s has %d MB free, and the copy needs %d", k.Dir, k.Host, free>>20, bytes>>20+1)}
	}
	err := k.copy.Replace(epoch, label, bytes, frames)
	if _, isDisk := errors.AsType[*fs.PathError](err); isDisk {
		return k.diskFault(err)
	}
	return err
}

// restore makes this start of the task the only one that may write, and brings its state here.
func (k *keeper) restore(c claim) error {
	if _, err := k.copy.Status(); err == nil && k.session != nil && k.session.writer == c.writer {
		return nil
	} else if !errors.Is(err, copyfile.ErrAbsent) {
		k.noteDamage(err)
	}
	return k.open(c, nil)
}

// append returns once the frame is on the disks of this agent and its holders, and the register lists them. The frame may be
// one that they have, or nil.
func (k *keeper) append(c claim, after copyfile.Position, frame copyfile.Frame) error {
	wanted := []copyfile.Position{after}
	if frame != nil {
		wanted = append(wanted, frame.Position())
	}
	status, err := k.copy.Status()
	if k.noteDamage(err); err != nil || k.session == nil || k.session.writer != c.writer || status.Fence != k.session.register.Epoch || !slices.Contains(wanted, status.Last) {
		if err = k.open(c, wanted); err == nil {
			status, err = k.copy.Status()
		}
		if err != nil {
			return err
		}
	}
	s := k.session
	if s.claim, s.heardAt = c, time.Now(); frame != nil && status.Last == after {
		if err := k.store(s.register.Epoch, after, frame); err != nil {
			return k.ownFault(err)
		}
		if s.changedBytes += int64(len(frame)); frame.Kind() == copyfile.Commit {
			s.commits++
		}
	}
	return k.replicate()
}

// ownFault words an error of this agent's copy.
func (k *keeper) ownFault(err error) error {
	if errors.Is(err, copyfile.ErrSuperseded) {
		k.session = nil
		return err
	}
	return k.diskFault(err)
}

func (k *keeper) diskFault(err error) error {
	return refusal{statusOwnDisk, fmt.Errorf("the agent on %s cannot write its copy: %w", k.Host, err)}
}

// open begins an epoch. A task that runs already says where its state must be, and a new start says nil.
func (k *keeper) open(c claim, wanted []copyfile.Position) error {
	if !k.hasJoined.Load() {
		return fmt.Errorf("the agent on %s has not reached ZooKeeper yet; see its log", k.Host)
	}
	s := &session{claim: c, peers: map[string]*peer{}, shunnedAt: map[string]time.Time{}, heardAt: time.Now(), countedAt: time.Now()}
	var err error
	if s.revision, err = k.Registry.Read(nimbusclient.RegistersFolder, k.key, &s.register); err != nil {
		return err
	}
	if wanted != nil && s.register.Writer != c.writer {
		return refusal{statusStale, fmt.Errorf("%v has been started again elsewhere, or its state forgotten, so this start of it may not write", c.Task)}
	}
	if err := k.checkTasks(s); err != nil {
		return err
	}
	r := s.register
	r.Task, r.Tasks, r.Writer, r.Epoch, r.Adopted = c.Task, c.tasks, c.writer, max(r.Epoch+1, uint64(time.Now().UnixMicro())), false
	if s.label, err = json.Marshal(label{r.Task, r.Tasks}); err != nil {
		return err
	}
	k.session = nil
	if err := k.write(s, r); err != nil {
		return err
	}
	from, err := k.gather(s, wanted)
	if err != nil {
		return err
	}
	if k.session = s; wanted == nil && from == "" {
		k.logOf(c.Task).Info("the task starts empty: it has no state, or that has expired")
	} else if wanted == nil {
		k.logOf(c.Task).WithField("from", from).Info("the task is restored")
	}
	return nil
}

// label is what a copy says of itself.
type label struct {
	nimbusclient.Task
	Tasks int `json:"tasks"`
}

// checkTasks goes by the first task's register for one that has none, as a task that was added has not.
func (k *keeper) checkTasks(s *session) error {
	known, first := s.register, s.Task
	if first.Index = 0; len(known.Hosts) == 0 && s.Index > 0 {
		if _, err := k.Registry.Read(nimbusclient.RegistersFolder, first.Key(), &known); err != nil {
			return err
		}
	}
	if len(known.Hosts) > 0 && known.Tasks != s.tasks {
		return refusal{statusRefused, fmt.Errorf("the state of %s's %s is that of %d tasks, and it now has %d, so keys would reach the wrong ones; "+
			"give it %d with setNumTasks, or drop the state with `stormbridge forget`", s.Topology, s.Component, known.Tasks, s.tasks, known.Tasks)}
	}
	return nil
}

// write ends the session if it fails, since the write may yet have been made.
func (k *keeper) write(s *session, r nimbusclient.Register) error {
	revision, err := k.Registry.Write(nimbusclient.RegistersFolder, k.key, r, s.revision)
	if err != nil {
		k.session = nil
		return err
	}
	s.register, s.revision = r, revision
	return nil
}

func (k *keeper) peer(s *session, host string) *peer {
	if s.peers[host] == nil {
		s.peers[host] = &peer{keeper: k, host: host, epoch: s.register.Epoch}
	}
	return s.peers[host]
}

// gather fences the listed copies, and makes this agent's the same as the furthest. Fencing one is enough to stop an earlier
// epoch, which needs them all.
func (k *keeper) gather(s *session, wanted []copyfile.Position) (from string, err error) {
	hosts, epoch := s.register.Hosts, s.register.Epoch
	if len(hosts) == 0 {
		return "", k.startEmpty(s, wanted)
	}
	statuses, faults := make([]copyfile.Status, len(hosts)), make([]error, len(hosts))
	var group sync.WaitGroup
	for i, host := range hosts {
		if host == k.Host {
			statuses[i], faults[i] = k.copy.Raise(epoch)
			k.noteDamage(faults[i])
		} else {
			p := k.peer(s, host)
			group.Go(func() { statuses[i], faults[i] = p.fence() })
		}
	}
	group.Wait()
	best := -1
	for i, status := range statuses {
		if faults[i] == nil && (wanted == nil || slices.Contains(wanted, status.Last)) &&
			(best < 0 || status.Last.Seq > statuses[best].Last.Seq || status.Last == statuses[best].Last && hosts[i] == k.Host) {
			best = i
		}
	}
	switch {
	case best < 0 && slices.Contains(faults, nil):
		return "", refusal{statusStale, fmt.Errorf("no copy of %v that can be reached is where the task is, so it must start again from one", s.Task)}
	case best < 0:
		return "", fmt.Errorf("no copy of %v can be read (%s); bring one of those agents back, or accept the loss with `stormbridge forget`", s.Task, describe(hosts, faults))
	case hosts[best] != k.Host:
		if err := k.peer(s, hosts[best]).fetch(s.label, statuses[best].Bytes); err != nil {
			return "", fmt.Errorf("fetching the copy from %s: %w", hosts[best], err)
		}
	}
	return hosts[best], nil
}

func (k *keeper) startEmpty(s *session, wanted []copyfile.Position) error {
	if wanted != nil && wanted[0] != (copyfile.Position{}) {
		return refusal{statusStale, fmt.Errorf("the register of %v lists no copy, so the task must start again", s.Task)}
	}
	return k.replace(s.register.Epoch, s.label, 0, strings.NewReader(""))
}

func describe(hosts []string, faults []error) string {
	var parts []string
	for i, fault := range faults {
		if fault != nil {
			parts = append(parts, fmt.Sprint(hosts[i], ": ", fault))
		}
	}
	return strings.Join(parts, "; ")
}

// otherAgents are those that a task can turn to if this one stops.
func (k *keeper) otherAgents() (addresses []string) {
	for i := 0; k.session != nil && i < len(k.session.register.Hosts); i++ {
		if p := k.session.peers[k.session.register.Hosts[i]]; p != nil && p.address != "" {
			addresses = append(addresses, p.address)
		}
	}
	return addresses
}

func (a *Agent) logOf(t nimbusclient.Task) logrus.FieldLogger {
	return a.Log.WithFields(logrus.Fields{"topology": t.Topology, "task": fmt.Sprintf("%s[%d]", t.Component, t.Index)})
}

// report logs when a task begins to wait and when it goes on, and not each retry. It needs the turn.
func (k *keeper) report(t nimbusclient.Task, err error) {
	wasHeldUp := k.fault.Load() != nil
	if err == nil {
		if k.fault.Store(nil); wasHeldUp {
			k.logOf(t).Info("the task goes on")
		}
	} else if k.fault.Store(&err); !wasHeldUp || time.Since(k.loggedAt) > 30*k.Beat {
		k.loggedAt = time.Now()
		k.logOf(t).WithError(err).Warn("the task is held up")
	}
}

func (k *keeper) noteDamage(err error) {
	if _, isRemote := errors.AsType[answered](err); errors.Is(err, copyfile.ErrDamaged) && !isRemote {
		var register nimbusclient.Register
		_, _ = k.Registry.Read(nimbusclient.RegistersFolder, k.key, &register) // The error names the file in any case.
		k.logOf(register.Task).WithError(err).Error("a copy is damaged, and will never be restored")
	}
}
