package agent

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"stormbridge/agent/copyfile"
	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

// In beats: how long a holder may fail before it is replaced, and how long it is then left alone.
const holderPatience, shunTime = 2, 30

// replicate brings enough holders to where this agent's copy is, and has the register list just those. Some that were filled
// ahead may be named, to take the place of others. It needs the turn.
func (k *keeper) replicate(preferred ...string) error {
	s := k.session
	listed := slices.DeleteFunc(slices.Clone(s.register.Hosts), func(host string) bool { return host == k.Host })
	hosts := append(slices.Clone(preferred), slices.DeleteFunc(listed, func(host string) bool { return slices.Contains(preferred, host) })...)
	faults := make([]error, len(hosts))
	var group sync.WaitGroup
	for i, host := range hosts {
		p := k.peer(s, host)
		group.Go(func() { faults[i] = p.catchUp(s.label) })
	}
	group.Wait()
	var good []string
	isPatient := false
	for i, host := range hosts {
		switch {
		case faults[i] == nil:
			good = append(good, host)
		case errors.Is(faults[i], copyfile.ErrSuperseded):
			k.session = nil
			return fmt.Errorf("%s: %w", host, faults[i])
		default:
			isPatient = isPatient || !errors.Is(faults[i], errNoAgent) && time.Since(s.peers[host].failingSince) < holderPatience*k.Beat
		}
	}
	if len(good) < s.copies && !isPatient {
		candidates, err := k.candidates(s)
		if err != nil {
			return errors.Join(k.shortOf(s, hosts, faults), err)
		}
		const mostTries = 4 // The task asks again, and then the shunned come last.
		candidates = slices.DeleteFunc(candidates, func(host string) bool { return slices.Contains(hosts, host) })
		for _, host := range candidates[:min(len(candidates), s.copies+mostTries)] {
			if len(good) == s.copies {
				break
			}
			if hosts, faults = append(hosts, host), append(faults, k.peer(s, host).catchUp(s.label)); faults[len(faults)-1] == nil {
				good = append(good, host)
			}
		}
	}
	for i, host := range hosts {
		if faults[i] != nil {
			s.shunnedAt[host] = time.Now()
		}
	}
	if len(good) < s.copies {
		return k.shortOf(s, hosts, faults)
	}
	return k.list(s, k.choose(s, good), describe(hosts, faults))
}

func (p *peer) catchUp(label []byte) error {
	startedAt, err := time.Now(), p.push(label)
	if err == nil {
		p.failingSince = time.Time{}
	} else if p.failingSince.IsZero() {
		p.failingSince = startedAt
	}
	return err
}

func (k *keeper) shortOf(s *session, hosts []string, faults []error) error {
	return fmt.Errorf("%v needs %s beside %s: %s", s.Task, cluster.Plural(s.copies, "holder"), k.Host, cmp.Or(describe(hosts, faults), "too few other hosts run an agent"))
}

// choose keeps those that the plan names, if there are more than enough.
func (k *keeper) choose(s *session, good []string) []string {
	if len(good) > s.copies {
		named, _ := k.named(s.Task) // Any of them is as safe.
		slices.SortStableFunc(good, func(a, b string) int {
			return compareFalseFirst(!slices.Contains(named, a), !slices.Contains(named, b))
		})
	}
	return good[:s.copies]
}

// list also writes the register when a holder was filled anew. That holder has lost its fence, so only the register can show
// that this epoch is still the latest.
func (k *keeper) list(s *session, holders []string, why string) error {
	r := s.register
	r.Hosts = append([]string{k.Host}, holders...)
	isChanged := !slices.Equal(r.Hosts, s.register.Hosts)
	if !isChanged && !slices.ContainsFunc(holders, func(host string) bool { return s.peers[host].wasReplaced }) {
		return nil
	}
	r.StateBytes = max(r.StateBytes, s.stateBytes)
	if err := k.write(s, r); err != nil {
		return err
	}
	maps.DeleteFunc(s.peers, func(host string, p *peer) bool { p.wasReplaced = false; return !slices.Contains(holders, host) })
	if event := k.logOf(s.Task).WithField("holders", strings.Join(holders, ",")); why != "" {
		event.WithField("why", why).Warn("a holder is replaced")
	} else {
		event.Info("the holders are filled")
	}
	return nil
}

func (a *Agent) named(t nimbusclient.Task) ([]string, error) {
	var allocation nimbusclient.Allocation
	_, err := a.Registry.Read(nimbusclient.AllocationsFolder, t.TopologyKey(), &allocation)
	return allocation.HostsOf(t), err
}

// candidates puts first those that have not failed lately, then those that the plan names, and then other racks. The rest
// of the order differs from task to task, which spreads the copies while the daemon is away.
func (k *keeper) candidates(s *session) ([]string, error) {
	var racks map[string]string
	named, _ := k.named(s.Task) // These two only order the hosts.
	_, _ = k.Registry.Read(nimbusclient.RacksFolder, nimbusclient.RacksNode, &racks)
	nodes, err := k.Registry.List(nimbusclient.AgentsFolder)
	hosts := make([]string, 0, len(nodes))
	for _, node := range nodes {
		if host := nimbusclient.AgentHost(node); host != k.Host {
			hosts = append(hosts, host)
		}
	}
	draw := func(host string) uint64 {
		hash := fnv.New64a()
		hash.Write([]byte(host + k.key))
		return hash.Sum64()
	}
	isShunned := func(host string) bool { return time.Since(s.shunnedAt[host]) < shunTime*k.Beat }
	slices.SortFunc(hosts, func(a, b string) int {
		return cmp.Or(compareFalseFirst(isShunned(a), isShunned(b)), compareFalseFirst(!slices.Contains(named, a), !slices.Contains(named, b)),
			compareFalseFirst(racks[a] == racks[k.Host], racks[b] == racks[k.Host]), cmp.Compare(draw(a), draw(b)))
	})
	return hosts, err
}

func compareFalseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
