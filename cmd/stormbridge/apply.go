package main

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/spf13/cobra"

	"stormbridge/bridge"
	"stormbridge/cluster"
	"stormbridge/insight"
)

const pollPeriod = 250 * time.Millisecond

// poll rides out a restart of the daemon, which goes on with its work.
func poll[T any](v *verb, path string) (T, error) {
	time.Sleep(pollPeriod)
	result, err := backoff.Retry(v.Context(), func() (T, error) { return get[T](v, path, nil) },
		backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxElapsedTime(time.Minute))
	if err != nil {
		err = fmt.Errorf("the order stands, and its progress cannot be followed: %w", err)
	}
	return result, err
}

func newApplyCommand() *cobra.Command {
	v := newVerb("apply PLAN", "Carry out a move that `plan` has proposed", cobra.ExactArgs(1))
	v.Long = v.Short + ": pause the topology, drain it, move its workers and resume.\n" +
		"It exits 3 if the plan is stale or refused, or the move is given up. Ctrl-C only stops watching."
	v.Example = "  stormbridge plan\n  stormbridge apply 3f9c2d7a1b04"
	acceptsLoss := v.Flags().StringSlice("accept-loss", nil, "the topology's name, to move it even if that loses tuples or state")
	detach, order := v.Flags().Bool("detach", false, "do not wait for the move"), v.orderFlag()
	v.ValidArgsFunction = func(*cobra.Command, []string, string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
		status, _ := get[insight.Status](v, "status", nil) // With no daemon there is nothing to offer.
		for _, t := range status.Topologies {
			if t.Proposal != nil {
				ids = append(ids, cobra.CompletionWithDesc(t.Proposal.ID, printable(t.Name)))
			}
		}
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
	return v.run(func(args []string) error {
		apply := bridge.ApplyOrder{Order: order(), PlanID: args[0], AcceptsLoss: *acceptsLoss}
		if *detach {
			return v.give(apply)
		}
		if _, err := v.post(apply); err != nil {
			return err
		}
		return followMove(v, args[0])
	})
}

func followMove(v *verb, planID string) error {
	var last insight.Progress
	for startedAt := time.Now(); last.Outcome == nil; {
		progress, err := poll[insight.Progress](v, "moves/"+url.PathEscape(planID))
		if err != nil {
			return err
		}
		if progress.Step != last.Step && progress.Outcome == nil {
			v.PrintErrf("%5.1fs %s\n", time.Since(startedAt).Seconds(), printable(string(progress.Step)))
		}
		last = progress
	}
	outcome := last.Outcome
	err := v.print(outcome, func(out *table) {
		if outcome.Code == "" {
			out.line("%s has moved, with %s and a pause of %.1f s; %v", outcome.Topology, cluster.Plural(outcome.Restarts, "restart"), outcome.PauseSecs, outcome.Drained)
		}
	})
	if err == nil && outcome.Code != "" {
		return exitError{exitRefused, errors.New("the move was given up: " + outcome.Text)}
	}
	return err
}
