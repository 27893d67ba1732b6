package testbed

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"

	"stormbridge/cluster"
)

// Storm's schedulers, and ours.
const (
	DefaultScheduler = "org.apache.storm.scheduler.DefaultScheduler"
	RAS              = "org.apache.storm.scheduler.resource.ResourceAwareScheduler"
	Shim             = "stormbridge.BridgeScheduler"
)

// Offline is a JVM that runs schedulers and Storm's checks on snapshots, with no cluster.
type Offline struct {
	command *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	stderr  strings.Builder
}

// OfflineRound is what came of one call of a scheduler.
type OfflineRound struct {
	Millis float64      `json:"millis"`
	Plan   cluster.Plan `json:"plan"`
}

// StartOffline starts a stock JVM with logging off. It ends with its input, and so with the caller.
func StartOffline(ctx context.Context) (*Offline, error) {
	built, err := findArtifacts()
	if err != nil {
		return nil, err
	}
	o := &Offline{command: exec.CommandContext(ctx, javaBinary(), "-cp", strings.Join([]string{built.daemonLib + "/*", built.harnessJar, built.shimJar}, ":"),
		"-Dlog4j2.level=OFF", "-Dlog4j.configurationFile=none", "-XX:-UsePerfData", "stormbridge.harness.Offline")}
	o.command.Stderr = &o.stderr
	if o.in, err = o.command.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := o.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	o.out = bufio.NewReader(out)
	return o, o.command.Start()
}

// Schedule prepares a scheduler by its class, with further settings of Nimbus's, and calls it once.
func (o *Offline) Schedule(class string, conf Conf, snapshot *cluster.Snapshot) (round OfflineRound, err error) {
	err = o.call(map[string]any{"scheduler": class, "conf": conf, "snapshot": snapshot}, &round)
	return round, err
}

// Again calls the last scheduler for a further round.
func (o *Offline) Again(snapshot *cluster.Snapshot) (round OfflineRound, err error) {
	err = o.call(map[string]any{"snapshot": snapshot}, &round)
	return round, err
}

// Order has the topologies' ids as the last scheduler, which must be RAS, would serve them.
func (o *Offline) Order(snapshot *cluster.Snapshot) (ids []string, err error) {
	err = o.call(map[string]any{"snapshot": snapshot, "order": true}, &ids)
	return ids, err
}

// Faults lists what RAS's accounting and ConstraintSolverStrategy#validateSolution refuse in a plan.
func (o *Offline) Faults(snapshot *cluster.Snapshot, plan *cluster.Plan) ([]string, error) {
	var reply struct {
		Faults []string `json:"faults"`
	}
	err := o.call(map[string]any{"snapshot": snapshot, "plan": plan}, &reply)
	return reply.Faults, err
}

func (o *Offline) call(request map[string]any, reply any) error {
	err := cluster.WriteJSON(o.in, request)
	var line []byte
	if err == nil {
		line, err = o.out.ReadBytes('\n')
	}
	if err != nil {
		_, failure := o.Close()
		return fmt.Errorf("%w:\n%s", errors.Join(err, failure), o.stderr.String())
	}
	return json.Unmarshal(line, reply)
}

// Close ends the JVM, and gives the most memory that it held.
func (o *Offline) Close() (peakMB float64, err error) {
	if err := errors.Join(o.in.Close(), o.command.Wait()); err != nil {
		return 0, err
	}
	return PeakMB(o.command), nil
}

// PeakMB is the most memory that a command held, once it has ended.
func PeakMB(command *exec.Cmd) float64 {
	usage, _ := command.ProcessState.SysUsage().(*syscall.Rusage)
	return float64(usage.Maxrss) / 1024
}
