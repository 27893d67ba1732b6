package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"stormbridge/cluster"
	"stormbridge/policy/backup"
	"stormbridge/simulator"
)

// Allocators are what chooses holders, which an operator can choose.
type Allocators struct {
	Policy backup.Policy
	// Model is nil for the shipped one.
	Model *backup.Model
}

// BackUp gives a checked copy of a round's plan, with the holders of its stateful executors. The daemon calls it after the round,
// so that Nimbus waits for none of it.
func BackUp(snapshot *cluster.Snapshot, plan *cluster.Plan, allocators Allocators, seed uint64) (*cluster.Plan, error) {
	if !slices.ContainsFunc(snapshot.Topologies, func(t cluster.Topology) bool { return t.HasState() }) {
		return plan, nil
	}
	b := newBackups(snapshot, plan)
	b.keepHolders()
	var how string
	if c := backup.NewCase(b.Allocation); len(c.Free) > 0 {
		if allocators.Model == nil && allocators.Policy != backup.Greedy {
			allocators.Model = backup.Shipped()
		}
		b.Allocation, how = backup.Allocate(c, allocators.Policy, allocators.Model, seed)
	}
	b.mendFlaws()
	backedUp := *plan
	backedUp.Topologies = slices.Clone(plan.Topologies)
	b.write(&backedUp, cmp.Or(how, "the holder that adds least"))
	if err := cluster.CheckBackups(snapshot, &backedUp); err != nil {
		return nil, fmt.Errorf("the copies break a rule, which is a bug in stormbridge: %w", err)
	}
	return &backedUp, nil
}

// BackupCase poses every copy of a snapshot afresh, as its workers run.
func BackupCase(snapshot *cluster.Snapshot) *backup.Case {
	return backup.NewCase(newBackups(snapshot, asItRuns(snapshot)).Allocation)
}

// backups is one allocation's way through a round.
type backups struct {
	*simulator.Allocation
	snapshot *cluster.Snapshot
	// had has the holders that executors had, and isMoved those that this round starts in a new worker.
	had     map[backedUp][]string
	isMoved map[backedUp]bool
	// causes is by copy, and empty for one that stays put.
	causes []cluster.Code
}

type backedUp struct {
	topologyID string
	executor
}

func newBackups(snapshot *cluster.Snapshot, plan *cluster.Plan) *backups {
	b := &backups{snapshot: snapshot, had: map[backedUp][]string{}, isMoved: map[backedUp]bool{}}
	w := NewWorkbench(snapshot.After(plan), Options{})
	p := simulator.NewBackupProblem(w.fleet)
	for i, j := range w.jobs {
		if !j.HasState() {
			continue
		}
		p.Add(j.ID, j.graph, j.placement)
		for _, number := range snapshot.Topologies[i].Backups {
			of := backedUp{j.ID, executor{number.Component, number.Executor}}
			b.had[of] = append(b.had[of], number.Supervisor)
		}
		for _, change := range plan.Topologies[i].Changes {
			for e := range each(change.To.Executors) {
				b.isMoved[backedUp{j.ID, e}] = true
			}
		}
	}
	p.Weigh()
	b.Allocation, b.causes = simulator.NewAllocation(p), make([]cluster.Code, len(p.Copies))
	return b
}

func (b *backups) of(number int) backedUp {
	return backedUp{b.GroupOf(number).Topology, executor{b.GroupOf(number).Component, b.Copies[number].Executor}}
}

// keepHolders leaves each copy where it is, unless it cannot be there. One whose task moves stays even on a host that is
// draining or full, so that the two never move in one step.
func (b *backups) keepHolders() {
	for number := range b.Copies {
		b.causes[number] = cluster.CauseNew
		for _, supervisorID := range b.had[b.of(number)] {
			switch holder := b.HostOf(supervisorID); {
			case holder < 0 || b.Holders[holder].Supervisor == nil:
				b.causes[number] = cluster.CauseHolderLost
			case holder == b.Copies[number].Host:
				b.causes[number] = cluster.CauseHolderHost
			case b.HolderOf[number] != simulator.Unplaced || !b.IsApart(number, holder):
			case b.Holders[holder].Supervisor.Draining && !b.isMoved[b.of(number)]:
				b.causes[number] = cluster.CauseDrain
			case !b.HasRoom(number, holder) && !b.isMoved[b.of(number)]:
				b.causes[number] = cluster.CauseHolderFull
			default:
				b.Put(number, holder)
			}
		}
		if b.HolderOf[number] != simulator.Unplaced {
			b.causes[number] = ""
		}
	}
}

