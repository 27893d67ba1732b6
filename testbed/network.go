package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// The two ends of the link. Both are in network namespaces that reach nothing else.
const (
	nearAddress = "192.0.2.1"
	farAddress  = "192.0.2.2"
)

const isolatedVariable = "STORMBRIDGE_TESTBED_ISOLATED"

// IsFar reports whether a supervisor's host is in the second rack, which is a network namespace of its own.
func IsFar(host string) bool { return strings.HasPrefix(host, "far-") }

// Isolated reports whether this process was started by Isolate.
func Isolated() bool { return os.Getenv(isolatedVariable) != "" }

// Isolate gives a command that runs this program again, with a network and mounts of its own. That needs root.
func Isolate(ctx context.Context, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "unshare", append([]string{"--net", "--mount", "sh", "-c", `ip link set lo up && exec "$@"`, "sh", os.Args[0]}, arguments...)...)
	command.Env = append(os.Environ(), isolatedVariable+"=1")
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	return command
}

// MainIsolated is the main function of a program that runs under Isolate. Ctrl-C ends its context.
func MainIsolated(name string, run func(context.Context) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	switch {
	case os.Geteuid() != 0:
		err = errors.New("it needs root, for cgroups and network namespaces")
	case Isolated():
		err = run(ctx)
	default:
		again := Isolate(ctx, os.Args[1:]...)
		again.Stdout, again.Stderr = os.Stdout, os.Stderr
		err = again.Run()
	}
	stop()
	if _, hasSaidWhy := errors.AsType[*exec.ExitError](err); err != nil && (Isolated() || !hasSaidWhy) {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
	}
	if err != nil {
		os.Exit(1)
	}
}

// joinFarRack makes the far rack's namespace, and a link to it.
func (c *Cluster) joinFarRack(ctx context.Context) error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		return errors.New("with a far rack Storm listens on every address, so the testbed must run under Isolate")
	}
	holder, err := c.start("far-rack", exec.Command("unshare", "--net", "sh", "-c", "echo made; exec sleep infinity"))
	if err != nil {
		return err
	}
	if err := c.Await(ctx, "the far rack's namespace", func() error { return holder.Logged("made") }); err != nil {
		return err
	}
	pid := strconv.Itoa(holder.command.Process.Pid)
	c.enterFarRack = []string{"nsenter", "--net", "--target", pid}
	steps := [][]string{strings.Fields("ip link add name near type veth peer name far netns " + pid)}
	for _, end := range []struct {
		enter           []string
		device, address string
	}{{nil, "near", nearAddress}, {c.enterFarRack, "far", farAddress}} {
		lines := []string{"ip link set lo up", "ip address add " + end.address + "/30 dev " + end.device, "ip link set " + end.device + " up"}
		if c.options.LinkMbps > 0 {
			lines = append(lines, fmt.Sprintf("tc qdisc add dev %s root tbf rate %gmbit burst 32k latency 50ms", end.device, c.options.LinkMbps))
		}
		for _, line := range lines {
			steps = append(steps, slices.Concat(end.enter, strings.Fields(line)))
		}
	}
	for _, step := range steps {
		if out, err := exec.CommandContext(ctx, step[0], step[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", strings.Join(step, " "), err, out)
		}
	}
	return nil
}

// LinkFarRack cuts the link, or mends it.
func (c *Cluster) LinkFarRack(ctx context.Context, isUp bool) error {
	if c.enterFarRack == nil {
		return errors.New("there is no far rack")
	}
	return exec.CommandContext(ctx, "ip", "link", "set", "near", map[bool]string{true: "up", false: "down"}[isUp]).Run()
}

func (c *Cluster) addressOf(host string) string {
	if IsFar(host) {
		return farAddress
	}
	return c.address
}

// leaveFarRack removes the link at once. The kernel would, but only some time after the namespace has gone.
func (c *Cluster) leaveFarRack() {
	if c.enterFarRack != nil {
		_ = exec.Command("ip", "link", "delete", "near").Run() // It may never have been made.
	}
}
