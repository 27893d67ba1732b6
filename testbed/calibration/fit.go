package calibration

import (
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/optimize"

	"stormbridge/cluster"
	"stormbridge/scheduler"
	"stormbridge/simulator"
	"stormbridge/testbed/bench"
)

// Quantity is something that a trial measured and the simulator predicts.
type Quantity string

// The quantities.
const (
	Throughput   Quantity = "Throughput flat out"
	CPU          Quantity = "CPU at a fixed rate"
	Latency      Quantity = "Latency at a fixed rate"
	QuotaLatency Quantity = "Latency under small quotas"
)

// weights favour throughput, which is what placements are chosen by.
var weights = map[Quantity]float64{Throughput: 1, CPU: 0.5, Latency: 0.1, QuotaLatency: 0.1}

// observation is one stage of a trial, posed with the profile of its chain's first trial.
type observation struct {
	snapshot *cluster.Snapshot
	phase    bench.Phase
	stage    bench.Stage
}

func observations(trials []Trial) (all []observation) {
	for _, trial := range trials {
		profiled := trials[trial.Chain].Profiled
		for i, stage := range trial.Stages {
			snapshot := bench.Replay(profiled, trial.Workers, stage.Cores, trial.NoSpin, 1)
			if stage.TuplesPerSec > 0 {
				factor := float64(stage.TuplesPerSec) / scheduler.Simulate(snapshot).Topologies[0].InputPerSec
				snapshot = bench.Replay(profiled, trial.Workers, stage.Cores, trial.NoSpin, factor)
			}
			snapshot.CostFactors = cluster.CostFactors{}
			all = append(all, observation{snapshot, trial.Phases[i], stage})
		}
	}
	return all
}

// supervisorCores is what a supervisor's own JVM uses, which is in its cgroup and in no worker.
const supervisorCores = 0.01

// pacingMillis is how long a tuple is due before its spout wakes, which the meter counts and Storm does not.
const pacingMillis = 0.5

// compare gives each quantity's prediction over its measurement.
func (o *observation) compare(costs simulator.Costs, visit func(Quantity, float64)) {
	fleet := simulator.NewFleet(o.snapshot)
	fleet.Costs = costs
	simulation := scheduler.SimulateWith(o.snapshot, fleet)
	if o.stage.TuplesPerSec == 0 {
		visit(Throughput, simulation.Topologies[0].FlatOutPerSec/o.phase.Total())
		return
	}
	latencyRatio := simulation.Topologies[0].LatencyMillis / (o.phase.P50Millis - pacingMillis)
	if o.stage.Cores[hosts[0]] < wholeMachine {
		visit(QuotaLatency, latencyRatio)
		return
	}
	var predicted, measured float64
	for _, supervisor := range simulation.Supervisors {
		predicted += supervisor.CPU / simulator.CoreCPU
		measured += o.phase.Cores[supervisor.ID] - supervisorCores
	}
	visit(CPU, predicted/measured)
	visit(Latency, latencyRatio)
}

// priors are orders of magnitude. A cost that the trials hardly bear on stays near its own.
var priors = simulator.Costs{
	RoundNanos: simulator.Calibrated.RoundNanos, WorkerCPU: 3, SpinCPU: 8, SleepCPU: 1,
	SerialiseMicros: 0.5, SerialiseMicrosPerByte: 0.001, TransferMicros: 0.5, TransferMicrosPerByte: 0.001, FlushMicros: 20,
	MachineCPU: 5, AwakeFactor: 1, AwakeCPU: 400, AwakeForAcks: 0.5, HopMillis: 1, StoppedHopMillis: 10,
}

func fitted(c *simulator.Costs) []*float64 {
	return []*float64{
		&c.WorkerCPU, &c.SpinCPU, &c.SleepCPU, &c.SerialiseMicros, &c.SerialiseMicrosPerByte, &c.TransferMicros, &c.TransferMicrosPerByte,
		&c.FlushMicros, &c.MachineCPU, &c.AwakeFactor, &c.AwakeCPU, &c.AwakeForAcks, &c.HopMillis, &c.StoppedHopMillis,
	}
}

// Fit finds the costs that best explain the trials.
func Fit(trials []Trial) (simulator.Costs, error) {
	all, start := observations(trials), priors
	start.TupleMicros = threeDigits(ackerMicros(trials))
	costsAt := func(logFactors []float64) simulator.Costs {
		costs := start
		for i, cost := range fitted(&costs) {
			*cost *= math.Exp(logFactors[i])
		}
		return costs
	}
	const pull, noise = 0.1, 0.1
	loss := func(logFactors []float64) float64 {
		costs, total := costsAt(logFactors), pull*floats.Dot(logFactors, logFactors)
		for i := range all {
			all[i].compare(costs, func(quantity Quantity, ratio float64) {
				total += weights[quantity] * math.Hypot(math.Log(ratio), noise) // Linear far out, so one bad run does not steer it.
			})
		}
		return total
	}
	result, err := optimize.Minimize(optimize.Problem{Func: loss}, make([]float64, len(fitted(&start))),
		&optimize.Settings{FuncEvaluations: 5000}, &optimize.NelderMead{SimplexSize: 0.5})
	if err != nil {
		return start, err
	}
	costs := costsAt(result.X)
	for _, cost := range fitted(&costs) {
		*cost = threeDigits(*cost)
	}
	return costs, nil
}

func threeDigits(cost float64) float64 {
	return scalar.Round(cost, 2-int(math.Floor(math.Log10(cost))))
}

// ackerMicros is what the probe found an acker to spend on a tuple, in the trials with no transfer.
func ackerMicros(trials []Trial) float64 {
	var micros []float64
	for _, trial := range trials[:len(chains)] {
		t, tuplesPerSec := &trial.Profiled.Topologies[0], 0.0
		for _, stream := range t.Streams {
			if stream.To == cluster.AckerID {
				tuplesPerSec += *stream.TuplesPerSec
			}
		}
		acker := t.ComponentsByID()[cluster.AckerID]
		micros = append(micros, acker.CPUUsed.At(0)*float64(acker.Executors)/simulator.CoreCPU*1e6/tuplesPerSec)
	}
	return slices.Min(micros)
}

// Report prints how well costs explain the trials.
func Report(out io.Writer, trials []Trial, costs simulator.Costs) {
	misses := map[Quantity][]float64{}
	for _, o := range observations(trials) {
		o.compare(costs, func(quantity Quantity, ratio float64) { misses[quantity] = append(misses[quantity], math.Abs(ratio-1)) })
	}
	for _, quantity := range []Quantity{Throughput, CPU, Latency, QuotaLatency} {
		slices.Sort(misses[quantity])
		count := len(misses[quantity])
		fmt.Fprintf(out, "- %s: off by %.0f%% at the median of %d, and %.0f%% at the worst\n", quantity, 100*misses[quantity][count/2], count, 100*misses[quantity][count-1])
	}
}
