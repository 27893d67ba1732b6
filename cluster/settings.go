package cluster

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Settings are a topology's scheduling keys, resolved against the cluster's and the defaults.
type Settings struct {
	Workers      int
	ExactWorkers bool
	Priority     int
	AckersChosen bool // topology.acker.executors is set
	LoadAware    bool
	// MaxSpoutPending is for each spout task, or 0 for no limit.
	MaxSpoutPending float64
	// An idle bolt spins for a while if BoltsSpin is set, and then wakes every BoltSleepMillis.
	BoltsSpin       bool
	BoltSleepMillis float64
	// MaxHeapMB caps a worker under ras rules, and PackedHeapMB one that we pack under default rules.
	MaxHeapMB, PackedHeapMB                     float64
	Heap                                        Heap
	OneComponentPerWorker, OneExecutorPerWorker bool
	// MinWorkerCPU is the least that Storm books for a worker.
	MinWorkerCPU float64
	// MaxWorkersPerHost is 0 for no limit.
	MaxWorkersPerHost int
	Tags              []string
	// Favoured and Unfavoured are hosts.
	Favoured, Unfavoured []string
	Constraints          Constraints
	// ConstraintsBind is false where they give way if they cannot be kept.
	ConstraintsBind bool
	Isolation       Isolation
	// ForPrice is set if the goal is the least price.
	ForPrice bool
	Mode     Mode
	// RestartBudget is the most of its healthy workers that one round may stop, or Unlimited.
	RestartBudget int
	// Copies counts each stateful task's holders. RestoreSecs bounds a restore, unless it is 0.
	Copies                      int
	RestoreSecs, CheckpointSecs float64
}

// Mode says who decides on a move.
type Mode string

// The modes. Shadow is for a whole cluster.
const (
	Shadow  Mode = "shadow"
	Propose Mode = "propose"
	Auto    Mode = "auto"
)

// Unlimited is a restart budget that is not set.
const Unlimited = math.MaxInt32

// MoveBudget is the most healthy workers that one move may stop, or start.
func (s *Settings) MoveBudget() int {
	const unlessSet = 16
	if s.RestartBudget == Unlimited {
		return unlessSet
	}
	return s.RestartBudget
}

// Mode is the cluster's.
func (s *Snapshot) Mode() Mode {
	return Mode(cmp.Or(lookup{cluster: s.Config}.text(KeyClusterMode), string(Propose)))
}

// RestartBudget is the most healthy workers that one round may stop in all, or Unlimited.
func (s *Snapshot) RestartBudget() int {
	return lookup{cluster: s.Config}.budget(KeyClusterRestartBudget)
}

// MinGain is the share by which a move must be predicted to raise the headroom, or to lower the price.
func (s *Snapshot) MinGain() float64 { return lookup{cluster: s.Config}.number(KeyMinGain, 0.15) }

// CooldownSecs is how long a topology rests after a move.
func (s *Snapshot) CooldownSecs() float64 {
	return lookup{cluster: s.Config}.number(KeyCooldownSecs, 600)
}

// Isolation gives a topology hosts of its own.
type Isolation struct {
	// Hosts is 0 for none.
	Hosts int
	// Evicts is set if others must leave those hosts. Binds is false where it gives way if it cannot be kept.
	Evicts, Binds bool
}

// The goals.
const goalPerformance, goalPrice = "performance", "price"

// Storm's strategies for placing a topology.
const (
	strategies          = "org.apache.storm.scheduler.resource.strategies.scheduling."
	strategyConstraints = strategies + "ConstraintSolverStrategy"
	strategyRoundRobin  = strategies + "RoundRobinResourceAwareStrategy"
)

