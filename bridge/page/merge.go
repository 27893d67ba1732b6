package page

import (
	"html/template"
	"io"

	"stormbridge/insight"
)

// WriteMerge draws the jobs, and the topology that they became.
func WriteMerge(out io.Writer, m *insight.Merge) error {
	type drawn struct {
		Name  string
		Graph *graph
	}
	var before []drawn
	for i := range m.Jobs {
		before = append(before, drawn{m.Jobs[i].ID, newGraph(&m.Jobs[i], nil)})
	}
	after, shared := newGraph(&m.Topology, nil), map[string]bool{}
	for _, s := range m.Shared {
		shared[s.Name] = true
	}
	for _, n := range after.Nodes {
		if shared[n.id] {
			n.Class, n.Note = "shared", n.Note+" · shared"
		}
	}
	return pageTemplate.ExecuteTemplate(out, "merge", map[string]any{
		"Style": template.CSS(style), "Policy": Policy, "Merge": m, "Before": before, "After": after, "Fate": insight.SharedFate,
	})
}
