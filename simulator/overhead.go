package simulator

import (
	"maps"
	"slices"
)

// What the overhead model assumes, since no testbed can show it.
const (
	hostFailuresPerSec, rackFailuresPerSec = 1.0 / (30 * 24 * 3600), 1.0 / (365 * 24 * 3600)
	// outageSecs passes before a lost worker's restore can begin, and rackOutageSecs before a lost rack is back.
	outageSecs, rackOutageSecs = 30, 3600
	// rackSecs is what another rack adds to the two round trips of a checkpoint.
	rackSecs = 0.001
)

// Overhead is that of an allocation, or what a change adds to it. Its fields are in the order of their importance.
type Overhead struct {
	// Unheld counts the copies with no holder, InRack those in their task's rack though there is another, and Late those
	// that pass their topology's bound on a restore.
	Unheld, InRack, Late int
	// DelayMillis is the mean delay that backups add to a tuple of a stateful executor, in checkpoints and in restores.
	DelayMillis float64
}

// Flaws orders overheads by all but their delay.
func (o Overhead) Flaws() int { return o.Unheld<<40 + o.InRack<<20 + o.Late }

// Less needs a gain beyond rounding.
func (o Overhead) Less(other Overhead) bool {
	const rounding = 1e-9
	return o.Flaws() < other.Flaws() || o.Flaws() == other.Flaws() && o.DelayMillis < other.DelayMillis-rounding*max(other.DelayMillis, -other.DelayMillis, rounding)
}

// Plus adds another, so many times.
func (o Overhead) Plus(other Overhead, times int) Overhead {
	return Overhead{o.Unheld + times*other.Unheld, o.InRack + times*other.InRack, o.Late + times*other.Late, o.DelayMillis + float64(times)*other.DelayMillis}
}

// queue is copies that use one holder at one moment. Each waits its own time, and half of what all of them take together.
// A wait of t holds t seconds of tuples up for t/2 each, so the sums of weights, and of their waits and squares, give the delay.
type queue struct{ secs, weight, waits, squares float64 }

// share is a copy's part of a queue. Its weight includes how often the wait comes about.
type share struct{ secs, weight, ownSecs float64 }

func (q queue) with(s share, sign float64) queue {
	weight := sign * s.weight
	return queue{q.secs + sign*s.secs, q.weight + weight, q.waits + weight*s.ownSecs, q.squares + weight*s.ownSecs*s.ownSecs}
}

// delayMillis is what the waits add to one that is there anyway.
func (q queue) delayMillis(anywaySecs float64) float64 {
	shared := q.secs / 2
	return 1000 * ((q.squares+2*shared*q.waits+shared*shared*q.weight)/2 + anywaySecs*(q.waits+shared*q.weight))
}

// Allocation gives copies their holders, and keeps its overhead up to date.
type Allocation struct {
	*BackupProblem
	// HolderOf is by copy, and UsedMB by holder.
	HolderOf []int
	UsedMB   []float64
	Overhead Overhead

	// commits is by holder. The maps are by a holder and the host or rack that fails.
	commits            []queue
	hostLoss, rackLoss map[int]queue
	// bounded lists the copies of a hostLoss that have a bound.
	bounded map[int][]int
}

// NewAllocation has no copy held.
func NewAllocation(p *BackupProblem) *Allocation {
	return &Allocation{
		BackupProblem: p, HolderOf: slices.Repeat([]int{Unplaced}, len(p.Copies)), UsedMB: make([]float64, len(p.Holders)), Overhead: Overhead{Unheld: len(p.Copies)},
		commits: make([]queue, len(p.Holders)), hostLoss: map[int]queue{}, rackLoss: map[int]queue{}, bounded: map[int][]int{},
	}
}

// Clone shares only what is never changed.
func (a *Allocation) Clone() *Allocation {
	return &Allocation{a.BackupProblem, slices.Clone(a.HolderOf), slices.Clone(a.UsedMB), a.Overhead, slices.Clone(a.commits), maps.Clone(a.hostLoss), maps.Clone(a.rackLoss), maps.Clone(a.bounded)}
}

// IsApart reports whether a holder is neither the executor's host nor the holder of another of its copies.
func (a *Allocation) IsApart(number, holder int) bool {
	own := a.Copies[number]
	for _, step := range [...]int{-1, 1} {
		for other := number + step; other >= 0 && other < len(a.Copies) && a.Copies[other] == own; other += step {
			if a.HolderOf[other] == holder {
				return false
			}
		}
	}
	return holder != own.Host
}

// HasRoom is for a copy that the holder does not have.
func (a *Allocation) HasRoom(number, holder int) bool {
	return a.UsedMB[holder]+a.GroupOf(number).StateMB <= a.Holders[holder].RoomMB
}

// Allows holds a copy that has no holder to the rules that never give way.
func (a *Allocation) Allows(number, holder int) bool {
	return a.HasRoom(number, holder) && a.IsApart(number, holder) && a.Takes(holder)
}

// IsInRack reports whether a holder would fail with the task's rack, though some would not.
func (p *BackupProblem) IsInRack(number, holder int) bool {
	return p.HasRacks && p.Holders[holder].Rack == p.Holders[p.Copies[number].Host].Rack
}

