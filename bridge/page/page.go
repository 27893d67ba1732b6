// Package page draws a cluster as HTML, with no script and nothing to fetch.
package page

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"stormbridge/advise"
	"stormbridge/cluster"
	"stormbridge/insight"
)

var (
	//go:embed page.html
	layout string
	//go:embed merge.html
	mergeLayout string
	//go:embed page.css
	style string

	styleHash = sha256.Sum256([]byte(style))
	// Policy is the content security policy that the page needs.
	Policy = "default-src 'none'; base-uri 'none'; form-action 'self'; img-src data:; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleHash[:]) + "'"

	pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{
		"headroom": cluster.ShowHeadroom, "remote": cluster.ShowAcrossWorkers, "price": cluster.ShowPrice, "plural": cluster.Plural, "some": cluster.Some,
		"clock": func(t time.Time) string { return t.UTC().Format("Jan 2 15:04:05") },
	}).Parse(mergeLayout + layout))
)

// Request says what to draw: the cluster, one topology or one host, or with IsFile all of it in one.
type Request struct {
	View           *insight.View
	Topology, Host string
	// Find narrows the table of machines.
	Find   string
	IsFile bool
	Events []insight.Event
	Advice []advise.Advice
}

// On a page that is served, the overview draws only the topologies that most need a look, and lists only the
// busiest machines. Each of the others is a click away.
const mostDrawn, mostListed = 4, 40

type model struct {
	Request
	Style    template.CSS
	Policy   string
	Status   *insight.Status
	Sections []section
	Tiles    []machine
	Machines []machine
	// Unlisted counts the machines that the table leaves out.
	Unlisted int
	Answers  []insight.Finding
}

type section struct {
	insight.Topology
	Graph   *graph
	Workers []insight.Running
	Advice  []advise.Advice
}

type machine struct {
	insight.Host
	Running []insight.Running
}

// Write draws a page.
func Write(out io.Writer, r Request) error {
	m := &model{Request: r, Style: template.CSS(style), Policy: Policy, Status: r.View.Status()}
	if r.Topology+r.Host != "" {
		explanation, err := r.View.Explain(cmp.Or(r.Host, r.Topology), "", r.Host != "")
		if err != nil {
			return err
		}
		if m.Answers, m.Topology, m.Host = explanation.Answers, "", ""; explanation.Host != nil {
			m.Host = explanation.Host.Name
		} else {
			m.Topology = explanation.Topology.Name
		}
	}
	m.addSections()
	m.addMachines()
	slices.Reverse(m.Events)
	return pageTemplate.Execute(out, m)
}

// IsOverview is false for the page of one topology or host.
func (m *model) IsOverview() bool { return m.Topology+m.Host == "" }

// Anchor names a topology's or a host's part of a file.
func (*model) Anchor(kind, name string) string { return fmt.Sprintf("%s-%x", kind, name) }

// Link leads to a topology or a host.
func (m *model) Link(kind, name string) string {
	if m.IsFile {
		return "#" + m.Anchor(kind, name)
	}
	return "?" + kind + "=" + url.QueryEscape(name)
}

// ClusterAdvice is that on no one topology.
func (m *model) ClusterAdvice() []advise.Advice { return m.adviceOn("") }

func (m *model) adviceOn(topology string) []advise.Advice {
	return slices.DeleteFunc(slices.Clone(m.Advice), func(a advise.Advice) bool { return a.Topology != topology })
}

func (m *model) addSections() {
	need := func(t insight.Topology) float64 {
		switch {
		case t.Simulated == nil:
			return cluster.MaxHeadroom
		case t.Proposal != nil:
			return t.Proposal.Gain()
		}
		return -t.Simulated.Headroom
	}
	slices.SortStableFunc(m.Status.Topologies, func(a, b insight.Topology) int { return cmp.Compare(need(b), need(a)) })
	for _, t := range m.Status.Topologies {
		if m.Topology == t.Name || m.IsOverview() && (m.IsFile || len(m.Sections) < mostDrawn) {
			s := section{Topology: t, Graph: newGraph(m.View.Snapshot.Topology(t.ID), t.Simulated), Advice: m.adviceOn(t.Name)}
			if m.Topology == t.Name {
				s.Workers = m.View.Workers(func(other *cluster.Topology, _ string) bool { return other.ID == t.ID })
			}
			m.Sections = append(m.Sections, s)
		}
	}
}

func (m *model) addMachines() {
	if m.Topology != "" {
		return
	}
	for _, host := range m.View.Hosts() {
		if m.IsOverview() {
			m.Tiles = append(m.Tiles, machine{Host: host})
		}
		if m.Host == host.Name || m.Host == "" && strings.Contains(strings.ToLower(host.Name+" "+host.Rack+" "+host.State), strings.ToLower(m.Find)) {
			m.Machines = append(m.Machines, machine{Host: host})
		}
	}
	slices.SortStableFunc(m.Tiles, func(a, b machine) int { return cmp.Compare(a.Rack, b.Rack) })
	notice := func(h machine) float64 {
		if h.State != "open" {
			return cluster.MaxHeadroom
		}
		return h.Load()
	}
	if slices.SortStableFunc(m.Machines, func(a, b machine) int { return cmp.Compare(notice(b), notice(a)) }); !m.IsFile && len(m.Machines) > mostListed {
		m.Machines, m.Unlisted = m.Machines[:mostListed], len(m.Machines)-mostListed
	}
	listed := map[string]*machine{}
	for i := range m.Machines {
		listed[m.Machines[i].Name] = &m.Machines[i]
	}
	for _, worker := range m.View.Workers(func(_ *cluster.Topology, host string) bool { return listed[host] != nil }) {
		listed[worker.Host].Running = append(listed[worker.Host].Running, worker)
	}
}

// Load is the share of its CPU in use.
func (h machine) Load() float64 { return h.CPU / max(1, h.UsableCPU) }

// Percent is its load.
func (h machine) Percent() string { return fmt.Sprintf("%.0f%%", 100*h.Load()) }

// Shade is its class in the style sheet.
func (h machine) Shade() string {
	switch {
	case h.State != "open":
		return "closed"
	case h.Workers == 0:
		return "empty"
	}
	return fmt.Sprint("load", min(4, int(h.Load()*5)))
}

// Title says what its tile shows.
func (h machine) Title() string {
	return fmt.Sprintf("%s: %s, %s, CPU %s", strings.TrimSpace(h.Name+" "+h.Rack), h.State, cluster.Plural(h.Workers, "worker"), h.Percent())
}
