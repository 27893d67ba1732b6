// The calls and fields of Storm's Thrift interface that stormbridge uses. Thrift skips all others by their ids.
// StormTopology is whole, since a merge writes one. Nothing is required here, so that a field which a later
// Storm drops cannot fail a read. `make thrift` regenerates internal/stormthrift.
//
// Assignment is missing: the compiler cannot key a map by a list, so assignment.go reads it.

namespace go stormthrift

exception NotAliveException { 1: string msg }
exception AuthorizationException { 1: string msg }

struct Empty {}

struct GlobalStreamId {
  1: string component_id
  2: string stream_id
}

// These three are unions in Storm.
struct JavaObjectArg {
  1: optional i32 int_arg
  2: optional i64 long_arg
  3: optional string string_arg
  4: optional bool bool_arg
  5: optional binary binary_arg
  6: optional double double_arg
}

struct Grouping {
  1: optional list<string> fields
  2: optional Empty shuffle
  3: optional Empty all
  4: optional Empty none
  5: optional Empty direct
  6: optional JavaObject custom_object
  7: optional binary custom_serialized
  8: optional Empty local_or_shuffle
}

struct ComponentObject {
  1: optional binary serialized_java
  2: optional ShellComponent shell
  3: optional JavaObject java_object
}

struct JavaObject {
  1: string full_class_name
  2: list<JavaObjectArg> args_list
}

struct ShellComponent {
  1: string execution_command
  2: string script
}

struct StreamInfo {
  1: list<string> output_fields
  2: bool direct
}

struct ComponentCommon {
  1: map<GlobalStreamId, Grouping> inputs
  2: map<string, StreamInfo> streams
  3: optional i32 parallelism_hint
  4: optional string json_conf
}

// Storm's SpoutSpec, Bolt and StateSpoutSpec agree on these fields.
struct ComponentSpec {
  1: ComponentObject component_object
  2: ComponentCommon common
}

struct SharedMemory {
  1: string name
  2: double on_heap
  3: double off_heap_worker
  4: double off_heap_node
}

struct StormTopology {
  1: map<string, ComponentSpec> spouts
  2: map<string, ComponentSpec> bolts
  3: map<string, ComponentSpec> state_spouts
  4: optional list<binary> worker_hooks
  9: map<string, set<string>> component_to_shared_memory
  10: map<string, SharedMemory> shared_memory
}

struct NimbusSummary {
  1: string host
  2: i32 port
  6: i32 tls_port
}

struct SupervisorSummary {
  1: string host
  12: bool blacklisted
}

struct ClusterSummary { 1: list<SupervisorSummary> supervisors }

// The outer key of each map is the window: 600, 10800, 86400 or :all-time.
struct BoltStats {
  4: map<string, map<GlobalStreamId, i64>> executed
  5: map<string, map<GlobalStreamId, double>> execute_ms_avg
}

struct SpoutStats { 1: map<string, map<string, i64>> acked }

struct SpecificStats {
  1: optional BoltStats bolt
  2: optional SpoutStats spout
}

struct ExecutorStats {
  1: map<string, map<string, i64>> emitted
  3: SpecificStats specific
  4: double rate
}

struct ExecutorInfo { 1: i32 task_start }

struct ExecutorSummary {
  1: ExecutorInfo executor_info
  2: string component_id
  3: string host
  4: i32 port
  5: i32 uptime_secs
  7: optional ExecutorStats stats
}

struct TopologyInfo {
  4: list<ExecutorSummary> executors
  513: string sched_status
}

struct GetInfoOptions { 1: i32 num_err_choice }

// Stored in ZooKeeper.
struct SupervisorInfo {
  2: string hostname
  5: list<i64> ports
  6: map<string, string> scheduler_meta
  9: map<string, double> resources_map
}

struct StormBase {
  1: string name
  2: i32 status
  3: i32 num_workers
  4: map<string, i32> component_executors
  5: i32 launch_time_secs
  6: string owner
}

struct NodeInfo {
  1: string node
  2: set<i64> port
}

service Nimbus {
  NimbusSummary getLeader() throws (1: AuthorizationException denied)
  string getNimbusConf() throws (1: AuthorizationException denied)
  ClusterSummary getClusterInfo() throws (1: AuthorizationException denied)
  string getTopologyConf(1: string id) throws (1: NotAliveException gone, 2: AuthorizationException denied)
  StormTopology getTopology(1: string id) throws (1: NotAliveException gone, 2: AuthorizationException denied)
  void activate(1: string name) throws (1: NotAliveException gone, 2: AuthorizationException denied)
  void deactivate(1: string name) throws (1: NotAliveException gone, 2: AuthorizationException denied)
  TopologyInfo getTopologyInfoWithOpts(1: string id, 2: GetInfoOptions options)
      throws (1: NotAliveException gone, 2: AuthorizationException denied)
}
