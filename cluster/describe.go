package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strings"
)

// Hosts maps a supervisor's id to its host. Live ids are UUIDs, so people are shown hosts.
type Hosts map[string]string

// Hosts indexes the snapshot's supervisors, and those that are gone.
func (s *Snapshot) Hosts() Hosts {
	hosts := make(Hosts, len(s.Supervisors))
	maps.Copy(hosts, s.GoneHosts)
	for i := range s.Supervisors {
		hosts[s.Supervisors[i].ID] = s.Supervisors[i].HostName()
	}
	return hosts
}

// Of is a supervisor's host, or its id if that is not known.
func (h Hosts) Of(supervisorID string) string { return cmp.Or(h[supervisorID], supervisorID) }

// Address gives a slot as host:port.
func (h Hosts) Address(slot Slot) string {
	return fmt.Sprintf("%s:%d", h.Of(slot.Supervisor), slot.Port)
}

// Summary is the topology's state in one line, for the CLI and Storm's UI.
func (p *TopologyPlan) Summary(t *Topology, hosts Hosts) string {
	if p.Code != "" {
		return fmt.Sprintf("%d of %s not placed (%s): %s", t.UnplacedCount(p.Workers), Plural(t.ExecutorCount(), "executor"), p.Code, p.Text)
	}
	used := map[string]bool{}
	for _, worker := range p.Workers {
		used[hosts.Of(worker.Supervisor)] = true
	}
	return fmt.Sprintf("%s in %s on %s", Plural(t.ExecutorCount(), "executor"), Plural(len(p.Workers), "worker"), Plural(len(used), "host"))
}

// Plural counts a regular noun.
func Plural(count int, noun string) string {
	if stem, endsInY := strings.CutSuffix(noun, "y"); count != 1 && endsInY && !strings.HasSuffix(stem, "a") {
		noun = stem + "ies"
	} else if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

var plainWord = regexp.MustCompile(`^\w[\w.=-]*$`)

// ShellWord keeps a user's name one word in a command that is pasted into a shell.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Some joins the first few names, and counts the rest.
func Some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprint(strings.Join(names[:most], ", "), " and ", len(names)-most, " more")
	}
	return strings.Join(names, ", ")
}

// Trend shows one figure of a prediction, after its former value if there is one that differs: 31%->24%.
func Trend(before, after *Prediction, show func(*Prediction) string) string {
	if before == nil || show(before) == show(after) {
		return show(after)
	}
	return show(before) + "->" + show(after)
}

// ShowHeadroom is a figure for Trend.
func ShowHeadroom(p *Prediction) string { return fmt.Sprintf("%.2fx", p.Headroom) }

// ShowPrice is a figure for Trend.
func ShowPrice(p *Prediction) string { return fmt.Sprintf("%.2f", p.PricePerHour) }

// ShowAcrossWorkers is a figure for Trend.
func ShowAcrossWorkers(p *Prediction) string { return fmt.Sprintf("%.0f%%", 100*p.AcrossWorkers) }

// ShowAcrossSupervisors is a figure for Trend.
func ShowAcrossSupervisors(p *Prediction) string {
	return fmt.Sprintf("%.0f%%", 100*p.AcrossSupervisors)
}
