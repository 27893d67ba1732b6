package nimbusclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"stormbridge/cluster"
	"stormbridge/nimbusclient/internal/stormthrift"
)

const (
	keyTasks     = "topology.tasks"
	keyResources = "topology.component.resources.map"
)

// RawConf keeps each value as it is spelled, so that 1 and 1.0 stay apart and a long keeps its digits.
type RawConf map[string]jsontext.Value

// ParseRawConf puts the keys of objects in order.
func ParseRawConf(text string) (RawConf, error) {
	conf, lenient := RawConf{}, json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if text != "" && (json.Unmarshal([]byte(text), &conf, lenient) != nil || conf == nil) {
		return RawConf{}, errors.New("its conf is not valid JSON")
	}
	for key, value := range conf {
		_ = value.Format(lenient, jsontext.ReorderRawObjects(true)) // It has just been parsed.
		conf[key] = value
	}
	return conf, nil
}

// Count is nil if a key is not set to a number. Storm also takes one in quotes.
func (c RawConf) Count(key string) *int {
	if count, err := strconv.ParseFloat(strings.Trim(string(c[key]), `"`), 64); err == nil && count >= 0 {
		return new(int(cluster.ClampQuantity(count)))
	}
	return nil
}

func (c RawConf) String() string {
	text, _ := json.Marshal(c, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) // Its values are valid.
	return string(text)
}

// Operators digests a built topology's own spouts and bolts, in the order of their ids.
func Operators(topology *stormthrift.StormTopology) (operators []cluster.Operator) {
	specs := Specs(topology)
	for _, id := range slices.Sorted(maps.Keys(specs)) {
		o := cluster.Operator{ID: id, Kind: cluster.Bolt}
		if topology.Spouts[id] != nil {
			o.Kind = cluster.Spout
		}
		addObject(&o, cmp.Or(specs[id].ComponentObject, &stormthrift.ComponentObject{}))
		addCommon(&o, specs[id].Common, specs)
		for _, name := range slices.Sorted(slices.Values(topology.ComponentToSharedMemory[id])) {
			o.Traits = append(o.Traits, cluster.NewTrait("shared memory", name, topology.SharedMemory[name].String()))
		}
		operators = append(operators, o)
	}
	neighbours := (&cluster.Job{Operators: operators}).Neighbours()
	for i := range operators {
		if object := specs[operators[i].ID].ComponentObject; object != nil {
			operators[i].Mentions = slices.DeleteFunc(neighbours[operators[i].ID], func(id string) bool { return !serialised(object.SerializedJava).has(id) })
		}
	}
	return operators
}

// Specs has a topology's own spouts and bolts.
func Specs(topology *stormthrift.StormTopology) map[string]*stormthrift.ComponentSpec {
	specs := map[string]*stormthrift.ComponentSpec{}
	maps.Copy(specs, topology.Spouts)
	maps.Copy(specs, topology.Bolts)
	maps.DeleteFunc(specs, func(id string, spec *stormthrift.ComponentSpec) bool {
		return cluster.IsSystemID(id) || spec.Common == nil
	})
	return specs
}

func encoded(value thrift.TStruct) string {
	text, _ := thrift.NewTSerializer().WriteString(context.Background(), value) // It writes to memory.
	return text
}

func addObject(o *cluster.Operator, object *stormthrift.ComponentObject) {
	const name = "their serialised objects"
	switch {
	case object.JavaObject != nil:
		o.Class, o.Traits = object.JavaObject.FullClassName, []cluster.Trait{cluster.NewTrait(name, encoded(object))}
	case object.Shell != nil:
		o.Class, o.Traits = "org.apache.storm.generated.ShellComponent", []cluster.Trait{cluster.NewTrait(name, encoded(object))}
	default:
		bytes := serialised(object.SerializedJava)
		before, group, after := bytes.cutGroup()
		if o.Class, o.Traits = bytes.class(), []cluster.Trait{cluster.NewTrait(name, before, after)}; group != "" {
			o.ConsumerGroup = cluster.NewTrait(cluster.KeyConsumerGroup, group)
		}
		o.IsStateful = strings.Contains(before, "org.apache.storm.topology.StatefulBoltExecutor")
	}
}

