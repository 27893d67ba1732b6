package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// AgentTokenPath is the file of the agents' token.
func (c *Cluster) AgentTokenPath() string { return c.path("agent-token") }

// AgentAddress is where a host's agent listens.
func (c *Cluster) AgentAddress(host string) string {
	return fmt.Sprint(c.addressOf(host), ":", c.supervisorConfs[host]["stormbridge.agent.port"])
}

// CopiesDir is the folder of a host's agent.
func (c *Cluster) CopiesDir(host string) string { return c.path(host + "-copies") }

// StartHost starts its supervisor and, if there are agents, its own.
func (c *Cluster) StartHost(host string) error {
	if err := c.StartSupervisor(host); err != nil || !c.options.Agents {
		return err
	}
	return c.StartAgent(host)
}

// StartAgent needs the host's supervisor to have been started, whose storm.yaml it reads.
func (c *Cluster) StartAgent(host string) (err error) {
	line := c.onHostOf(host, []string{c.binary, "agent", "--storm-conf", c.path(host + ".yaml"), "--dir", c.CopiesDir(host), "--listen", c.AgentAddress(host)})
	c.Agents[host], err = c.start(host+"-agent", exec.Command(line[0], line[1:]...))
	return err
}

// LoseHost ends all that runs on it with no warning, and wipes its disk.
func (c *Cluster) LoseHost(host string) error {
	if c.Supervisors[host].Kill(); c.Agents[host] != nil {
		c.Agents[host].Kill()
	}
	return errors.Join(os.RemoveAll(c.CopiesDir(host)), os.RemoveAll(c.path(host)))
}

// FreezeHost stops all that runs on it, or lets that go on.
func (c *Cluster) FreezeHost(host string, isFrozen bool) error {
	signal := map[bool]syscall.Signal{true: syscall.SIGSTOP, false: syscall.SIGCONT}[isFrozen]
	return errors.Join(syscall.Kill(-c.Supervisors[host].Group(), signal), syscall.Kill(-c.Agents[host].Group(), signal))
}

// WorkerLogs joins those of every worker that a topology has had.
func (c *Cluster) WorkerLogs(name string) string {
	paths, _ := filepath.Glob(c.path("logs", "workers-artifacts", name+"-[0-9]*", "*", "worker.log")) // The pattern is sound.
	var all strings.Builder
	for _, path := range paths {
		text, _ := os.ReadFile(path) // A supervisor may have just removed it.
		all.Write(text)
	}
	return all.String()
}

// linkRedis leaves out the jars that Storm has too.
func (c *Cluster) linkRedis() (err error) {
	jars, _ := filepath.Glob(filepath.Join(c.root, "testbed", "jvm", "redis", "target", "lib", "*.jar")) // The pattern is sound.
	for _, jar := range jars {
		if name := filepath.Base(jar); c.options.Redis && !strings.Contains(name, "slf4j") && !strings.Contains(name, "log4j") {
			err = errors.Join(err, os.Symlink(jar, c.path("extlib", name)))
		}
	}
	return err
}

// StartRedis runs redis-server as it comes, and gives the settings that have a topology keep its state there.
func (c *Cluster) StartRedis(ctx context.Context) (Conf, error) {
	port := takePort()
	redis, err := c.start("redis", exec.Command("redis-server", "--bind", c.address, "--port", fmt.Sprint(port), "--dir", c.Dir, "--protected-mode", "no"))
	if err != nil {
		return nil, err
	}
	return Conf{
		"topology.state.provider":        "org.apache.storm.redis.state.RedisKeyValueStateProvider",
		"topology.state.provider.config": fmt.Sprintf(`{"jedisPoolConfig": {"host": %q, "port": %d, "timeout": 10000}}`, c.address, port),
	}, c.awaitPort(ctx, redis, fmt.Sprint(c.address, ":", port))
}
