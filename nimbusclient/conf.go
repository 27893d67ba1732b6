// Package nimbusclient reads a live Storm cluster: Nimbus over Thrift, and ZooKeeper through watches.
// Its only writes are to pause and resume a topology, and to a ZooKeeper root of its own.
package nimbusclient

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"stormbridge/cluster"
)

const maxConfBytes = 4 << 20

// Conf is what stormbridge takes from an operator's storm.yaml. The rest is not kept.
type Conf struct {
	NimbusSeeds      []string
	NimbusPort       int
	ZooKeeperServers []string
	ZooKeeperPort    int
	ZooKeeperRoot    string
	Security

	// DaemonURL is where the shim calls the daemon, and TokenFile the path of the token that both use.
	DaemonURL *url.URL
	TokenFile string
	// Probes report to ProbePort, with the token in ProbeTokenFile. With no such file, the port stays closed.
	ProbePort      int
	ProbeTokenFile string
	// Agents listen on AgentPort. With no AgentTokenFile there are no backups. LocalHost is storm.local.hostname.
	AgentPort                 int
	AgentTokenFile, LocalHost string
	// KeepCopies is how long those of a topology outlast it.
	KeepCopies time.Duration
	// HeartbeatPeriod is that of supervisors.
	HeartbeatPeriod time.Duration
	// HeapFollowsIsSet means that the operator has had the last word on that, whatever the probes find.
	HeapFollowsIsSet bool
	// StatsPeriod is how often workers write the stats that Nimbus serves.
	StatsPeriod time.Duration
	// ProbePeriod is how often probes report, and RefreshPeriod how often workers read their routes.
	ProbePeriod, RefreshPeriod time.Duration

	// Path is that of the file, if there is one. The rest is for checking an install.
	Path                string
	Scheduler, Replaces string
	TaskHooks           []string
}

// DefaultConf has Storm's defaults, and ours.
func DefaultConf() Conf {
	return Conf{
		NimbusSeeds: []string{"localhost"}, NimbusPort: 6627,
		ZooKeeperServers: []string{"localhost"}, ZooKeeperPort: 2181, ZooKeeperRoot: "/storm",
		DaemonURL: &url.URL{Scheme: "http", Host: "127.0.0.1:6680"}, ProbePort: 6681, StatsPeriod: time.Minute,
		ProbePeriod: 10 * time.Second, RefreshPeriod: 10 * time.Second, HeartbeatPeriod: 5 * time.Second,
		AgentPort: 6682, KeepCopies: 7 * 24 * time.Hour,
	}
}

// ReadConf reads a storm.yaml. Errors name the file, the line and the key.
func ReadConf(path string) (Conf, error) {
	file, err := os.Open(path)
	if err != nil {
		return Conf{}, err
	}
	defer file.Close()
	text, err := cluster.ReadText(file, maxConfBytes)
	conf := DefaultConf()
	if conf.Path = path; err == nil {
		err = conf.parse(text)
	}
	if err != nil {
		return Conf{}, fmt.Errorf("%s: %w", path, err)
	}
	return conf, nil
}

func (c *Conf) parse(text []byte) error {
	root, err := cluster.ParseYAML(text)
	if err != nil || root == nil {
		return err
	}
	if root.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: want lines of \"key: value\", with a space after each colon", root.Line)
	}
	// Storm lets a later line override an earlier one, and operators rely on that when they append.
	last := map[string]*yaml.Node{}
	for pair := range slices.Chunk(root.Content, 2) {
		last[pair[0].Value] = pair[1]
	}
	for pair := range slices.Chunk(root.Content, 2) {
		key, value := pair[0], pair[1]
		if last[key.Value] != value {
			continue
		}
		if err := c.set(key.Value, value); err != nil {
			return fmt.Errorf("line %d: %s: %w", key.Line, key.Value, err)
		}
	}
	if c.DaemonURL.Scheme == "https" && c.CAFile == "" {
		return errors.New("stormbridge.url has https, so stormbridge.tls.ca.file must name the authority of the daemon's certificate")
	} else if c.CAFile != "" && c.DaemonURL.Scheme != "https" {
		return errors.New("stormbridge.tls.ca.file switches TLS on, so set stormbridge.url to https://HOST:PORT, with a host that the certificate names")
	}
	return nil
}

// shimKeys are our keys that are not for scheduling.
var shimKeys = []string{
	"stormbridge.replaces", "stormbridge.url", "stormbridge.token.file", "stormbridge.deadline.ms",
	"stormbridge.probe.hosts", "stormbridge.probe.port", "stormbridge.probe.token.file", "stormbridge.probe.period.secs",
	"stormbridge.agent.port", "stormbridge.agent.token.file", "stormbridge.backup.keep.hours",
	"stormbridge.tls.ca.file", "stormbridge.tls.cert.file", "stormbridge.tls.key.file", "stormbridge.nimbus.ca.file",
}

