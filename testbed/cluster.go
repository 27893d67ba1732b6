// Package testbed runs a real Storm cluster on this machine: ZooKeeper, Nimbus, supervisors and workers, each a
// JVM of its own, with the settings of docker-compose.yml. It listens on loopback only, or within network namespaces
// of its own, and is never shipped.
package testbed

import (
	"cmp"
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
	ports           ports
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
		"storm.zookeeper.servers": []string{c.address}, "storm.zookeeper.port": c.ports.take(),
		"nimbus.seeds": []string{c.address}, "nimbus.thrift.port": c.ports.take(),
		"stormbridge.url": fmt.Sprint("http://", c.address, ":", c.ports.take()), "stormbridge.token.file": c.path("token"),
		"storm.local.dir": c.path("client"), "storm.log.dir": c.path("logs"), "storm.log4j2.conf.dir": c.path("log4j2"),
		"storm.metricstore.class": "org.apache.storm.metricstore.NoOpMetricStore",
	}, c.options.Conf)
	if c.options.ProbePeriodSecs > 0 {
		c.conf = c.conf.With(Conf{
			"topology.auto.task.hooks": []string{"stormbridge.worker.Probe"}, "stormbridge.probe.token.file": c.ProbeTokenPath(),
			"stormbridge.probe.port": c.ports.take(), "stormbridge.probe.period.secs": c.options.ProbePeriodSecs,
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
			slots[i] = c.ports.take()
		}
		conf["storm.local.hostname"], conf["supervisor.thrift.port"] = host, c.ports.take()
		if c.options.Agents {
			conf["stormbridge.agent.port"] = c.ports.take()
		}
	}
	machine, err := os.Hostname()
	if err != nil {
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
		os.Mkdir(c.path("extlib"), 0o700), os.Symlink(c.workerJar, c.path("extlib", "stormbridge-worker.jar")),
		os.WriteFile(c.ProbeTokenPath(), []byte(rand.Text()+"\n"), 0o600), c.conf.write(c.ConfPath()),
		os.WriteFile(c.AgentTokenPath(), []byte(rand.Text()+"\n"), 0o600), c.linkRedis(),
	); err != nil {
		return err
	}
	c.client, err = nimbusclient.ReadConf(c.ConfPath())
	return err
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

// StartNimbus starts it with further settings of its own, and waits for its port.
func (c *Cluster) StartNimbus(ctx context.Context, conf Conf) (err error) {
	c.Nimbus, err = c.startNimbus(ctx, "nimbus", c.client.NimbusPort, conf)
	return err
}

// StartStandby starts a second Nimbus, which is not among the seeds, and returns it with its Thrift address.
func (c *Cluster) StartStandby(ctx context.Context, conf Conf) (standby *Process, address string, err error) {
	port := c.ports.take()
	// ZooKeeper lists Nimbuses by host, so it needs another name for loopback.
	standby, err = c.startNimbus(ctx, "standby", port, conf.With(Conf{"storm.local.hostname": "localhost"}))
	return standby, fmt.Sprint("localhost:", port), err
}

// Second is a standby Nimbus with a daemon of its own.
type Second struct {
	Nimbus, Daemon *Process
	URL            string
}

// secondAddress is where its daemon listens for probes, on the same port as the first.
const secondAddress = "127.0.0.2"

// StartSecondNimbus waits until it has the topologies' files, without which it could not lead.
func (c *Cluster) StartSecondNimbus(ctx context.Context) (s Second, err error) {
	s.URL = fmt.Sprint("http://", c.address, ":", c.ports.take())
	conf := Conf{"stormbridge.url": s.URL, "nimbus.code.sync.freq.secs": 1}
	if s.Daemon, err = c.startDaemon(ctx, "second-daemon", conf, c.path("second-state"), fmt.Sprint(secondAddress, ":", c.client.ProbePort)); err != nil {
		return s, err
	}
	if s.Nimbus, _, err = c.StartStandby(ctx, conf); err != nil {
		return s, err
	}
	return s, c.Await(ctx, "the standby to copy the topologies", func() error {
		state, err := nimbusclient.ReadState(ctx, c.client)
		if err != nil {
			return err
		}
		for id := range state.Topologies {
			if copied, _ := filepath.Glob(c.path("standby", "blobs", "*", "data_"+id+"-*", "data")); len(copied) < 3 { // Its jar, graph and conf.
				return fmt.Errorf("it has %d files of %s", len(copied), id)
			}
		}
		return nil
	})
}

func (c *Cluster) startNimbus(ctx context.Context, name string, port int, conf Conf) (*Process, error) {
	own := Conf{"storm.local.hostname": c.address, "nimbus.thrift.port": port}
	maps.Copy(own, conf)
	nimbus, err := c.startJVM(name, own, "org.apache.storm.daemon.nimbus.Nimbus")
	if err != nil {
		return nil, err
	}
	return nimbus, c.awaitPort(ctx, nimbus, fmt.Sprint(c.address, ":", port))
}

// StartSupervisor starts the supervisor of a host, which keeps its id if it ran before.
func (c *Cluster) StartSupervisor(host string) (err error) {
	c.Supervisors[host], err = c.startJVM(host, c.supervisorConfs[host], "org.apache.storm.daemon.supervisor.Supervisor")
	if err == nil && c.options.Cgroups {
		c.Cgroups[host], err = newCgroup(filepath.Base(c.Dir)+"-"+host, c.Supervisors[host].command.Process.Pid)
	}
	return err
}

// StartDaemon runs `stormbridge serve` on the cluster's storm.yaml.
func (c *Cluster) StartDaemon(ctx context.Context) (err error) {
	c.Daemon, err = c.startDaemon(ctx, "daemon", nil, cmp.Or(c.options.StateDir, c.path("state")), c.ProbeAddress())
	return err
}

func (c *Cluster) startDaemon(ctx context.Context, name string, own Conf, stateDir, probeAddress string) (*Process, error) {
	conf := c.conf.With(c.DaemonConf, own)
	if err := conf.write(c.path(name + ".yaml")); err != nil {
		return nil, err
	}
	command := exec.Command(c.binary, "serve", "--storm-conf", c.path(name+".yaml"), "--state-dir", stateDir)
	if c.options.ProbePeriodSecs > 0 {
		command.Args = append(command.Args, "--probe-listen", probeAddress)
	}
	if c.options.Policy != "" {
		command.Args = append(command.Args, "--policy", c.options.Policy)
	}
	if c.options.JSONLog {
		command.Args = append(command.Args, "--log-format", "json")
	}
	stdout, err := os.OpenFile(c.path("logs", "assignments.out"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	command.Stdout = stdout
	daemon, err := c.start(name, command)
	if err != nil {
		return nil, err
	}
	return daemon, c.awaitPort(ctx, daemon, strings.TrimPrefix(fmt.Sprint(conf["stormbridge.url"]), "http://"))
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
