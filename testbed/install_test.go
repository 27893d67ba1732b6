//go:build long

package testbed_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"stormbridge/cluster"
	"stormbridge/testbed"
)

// operator follows docs/install.md in one shell's worth of variables. No systemd can run here, so a stand-in for systemctl
// starts what the installed unit says, as its user.
type operator struct {
	*live
	page, folder, variables string
	daemon                  *exec.Cmd
	environment             []string
}

// follow runs the blocks of those numbers under a heading.
func (o *operator) follow(heading string, numbers ...int) (printed string) {
	_, section, isFound := strings.Cut(o.page, "# "+heading+"\n")
	require.True(o.t, isFound, heading)
	section, _, _ = strings.Cut(section, "\n#")
	for _, number := range numbers {
		block := shellBlock.FindAllStringSubmatch(section, -1)[number][1]
		printed += o.shell(block)
		for line := range strings.Lines(block) {
			if regexp.MustCompile(`^(export )?[A-Z_]+=`).MatchString(line) {
				o.variables += line
			}
		}
	}
	return printed
}

func (o *operator) shell(script string) string {
	command := exec.CommandContext(o.ctx, "bash", "-eu", "-o", "pipefail", "-c", o.variables+script)
	command.Dir, command.Env = o.folder, append(os.Environ(), o.environment...)
	out, err := command.CombinedOutput()
	require.NoError(o.t, err, "%s\n%s", script, out)
	return string(out)
}

func (o *operator) stopDaemon() {
	if o.daemon != nil {
		_ = syscall.Kill(o.daemon.Process.Pid, syscall.SIGTERM)
		_, o.daemon = o.daemon.Wait(), nil
	}
}

func (o *operator) startDaemon() error {
	units, _ := filepath.Glob("/usr/lib/systemd/system/stormbridge.service")
	unit, err := os.ReadFile(append(units, "/usr/local/lib/systemd/system/stormbridge.service")[0])
	if err != nil {
		return err
	}
	setting := func(key string) []byte { return regexp.MustCompile("(?m)^" + key + "=(.*)").FindSubmatch(unit)[1] }
	o.daemon = exec.Command("bash", "-ec", fmt.Sprintf("install -d -m 700 -o %s /var/lib/%s; set -a; . %s; exec setpriv --pdeathsig KILL --reuid %[1]s --regid %[1]s --clear-groups %[4]s &>> /var/log/stormbridge",
		setting("User"), setting("StateDirectory"), setting("EnvironmentFile"), setting("ExecStart")))
	return o.daemon.Start() // Like systemd, it does not wait for the port.
}

func (o *operator) carryOut(words []string) (err error) {
	if words[0] == "rebalance" {
		return o.Rebalance(o.ctx, words[1], words[2:]...)
	}
	for _, unit := range words[1:] {
		switch unit {
		case "stormbridge":
			if o.stopDaemon(); words[0] != "disable" {
				err = errors.Join(err, o.startDaemon())
			}
		case "storm-nimbus":
			var conf map[string]any
			text, _ := os.ReadFile("/opt/storm/conf/storm.yaml")
			o.Nimbus.Kill()
			err = errors.Join(err, yaml.Unmarshal(text, &conf), o.StartNimbus(o.ctx, conf))
		}
	}
	return err
}

func TestInstall(t *testing.T) {
	ways := map[string]string{"deb": "From a .deb", "archive": "From an archive", "source": "From source"}
	repository := os.Getenv("STORMBRIDGE_TEST_REPOSITORY")
	if repository == "" {
		repository = releaseTwice(t)
		t.Setenv("STORMBRIDGE_TEST_REPOSITORY", repository)
	}
	for way, heading := range ways {
		t.Run(way, func(t *testing.T) {
			if isolated(t) {
				followInstall(t, repository, heading)
			}
		})
	}
}

// releaseTwice commits the working tree to a new repository, with the tags v0.0.1 and v0.0.2, and packages each beside it.
func releaseTwice(t *testing.T) string {
	folder := t.TempDir()
	command := exec.CommandContext(t.Context(), "bash", "-euc", `
		mkdir "$0/repository"
		git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$0/repository"
		cd "$0/repository"
		git init -q -b main && git config user.name test && git config user.email test@example.com && git add -A
		for version in v0.0.1 v0.0.2; do
			git commit -q --allow-empty -m $version && git tag -a -m $version $version
			make dist ARCHES="$(go env GOARCH)" && mv dist/release ../$version
			git clone -q --bare . ../$version.git
		done`, folder)
	command.Dir = ".."
	out, err := command.CombinedOutput()
	require.NoError(t, err, string(out))
	return folder
}

