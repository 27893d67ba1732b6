package nimbusclient

import (
	"maps"
	"strings"

	"stormbridge/cluster"
)

// Storm's own names for the resources that are not generic.
const (
	cpuResource     = "cpu.pcore.percent"
	memoryResource  = "memory.mb"
	onHeapResource  = "onheap.memory.mb"
	offHeapResource = "offheap.memory.mb"
)

// resourceAliases follows ResourceNameNormalizer.
var resourceAliases = map[string]string{
	"supervisor.cpu.capacity":                        cpuResource,
	"supervisor.memory.capacity.mb":                  memoryResource,
	"topology.component.cpu.pcore.percent":           cpuResource,
	"topology.component.resources.onheap.memory.mb":  onHeapResource,
	"topology.component.resources.offheap.memory.mb": offHeapResource,
}

type resourceMap map[string]float64

// set takes any number, as Storm does, and keeps it within what a snapshot may hold.
func (r resourceMap) set(name string, value any) {
	if alias, known := resourceAliases[name]; known {
		name = alias
	}
	if amount, isNumber := value.(float64); isNumber {
		r[name] = cluster.ClampQuantity(amount)
	}
}

func (r resourceMap) generic() map[string]float64 {
	generic := maps.Clone(r)
	maps.DeleteFunc(generic, func(name string, amount float64) bool {
		return amount == 0 || name == cpuResource || name == memoryResource || name == onHeapResource || name == offHeapResource
	})
	return generic
}

// setRequests reads one family of keys, such as topology.acker.cpu.pcore.percent and its two for memory.
func (r resourceMap) setRequests(conf map[string]any, prefix string) {
	r.set(cpuResource, conf[prefix+cpuResource])
	r.set(onHeapResource, conf[prefix+"resources."+onHeapResource])
	r.set(offHeapResource, conf[prefix+"resources."+offHeapResource])
}

// setComponentRequests reads the plain keys, and then the map, which overrides them.
func (r resourceMap) setComponentRequests(conf map[string]any) {
	r.setRequests(conf, "topology.component.")
	requests, _ := conf[keyResources].(map[string]any)
	for name, amount := range requests {
		r.set(name, amount)
	}
}

// requests resolves what an executor asks for, in the order of NormalizedResourceRequest.
func requests(componentID string, componentConf, topologyConf map[string]any) resourceMap {
	r := resourceMap{}
	r.setComponentRequests(topologyConf)
	if componentID == cluster.AckerID {
		r.setRequests(topologyConf, "topology.acker.")
	} else if strings.HasPrefix(componentID, "__metrics") {
		r.setRequests(topologyConf, "topology.metrics.consumer.")
	}
	r.setComponentRequests(componentConf)
	return r
}
