package bench

import (
	"fmt"
	"strings"

	"stormbridge/cluster"
	"stormbridge/scheduler"
	"stormbridge/testbed"
)

// Contender is a scheduler, as an operator would set it up.
type Contender string

// The contenders. Measured resubmits what First ran, to a daemon that has kept First's profiles.
const (
	Default  Contender = "default"
	StockRAS Contender = "stock-ras"
	TunedRAS Contender = "tuned-ras"
	First    Contender = "first"
	Measured Contender = "measured"
	// Control is the default scheduler again, to show whether the machine still gives the peers' kept results. In the
	// pass with advice it is each scenario's best peer again, with none.
	Control Contender = "control"
)

// Peers are Storm's own schedulers, and Ours are stormbridge.
var (
	Peers = []Contender{Default, StockRAS, TunedRAS}
	Ours  = []Contender{First, Measured}
)

// Key names one run of the benchmark.
type Key struct {
	Scenario  string    `json:"scenario"`
	Contender Contender `json:"contender"`
	Tuning    string    `json:"tuning,omitempty"`
	// NoSpin has idle bolts sleep at once, where Storm's stock wait strategy first spins.
	NoSpin bool `json:"no_spin,omitzero"`
	// Advised follows the advice from the run of First. That and Control follow none.
	Advised bool `json:"advised,omitzero"`
	// DRL has the network place alone.
	DRL    bool `json:"drl,omitzero"`
	Repeat int  `json:"repeat"`
}

func (k Key) String() string {
	text := fmt.Sprintf("%s under %s", k.Scenario, strings.TrimSpace(string(k.Contender)+" "+k.Tuning))
	if k.NoSpin {
		return text + ", spinning off"
	}
	if k.Advised {
		return text + ", in the pass with advice"
	}
	if k.DRL {
		return text + ", in the pass with --policy drl"
	}
	return fmt.Sprint(text, ", repeat ", k.Repeat)
}

// isApart is true in the passes that have a control and a table of their own.
func (k Key) isApart() bool { return k.Advised || k.DRL }

const saturatedSecs, pacedSecs = 15, 10

func (k Key) setup(scenario *Scenario, stateDir string) Setup {
	setup := Setup{TopologyConf: scenario.RASTunings[k.Tuning].With()}
	setup.Stages = []Stage{{0, scenario.Cores, saturatedSecs}, {scenario.PacedTuplesPerSec, scenario.Cores, pacedSecs}}
	if k.NoSpin {
		setup.TopologyConf[cluster.KeyBoltSpins] = 0
	}
	if k.NoSpin || k.isApart() && k.Contender != First {
		setup.Stages = setup.Stages[:1] // Only its throughput is reported.
	}
	switch k.Contender {
	case Default, Control:
		setup.ClusterConf = testbed.Conf{"storm.scheduler": nil}
	case StockRAS, TunedRAS:
		setup.ClusterConf = testbed.Conf{"storm.scheduler": testbed.RAS}
	case First, Measured:
		if setup.StateDir = stateDir; k.DRL {
			setup.Policy = string(scheduler.DRL)
		}
		if scenario.LinkMbps > 0 {
			setup.ClusterConf = testbed.Conf{cluster.KeyRackLinkMbps: scenario.LinkMbps}
		}
	}
	return setup
}
