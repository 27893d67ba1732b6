package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"stormbridge/cluster"
	"stormbridge/nimbusclient"
)

// taskCopies is a row of `backups`.
type taskCopies struct {
	nimbusclient.Task
	StateMB float64 `json:"state_mb"`
	// Hosts have a copy, and Away are those of them whose agent is not running.
	Hosts     []string  `json:"hosts"`
	Away      []string  `json:"away,omitempty"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// listCopies gives those of one topology's name, or of all for none. It asks ZooKeeper, so it works while the daemon is down.
func listCopies(ctx context.Context, conf nimbusclient.Conf, name string) ([]taskCopies, error) {
	backups, err := nimbusclient.ReadBackups(ctx, conf)
	if err != nil {
		return nil, err
	}
	rows, names := []taskCopies{}, map[string]bool{}
	for _, stored := range backups.Registers {
		r := stored.Value
		if names[r.Topology] = true; name != "" && r.Topology != name {
			continue
		}
		row := taskCopies{Task: r.Task, StateMB: float64(r.StateBytes) / (1 << 20), Hosts: r.Hosts}
		row.Away = slices.DeleteFunc(slices.Clone(r.Hosts), func(host string) bool { return backups.Agents[host].Address != "" })
		if goneAt := backups.Allocations[r.TopologyKey()].Value.GoneAt; !goneAt.IsZero() {
			row.ExpiresAt = goneAt.Add(conf.KeepCopies)
		}
		rows = append(rows, row)
	}
	if name != "" && len(rows) == 0 {
		return nil, cluster.Unknown("topology with copies", name, slices.Sorted(maps.Keys(names)))
	}
	slices.SortFunc(rows, func(a, b taskCopies) int {
		return cmp.Or(cmp.Compare(a.Topology, b.Topology), cmp.Compare(a.Owner, b.Owner), cmp.Compare(a.Component, b.Component), a.Index-b.Index)
	})
	return rows, nil
}

func newRegistryVerb(use, short string, args cobra.PositionalArgs) (*verb, func() (nimbusclient.Conf, error)) {
	v := &verb{Command: &cobra.Command{Use: use, Short: short, Args: args, ValidArgsFunction: cobra.NoFileCompletions}}
	v.Flags().BoolVar(&v.asJSON, "json", false, "print the result as JSON")
	return v, stormConfFlag(v.Command)
}

func newBackupsCommand() *cobra.Command {
	v, readConf := newRegistryVerb("backups [TOPOLOGY]", "List where each stateful task's copies are", cobra.MaximumNArgs(1))
	v.Long = v.Short + ", from ZooKeeper. It exits 2 if a copy's agent is away."
	return v.run(func(args []string) error {
		conf, err := readConf()
		if err != nil {
			return err
		}
		rows, err := listCopies(v.Context(), conf, append(args, "")[0])
		if err != nil {
			return err
		}
		return lookIf(slices.ContainsFunc(rows, func(row taskCopies) bool { return len(row.Away) > 0 }), v.print(rows, func(out *table) {
			if len(rows) == 0 {
				out.line("No task has copies.")
				return
			}
			out.row("TOPOLOGY", "OWNER", "TASK", "STATE MB", "COPIES ON", "AWAY", "EXPIRES")
			for _, row := range rows {
				expires := "-"
				if !row.ExpiresAt.IsZero() {
					expires = row.ExpiresAt.UTC().Format(time.RFC3339)
				}
				out.row(row.Topology, row.Owner, fmt.Sprintf("%s[%d]", row.Component, row.Index), fmt.Sprintf("%.1f", row.StateMB),
					cmp.Or(strings.Join(row.Hosts, ","), "-"), cmp.Or(strings.Join(row.Away, ","), "-"), expires)
			}
		}))
	})
}

func newForgetCommand() *cobra.Command {
	v, readConf := newRegistryVerb("forget TOPOLOGY [COMPONENT | TASK]", "Drop backed-up state, so that tasks start empty", cobra.RangeArgs(1, 2))
	v.Long = v.Short + ". A task that runs restarts within seconds, and the agents then remove its copies.\nWithout --accept-loss it only says what it would drop, and exits 3."
	v.Example = "  stormbridge forget orders 'count[3]' --accept-loss orders"
	accepted := v.Flags().String("accept-loss", "", "the topology's name, to go ahead")
	owner := v.Flags().String("owner", "", "whose topology, if several have had the name")
	return v.run(func(args []string) error {
		conf, err := readConf()
		if err != nil {
			return err
		}
		rows, err := listCopies(v.Context(), conf, args[0])
		if err == nil {
			rows, err = chooseTasks(rows, args[0], *owner, append(args, "")[1])
		}
		if err != nil {
			return err
		}
		totalMB := 0.0
		for _, row := range rows {
			totalMB += row.StateMB
		}
		what := fmt.Sprintf("the state of %s of %s, about %.1f MB", cluster.Plural(len(rows), "task"), args[0], totalMB)
		if *accepted != args[0] {
			return exitError{exitRefused, fmt.Errorf("this would drop %s, for good; to go ahead, add --accept-loss %s", what, args[0])}
		}
		if err := forget(conf, rows); err != nil {
			return err
		}
		return v.print(rows, func(out *table) { out.line("Dropped %s.", what) })
	})
}

func chooseTasks(rows []taskCopies, name, owner, part string) ([]taskCopies, error) {
	var owners, parts []string
	for _, row := range rows {
		owners, parts = append(owners, row.Owner), append(parts, row.Component)
	}
	if owners = slices.Compact(owners); owner == "" && len(owners) > 1 {
		return nil, fmt.Errorf("%s each have a topology named %s; choose with --owner", cluster.Some(owners), name)
	} else if owner != "" && !slices.Contains(owners, owner) {
		return nil, cluster.Unknown("owner", owner, owners)
	}
	rows = slices.DeleteFunc(rows, func(row taskCopies) bool {
		return row.Topology != name || owner != "" && row.Owner != owner || part != "" && part != row.Component && part != fmt.Sprintf("%s[%d]", row.Component, row.Index)
	})
	if len(rows) == 0 {
		return nil, cluster.Unknown("component or task", part, slices.Compact(parts))
	}
	return rows, nil
}

// forget takes any revision, since a task that waits for its copies rewrites its register all the time.
func forget(conf nimbusclient.Conf, rows []taskCopies) error {
	registry, err := nimbusclient.OpenRegistry(conf)
	if err != nil {
		return err
	}
	defer registry.Close()
	for i, row := range rows {
		if err := registry.Delete(nimbusclient.RegistersFolder, row.Key(), nimbusclient.AnyRevision); err != nil {
			return fmt.Errorf("%d of %d were dropped, and then: %w", i, len(rows), err)
		}
	}
	return nil
}
