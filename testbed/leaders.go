package testbed

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"stormbridge/nimbusclient"
)

// StartNimbus starts it with further settings of its own, and waits for its port.
func (c *Cluster) StartNimbus(ctx context.Context, conf Conf) (err error) {
	c.Nimbus, err = c.startNimbus(ctx, "nimbus", c.client.NimbusPort, conf)
	return err
}

// StartStandby starts a second Nimbus, which is not among the seeds, and returns it with its Thrift address.
func (c *Cluster) StartStandby(ctx context.Context, conf Conf) (standby *Process, address string, err error) {
	port := takePort()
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
	s.URL = fmt.Sprint("http://", c.address, ":", takePort())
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
	own := Conf{"storm.local.hostname": c.addressOf(name), "nimbus.thrift.port": port}
	if maps.Copy(own, conf); c.options.Security == SASL {
		own["storm.local.hostname"] = "localhost"
	}
	nimbus, err := c.startJVM(name, own, "org.apache.storm.daemon.nimbus.Nimbus")
	if err != nil {
		return nil, err
	}
	return nimbus, c.awaitPort(ctx, nimbus, fmt.Sprint(c.addressOf(name), ":", cmp.Or[any](c.conf["nimbus.thrift.tls.port"], port)))
}

// FarDaemonURL is that of the daemon beside the far rack's Nimbus.
func (c *Cluster) FarDaemonURL() string {
	return "http://" + farAddress + ":" + c.client.DaemonURL.Port()
}

// StartFarNimbus starts a second one in the far rack, on the same port as the first. With FarSeed, all of Storm knows of it.
func (c *Cluster) StartFarNimbus(ctx context.Context) (*Process, error) {
	return c.startNimbus(ctx, "far-nimbus", c.client.NimbusPort, Conf{"stormbridge.url": c.FarDaemonURL()})
}

// FarSeed names both Nimbuses.
var FarSeed = Conf{"nimbus.seeds": []string{nearAddress, farAddress}, "nimbus.code.sync.freq.secs": 2}

// StartFarDaemon starts that Nimbus's own.
func (c *Cluster) StartFarDaemon(ctx context.Context) (*Process, error) {
	return c.startDaemon(ctx, "far-daemon", Conf{"stormbridge.url": c.FarDaemonURL()}, c.path("far-state"), fmt.Sprint(farAddress, ":", c.client.ProbePort))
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
	line := c.onHostOf(name, []string{c.binary, "serve", "--storm-conf", c.path(name + ".yaml"), "--state-dir", stateDir})
	command := exec.Command(line[0], line[1:]...)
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
	_, address, _ := strings.Cut(fmt.Sprint(conf["stormbridge.url"]), "://")
	return daemon, c.awaitPort(ctx, daemon, address)
}
