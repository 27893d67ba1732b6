package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
	"stormbridge/testbed"
)

// stormsActive is TopologyStatus.ACTIVE.
const stormsActive = 1

// errorWithTrace matches an entry of Nimbus's log. The shim's own threads only warn, and go on.
var errorWithTrace = regexp.MustCompile(`(?m)^[\d:.]+ ERROR .*\n(?:\D.*\n)+`)

var rootCause = regexp.MustCompile(`(?s).*\n(?:Caused by: )?(?:[a-z0-9]+\.)+([\w$]+)`)

var halting = regexp.MustCompile(`Halting process|terminating server`)

// lastWords are the traces of the errors that a Nimbus logged from its last start until it halted, and the class of the last cause.
func lastWords(log string) (traces, cause string) {
	for _, entry := range errorWithTrace.FindAllString(log[max(0, strings.LastIndex(log, "stormbridge replaces")):], -1) {
		if found := rootCause.FindStringSubmatch(entry); found != nil && !strings.Contains(entry, "Halting process") {
			cause = found[1]
		}
		if traces += entry; halting.MatchString(entry) {
			break
		}
	}
	return traces, cause
}

// revive restarts a Nimbus or a supervisor that Storm itself halted, as it does on some errors of ZooKeeper's. Nothing may end
// a daemon or an agent, and nothing of ours a Nimbus.
func (r *run) revive() (err error) {
	for _, l := range r.leaders {
		switch {
		case !l.daemon.Running():
			return backoff.Permanent(fmt.Errorf("the %s daemon exited", l.name))
		case l.nimbus.Running():
			continue
		}
		traces, cause := lastWords(l.nimbus.Log())
		if strings.Contains(traces, "\tat stormbridge.") || !halting.MatchString(traces) {
			return backoff.Permanent(fmt.Errorf("the %s Nimbus exited, and not by Storm's own doing:\n%s", l.name, testbed.Tail(traces, 100)))
		}
		r.counts["Storm halted a Nimbus by itself: "+cause]++
		l.nimbus.Kill()
		err = errors.Join(err, r.startNimbus(l))
	}
	for _, host := range r.Hosts() {
		if !r.Agents[host].Running() {
			return backoff.Permanent(fmt.Errorf("the agent of %s exited:\n%s", host, testbed.Tail(r.Agents[host].Log(), 20)))
		} else if !r.Supervisors[host].Running() {
			r.counts["Storm halted a supervisor by itself"]++
			r.Supervisors[host].Kill() // With its workers, which the testbed could no longer tell apart.
			wasHurt := r.hurt
			r.hurt, err = func(w testbed.Worker) bool { return w.Host == host || wasHurt(w) }, errors.Join(err, r.StartSupervisor(host))
		}
	}
	return err
}

