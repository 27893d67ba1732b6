package cluster

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// heapFollowsOption is how Storm hands a worker the sum of its executors' on-heap requests.
const heapFollowsOption = "-Xmx%HEAP-MEM%m"

var heapOptionPattern = regexp.MustCompile(`(?:-Xmx|-XX:MaxHeapSize=)(%HEAP-MEM%[mM]|[0-9]{1,15}[kKmMgGtT]?)`)

// heapOption reduces JVM options, which can hold secrets, to the heap option that takes effect: the last.
func heapOption(childopts any) string {
	matches := heapOptionPattern.FindAllStringSubmatch(fmt.Sprint(childopts), -1)
	if len(matches) == 0 {
		return ""
	}
	return "-Xmx" + matches[len(matches)-1][1]
}

// Heap says how a worker's -Xmx comes about.
type Heap struct {
	// Follows is set when the heap is known to be the sum of the executors' requests.
	Follows bool
	// FixedMB is the size of a literal -Xmx, or 0.
	FixedMB float64
	// FixedBy is the key that holds the literal.
	FixedBy string
}

// heap walks the options in the order of the worker's command line (BasicContainer#mkLaunchCommand).
func (l lookup) heap() Heap {
	gcKey := "topology.worker.gc.childopts"
	if l.value(gcKey) == nil {
		gcKey = "worker.gc.childopts"
	}
	heap := Heap{Follows: l.value("worker.childopts") != ""} // Options with no -Xmx leave the JVM's default.
	for _, key := range []string{"worker.childopts", "topology.worker.childopts", gcKey} {
		switch option, _ := l.value(key).(string); {
		case strings.EqualFold(option, heapFollowsOption):
			heap = Heap{Follows: true}
		case option != "":
			heap = Heap{FixedMB: megabytes(strings.TrimPrefix(option, "-Xmx")), FixedBy: key}
		}
	}
	// A literal can also hide in a supervisor's own conf, where Nimbus cannot see it.
	heap.Follows = heap.Follows && l.flag(KeyHeapFollowsPacking, true)
	return heap
}

func megabytes(jvmSize string) float64 {
	digits := strings.TrimRight(jvmSize, "kKmMgGtT")
	size, _ := strconv.ParseFloat(digits, 64) // heapOptionPattern has vetted it.
	perUnit := map[string]float64{"": 1.0 / (1 << 20), "k": 1.0 / (1 << 10), "m": 1, "g": 1 << 10, "t": 1 << 20}
	return size * perUnit[strings.ToLower(jvmSize[len(digits):])]
}
