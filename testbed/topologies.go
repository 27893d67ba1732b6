package testbed

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/go-json-experiment/json"

	"stormbridge/nimbusclient"
)

// Submit submits one of the samples in Samples.java under a name, with further settings.
func (c *Cluster) Submit(ctx context.Context, sample, name string, conf Conf) error {
	return c.submit(ctx, conf, "stormbridge.samples.Submit", sample, name, "0")
}

// SubmitApp submits one of the benchmark's applications, which takes all of its settings from the conf.
func (c *Cluster) SubmitApp(ctx context.Context, app, name string, conf Conf) error {
	return c.submit(ctx, conf, "stormbridge.apps.Submit", app, name)
}

func (c *Cluster) submit(ctx context.Context, conf Conf, mainAndArgs ...string) error {
	var options []string
	for key, value := range conf {
		text, err := json.Marshal(value)
		if err != nil {
			return err
		}
		options = append(options, url.QueryEscape(key+"="+string(text))) // As `storm jar -c` passes them.
	}
	return c.runClient(ctx, append([]string{"-Dstorm.jar=" + c.samplesJar, "-Dstorm.options=" + strings.Join(options, ",")}, mainAndArgs...)...)
}

// Rebalance is `storm rebalance NAME -w 0`, with that command's -w, -n and -e. It returns after the round.
func (c *Cluster) Rebalance(ctx context.Context, name string, arguments ...string) error {
	return c.runClient(ctx, append([]string{"stormbridge.harness.Admin", "rebalance", name}, arguments...)...)
}

// KillTopology is `storm kill NAME -w 0`.
func (c *Cluster) KillTopology(ctx context.Context, name string) error {
	return c.runClient(ctx, "stormbridge.harness.Admin", "kill", name)
}

// Resources words what Nimbus tells the UI of a topology's requests.
func (c *Cluster) Resources(ctx context.Context, name string) (string, error) {
	path := c.path("resources")
	if err := c.runClient(ctx, "stormbridge.harness.Admin", "resources", name, path); err != nil {
		return "", err
	}
	text, err := os.ReadFile(path)
	return string(text), err
}

func (c *Cluster) runClient(ctx context.Context, arguments ...string) error {
	client, err := c.start("client", c.javaCommand(c.javaLine(c.ConfPath(), arguments...)))
	if err != nil {
		return err
	}
	defer client.Kill()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-client.exited:
	}
	if !client.command.ProcessState.Success() {
		return fmt.Errorf("%v failed:\n%s", arguments, Tail(client.Log(), 20))
	}
	return nil
}

// ClientConf is what nimbusclient needs to read the cluster.
func (c *Cluster) ClientConf() nimbusclient.Conf { return c.client }

// ErrNoTopology means that no topology has the name.
var ErrNoTopology = errors.New("no such topology")

// Stats reads a topology's executors from Nimbus.
func (c *Cluster) Stats(ctx context.Context, name string) (*nimbusclient.Stats, error) {
	state, err := nimbusclient.ReadState(ctx, c.client)
	if err != nil {
		return nil, err
	}
	for id, topology := range state.Topologies {
		if topology.Name == name {
			nimbus, err := nimbusclient.DialLeader(ctx, c.client, state)
			if err != nil {
				return nil, err
			}
			defer nimbus.Close()
			return nimbus.Stats(ctx, id)
		}
	}
	return nil, ErrNoTopology
}

// AwaitFlow waits until every executor of the topology has reported, and the spouts of each worker have had a further
// hundred tuples acked. Those pass through every worker. It returns the topology's total of acked tuples.
func (c *Cluster) AwaitFlow(ctx context.Context, name string) (acked int64, err error) {
	const enough = 100
	least := map[string]int64{}
	err = c.Await(ctx, "tuples of "+name+" to be acked", func() error {
		stats, err := c.Stats(ctx, name)
		if err != nil {
			return err
		}
		now, behind := map[string]int64{}, errors.New("it has no spout assigned")
		for _, executor := range stats.Executors {
			if executor.UptimeSecs == 0 {
				return fmt.Errorf("%s on %s has not reported", executor.ComponentID, executor.Host)
			}
			if executor.ComponentID == "read" {
				now[fmt.Sprint(executor.Host, ":", executor.Port)] += executor.Acked
				behind = nil
			}
		}
		acked = 0
		for worker, count := range now {
			if before, seen := least[worker]; !seen || count < before { // Counts start again with a worker.
				least[worker] = count
			}
			if acked += count; count < least[worker]+enough {
				behind = fmt.Errorf("the spouts on %s have had %d more acked", worker, count-least[worker])
			}
		}
		return behind
	})
	return acked, err
}

// AssignmentLog is what the daemon has printed, over all of its starts.
func (c *Cluster) AssignmentLog() string {
	text, _ := os.ReadFile(c.path("logs", "assignments.out")) // Empty before the first start.
	return string(text)
}
