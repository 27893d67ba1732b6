package insight

import (
	"slices"
	"strings"
	"time"
)

// Event is a line of the assignment log.
type Event struct {
	Time    time.Time         `json:"time"`
	Level   string            `json:"level"`
	Message string            `json:"msg"`
	Fields  map[string]string `json:"fields"`
}

// Hosts lists those that it names.
func (e Event) Hosts() (hosts []string) {
	for address := range strings.SplitSeq(e.Fields["from"]+","+e.Fields["to"], ",") {
		hosts = append(hosts, address[:max(0, strings.LastIndex(address, ":"))])
	}
	return slices.DeleteFunc(append(hosts, e.Fields["host"]), func(host string) bool { return host == "" })
}

// Subject is its topology or its host.
func (e Event) Subject() string { return e.Fields["topology"] + e.Fields["host"] }

// Detail words the fields that say what happened.
func (e Event) Detail() string {
	var parts []string
	for _, name := range []string{"move", "from", "to", "restarts", "headroom", "pause", "by"} {
		if value := e.Fields[name]; value != "" {
			parts = append(parts, name+" "+value)
		}
	}
	if why := e.Fields["why"]; why != "" {
		parts = append(parts, why)
	}
	return strings.Join(parts, "; ")
}
