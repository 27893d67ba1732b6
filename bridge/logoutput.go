package bridge

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/sirupsen/logrus"
	"gopkg.in/natefinch/lumberjack.v2"
)

// fieldOrder puts what an operator looks for first, and long text last.
var fieldOrder = []string{
	"time", "level", "msg", "plan", "topology", "host", "reason", "move", "from", "to", "restarts", "remote", "headroom", "pause", "by", "prepared", "basis", "why",
}

const timeFormat = "2006-01-02T15:04:05.000Z07:00"

// NewLogger writes "text" or "json". Both quote whatever users wrote, so an event is always one line.
func NewLogger(out io.Writer, format string) (*logrus.Logger, error) {
	logger := logrus.New()
	logger.Out = out
	switch format {
	case "json":
		logger.Formatter = &logrus.JSONFormatter{TimestampFormat: timeFormat, DisableHTMLEscape: true}
	case "text":
		logger.Formatter = &logrus.TextFormatter{DisableColors: true, TimestampFormat: timeFormat, SortingFunc: sortFields}
	default:
		return nil, fmt.Errorf("want text or json, got %q", format)
	}
	return logger, nil
}

func sortFields(fields []string) {
	rank := func(field string) uint { return uint(slices.Index(fieldOrder, field)) } // Unlisted fields wrap round to last.
	slices.SortFunc(fields, func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) })
}

// OpenLogFile opens assignments.log in the state folder. It rotates at 50 MB, and ten old files are kept.
func OpenLogFile(stateDir string) (*lumberjack.Logger, error) {
	if err := os.MkdirAll(stateDir, 0o750); err != nil {
		return nil, err
	}
	file := &lumberjack.Logger{Filename: filepath.Join(stateDir, "assignments.log"), MaxSize: 50, MaxBackups: 10}
	_, err := file.Write(nil) // It opens lazily, and a folder that cannot be written should stop the start.
	return file, err
}
