package main

import (
	"github.com/spf13/cobra"

	"stormbridge/bridge"
	"stormbridge/cluster"
	"stormbridge/control"
)

// newOrderCommands are the verbs that only post an order.
func newOrderCommands() []*cobra.Command {
	command := func(use, short string, args cobra.PositionalArgs, first, rest int, order func(bridge.Order, []string) any) *cobra.Command {
		v := newVerb(use, short, args)
		signed := v.orderFlag()
		v.complete(first, rest)
		return v.run(func(args []string) error { return v.give(order(signed(), args)) })
	}
	onHosts := func(o bridge.Order, args []string) any { return bridge.HostOrder{Order: o, Hosts: args} }
	onComponents := func(o bridge.Order, args []string) any {
		return bridge.PinOrder{Order: o, Topology: args[0], Components: args[1:]}
	}
	onMoves := func(o bridge.Order, args []string) any {
		return bridge.PauseOrder{Order: o, Topology: append(args, "")[0]}
	}
	mode := command("mode TOPOLOGY propose|auto|configured", "Change a running topology's mode, over that in its conf", cobra.ExactArgs(2), topologyNames, 0,
		func(o bridge.Order, args []string) any {
			return bridge.ModeOrder{Order: o, Topology: args[0], Mode: cluster.Mode(args[1])}
		})
	names := mode.ValidArgsFunction
	mode.ValidArgsFunction = func(c *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) == 1 {
			return []cobra.Completion{string(cluster.Propose), string(cluster.Auto), string(control.ModeAsConfigured)}, cobra.ShellCompDirectiveNoFileComp
		}
		return names(c, args, typed)
	}
	return []*cobra.Command{
		command("cordon HOST...", "Close hosts to new workers", cobra.MinimumNArgs(1), hostNames, hostNames, onHosts),
		command("uncordon HOST...", "Open hosts again, and end their drain", cobra.MinimumNArgs(1), hostNames, hostNames, onHosts),
		command("pin TOPOLOGY [COMPONENT...]", "Hold components, or all, to the hosts that they run on", cobra.MinimumNArgs(1), topologyNames, componentNames, onComponents),
		command("unpin TOPOLOGY [COMPONENT...]", "Let pinned components, or all, go", cobra.MinimumNArgs(1), topologyNames, componentNames, onComponents),
		command("pause [TOPOLOGY]", "Stop the moves of a topology, or of all; spouts and repairs go on", cobra.MaximumNArgs(1), topologyNames, 0, onMoves),
		command("resume [TOPOLOGY]", "Let moves go on; with no topology, also lift a freeze", cobra.MaximumNArgs(1), topologyNames, 0, onMoves),
		mode,
	}
}