func (p *BackupProblem) shares(number, holder int) (commit, restore share) {
	c, g, h := &p.Copies[number], p.GroupOf(number), &p.Holders[holder]
	commit.secs = g.ChangeMB * (h.Slowness/p.Costs.CommitMBPerSec + h.LinkSecsPerMB)
	commit.weight, commit.ownSecs = c.Weight/g.CheckpointSecs, h.Slowness*p.Costs.CommitMillis/1000+commit.secs/2
	// A task that restarts at its copy has that sent to a new holder. One that cannot must first fetch it.
	restore.secs = g.StateMB * (h.Slowness/p.Costs.FillMBPerSec + h.LinkSecsPerMB)
	restore.weight, restore.ownSecs = c.Weight*hostFailuresPerSec, g.StateMB*h.Slowness/p.Costs.RestoreMBPerSec+restore.secs/2
	if !h.HasSlot {
		restore.ownSecs += restore.secs
	}
	if h.Rack != p.Holders[c.Host].Rack {
		commit.ownSecs += rackSecs + g.ChangeMB*p.RackSecsPerMB
		restore.ownSecs += g.StateMB * p.RackSecsPerMB
	}
	return commit, restore
}

func (p *BackupProblem) pairs(number, holder int) (host, rack int) {
	own := p.Copies[number].Host
	return own*len(p.Holders) + holder, p.Holders[own].Rack*len(p.Holders) + holder
}

// Added is what giving a copy with no holder to one would add.
func (a *Allocation) Added(number, holder int) Overhead { return a.change(number, holder, 1, false) }

// Put gives a copy another holder, or none for Unplaced. It asks no rule.
func (a *Allocation) Put(number, holder int) {
	if old := a.HolderOf[number]; old != Unplaced {
		a.Overhead = a.Overhead.Plus(a.change(number, old, -1, true), 1)
	}
	if a.HolderOf[number] = holder; holder != Unplaced {
		a.Overhead = a.Overhead.Plus(a.change(number, holder, 1, true), 1)
	}
}

func (a *Allocation) change(number, holder, sign int, isKept bool) Overhead {
	commit, restore := a.shares(number, holder)
	host, rack := a.pairs(number, holder)
	added := Overhead{Unheld: -sign}
	grow := func(q queue, s share, anywaySecs float64) queue {
		next := q.with(s, float64(sign))
		added.DelayMillis += next.delayMillis(anywaySecs) - q.delayMillis(anywaySecs)
		return next
	}
	hostBefore, bounded := a.hostLoss[host], a.bounded[host]
	commits, hostLoss := grow(a.commits[holder], commit, 0), grow(hostBefore, restore, outageSecs)
	if added.Late -= a.late(bounded, holder, hostBefore); a.GroupOf(number).RestoreSecs > 0 && sign > 0 {
		bounded = append(slices.Clip(bounded), number)
	} else if a.GroupOf(number).RestoreSecs > 0 {
		bounded = slices.DeleteFunc(slices.Clone(bounded), func(other int) bool { return other == number })
	}
	if added.Late += a.late(bounded, holder, hostLoss); a.HasRacks {
		if restore.weight *= rackFailuresPerSec / hostFailuresPerSec; a.IsInRack(number, holder) {
			added.InRack, restore.ownSecs = sign, restore.ownSecs+rackOutageSecs
		}
		if rackLoss := grow(a.rackLoss[rack], restore, outageSecs); isKept {
			a.rackLoss[rack] = rackLoss
		}
	}
	if isKept {
		a.commits[holder], a.hostLoss[host] = commits, hostLoss
		if a.UsedMB[holder] += float64(sign) * a.GroupOf(number).StateMB; a.GroupOf(number).RestoreSecs > 0 {
			a.bounded[host] = bounded
		}
	}
	return added
}

func (a *Allocation) late(bounded []int, holder int, q queue) (count int) {
	for _, number := range bounded {
		if _, restore := a.shares(number, holder); restore.ownSecs+q.secs/2 > a.GroupOf(number).RestoreSecs {
			count++
		}
	}
	return count
}

// Waits gives those of a copy that has a holder: in a checkpoint, and in a restore after its host is lost.
func (a *Allocation) Waits(number int) (commitSecs, restoreSecs float64) {
	return a.WaitsAt(number, a.HolderOf[number])
}

// WaitsAt gives what they would be at any holder, behind the others that it has.
func (a *Allocation) WaitsAt(number, holder int) (commitSecs, restoreSecs float64) {
	commit, restore := a.shares(number, holder)
	host, _ := a.pairs(number, holder)
	commitSecs, restoreSecs = commit.ownSecs+a.commits[holder].secs/2, restore.ownSecs+a.hostLoss[host].secs/2
	if a.HolderOf[number] != holder {
		return commitSecs + commit.secs/2, restoreSecs + restore.secs/2
	}
	return commitSecs, restoreSecs
}

// Load is how long a holder takes over one checkpoint of all its copies, and the share of the tuples that wait for it.
func (a *Allocation) Load(holder int) (secs, weight float64) {
	return max(0, a.commits[holder].secs), max(0, a.commits[holder].weight)
}