func (c *Conf) set(key string, value *yaml.Node) error {
	if value.Tag == "!!null" {
		return nil
	} else if isKnown, err := c.Security.set(key, value); isKnown {
		return err
	}
	switch key {
	case "nimbus.seeds":
		return decodeHosts(value, &c.NimbusSeeds)
	case "storm.zookeeper.servers":
		return decodeHosts(value, &c.ZooKeeperServers)
	case "nimbus.thrift.port":
		return decodeInRange(value, &c.NimbusPort, 65535)
	case "storm.zookeeper.port":
		return decodeInRange(value, &c.ZooKeeperPort, 65535)
	case "stormbridge.deadline.ms":
		return decodeInRange(value, new(int), 999_999)
	case "storm.zookeeper.root":
		if decode(value, &c.ZooKeeperRoot, "") != nil || !strings.HasPrefix(c.ZooKeeperRoot, "/") {
			return errors.New("want a path that starts with /")
		}
	case "stormbridge.token.file":
		return decode(value, &c.TokenFile, "the path of a file")
	case "stormbridge.probe.token.file":
		return decode(value, &c.ProbeTokenFile, "the path of a file")
	case "stormbridge.probe.port":
		return decodeInRange(value, &c.ProbePort, 65535)
	case "stormbridge.probe.period.secs":
		return decodeSecs(value, &c.ProbePeriod)
	case "stormbridge.probe.hosts":
		return decodeHosts(value, new([]string))
	case "stormbridge.agent.token.file":
		return decode(value, &c.AgentTokenFile, "the path of a file")
	case "stormbridge.agent.port":
		return decodeInRange(value, &c.AgentPort, 65535)
	case "stormbridge.backup.keep.hours":
		var hours int
		err := decodeInRange(value, &hours, 999_999)
		c.KeepCopies = time.Duration(hours) * time.Hour
		return err
	case "storm.local.hostname":
		_ = value.Decode(&c.LocalHost)
	case "supervisor.heartbeat.frequency.secs":
		_ = decodeSecs(value, &c.HeartbeatPeriod)
	case "executor.metrics.frequency.secs":
		_ = decodeSecs(value, &c.StatsPeriod) // Storm judges its own keys; the default serves for any other.
	case "task.refresh.poll.secs":
		_ = decodeSecs(value, &c.RefreshPeriod)
	case "storm.scheduler":
		_ = value.Decode(&c.Scheduler)
	case "topology.auto.task.hooks":
		_ = value.Decode(&c.TaskHooks)
	case cluster.KeyHeapFollowsPacking:
		c.HeapFollowsIsSet = true
		return checkOurKey(key, value)
	case "stormbridge.url":
		return c.SetURL(value.Value)
	case "stormbridge.replaces":
		var name string
		if decode(value, &name, "") != nil || !slices.Contains([]string{"default", "ras", "isolation"}, strings.ToLower(strings.TrimSpace(name))) {
			return fmt.Errorf("want default, ras or isolation, the schedulers whose rules stormbridge keeps; got %q", name)
		}
		c.Replaces = strings.ToLower(strings.TrimSpace(name))
	case "storm", "nimbus", "stormbridge":
		return errors.New("keys are flat here: write nimbus.seeds, not seeds under nimbus")
	default:
		return checkOurKey(key, value)
	}
	return nil
}

// checkOurKey finds slips in our own settings, which Storm would pass over in silence.
func checkOurKey(key string, node *yaml.Node) error {
	if hint := cluster.Suggestion(key, shimKeys); hint != "" {
		return errors.New("unknown setting" + hint)
	}
	if !strings.HasPrefix(strings.TrimPrefix(key, "topology."), "stormbridge.") {
		return nil
	}
	var value any
	if err := decode(node, &value, "a plain value"); err != nil {
		return err
	}
	return cluster.CheckSetting(key, value)
}

// decode words its own error, since the library's quotes the value, which may be a password on the wrong line.
func decode(node *yaml.Node, target any, want string) error {
	if node.Decode(target) != nil {
		return errors.New("want " + want)
	}
	return nil
}

func decodeInRange(node *yaml.Node, number *int, most int) error {
	var text string
	err := node.Decode(&text)
	if *number, _ = strconv.Atoi(text); err != nil || *number < 1 || *number > most {
		return fmt.Errorf("want a whole number from 1 to %d", most)
	}
	return nil
}

func decodeSecs(node *yaml.Node, duration *time.Duration) error {
	var secs int
	err := decodeInRange(node, &secs, 3600)
	if err == nil {
		*duration = time.Duration(secs) * time.Second
	}
	return err
}

func decodeHosts(node *yaml.Node, hosts *[]string) error {
	if node.Decode(hosts) != nil || len(*hosts) == 0 {
		return errors.New(`want a list of hosts, such as ["host1", "host2"]`)
	}
	for i, host := range *hosts {
		host = strings.Trim(strings.TrimSpace(host), "[]")
		if host == "" || strings.ContainsAny(host, ", \"“”") || strings.Contains(host, ":") && net.ParseIP(host) == nil {
			return fmt.Errorf("%q is not a host; list each by itself, and give the port in its own key", host)
		}
		(*hosts)[i] = host
	}
	return nil
}

// SetURL vets the daemon's.
func (c *Conf) SetURL(text string) (err error) {
	c.DaemonURL, err = url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	if err != nil || c.DaemonURL.Scheme != "http" && c.DaemonURL.Scheme != "https" || c.DaemonURL.Port() == "" || c.DaemonURL.Hostname() == "" || c.DaemonURL.Path != "" || c.DaemonURL.User != nil {
		return errors.New("want http://HOST:PORT, or https")
	}
	return nil
}

func addresses(hosts []string, port int) []string {
	var list []string
	for _, host := range hosts {
		list = append(list, net.JoinHostPort(host, strconv.Itoa(port)))
	}
	return list
}