func addCommon(o *cluster.Operator, common *stormthrift.ComponentCommon, specs map[string]*stormthrift.ComponentSpec) {
	conf, _ := ParseRawConf(common.GetJSONConf()) // Storm, too, takes a broken one for empty.
	asked := askedFor(common)
	o.Size = cluster.Size{
		Executors: max(1, int(common.GetParallelismHint())), Tasks: *cmp.Or(conf.Count(keyTasks), new(0)),
		CPU: asked[cpuResource], OnHeapMB: asked[onHeapResource], OffHeapMB: asked[offHeapResource],
	}
	for _, key := range slices.Sorted(maps.Keys(conf)) {
		if key != keyTasks && key != keyResources && resourceAliases[key] == "" {
			o.Traits = append(o.Traits, cluster.NewTrait("the setting "+key, string(conf[key])))
		}
	}
	var outputs, systemInputs []string
	for _, name := range slices.Sorted(maps.Keys(common.Streams)) {
		if !cluster.IsSystemID(name) {
			outputs = append(outputs, name, encoded(common.Streams[name]))
		}
	}
	for source, grouping := range common.Inputs {
		if specs[source.ComponentID] != nil {
			o.Inputs = append(o.Inputs, cluster.Input{From: source.ComponentID, Stream: source.StreamID, Grouping: groupingOf(grouping), Keys: cluster.NewTrait("keys", encoded(grouping))})
		} else {
			systemInputs = append(systemInputs, encoded(source)+encoded(grouping))
		}
	}
	slices.SortFunc(o.Inputs, func(a, b cluster.Input) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Stream, b.Stream))
	})
	slices.Sort(systemInputs)
	o.Traits = append(o.Traits, cluster.NewTrait("their output fields", outputs...), cluster.NewTrait("their inputs from Storm", systemInputs...),
		cluster.NewTrait("their generic resources", fmt.Sprint(asked.generic())))
}

func askedFor(common *stormthrift.ComponentCommon) resourceMap {
	conf, _ := parseConf(common.GetJSONConf())
	asked := resourceMap{}
	asked.setComponentRequests(conf)
	return asked
}

// Resize gives a component another size.
func Resize(common *stormthrift.ComponentCommon, size cluster.Size) {
	conf, _ := ParseRawConf(common.GetJSONConf())
	conf[keyResources], _ = json.Marshal(askedFor(common).generic(), json.Deterministic(true)) // Its amounts are finite.
	for key, amount := range map[string]float64{
		keyTasks: float64(size.Tasks), "topology.component." + cpuResource: size.CPU,
		"topology.component.resources." + onHeapResource: size.OnHeapMB, "topology.component.resources." + offHeapResource: size.OffHeapMB,
	} {
		if delete(conf, key); amount > 0 {
			conf[key] = strconv.AppendFloat(nil, amount, 'f', -1, 64)
		}
	}
	common.ParallelismHint, common.JSONConf = new(int32(size.Executors)), new(conf.String())
}

// stormsPrefixes start the keys that steer Storm, and not the user's code.
var stormsPrefixes = []string{"topology.", "storm.", "stormbridge.", "nimbus.", "supervisor.", "worker.", "task.", "ui.", "logviewer.", "drpc.", "pacemaker.", "java."}

// runningOperators counts the user's own settings as part of each operator, which can read them all.
func runningOperators(topology *stormthrift.StormTopology, confText string) []cluster.Operator {
	conf, _ := ParseRawConf(confText) // The caller has vetted it.
	maps.DeleteFunc(conf, func(key string, _ jsontext.Value) bool {
		return slices.ContainsFunc(stormsPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	operators, settings := Operators(topology), cluster.NewTrait("their topologies' settings", conf.String())
	for i := range operators {
		operators[i].Traits = append(operators[i].Traits, settings)
	}
	return operators
}