// settle waits until both steady topologies are active, with a JVM in every slot, and tuples are acked.
func (r *run) settle() error {
	err := r.Await(r.ctx, "the cluster to settle", func() error {
		if err := r.revive(); err != nil {
			return err
		} else if r.drained != "" {
			if err := r.order(r.ctx, "uncordon", r.drained); err != nil {
				return err
			}
			r.drained = ""
		}
		state, err := nimbusclient.ReadState(r.ctx, r.ClientConf())
		for _, name := range []string{audited, rebalanced} {
			if err != nil {
				break
			}
			workers, listErr := r.Workers(name)
			status, slots := placement(state, name)
			isAssigned := func(w testbed.Worker) bool { return slots[slotOf(w)] != "" }
			workers = slices.DeleteFunc(workers, func(w testbed.Worker) bool { return !isAssigned(w) && r.endsOrphan(w) })
			if err = listErr; status != stormsActive {
				err = fmt.Errorf("%s is paused or rebalancing", name)
			} else if len(slots) == 0 || len(slots) != len(workers) || slices.ContainsFunc(workers, func(w testbed.Worker) bool { return !isAssigned(w) }) {
				err = fmt.Errorf("%s has the slots %v, and the JVMs %v", name, slots, workers)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.ledger.AwaitAcks(r.ctx, 4*pace)
}

// endsOrphan kills a JVM that has had no slot for two outages. A supervisor loses track of one that it was to stop as it started.
func (r *run) endsOrphan(w testbed.Worker) bool {
	if r.slotlessSince[w] = cmp.Or(r.slotlessSince[w], time.Now()); time.Since(r.slotlessSince[w]) < 2*outage {
		return false
	}
	r.counts["Storm left a JVM running with no slot"]++
	return w.Kill() == nil
}

func slotOf(w testbed.Worker) string { return fmt.Sprint(w.Host, ":", w.Port) }

// placement words the tasks in each slot, by HOST:PORT.
func placement(state *nimbusclient.State, name string) (status int, slots map[string]string) {
	slots = map[string]string{}
	for id, t := range state.Topologies {
		if t.Name != name {
			continue
		}
		tasks := map[string][]string{}
		for executor, slot := range state.Assignments[id].Slots {
			key := fmt.Sprint(state.Assignments[id].Hosts[slot.Supervisor], ":", slot.Port)
			tasks[key] = append(tasks[key], fmt.Sprint(executor))
		}
		for key, all := range tasks {
			slots[key] = fmt.Sprint(slices.Sorted(slices.Values(all)))
		}
		status = t.Status
	}
	return status, slots
}

// mark is how things stood before a fault.
type mark struct {
	state   *nimbusclient.State
	workers map[string][]testbed.Worker
	// The lengths of the logs.
	events   int
	nimbuses [2]int
}

func (r *run) mark() (m mark, err error) {
	m = mark{workers: map[string][]testbed.Worker{}, events: len(r.AssignmentLog()), nimbuses: [2]int{len(r.leaders[0].nimbus.Log()), len(r.leaders[1].nimbus.Log())}}
	for _, name := range []string{audited, rebalanced} {
		if m.workers[name], err = r.Workers(name); err != nil {
			return m, err
		}
	}
	m.state, err = nimbusclient.ReadState(r.ctx, r.ClientConf())
	return m, err
}

// checkRestarts wants a logged reason for each worker that the fault spared, and whose assignment has changed.
func (r *run) checkRestarts(before mark) error {
	after, err := r.mark()
	if err != nil {
		return err
	}
	for i, l := range r.leaders {
		if strings.Contains(l.nimbus.Log()[before.nimbuses[i]:], "keep their slots for now") {
			r.counts["the shim kept workers that a returning Nimbus found dead"]++
		}
	}
	for name, workers := range before.workers {
		_, slotsBefore := placement(before.state, name)
		_, slotsAfter := placement(after.state, name)
		for _, w := range workers {
			if slices.Contains(after.workers[name], w) || r.hurt(w) {
				continue
			}
			why := r.loggedReason(before, name, slotOf(w))
			if why == "" && slotsBefore[slotOf(w)] == slotsAfter[slotOf(w)] {
				why = "by Storm, in the same assignment"
			} else if why == "" { // The daemon logs a plan only after Nimbus has applied it.
				err = errors.Join(err, r.Await(r.ctx, fmt.Sprint("a reason for the restart of ", name, " on ", slotOf(w)), func() error {
					if why = r.loggedReason(before, name, slotOf(w)); why == "" {
						return errors.New("none is logged")
					}
					return nil
				}))
			}
			r.counts["other workers restarted: "+why]++
		}
	}
	return err
}

func (r *run) loggedReason(since mark, name, slot string) string {
	for line := range strings.Lines(r.AssignmentLog()[since.events:]) {
		var event struct {
			Message  string `json:"msg"`
			Topology string `json:"topology"`
			Reason   string `json:"reason"`
			From     string `json:"from"`
			To       string `json:"to"`
		}
		if json.Unmarshal([]byte(line), &event) == nil && event.Topology == name && !strings.HasPrefix(event.Message, "move ") && (strings.Contains(event.From, slot) || event.To == slot) {
			return event.Reason
		}
	}
	// With the daemon down or unable to write, the record is Nimbus's.
	applied := regexp.MustCompile(`stormbridge (plan|fallback) .*applied: .*` + name)
	for i, l := range r.leaders {
		if applied.MatchString(l.nimbus.Log()[since.nimbuses[i]:]) {
			return "logged by the shim alone"
		}
	}
	return ""
}

func (r *run) checkState() error {
	tally, err := r.ledger.Tally(r.ctx)
	if r.counts["acked updates"], r.counts["acked updates lost"] = int(tally.Acked), int(tally.Lost); tally.Lost > 0 {
		return fmt.Errorf("%d acked updates are lost", tally.Lost)
	}
	return err
}

// checkStill wants the assignments to come to rest, for longer than Nimbus takes to give up on a worker.
func (r *run) checkStill() error {
	var last map[string]nimbusclient.Assignment
	var changedAt time.Time
	return errors.Join(r.Await(r.ctx, "the assignments to rest", func() error {
		state, err := nimbusclient.ReadState(r.ctx, r.ClientConf())
		if err != nil {
			return err
		} else if !reflect.DeepEqual(last, state.Assignments) {
			last, changedAt = state.Assignments, time.Now()
		}
		if time.Since(changedAt) < outage {
			return errors.New("they have changed lately")
		}
		return nil
	}), r.settle())
}

// watchSlots looks twice a second, and returns what tells of a slot that two topologies held. Nodes are read one by one,
// so one look can show a slot that is changing hands.
func (r *run) watchSlots() func() error {
	var mu sync.Mutex
	var found error
	conf := r.ClientConf()
	go func() {
		looks := map[cluster.Slot]int{}
		for ; r.ctx.Err() == nil; r.wait(time.Second / 2) {
			state, err := nimbusclient.ReadState(r.ctx, conf)
			if err != nil {
				continue
			}
			holders, shared := map[cluster.Slot]string{}, map[cluster.Slot]int{}
			for id := range state.Topologies {
				for slot := range maps.Values(state.Assignments[id].Slots) {
					if other := holders[slot]; other != "" && other != id {
						if shared[slot] = looks[slot] + 1; shared[slot] > 3 {
							mu.Lock()
							found = fmt.Errorf("%s and %s share %v", id, other, slot)
							mu.Unlock()
						}
					}
					holders[slot] = id
				}
			}
			looks = shared
		}
	}()
	return func() error {
		mu.Lock()
		defer mu.Unlock()
		return found
	}
}
