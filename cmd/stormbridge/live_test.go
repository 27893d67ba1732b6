package main

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stormbridge/bridge"
	"stormbridge/nimbusclient"
)

func freePort(t *testing.T) int {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().(*net.TCPAddr).Port
}

// writeConf makes a Storm home whose conf names ports that nothing listens on.
func writeConf(t *testing.T, more string) (path string) {
	home := t.TempDir()
	path = filepath.Join(home, "conf", "storm.yaml")
	for _, folder := range []string{"conf", "lib", "extlib-daemon"} {
		require.NoError(t, os.Mkdir(filepath.Join(home, folder), 0o700))
	}
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, "storm.zookeeper.servers: [127.0.0.1]\nstorm.zookeeper.port: %d\nnimbus.seeds: [127.0.0.1]\nnimbus.thrift.port: %d\n"+
		"stormbridge.url: http://127.0.0.1:%d\n%s", freePort(t), freePort(t), freePort(t), more), 0o600))
	return path
}

// serving runs the daemon with no ZooKeeper, as on a secured cluster, and gives it one round.
func serving(t *testing.T, round string) (confPath string) {
	confPath = writeConf(t, "")
	ctx, stop := context.WithCancel(t.Context())
	root, ended := newRootCommand(), make(chan error)
	root.SetArgs([]string{"serve", "--storm-conf", confPath, "--state-dir", t.TempDir()})
	root.SetOut(t.Output())
	root.SetErr(t.Output())
	go func() { ended <- root.ExecuteContext(ctx) }()
	t.Cleanup(func() { stop(); require.NoError(t, <-ended) })
	conf, err := nimbusclient.ReadConf(confPath)
	require.NoError(t, err)
	snapshot, err := readSnapshot("-", strings.NewReader(round))
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		_, err := bridge.Client{Conf: conf}.Post(ctx, "/v1/rounds", snapshot)
		return err == nil
	}, time.Minute, 10*time.Millisecond)
	return confPath
}

func TestTheReadVerbsOnADaemon(t *testing.T) {
	conf, page := serving(t, lopsided), filepath.Join(t.TempDir(), "plan.html")
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"plan", "--html", page}, exitLook, "  + b:1"},
		{[]string{"plan", "--json"}, exitLook, `"cause":"gain"`},
		{[]string{"explain", "b"}, 0, `moves evil\x1b[2J\n from a:`},
		{[]string{"explain", "evil\x1b[2J\n", "x[7]"}, 0, "x[7] runs on a:2"},
		{[]string{"what-if", "--lose-host", "a"}, 0, "1 worker to start"},
		{[]string{"advise"}, 0, "nothing is measured yet"},
		{[]string{"history"}, 0, "TIME"},
		{[]string{"explain", "bb"}, 1, "the nearest: b"},
		{[]string{"cordon", "b"}, 1, "ZooKeeper, which the daemon cannot read"},
		{[]string{"__complete", "cordon", "--storm-conf", conf, ""}, 0, "a\nb\n"},
	} {
		if c.args[0] != "__complete" {
			c.args = append(c.args, "--storm-conf", conf)
		}
		printed, err := run(t, "", c.args...)
		assert.Equal(t, c.code, exitCode(err), "%v: %v", c.args, err)
		assert.Contains(t, fmt.Sprint(printed, err), c.want)
		assert.NotContains(t, printed, "\x1b")
	}
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(html), "Proposal")
	assert.NotContains(t, string(html), `href="?`, "one file has no other page to go to")
	require.Eventually(t, func() bool {
		printed, err := run(t, "", "status", "--storm-conf", conf)
		return exitCode(err) == exitLook && strings.Contains(printed, "fault (zookeeper)") && !strings.Contains(printed, "\x1b")
	}, time.Minute, 50*time.Millisecond)
}

func TestOnlyAutoModePutsAMoveIntoAFilesPlan(t *testing.T) {
	for config, want := range map[string]string{
		"":                                 "proposed (gain)",
		"config: {stormbridge.mode: auto}": "1 worker to start, 1 healthy worker to stop",
		"config: {stormbridge.mode: auto, stormbridge.restart.budget: 0}": "not moved (restart_budget)",
		"config: {stormbridge.mode: auto}\nfirst_round: true":             "not moved (frozen)",
	} {
		printed, err := run(t, lopsided+config, "plan", "-")
		require.NoError(t, err)
		assert.Contains(t, printed, want)
	}
}

// A scheduler's class that is missing ends Nimbus with no log (apache/storm #6534).
func TestDoctorNamesWhatWouldStopNimbus(t *testing.T) {
	t.Setenv("STORM_HOME", "")
	t.Setenv("STORM_EXT_CLASSPATH_DAEMON", "")
	const switchedOn = "storm.scheduler: stormbridge.BridgeScheduler\nstormbridge.replaces: default\n"
	shimAt := func(path string) error {
		file, err := os.Create(path)
		require.NoError(t, err)
		jar := zip.NewWriter(file)
		_, err = jar.Create("stormbridge/BridgeScheduler.class")
		return errors.Join(err, jar.Close(), file.Close())
	}
	for _, c := range []struct {
		conf, jar string
		put       func(path string) error
		want      string
	}{
		{switchedOn, "extlib-daemon/stormbridge-scheduler.jar", shimAt, "ok +shim"},
		{switchedOn, "conf/stormbridge-scheduler.jar", shimAt, "fault +shim .*is not on Nimbus's class path"},
		{switchedOn, "extlib-daemon/stormbridge-scheduler.jar", func(path string) error { return os.Mkdir(path, 0o700) }, "is a folder"},
		{switchedOn, "extlib-daemon/stormbridge-scheduler.jar", func(path string) error { return os.WriteFile(path, []byte("404"), 0o600) }, "does not hold the shim"},
		{"storm.scheduler: stormbridge.BridgeSchedular\n", "lib/x.jar", shimAt, "did you mean"},
		{"storm.scheduler: stormbridge.BridgeScheduler\n", "lib/x.jar", shimAt, "stormbridge.replaces is not set"},
	} {
		conf := writeConf(t, c.conf)
		require.NoError(t, c.put(filepath.Join(filepath.Dir(conf), "..", c.jar)))
		printed, err := run(t, "", "doctor", "--storm-conf", conf)
		assert.Equal(t, exitLook, exitCode(err), "no daemon runs")
		assert.Regexp(t, c.want, printed)
	}
}