// Settings resolves the keys of one of the snapshot's topologies.
func (s *Snapshot) Settings(t *Topology) Settings {
	l := lookup{topology: t.Config, cluster: s.Config}
	// RAS keeps these rules under one strategy each. A topology that it ran without them must still be repaired.
	binds := func(strategy string) bool {
		return s.Rules == RulesRAS && (!t.HasRun() || l.text(KeyStrategy) == "" || l.text(KeyStrategy) == strategy)
	}
	isolation := Isolation{Hosts: int(l.number(KeyIsolatedHosts, 0)), Binds: binds(strategyRoundRobin)}
	if hosts, _ := s.Config[KeyIsolatedTopologies].(map[string]int); hosts[t.DisplayName()] > 0 {
		isolation = Isolation{Hosts: hosts[t.DisplayName()], Evicts: true, Binds: true}
	}
	mode := Mode(cmp.Or(l.text(KeyMode), string(Propose)))
	if s.Mode() == Shadow {
		mode = Shadow
	}
	return Settings{
		Mode:                  mode,
		RestartBudget:         min(s.RestartBudget(), l.budget(KeyRestartBudget)),
		Workers:               max(1, int(l.number(KeyWorkers, 1))),
		ExactWorkers:          l.flag(KeyExactWorkers, false) || isolation.Evicts && s.Rules == RulesDefault,
		Priority:              l.priority(),
		AckersChosen:          l.value(KeyAckers) != nil,
		LoadAware:             !l.flag(KeyDisableLoadAware, false),
		MaxSpoutPending:       l.number(KeyMaxSpoutPending, 0),
		BoltsSpin:             l.number(KeyBoltSpins, 1000) > 0,
		BoltSleepMillis:       max(1, l.number(KeyBoltSleepMillis, 1)),
		MaxHeapMB:             l.number(KeyMaxHeapMB, 768),
		PackedHeapMB:          l.number(KeyPackedHeapMB, 4096),
		Heap:                  l.heap(),
		OneComponentPerWorker: l.flag(KeyOneComponentPerWorker, false),
		OneExecutorPerWorker:  l.flag(KeyOneExecutorPerWorker, false),
		MinWorkerCPU:          lookup{cluster: s.Config}.number(KeyMinWorkerCPU, 0),
		MaxWorkersPerHost:     int(l.number(KeyMaxWorkersPerHost, 0)),
		Tags:                  l.names(KeyTags),
		Favoured:              l.names(KeyFavoured),
		Unfavoured:            l.names(KeyUnfavoured),
		Constraints:           l.constraints(),
		ConstraintsBind:       binds(strategyConstraints),
		Isolation:             isolation,
		ForPrice:              l.text(KeyGoal) == goalPrice,
		Copies:                int(l.number(KeyCopies, 1)),
		RestoreSecs:           l.number(KeyRestoreSecs, 0),
		CheckpointSecs:        max(100, l.number(KeyCheckpointMillis, 1000)) / 1000, // CheckpointSpout has that floor.
	}
}

// TagsOf lists the tags that a supervisor needs in order to run a component.
func (s *Settings) TagsOf(c *Component) []string {
	if own := (lookup{topology: c.Config}).names(KeyTags); len(own) > 0 {
		return slices.Compact(sorted(slices.Concat(s.Tags, own)))
	}
	return s.Tags
}

// HasAll reports whether a supervisor's tags include the wanted ones.
func HasAll(tags, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(tag string) bool { return !slices.Contains(tags, tag) })
}

// ZonePricePerGB is what traffic between zones costs.
func (s *Snapshot) ZonePricePerGB() float64 {
	return lookup{cluster: s.Config}.number(KeyZonePricePerGB, 0)
}

// RackLinkMbps is what each rack's link to the others carries each way; 0 means no known limit.
func (s *Snapshot) RackLinkMbps() float64 {
	return lookup{cluster: s.Config}.number(KeyRackLinkMbps, 0)
}

// IgnoredRules names the strategies of the user's own that the topology or the cluster asks for.
func (s *Snapshot) IgnoredRules(t *Topology) (ignored []string) {
	if s.Rules != RulesRAS {
		return nil
	}
	if name := (lookup{t.Config, s.Config}).text(KeyStrategy); name != "" && !strings.Contains(name, ".storm.scheduler.resource.strategies.scheduling.") {
		ignored = append(ignored, "the strategy "+name)
	}
	if name := (lookup{cluster: s.Config}).text(KeyPriorityStrategy); !slices.Contains([]string{"", priorityDefault, priorityFIFO, priorityGeneric}, name) {
		ignored = append(ignored, "the strategy "+name)
	}
	return ignored
}

type lookup struct{ topology, cluster Config }

// value prefers the topology's key, then the cluster's default for it, then the cluster's own form of it.
func (l lookup) value(key string) any {
	if value, ok := l.topology[key]; ok {
		return value
	}
	if value, ok := l.cluster[key]; ok || !strings.HasPrefix(key, topologyPrefix) {
		return value
	}
	return l.cluster[strings.TrimPrefix(key, "topology.")]
}

func (l lookup) number(key string, fallback float64) float64 {
	if number, ok := l.value(key).(float64); ok {
		return number
	}
	return fallback
}

func (l lookup) flag(key string, fallback bool) bool {
	if flag, ok := l.value(key).(bool); ok {
		return flag
	}
	return fallback
}

func (l lookup) text(key string) string {
	text, _ := l.value(key).(string)
	return text
}

func (l lookup) names(key string) []string {
	names, _ := l.value(key).([]string)
	return names
}

func (l lookup) budget(key string) int { return int(min(Unlimited, l.number(key, Unlimited))) }

func (l lookup) priority() int { return int(l.number(KeyPriority, 29)) }

// MaxWorkers is the most workers that default rules allow. A topology that already runs in more, as another
// scheduler left it, may have each of them replaced.
func (t *Topology) MaxWorkers(settings Settings) int {
	if len(t.Workers) == 0 {
		return settings.Workers
	}
	return max(settings.Workers, len(t.Workers)+len(t.FormerWorkers))
}
