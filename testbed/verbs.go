package testbed

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"stormbridge/cluster"
	"stormbridge/insight"
)

// Verb runs the stormbridge command against the cluster. It gives the standard output, and with any exit code but 0,
// the standard error as an error.
func (c *Cluster) Verb(ctx context.Context, arguments ...string) (printed string, exitCode int, err error) {
	command := exec.CommandContext(ctx, c.binary, append(arguments, "--storm-conf", c.path("daemon.yaml"))...)
	var stderr strings.Builder
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("stormbridge %s: %w: %s", strings.Join(arguments, " "), err, stderr.String())
	}
	return string(out), command.ProcessState.ExitCode(), err
}

// VerbJSON runs one that may also exit with 2.
func VerbJSON[T any](ctx context.Context, c *Cluster, arguments ...string) (result T, err error) {
	printed, exitCode, err := c.Verb(ctx, append(arguments, "--json")...)
	if err == nil || exitCode == 2 {
		err = json.Unmarshal([]byte(printed), &result)
	}
	return result, err
}

// AwaitProposal waits for `plan` to show one for a topology.
func (c *Cluster) AwaitProposal(ctx context.Context, name string) (proposal *cluster.Move, err error) {
	err = c.Await(ctx, "a proposal for "+name, func() error {
		topologies, err := VerbJSON[[]insight.Topology](ctx, c, "plan")
		index := slices.IndexFunc(topologies, func(t insight.Topology) bool { return t.Name == name })
		if index < 0 {
			return errors.Join(err, ErrNoTopology)
		}
		if proposal = topologies[index].Proposal; proposal == nil {
			return fmt.Errorf("%s; %+v", topologies[index].NotMoved.Text, topologies[index].Simulated)
		}
		return nil
	})
	return proposal, err
}

// AwaitLeading waits until the daemon takes orders.
func (c *Cluster) AwaitLeading(ctx context.Context) error {
	return c.Await(ctx, "the daemon to take orders", func() error {
		_, _, err := c.Verb(ctx, "resume")
		return err
	})
}
