package bridge

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sirupsen/logrus"

	"stormbridge/cluster"
	"stormbridge/control"
	"stormbridge/nimbusclient"
)

// AssignmentLog has one event for each change, and is silent when nothing changes. It logs a plan only once the
// shim reports that Nimbus took it, so it holds what happened and not what was proposed.
type AssignmentLog struct {
	out *logrus.Logger

	mu sync.Mutex
	// pending holds the last few plans that await their report.
	pending []decision
	// last is the previous round, which shows what a killed topology had.
	last decision
	// standing holds the notices that were logged and are still true.
	standing    map[notice]bool
	badSettings []string
}

// NewAssignmentLog writes its events to out.
func NewAssignmentLog(out *logrus.Logger) *AssignmentLog { return &AssignmentLog{out: out} }

type decision struct {
	snapshot *cluster.Snapshot
	plan     *cluster.Plan
	prepared bool
	isMove   bool
}

func (d decision) assignsAny() bool {
	for i := range d.plan.Topologies {
		if d.assigns(i) {
			return true
		}
	}
	return false
}

// assigns reports whether the shim has anything to apply, and so to report, for one topology.
func (d decision) assigns(topology int) bool {
	t, p := &d.snapshot.Topologies[topology], &d.plan.Topologies[topology]
	return len(p.Changes) > 0 || len(p.Workers) > len(t.Workers)
}

// notice is a reason that can hold for many rounds.
type notice struct {
	topologyID string
	code       cluster.Code
}

// report is the shim's word on what became of a round.
type report struct {
	Outcome string `json:"outcome"`
	PlanID  string `json:"plan"`
	Cause   string `json:"cause"`
	TimeMs  int64  `json:"time_ms"`
	// Workers are those that the fallback assigned.
	Workers []struct {
		Topology  string            `json:"topology"`
		To        string            `json:"to"`
		Executors cluster.Executors `json:"executors"`
		GivenBack bool              `json:"given_back"`
	} `json:"workers"`
}

const maxPending = 4

// round and report pass each decision that they log to keep.
func (a *AssignmentLog) round(d decision, badSettings []error, keep func(decision)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.logKills(d.snapshot)
	a.logBadSettings(badSettings)
	if a.last = d; d.assignsAny() {
		a.pending = append(a.pending[max(0, len(a.pending)+1-maxPending):], d)
	} else if a.logNotices(d) {
		keep(d)
	}
}

func (a *AssignmentLog) report(r report, keep func(decision)) error {
	a.mu.Lock()
	var planned *decision
	a.pending = slices.DeleteFunc(a.pending, func(d decision) bool {
		if d.plan.ID == r.PlanID {
			planned = &d
		}
		return d.plan.ID == r.PlanID
	})
	if a.mu.Unlock(); planned != nil {
		keep(*planned) // That takes a while on a large cluster, and the next round must not wait for it.
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case r.Outcome == "applied" && planned != nil:
		a.logChanges(*planned)
		a.logNotices(*planned)
	case r.Outcome == "applied":
		a.out.WithFields(logrus.Fields{"plan": r.PlanID, "why": "it was made before the daemon restarted; nimbus.log has its assignments"}).Info("plan applied")
	case r.Outcome == "rejected":
		a.out.WithFields(logrus.Fields{"plan": r.PlanID, "reason": cluster.CauseRejected, "why": r.Cause}).Error("plan not applied")
	case r.Outcome == "fallback":
		a.logFallback(r)
	default:
		return fmt.Errorf("outcome: want applied, rejected or fallback, got %q", r.Outcome)
	}
	return nil
}

func (a *AssignmentLog) logChanges(d decision) {
	hosts := d.snapshot.Hosts()
	for i := range d.plan.Topologies {
		t, p := &d.snapshot.Topologies[i], &d.plan.Topologies[i]
		event := a.out.WithFields(logrus.Fields{"plan": d.plan.ID, "topology": t.DisplayName()})
		for _, eviction := range p.Evictions {
			event.WithFields(logrus.Fields{
				"reason": cluster.CauseEvicted, "from": joinAddresses(hosts, eviction.Stops), "restarts": len(eviction.Stops), "why": eviction.Why,
			}).Warn("workers evicted")
		}
		if d.assigns(i) && len(p.Changes) == 0 {
			event.WithFields(logrus.Fields{"reason": cluster.CauseRebalance, "restarts": 0, "why": p.Why}).Info("workers kept")
		}
		for index, change := range p.Changes {
			fields := logrus.Fields{"reason": change.Cause, "move": change.To.Executors.String(), "to": hosts.Address(change.To.Slot), "restarts": len(change.Stops)}
			if len(change.From) > 0 {
				fields["from"] = joinAddresses(hosts, change.From)
			}
			if p.After != nil {
				fields["remote"] = cluster.Trend(p.Before, p.After, cluster.ShowAcrossWorkers)
				fields["headroom"] = cluster.Trend(p.Before, p.After, cluster.ShowHeadroom)
			}
			if index == 0 { // These are the same for all of a topology's changes.
				fields["why"], fields["prepared"] = p.Why, d.prepared
				if p.Basis != nil {
					fields["basis"] = p.Basis.Text
				}
			}
			event.WithFields(fields).Info("worker assigned")
		}
	}
}

func joinAddresses(hosts cluster.Hosts, slots []cluster.Slot) string {
	addresses := make([]string, len(slots))
	for i, slot := range slots {
		addresses[i] = hosts.Address(slot)
	}
	return strings.Join(addresses, ",")
}

