package measure

import (
	"maps"
	"math"
	"slices"

	"stormbridge/cluster"
	"stormbridge/simulator"
)

// forgetAfterDays is when a topology or a host that has gone is dropped.
const forgetAfterDays = 30

// Knowledge is all that has been learned of a cluster. A Profile in it is replaced, never changed.
type Knowledge struct {
	// Profiles are by topology name, and Machines by host, since ids change with a redeploy.
	Profiles map[string]*Profile
	Machines map[string]Machine
	// Paces are by topology id, and are not stored.
	Paces map[string]Pace
}

// Pace is a topology's throughput in its last few windows, where its profile has that of the day's peak.
type Pace struct {
	TuplesPerSec float64
	AtSecs       int64
	BackedUp     bool
	source       cluster.Source
}

func (p Pace) learn(window *Profile) Pace {
	const weight, probePatienceSecs = 0.5, 120
	if p.source == cluster.SourceProbe && window.Source != p.source && window.AtSecs-p.AtSecs < probePatienceSecs {
		return p
	}
	next := Pace{window.rate(), window.AtSecs, window.backedUp, window.Source}
	if p.AtSecs > 0 {
		next.TuplesPerSec += (1 - weight) * (p.TuplesPerSec - next.TuplesPerSec)
	}
	return next
}

// Machine is what the probes on a host have found.
type Machine struct {
	AtSecs int64   `json:"at_secs"`
	CPU    float64 `json:"cpu"`
	// These three are 0 until a worker there is warm.
	Speed       float64 `json:"speed,omitzero"`
	SpinNanos   float64 `json:"spin_ns,omitzero"`
	SleepNanos  float64 `json:"sleep_ns,omitzero"`
	HeapFollows bool    `json:"heap_follows,omitzero"`
	// Idle and Transfer are its costs against the calibrated ones, or 0.
	Idle     float64 `json:"idle,omitzero"`
	Transfer float64 `json:"transfer,omitzero"`
}

// NewKnowledge knows nothing.
func NewKnowledge() *Knowledge {
	return &Knowledge{Profiles: map[string]*Profile{}, Machines: map[string]Machine{}, Paces: map[string]Pace{}}
}

// Clone gives a copy that later learning leaves alone.
func (k *Knowledge) Clone() *Knowledge {
	return &Knowledge{maps.Clone(k.Profiles), maps.Clone(k.Machines), maps.Clone(k.Paces)}
}

// Learn takes in a window of a topology, which may be nil.
func (k *Knowledge) Learn(t *cluster.Topology, window *Profile) {
	if window == nil {
		return
	}
	k.Paces[t.ID] = k.Paces[t.ID].learn(window)
	if profile := k.Profiles[t.DisplayName()].Learn(window); profile != nil {
		k.Profiles[t.DisplayName()] = profile
	}
}

// Expire drops what has not been heard of for long.
func (k *Knowledge) Expire(nowSecs int64) {
	oldest := nowSecs - forgetAfterDays*secsInADay
	maps.DeleteFunc(k.Profiles, func(_ string, p *Profile) bool { return p.AtSecs < oldest })
	maps.DeleteFunc(k.Machines, func(_ string, m Machine) bool { return m.AtSecs < oldest })
	maps.DeleteFunc(k.Paces, func(_ string, p Pace) bool { return p.AtSecs < nowSecs-secsInADay })
}

func (r *Report) speed() float64 {
	return min(4, max(0.25, simulator.Calibrated.RoundNanos/r.RoundNanos))
}

func (m Machine) learn(r *Report, warm bool, nowSecs int64) Machine {
	m.AtSecs, m.CPU, m.HeapFollows = nowSecs, r.Cores*simulator.CoreCPU, r.HeapFollows
	if warm {
		m.Speed = follow(m.Speed, r.speed())
		m.SpinNanos, m.SleepNanos = follow(m.SpinNanos, r.SpinNanos), follow(m.SleepNanos, r.SleepNanos)
	}
	return m
}

// machineWeight is what one report counts for. A machine changes slowly, and one timing of it is rough.
const machineWeight = 0.15

// follow moves a running mean, which starts at 0, toward a new figure.
func follow(mean, figure float64) float64 {
	if mean == 0 {
		return figure
	}
	return mean + machineWeight*(figure-mean)
}

// Fill writes what is known into a snapshot.
func (k *Knowledge) Fill(snapshot *cluster.Snapshot, nowSecs int64) {
	for i := range snapshot.Topologies {
		if t := &snapshot.Topologies[i]; k.Profiles[t.DisplayName()] != nil {
			k.Profiles[t.DisplayName()].Fill(t, nowSecs)
		}
	}
	var idle, transfer []float64
	for i := range snapshot.Supervisors {
		if machine, found := k.machine(&snapshot.Supervisors[i], nowSecs); found {
			// Coarse steps keep machines that are alike equal.
			snapshot.Supervisors[i].Measured = cluster.MeasuredMachine{CPU: round(machine.CPU), Speed: math.Round(10*machine.Speed) / 10}
			idle, transfer = append(idle, machine.Idle), append(transfer, machine.Transfer)
		}
	}
	snapshot.CostFactors = cluster.CostFactors{Idle: round(cluster.MedianKnown(idle)), Transfer: round(cluster.MedianKnown(transfer))}
}

func (k *Knowledge) machine(s *cluster.Supervisor, nowSecs int64) (Machine, bool) {
	machine, found := k.Machines[s.HostName()]
	return machine, found && nowSecs-machine.AtSecs < StaleAfterDays*secsInADay
}

// HeapFollowsPacking reports whether a probe on every supervisor has found no literal -Xmx in its conf.
func (k *Knowledge) HeapFollowsPacking(snapshot *cluster.Snapshot, nowSecs int64) bool {
	return len(snapshot.Supervisors) > 0 && !slices.ContainsFunc(snapshot.Supervisors, func(s cluster.Supervisor) bool {
		machine, found := k.machine(&s, nowSecs)
		return !found || !machine.HeapFollows
	})
}
