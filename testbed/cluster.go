// Package testbed runs a real Storm cluster on this machine: ZooKeeper, Nimbus, supervisors and workers, each a
// JVM of its own, with the settings of docker-compose.yml. It listens on loopback only, and is never shipped.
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
	// DaemonConf overrides them for the daemon alone.
	DaemonConf Conf
	// StockJVMs runs the JVMs as production would. Otherwise they are tuned to start quickly.
	StockJVMs bool
	// JSONLog has the daemon write JSON, for Events.
	JSONLog bool
}

// Cluster is a running testbed. Its methods are not safe for concurrent use.
type Cluster struct {
	// Dir holds every file of the cluster, and is removed with it.
	Dir                       string
	ZooKeeper, Nimbus, Daemon *Process
	// Supervisors are by host name.
	Supervisors map[string]*Process

	artifacts
	options         Options
	conf            Conf
	supervisorConfs map[string]Conf
	client          nimbusclient.Conf
	ports           ports
	started         []*Process
}

// New prepares a cluster's folder and settings, and starts nothing. Close it even if a later step fails.
func New(options Options) (*Cluster, error) {
	built, err := findArtifacts()
	if err != nil {
		return nil, err
	}
	c := &Cluster{artifacts: built, options: options, Supervisors: map[string]*Process{}}
	if c.conf, c.supervisorConfs, err = composeSettings(c.root); err != nil {
		return nil, err
	}
	if c.Dir, err = os.MkdirTemp("", "stormbridge-testbed-"); err != nil {
		return nil, err
	}
	if err := c.writeFiles(); err != nil {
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

// Hosts names the supervisors' hosts.
func (c *Cluster) Hosts() []string { return slices.Sorted(maps.Keys(c.supervisorConfs)) }

func (c *Cluster) writeFiles() (err error) {
	c.conf = c.conf.with(Conf{
		"storm.zookeeper.servers": []string{"127.0.0.1"}, "storm.zookeeper.port": c.ports.take(),
		"nimbus.seeds": []string{"127.0.0.1"}, "nimbus.thrift.port": c.ports.take(),
		"stormbridge.url": fmt.Sprint("http://127.0.0.1:", c.ports.take()), "stormbridge.token.file": c.path("token"),
		"storm.local.dir": c.path("client"), "storm.log.dir": c.path("logs"), "storm.log4j2.conf.dir": c.path("log4j2"),
		"storm.metricstore.class": "org.apache.storm.metricstore.NoOpMetricStore",
	}, c.options.Conf)
	for host, conf := range c.supervisorConfs {
		slots, _ := conf["supervisor.slots.ports"].([]any)
		for i := range slots {
			slots[i] = c.ports.take()
		}
		conf["storm.local.hostname"], conf["supervisor.thrift.port"] = host, c.ports.take()
	}
	machine, err := os.Hostname()
	if err != nil {
		return err
	}
	// The JVMs resolve names from this file alone, so each supervisor is a host of its own, all on 127.0.0.1.
	hosts := fmt.Sprintf("127.0.0.1 localhost %s %s\n", machine, strings.Join(c.Hosts(), " "))
	if err := errors.Join(
		os.Mkdir(c.path("log4j2"), 0o700), os.Mkdir(c.path("logs"), 0o700), os.Mkdir(c.path("tmp"), 0o700), os.Symlink(c.workerLib, c.path("lib-worker")),
		os.WriteFile(c.path("log4j2", "daemon.xml"), daemonLogging, 0o600), os.WriteFile(c.path("log4j2", "worker.xml"), workerLogging, 0o600),
		os.WriteFile(c.path("hosts"), []byte(hosts), 0o600), os.WriteFile(c.path("token"), []byte(rand.Text()+"\n"), 0o600),
		c.conf.write(c.ConfPath()),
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
	for _, host := range c.Hosts() {
		if err := c.StartSupervisor(host); err != nil {
			return err
		}
	}
	if err := c.StartNimbus(ctx, nimbusConf); err != nil {
		return err
	}
	return c.Await(ctx, "the supervisors to join", func() error {
		state, err := nimbusclient.ReadState(ctx, c.client)
		if err == nil && len(state.Supervisors) < len(c.supervisorConfs) {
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
	return c.awaitPort(ctx, c.ZooKeeper, "127.0.0.1:"+port)
}

// StartNimbus starts it with further settings of its own, and waits for its port.
func (c *Cluster) StartNimbus(ctx context.Context, conf Conf) (err error) {
	c.Nimbus, err = c.startNimbus(ctx, "nimbus", c.client.NimbusPort, conf)
	return err
}

// StartStandby starts a second Nimbus, which is not among the seeds, and returns it with its Thrift address.
func (c *Cluster) StartStandby(ctx context.Context) (standby *Process, address string, err error) {
	port := c.ports.take()
	// ZooKeeper lists Nimbuses by host, so it needs another name for loopback.
	standby, err = c.startNimbus(ctx, "standby", port, Conf{"storm.local.hostname": "localhost"})
	return standby, fmt.Sprint("localhost:", port), err
}

func (c *Cluster) startNimbus(ctx context.Context, name string, port int, conf Conf) (*Process, error) {
	own := Conf{"storm.local.hostname": "127.0.0.1", "nimbus.thrift.port": port}
	maps.Copy(own, conf)
	nimbus, err := c.startJVM(name, own, "org.apache.storm.daemon.nimbus.Nimbus")
	if err != nil {
		return nil, err
	}
	return nimbus, c.awaitPort(ctx, nimbus, fmt.Sprint("127.0.0.1:", port))
}

// StartSupervisor starts the supervisor of a host, which keeps its id if it ran before.
func (c *Cluster) StartSupervisor(host string) (err error) {
	c.Supervisors[host], err = c.startJVM(host, c.supervisorConfs[host], "org.apache.storm.daemon.supervisor.Supervisor")
	return err
}

// StartDaemon runs `stormbridge serve` on the cluster's storm.yaml.
func (c *Cluster) StartDaemon(ctx context.Context) error {
	if err := c.conf.with(c.options.DaemonConf).write(c.path("daemon.yaml")); err != nil {
		return err
	}
	command := exec.Command(c.binary, "serve", "--storm-conf", c.path("daemon.yaml"), "--state-dir", c.path("state"))
	if c.options.JSONLog {
		command.Args = append(command.Args, "--log-format", "json")
	}
	stdout, err := os.OpenFile(c.path("logs", "assignments.out"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer stdout.Close()
	command.Stdout = stdout
	if c.Daemon, err = c.start("daemon", command); err != nil {
		return err
	}
	return c.awaitPort(ctx, c.Daemon, c.DaemonAddress())
}

func (c *Cluster) startJVM(name string, conf Conf, mainAndArgs ...string) (*Process, error) {
	confPath := c.path(name + ".yaml")
	if err := c.conf.with(Conf{"storm.local.dir": c.path(name)}, conf).write(confPath); err != nil {
		return nil, err
	}
	return c.start(name, c.java(confPath, mainAndArgs...))
}

func (c *Cluster) java(confPath string, arguments ...string) *exec.Cmd {
	java := "java"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		java = filepath.Join(home, "bin", "java") // As the supervisor chooses it for workers.
	}
	command := exec.Command(java, append([]string{
		"-cp", strings.Join([]string{c.daemonLib + "/*", c.harnessJar, c.samplesJar, c.shimJar}, ":"), "-Xmx1g",
		"-Dstorm.home=" + c.Dir, "-Dstorm.log.dir=" + c.path("logs"), "-Dstorm.conf.file=" + confPath,
		"-Dlog4j.configurationFile=" + c.path("log4j2", "daemon.xml"), "-Djava.io.tmpdir=" + c.path("tmp"),
	}, arguments...)...)
	// Through the environment these reach the workers too, whatever their childopts say.
	options := fmt.Sprintf(`"-javaagent:%s" "-Djdk.net.hosts.file=%s" -Djava.net.preferIPv4Stack=true -XX:-UsePerfData`, c.harnessJar, c.path("hosts"))
	if !c.options.StockJVMs {
		options += " -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms32m"
	}
	command.Dir, command.Env = c.Dir, append(os.Environ(), "JAVA_TOOL_OPTIONS="+options)
	return command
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
	for _, process := range slices.Backward(c.started) {
		process.Kill()
	}
	_ = os.RemoveAll(c.Dir) // It is in the temporary folder, so a leftover does no harm.
}
