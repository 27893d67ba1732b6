package cluster

import (
	"maps"
	"reflect"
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
}

// Settings resolves the keys of one of the snapshot's topologies.
func (s *Snapshot) Settings(t *Topology) Settings {
	l := lookup{topology: t.Config, cluster: s.Config}
	return Settings{
		Workers:               max(1, int(l.number(KeyWorkers, 1))),
		ExactWorkers:          l.flag(KeyExactWorkers, false),
		Priority:              int(l.number(KeyPriority, 29)),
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
	}
}

// RackLinkMbps is what each rack's link to the others carries each way; 0 means no known limit.
func (s *Snapshot) RackLinkMbps() float64 {
	return lookup{cluster: s.Config}.number(KeyRackLinkMbps, 0)
}

// IgnoredRules names what the topology or the cluster asks for and stormbridge does not enforce.
func (s *Snapshot) IgnoredRules(t *Topology) []string {
	ignored := map[string]bool{}
	collect := func(config Config) {
		for key, value := range config {
			if schedulingKeys[key].ignored && asksForSomething(value) {
				ignored[key] = true
			}
		}
	}
	collect(s.Config)
	collect(t.Config)
	for i := range t.Components {
		collect(t.Components[i].Config)
		if s.Rules == RulesRAS && len(t.Components[i].SharedMemory) > 0 {
			ignored["shared memory"] = true
		}
	}
	return slices.Sorted(maps.Keys(ignored))
}

// asksForSomething is false for zero, an empty list, and our own defaults when they are spelled out.
func asksForSomething(value any) bool {
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() > 0
	}
	return value != 0.0 && value != "" && value != "propose" && value != "performance"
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
