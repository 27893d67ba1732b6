package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// quotaPeriodMicros is a fifth of the kernel's default, which keeps throttling out of most of the latency.
	quotaPeriodMicros = 20_000
)

// Cgroup meters and limits the CPU of a supervisor and its workers. It needs root.
type Cgroup struct {
	// Version 1 limits and meters in two hierarchies.
	limitDir, meterDir string
	version2           bool
}

func newCgroup(name string, pid int) (*Cgroup, error) {
	g := &Cgroup{limitDir: filepath.Join(cgroupRoot, "cpu", name), meterDir: filepath.Join(cgroupRoot, "cpuacct", name)}
	if _, err := os.Stat(filepath.Join(cgroupRoot, "cgroup.controllers")); err == nil {
		g = &Cgroup{limitDir: filepath.Join(cgroupRoot, name), meterDir: filepath.Join(cgroupRoot, name), version2: true}
	}
	for _, dir := range []string{g.limitDir, g.meterDir} {
		if err := errors.Join(os.MkdirAll(dir, 0o755), writeControl(dir, "cgroup.procs", strconv.Itoa(pid))); err != nil {
			return g, fmt.Errorf("a CPU quota needs root and cgroups: %w", err)
		}
	}
	return g, nil
}

func writeControl(dir, file, value string) error {
	return os.WriteFile(filepath.Join(dir, file), []byte(value), 0o600)
}

// Limit gives the group a quota of so many cores.
func (g *Cgroup) Limit(cores float64) error {
	quota, period := strconv.Itoa(int(cores*quotaPeriodMicros)), strconv.Itoa(quotaPeriodMicros)
	if g.version2 {
		return writeControl(g.limitDir, "cpu.max", quota+" "+period)
	}
	return errors.Join(writeControl(g.limitDir, "cpu.cfs_period_us", period), writeControl(g.limitDir, "cpu.cfs_quota_us", quota))
}

// Used is the CPU time of all that has run in the group.
func (g *Cgroup) Used() (time.Duration, error) {
	file, unit := "cpuacct.usage", time.Nanosecond
	if g.version2 {
		file, unit = "cpu.stat", time.Microsecond
	}
	text, err := os.ReadFile(filepath.Join(g.meterDir, file))
	if err != nil {
		return 0, err
	}
	var used time.Duration
	_, err = fmt.Sscan(strings.TrimPrefix(string(text), "usage_usec"), &used)
	return used * unit, err
}

// remove waits for the killed processes to leave the group.
func (g *Cgroup) remove() {
	for _, dir := range []string{g.limitDir, g.meterDir} {
		_, _ = backoff.Retry(context.Background(), func() (struct{}, error) { return struct{}{}, os.RemoveAll(dir) }, // An empty group that is left does no harm.
			backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxElapsedTime(10*time.Second))
	}
}