// mendFlaws moves a copy that stayed put only if that mends a rule: to another rack, or to within its bound.
func (b *backups) mendFlaws() {
	if b.Overhead.InRack+b.Overhead.Late == 0 {
		return
	}
	c := backup.NewCase(b.Allocation)
	for number, holder := range b.HolderOf {
		if b.causes[number] != "" || b.isMoved[b.of(number)] {
			continue
		}
		if cause := cluster.CauseHolderRack; b.IsInRack(number, holder) || b.isLate(number) {
			if !b.IsInRack(number, holder) {
				cause = cluster.CauseHolderSlow
			}
			if c.Mend(b.Allocation, number) {
				b.causes[number] = cause
			}
		}
	}
}

func (b *backups) isLate(number int) bool {
	_, restoreSecs := b.Waits(number)
	return b.GroupOf(number).RestoreSecs > 0 && restoreSecs > b.GroupOf(number).RestoreSecs
}

func (b *backups) write(plan *cluster.Plan, how string) {
	copiesOf := map[string][]int{}
	for number := range b.Copies {
		copiesOf[b.GroupOf(number).Topology] = append(copiesOf[b.GroupOf(number).Topology], number)
	}
	for i := range plan.Topologies {
		if p := &plan.Topologies[i]; len(copiesOf[p.ID]) > 0 {
			p.BackupPlan = b.planOf(copiesOf[p.ID], how)
		}
	}
}

func (b *backups) planOf(copies []int, how string) cluster.BackupPlan {
	p := cluster.BackupPlan{BackupCost: &cluster.BackupCost{}}
	changes, flawed := map[[2]string]cluster.Executors{}, map[cluster.Code]cluster.Executors{}
	add := func(to cluster.Executors, e executor) cluster.Executors {
		if to == nil {
			to = cluster.Executors{}
		}
		if numbers := to[e.componentID]; len(numbers) == 0 || numbers[len(numbers)-1] != e.number {
			to[e.componentID] = append(numbers, e.number)
		}
		return to
	}
	for _, number := range copies {
		e, holder := b.of(number).executor, b.HolderOf[number]
		if holder == simulator.Unplaced {
			flawed[cluster.WarnNoHolder] = add(flawed[cluster.WarnNoHolder], e)
			continue
		}
		id := b.Holders[holder].Supervisor.ID
		p.Backups = append(p.Backups, cluster.Backup{Component: e.componentID, Executor: e.number, Supervisor: id})
		commitSecs, restoreSecs := b.Waits(number)
		p.BackupCost.CommitMillis, p.BackupCost.RestoreSecs = max(p.BackupCost.CommitMillis, 1000*commitSecs), max(p.BackupCost.RestoreSecs, restoreSecs)
		if change := [2]string{id, string(b.causes[number])}; b.causes[number] != "" {
			if changes[change] = add(changes[change], e); !slices.ContainsFunc(p.BackupChanges, func(c cluster.BackupChange) bool { return c.Supervisor == id && c.Cause == b.causes[number] }) {
				p.BackupChanges, p.BackupWhy = append(p.BackupChanges, cluster.BackupChange{Cause: b.causes[number], Supervisor: id, Executors: changes[change]}), how
			}
		}
		if b.IsInRack(number, holder) {
			flawed[cluster.WarnSameRack] = add(flawed[cluster.WarnSameRack], e)
		}
		if b.isLate(number) {
			flawed[cluster.WarnSlowRestore] = add(flawed[cluster.WarnSlowRestore], e)
		}
	}
	warn := func(code cluster.Code, format string, args ...any) {
		if flawed[code] != nil {
			p.BackupWarnings = append(p.BackupWarnings, cluster.Because(code, format, append([]any{flawed[code]}, args...)...))
		}
	}
	warn(cluster.WarnNoHolder, "too few other hosts have an open agent with room for the copies of %v; agents then choose by themselves, and commits wait if they cannot")
	warn(cluster.WarnSameRack, "copies of %v are in their task's rack, since no other has room or the task has only just moved")
	warn(cluster.WarnSlowRestore, "%v would take up to %.1f s to restore, past the %g s of %s, at the best holders that were found; give the component more tasks, or add idle hosts",
		p.BackupCost.RestoreSecs, b.GroupOf(copies[0]).RestoreSecs, cluster.KeyRestoreSecs)
	return p
}
