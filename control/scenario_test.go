package control_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"stormbridge/cluster"
	"stormbridge/control"
	"stormbridge/insight"
	"stormbridge/internal/scenariofile"
)

// scenario is one document of a file in testdata. Each step does something, lets time pass, and says what must have
// come of it. Hosts are named by their supervisors' ids.
type scenario struct {
	Name    string
	Cluster yaml.Node // a snapshot, without its format
	Steps   []step
}

type step struct {
	Faults     *faults
	Add        yaml.Node
	LoseHost   string   `yaml:"lose_host"`
	ReturnHost string   `yaml:"return_host"`
	TimeOutOn  []string `yaml:"time_out_on"`
	NewLeader  bool     `yaml:"new_leader"`
	NewDaemon  bool     `yaml:"new_daemon"`
	Deactivate string
	// Order is a verb and its arguments. Those after "accepting" name topologies whose loss is accepted.
	Order string
	// Load swings the measurements round their mean by a share each day, and adds noise of up to a share to each.
	Load *struct{ Swing, Noise float64 }
	// Run defaults to 20 s, and Stride, which is the time from one review to the next, to a minute at most.
	Run, Stride time.Duration
	Repeat      int

	// Moves lists the causes of those that were made, and Restarts their counts. Unless it is given, there is none.
	Moves    []cluster.Code
	Restarts []int
	// MostMoves allows some instead. None may then come within a cool-down of the last.
	MostMoves int `yaml:"most_moves"`
	Refused   cluster.Code
	// Logs lists words that the log must hold, and LogsNot some that it must not.
	Logs    []string
	LogsNot []string `yaml:"logs_not"`
	// States has those of the hosts that are not open.
	States map[string]string
	Expect map[string]expectation
}

type expectation struct {
	// On lists its workers' supervisors in order, Slots their slots, and Sizes their executors, the most first.
	On, Slots []string
	Sizes     []int
	Hosts     int
	// NotMoved is why it has no proposal, or why that waits.
	NotMoved cluster.Code `yaml:"not_moved"`
	Unplaced cluster.Code
	Inactive bool
}

func TestScenarios(t *testing.T) {
	scenariofile.RunAll(t, func(s *scenario) (string, func(*testing.T)) { return s.Name, s.run })
}

func readSnapshot(t *testing.T, node *yaml.Node) *cluster.Snapshot {
	var fields map[string]any
	require.NoError(t, node.Decode(&fields))
	fields["format"] = cluster.Format
	snapshot, err := cluster.ReadSnapshot("scenario", bytes.NewReader(insight.Encoded(fields)))
	require.NoError(t, err)
	return snapshot
}

func (s scenario) run(t *testing.T) {
	t.Parallel()
	w := newWorld(t, readSnapshot(t, &s.Cluster))
	for i, step := range s.Steps {
		w.events, w.moves = nil, nil
		for range max(1, step.Repeat) {
			step.apply(w)
			run := cmp.Or(step.Run, 2*roundPeriod)
			w.run(run, cmp.Or(step.Stride, max(roundPeriod, min(time.Minute, run/6))))
		}
		step.check(w, fmt.Sprintf("step %d, which logged:\n%s", i+1, w.logged()))
	}
}

func (s step) apply(w *world) {
	if s.Faults != nil {
		w.faults = *s.Faults
	}
	if !s.Add.IsZero() {
		more := readSnapshot(w.t, &s.Add)
		w.nimbus.Supervisors, w.nimbus.Topologies = append(w.nimbus.Supervisors, more.Supervisors...), append(w.nimbus.Topologies, more.Topologies...)
	}
	w.kill(func(_ *cluster.Topology, worker cluster.Worker) bool {
		return worker.Supervisor == s.LoseHost || slices.Contains(s.TimeOutOn, worker.Supervisor)
	})
	if lost := w.nimbus.SupervisorsByID()[s.LoseHost]; lost != nil {
		w.away = append(w.away, *lost)
		w.nimbus.Supervisors = slices.DeleteFunc(slices.Clone(w.nimbus.Supervisors), func(other cluster.Supervisor) bool { return other.ID == s.LoseHost })
		w.run(roundPeriod, roundPeriod)
	}
	if i := slices.IndexFunc(w.away, func(away cluster.Supervisor) bool { return away.ID == s.ReturnHost }); i >= 0 {
		w.nimbus.Supervisors = append(w.nimbus.Supervisors, w.away[i])
	}
	if w.nimbus.FirstRound = s.NewLeader; s.NewDaemon {
		w.health = control.Health{}
		w.round()
	}
	if s.Deactivate != "" {
		w.inactiveAt[s.Deactivate] = w.now
	}
	if s.Load != nil {
		w.measure = swinging(w, s.Load.Swing, s.Load.Noise)
	}
	if s.Order != "" {
		var refusal control.RefusedError
		if err := w.transact(func(t *control.Turn) error { return give(t, s.Order) }); s.Refused != "" {
			require.ErrorAs(w.t, err, &refusal)
			assert.Equal(w.t, s.Refused, refusal.Code, refusal.Text)
		} else {
			require.NoError(w.t, err)
		}
	}
}

