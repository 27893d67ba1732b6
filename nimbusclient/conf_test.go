package nimbusclient

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// operatorsConf is indented by one space and repeats a key, as files that grew from Storm's own example do.
const operatorsConf = `########### These MUST be filled in
 storm.zookeeper.servers:
     - "zk1"
     - 10.1.2.3
 nimbus.seeds: ["old"]
 storm.zookeeper.root: /prod
 storm.zookeeper.auth.password: hunter2
 supervisor.scheduler.meta: {zone: a}
 nimbus.thrift.client.use.tls: no
 storm.zookeeper.port:
 nimbus.seeds: [n1, "::1"]
 nimbus.thrift.port: "7000"
 stormbridge.replaces: RAS
 stormbridge.heap.follows.packing: yes
 stormbridge.url: http://localhost:7001/
`

func readConfText(t testing.TB, text string) (Conf, error) {
	path := filepath.Join(t.TempDir(), "storm.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return ReadConf(path)
}

func TestAnOperatorsConf(t *testing.T) {
	for _, text := range []string{operatorsConf, "\ufeff" + strings.ReplaceAll(operatorsConf, "\n", "\r\n")} {
		conf, err := readConfText(t, text)
		require.NoError(t, err)
		assert.Equal(t, []string{"zk1:2181", "10.1.2.3:2181"}, addresses(conf.ZooKeeperServers, conf.ZooKeeperPort))
		assert.Equal(t, []string{"n1:7000", "[::1]:7000"}, addresses(conf.NimbusSeeds, conf.NimbusPort))
		assert.Equal(t, "/prod", conf.ZooKeeperRoot)
		assert.Equal(t, "localhost:7001", conf.DaemonURL.Host)
	}
	conf, err := readConfText(t, "# All comments, as Storm ships it.\n")
	require.NoError(t, err)
	conf.Path = ""
	assert.Equal(t, DefaultConf(), conf)
}

func TestConfErrorsNameFileKeyAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"a: b\n\tc: d":                             "storm.yaml: not valid YAML: line 2",
		"nimbus.seeds:[a]":                         "storm.yaml: line 1: want lines of",
		"a: b\nnimbus.seeds: hunter2":              "storm.yaml: line 2: nimbus.seeds: want a list of hosts",
		"nimbus.seeds: [a:6627]":                   `nimbus.seeds: "a:6627" is not a host`,
		"nimbus.seeds: [“a”]":                      "is not a host",
		"storm.zookeeper.port: hunter2":            "storm.zookeeper.port: want a whole number from 1 to 65535",
		"storm.zookeeper.root: storm":              "storm.zookeeper.root: want a path that starts with /",
		"stormbridge.url: localhost:6680":          "stormbridge.url: want http://HOST:PORT",
		"stormbridge.url: http://a:hunter2@h:1":    "stormbridge.url: want http://HOST:PORT",
		"stormbridge.replaces: multitenant":        "stormbridge.replaces: want default, ras or isolation",
		"stormbridge.replace: ras":                 `unknown setting (did you mean "stormbridge.replaces"?)`,
		"stormbridge.probe.hosts: hunter2":         "stormbridge.probe.hosts: want a list of hosts",
		"stormbridge.probe.period.sec: 5":          `did you mean "stormbridge.probe.period.secs"?`,
		"stormbridge.token: hunter2":               "stormbridge.token: unknown setting",
		"stormbridge.heap.follows.packing: always": "want true or false",
		"stormbridge:\n  replaces: ras":            "keys are flat",
		"db.password: *hunter2":                    "not valid YAML",
	} {
		_, err := readConfText(t, text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzConf(f *testing.F) {
	f.Add([]byte(operatorsConf))
	f.Fuzz(func(t *testing.T, text []byte) {
		if conf := DefaultConf(); conf.parse(text) == nil {
			require.NotEmpty(t, conf.NimbusSeeds)
			require.NotEmpty(t, conf.ZooKeeperServers)
			require.NotEmpty(t, conf.DaemonURL.Port())
		}
	})
}
