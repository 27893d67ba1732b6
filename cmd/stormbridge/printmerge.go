package main

import (
	"fmt"
	"io"
	"strings"

	"stormbridge/cluster"
	"stormbridge/insight"
)

// mostMergeLines bounds each part. --json and --draw have it all.
const mostMergeLines = 40

func printMerge(writer io.Writer, report *insight.Merge) error {
	out := newTable(writer)
	part := func(title string, lines []string) {
		if len(lines) > 0 {
			out.line("%s", title)
			for _, line := range lines[:min(len(lines), mostMergeLines)] {
				out.line("  %s", line)
			}
			if len(lines) > mostMergeLines {
				out.line("  and %d more lines", len(lines)-mostMergeLines)
			}
			out.line("")
		}
	}
	var before, shared, apart []string
	for i := range report.Jobs {
		before = append(before, drawTree(&report.Jobs[i], report.Jobs[i].ID+": ")...)
	}
	for _, s := range report.Shared {
		shared = append(shared, fmt.Sprintf("%s, with %s, for %s", s.Name, cluster.Plural(s.Executors, "executor"), cluster.Some(s.Operators)))
	}
	for _, u := range report.Apart {
		apart = append(apart, fmt.Sprintf("%s (%s): %s", cluster.Some(u.Operators), u.Code, u.Text), "  to merge them: "+u.Do)
	}
	part("Before", before)
	part("After", drawTree(&report.Topology, ""))
	part("Shared", shared)
	part("Left apart", apart)
	part("Stored state that the merged topology will not find", report.Orphans)
	part("Notes", report.Notes)
	out.line("Wrote %s. %s", report.Output, report.Summary())
	out.line("%s", insight.SharedFate)
	return out.Flush()
}

// drawTree puts a run of operators on one line, and each branch on a line of its own. ↑ marks one that is drawn above.
func drawTree(t *cluster.Topology, prefix string) (lines []string) {
	const mostIndent = 60
	receivers, isDrawn, isLinked := map[string][]string{}, map[string]bool{}, map[[2]string]bool{}
	for _, s := range t.Streams {
		if !isLinked[[2]string{s.From, s.To}] {
			isLinked[[2]string{s.From, s.To}], receivers[s.From] = true, append(receivers[s.From], s.To)
		}
	}
	var draw func(id, start, indent string)
	draw = func(id, start, indent string) {
		run := []string{id}
		for ; !isDrawn[id] && len(receivers[id]) == 1; run = append(run, id) {
			isDrawn[id], id = true, receivers[id][0]
		}
		if isDrawn[id] {
			lines = append(lines, start+strings.Join(run, " → ")+" ↑")
			return
		}
		isDrawn[id], lines = true, append(lines, start+strings.Join(run, " → "))
		if len(indent) > mostIndent {
			indent = "… "
		}
		for i, receiver := range receivers[id] {
			if i < len(receivers[id])-1 {
				draw(receiver, indent+"├→ ", indent+"│  ")
			} else {
				draw(receiver, indent+"└→ ", indent+"   ")
			}
		}
	}
	for i := range t.Components {
		if t.Components[i].Kind == cluster.Spout {
			draw(t.Components[i].ID, prefix, "  ")
		}
	}
	return lines
}
