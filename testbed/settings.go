package testbed

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"

	"stormbridge/cluster"
)

// Conf is Storm settings. A nil value puts a key back to Storm's default.
type Conf map[string]any

// Sleepy keeps idle executors off the CPU, so that two cores can run many workers.
var Sleepy = Conf{cluster.KeyBoltSpins: 0, cluster.KeyBoltSleepMillis: 5, "topology.spout.wait.progressive.level3.sleep.millis": 5}

// With gives a copy, with the overrides applied in turn.
func (c Conf) With(overrides ...Conf) Conf {
	merged := Conf{}
	for _, override := range append([]Conf{c}, overrides...) {
		maps.Copy(merged, override)
	}
	maps.DeleteFunc(merged, func(_ string, value any) bool { return value == nil })
	return merged
}

func (c Conf) write(path string) error {
	text, err := yaml.Marshal(map[string]any(c))
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

func readYAML(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return yaml.Unmarshal(text, value)
}

// composeSettings reads what docker-compose.yml gives Storm, so that those settings are really run: the shared
// storm.yaml, and each supervisor's own options by host name.
func composeSettings(root string) (shared Conf, supervisors map[string]Conf, err error) {
	var compose struct {
		Services map[string]struct {
			Hostname string
			Command  []string
		}
	}
	var conf map[string]any
	if err := errors.Join(readYAML(filepath.Join(root, "deploy", "storm.yaml"), &conf), readYAML(filepath.Join(root, "docker-compose.yml"), &compose)); err != nil {
		return nil, nil, err
	}
	supervisors = map[string]Conf{}
	for _, service := range compose.Services {
		if len(service.Command) < 2 || service.Command[1] != "supervisor" {
			continue
		}
		supervisors[service.Hostname] = Conf{}
		for _, argument := range service.Command {
			if key, text, isOption := strings.Cut(argument, "="); isOption {
				var value any
				if err := yaml.Unmarshal([]byte(text), &value); err != nil {
					return nil, nil, err
				}
				supervisors[service.Hostname][key] = value
			}
		}
	}
	return conf, supervisors, nil
}

// portsTaken is shared, since several clusters may run at once.
var portsTaken, firstPort = new(atomic.Int64), rand.Int64N(1 << 20)

// takePort gives a free loopback port. It lies below the range that the kernel takes for outgoing connections,
// since a worker's port may stay unused for minutes.
func takePort() int {
	const least, count = 15000, 17000
	for range count {
		port := least + int((firstPort+portsTaken.Add(1))%count)
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			_ = listener.Close()
			return port
		}
	}
	panic("no loopback port can be opened")
}

// artifacts are what `make testbed` builds.
type artifacts struct{ root, binary, shimJar, workerJar, harnessJar, daemonLib, samplesJar, workerLib string }

// ErrNotBuilt means that the binary or the jars are missing.
var ErrNotBuilt = errors.New("the testbed is not built: run `make testbed`")

func findArtifacts() (artifacts, error) {
	root, err := os.Getwd()
	for ; err == nil; root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
		if root == filepath.Dir(root) {
			return artifacts{}, errors.New("the testbed must be run from within the repository")
		}
	}
	in := func(path string) string {
		path = filepath.Join(root, path)
		if _, missing := os.Stat(path); missing != nil {
			err = ErrNotBuilt
		}
		return path
	}
	a := artifacts{
		root: root, binary: in("dist/stormbridge"), shimJar: in("dist/stormbridge-scheduler.jar"), workerJar: in("dist/stormbridge-worker.jar"),
		harnessJar: in("testbed/jvm/harness/target/harness.jar"), daemonLib: in("testbed/jvm/harness/target/lib"),
		samplesJar: in("testbed/jvm/samples/target/samples.jar"), workerLib: in("testbed/jvm/samples/target/lib"),
	}
	return a, err
}
