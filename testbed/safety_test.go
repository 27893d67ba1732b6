package testbed_test

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// processesMentioning lists the ids of the processes whose command line holds a folder's name.
func processesMentioning(t *testing.T, folder string) []string {
	table, err := exec.CommandContext(t.Context(), "ps", "-A", "-ww", "-o", "pid=", "-o", "args=").Output()
	require.NoError(t, err)
	var ids []string
	for line := range strings.Lines(string(table)) {
		if strings.Contains(line, folder) {
			ids = append(ids, strings.Fields(line)[0])
		}
	}
	return ids
}

// checkLoopback reads the kernel's table of sockets, and sends nothing.
func (l *live) checkLoopback() {
	tcp, err := os.ReadFile("/proc/net/tcp")
	if err != nil {
		skipOutsideCI(l.t, "needs Linux's /proc")
	}
	tcp6, _ := os.ReadFile("/proc/net/tcp6") // Missing where IPv6 is off.
	ours := map[string]bool{}
	for _, id := range processesMentioning(l.t, l.Dir) {
		descriptors, _ := filepath.Glob("/proc/" + id + "/fd/*")
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			ours[target] = true
		}
	}
	const listening, loopback = "0A", "0100007F:"
	servers := 0
	for line := range strings.Lines(string(tcp) + string(tcp6)) {
		if columns := strings.Fields(line); columns[3] == listening && ours["socket:["+columns[9]+"]"] {
			assert.True(l.t, strings.HasPrefix(columns[1], loopback), line)
			servers++
		}
	}
	assert.Equal(l.t, 1+1+3+3, servers, "ZooKeeper, Nimbus, the supervisors and the workers")
}

// TestTheDemo runs it to its end, and then ends it in the two ways that give it no say or little.
func TestTheDemo(t *testing.T) {
	t.Parallel()
	l := newLive(t, nil)
	demo := filepath.Join(t.TempDir(), "demo")
	output, err := exec.CommandContext(l.ctx, "go", "build", "-o", demo, "./cmd/demo").CombinedOutput()
	require.NoError(t, err, string(output))
	for _, c := range []struct {
		name, until string
		signal      syscall.Signal
	}{{"to its end", "Repaired", 0}, {"Ctrl-C", "Tuples are flowing", syscall.SIGINT}, {"SIGKILL", "Submitting", syscall.SIGKILL}} {
		l.step(c.name, func() {
			folder := l.t.TempDir()
			command := exec.CommandContext(l.ctx, demo)
			command.Env = append(os.Environ(), "TMPDIR="+folder)
			stdout, err := command.StdoutPipe()
			l.must(err)
			command.Stderr = command.Stdout
			l.must(command.Start())
			var printed string
			for lines := bufio.NewScanner(stdout); !strings.Contains(printed, c.until) && lines.Scan(); {
				printed += lines.Text() + "\n"
			}
			require.Contains(l.t, printed, c.until)
			if c.signal == 0 {
				assert.Contains(l.t, printed, "reason=supervisor_lost")
				l.must(command.Wait())
			} else {
				require.NotEmpty(l.t, processesMentioning(l.t, folder))
				l.must(command.Process.Signal(c.signal))
				require.Error(l.t, command.Wait())
			}
			l.await("its processes to end", func() error {
				if left := processesMentioning(l.t, folder); len(left) > 0 {
					return fmt.Errorf("%v are left", left)
				}
				return nil
			})
			if files, _ := os.ReadDir(folder); c.signal != syscall.SIGKILL {
				assert.Empty(l.t, files)
			}
		})
	}
}

func TestTheJarsCannotClashOnStormsClassPaths(t *testing.T) {
	dist, seen := filepath.Dir(newLive(t, nil).Binary()), map[string]bool{}
	checkJar(t, filepath.Join(dist, "stormbridge-scheduler.jar"), seen)
	checkJar(t, filepath.Join(dist, "stormbridge-worker.jar"), seen)
}

func checkJar(t *testing.T, path string, seen map[string]bool) {
	jar, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer jar.Close()
	const java8 = 52
	classes := 0
	for _, file := range jar.File {
		assert.Regexp(t, `^(stormbridge/.*|META-INF/(MANIFEST.MF)?)$`, file.Name)
		if strings.HasSuffix(file.Name, ".class") {
			reader, err := file.Open()
			require.NoError(t, err)
			class, err := io.ReadAll(reader)
			require.NoError(t, err)
			assert.LessOrEqual(t, int(binary.BigEndian.Uint16(class[6:])), java8, file.Name)
			assert.NotContains(t, string(class), "Lcom/google/gson", file.Name)
			assert.False(t, seen[file.Name], "%s is in both", file.Name)
			seen[file.Name] = true
			classes++
		}
	}
	assert.Positive(t, classes)
}

// TestComposeFile has Compose itself read the file. No Docker engine is needed, and none of it is run.
func TestComposeFile(t *testing.T) {
	newLive(t, nil)
	compose := []string{"docker-compose"}
	if _, err := exec.LookPath(compose[0]); err != nil {
		if compose = []string{"docker", "compose"}; exec.CommandContext(t.Context(), "docker", "compose", "version").Run() != nil {
			skipOutsideCI(t, "needs Docker Compose")
		}
	}
	output, err := exec.CommandContext(t.Context(), compose[0], append(compose[1:], "-f", "../docker-compose.yml", "--profile", "monitoring", "config")...).CombinedOutput()
	require.NoError(t, err, string(output))
	config := string(output)
	assert.Equal(t, 3, strings.Count(config, "published:"))
	assert.Equal(t, 3, strings.Count(config, "host_ip: 127.0.0.1"))

	dockerfile, err := os.ReadFile("../Dockerfile")
	require.NoError(t, err)
	for _, target := range regexp.MustCompile(`(?m)^      target: (\w+)$`).FindAllStringSubmatch(config, -1) {
		assert.Contains(t, string(dockerfile), " AS "+target[1]+"\n")
	}
	images := regexp.MustCompile(`(?m)(?:image:|^FROM) (\S+)`).FindAllStringSubmatch(config+string(dockerfile), -1)
	require.NotEmpty(t, images)
	for _, image := range images {
		assert.Regexp(t, `^(scratch|stormbridge-\w+:local|storm:2\.8\.3|(zookeeper|golang|maven|prom/prometheus|grafana/grafana):v?\d+\.\d+\.\d+.*)$`, image[1])
	}
}
