package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"stormbridge/cluster"
	"stormbridge/internal/parallel"
	"stormbridge/policy/layout"
	"stormbridge/policy/start"
	"stormbridge/simulator"
)

// mostAdvised bounds the topologies for which a round tries out what would make them fit.
const mostAdvised = 16

// explainAll gives each job that still waits its reason, from the cluster as the round leaves it.
func (r *round) explainAll() {
	for _, j := range r.byRank(func(j *job) bool { return j.layout == nil && j.UnplacedCount(j.held) > 0 }) {
		if j.isHeldBack() {
			j.plan.Reason = cluster.Because(cluster.UnplacedCrashing,
				"its workers die soon after they start, on several hosts, so the fault is taken to be its own and its repair waits some minutes; see its worker.log")
		} else if j.sparesWorkers {
			j.plan.Reason = cluster.Because(cluster.UnplacedBudget,
				"fits only by stopping more healthy workers than the restart budget allows; raise %s, or add supervisors", cluster.KeyClusterRestartBudget)
		}
	}
	waiting := r.byRank(func(j *job) bool { return j.isWaiting() && j.plan.Code == "" })
	parallel.Do(len(waiting), func(i int) {
		j := waiting[i]
		d := diagnosis{round: r, job: j, Problem: r.problem(j, r.without(j), j.held), advises: i < mostAdvised}
		j.plan.Reason = d.explain()
		if len(j.plan.Evictions) > 0 {
			j.plan.Text = "evicted, since " + j.plan.Evictions[0].Why + "; " + j.plan.Text
		}
	})
}

// diagnosis finds why one job cannot be placed.
type diagnosis struct {
	round *round
	job   *job
	*layout.Problem
	advises bool
	// partial holds as much as fits, and stuck is a component of which one more executor does not.
	partial *layout.Layout
	stuck   int
}

func (d *diagnosis) explain() cluster.Reason {
	if component := overHeapCap(d.Problem); d.HardCapacity && component >= 0 {
		return cluster.Because(cluster.UnplacedHeapCap,
			"one executor of %s asks for %g MB of heap, and %s is %g; raise that setting, since more supervisors will not help",
			d.Graph.Components[component].ID, d.LoneHeapMB(component), cluster.KeyMaxHeapMB, d.MaxHeapMB)
	}
	if len(d.round.snapshot.Supervisors) == 0 {
		return cluster.Because(cluster.UnplacedNoSlots, "the cluster has no supervisor")
	}
	d.findStuck()
	reason, isFinal := d.neverFits()
	if !isFinal {
		reason = d.lacksRoom()
	}
	d.job.plan.Refused = d.refusals()
	reason.Text += fmt.Sprintf("; the next executor of %s is refused by %s", d.Graph.Components[d.stuck].ID, describeRefusals(d.job.plan.Refused))
	if remedies := d.remedies(); len(remedies) > 0 {
		reason.Text += "; it would fit " + strings.Join(remedies, ", or ")
	}
	return reason
}

// overHeapCap finds a component with an unplaced executor that no worker may hold, or gives -1.
func overHeapCap(p *layout.Problem) int {
	for component := range p.Graph.Components {
		if p.LoneHeapMB(component) > p.MaxHeapMB+simulator.Slack && isUnplaced(p, component) {
			return component
		}
	}
	return -1
}

func isUnplaced(p *layout.Problem, component int) bool {
	c := &p.Graph.Components[component]
	return slices.Contains(p.Running.WorkerOf[c.FirstExecutor:][:c.Executors], simulator.Unplaced)
}

func (d *diagnosis) findStuck() {
	if d.partial, d.stuck = layout.New(d.Problem, ""), -1; d.HardCapacity {
		d.partial, d.stuck = start.Stuck(d.Problem)
	}
	for component := 0; d.stuck < 0 && component < len(d.Graph.Components); component++ {
		if isUnplaced(d.Problem, component) && d.Needs.Components[component].IsChoosy() {
			d.stuck = component
		}
	}
	if d.stuck < 0 {
		d.stuck = d.Graph.ComponentOf[slices.Index(d.Running.WorkerOf, simulator.Unplaced)]
	}
}

// suits reports whether a machine would take one executor of a component if it were empty.
func (d *diagnosis) suits(m *simulator.Machine, component int) bool {
	return len(m.Ports) > 0 && cluster.HasAll(m.Tags, d.job.settings.TagsOf(d.Graph.Components[component].Component)) &&
		(!d.HardCapacity || m.Capacity.Holds(d.LoneRequest(component)))
}

