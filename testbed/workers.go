package testbed

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Worker is a worker's JVM.
type Worker struct {
	Host      string
	Port, PID int
	// HeapMB is the -Xmx that it really got.
	HeapMB int
}

// Freeze stops it without ending it, or lets it go on.
func (w Worker) Freeze(isFrozen bool) error {
	return syscall.Kill(w.PID, map[bool]syscall.Signal{true: syscall.SIGSTOP, false: syscall.SIGCONT}[isFrozen])
}

// Kill ends it with no warning.
func (w Worker) Kill() error { return syscall.Kill(w.PID, syscall.SIGKILL) }

// CPU is the time that it has used.
func (w Worker) CPU() (time.Duration, error) {
	const tick = 10 * time.Millisecond
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", w.PID))
	if err != nil {
		return 0, err
	}
	columns := strings.Fields(string(text))
	return time.Duration(digits(columns[13])+digits(columns[14])) * tick, nil
}

var (
	workerPattern = regexp.MustCompile(`daemon\.worker\.Worker (\S+)-\d+-\d+ \S+ \d+ (\d+) `)
	heapPattern   = regexp.MustCompile(`.*-Xmx(\d+)m`)
)

// Workers lists the live worker JVMs of a topology, from the process table and not from what Storm believes.
func (c *Cluster) Workers(topologyName string) ([]Worker, error) {
	table, err := exec.Command("ps", "-A", "-ww", "-o", "pid=", "-o", "pgid=", "-o", "args=").Output()
	if err != nil {
		return nil, err
	}
	hostOfGroup := map[string]string{}
	for host, supervisor := range c.Supervisors {
		hostOfGroup[strconv.Itoa(supervisor.Group())] = host
	}
	var workers []Worker
	for line := range strings.Lines(string(table)) {
		columns := strings.Fields(line)
		if len(columns) < 3 || hostOfGroup[columns[1]] == "" || strings.Contains(line, "storm.LogWriter") {
			continue
		}
		if match, heap := workerPattern.FindStringSubmatch(line), heapPattern.FindStringSubmatch(line); match != nil && heap != nil && match[1] == topologyName {
			workers = append(workers, Worker{Host: hostOfGroup[columns[1]], Port: digits(match[2]), PID: digits(columns[0]), HeapMB: digits(heap[1])})
		}
	}
	slices.SortFunc(workers, func(a, b Worker) int { return cmp.Compare(a.Port, b.Port) })
	return workers, nil
}

func digits(text string) int {
	number, _ := strconv.Atoi(text) // The caller has matched digits.
	return number
}
