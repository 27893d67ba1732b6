// Package testbed runs a real Storm cluster on this machine: ZooKeeper, Nimbus, supervisors and workers, each a
// JVM of its own, with the settings of docker-compose.yml. It listens on loopback only, or within network namespaces
// of its own, and is never shipped.
package testbed

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"stormbridge/nimbusclient"
)

var (
	//go:embed log4j2.xml
	daemonLogging []byte
	//go:embed worker.xml
	workerLogging []byte
)

// Options vary a cluster.
type Options struct {
	// Conf overrides the settings of every process.
	Conf Conf
	// Supervisors replaces those of docker-compose.yml, with each one's own settings by host name. The hosts named
	// far-* are in a second rack, behind a link of LinkMbps each way, or of no limit for 0.
	Supervisors map[string]Conf
	LinkMbps    float64
	// Late names hosts whose supervisors Start leaves out.
	Late []string
	// Cgroups puts each supervisor and its workers in a cgroup.
	Cgroups bool
	// StockDaemons and StockWorkers run those JVMs as production would. Otherwise they are tuned to start quickly.
	StockDaemons, StockWorkers bool
	// ProbePeriodSecs, if set, switches the probe on.
	ProbePeriodSecs int
	// SecondDaemon has the probes also report to that of StartSecondNimbus.
	SecondDaemon bool
	// JSONLog has the daemon write JSON, for Events.
	JSONLog bool
	// Policy is the daemon's, if it is not the default.
	Policy string
	// Agents runs one beside each supervisor. Redis gives workers the jars of Storm's provider for that.
	Agents, Redis bool
	Security      Security
	// StormVersion, if set, names a Storm that `make test-versions` has fetched.
	StormVersion string
	// NimbusJava, if set, is the java of Nimbus alone. It needs Isolate.
	NimbusJava string
	// IsBare leaves out our jars and settings, for an install to add.
	IsBare bool
	// StateDir is a state folder for the daemon that outlives the cluster.
	StateDir string
}

// Cluster is a running testbed. Its methods are not safe for concurrent use.
type Cluster struct {
	// Dir holds every file of the cluster, and is removed with it.
	Dir                       string
	ZooKeeper, Nimbus, Daemon *Process
	// DaemonConf overrides settings for the daemon alone, from its next start.
	DaemonConf Conf
	// Supervisors, Agents and Cgroups are by host name.
	Supervisors, Agents map[string]*Process
	Cgroups             map[string]*Cgroup

	artifacts
	options         Options
	conf            Conf
	supervisorConfs map[string]Conf
	client          nimbusclient.Conf
	started         []*Process
	// address is that of ZooKeeper, Nimbus and the daemon.
	address      string
	enterFarRack []string
}