// neverFits finds what no free room would cure.
func (d *diagnosis) neverFits() (reason cluster.Reason, found bool) {
	for component := range d.Graph.Components {
		c, tagged, suitable := &d.Graph.Components[component], 0, 0
		tags := d.job.settings.TagsOf(c.Component)
		for i := 0; i < len(d.Others.Machines) && suitable < c.Executors; i++ {
			if m := &d.Others.Machines[i]; len(m.Ports) > 0 && cluster.HasAll(m.Tags, tags) {
				if tagged++; d.suits(m, component) {
					suitable++
				}
			}
		}
		switch most := d.Needs.Components[component].MostOnMachine; {
		case !isUnplaced(d.Problem, component) || tagged == 0 && len(tags) == 0:
			continue
		case tagged == 0:
			reason = cluster.Because(cluster.UnplacedTags, "needs the tags %s for %s, and no supervisor has them all; add them to the tags in a supervisor's supervisor.scheduler.meta",
				strings.Join(tags, ", "), c.ID)
		case suitable == 0:
			reason = cluster.Because(cluster.UnplacedTooLarge,
				"asks for %s for one executor of %s, and no supervisor has that much even when empty; lower the request or add a larger supervisor",
				describeResources(d.Others, d.LoneRequest(component)), c.ID)
		case most > 0 && d.job.settings.ConstraintsBind && suitable*most < c.Executors:
			reason = cluster.Because(cluster.UnplacedConstraint, "needs %s to spread the %d executors of %s, with at most %d on each, and the cluster has %d",
				cluster.Plural(divideUp(c.Executors, most), "supervisor"), c.Executors, c.ID, most, suitable)
		default:
			continue
		}
		d.stuck = component
		return reason, true
	}
	return reason, false
}

// lacksRoom tells a shortage from a rule that stands in the way, and that from room in pieces too small to use.
func (d *diagnosis) lacksRoom() cluster.Reason {
	if wanted := d.round.hostsWanted(d.job); wanted > 0 {
		if hosts := len(d.round.chooseHosts(d.job, d.Others)); hosts < wanted {
			return cluster.Because(cluster.UnplacedIsolation, "asks for %s of its own, and %d can be had", cluster.Plural(wanted, "host"), hosts)
		}
	}
	l := layout.New(d.Problem, "")
	executors, heapMB, request := d.Unplaced()
	freeSlots, free := 0, start.FreeResources(l.Fleet)
	for machine := range l.Fleet.Machines {
		freeSlots += l.Fleet.FreeSlots(machine)
	}
	if freeSlots == 0 {
		return cluster.Because(cluster.UnplacedNoSlots, "finds no slot free on any of %s", cluster.Plural(len(d.round.snapshot.Supervisors), "supervisor"))
	}
	var shortages []string
	for resource, amount := range request {
		if d.HardCapacity && amount > free[resource]+simulator.Slack {
			shortages = append(shortages, fmt.Sprintf("%.10g %s with %.10g free", amount, l.Fleet.ResourceNames[resource], free[resource]))
		}
	}
	if len(shortages) > 0 {
		return cluster.Because(cluster.UnplacedShortage, "asks for %s", strings.Join(shortages, ", and "))
	}
	if needed := max(divideUp(executors, d.MaxExecutorsPerWorker), workersFor(heapMB, d.MaxHeapMB)); d.HardCapacity && needed > freeSlots {
		return cluster.Because(cluster.UnplacedNoSlots, "needs at least %d workers with %s at %g, and %d slots are free", needed, cluster.KeyMaxHeapMB, d.MaxHeapMB, freeSlots)
	}
	if reason, found := d.ruleInTheWay(); found {
		return reason
	}
	if refused := d.refusals(); !d.HardCapacity || refused[cluster.RuleIsolation] > 0 && len(l.Open()) == 0 {
		return cluster.Because(cluster.UnplacedNoSlots, "finds no slot free that it may use")
	}
	return cluster.Because(cluster.UnplacedFragmented, "asks for %s; the cluster has that much, but not in pieces that its executors fit, on supervisors with a free slot",
		describeResources(l.Fleet, request))
}

// refusals counts the supervisors by the first rule that keeps the stuck executor off each.
func (d *diagnosis) refusals() map[cluster.Rule]int {
	counts, l := map[cluster.Rule]int{}, d.partial
	for machine := range d.round.snapshot.Supervisors {
		ofWorker, lacks := l.RefusesWorker(machine), cluster.Rule("")
		if d.HardCapacity {
			lacks = l.Lacks(l.Spare(machine), d.stuck)
		}
		if ofWorker == cluster.RuleSlots || ofWorker == cluster.RuleHostWorkers { // Those come last, since a worker there may have room.
			counts[cmp.Or(l.RefusesOn(machine, d.stuck), lacks, ofWorker)]++
		} else {
			counts[cmp.Or(ofWorker, l.RefusesOn(machine, d.stuck), lacks, cluster.RuleWorkers)]++
		}
	}
	return counts
}

var refusalWords = map[cluster.Rule]string{
	cluster.RuleBlacklist: "blacklisted", cluster.RuleCordon: "cordoned", cluster.RuleIsolation: "closed by isolation", cluster.RuleTags: "without its tags",
	cluster.RuleSpread: "at its limit of executors", cluster.RuleHostWorkers: "at its limit of workers", cluster.RuleSlots: "with no free slot",
	cluster.RuleWorkers: "for want of a further worker",
}

func describeRefusals(counts map[cluster.Rule]int) string {
	var parts []string
	total := 0
	for _, rule := range slices.SortedFunc(maps.Keys(counts), func(a, b cluster.Rule) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		parts, total = append(parts, fmt.Sprint(counts[rule], " ", cmp.Or(refusalWords[rule], "short of "+string(rule)))), total+counts[rule]
	}
	return cluster.Plural(total, "supervisor") + ": " + strings.Join(parts, ", ")
}

func describeResources(fleet *simulator.Fleet, resources simulator.Resources) string {
	var parts []string
	for resource, amount := range resources {
		if amount > 0 {
			parts = append(parts, fmt.Sprintf("%.10g %s", amount, fleet.ResourceNames[resource]))
		}
	}
	return strings.Join(parts, ", ")
}
