package cluster

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Config holds scheduling keys, Storm's and ours. After DropBadSettings each value has its key's type.
type Config map[string]any

// The keys that scheduling reads.
const (
	KeyWorkers               = "topology.workers"
	KeyPriority              = "topology.priority"
	KeyAckers                = "topology.acker.executors"
	KeyMaxHeapMB             = "topology.worker.max.heap.size.mb"
	KeyDisableLoadAware      = "topology.disable.loadaware.messaging"
	KeyOneComponentPerWorker = "topology.ras.one.component.per.worker"
	KeyOneExecutorPerWorker  = "topology.ras.one.executor.per.worker"
	KeyHeapFollowsPacking    = "stormbridge.heap.follows.packing"
	KeyPackedHeapMB          = "topology.stormbridge.worker.max.heap.mb"
	KeyExactWorkers          = "topology.stormbridge.workers.exact"
	KeyMaxSpoutPending       = "topology.max.spout.pending"
	KeyBoltSpins             = "topology.bolt.wait.progressive.level2.count"
	KeyBoltSleepMillis       = "topology.bolt.wait.progressive.level3.sleep.millis"
	KeyRackLinkMbps          = "stormbridge.rack.link.mbps"
	KeyZonePricePerGB        = "stormbridge.zone.price.per.gb"
	KeyGoal                  = "topology.stormbridge.goal"
	KeyTags                  = "topology.stormbridge.tags"
	KeyMaxWorkersPerHost     = "topology.stormbridge.max.workers.per.host"
	KeyConstraints           = "topology.ras.constraints"
	KeySpread                = "topology.spread.components"
	KeyFavoured              = "topology.scheduler.favored.nodes"
	KeyUnfavoured            = "topology.scheduler.unfavored.nodes"
	KeyStrategy              = "topology.scheduler.strategy"
	KeyIsolatedHosts         = "topology.isolate.machines"
	KeyIsolatedTopologies    = "isolation.scheduler.machines"
	KeyUserPools             = "resource.aware.scheduler.user.pools"
	KeyPriorityStrategy      = "resource.aware.scheduler.priority.strategy"
	KeyMinWorkerCPU          = "storm.worker.min.cpu.pcore.percent"
	KeyMode                  = "topology.stormbridge.mode"
	KeyClusterMode           = "stormbridge.mode"
	KeyRestartBudget         = "topology.stormbridge.restart.budget"
	KeyClusterRestartBudget  = "stormbridge.restart.budget"
	KeyMinGain               = "stormbridge.min.gain"
	KeyCooldownSecs          = "stormbridge.cooldown.secs"
	KeyWindowTuples          = "topology.bolts.window.length.count"
	KeyWindowMillis          = "topology.bolts.window.length.duration.ms"
	KeyTickSecs              = "topology.tick.tuple.freq.secs"
	KeyStateProvider         = "topology.state.provider"
	KeyCheckpointMillis      = "topology.state.checkpoint.interval.ms"
	KeyCopies                = "topology.stormbridge.backup.copies"
	KeyRestoreSecs           = "topology.stormbridge.backup.restore.secs"
)

const (
	clusterPrefix  = "stormbridge."
	topologyPrefix = "topology.stormbridge."
)

//go:embed scheduling-keys.txt
var schedulingKeysFile string

// valueTypes is by key.
var valueTypes = func() map[string]string {
	types := map[string]string{}
	for line := range strings.Lines(schedulingKeysFile) {
		if columns := strings.Fields(line); len(columns) > 0 && columns[0] != "#" {
			types[columns[0]] = columns[1]
		}
	}
	return types
}()

// SchedulingKeys lists every key that a Config may hold.
func SchedulingKeys() []string { return slices.Sorted(maps.Keys(valueTypes)) }

// NimbusConfig keeps the scheduling keys of Nimbus's conf. A live cluster's heap is not known to follow
// packing until the operator says so, while a file's is assumed to, so that key is always set.
func NimbusConfig(conf map[string]any) Config {
	config := keepSchedulingKeys(conf)
	if config[KeyHeapFollowsPacking] == nil {
		config[KeyHeapFollowsPacking] = false
	}
	return config
}

