package testbed_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// briefly stands between the manual and the binary. It cuts a training short, and keeps the shipped model in place of one
// that has had no time to beat it. A daemon gets a port of its own, and is stopped once it serves.
const briefly = `
stormbridge() {
	case $1 in
	train) "$BINARY" "$@" --steps 2 || [ $? = 3 ]
		[ -e ours.json ] || cp "$SHIPPED" ours.json ;;
	serve) "$BINARY" "$@" --listen 127.0.0.1:0 --state-dir state 2> serve.log &
		until grep -q 'is serving' serve.log; do kill -0 $! || { cat serve.log; return 1; }; sleep 0.1; done
		kill $! && wait $! ;;
	*) "$BINARY" "$@" ;;
	esac
}
make() { [ -x "$BINARY" ]; }
curl() { command curl --fail-with-body -sS "$@"; }
`

// followManual runs the blocks that need a cluster, with its paths and names in place of the examples'. The install page has a
// test of its own.
func (l *live) followManual(host string) {
	ours := strings.NewReplacer("dist/stormbridge", "stormbridge", "/path/to/storm.yaml", l.ConfPath(), "/var/lib/stormbridge", "$STATE",
		"127.0.0.1:6680", l.DaemonAddress(), "node-7", host)
	const stateful = `{"format": 1, "supervisors": [{"id": "a", "ports": [1]}, {"id": "b", "ports": [1]}, {"id": "c", "ports": [1]}], "topologies": [{"id": "t",
		"components": [{"id": "read", "kind": "spout", "executors": 1}, {"id": "count", "executors": 4, "state_mb": 50}], "streams": [{"from": "read", "to": "count"}],
		"workers": [{"supervisor": "a", "port": 1, "executors": {"read": [0], "count": [0, 1]}}, {"supervisor": "b", "port": 1, "executors": {"count": [2, 3]}}]}]}`
	if _, err := exec.LookPath("curl"); err != nil {
		skipOutsideCI(l.t, "needs curl")
	}
	for _, c := range []struct {
		page   string
		block  int
		before string
	}{
		{"README.md", 1, ""},
		{"docs/placer.md", 0, "SHIPPED=$ROOT/policy/drl/placer.json; stormbridge snapshot --daemon -o friday.json"},
		{"docs/allocator.md", 0, "SHIPPED=$ROOT/policy/backup/allocator.json; echo '" + stateful + "' > monday.json"},
		{"docs/operating.md", 0, ""},
	} {
		page, err := os.ReadFile(filepath.Join("..", c.page))
		l.must(err)
		script := briefly + c.before + "\n" + ours.Replace(shellBlock.FindAllStringSubmatch(string(page), -1)[c.block][1])
		command := exec.CommandContext(l.ctx, "bash", "-euc", script)
		command.Dir = l.t.TempDir()
		command.Env = append(os.Environ(), "BINARY="+l.Binary(), "ROOT="+filepath.Join(l.Binary(), "../.."), "STORM_CONF_DIR="+l.Dir, "STATE="+filepath.Join(l.Dir, "state"))
		out, err := command.CombinedOutput()
		require.NoError(l.t, err, "%s:\n%s", c.page, out)
	}
}
