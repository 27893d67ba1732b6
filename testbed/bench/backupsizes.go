package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"stormbridge/cluster"
	"stormbridge/simulator"
	"stormbridge/testbed"
)

var (
	checkpointLine = regexp.MustCompile(`checkpoint of (\d+) keys in (\d+) us`)
	restoreLine    = regexp.MustCompile(`count\[0\] is restored from (\d+) bytes in (\d+) ms`)
	fillLine       = regexp.MustCompile(`a whole copy is sent.* bytes=(\d+) .*ms=(\d+)`)
	oneTask        = []testbed.Stage{{ID: "read", Executors: 1}, {ID: "count", Executors: 1, Kind: "tally"}}
)

// pairsIn reads two numbers from each line that matches.
func pairsIn(log string, line *regexp.Regexp) (pairs [][2]float64) {
	for _, match := range line.FindAllStringSubmatch(log, -1) {
		first, _ := strconv.ParseFloat(match[1], 64) // They are digits.
		second, _ := strconv.ParseFloat(match[2], 64)
		pairs = append(pairs, [2]float64{first, second})
	}
	return pairs
}

// Sizes times restores of one task as its state grows, and fits the overhead model's costs.
func Sizes(ctx context.Context, out io.Writer) (costs simulator.BackupCosts, err error) {
	t, err := newTallier(ctx, stateBackup, false, "host-1", "host-2", "host-3")
	if err != nil {
		return costs, err
	}
	defer t.Close()
	if costs.CommitMillis, costs.CommitMBPerSec, err = t.timeCheckpoints(); err != nil {
		return costs, err
	}
	fmt.Fprint(out, "| State, MB | Restore, s | Filling a new holder, s | An agent's most memory, MB | Its disk, MB |\n|---|---|---|---|---|\n")
	for _, megabytes := range []int{64, 256, 1024} {
		restore, fill, diskMB, err := t.timeRestore(megabytes)
		if err != nil {
			return costs, err
		}
		memoryMB := 0
		for _, agent := range t.Agents {
			memoryMB = max(memoryMB, agent.PeakMemoryMB())
		}
		fmt.Fprintf(out, "| %d | %.1f | %.1f | %d | %.0f |\n", megabytes, restore[1]/1000, fill[1]/1000, memoryMB, diskMB)
		costs.RestoreMBPerSec, costs.FillMBPerSec = math.Round(restore[0]/(1<<20)/restore[1]*1000), math.Round(fill[0]/(1<<20)/fill[1]*1000)
	}
	return costs, nil
}

// bigWorker is compiled as in production, since the testbed's quick start would slow a restore.
var bigWorker = testbed.Conf{cluster.KeyWorkers: 1, "topology.worker.childopts": "-Xmx3072m -XX:TieredStopAtLevel=4", "topology.message.timeout.secs": 30, "testbed.wrapped": true}

func (t *tallier) timeCheckpoints() (millis, megabytesPerSec float64, err error) {
	if _, err := t.submit(stateBackup, "calibration", oneTask, 250, bigWorker.With(testbed.Conf{"testbed.calibrate": true})); err != nil {
		return 0, 0, err
	}
	byKeys := map[float64][]float64{}
	for _, pair := range pairsIn(t.WorkerLogs("calibration"), checkpointLine) {
		byKeys[pair[0]] = append(byKeys[pair[0]], pair[1]/1000)
	}
	var megabytes, medians []float64
	for keys, all := range byKeys {
		megabytes, medians = append(megabytes, keys/1024), append(medians, cluster.MedianKnown(all))
	}
	if len(medians) < 2 {
		return 0, 0, errors.New("the worker timed no checkpoints")
	}
	millis = slices.Min(medians)
	for i := range medians {
		medians[i] -= millis
	}
	_, millisPerMB := stat.LinearRegression(megabytes, medians, nil, true)
	return math.Round(10*millis) / 10, math.Round(1000 / millisPerMB), t.remove("calibration")
}

// timeRestore gives the bytes and milliseconds of each, after the task's host is lost.
func (t *tallier) timeRestore(megabytes int) (restore, fill [2]float64, diskMB float64, err error) {
	name := fmt.Sprint("ballast", megabytes)
	ledger, err := t.submit(stateBackup, name, oneTask, 250, bigWorker.With(testbed.Conf{"testbed.ballast.mb": megabytes}))
	if err == nil {
		err = t.Await(t.ctx, "the ballast", func() error {
			if !strings.Contains(t.WorkerLogs(name), fmt.Sprint("ballast ", megabytes, " MB")) {
				return os.ErrNotExist
			}
			return nil
		})
	}
	worker, unfound := t.worker(name, 0)
	if err = errors.Join(err, unfound); err == nil {
		err = errors.Join(ledger.AwaitAcks(t.ctx, 1000), t.LoseHost(worker.Host), ledger.AwaitAcks(t.ctx, 1000))
	}
	if err != nil {
		return restore, fill, 0, err
	}
	restored, err := t.worker(name, 0)
	restores, fills := pairsIn(t.WorkerLogs(name), restoreLine), pairsIn(t.Agents[restored.Host].Log(), fillLine)
	if err != nil || len(restores) == 0 || len(fills) == 0 || restores[0][0] < float64(megabytes<<20) {
		return restore, fill, 0, errors.Join(err, fmt.Errorf("%s was not restored whole and sent on: %v, %v", name, restores, fills))
	}
	files, _ := os.ReadDir(t.CopiesDir(restored.Host)) // Its agent has just read it.
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			diskMB = max(diskMB, float64(info.Size())/(1<<20))
		}
	}
	return restores[0], fills[len(fills)-1], diskMB, errors.Join(t.remove(name), t.StartHost(worker.Host), t.AwaitSupervisors(t.ctx))
}