// TopologyConfig keeps the scheduling keys of a topology's or a component's conf. Nimbus copies its own conf
// into each topology at submit, so the cluster's keys are stale there and are left out.
func TopologyConfig(conf map[string]any) Config {
	config := keepSchedulingKeys(conf)
	maps.DeleteFunc(config, func(key string, _ any) bool { return strings.HasPrefix(key, clusterPrefix) })
	return config
}

func keepSchedulingKeys(conf map[string]any) Config {
	config := Config{}
	for key, value := range conf {
		valueType, known := valueTypes[key]
		switch {
		case value == nil:
		case valueType == "childopts":
			config[key] = heapOption(value)
		case known:
			config[key] = value
		case strings.HasPrefix(key, topologyPrefix):
			config[key] = true // The name alone, so that a typing slip can be reported.
		}
	}
	return config
}

var metaNumbers = []struct{ key, want string }{
	{"price", "a price per hour such as 0.34"}, {"link.mbps", "megabits a second such as 1000"},
}

// DropBadSettings removes config keys and numbers in meta that cannot be read, and returns an error for each. A file
// is refused for them. A live round goes on, since one topology's slip must not stop the others.
func (s *Snapshot) DropBadSettings() []error {
	var problems []error
	for _, err := range s.Config.clean(true) {
		problems = append(problems, fmt.Errorf("config.%w", err))
	}
	for i := range s.Supervisors {
		meta := s.Supervisors[i].Meta
		for _, number := range metaNumbers {
			if text, isSet := meta[number.key]; isSet {
				if value, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err != nil || !isQuantity(value) {
					delete(meta, number.key)
					problems = append(problems, within("supervisors", i, s.Supervisors[i].HostName(),
						fmt.Errorf("meta.%s: want %s, got %q", number.key, number.want, text)))
				}
			}
		}
	}
	for i := range s.Topologies {
		t := &s.Topologies[i]
		for _, err := range t.Config.clean(false) {
			problems = append(problems, within("topologies", i, t.ID, fmt.Errorf("config.%w", err)))
		}
		for j, component := range t.Components {
			if component.Kind == Spout || IsSystemID(component.ID) {
				delete(component.Config, KeyTickSecs) // That is Storm's own, to time tuples out. Thrift shows it, and the shim does not.
			}
			for _, err := range component.Config.clean(false) {
				err = within("components", j, component.ID, fmt.Errorf("config.%w", err))
				problems = append(problems, within("topologies", i, t.ID, err))
			}
		}
	}
	return problems
}

// clean gives each value its key's type, and removes the keys that are not for scheduling or cannot be read.
// It returns an error for each that looks like a mistake.
func (c Config) clean(isCluster bool) []error {
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(c)) {
		value, err := cleanSetting(key, c[key], isCluster)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", key, err))
		}
		if c[key] = value; value == nil || err != nil {
			delete(c, key)
		}
	}
	return problems
}

func cleanSetting(key string, value any, isCluster bool) (any, error) {
	valueType, known := valueTypes[key]
	switch {
	case !known:
		if _, nested := value.(map[string]any); nested && (key == "topology" || key == "stormbridge") {
			return nil, errors.New("Storm's keys are flat: write topology.workers, not workers under topology") //nolint:staticcheck // A name.
		}
		hint := Suggestion(key, SchedulingKeys())
		if hint != "" || strings.HasPrefix(key, clusterPrefix) || strings.HasPrefix(key, topologyPrefix) {
			return nil, errors.New("unknown setting" + hint)
		}
		return nil, nil
	case value == nil:
		return nil, nil
	case !isCluster && strings.HasPrefix(key, clusterPrefix):
		return nil, errors.New("is a setting of the cluster; move it to the top-level config")
	}
	return readValue(valueType, value)
}

// Suggestion words the known name that an unknown one is probably a slip for, or is empty.
func Suggestion(unknown string, known []string) string {
	const longestName = 100 // Edit distance is quadratic.
	if len(unknown) > longestName {
		return ""
	}
	best, bestDistance := "", min(3, len(unknown)/2+1)
	for _, name := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(unknown), strings.ToLower(name)); distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}

// CheckSetting vets one key of Nimbus's conf.
func CheckSetting(key string, value any) error {
	_, err := cleanSetting(key, value, true)
	return err
}
