package insight

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"stormbridge/cluster"
	"stormbridge/scheduler"
)

// Explanation answers why a topology, an executor or a host is as it is.
type Explanation struct {
	Topology *Topology `json:"topology,omitzero"`
	Host     *Host     `json:"host,omitzero"`
	// Answers go from where it is to what will happen to it.
	Answers []Finding `json:"answers"`
	Workers []Running `json:"workers"`
}

// Finding is a reason, and the question that it answers.
type Finding struct {
	Question string `json:"question"`
	cluster.Reason
}

// Running is a worker, with its simulated CPU in points.
type Running struct {
	Topology  string  `json:"topology"`
	Host      string  `json:"host"`
	Port      int     `json:"port"`
	Executors string  `json:"executors"`
	CPU       float64 `json:"cpu"`
}

// ErrNotAnExecutor is for text that names none.
var ErrNotAnExecutor = errors.New("want an executor such as parse[0]")

func (e *Explanation) say(question, format string, args ...any) {
	e.Answers = append(e.Answers, Finding{question, cluster.Because("", format, args...)})
}

func (e *Explanation) give(question string, reasons ...cluster.Reason) {
	for _, reason := range reasons {
		if reason.Code != "" {
			e.Answers = append(e.Answers, Finding{question, reason})
		}
	}
}

// Explain takes the name of a topology or else, or with isHost, of a host. The executor may be empty.
func (v *View) Explain(name, executor string, isHost bool) (*Explanation, error) {
	t, err := v.Snapshot.FindTopology(name)
	if err == nil && !isHost {
		return v.explainTopology(t, executor)
	}
	if executor != "" {
		return nil, cmp.Or(err, errors.New("a host has no executor to explain"))
	}
	hosts := v.Hosts()
	names := make([]string, len(hosts))
	for i := range hosts {
		names[i] = hosts[i].Name
	}
	host, err := v.Snapshot.FindHost(name, names...)
	if index := slices.Index(names, host); err == nil && index >= 0 {
		return v.explainHost(&hosts[index]), nil
	} else if isHost {
		return nil, cluster.Unknown("host", name, names)
	}
	return nil, cluster.Unknown("topology or host", name, append(names, v.Snapshot.TopologyNames()...))
}

// Workers lists those that are chosen, topology by topology.
func (v *View) Workers(isChosen func(t *cluster.Topology, host string) bool) []Running {
	workers, hosts := []Running{}, v.Snapshot.Hosts()
	for i := range v.Snapshot.Topologies {
		t, simulated := &v.Snapshot.Topologies[i], v.Simulation.Topologies[i].Workers
		for index, w := range t.Workers {
			if host := hosts.Of(w.Supervisor); isChosen(t, host) {
				if workers = append(workers, Running{t.DisplayName(), host, w.Port, w.Executors.String(), 0}); index < len(simulated) {
					workers[len(workers)-1].CPU = simulated[index].CPU
				}
			}
		}
	}
	return workers
}

func (v *View) explainTopology(t *cluster.Topology, executor string) (*Explanation, error) {
	all := v.Topologies()
	state := &all[slices.IndexFunc(all, func(other Topology) bool { return other.ID == t.ID })]
	e := &Explanation{Topology: state, Workers: v.Workers(func(other *cluster.Topology, _ string) bool { return other == t })}
	if executor == "" {
		e.say("where", "%s", state.Summary)
	} else if err := v.explainExecutor(e, t, executor); err != nil {
		return nil, err
	}
	if len(t.Workers) > 0 {
		e.say("why here", "%s", cmp.Or(v.Whys[t.ID], "it ran there before this daemon's history begins, or another scheduler placed it"))
	}
	if e.give("why not placed", state.NotPlaced); state.Simulated != nil {
		e.say("simulated", "headroom %s, limited by %s; from %s", cluster.ShowHeadroom(state.Simulated), state.Simulated.Limit, state.Basis.Text)
	}
	for _, id := range slices.Sorted(maps.Keys(state.Pins)) {
		e.say("pinned", "%s, to %s", id, cluster.Some(state.Pins[id]))
	}
	if executor == "" && state.Copies != "" {
		e.say("backed up", "%s; simulated, %v", state.Copies, state.BackupCost)
	}
	if m := state.Proposal; m != nil {
		e.give("proposed", cluster.Because(m.Cause, "plan %s would %s", m.ID, m.Summary()))
	}
	e.give("why not moved", state.NotMoved)
	e.give("warning", slices.Concat(state.Warnings, state.BackupWarnings)...)
	return e, nil
}

var executorPattern = regexp.MustCompile(`^(?s)(.+)\[(\d{1,9})\]$`)

