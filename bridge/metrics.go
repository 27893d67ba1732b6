package bridge

import (
	"cmp"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/sirupsen/logrus"

	"stormbridge/cluster"
	"stormbridge/insight"
)

// metrics counts the events of the assignment log, and reads the rest from the view at each scrape.
type metrics struct {
	daemon          *Daemon
	registry        *prometheus.Registry
	rounds, pauses  prometheus.Histogram
	restarts, moves *prometheus.CounterVec
	rejected        prometheus.Counter
	fallbackRounds  atomic.Int64
	startedAt       time.Time
}

func newMetrics(d *Daemon) *metrics {
	m := &metrics{daemon: d, registry: prometheus.NewRegistry(), startedAt: time.Now()}
	with := promauto.With(m.registry)
	m.rounds = with.NewHistogram(prometheus.HistogramOpts{Name: "stormbridge_round_duration_seconds", Help: "Time that the daemon took over a round."})
	m.pauses = with.NewHistogram(prometheus.HistogramOpts{
		Name: "stormbridge_move_pause_seconds", Help: "Time for which a move paused its topology.", Buckets: []float64{5, 10, 20, 30, 60, 120, 300},
	})
	m.restarts = with.NewCounterVec(prometheus.CounterOpts{Name: "stormbridge_restarts_total", Help: "Healthy workers stopped."}, []string{"reason"})
	m.moves = with.NewCounterVec(prometheus.CounterOpts{Name: "stormbridge_moves_total", Help: "Moves that were done, given up, or judged."}, []string{"event", "reason"})
	m.rejected = with.NewCounter(prometheus.CounterOpts{Name: "stormbridge_rejected_plans_total", Help: "Plans that the shim refused."})
	with.NewCounterFunc(prometheus.CounterOpts{Name: "stormbridge_fallback_rounds_total", Help: "Rounds that the shim made alone, as it last told."},
		func() float64 { return float64(m.fallbackRounds.Load()) })
	for _, reason := range []cluster.Code{cluster.CauseGain, cluster.CausePrice, cluster.CauseDegraded, cluster.CauseDrain, cluster.CauseUndo,
		cluster.CauseNoOtherRoom, cluster.CauseRebalance, cluster.CauseEvicted} {
		m.restarts.WithLabelValues(string(reason)) // A series that began above 0 would hide its first increase.
	}
	m.registry.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Levels is for logrus.
func (*metrics) Levels() []logrus.Level { return logrus.AllLevels }

// Fire is for logrus.
func (m *metrics) Fire(entry *logrus.Entry) error {
	reason, _ := entry.Data["reason"].(cluster.Code)
	switch restarts, _ := entry.Data["restarts"].(int); entry.Message {
	case "worker assigned", "workers evicted":
		m.restarts.WithLabelValues(string(reason)).Add(float64(restarts))
	case "plan not applied":
		m.rejected.Inc()
	case "move done", "move given up", "move checked":
		m.moves.WithLabelValues(entry.Message, string(reason)).Inc()
		if pause, isPaused := entry.Data["pause"].(fmtDuration); isPaused {
			m.pauses.Observe(time.Duration(pause).Seconds())
		}
	}
	return nil
}

func (m *metrics) noteFallbacks(r *http.Request) {
	if count, err := strconv.ParseInt(r.Header.Get("Stormbridge-Fallback-Rounds"), 10, 64); err == nil {
		m.fallbackRounds.Store(max(0, count))
	}
}

// Describe is for Prometheus. It says nothing, since the series come and go.
func (*metrics) Describe(chan<- *prometheus.Desc) {}

// gauge sends one series, with pairs of label and value.
type gauge func(name, help string, value float64, labels ...string)

// Collect is for Prometheus.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	send := gauge(func(name, help string, value float64, labels ...string) {
		constant := prometheus.Labels{}
		for i := 0; i < len(labels); i += 2 {
			constant[labels[i]] = labels[i+1]
		}
		if metric, err := prometheus.NewConstMetric(prometheus.NewDesc("stormbridge_"+name, help, nil, constant), prometheus.GaugeValue, value); err == nil {
			out <- metric
		}
	})
	d := m.daemon
	d.mu.Lock()
	lastAt := cmp.Or(d.lastRoundAt, m.startedAt)
	for source := range d.faults {
		send("fault", "1 while something that the daemon depends on fails.", 1, "source", source)
	}
	d.mu.Unlock()
	send("last_round_age_seconds", "Time since Nimbus last called, or else since the daemon started.", time.Since(lastAt).Seconds())
	view, err := d.look()
	if err != nil {
		return // A standby has nothing more to tell.
	}
	status := view.Status()
	send("price_per_hour", "Price of the hosts that run any worker.", status.PricePerHour)
	send("workers", "Workers that run.", float64(status.WorkerCount))
	if status.Frozen.Code != "" || status.Paused != nil {
		send("moves_stopped", "1 while moves are frozen or paused.", 1, "reason", cmp.Or(string(status.Frozen.Code), "paused"))
	}
	if moving := status.Moving; moving != nil {
		send("move_step_age_seconds", "Time that the move in progress has spent at its step.", time.Since(moving.StepAt).Seconds(), "topology", moving.Topology, "step", string(moving.Step))
	}
	for _, host := range status.Hosts {
		send("closed_host_workers", "Workers on a host that is not open.", float64(host.Workers), "host", host.Name, "state", host.State)
	}
	for _, t := range status.Topologies {
		if send.topology(t); view.Turn != nil && !view.Turn.Paces[t.ID].At.IsZero() {
			send("measurement_age_seconds", "Time since a topology was last measured.", time.Since(view.Turn.Paces[t.ID].At).Seconds(), "topology", t.Name)
		}
	}
}

func (send gauge) topology(t insight.Topology) {
	send("unplaced_executors", "Executors with no slot.", float64(t.UnplacedExecutors), "topology", t.Name, "reason", string(t.NotPlaced.Code))
	send("not_moved", "1 for the reason that a topology is not being moved.", 1, "topology", t.Name, "reason", string(t.NotMoved.Code))
	for _, warning := range t.BackupWarnings {
		send("backup_warning", "1 for each thing that is wrong with a topology's copies.", 1, "topology", t.Name, "reason", string(warning.Code))
	}
	if t.Simulated != nil {
		send("headroom_ratio", "Simulated factor by which a topology's input could grow.", t.Simulated.Headroom, "topology", t.Name)
		send("remote_ratio", "Simulated share of tuples that leave their worker.", t.Simulated.AcrossWorkers, "topology", t.Name)
	}
	if t.Proposal != nil {
		send("proposal_gain_ratio", "Simulated headroom after the proposed move, against that before.", t.Proposal.Gain(), "topology", t.Name, "reason", string(t.Proposal.Cause))
	}
}