func give(t *control.Turn, order string) error {
	order, accepted, _ := strings.Cut(order, " accepting ")
	words, acceptsLoss, note := append(strings.Fields(order), ""), strings.Fields(accepted), control.Note{By: "test"}
	switch words[0] {
	case "cordon", "drain":
		return t.Cordon(words[1], words[0] == "drain", acceptsLoss, note)
	case "uncordon":
		return t.Uncordon(words[1], note)
	case "pin":
		return t.Pin(words[1], words[2:len(words)-1], note)
	case "unpin":
		return t.Unpin(words[1], nil, note)
	case "pause":
		return t.Pause(words[1], note)
	case "resume":
		return t.Resume(words[1], note)
	case "mode":
		return t.SetMode(words[1], cluster.Mode(words[2]), note)
	case "apply":
		return t.Apply(cmp.Or(t.Proposal(words[1]), &cluster.Move{}).ID, acceptsLoss, note)
	}
	return fmt.Errorf("no verb %s", words[0])
}

// swinging is harsher than a live cluster, whose profiles keep the day's peak and blend many windows.
func swinging(w *world, swing, noise float64) func(*cluster.Snapshot) {
	rng := rand.New(rand.NewPCG(1, 2))
	return func(snapshot *cluster.Snapshot) {
		level := 1 + swing*math.Sin(2*math.Pi*float64(w.now.Unix())/(24*60*60))
		noisy := func(figure float64) float64 { return figure * level * (1 + noise*(2*rng.Float64()-1)) }
		for _, t := range snapshot.Topologies {
			for i, c := range t.Components {
				if len(c.CPUUsed) > 0 {
					t.Components[i].CPUUsed = cluster.PerExecutor{noisy(c.CPUUsed[0])}
				}
			}
			for i, stream := range t.Streams {
				t.Streams[i].TuplesPerSec = new(noisy(*stream.TuplesPerSec))
			}
		}
	}
}

func (s step) check(w *world, where string) {
	t := w.t
	var causes []cluster.Code
	var restarts []int
	lastAt := map[string]time.Time{}
	for _, m := range w.moves {
		causes, restarts = append(causes, m.Cause), append(restarts, m.Restarts())
		assert.False(t, s.MostMoves > 0 && m.at.Sub(lastAt[m.TopologyID]).Seconds() < w.seen.CooldownSecs(), "a move within the cool-down in %s", where)
		lastAt[m.TopologyID] = m.at
	}
	if s.MostMoves > 0 {
		assert.LessOrEqual(t, len(causes), s.MostMoves, where)
	} else {
		require.Equal(t, s.Moves, causes, where)
	}
	if s.Restarts != nil {
		assert.Equal(t, s.Restarts, restarts, where)
	}
	for _, words := range s.Logs {
		assert.Contains(t, w.logged(), words, where)
	}
	for _, words := range s.LogsNot {
		assert.NotContains(t, w.logged(), words, where)
	}
	status, states := w.view().Status(), map[string]string{}
	for _, host := range status.Hosts {
		if states[host.Name] = host.State; len(host.Stalled) > 0 {
			states[host.Name] = "stalled"
		}
	}
	if s.States != nil {
		assert.Equal(t, s.States, states, where)
	}
	for i, got := range status.Topologies {
		want, isGiven := s.Expect[got.ID]
		if status.Moving == nil {
			assert.Equal(t, want.Inactive, !w.inactiveAt[got.ID].IsZero(), "whether %s is paused after %s", got.ID, where)
		}
		if isGiven {
			want.check(t, got, w.nimbus.Topologies[i].Workers, got.ID+" after "+where)
		}
	}
}

func (want expectation) check(t *testing.T, got insight.Topology, workers []cluster.Worker, where string) {
	var on, slots []string
	var sizes []int
	for _, worker := range workers {
		on, slots, sizes = append(on, worker.Supervisor), append(slots, worker.String()), append(sizes, worker.Executors.Count())
	}
	slices.SortFunc(sizes, func(a, b int) int { return b - a })
	equalIfGiven := func(isGiven bool, want, got any) {
		if isGiven {
			assert.Equal(t, want, got, where)
		}
	}
	equalIfGiven(want.On != nil, want.On, on)
	equalIfGiven(want.Slots != nil, want.Slots, slots)
	equalIfGiven(want.Sizes != nil, want.Sizes, sizes)
	equalIfGiven(want.Hosts > 0, want.Hosts, len(slices.Compact(slices.Clone(on))))
	equalIfGiven(true, want.Unplaced, got.NotPlaced.Code)
	assert.Equal(t, cmp.Or(want.NotMoved, got.NotMoved.Code), got.NotMoved.Code, "%s: %s", got.NotMoved.Text, where)
}

func TestAStoredStateOfAnotherFormatOrDamagedIsRefused(t *testing.T) {
	for stored, want := range map[string]string{`{"format": 2, "cordons": 1}`: "has format 2", `{"format": 1, "cord`: "is damaged", `{"format": 1, "proposals": [null]}`: "is damaged"} {
		_, err := control.Decode([]byte(stored))
		require.ErrorContains(t, err, want)
	}
}
