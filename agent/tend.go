package agent

import (
	"maps"
	"slices"
	"sync"
	"time"

	"stormbridge/nimbusclient"
)

// In beats. sessionTime is how long a task may be silent.
const tendPeriod, sessionTime = 2, 600

// tendUntilDone follows the plan and replaces lost holders, also for tasks that commit nothing.
func (a *Agent) tendUntilDone() {
	a.every(tendPeriod, func() {
		a.mu.Lock()
		keepers := slices.Collect(maps.Values(a.keepers))
		a.mu.Unlock()
		var allocations sync.Map
		named := func(t nimbusclient.Task) []string {
			read, _ := allocations.LoadOrStore(t.TopologyKey(), sync.OnceValue(func() (allocation nimbusclient.Allocation) {
				_, _ = a.Registry.Read(nimbusclient.AllocationsFolder, t.TopologyKey(), &allocation) // Without it, the holders stay.
				return allocation
			}))
			return read.(func() nimbusclient.Allocation)().HostsOf(t)
		}
		for _, k := range keepers {
			if k.isTended.CompareAndSwap(false, true) {
				a.start(func() { defer k.isTended.Store(false); k.tend(named) })
			}
		}
	})
}

// inTurn does nothing unless there is a session.
func (k *keeper) inTurn(work func(*session)) {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
		if k.session != nil {
			work(k.session)
		}
	case <-k.life.Done():
	}
}

// tend fills a new holder while commits go on, and holds them up only for the frames that came meanwhile.
func (k *keeper) tend(namedOf func(nimbusclient.Task) []string) {
	var s *session
	var task nimbusclient.Task
	if k.inTurn(func(current *session) { s, task = current, current.Task }); s == nil {
		return
	}
	named, fresh := namedOf(task), []*peer{}
	k.inTurn(func(current *session) {
		for _, host := range named {
			if current == s && host != k.Host && !slices.Contains(s.register.Hosts, host) && time.Since(s.shunnedAt[host]) > shunTime*k.Beat {
				fresh = append(fresh, &peer{keeper: k, host: host, epoch: s.register.Epoch})
			}
		}
	})
	for _, p := range fresh {
		if err := p.push(s.label); err != nil {
			k.logOf(task).WithError(err).WithField("holder", p.host).Warn("the holder that the plan names cannot be filled; the task keeps those that it has")
		}
	}
	k.inTurn(func(current *session) {
		if current == s {
			k.tendInTurn(s, fresh)
		}
	})
}

func (k *keeper) tendInTurn(s *session, fresh []*peer) {
	status, err := k.copy.Status()
	if k.noteDamage(err); err != nil || status.Fence != s.register.Epoch || time.Since(s.heardAt) > sessionTime*k.Beat {
		k.session = nil
		return
	}
	var filled []string
	for _, p := range fresh {
		if p.at == nil {
			s.shunnedAt[p.host] = time.Now()
		} else if s.peers[p.host] == nil || !slices.Contains(s.register.Hosts, p.host) {
			s.peers[p.host], filled = p, append(filled, p.host)
		}
	}
	for _, p := range s.peers {
		if time.Since(s.heardAt) > tendPeriod*k.Beat {
			p.at = nil // No frame has shown that it still has its copy.
		}
	}
	err = k.replicate(filled...)
	if k.report(s.Task, err); err == nil {
		k.tellSizes(s)
	}
}

func (k *keeper) tellSizes(s *session) {
	const period, leastBytes = 10, 1 << 14
	if time.Since(s.countedAt) < period*k.Beat {
		return
	}
	r, changeBytes := s.register, s.changedBytes/max(1, s.commits)
	s.changedBytes, s.commits, s.countedAt = 0, 0, time.Now()
	if isFarFrom(s.stateBytes+leastBytes, r.StateBytes+leastBytes) || isFarFrom(changeBytes+leastBytes, r.ChangeBytes+leastBytes) {
		r.StateBytes, r.ChangeBytes = s.stateBytes, changeBytes
		// If this is lost, so is nothing else. If it was made after all, the next change of holders fails and begins a new epoch.
		if revision, err := k.Registry.Write(nimbusclient.RegistersFolder, k.key, r, s.revision); err == nil {
			s.register, s.revision = r, revision
		}
	}
}
