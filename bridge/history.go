package bridge

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/sirupsen/logrus"
	"gopkg.in/natefinch/lumberjack.v2"

	"stormbridge/cluster"
	"stormbridge/insight"
)

// keptEvents is how many the history holds.
const keptEvents = 10_000

// history keeps the last events of the assignment log, whatever that is written as, and over restarts.
type history struct {
	mu     sync.Mutex
	events []insight.Event
	// file is nil until it is opened.
	file io.Writer
}

// open loads what an earlier daemon left. A line that a crash has cut short is passed over.
func (h *history) open(stateDir string) io.Closer {
	h.mu.Lock()
	defer h.mu.Unlock()
	paths, _ := filepath.Glob(filepath.Join(stateDir, "history*.jsonl")) // An older file sorts first.
	var text []byte
	for _, path := range paths {
		text, _ = os.ReadFile(path) // The assignment log itself is the record.
		for line := range bytes.Lines(text) {
			var event insight.Event
			if json.Unmarshal(line, &event) == nil {
				h.add(event)
			}
		}
	}
	file := &lumberjack.Logger{Filename: filepath.Join(stateDir, "history.jsonl"), MaxSize: 5, MaxBackups: 1}
	if h.file = file; len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		_, _ = fmt.Fprintln(file)
	}
	return file
}

func (h *history) add(event insight.Event) {
	h.events = append(h.events[max(0, len(h.events)+1-keptEvents):], event)
}

// Levels is for logrus.
func (*history) Levels() []logrus.Level { return logrus.AllLevels }

// Fire is for logrus.
func (h *history) Fire(entry *logrus.Entry) error {
	event := insight.Event{Time: entry.Time, Level: entry.Level.String(), Message: entry.Message, Fields: map[string]string{}}
	for name, value := range entry.Data {
		event.Fields[name] = fmt.Sprint(value)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.add(event); h.file == nil {
		return nil
	}
	_, err := h.file.Write(append(insight.Encoded(event), '\n'))
	return err
}

// last gives up to so many of the chosen events, the oldest first.
func (h *history) last(count int, isChosen func(insight.Event) bool) []insight.Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	events := []insight.Event{}
	for _, event := range slices.Backward(h.events) {
		if len(events) < count && isChosen(event) {
			events = append(events, event)
		}
	}
	slices.Reverse(events)
	return events
}

// whys says, by topology id, how the workers of each were last chosen.
func (h *history) whys(snapshot *cluster.Snapshot) map[string]string {
	h.mu.Lock()
	defer h.mu.Unlock()
	byName, byID := map[string]insight.Event{}, map[string]string{}
	for _, event := range h.events {
		if event.Message == "topology gone" {
			delete(byName, event.Fields["topology"])
		} else if event.Message == "worker assigned" && event.Fields["why"] != "" {
			byName[event.Fields["topology"]] = event
		}
	}
	for i := range snapshot.Topologies {
		if event, found := byName[snapshot.Topologies[i].DisplayName()]; found {
			by := strings.TrimSpace("the last change, " + event.Fields["plan"])
			byID[snapshot.Topologies[i].ID] = fmt.Sprintf("%s (%s, %s): %s", by, event.Fields["reason"], event.Time.UTC().Format("2006-01-02 15:04 MST"), event.Fields["why"])
		}
	}
	return byID
}