func (v *View) explainExecutor(e *Explanation, t *cluster.Topology, executor string) error {
	id, number := executor, 0
	if match := executorPattern.FindStringSubmatch(executor); match != nil && t.ComponentsByID()[executor] == nil {
		id = match[1]
		number, _ = strconv.Atoi(match[2]) // It is a few digits.
	}
	c, err := t.FindComponent(id)
	if err != nil {
		return err
	}
	if number >= c.Executors {
		return fmt.Errorf("%w: %s has %s, counted from 0", ErrNotAnExecutor, id, cluster.Plural(c.Executors, "executor"))
	}
	index := slices.IndexFunc(t.Workers, func(w cluster.Worker) bool { return slices.Contains(w.Executors[id], number) })
	if index < 0 {
		e.say("where", "%s[%d] has no slot", id, number)
		return nil
	}
	e.Workers = e.Workers[index : index+1]
	e.say("where", "%s[%d] runs on %s:%d", id, number, e.Workers[0].Host, e.Workers[0].Port)
	if copies := slices.DeleteFunc(slices.Clone(v.Backups[t.ID].Backups), func(b cluster.Backup) bool { return b.Component != id || b.Executor != number }); len(copies) > 0 {
		e.say("backed up", "%s", cluster.DescribeBackups(copies, v.Snapshot.Hosts()))
	}
	if len(c.CPUUsed) > 0 {
		e.say("load", "it uses %.0f CPU points, and asks for %.0f", c.CPUUsed.At(number), c.CPU)
	}
	if e.Topology.Simulated != nil && len(t.Workers) > 1 {
		to, best := v.bestOtherWorker(t, index, id, number)
		e.say("elsewhere", "of the other workers tried, it would do best on %s: headroom %s, tuples leaving their worker %s, for 2 restarts and if the rules allow it",
			v.Snapshot.Hosts().Address(to), cluster.Trend(e.Topology.Simulated, &best, cluster.ShowHeadroom), cluster.Trend(e.Topology.Simulated, &best, cluster.ShowAcrossWorkers))
	}
	return nil
}

func (v *View) bestOtherWorker(t *cluster.Topology, from int, id string, number int) (to cluster.Slot, best cluster.Prediction) {
	const mostTried = 16
	bench := scheduler.NewWorkbench(v.Snapshot, scheduler.Options{})
	for step := 1; step < len(t.Workers); step += 1 + len(t.Workers)/mostTried {
		workers, other := slices.Clone(t.Workers), (from+step)%len(t.Workers)
		workers[from].Executors, workers[other].Executors = maps.Clone(workers[from].Executors), maps.Clone(workers[other].Executors)
		workers[from].Executors[id] = slices.DeleteFunc(slices.Clone(workers[from].Executors[id]), func(n int) bool { return n == number })
		workers[other].Executors[id] = append(slices.Clip(workers[other].Executors[id]), number)
		if prediction := bench.Predict(t.ID, workers); prediction.Headroom > best.Headroom {
			to, best = workers[other].Slot, prediction
		}
	}
	return to, best
}

var stateWords = map[string]string{
	"open":        "it takes new workers",
	"cordoned":    "it takes no new worker until `stormbridge uncordon`",
	"draining":    "its workers are being moved off, one at a time",
	"drained":     "it has no workers, and takes none until `stormbridge uncordon`",
	"quarantined": "its supervisor kept leaving, or workers died there, so it gets work only if nothing else fits",
	"blacklisted": "Storm has blacklisted it, so it takes no new worker",
	"gone":        "its supervisor is not running",
}

func (v *View) explainHost(h *Host) *Explanation {
	e := &Explanation{Host: h, Workers: v.Workers(func(_ *cluster.Topology, host string) bool { return host == h.Name })}
	e.give("state", cluster.Reason{Code: cluster.Code(h.State), Text: stateWords[h.State]})
	if h.Order != nil {
		e.say("ordered", "%v", h.Order)
	}
	e.say("load", "%d of %s in use, and %.0f of %.0f CPU points, simulated", h.Workers, cluster.Plural(h.Slots, "slot"), h.CPU, h.UsableCPU)
	for i := range v.Snapshot.Topologies {
		if t := &v.Snapshot.Topologies[i]; len(v.Backups[t.ID].Backups) > 0 {
			if held := cluster.ByHolder(v.Backups[t.ID].Backups, v.Snapshot.Hosts())[h.Name]; held != nil {
				e.say("holds", "copies of %s's %v", t.DisplayName(), held)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(h.Stalled)) {
		e.give("why not drained", cluster.Because(h.Stalled[name].Code, "%s: %s", name, h.Stalled[name].Text))
	}
	isWanted := false
	for _, t := range v.Topologies() {
		if m := t.Proposal; m != nil && slices.Contains(slices.Collect(maps.Values(m.Hosts)), h.Name) {
			isWanted = true
			e.give("proposed", cluster.Because(m.Cause, "plan %s moves %s from %s to %s", m.ID, t.Name, m.Hosts.Addresses(m.Stop), m.Hosts.Addresses(m.Start)))
		}
	}
	switch {
	case h.Workers > 0 || h.State != "open" || isWanted:
	case slices.ContainsFunc(v.Snapshot.Supervisors, func(s cluster.Supervisor) bool { return s.Settling && s.HostName() == h.Name }):
		e.say("why empty", "it has only just joined, and no move goes to it until it has settled")
	case h.PricePerHour > 0:
		e.say("why empty", "it costs %.2f an hour, and no topology is predicted to gain enough from it", h.PricePerHour)
	default:
		e.say("why empty", "no topology is predicted to gain enough from it; `stormbridge plan` gives each one's reason")
	}
	return e
}
