package nimbusclient

import (
	"maps"
	"net"
	"slices"
	"strconv"

	"stormbridge/cluster"
	"stormbridge/nimbusclient/internal/stormthrift"
)

// State is what ZooKeeper holds about the cluster, each map by the name of the node. It is never changed.
type State struct {
	Topologies  map[string]Submitted
	Assignments map[string]Assignment
	Supervisors map[string]cluster.Supervisor
	// Nimbuses holds Thrift addresses.
	Nimbuses map[string]string
}

// Submitted is a topology's StormBase: what a rebalance can change.
type Submitted struct {
	Name, Owner    string
	Workers        int
	Executors      map[string]int32 // by component
	LaunchTimeSecs int64
	// Status is by Storm's numbers.
	Status int
	// Revision changes whenever Nimbus rewrites the node.
	Revision int64
}

// The folders under Storm's root.
const (
	topologiesFolder  = "storms"
	assignmentsFolder = "assignments"
	supervisorsFolder = "supervisors"
	nimbusesFolder    = "nimbuses"
)

func newState() *State {
	return &State{map[string]Submitted{}, map[string]Assignment{}, map[string]cluster.Supervisor{}, map[string]string{}}
}

func (s *State) clone() *State {
	return &State{maps.Clone(s.Topologies), maps.Clone(s.Assignments), maps.Clone(s.Supervisors), maps.Clone(s.Nimbuses)}
}

func (s *State) put(folder, name string, payload []byte, revision Revision) (err error) {
	switch folder {
	case topologiesFolder:
		var base stormthrift.StormBase
		err = decodePayload(payload, &base)
		s.Topologies[name] = Submitted{base.Name, base.Owner, int(base.NumWorkers), base.ComponentExecutors, int64(base.LaunchTimeSecs), int(base.Status), revision.Zxid}
	case assignmentsFolder:
		var assignment Assignment
		err = decodePayload(payload, &assignment)
		s.Assignments[name] = assignment
	case supervisorsFolder:
		var info stormthrift.SupervisorInfo
		err = decodePayload(payload, &info)
		s.Supervisors[name] = newSupervisor(name, &info)
	case nimbusesFolder:
		var summary stormthrift.NimbusSummary
		err = decodePayload(payload, &summary)
		s.Nimbuses[name] = thriftAddress(&summary)
	}
	return err
}

func (s *State) remove(folder, name string) {
	switch folder {
	case topologiesFolder:
		delete(s.Topologies, name)
	case assignmentsFolder:
		delete(s.Assignments, name)
	case supervisorsFolder:
		delete(s.Supervisors, name)
	case nimbusesFolder:
		delete(s.Nimbuses, name)
	}
}

func thriftAddress(nimbus *stormthrift.NimbusSummary) string {
	return net.JoinHostPort(nimbus.Host, strconv.Itoa(int(nimbus.Port)))
}

func newSupervisor(id string, info *stormthrift.SupervisorInfo) cluster.Supervisor {
	resources := resourceMap{}
	for name, amount := range info.ResourcesMap {
		resources.set(name, amount)
	}
	supervisor := cluster.Supervisor{
		ID: id, Host: info.Hostname, Ports: []int{}, Meta: info.SchedulerMeta,
		CPU: resources[cpuResource], MemoryMB: resources[memoryResource], Resources: resources.generic(),
	}
	for _, port := range info.Ports {
		if port > 0 && port <= 65535 {
			supervisor.Ports = append(supervisor.Ports, int(port))
		}
	}
	slices.Sort(supervisor.Ports)
	supervisor.Ports = slices.Compact(supervisor.Ports)
	return supervisor
}
