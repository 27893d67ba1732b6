package simulator

// Resources are declared amounts: CPU, memory, then the generic resources in the fleet's order.
type Resources []float64

// The places of the two resources that every machine has.
const (
	CPU = iota
	MemoryMB
	firstGeneric
)

// Slack forgives the rounding of sums when an amount is held against a limit.
const Slack = 1e-7

func newResources(cpu, memoryMB float64, generic map[string]float64, names []string) Resources {
	resources := Resources{cpu, memoryMB}
	for _, name := range names {
		resources = append(resources, generic[name])
	}
	return resources
}

// Add adds a multiple of other.
func (r Resources) Add(other Resources, times float64) {
	for i, amount := range other {
		r[i] += times * amount
	}
}

// Holds reports whether there is room for the request. A resource that is not asked for may be overdrawn.
func (r Resources) Holds(request Resources) bool {
	for i, amount := range request {
		if amount > Slack && amount > r[i]+Slack {
			return false
		}
	}
	return true
}

// DominantShare is the greatest share that a request takes of any one resource.
func (r Resources) DominantShare(request Resources) float64 {
	share := 0.0
	for i, amount := range request {
		share = max(share, amount/max(r[i], Slack))
	}
	return share
}

// Load is what some executors and workers put on a machine.
type Load struct {
	Request Resources
	// CPU is the expected use, where Request has the declared one.
	CPU     float64
	Workers int
}

// Add adds other, or takes it away for a sign of -1.
func (l *Load) Add(other Load, sign int) {
	l.Request.Add(other.Request, float64(sign))
	l.CPU += float64(sign) * other.CPU
	l.Workers += sign * other.Workers
}

// WorkerMB is about what a JVM takes beyond what its executors ask for. Storm books none of it.
const WorkerMB = 256

// EmptyWorker is the load of a worker with no executors.
var EmptyWorker = Load{CPU: Calibrated.WorkerCPU, Workers: 1}

// Load is that of one executor.
func (g *Graph) Load(executor int) Load {
	return Load{Request: g.Component(executor).Request, CPU: g.CPU[executor]}
}