// logFallback dates its events when they happened, which was while the daemon could not be reached.
func (a *AssignmentLog) logFallback(r report) {
	for _, worker := range r.Workers {
		event := a.out.WithFields(logrus.Fields{
			"topology": worker.Topology, "reason": cluster.CauseFallback, "move": worker.Executors.String(), "to": worker.To, "why": r.Cause,
		}).WithTime(time.UnixMilli(r.TimeMs))
		if worker.GivenBack {
			event.Warn("worker kept")
		} else {
			event.Warn("worker assigned")
		}
	}
}

func (a *AssignmentLog) logKills(now *cluster.Snapshot) {
	if a.last.snapshot == nil {
		return
	}
	alive := map[string]bool{}
	for i := range now.Topologies {
		alive[now.Topologies[i].ID] = true
	}
	for i := range a.last.snapshot.Topologies {
		if t := &a.last.snapshot.Topologies[i]; !alive[t.ID] {
			var slots []cluster.Slot
			for _, worker := range a.last.plan.Topologies[i].Workers {
				slots = append(slots, worker.Slot)
			}
			fields := logrus.Fields{"topology": t.DisplayName(), "reason": cluster.CauseKilled}
			if len(slots) > 0 {
				fields["from"] = joinAddresses(a.last.snapshot.Hosts(), slots)
			}
			a.out.WithFields(fields).Info("topology gone")
		}
	}
}

// logNotices logs why a topology is not placed, and each warning, when it first holds and not again while it does.
func (a *AssignmentLog) logNotices(d decision) (hasLogged bool) {
	standing := map[notice]bool{}
	for i := range d.plan.Topologies {
		t, p := &d.snapshot.Topologies[i], &d.plan.Topologies[i]
		log := func(reason cluster.Reason, level logrus.Level, message string) {
			key := notice{t.ID, reason.Code}
			if standing[key] = true; a.standing[key] {
				return
			}
			fields := logrus.Fields{"topology": t.DisplayName(), "reason": reason.Code, "why": reason.Text}
			if d.plan.ID != "" {
				fields["plan"] = d.plan.ID
			}
			a.out.WithFields(fields).Log(level, message)
			hasLogged = true
		}
		if p.Code != "" {
			log(p.Reason, logrus.ErrorLevel, "not placed")
		}
		for _, warning := range p.Warnings {
			log(warning, logrus.WarnLevel, "warning")
		}
	}
	a.standing = standing
	return hasLogged
}

// backups logs a topology's new holders once agents can read them, and each warning when it first holds.
func (a *AssignmentLog) backups(t *cluster.Topology, p, before cluster.BackupPlan, hosts cluster.Hosts) {
	event := a.out.WithField("topology", t.DisplayName())
	for index, change := range p.BackupChanges {
		fields := logrus.Fields{"reason": change.Cause, "move": change.Executors.String(), "to": hosts.Of(change.Supervisor)}
		if index == 0 {
			fields["why"] = fmt.Sprint(p.BackupWhy, "; simulated, ", p.BackupCost)
		}
		event.WithFields(fields).Info("holder assigned")
	}
	for _, warning := range p.BackupWarnings {
		if !slices.ContainsFunc(before.BackupWarnings, func(r cluster.Reason) bool { return r.Code == warning.Code }) {
			event.WithFields(logrus.Fields{"reason": warning.Code, "why": warning.Text}).Warn("warning")
		}
	}
}

func (a *AssignmentLog) copiesOf(topology nimbusclient.Task, message, why string) {
	a.out.WithFields(logrus.Fields{"topology": topology.Topology, "reason": cluster.CauseKilled, "why": why}).Info(message)
}

// fmtDuration is a duration that JSON, too, writes as people do.
type fmtDuration time.Duration

func (d fmtDuration) String() string               { return time.Duration(d).String() }
func (d fmtDuration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// events logs orders, moves and findings.
func (a *AssignmentLog) events(events []control.Event) {
	for _, e := range events {
		fields := logrus.Fields{"reason": e.Reason.Code}
		for name, text := range map[string]string{"topology": e.Topology, "host": e.Host, "by": e.By, "why": e.Reason.Text} {
			if text != "" {
				fields[name] = text
			}
		}
		if m := e.Move; m != nil {
			fields["plan"], fields["from"], fields["to"], fields["restarts"] = m.ID, m.Hosts.Addresses(m.Stop), m.Hosts.Addresses(m.Start), m.Restarts()
			fields["remote"], fields["headroom"] = cluster.Trend(&m.Before, &m.After, cluster.ShowAcrossWorkers), cluster.Trend(&m.Before, &m.After, cluster.ShowHeadroom)
		}
		if e.Pause > 0 {
			fields["pause"] = fmtDuration(e.Pause)
		}
		level := logrus.InfoLevel
		if e.IsWarning {
			level = logrus.WarnLevel
		}
		a.out.WithFields(fields).Log(level, e.Message)
	}
}

func (a *AssignmentLog) logBadSettings(problems []error) {
	var current []string
	for _, problem := range problems {
		text := problem.Error()
		if current = append(current, text); !slices.Contains(a.badSettings, text) {
			a.out.WithFields(logrus.Fields{"reason": cluster.WarnBadSetting, "why": text}).Warn("setting ignored")
		}
	}
	a.badSettings = current
}
