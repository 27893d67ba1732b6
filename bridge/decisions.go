package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/google/renameio/v2"

	"stormbridge/control"
	"stormbridge/insight"
	"stormbridge/scheduler"
)

// The most decisions that are kept for replay.
const keptDecisions, keptDecisionBytes = 2000, 500 << 20

// decisions keeps a file for each that is logged. With no state folder it keeps none.
type decisions struct {
	mu                sync.Mutex
	stateDir, version string
	placers           scheduler.Placers
	onFault           func(error)
}

var planIDPattern = regexp.MustCompile(`^[0-9a-f]{12}$`)

// IsPlanID reports whether text has the form of one.
func IsPlanID(text string) bool { return planIDPattern.MatchString(text) }

// DecisionPath is that of a plan's file, in a daemon's state folder.
func DecisionPath(stateDir, planID string) string {
	return filepath.Join(stateDir, "decisions", planID+".json.gz")
}

func (k *decisions) keepRound(d decision) {
	if k.stateDir != "" && d.plan.ID != "" && !d.isMove { // A move is kept as it is proposed.
		k.keep(d.plan.ID, insight.Decision{Placers: k.placers, Result: insight.Encoded(d.plan)}, insight.NewGrounds(d.snapshot))
	}
}

func (k *decisions) keepMoves(all []control.Decided) {
	if k.stateDir == "" {
		return
	}
	var grounds insight.Grounds
	for i, d := range all {
		if i == 0 || d.Snapshot != all[i-1].Snapshot {
			grounds = insight.NewGrounds(d.Snapshot)
		}
		k.keep(d.Move.ID, insight.Decision{TopologyID: d.Move.TopologyID, Undoes: d.Undoes, Result: insight.Encoded(d.Move)}, grounds)
	}
}

func (k *decisions) keep(planID string, d insight.Decision, grounds insight.Grounds) {
	path := DecisionPath(k.stateDir, planID)
	d.Version = k.version
	k.mu.Lock()
	defer k.mu.Unlock()
	k.onFault(cmp.Or(os.MkdirAll(filepath.Dir(path), 0o750), renameio.WriteFile(path, d.Pack(grounds), 0o600), prune(filepath.Dir(path))))
}

func prune(folder string) error {
	entries, err := os.ReadDir(folder)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == ".gz" {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var bytes int64
	for i, file := range files {
		if bytes += file.Size(); i >= keptDecisions || i > 0 && bytes > keptDecisionBytes {
			err = errors.Join(err, os.Remove(filepath.Join(folder, file.Name())))
		}
	}
	return err
}

// ReplayPath makes the decision in a file again.
func ReplayPath(path string) (*insight.Replay, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	replay, err := insight.ReplayFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return replay, nil
}

func (k *decisions) replay(planID string) (*insight.Replay, error) {
	unknown := statusError{http.StatusNotFound, fmt.Errorf("this daemon keeps no decision %q; it keeps the last %d that it logged", planID, keptDecisions)}
	if !IsPlanID(planID) {
		return nil, unknown
	}
	replay, err := ReplayPath(DecisionPath(k.stateDir, planID))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, unknown
	}
	return replay, err
}