// New prepares a cluster's folder and settings, and starts nothing. Close it even if a later step fails.
func New(ctx context.Context, options Options) (*Cluster, error) {
	built, err := findArtifacts()
	if err != nil {
		return nil, err
	}
	c := &Cluster{artifacts: built, options: options, Supervisors: map[string]*Process{}, Agents: map[string]*Process{}, Cgroups: map[string]*Cgroup{}, address: "127.0.0.1"}
	if c.conf, c.supervisorConfs, err = composeSettings(c.root); err != nil {
		return nil, err
	}
	if version := options.StormVersion; version != "" {
		c.daemonLib, c.workerLib = filepath.Join(c.root, ".build", "storm-"+version, "harness"), filepath.Join(c.root, ".build", "storm-"+version, "samples")
	}
	if options.Supervisors != nil {
		c.supervisorConfs = options.Supervisors
	}
	if slices.ContainsFunc(c.Hosts(), IsFar) {
		c.address = nearAddress
	}
	if c.Dir, err = os.MkdirTemp("", "stormbridge-testbed-"); err != nil {
		return nil, err
	}
	if err = c.writeFiles(); err == nil && c.address == nearAddress {
		err = c.joinFarRack(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) path(names ...string) string {
	return filepath.Join(append([]string{c.Dir}, names...)...)
}

// ConfPath is the cluster's storm.yaml.
func (c *Cluster) ConfPath() string { return c.path("storm.yaml") }

// Binary is the stormbridge command.
func (c *Cluster) Binary() string { return c.binary }

// DaemonAddress is where the shim calls.
func (c *Cluster) DaemonAddress() string { return c.client.DaemonURL.Host }

// ProbeAddress is where probes report.
func (c *Cluster) ProbeAddress() string { return fmt.Sprint(c.address, ":", c.client.ProbePort) }

// ProbeTokenPath is the file of the probes' token.
func (c *Cluster) ProbeTokenPath() string { return c.path("probe-token") }

// Hosts names the supervisors' hosts.
func (c *Cluster) Hosts() []string { return slices.Sorted(maps.Keys(c.supervisorConfs)) }

func (c *Cluster) writeFiles() (err error) {
	c.conf = c.conf.With(Conf{
		"storm.zookeeper.servers": []string{c.address}, "storm.zookeeper.port": takePort(),
		"nimbus.seeds": []string{c.address}, "nimbus.thrift.port": takePort(),
		"stormbridge.url": fmt.Sprint("http://", c.address, ":", takePort()), "stormbridge.token.file": c.path("token"),
		"storm.local.dir": c.path("client"), "storm.log.dir": c.path("logs"), "storm.log4j2.conf.dir": c.path("log4j2"),
		"storm.metricstore.class": "org.apache.storm.metricstore.NoOpMetricStore",
	}, c.options.Conf)
	if c.options.ProbePeriodSecs > 0 {
		c.conf = c.conf.With(Conf{
			"topology.auto.task.hooks": []string{"stormbridge.worker.Probe"}, "stormbridge.probe.token.file": c.ProbeTokenPath(),
			"stormbridge.probe.port": takePort(), "stormbridge.probe.period.secs": c.options.ProbePeriodSecs,
		})
	}
	if delete(c.conf, "stormbridge.agent.token.file"); c.options.Agents {
		c.conf["stormbridge.agent.token.file"] = c.AgentTokenPath()
	}
	if c.options.SecondDaemon {
		c.conf["stormbridge.probe.hosts"] = []string{c.address, secondAddress}
	}
	if c.address == nearAddress {
		c.conf["storm.network.topography.plugin"] = "stormbridge.samples.RackOfHost"
	}
	for host, conf := range c.supervisorConfs {
		slots, _ := conf["supervisor.slots.ports"].([]any)
		for i := range slots {
			slots[i] = takePort()
		}
		conf["storm.local.hostname"], conf["supervisor.thrift.port"] = host, takePort()
		if c.options.Agents {
			conf["stormbridge.agent.port"] = takePort()
		}
	}
	machine, err := os.Hostname()
	if err = errors.Join(err, c.secure(), c.linkOurJars()); err != nil {
		return err
	}
	// The JVMs resolve names from this file alone, so each supervisor is a host of its own, though they share addresses.
	hosts := fmt.Appendf(nil, "127.0.0.1 localhost %s\n", machine)
	for _, host := range c.Hosts() {
		hosts = fmt.Appendln(hosts, c.addressOf(host), host)
	}
	if err := errors.Join(
		os.Mkdir(c.path("log4j2"), 0o700), os.Mkdir(c.path("logs"), 0o700), os.Mkdir(c.path("tmp"), 0o700), os.Symlink(c.workerLib, c.path("lib-worker")),
		os.WriteFile(c.path("log4j2", "daemon.xml"), daemonLogging, 0o600), os.WriteFile(c.path("log4j2", "worker.xml"), workerLogging, 0o600),
		os.WriteFile(c.path("hosts"), hosts, 0o600), os.WriteFile(c.path("token"), []byte(rand.Text()+"\n"), 0o600),
		os.WriteFile(c.ProbeTokenPath(), []byte(rand.Text()+"\n"), 0o600), c.conf.write(c.ConfPath()),
		os.WriteFile(c.AgentTokenPath(), []byte(rand.Text()+"\n"), 0o600), c.linkRedis(),
	); err != nil {
		return err
	}
	c.client, err = nimbusclient.ReadConf(c.ConfPath())
	return err
}

func (c *Cluster) linkOurJars() error {
	if err := errors.Join(os.Mkdir(c.path("extlib"), 0o700), os.Mkdir(c.path("extlib-daemon"), 0o700)); err != nil {
		return err
	} else if c.options.IsBare {
		maps.DeleteFunc(c.conf, func(key string, _ any) bool {
			return strings.HasPrefix(key, "stormbridge.") || key == "storm.scheduler"
		})
		return nil
	}
	return errors.Join(os.Symlink(c.workerJar, c.path("extlib", filepath.Base(c.workerJar))), os.Symlink(c.shimJar, c.path("extlib-daemon", filepath.Base(c.shimJar))))
}

// Start boots ZooKeeper, Nimbus and the supervisors, and waits for them. It does not start the daemon.
func (c *Cluster) Start(ctx context.Context, nimbusConf Conf) error {
	if err := c.StartZooKeeper(ctx); err != nil {
		return err
	}
	for _, host := range slices.DeleteFunc(c.Hosts(), func(host string) bool { return slices.Contains(c.options.Late, host) }) {
		if err := c.StartHost(host); err != nil {
			return err
		}
	}
	if err := c.StartNimbus(ctx, nimbusConf); err != nil {
		return err
	}
	return c.AwaitSupervisors(ctx)
}

// AwaitSupervisors waits until all that were started have joined.
func (c *Cluster) AwaitSupervisors(ctx context.Context) error {
	return c.Await(ctx, "the supervisors to join", func() error {
		state, err := nimbusclient.ReadState(ctx, c.client)
		if err == nil && len(state.Supervisors) < len(c.Supervisors) {
			err = fmt.Errorf("%d have joined", len(state.Supervisors))
		}
		return err
	})
}

// StartZooKeeper starts it, with the data that it had if it ran before.
func (c *Cluster) StartZooKeeper(ctx context.Context) (err error) {
	port := fmt.Sprint(c.client.ZooKeeperPort)
	if c.ZooKeeper, err = c.startJVM("zookeeper", nil, "stormbridge.harness.ZooKeeperMain", c.path("zookeeper"), port); err != nil {
		return err
	}
	return c.awaitPort(ctx, c.ZooKeeper, c.address+":"+port)
}

// StartSupervisor starts the supervisor of a host, which keeps its id if it ran before.
func (c *Cluster) StartSupervisor(host string) (err error) {
	c.Supervisors[host], err = c.startJVM(host, c.supervisorConfs[host], "org.apache.storm.daemon.supervisor.Supervisor")
	if err == nil && c.options.Cgroups {
		c.Cgroups[host], err = newCgroup(filepath.Base(c.Dir)+"-"+host, c.Supervisors[host].command.Process.Pid)
	}
	return err
}

func (c *Cluster) start(name string, command *exec.Cmd) (*Process, error) {
	process, err := startProcess(command, c.path("logs", name+".log"))
	if err == nil {
		c.started = append(c.started, process)
	}
	return process, err
}

// Close ends every process and removes every file.
func (c *Cluster) Close() {
	c.leaveFarRack()
	for _, process := range slices.Backward(c.started) {
		process.Kill()
	}
	for _, group := range c.Cgroups {
		group.remove()
	}
	_ = os.RemoveAll(c.Dir) // It is in the temporary folder, so a leftover does no harm.
}