func followInstall(t *testing.T, repository, way string) {
	page, err := os.ReadFile("../docs/install.md")
	require.NoError(t, err)
	patient := testbed.Conf{"nimbus.task.timeout.secs": 120} // Otherwise, on a busy machine, Nimbus gives up on a worker that is restarting.
	o := &operator{live: newLiveWith(t, testbed.Options{IsBare: true, Conf: patient}), page: string(page), folder: t.TempDir()}
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := o.carryOut(strings.Fields(r.FormValue("words"))); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
	t.Cleanup(func() {
		if o.stopDaemon(); t.Failed() {
			log, _ := os.ReadFile("/var/log/stormbridge")
			t.Log(string(log))
		}
		standIn.Close()
	})
	// From here on, the machine's own folders are behind overlays that end with this process.
	layers := t.TempDir()
	t.Cleanup(func() { _ = syscall.Unmount(layers, syscall.MNT_DETACH) })
	o.shell(fmt.Sprintf(`mount -t tmpfs none %s
		for folder in etc opt usr var; do
			mkdir %[1]s/$folder %[1]s/$folder.work
			mount -t overlay none -o lowerdir=/$folder,upperdir=%[1]s/$folder,workdir=%[1]s/$folder.work /$folder
		done
		for name in systemctl storm; do
			printf '#!/bin/sh\nexec curl -sS --fail-with-body --noproxy "*" --data-urlencode "words=$*" %[2]s\n' | install -m 755 /dev/stdin /usr/local/bin/$name
		done
		id storm || useradd --system storm
		install -D -m 644 %[3]s/storm.yaml /opt/storm/conf/storm.yaml
		sed -i /^storm.local.dir/d /opt/storm/conf/storm.yaml
		ln -s %[3]s/extlib %[3]s/extlib-daemon /opt/storm/`, layers, standIn.URL, o.Dir))
	getFiles := func(version string) {
		o.folder, o.environment = t.TempDir(), []string{"GIT_URL=file://" + repository + "/" + version + ".git"}
		o.shell("cp " + repository + "/" + version + "/* .")
		o.follow(way, 0)
	}
	workers := map[string][]testbed.Worker{}
	step := func(name string, run func()) {
		o.step(name, func() {
			run()
			for name, before := range workers {
				assert.Equal(o.t, before, o.running(name, len(before)), "no worker restarts")
			}
		})
	}
	awaitVersions := func(words string) {
		o.await("the versions", func() error {
			if printed := o.shell("stormbridge --version"); !strings.Contains(printed, words) {
				return errors.New(printed)
			}
			return nil
		})
	}

	step("a cluster runs without stormbridge", func() {
		o.must(errors.Join(o.Start(o.ctx, nil), o.Submit(o.ctx, "orders", "orders", testbed.Conf{cluster.KeyWorkers: 2, cluster.KeyBoltSpins: 0})))
		workers["orders"] = o.running("orders", 2)
	})
	step("install and shadow", func() {
		o.follow("Install", 0)
		getFiles("v0.0.1")
		assert.NotContains(o.t, o.follow("Shadow", 0), "\nfault")
		awaitVersions("the running daemon and shim are v0.0.1")
		assert.Contains(o.t, o.shell("stormbridge status"), "shadow mode")
	})
	step("switch on", func() {
		o.follow("Switch on", 0)
		o.status("orders", "Fully scheduled by stormbridge")
	})
	step("the probe and packing", func() {
		assert.NotContains(o.t, o.follow("Add the probe", 0, 1)+o.follow("Allow packing", 0, 1), "\nfault")
		awaitVersions("the running daemon and shim are v0.0.1")
		o.must(o.Submit(o.ctx, "orders", "packed", testbed.Conf{cluster.KeyWorkers: 6, cluster.KeyBoltSpins: 0}))
		workers["packed"] = o.running("packed", len(o.topology("packed").Workers))
		require.Less(o.t, len(workers["packed"]), 6)
	})
	step("upgrade", func() {
		getFiles("v0.0.2")
		assert.Contains(o.t, o.shell("stormbridge doctor || true"), "stormbridge-scheduler.jar is v0.0.1, and this binary is v0.0.2")
		assert.NotContains(o.t, o.follow("Upgrade", 0), "\nfault")
		awaitVersions("the running daemon and shim are v0.0.2")
	})
	step("remove", func() {
		printed := o.follow("Remove", 0)
		assert.Contains(o.t, printed, "packed needs it for the probe")
		commands := regexp.MustCompile(`storm rebalance .*`).FindAllString(printed, -1)
		require.Equal(o.t, []string{fmt.Sprint("storm rebalance packed -n ", len(workers["packed"]))}, commands)
		o.shell(commands[0])
		o.follow("Remove", 1)
		assert.NotContains(o.t, o.shell("cat $STORM_CONF_DIR/storm.yaml"), "stormbridge.")
	})
	step("afterwards a killed worker restarts", func() {
		before := workers["packed"]
		o.must(before[0].Kill())
		o.await("its successor", func() (err error) {
			if workers["packed"], err = o.Workers("packed"); len(workers["packed"]) != len(before) || slices.Contains(workers["packed"], before[0]) {
				return errors.Join(err, errors.New("there is none"))
			}
			return nil
		})
		assert.Subset(o.t, workers["packed"], before[1:])
	})
}
